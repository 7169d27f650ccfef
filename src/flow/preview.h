/* Reads a flow's first page and shapes it as a run would, storing and sending nothing. */
#pragma once

#include "flow/context.h"

typedef struct {
    Value records;  /* a list of { id, number, status, status_name, content, output, problem } */
    Value requests; /* a list of { step, api, records, params } */
} Preview;

/* Blocks until the page has come. The result is redacted, and lives in `arena`. */
bool flow_preview(const FlowSetup *setup, Arena *arena, Preview *preview, GError **error);
