#include "connectors/http/answer.h"

#include "data/charset.h"
#include "data/json.h"
#include "data/redact_value.h"
#include "data/xml/records.h"

enum {
    REASON_CHARACTERS = 300,
    SHOWN_CHARACTERS = 2000,
    MOST_EXAMINED = 64 * 1024,
    LARGEST_SHOWN = 256 * 1024
};

static char
first_character(Text text)
{
    text = text_without_bom(text);
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isspace(text.data[i]))
            return text.data[i];
    }
    return '\0';
}

static bool
is_web_page(const HttpReply *reply, Format format)
{
    if (first_character(reply->body) != '<')
        return false;
    const char *type = http_reply_header(reply, "Content-Type", 0);
    g_autofree char *start = g_strndup(reply->body.data, 256);
    if (format == FORMAT_XML) /* servers call anything text/html, and data may mention it */
        return strcasestr(start, "<html") || strcasestr(start, "<!doctype html");
    return (type && strcasestr(type, "html")) || strcasestr(start, "html");
}

/* Servers declare ISO-8859-1 by default over any bytes, and since every byte decodes as that,
 * believing it would garble text without an error. */
static const char *
declared_charset(const HttpReply *reply, Arena *arena)
{
    const char *type = http_reply_header(reply, "Content-Type", 0);
    const char *name = type ? strcasestr(type, "charset=") : NULL;
    if (!name)
        return NULL;
    name += strlen("charset=");
    name += *name == '"';
    name = arena_copy(arena, name, strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"));
    return !*name || g_ascii_strcasecmp(name, "ISO-8859-1") == 0 ? NULL : name;
}

static bool
read_body(Answer *answer, int depth, GError **error)
{
    Arena *arena = answer->scope.arena;
    const RequestConfig *request = answer->request;
    if (answer->is_web_page)
        return fail(error, ERROR_FAILED,
                    "the reply is a web page, such as a login page, and not data");
    if ((request->format == FORMAT_JSON && !first_character(answer->reply->body))
        || (request->format == FORMAT_XML && answer->reply->body.size == 0))
        return fail(error, ERROR_FAILED, "the reply is empty");
    Reading reading = { request->format, answer->encoding, depth };
    Value body;
    if (!format_read(arena, answer->reply->body, &reading, &body, error))
        return error_prefix(error, "the reply cannot be read: ");
    answer->scope.record = body;
    return true;
}

/* As it came, if it does not decode. */
static Text
text_of_body(const Answer *answer)
{
    Text text;
    Text bytes = answer->reply->body;
    return charset_decode(answer->scope.arena, bytes, answer->encoding, &text, NULL) ? text : bytes;
}

/* XML's root, and a SOAP envelope's Body, can be left out of a path. */
static Value
with_inner_fields(Arena *arena, Value names, Value document)
{
    Builder all = { arena };
    Value root = document.size == 1 ? document.members[0].value : VALUE_NONE;
    Value layers[] = { value_get(value_get(document, "Envelope"), "Body"), root, names };
    for (const Value *layer = layers; layer < layers + G_N_ELEMENTS(layers); layer++) {
        for (size_t i = 0; layer->kind == VALUE_OBJECT && i < layer->size; i++)
            builder_put(&all, member_key(&layer->members[i]), layer->members[i].value);
    }
    return builder_object(&all);
}

Answer
answer_read(const HttpEndpoint *endpoint, const RequestConfig *request, const HttpReply *reply,
            Arena *arena, Value names)
{
    Answer answer = {
        .reply = reply,
        .request = request,
        .redactor = endpoint->context->redactor,
        .scope = { arena, endpoint->context->host },
        .encoding = request->encoding ?: declared_charset(reply, arena),
        .is_web_page = is_web_page(reply, request->format),
    };
    g_autoptr(GError) failure = NULL;
    Value text = VALUE_NONE;
    if (!read_body(&answer, (int)endpoint->context->limits.depth, &failure)) {
        answer.unreadable = arena_strdup(arena, failure->message);
        answer.hint = arena_strdup(arena, error_get_hint(failure));
        Text start = text_of_body(&answer);
        char *valid = g_utf8_make_valid(start.data, (gssize)MIN(start.size, MOST_EXAMINED));
        text = value_string(arena_adopt(arena, valid, g_free));
        answer.text = value_as_text(text);
    }
    Value http =
        value_object_of(arena, MEMBER("status", value_integer(arena, reply->status)),
                        MEMBER("headers", http_reply_headers(reply, arena)), MEMBER("text", text));
    if (request->format == FORMAT_XML)
        names = with_inner_fields(arena, names, answer.scope.record);
    answer.scope = (Scope){ arena, answer.scope.host, answer.scope.record,
                            endpoint_scope(endpoint, arena, VALUE_NONE).names,
                            value_with(arena, names, TEXT("http"), http) };
    return answer;
}

bool
answer_test(const Expr *test, const Scope *scope, bool *truth, GError **error)
{
    Value said;
    if (!expr_eval(test, scope, &said, error))
        return false;
    if (value_is_absent(said))
        return fail(error, ERROR_FAILED, "it is null");
    const char *word = value_as_text(said).data ?: "";
    *truth = g_ascii_strcasecmp(word, "false") != 0 && !g_str_equal(word, "0");
    return said.kind == VALUE_BOOL || !*truth || expr_test(test, scope, truth, error);
}

bool
answer_shows(const Answer *answer, const Expr *test)
{
    bool truth = false;
    return test && answer_test(test, &answer->scope, &truth, NULL) && truth;
}

/* Redacted before it is cut, since half a secret would not be recognised. */
static const char *
excerpt(const Answer *answer, Text text, size_t characters)
{
    Arena *arena = answer->scope.arena;
    text.size = MIN(text.size, MOST_EXAMINED);
    return text_excerpt(arena, redact(answer->redactor, arena, text), characters);
}

const char *
answer_reason(const Answer *answer)
{
    const Scope *scope = &answer->scope;
    Text text = { 0 };
    if (!answer->request->message || !expr_eval_text(answer->request->message, scope, &text, NULL)
        || !text.size)
        text = scope->record.kind ? json_text(scope->arena, scope->record) : answer->text;
    return text.size ? excerpt(answer, text, REASON_CHARACTERS) : "(no body)";
}

Text
answer_shown(const Answer *answer)
{
    Arena *arena = answer->scope.arena;
    Value body = answer->scope.record;
    Text text = body.kind ? json_text(arena, body) : answer->text;
    if (!body.kind || text.size > LARGEST_SHOWN)
        return json_text(arena, value_string(excerpt(answer, text, SHOWN_CHARACTERS)));
    return redact_json(answer->redactor, arena, body, text);
}

Judgement
answer_judge(const Answer *answer, bool allows_text, GError **error)
{
    const Expr *ok = answer->request->ok;
    bool truth = true;
    g_autoptr(GError) failure = NULL;
    if (answer->unreadable && !allows_text) {
        error_set(error, ERROR_FAILED, "%s: %s", answer->unreadable, answer_reason(answer));
        if (answer->hint)
            error_set_hint(error, "%s", answer->hint);
        return JUDGED_UNREADABLE;
    }
    if (ok && !answer_test(ok, &answer->scope, &truth, &failure)) {
        error_set(error, ERROR_FAILED, "\"ok\" cannot be judged (%s) on the reply: %s",
                  failure->message, answer_reason(answer));
        return JUDGED_UNREADABLE;
    }
    if (!truth)
        error_set(error, ERROR_FAILED, "the reply is not ok (%s): %s",
                  value_as_text(expr_source(ok)).data, answer_reason(answer));
    return truth ? JUDGED_OK : JUDGED_NOT_OK;
}

static Outcome
outcome_of(int status, HttpEffect effect)
{
    bool is_read = effect == HTTP_READ;
    switch (status) {
    case 408:
    case 425:
    case 503:
        return OUTCOME_RETRY;
    case 400:
    case 409:
    case 412:
    case 413:
    case 414:
    case 422:
    case 423:
        return is_read ? OUTCOME_FAILED : OUTCOME_REFUSED;
    case 302:
    case 303:
        /* Either the way to a login page, or the way to what has just been created. */
        return is_read ? OUTCOME_FAILED : OUTCOME_UNKNOWN;
    case 501:
    case 505:
        return OUTCOME_FAILED;
    default:
        if (status >= 300 && status < 500)
            return OUTCOME_FAILED;
        return is_read ? OUTCOME_RETRY : OUTCOME_UNKNOWN;
    }
}

Outcome
answer_status(const Answer *answer, HttpEffect effect, GError **error)
{
    int status = answer->reply->status;
    if (status_is_success(status))
        return OUTCOME_DONE;
    Outcome outcome = outcome_of(status, effect);
    ErrorCode code =
        outcome == OUTCOME_RETRY || outcome == OUTCOME_UNKNOWN ? ERROR_UNAVAILABLE : ERROR_FAILED;
    const char *location = status < 400 ? http_reply_header(answer->reply, "Location", 0) : NULL;
    if (location) {
        error_set(error, code, "HTTP %d: a redirect to %s was not followed", status,
                  excerpt(answer, (Text){ location, strcspn(location, "?") }, REASON_CHARACTERS));
        error_set_hint(error, "if the API has moved, put its address in \"url\"");
        return outcome;
    }
    error_set(error, code, "HTTP %d: %s", status, answer_reason(answer));
    if (status == 401 || status == 403)
        error_set_hint(
            error,
            "the credentials were refused: see whether they are right, still valid and allowed to do this");
    return outcome;
}

static bool
fail_without_list(const Answer *answer, const Expr *records, Value found, GError **error)
{
    if (!records)
        error_set(error, ERROR_FAILED, "the reply is %s and not a list of records: %s",
                  value_kind_name(found), answer_reason(answer));
    else
        error_set(error, ERROR_FAILED,
                  "the reply has %s where \"records\" (%s) should be a list: %s",
                  found.kind ? value_kind_name(found) : "nothing",
                  value_as_text(expr_source(records)).data, answer_reason(answer));

    Value body = answer->scope.record;
    for (size_t i = 0; body.kind == VALUE_OBJECT && i < body.size; i++) {
        if (body.members[i].value.kind == VALUE_LIST)
            return error_hint(error, "did you mean \"records: %s\"?", body.members[i].key);
    }
    if (!records)
        return error_hint(
            error,
            "name the list in \"records\"; for a reply that is one record, write \"records: record\"");
    return error_hint(error, "add `| default([])` if the API leaves an empty one out");
}

bool
answer_records(const Answer *answer, const Expr *records, bool one_will_do, Value *list,
               GError **error)
{
    Value found = answer->scope.record;
    if (answer->request->format == FORMAT_XML) {
        const char *path = records ? value_as_text(expr_source(records)).data : NULL;
        *list = xml_records_in(answer->scope.arena, found, path, answer->request->ok != NULL);
        if (list->kind)
            return true;
        one_will_do = records != NULL;
    }
    if (records && !expr_eval_optional(records, &answer->scope, &found, error))
        return error_prefix(error, "records: ");
    if (found.kind == VALUE_LIST || found.kind == VALUE_NULL) {
        *list = found.kind == VALUE_LIST ? found : value_list(NULL, 0);
        return true;
    }
    if (found.kind != VALUE_OBJECT || !one_will_do)
        return fail_without_list(answer, records, found, error);
    Builder one = { answer->scope.arena };
    builder_add(&one, found);
    *list = builder_list(&one);
    return true;
}
