#include "base/pool.h"

#include "base/lock.h"

#include <time.h>

/* The tasks of one tenant, or of one remote. */
typedef struct {
    int running;
    int most;
} Lane;

struct Task {
    Pool *pool;
    TaskStep step;
    void *state;
    Lane *lanes[2];
    Micros due;
    GSequenceIter *timer; /* NULL while running */
    bool woken;
    bool removed;
};

struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t timer_changed; /* one idle worker, the scheduler, waits here */
    pthread_cond_t help_wanted;   /* the other idle workers */
    pthread_cond_t step_ended;
    char *name;
    PoolLimits limits;
    GSequence *timers;
    GHashTable *tenants, *remotes;
    GArray *threads;
    int spare_workers;
    bool has_scheduler;
    bool closing;
};

static int
compare_due(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    Micros one = ((const Task *)a)->due;
    Micros other = ((const Task *)b)->due;
    return (one > other) - (one < other);
}

static void
schedule(Task *task, Micros due)
{
    if (task->timer)
        g_sequence_remove(task->timer);
    task->due = due;
    task->timer = g_sequence_insert_sorted(task->pool->timers, task, compare_due, NULL);
}

static bool
has_room(const Task *task)
{
    for (size_t i = 0; i < G_N_ELEMENTS(task->lanes); i++) {
        if (task->lanes[i] && task->lanes[i]->running >= task->lanes[i]->most)
            return false;
    }
    return true;
}

static void
occupy_lanes(Task *task, int change)
{
    for (size_t i = 0; i < G_N_ELEMENTS(task->lanes); i++) {
        if (task->lanes[i])
            task->lanes[i]->running += change;
    }
}

static Task *
earliest_with_room(Pool *pool)
{
    for (GSequenceIter *timer = g_sequence_get_begin_iter(pool->timers);
         !g_sequence_iter_is_end(timer); timer = g_sequence_iter_next(timer)) {
        if (has_room(g_sequence_get(timer)))
            return g_sequence_get(timer);
    }
    return NULL;
}

static void *work(void *argument);

/* Sees to it that some idle worker looks at the timers. */
static void
call_scheduler(Pool *pool)
{
    if (pool->has_scheduler) {
        pthread_cond_signal(&pool->timer_changed);
    } else if (pool->spare_workers > 0) {
        pthread_cond_signal(&pool->help_wanted);
    } else if ((int)pool->threads->len < pool->limits.workers) {
        pthread_t thread;
        int failure = pthread_create(&thread, NULL, work, pool);
        if (failure == 0) {
            pthread_setname_np(thread, pool->name);
            g_array_append_val(pool->threads, thread);
            pool->spare_workers++;
        } else if (pool->threads->len == 0) {
            g_error("cannot start a worker: %s", g_strerror(failure));
        }
    }
}

static void
run_step(Pool *pool, Task *task)
{
    g_sequence_remove(g_steal_pointer(&task->timer));
    task->woken = false;
    occupy_lanes(task, 1);
    if (!g_sequence_is_empty(pool->timers))
        call_scheduler(pool);

    pthread_mutex_unlock(&pool->lock);
    Micros due = task->step(task->state);
    pthread_mutex_lock(&pool->lock);

    occupy_lanes(task, -1);
    Micros now = clock_monotonic();
    schedule(task, task->removed ? NEVER : task->woken ? now : MAX(due, now));
    if (task->removed)
        pthread_cond_broadcast(&pool->step_ended);
    if (pool->has_scheduler)
        pthread_cond_signal(&pool->timer_changed);
}

static void
wait_as_scheduler(Pool *pool, Micros due)
{
    due = MIN(due, clock_monotonic() + DAY);
    struct timespec until = { due / SECOND, due % SECOND * 1000 };
    pool->has_scheduler = true;
    pthread_cond_clockwait(&pool->timer_changed, &pool->lock, CLOCK_MONOTONIC, &until);
    pool->has_scheduler = false;
}

static void *
work(void *argument)
{
    Pool *pool = argument;
    LOCKED(&pool->lock);
    pool->spare_workers--;
    while (!pool->closing) {
        Task *task = earliest_with_room(pool);
        if (task && task->due <= clock_monotonic()) {
            run_step(pool, task);
        } else if (!pool->has_scheduler) {
            wait_as_scheduler(pool, task ? task->due : NEVER);
        } else {
            pool->spare_workers++;
            pthread_cond_wait(&pool->help_wanted, &pool->lock);
            pool->spare_workers--;
        }
    }
    return NULL;
}

Pool *
pool_new(const char *name, PoolLimits limits)
{
    Pool *pool = g_new0(Pool, 1);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->timer_changed, NULL);
    pthread_cond_init(&pool->help_wanted, NULL);
    pthread_cond_init(&pool->step_ended, NULL);
    pool->name = g_strdup(name);
    pool->limits = limits;
    pool->timers = g_sequence_new(NULL);
    pool->tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    pool->remotes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    pool->threads = g_array_new(false, false, sizeof(pthread_t));
    return pool;
}

void
pool_free(Pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    g_assert(g_sequence_is_empty(pool->timers));
    pool->closing = true;
    pthread_cond_broadcast(&pool->timer_changed);
    pthread_cond_broadcast(&pool->help_wanted);
    pthread_mutex_unlock(&pool->lock);

    for (guint i = 0; i < pool->threads->len; i++)
        pthread_join(g_array_index(pool->threads, pthread_t, i), NULL);
    g_array_unref(pool->threads);
    g_hash_table_unref(pool->remotes);
    g_hash_table_unref(pool->tenants);
    g_sequence_free(pool->timers);
    g_free(pool->name);
    g_free(pool);
}

static Lane *
lane_named(GHashTable *lanes, const char *name, int most)
{
    if (!name)
        return NULL;
    Lane *lane = g_hash_table_lookup(lanes, name);
    if (!lane) {
        lane = g_new0(Lane, 1);
        lane->most = most;
        g_hash_table_insert(lanes, g_strdup(name), lane);
    }
    return lane;
}

Task *
pool_add(Pool *pool, TaskStep step, void *state, const char *tenant, const char *remote)
{
    LOCKED(&pool->lock);
    Task *task = g_new0(Task, 1);
    task->pool = pool;
    task->step = step;
    task->state = state;
    task->lanes[0] = lane_named(pool->tenants, tenant, pool->limits.per_tenant);
    task->lanes[1] = lane_named(pool->remotes, remote, pool->limits.per_remote);
    schedule(task, clock_monotonic());
    call_scheduler(pool);
    return task;
}

void
task_wake(Task *task)
{
    LOCKED(&task->pool->lock);
    Micros now = clock_monotonic();
    task->woken = true;
    if (task->timer && task->due > now && !task->removed) {
        schedule(task, now);
        call_scheduler(task->pool);
    }
}

void
task_remove(Task *task)
{
    if (!task)
        return;
    Pool *pool = task->pool;
    LOCKED(&pool->lock);
    task->removed = true;
    while (!task->timer)
        pthread_cond_wait(&pool->step_ended, &pool->lock);
    g_sequence_remove(task->timer);
    g_free(task);
}
