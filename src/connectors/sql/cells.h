/* Between a record's values and a database's cells, with no digit or character changed. */
#pragma once

#include "connectors/sql/session.h"

/* Binary data becomes base64. An array must have been selected as JSON. */
bool cell_to_value(const Session *session, Arena *arena, const SqlColumn *column, Text cell,
                   Value *value, GError **error);

/* Fails where the column would keep something other than `value`, as by rounding it. */
bool cell_from_value(const Session *session, Arena *arena, const SqlColumn *column, Value value,
                     Text *cell, GError **error);

/* A cell as text that can be stored, and back. */
Value cell_save(Arena *arena, const SqlColumn *column, Text cell);
Text cell_restore(Arena *arena, const SqlColumn *column, Value saved);

/* For a column of dates or times. In one that has no zone, `time` is counted as if in UTC. */
Text cell_from_time(const Session *session, Arena *arena, const SqlColumn *column, Micros time);
