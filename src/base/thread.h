#pragma once

#include "base/clock.h"

#include <pthread.h>
#include <stdbool.h>

/* `name`, of up to 15 bytes, is what `top` and debuggers show. */
static inline pthread_t
thread_start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, argument);
    if (failure != 0)
        g_error("cannot start a thread: %s", g_strerror(failure));
    pthread_setname_np(thread, name);
    return thread;
}

/* Waits for a signal until a monotonic time. False once that has passed. */
static inline bool
thread_wait_until(pthread_cond_t *signal, pthread_mutex_t *held, Micros deadline)
{
    struct timespec until = { deadline / SECOND, deadline % SECOND * 1000 };
    return pthread_cond_clockwait(signal, held, CLOCK_MONOTONIC, &until) == 0;
}
