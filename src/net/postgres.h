/* A PostgreSQL connection whose every wait has a deadline and can be cancelled. Sessions spell
 * values in one fixed way, whatever the server's settings. One thread uses it at a time. */
#pragma once

#include "base/cancel.h"
#include "net/postgres_values.h"

typedef struct Postgres Postgres;

/* The settings that decide how values are spelt, each after `verb`. */
#define POSTGRES_SPELLING(verb)                                                                    \
    verb "DateStyle = 'ISO, YMD'" verb "IntervalStyle = postgres" verb "TimeZone = 'UTC'" verb     \
         "extra_float_digits = 3" verb "bytea_output = hex" verb "lc_monetary = 'C'"

/* `url` is anything that libpq takes. No error repeats it. */
Postgres *postgres_connect(const char *url, const Cancel *cancel, GError **error);

/* An open transaction is rolled back. Accepts NULL. */
void postgres_close(Postgres *postgres);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Postgres, postgres_close)

/* Runs any number of statements and returns the result of the last, which the arena owns. A lost
 * connection, a time-out and a busy server give ERROR_UNAVAILABLE. */
PGresult *postgres_script(Postgres *postgres, Arena *arena, const char *sql, GError **error);

/* The same for one statement with parameters. */
PGresult *postgres_query(Postgres *postgres, Arena *arena, const char *sql, Params params,
                         GError **error);

/* The same, but each row goes to `take` as it arrives, and the result has none. */
typedef void (*RowTaker)(void *user, PGresult *row);
PGresult *postgres_query_by_row(Postgres *postgres, Arena *arena, const char *sql, Params params,
                                RowTaker take, void *user, GError **error);

/* postgres_query() with results in the binary format. */
PGresult *postgres_query_binary(Postgres *postgres, Arena *arena, const char *sql, Params params,
                                GError **error);

/* The same for a frequent statement, which the server keeps prepared. */
PGresult *postgres_query_prepared(Postgres *postgres, Arena *arena, const char *sql, Params params,
                                  GError **error);

/* Runs a COPY … FROM STDIN with `rows` as its input. */
PGresult *postgres_copy_in(Postgres *postgres, Arena *arena, const char *sql, Text rows,
                           GError **error);

/* Starts a COPY … TO STDOUT, without waiting for the server. */
bool postgres_copy_out(Postgres *postgres, const char *sql, GError **error);

typedef enum { COPY_ROW, COPY_NOT_YET, COPY_END, COPY_FAILED } CopyStep;

/* Waits for the next row until `deadline`. The row ends in a newline, may be changed in place and
 * lasts until the next call. */
CopyStep postgres_copy_row(Postgres *postgres, Micros deadline, char **row, GError **error);

/* What ALTER ROLE … PASSWORD takes in place of a password, which then reaches no server's log. */
const char *postgres_password_verifier(Postgres *postgres, Arena *arena, const char *password,
                                       GError **error);

/* The SQLSTATE of the last failure, or "" when the server gave none. */
const char *postgres_state(const Postgres *postgres);

/* Whether the last failure was caused by the values written, not by the server or the schema. */
bool postgres_refused_data(const Postgres *postgres);

/* False once the server has closed an idle connection. */
bool postgres_is_open(Postgres *postgres);
