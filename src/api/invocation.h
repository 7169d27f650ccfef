/* One call through the API, from its admission to its end. It may outlive its request, as a task
 * does, so it owns all that it needs. */
#pragma once

#include "base/log_sink.h"
#include "ops/operation.h"

typedef struct Server Server;

/* Takes what a call gives, on the call's thread. */
typedef struct Output Output;
struct Output {
    Report report;
    void (*message)(Output *output, Value message);
    void (*progress)(Output *output, const char *line);
    void (*end)(Output *output, const GError *failure);
};

typedef struct {
    Call call;
    Ops ops;
    Caller caller;
    Server *server;
    Arena *arena;
    const char *session; /* the key in the cookie, if that is what told who calls */
    const char *cookie;  /* for the reply to set: a new key, or "" for none */
    Output *output;
    LogSink sink;
} Invocation;

/* Its caller is not known yet. */
Invocation *invocation_new(Server *server, const char *address);
void invocation_free(Invocation *invocation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)

/* For the server's own operations. */
static inline Invocation *
invocation_of(const Call *call)
{
    return (Invocation *)call;
}

/* Counts it among those that run. Refuses when its caller has too many, or the server is stopping.
 * invocation_run() or invocation_leave() must follow. */
bool invocation_admit(Invocation *invocation, GError **error);
void invocation_leave(Invocation *invocation);

/* Runs it on this thread, notes it in the audit trail, and ends the output. */
void invocation_run(Invocation *invocation, Output *output);

/* Notes a change, or an attempt at one, in the audit trail. */
void invocation_audit(const Invocation *invocation, bool has_ended, const GError *failure);

/* Admits no more, stops those that run, and waits for them. */
void invocations_stop(Server *server);
