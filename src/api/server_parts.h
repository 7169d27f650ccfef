/* What the files of the server share. */
#pragma once

#include "api/metrics.h"
#include "api/monitor.h"
#include "api/tasks.h"
#include "api/throttle.h"

struct Server {
    Ops *ops;
    bool is_tls;
    const char *setup_code; /* NULL unless the first admin is still to be made */
    Monitor *monitor;
    Tasks *tasks;
    Throttle *throttle;
    Traffic traffic;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t ended;
    GPtrArray *running; /* Invocations */
    bool has_started, is_stopping;
};

/* The operations that only a server has. */
extern const Operation session_operations[], task_operations[], monitor_operations[];

/* The hooks of its route. */
Outgoing server_admit(void *server, const Incoming *request, int64_t size);
Outgoing server_handle(void *server, const Incoming *request);

enum { LARGEST_BODY = 24 << 20 };
