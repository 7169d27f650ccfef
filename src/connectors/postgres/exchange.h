/* Runs an SqlRequest on PostgreSQL. */
#pragma once

#include "net/postgres.h"
#include "net/sql_rows.h"

bool postgres_exchange(void *link, Arena *arena, const SqlRequest *request, SqlRows *rows,
                       GError **error);

/* As text that bytea takes. */
Text postgres_bytes_text(Arena *arena, Text bytes);
