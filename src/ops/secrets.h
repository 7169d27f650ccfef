/* A tenant's secrets. No operation gives a value back. */
#pragma once

#include "ops/ops.h"

enum { LARGEST_SECRET = 64 * 1024 };

bool ops_secret_set(Ops *ops, const char *name, Text value, Report *report, GError **error);
bool ops_secret_list(Ops *ops, Report *report, GError **error);
bool ops_secret_remove(Ops *ops, const char *name, Report *report, GError **error);
