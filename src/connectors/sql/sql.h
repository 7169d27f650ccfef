/* A source and a target for any SQL database. A connector adds its dialect. */
#pragma once

#include "connectors/sql/dialect.h"
#include "flow/connector.h"

extern const OptionTable sql_source_options, sql_target_options;

void *sql_source_open(const Dialect *dialect, const void *config, const ConnectorContext *context,
                      GError **error);
void sql_source_fetch(void *state, Fetch *fetch);
void sql_source_close(void *state);

void *sql_target_open(const Dialect *dialect, const void *config, const ConnectorContext *context,
                      GError **error);
bool sql_target_prepare(void *state, Write *write, GError **error);
void sql_target_send(void *state, Write *write);
void sql_target_close(void *state);

/* Each takes the connector's open(), which calls the one above. */
#define SQL_SOURCE(opener)                                                                         \
    (&(const SourceConnector){ &sql_source_options, .open = (opener), .fetch = sql_source_fetch,   \
                               .close = sql_source_close })
#define SQL_TARGET(opener)                                                                         \
    (&(const TargetConnector){ &sql_target_options, .open = (opener),                              \
                               .prepare = sql_target_prepare, .send = sql_target_send,             \
                               .close = sql_target_close })

/* Logs in to the database of the named connection. */
bool sql_try_connection(const Dialect *dialect, const char *name, const ConnectorContext *context,
                        GError **error);
