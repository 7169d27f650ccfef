#include "ops/service.h"

#include "base/lock.h"
#include "base/log.h"
#include "ops/catalog.h"
#include "ops/kind.h"
#include "ops/tenant.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static const Micros look_interval = SECOND;
static const Micros stopping_interval = 50 * MILLISECOND;
static const Micros first_restart = SECOND;
static const Micros slowest_restart = 10 * SECOND;

/* One applied definition. */
typedef struct {
    Ops ops; /* with a `stop` of its own */
    Definition *definition;
    Work *work;
    uint64_t stamp, seen_stamp; /* of its documents: when last acted on, and at the last look */
    bool is_applied;
    int failures;
    Micros restart_at;
} Post;

struct Service {
    Ops ops;
    pthread_t thread;
    TenantService *tenants;
    GHashTable *posts; /* by post_name() */
    atomic_bool wants_look, is_ready, is_stopping;
    Micros look_at;

    pthread_mutex_t lock;
    GHashTable *problems; /* by post_name() */
};

static char *
post_name(DocumentKey key)
{
    return g_strconcat(key.kind, " ", key.tenant, *key.tenant ? "/" : "", key.name, NULL);
}

/* Takes the error, which is logged once however often it comes in a row. NULL ends the problem. */
static void
set_problem(Service *service, const char *name, GError *taken)
{
    g_autoptr(GError) error = taken;
    LOCKED(&service->lock);
    if (!error) {
        g_hash_table_remove(service->problems, name);
        return;
    }
    if (g_strcmp0(g_hash_table_lookup(service->problems, name), error->message) == 0)
        return;
    g_hash_table_insert(service->problems, g_strdup(name), g_strdup(error->message));
    g_prefix_error(&error, "%s: ", name);
    log_failure(LEVEL_ERROR, error);
}

static void
put_to_rest(Post *post)
{
    g_clear_pointer(&post->definition, definition_free);
    g_clear_pointer(&post->ops.stop, cancel_free);
}

static void
back_off(Service *service, const char *name, Post *post, GError *error)
{
    post->restart_at =
        clock_monotonic() + backoff_delay(++post->failures, first_restart, slowest_restart);
    set_problem(service, name, error);
}

static void
start_post(Service *service, const char *name, Post *post, const Document *document)
{
    static const RunOptions options = { .follow = true, .is_served = true };
    GError *error = NULL;
    post->ops = service->ops;
    post->ops.stop = cancel_new();
    post->definition = catalog_decode(&post->ops, document, &error);
    if (post->definition) {
        post->ops.tenant = post->definition->tenant;
        post->work =
            kind_of(post->definition)->start(&post->ops, post->definition, &options, &error);
    }
    if (post->work) {
        set_problem(service, name, NULL);
        return;
    }
    put_to_rest(post);
    back_off(service, name, post, error);
}

/* Work that can take a change in its stride is told of it; other work is stopped, to start anew. */
static void
tend_post(Service *service, const char *name, Post *post, const Document *document)
{
    bool has_changed = post->stamp != post->seen_stamp;
    post->stamp = post->seen_stamp;
    if (has_changed) {
        post->failures = 0;
        post->restart_at = 0;
    }
    if (!post->work && clock_monotonic() >= post->restart_at)
        start_post(service, name, post, document);
    else if (post->work && has_changed && post->work->reconsider)
        post->work->reconsider(post->work);
    else if (post->work && has_changed)
        cancel_fire(post->ops.stop);
}

/* The time too, since a document that is deleted and made again has its old version. */
static uint64_t
add_to_stamp(uint64_t stamp, const Document *document)
{
    return (stamp * 31 + (uint64_t)document->version) * 1000003 + (uint64_t)document->saved_at;
}

static bool
stamp_companions(Service *service, Arena *arena, const Kind *kind, GError **error)
{
    for (const char *const *companion = kind->companions; companion && *companion; companion++) {
        Document *documents = NULL;
        size_t count = 0;
        if (!store_list(service->ops.store, arena, (DocumentKey){ .kind = *companion }, &documents,
                        &count, error))
            return false;
        for (size_t i = 0; i < count; i++) {
            DocumentKey key = { documents[i].key.tenant, kind->type.key, documents[i].key.name };
            g_autofree char *name = post_name(key);
            Post *post = g_hash_table_lookup(service->posts, name);
            if (post)
                post->seen_stamp = add_to_stamp(post->seen_stamp, &documents[i]);
        }
    }
    return true;
}

