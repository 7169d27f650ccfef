/* A tenant's settings: the variables and tables that make one flow fit many tenants. */
#pragma once

#include "defs/definition.h"

typedef struct {
    const char *name, *tenant;
    Value vars, tables;
    int64_t version; /* of several taken together: the sum of theirs */
} Settings;

const OptionTable *settings_options(void);

/* `tables` is missing, or a mapping of mappings. */
bool tables_check(OptionReader *reader, Value tables, GError **error);

/* `base` with each member of `overrides` in place of its own. */
Value settings_override(Arena *arena, Value base, Value overrides);
