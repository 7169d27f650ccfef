/* A draft is a request with its templates filled in. Credentials are added to a copy of it at each
 * attempt, so that a job never sees them and a retry gets fresh ones. */
#pragma once

#include "base/redact.h"
#include "defs/request.h"
#include "net/http.h"

typedef struct {
    const char *method;
    Url url;               /* its query has only what the URL's own text had */
    const char *shown_url; /* redacted before the parser could respell a secret */
    Value query, headers;  /* objects without nulls */
    Value form;            /* an object, or missing when the body is not a form */
    Value body;
    Text payload;    /* `body` as it is sent */
    bool is_foreign; /* goes to an origin that the definition did not name: add no credentials */
} Draft;

/* Starts a draft at the URL that `own` gives, under `base` where it is relative. Either may be
 * NULL. A wrong URL is ERROR_INVALID. */
bool draft_locate(Draft *draft, const Expr *base, const Expr *own, const Scope *scope,
                  Redactor *redactor, GError **error);

/* Adds parameters, in place of those with the same names. */
bool draft_add(Draft *draft, const Parameters *parameters, const Scope *scope, GError **error);
void draft_set_header(Draft *draft, Arena *arena, const char *name, Value value);
void draft_set_query(Draft *draft, Arena *arena, Text name, Value value);

/* Text is sent as it is, and anything else as JSON. */
void draft_set_body(Draft *draft, Arena *arena, Value body);

/* As they are sent. */
const char *draft_query(const Draft *draft, Arena *arena);
Text draft_payload(const Draft *draft, Arena *arena);

/* Sets the request's method, URL, headers and body. */
void draft_fill(const Draft *draft, Arena *arena, HttpRequest *request);

/* For a job, both redacted: "POST https://…", and JSON. */
const char *draft_api(const Draft *draft, Arena *arena);
Text draft_params(const Draft *draft, Arena *arena, Redactor *redactor);
