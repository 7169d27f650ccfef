/* Turns the rows of a prepared statement into SqlRows. */
#pragma once

#include "net/sql_rows.h"

#include <mysql.h>

/* For a statement that has been executed: describes the columns in `rows`, and returns the buffers
 * that it has bound. NULL when the statement gives no rows. */
MYSQL_BIND *mysql_results_bind(MYSQL_STMT *statement, Arena *arena, SqlRows *rows);

/* Copies the row that was just fetched into `cells`. */
bool mysql_results_take(MYSQL_STMT *statement, const MYSQL_BIND *buffers, Arena *arena,
                        SqlRows *rows, Text *cells);
