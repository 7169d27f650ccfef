/* What the tasks of one sync share within a process. Safe between threads. */
#pragma once

#include "base/lru.h"
#include "base/pool.h"
#include "sync/channel/channel.h"
#include "sync/sync.h"

#include <pthread.h>
#include <stdatomic.h>

/* A run that is to end gives up on a server after this many failures. */
enum { MOST_FAILURES = 3 };

/* With more instances than this, not all can keep their connection. */
enum { IDLE_CONNECTIONS = 64 };

typedef struct Peers Peers;

typedef struct {
    SyncSetup setup;
    Channels *channels;
    Peers *peers; /* NULL unless it follows, and may publish */
    Cancel *cancel;
    Lru *connections;       /* to the tenants' databases */
    atomic_bool stopping;   /* each task is to finish its step and call crew_leave() */
    atomic_bool publishing; /* this process holds the publisher's lock */
    atomic_int roll_calls;  /* when it rises, every receiver sends a receipt */
    atomic_int receipts;    /* sent by this process */
    atomic_int working;     /* tasks that have not left */

    pthread_mutex_t lock; /* for the rest */
    Task *publisher;
    Task **receivers;
    Outcome *outcomes;
    size_t undecided;
    GError *failure;
} Crew;

void crew_wake_publisher(Crew *crew);
void crew_wake_receiver(Crew *crew, size_t instance);
void crew_call_roll(Crew *crew);

void crew_count_events(Crew *crew, size_t instance, size_t events);

/* In a run that is to end: the instance has caught up or, with `failure`, will not. */
void crew_decide(Crew *crew, size_t instance, ParkedCounts parked, const char *failure);

/* Ends the run. */
void crew_fail(Crew *crew, const GError *failure);

/* Returns NEVER, for the task's step to return. */
Micros crew_leave(Crew *crew, bool *left);

/* A run of failures, which is logged when its cause changes and not each time. */
typedef struct {
    int failures;
    char *message; /* redacted, with the hint; NULL while all is well */
    Micros retry_at;
} Trouble;

void trouble_note(Trouble *trouble, const Crew *crew, const char *who, GError *error);
void trouble_end(Trouble *trouble, const Crew *crew, const char *who);
