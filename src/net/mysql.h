/* A connection to MySQL or MariaDB whose every wait has a deadline and can be cancelled. Text is
 * UTF-8. One thread uses it at a time. */
#pragma once

#include "base/cancel.h"
#include "net/sql_rows.h"

typedef struct MysqlLink MysqlLink;
struct Fence;

/* net/mysql_url.h describes `url`. No error repeats it. */
MysqlLink *mysql_link_open(const char *url, const struct Fence *fence, const Cancel *cancel,
                           GError **error);

/* An open transaction is rolled back. Accepts NULL. */
void mysql_link_close(MysqlLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MysqlLink, mysql_link_close)

/* Runs a statement that has neither parameters nor rows. A lost connection, a time-out, a deadlock
 * and a busy server give ERROR_UNAVAILABLE. */
bool mysql_link_command(MysqlLink *link, const char *sql, GError **error);

/* The same for any statement that can be prepared. */
bool mysql_link_run(MysqlLink *link, Arena *arena, const SqlRequest *request, SqlRows *rows,
                    GError **error);

/* Of the last failure. */
SqlBlame mysql_link_blame(const MysqlLink *link);

const char *mysql_link_library(void);

bool mysql_column_is_bits(const SqlColumn *column);
