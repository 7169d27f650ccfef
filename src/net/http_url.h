/* URLs, read by the same parser that the transfers use, so that both agree on where one leads. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct {
    const char *origin;  /* scheme://host:port, in lower case, for comparing */
    const char *address; /* the URL without its query and fragment */
    const char *path;    /* escaped; starts with a slash */
    const char *query;   /* escaped; "" when there is none */
    bool is_loopback;
    bool is_tls;
} Url;

/* Reads an http or https URL, which may be relative to `base` if that is not NULL. Spaces and
 * characters outside ASCII are escaped. Errors are ERROR_FAILED. */
bool url_parse(Arena *arena, const char *base, const char *text, Url *url, GError **error);

/* The address with its query. */
const char *url_text(Arena *arena, const Url *url);

static inline bool
url_same_origin(const Url *a, const Url *b)
{
    return g_str_equal(a->origin, b->origin);
}

/* Whether it starts with a scheme and "://". */
bool url_is_absolute(const char *text);

/* Appends "name=value" to a query or a form, escaping both. */
void query_append(GString *query, Text name, Text value);

/* Removes each pair with that name. */
const char *query_without(Arena *arena, const char *query, const char *name);
