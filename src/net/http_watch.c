#include "net/http_watch.h"

#include "base/cancel.h"
#include "base/lock.h"
#include "base/thread.h"

#include <sys/socket.h>

static const Micros look_interval = SECOND;

struct Watch {
    unsigned most_connections;
    Cancel *stop;
    pthread_t thread;
    pthread_mutex_t lock;
    GQueue connections; /* that have not been cut off; first the one last heard from longest ago */
};

struct Watched {
    GList link;
    Watch *watch;
    int socket;
    Micros deadline;
    bool is_cut;
};

static void
cut_off(Watched *connection)
{
    g_queue_unlink(&connection->watch->connections, &connection->link);
    connection->is_cut = true;
    shutdown(connection->socket, SHUT_RDWR);
}

static void *
keep_watch(void *argument)
{
    Watch *watch = argument;
    while (!cancel_fired(watch->stop)) {
        wait_for_fd(-1, 0, clock_monotonic() + look_interval, watch->stop, NULL);
        LOCKED(&watch->lock);
        for (GList *link = watch->connections.head; link;) {
            Watched *connection = link->data;
            link = link->next;
            if (connection->deadline <= clock_monotonic())
                cut_off(connection);
        }
    }
    return NULL;
}

Watch *
watch_new(unsigned most_connections)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){ most_connections, cancel_new(), .lock = PTHREAD_MUTEX_INITIALIZER };
    watch->thread = thread_start("watch", keep_watch, watch);
    return watch;
}

void
watch_free(Watch *watch)
{
    cancel_fire(watch->stop);
    pthread_join(watch->thread, NULL);
    cancel_free(watch->stop);
    g_free(watch);
}

Watched *
watch_add(Watch *watch, int socket, Micros deadline)
{
    Watched *added = g_new(Watched, 1);
    *added = (Watched){ { added }, watch, socket, deadline };
    LOCKED(&watch->lock);
    for (GList *link = watch->connections.head;
         link && watch->connections.length >= watch->most_connections;) {
        Watched *connection = link->data;
        link = link->next;
        if (connection->deadline != NEVER)
            cut_off(connection);
    }
    g_queue_push_tail_link(&watch->connections, &added->link);
    return added;
}

void
watch_remove(Watched *connection)
{
    LOCKED(&connection->watch->lock);
    if (!connection->is_cut)
        g_queue_unlink(&connection->watch->connections, &connection->link);
    g_free(connection);
}

void
watch_expect(Watched *connection, Micros deadline)
{
    Watch *watch = connection->watch;
    LOCKED(&watch->lock);
    connection->deadline = deadline;
    if (connection->is_cut)
        return;
    g_queue_unlink(&watch->connections, &connection->link);
    g_queue_push_tail_link(&watch->connections, &connection->link);
}
