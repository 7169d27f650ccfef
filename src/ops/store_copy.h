#pragma once

#include "ops/ops.h"

/* Copies one store into another, with the secrets' key. Each is a folder or a MongoDB URL. */
bool ops_store_copy(Ops *ops, const char *from, const char *to, Report *report, GError **error);
