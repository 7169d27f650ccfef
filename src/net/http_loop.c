#include "net/http_transfer.h"

#include <pthread.h>

/* Above the most requests that a flow may have under way, so that none is closed to make room. */
enum { KEPT_CONNECTIONS = 512 };

typedef struct {
    Micros when;
    void (*callback)(void *user);
    void *user;
} Timer;

static char library[32];

static void
start_library(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        g_error("cannot start libcurl");
    g_snprintf(library, sizeof library, "libcurl/%s", curl_version_info(CURLVERSION_NOW)->version);
}

const char *
http_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    return library;
}

HttpLoop *
http_loop_new(void)
{
    return g_new0(HttpLoop, 1);
}

static void
set_up(HttpLoop *loop)
{
    if (loop->multi)
        return;
    http_library();
    loop->multi = curl_multi_init();
    curl_multi_setopt(loop->multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS);
    loop->transfers = g_ptr_array_new_with_free_func((GDestroyNotify)http_transfer_free);
    loop->idle = g_ptr_array_new();
}

void
http_loop_free(HttpLoop *loop)
{
    if (!loop)
        return;
    if (loop->multi) {
        g_ptr_array_unref(loop->idle);
        g_ptr_array_unref(loop->transfers);
        curl_multi_cleanup(loop->multi);
    }
    g_queue_clear_full(&loop->timers, g_free);
    g_free(loop);
}

HttpTransfer *
http_loop_take_transfer(HttpLoop *loop)
{
    set_up(loop);
    if (loop->idle->len)
        return g_ptr_array_steal_index(loop->idle, loop->idle->len - 1);
    HttpTransfer *transfer = http_transfer_new(loop);
    g_ptr_array_add(loop->transfers, transfer);
    return transfer;
}

static int
compare_timers(gconstpointer queued, gconstpointer added, G_GNUC_UNUSED gpointer unused)
{
    return ((const Timer *)queued)->when <= ((const Timer *)added)->when ? -1 : 1;
}

void
http_loop_at(HttpLoop *loop, Micros when, void (*callback)(void *user), void *user)
{
    set_up(loop);
    Timer timer = { when, callback, user };
    g_queue_insert_sorted(&loop->timers, g_memdup2(&timer, sizeof timer), compare_timers, NULL);
}

static Micros
next_timer(HttpLoop *loop)
{
    const Timer *timer = g_queue_peek_head(&loop->timers);
    return timer ? timer->when : NEVER;
}

static bool
run_timers(HttpLoop *loop)
{
    bool called = false;
    for (Micros now = clock_monotonic(); next_timer(loop) <= now; called = true) {
        g_autofree Timer *timer = g_queue_pop_head(&loop->timers);
        timer->callback(timer->user);
    }
    return called;
}

static bool
end_transfers(HttpLoop *loop)
{
    bool called = false;
    int left = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(loop->multi, &left));) {
        char *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        called |= http_transfer_ended((HttpTransfer *)transfer, message->data.result);
    }
    return called;
}

bool
http_loop_is_idle(const HttpLoop *loop)
{
    return !loop->multi || (loop->idle->len == loop->transfers->len && loop->timers.length == 0);
}

void
http_loop_flush(HttpLoop *loop)
{
    int running = 0;
    if (loop->multi)
        curl_multi_perform(loop->multi, &running);
}

void
http_loop_run(HttpLoop *loop, Micros deadline, const Cancel *cancel)
{
    if (!loop->multi) {
        wait_for_fd(-1, 0, deadline, cancel, NULL);
        return;
    }
    struct curl_waitfd stop = { cancel_fd(cancel), CURL_WAIT_POLLIN };
    for (;;) {
        bool called = run_timers(loop);
        http_loop_flush(loop);
        called |= end_transfers(loop);
        if (called || cancel_fired(cancel) || clock_monotonic() >= deadline)
            return;
        curl_multi_poll(loop->multi, &stop, cancel ? 1 : 0,
                        clock_wait_ms(MIN(deadline, next_timer(loop))), NULL);
    }
}
