#include "connectors/http/draft.h"

#include "data/json.h"
#include "data/redact_value.h"
#include "defs/credentials.h"

/* What the author controls may be a whole address, so it is escaped only as a parameter's value. */
static void
escape(GString *url, Text piece, bool is_data)
{
    const char *query = strchr(url->str, '?');
    const char *last = query ? strrchr(query, '&') : NULL;
    if (!is_data && !(query && strchr(last ? last : query, '='))) {
        buffer_append(url, piece);
        return;
    }
    g_autofree char *escaped =
        g_uri_escape_bytes((const guint8 *)piece.data, piece.size, is_data ? NULL : "%");
    g_string_append(url, escaped);
}

/* `path` goes after the base's path, and the base's query after the path's. */
static const char *
join(Arena *arena, const char *base, const char *path)
{
    if (!*path)
        return base;
    const char *query = strchrnul(base, '?');
    int size = (int)(query - base);
    bool has_slash = *path == '?' || (size > 0 && base[size - 1] == '/');
    const char *between = !*query ? "" : strchr(path, '?') ? "&" : "?";
    return arena_printf(arena, "%.*s%s%s%s%s", size, base, has_slash ? "" : "/",
                        path + (*path == '/'), between, query + (*query == '?'));
}

/* Escaping leaves dots alone, and a server reads ".." as a step up. */
static bool
has_dot_segment(const char *url)
{
    const char *end = url + strcspn(url, "?#");
    for (const char *at = url; (at = strstr(at, "/.")) && at < end; at++) {
        const char *after = at + 2 + (at[2] == '.');
        if (after == end || *after == '/')
            return true;
    }
    return false;
}

bool
draft_locate(Draft *draft, const Expr *base, const Expr *own, const Scope *scope,
             Redactor *redactor, GError **error)
{
    Arena *arena = scope->arena;
    Text start = TEXT("");
    Text rest = TEXT("");
    if ((base && !expr_eval_escaped(base, scope, escape, &start, error))
        || (own && !expr_eval_escaped(own, scope, escape, &rest, error)))
        return error_prefix(error, "url: ");

    const char *text = rest.data;
    *draft = (Draft){ .shown_url = redact(redactor, arena, rest).data };
    if (base && !url_is_absolute(text)) {
        text = join(arena, start.data, text);
        draft->shown_url = join(arena, redact(redactor, arena, start).data, draft->shown_url);
    }
    if (has_dot_segment(text))
        return fail(error, ERROR_FAILED, "url: \".\" and \"..\" cannot be part of the path in %s",
                    draft->shown_url);
    g_autoptr(GError) failure = NULL;
    return url_parse(arena, NULL, text, &draft->url, &failure)
           || fail(error, ERROR_INVALID, "%s", failure->message);
}

static Value
with_parameter(Arena *arena, Value object, Text name, Value value)
{
    return value_with(arena, object, name, value_is_absent(value) ? VALUE_NONE : value);
}

void
draft_set_header(Draft *draft, Arena *arena, const char *name, Value value)
{
    for (size_t i = 0; i < draft->headers.size; i++) {
        if (g_ascii_strcasecmp(draft->headers.members[i].key, name) == 0)
            name = draft->headers.members[i].key;
    }
    draft->headers = with_parameter(arena, draft->headers, text_of(name), value);
}

void
draft_set_query(Draft *draft, Arena *arena, Text name, Value value)
{
    if (*draft->url.query && !value_is_absent(value))
        draft->url.query = query_without(arena, draft->url.query, name.data);
    draft->query = with_parameter(arena, draft->query, name, value);
}

static bool
evaluate(const Expr *template, const char *key, const Scope *scope, Value *object, GError **error)
{
    *object = VALUE_NONE;
    if (template && !expr_eval(template, scope, object, error))
        return error_prefix(error, "%s: ", key);
    return !template || object->kind == VALUE_OBJECT
           || fail(error, ERROR_FAILED, "\"%s\" must give a mapping, not %s", key,
                   value_kind_name(*object));
}

bool
draft_add(Draft *draft, const Parameters *parameters, const Scope *scope, GError **error)
{
    Arena *arena = scope->arena;
    Value query;
    Value headers;
    Value form;
    if (!evaluate(parameters->query, "query", scope, &query, error)
        || !evaluate(parameters->headers, "headers", scope, &headers, error)
        || !evaluate(parameters->form, "form", scope, &form, error))
        return false;
    if (form.kind && draft->body.kind)
        return fail(error, ERROR_INVALID,
                    "fields of a \"form\" cannot be added to a request that has a \"body\"");

    for (size_t i = 0; i < query.size; i++)
        draft_set_query(draft, arena, member_key(&query.members[i]), query.members[i].value);
    for (size_t i = 0; i < headers.size; i++)
        draft_set_header(draft, arena, headers.members[i].key, headers.members[i].value);
    if (form.kind && !draft->form.kind)
        draft->form = value_object(NULL, 0);
    for (size_t i = 0; i < form.size; i++)
        draft->form =
            with_parameter(arena, draft->form, member_key(&form.members[i]), form.members[i].value);
    return http_headers_check(draft->headers, error);
}

