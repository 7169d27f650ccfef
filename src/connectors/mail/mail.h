/* A connection that has `mail` is one to a mail server. */
#pragma once

#include "flow/connector.h"
#include "net/smtp.h"

/* With no letter it only logs in. */
bool mail_send(const Definition *connection, const ConnectorContext *context, const Letter *letter,
               GError **error);
