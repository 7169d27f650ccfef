#include "api/failure.h"

#include "base/redact.h"
#include "data/json.h"
#include "ops/caller.h"

enum { LONGEST_MESSAGE = 4000 };

typedef struct {
    const char *name;
    unsigned status;
    GQuark (*domain)(void);
    int code;
} FailureKind;

/* The first also stands for the errors of libraries. */
static const FailureKind failure_kinds[] = {
    { "failed", 422, tenon_error_quark, ERROR_FAILED },
    { "invalid", 400, tenon_error_quark, ERROR_INVALID },
    { "not_found", 404, tenon_error_quark, ERROR_NOT_FOUND },
    { "conflict", 409, tenon_error_quark, ERROR_CONFLICT },
    { "unavailable", 503, tenon_error_quark, ERROR_UNAVAILABLE },
    { "cancelled", 503, tenon_error_quark, ERROR_CANCELLED },
    { "unauthenticated", 401, caller_error_quark, CALLER_UNKNOWN },
    { "setup_needed", 401, caller_error_quark, CALLER_BEFORE_SETUP },
    { "forbidden", 403, caller_error_quark, CALLER_FORBIDDEN },
    { "method_not_allowed", 405, caller_error_quark, CALLER_WRONG_METHOD },
    { "too_large", 413, caller_error_quark, CALLER_TOO_LARGE },
    { "unsupported_media_type", 415, caller_error_quark, CALLER_WRONG_TYPE },
    { "rate_limited", 429, caller_error_quark, CALLER_TOO_FAST },
    { 0 },
};

static const FailureKind *
kind_of_failure(const GError *error)
{
    for (const FailureKind *kind = failure_kinds; kind->name; kind++) {
        if (g_error_matches(error, kind->domain(), kind->code))
            return kind;
    }
    return failure_kinds;
}

static Value
shown(Arena *arena, const char *text)
{
    return text ? value_string(text_excerpt(arena, redact(redactor_global(), arena, text_of(text)),
                                            LONGEST_MESSAGE))
                : VALUE_NONE;
}

/* A message about a definition starts with "file:line: ", or has that after its context. */
static Value
with_place(Arena *arena, Value view)
{
    g_autoptr(GRegex) place = g_regex_new("(?:^|: )([^:]+):([1-9][0-9]{0,8}): ", 0, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    if (!g_regex_match(place, value_get(view, "message").text, 0, &found))
        return view;
    view = value_with(arena, view, TEXT("file"),
                      value_string(arena_adopt(arena, g_match_info_fetch(found, 1), g_free)));
    return value_with(
        arena, view, TEXT("line"),
        value_number(text_of(arena_adopt(arena, g_match_info_fetch(found, 2), g_free))));
}

Value
failure_view(Arena *arena, const GError *error)
{
    Value view = value_object_of(arena, MEMBER("code", value_string(kind_of_failure(error)->name)),
                                 MEMBER("message", shown(arena, error->message)),
                                 MEMBER("hint", shown(arena, error_get_hint(error))));
    return error_is(error, ERROR_INVALID) ? with_place(arena, view) : view;
}

void
failure_restore(Value view, GError **error)
{
    const FailureKind *kind = failure_kinds;
    while (kind->name && !text_equal(text_of(kind->name), value_as_text(value_get(view, "code"))))
        kind++;
    kind = kind->name ? kind : failure_kinds;
    Text message = value_as_text(value_get(view, "message"));
    Text hint = value_as_text(value_get(view, "hint"));
    g_set_error(error, kind->domain(), kind->code, TEXT_FORMAT, TEXT_ARGS(message));
    if (hint.data)
        error_set_hint(error, "%s", hint.data);
}

unsigned
failure_status(const GError *error)
{
    return kind_of_failure(error)->status;
}

Outgoing
failure_reply(Arena *arena, const GError *error)
{
    Value body = value_object_of(arena, MEMBER("error", failure_view(arena, error)));
    return json_reply(failure_status(error), json_text(arena, body));
}

Value
failure_codes(Arena *arena)
{
    Builder codes = { arena };
    for (const FailureKind *kind = failure_kinds; kind->name; kind++)
        builder_add(&codes, value_string(kind->name));
    return builder_list(&codes);
}
