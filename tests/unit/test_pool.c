#include "base/pool.h"
#include "expectation.h"

#include <stdatomic.h>

enum { TASKS = 12, STEPS = 20 };

typedef struct {
    atomic_int running, most_running, finished;
} Gauge;

typedef struct {
    Gauge *gauge;
    atomic_int steps;
} Counter;

static void
wait_for(atomic_int *number, int wanted)
{
    for (Micros deadline = clock_monotonic() + 30 * SECOND; *number < wanted; g_usleep(200))
        assert_true(clock_monotonic() < deadline);
}

static Micros
work_a_little(void *state)
{
    Counter *counter = state;
    Gauge *gauge = counter->gauge;
    int running = ++gauge->running;
    for (int most = gauge->most_running; running > most;)
        atomic_compare_exchange_weak(&gauge->most_running, &most, running);
    g_usleep(300);
    gauge->running--;
    if (++counter->steps < STEPS)
        return clock_monotonic();
    gauge->finished++;
    return NEVER;
}

static void
a_tenant_holds_no_more_workers_than_its_cap(void **state G_GNUC_UNUSED)
{
    Pool *pool = pool_new("test", (PoolLimits){ .workers = 6, .per_tenant = 2, .per_remote = 6 });
    Gauge gauges[2] = { 0 };
    Counter counters[TASKS];
    Task *tasks[TASKS];
    for (int i = 0; i < TASKS; i++) {
        counters[i] = (Counter){ &gauges[i % 2] };
        tasks[i] = pool_add(pool, work_a_little, &counters[i], i % 2 ? "odd" : "even", "server");
    }
    for (int i = 0; i < 2; i++) {
        wait_for(&gauges[i].finished, TASKS / 2);
        assert_int_equal(gauges[i].most_running, 2);
    }
    for (int i = 0; i < TASKS; i++) {
        task_remove(tasks[i]);
        assert_int_equal(counters[i].steps, STEPS);
    }
    pool_free(pool);
}

static Micros
count_and_rest(void *steps)
{
    return ++*(atomic_int *)steps == 1 ? clock_monotonic() + 20 * MILLISECOND : NEVER;
}

static void
a_task_runs_at_its_time_and_when_it_is_woken(void **state G_GNUC_UNUSED)
{
    Pool *pool = pool_new("test", (PoolLimits){ 2, 1, 1 });
    atomic_int steps = 0;
    Micros start = clock_monotonic();
    Task *task = pool_add(pool, count_and_rest, &steps, NULL, NULL);
    wait_for(&steps, 2);
    assert_true(clock_monotonic() - start >= 20 * MILLISECOND);

    /* Each wake may land while the step before it is still running. */
    for (int wanted = 3; wanted < 200; wanted++) {
        task_wake(task);
        wait_for(&steps, wanted);
    }
    task_remove(task);
    assert_int_equal(steps, 199);
    pool_free(pool);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenant_holds_no_more_workers_than_its_cap),
        cmocka_unit_test(a_task_runs_at_its_time_and_when_it_is_woken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
