/* mysql://user:password@host:3306/database?ssl-mode=…&ssl-ca=…&ssl-cert=…&ssl-key=…&socket=… */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef enum { MYSQL_TLS_DISABLED, MYSQL_TLS_REQUIRED, MYSQL_TLS_VERIFIED } MysqlTls;

typedef struct {
    const char *host, *user, *password, *database;
    unsigned port;
    const char *socket, *ca, *certificate, *key;
    MysqlTls tls;
} MysqlUrl;

/* Fails with ERROR_INVALID, and never repeats the URL. */
bool mysql_url_parse(Arena *arena, const char *text, MysqlUrl *url, GError **error);
