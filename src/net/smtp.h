/* Hands a plain-text letter to a mail server, and waits for its answer. */
#pragma once

#include "net/http.h"

typedef struct {
    const char *url;             /* smtp:// or smtps:// */
    const char *user, *password; /* NULL for no login */
    bool allows_plain;           /* smtp:// without STARTTLS, beyond loopback too */
    HttpRoute route;
    Micros timeout;
    const char *from;
    const char *const *to; /* ends in NULL */
} MailServer;

typedef struct {
    const char *id; /* the same when it is sent again */
    const char *subject;
    Text text;
    Micros written_at;
    bool needs_every_recipient; /* or else one whom the server refuses is passed over */
} Letter;

/* Whether it is a bare address, which stays one in a command or a header. */
bool mail_address_is_valid(const char *address);

/* With no letter it only logs in. Gives ERROR_UNAVAILABLE if another try might do better. */
bool smtp_send(const MailServer *server, const Letter *letter, const Cancel *cancel,
               GError **error);
