/* One source's or target's connection to its database, made when it is first needed. */
#pragma once

#include "connectors/sql/statement.h"
#include "flow/connector.h"

typedef struct {
    const Expr *url;
    const char *connection;
} Address;

/* The rows of an option table, for a configuration that has an `address`. */
#define ADDRESS_OPTIONS(Struct)                                                                    \
    { OPTION("url", OPT_TEMPLATE, Struct, address.url), .secret = true,                            \
      .help = "The database, with its user and password." },                                       \
    {                                                                                              \
        OPTION("connection", OPT_NAME, Struct, address.connection),                                \
            .help = "In place of `url`: the tenant's connection that has one."                     \
    }

bool address_check(OptionReader *reader, Value node, const Address *address, GError **error);

struct Session {
    const Dialect *dialect;
    const ConnectorContext *context;
    const Expr *url;
    bool writes;

    void *link;         /* the dialect's; NULL while there is no connection */
    bool omits_offsets; /* from instants, which are then `offset` ahead of UTC */
    Micros offset;
    size_t most_row_bytes; /* that the server takes, or 0 */
};

/* Finds the address; connects to nothing. */
bool session_init(Session *session, const Dialect *dialect, const Address *address,
                  const ConnectorContext *context, GError **error);

/* Does nothing if it is connected. */
bool session_connect(Session *session, GError **error);

/* Rolls back whatever is open. */
void session_disconnect(Session *session);

bool session_command(Session *session, const char *sql, GError **error);

/* The rows are in the statement's arena. */
bool session_run(Session *session, const Statement *statement, SqlRows *rows, GError **error);

/* Ends an exchange whose error is set and that has changed nothing, and disconnects. */
void session_fail(Session *session, Exchange *exchange);
