/* The keys that describe an HTTP request and how its reply is read. */
#pragma once

#include "data/format.h"
#include "defs/options.h"

/* Templates that give mappings of named values. Each may be NULL. */
typedef struct {
    const Expr *query, *headers, *form;
} Parameters;

extern const OptionTable parameter_options;

/* What is left out is NULL or 0, and is then taken from the connection. */
typedef struct {
    Parameters parameters;
    const Expr *params; /* what the parameters and the body read by that name */
    const Expr *url;
    const char *method; /* in upper case */
    const Expr *body;
    Format format;
    bool names_format;
    const char *encoding;
    Micros timeout;
    const Expr *ok, *message;
} RequestConfig;

extern const OptionTable request_options;

/* Whether any part of the request reads `name`. */
bool request_mentions(const RequestConfig *request, const char *name);

/* Whether the parameters read `name`. */
bool parameters_mention(const Parameters *parameters, const char *name);

/* For a check: notes the credentials typed into a tree, known by their keys. */
void request_note_credentials(OptionReader *reader, Value tree, bool numbers_too);

/* For a check: notes the credentials typed into `url`, as written, among the definition's secrets.
 */
bool request_check_url(OptionReader *reader, Value url, GError **error);

/* For the check of a request that has no connection to take its URL from. */
bool request_check_absolute(OptionReader *reader, Value request, GError **error);