static bool
look_at_kind(Service *service, const Kind *kind, GHashTable *applied, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!store_list(service->ops.store, arena, (DocumentKey){ .kind = kind->type.key }, &documents,
                    &count, error))
        return false;

    Post **posts = arena_array(arena, Post *, count);
    const char **names = arena_array(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = arena_adopt(arena, post_name(documents[i].key), g_free);
        posts[i] = g_hash_table_lookup(service->posts, names[i]);
        if (!posts[i])
            g_hash_table_insert(service->posts, g_strdup(names[i]), posts[i] = g_new0(Post, 1));
        posts[i]->seen_stamp = add_to_stamp(0, &documents[i]);
        posts[i]->is_applied = true;
        g_hash_table_add(applied, posts[i]);
    }
    if (count > 0 && !stamp_companions(service, arena, kind, error))
        return false;
    for (size_t i = 0; i < count; i++)
        tend_post(service, names[i], posts[i], &documents[i]);
    return true;
}

static void
withdraw_unless_in(void *name G_GNUC_UNUSED, void *value, void *applied)
{
    Post *post = value;
    if (applied && g_hash_table_contains(applied, post))
        return;
    post->is_applied = false;
    if (post->work && !cancel_fired(post->ops.stop))
        cancel_fire(post->ops.stop);
}

/* While the store cannot be read, what is running goes on. */
static bool
look_at_store(Service *service, GError **error)
{
    service->look_at = clock_monotonic() + look_interval;
    g_autoptr(GHashTable) applied = g_hash_table_new(NULL, NULL);
    bool ok = true;
    for (const Kind *const *kind = kinds; ok && *kind; kind++)
        ok = !(*kind)->start || look_at_kind(service, *kind, applied, error);
    if (ok)
        g_hash_table_foreach(service->posts, withdraw_unless_in, applied);
    service->is_ready = ok;
    return ok;
}

/* Finishes work that is done, and returns whether the post is to be forgotten. */
static gboolean
reap(void *name, void *value, void *user)
{
    Service *service = user;
    Post *post = value;
    if (post->work && post->work->done(post->work)) {
        GError *error = NULL;
        Work *work = g_steal_pointer(&post->work);
        work->finish(work, report_nowhere(), &error);
        bool was_stopped = cancel_fired(post->ops.stop);
        put_to_rest(post);
        if (was_stopped) {
            g_clear_error(&error);
            service->wants_look = true;
        } else {
            back_off(service, name, post, error);
        }
    }
    if (post->work || post->is_applied)
        return false;
    set_problem(service, name, NULL);
    return true;
}

static bool
is_stopping(const Service *service)
{
    return service->is_stopping || cancel_fired(service->ops.stop);
}

static void
wait_for_news(Service *service, Micros until, const Cancel *stop)
{
    eventfd_t wakes = 0;
    wait_for_fd(service->ops.wake_fd, POLLIN, until, stop, NULL);
    eventfd_read(service->ops.wake_fd, &wakes);
}

static void *
serve(void *argument)
{
    Service *service = argument;
    while (!is_stopping(service)) {
        g_hash_table_foreach_remove(service->posts, reap, service);
        if (atomic_exchange(&service->wants_look, false) || clock_monotonic() >= service->look_at) {
            GError *error = NULL;
            look_at_store(service, &error);
            set_problem(service, "the store", error);
            g_hash_table_foreach_remove(service->posts, reap, service);
        }
        if (!service->wants_look)
            wait_for_news(service, service->look_at, service->ops.stop);
    }
    g_hash_table_foreach(service->posts, withdraw_unless_in, NULL);
    for (;;) {
        g_hash_table_foreach_remove(service->posts, reap, service);
        if (g_hash_table_size(service->posts) == 0)
            return NULL;
        wait_for_news(service, clock_monotonic() + stopping_interval, NULL);
    }
}

Service *
service_start(Ops *ops, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Document *documents = NULL;
    size_t count = 0;
    if (!store_list(ops->store, arena, (DocumentKey){ "", "sync" }, &documents, &count, error))
        return NULL;

    Service *service = g_new(Service, 1);
    *service = (Service){
        .ops = ops_for_thread(ops),
        .posts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .problems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    service->ops.all_tenants = true;
    service->tenants = tenant_service_start(ops);
    int failure = pthread_create(&service->thread, NULL, serve, service);
    if (failure != 0)
        g_error("cannot start a thread: %s", g_strerror(failure));
    pthread_setname_np(service->thread, "service");
    return service;
}

void
service_refresh(Service *service)
{
    service->wants_look = true;
    ops_notify(&service->ops);
}

bool
service_is_ready(Service *service)
{
    return service->is_ready && !is_stopping(service);
}

char *
service_problem(Service *service, DocumentKey key)
{
    g_autofree char *name = post_name(key);
    LOCKED(&service->lock);
    return g_strdup(g_hash_table_lookup(service->problems, name));
}

void
service_stop(Service *service)
{
    service->is_stopping = true;
    ops_notify(&service->ops);
    tenant_service_stop(service->tenants);
    pthread_join(service->thread, NULL);
    ops_leave_thread(&service->ops);
    g_hash_table_unref(service->posts);
    g_hash_table_unref(service->problems);
    g_free(service);
}