void
draft_set_body(Draft *draft, Arena *arena, Value body)
{
    draft->body = body;
    draft->payload = body.kind == VALUE_TEXT ? value_as_text(body) : json_text(arena, body);
}

static void
append_parameter(GString *out, Arena *arena, Text name, Value value)
{
    Text text = value_as_text(value);
    if (!value_is_absent(value))
        query_append(out, name, text.data ? text : json_text(arena, value));
}

const char *
draft_query(const Draft *draft, Arena *arena)
{
    if (!draft->query.size)
        return draft->url.query;
    g_autoptr(GString) query = g_string_new(draft->url.query);
    for (size_t i = 0; i < draft->query.size; i++) {
        const Member *member = &draft->query.members[i];
        Value values =
            member->value.kind == VALUE_LIST ? member->value : value_list(&member->value, 1);
        for (size_t j = 0; j < values.size; j++)
            append_parameter(query, arena, member_key(member), values.items[j]);
    }
    return arena_copy(arena, query->str, query->len);
}

Text
draft_payload(const Draft *draft, Arena *arena)
{
    if (!draft->form.kind)
        return draft->payload;
    g_autoptr(GString) form = g_string_new(NULL);
    for (size_t i = 0; i < draft->form.size; i++)
        append_parameter(form, arena, member_key(&draft->form.members[i]),
                         draft->form.members[i].value);
    return text_copy(arena, text_of_buffer(form));
}

static const char *
content_type(const Draft *draft)
{
    if (draft->form.kind)
        return "application/x-www-form-urlencoded";
    if (draft->body.kind != VALUE_TEXT)
        return "application/json";
    return draft->body.text[0] == '<' ? "text/xml; charset=utf-8" : "text/plain; charset=utf-8";
}

static bool
has_header(Value headers, const char *name)
{
    for (size_t i = 0; i < headers.size; i++) {
        if (g_ascii_strcasecmp(headers.members[i].key, name) == 0)
            return true;
    }
    return false;
}

void
draft_fill(const Draft *draft, Arena *arena, HttpRequest *request)
{
    request->method = draft->method;
    request->url = draft->url;
    request->url.query = draft_query(draft, arena);
    request->headers = draft->headers;
    request->body = draft_payload(draft, arena);
    /* Some servers refuse a POST that states no length. */
    if (!request->body.data && draft->method[0] == 'P')
        request->body = TEXT("");
    if (request->body.data && !has_header(draft->headers, "Content-Type"))
        request->headers = value_with(arena, draft->headers, TEXT("Content-Type"),
                                      value_string(content_type(draft)));
}

const char *
draft_api(const Draft *draft, Arena *arena)
{
    return arena_printf(arena, "%s %.*s", draft->method, (int)strcspn(draft->shown_url, "?"),
                        draft->shown_url);
}

/* By name as well, since a credential may have been computed from a secret. */
static Value
masked(Value parameters, Arena *arena, Redactor *redactor)
{
    Value shown =
        redact_value(redactor, arena, parameters.kind ? parameters : value_object(NULL, 0));
    for (size_t i = 0; i < parameters.size; i++) {
        const Member *member = &parameters.members[i];
        if (is_credential(member->key, value_as_text(member->value)))
            shown = value_with(arena, shown, member_key(member), value_string("***"));
    }
    return shown;
}

Text
draft_params(const Draft *draft, Arena *arena, Redactor *redactor)
{
    bool is_json = draft->body.kind && draft->body.kind != VALUE_TEXT;
    Value body = draft->form.kind ? masked(draft->form, arena, redactor)
                 : is_json        ? VALUE_NONE
                                  : redact_value(redactor, arena, draft->body);
    Text head =
        json_text(arena, value_object_of(arena, MEMBER("method", value_string(draft->method)),
                                         MEMBER("url", value_string(draft->shown_url)),
                                         MEMBER("query", masked(draft->query, arena, redactor)),
                                         MEMBER("headers", masked(draft->headers, arena, redactor)),
                                         MEMBER("body", body)));
    if (!is_json)
        return head;

    /* The payload is JSON already, so it goes in before the closing brace as it is. */
    Text key = TEXT(",\"body\":");
    Text payload = redact_json(redactor, arena, draft->body, draft->payload);
    size_t size = head.size + key.size + payload.size;
    char *params = arena_alloc(arena, size + 1);
    char *end = mempcpy(params, head.data, head.size - 1);
    end = mempcpy(mempcpy(end, key.data, key.size), payload.data, payload.size);
    memcpy(end, "}", sizeof "}");
    return (Text){ params, size };
}
