/* Long operations run as tasks: each on a thread, with an answer that its caller comes back for.
 * They live in this process's memory. */
#pragma once

#include "api/invocation.h"
#include "net/http_server.h"

typedef struct Tasks Tasks;

Tasks *tasks_new(void);

/* After invocations_stop(). */
void tasks_free(Tasks *tasks);

/* Takes an invocation that has been admitted, and gives the reply that names its task. */
Outgoing tasks_start(Tasks *tasks, Invocation *invocation, Arena *arena);
