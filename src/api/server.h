/* `tenon serve`: runs all that is applied, and answers HTTP. */
#pragma once

#include "ops/ops.h"

typedef struct {
    const char *address;
    const char *certificate, *key; /* PEM files, or NULL for plain HTTP */
} ServeOptions;

/* Returns once ops->stop has fired and all has wound down. */
bool server_run(Ops *ops, const ServeOptions *options, GError **error);

/* From now on, each of the process's messages is a JSON object on a line of stderr. */
void log_as_json(void);
