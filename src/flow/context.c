#include "flow/context.h"

#include "base/log.h"
#include "data/json.h"
#include "data/redact_value.h"
#include "flow/lookup.h"

enum { LONGEST_PROBLEM = 1000, LONGEST_KEY = 1024 };

static bool
read_environment(void *user, Arena *arena, const char *name, Value *value, GError **error)
{
    const ExprHost *outer = ((FlowContext *)user)->setup.connectors.host;
    return outer->environment(outer->user, arena, name, value, error);
}

static bool
read_secret(void *user, Arena *arena, const char *name, Value *value, GError **error)
{
    const ExprHost *outer = ((FlowContext *)user)->setup.connectors.host;
    return outer->secret(outer->user, arena, name, value, error);
}

typedef struct {
    Arena *arena;
    LogEntry entry;
} Note;

static void
note_free(void *note)
{
    arena_unref(((Note *)note)->arena);
}

static void
cache_free(void *cache)
{
    job_cache_clear(cache);
    g_free(cache);
}

void
context_init(FlowContext *context, const FlowSetup *setup, Ledger *ledger)
{
    const ExprHost *outer = setup->connectors.host;
    *context = (FlowContext){
        .setup = *setup,
        .config = setup->config,
        .connectors = setup->connectors,
        .host = { .user = context,
                  .environment = outer->environment ? read_environment : NULL,
                  .secret = outer->secret ? read_secret : NULL,
                  .lookup = lookup_record,
                  .vars = setup->vars,
                  .zone = setup->config->zone },
        .ledger = ledger,
        .ended_waits = g_ptr_array_new_with_free_func(g_free),
        .notes = g_ptr_array_new_with_free_func(note_free),
        .answer_caches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, cache_free),
    };
    context->connectors.host = &context->host;
    context->connectors.line_paths = setup->config->source->paths;
    context->connectors.finds_missing = setup->config->source->on_missing != ON_MISSING_IGNORE;
    context->connectors.is_polling = setup->is_polling;
    context->connectors.http = http_loop_new();
}

void
context_clear(FlowContext *context)
{
    g_clear_pointer(&context->connectors.http, http_loop_free);
    g_clear_pointer(&context->ended_waits, g_ptr_array_unref);
    g_clear_pointer(&context->notes, g_ptr_array_unref);
    g_clear_pointer(&context->answer_caches, g_hash_table_unref);
    g_clear_error(&context->failure);
}

Text
context_excerpt(const FlowContext *context, Arena *arena, const char *message)
{
    Text clean = redact(context->connectors.redactor, arena, text_of(message));
    return text_of(text_excerpt(arena, clean, LONGEST_PROBLEM));
}

Text
context_problem(const FlowContext *context, Arena *arena, const GError *error)
{
    const char *hint = error_get_hint(error);
    return context_excerpt(context, arena,
                           hint ? arena_printf(arena, "%s (%s)", error->message, hint)
                                : error->message);
}

void
context_note(FlowContext *context, LogStatus status, Value content, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (status == LOG_NOTICE)
        log_warning("flow \"%s\": %s", context->config->name, text);
    else
        log_debug("flow \"%s\": %s", context->config->name, text);
    if (status == LOG_DEBUG && !log_enabled(LEVEL_DEBUG))
        return;

    Arena *arena = arena_new();
    Note *note = arena_array(arena, Note, 1);
    *note = (Note){ arena,
                    { .status = status,
                      .text = context_excerpt(context, arena, text),
                      .content = content.kind ? json_text(arena, content) : (Text){ 0 } } };
    g_ptr_array_add(context->notes, note);
}

void
context_write_notes(FlowContext *context)
{
    for (guint i = 0; i < context->notes->len; i++) {
        const LogEntry *entry = &((Note *)context->notes->pdata[i])->entry;
        ledger_log(context->ledger, entry->status, entry->text, entry->content);
    }
    g_ptr_array_set_size(context->notes, 0);
}

void
context_fail(FlowContext *context, GError *error)
{
    g_autoptr(Arena) arena = arena_new();
    redact_error(context->connectors.redactor, error);
    context_note(context, LOG_FATAL, VALUE_NONE, "%s", context_problem(context, arena, error).data);
    log_unless_first(&context->failure, error);
}

Value
steps_value(Arena *arena, Text answers)
{
    return spoil_redacted(arena, stored_json(arena, answers, value_object(NULL, 0)));
}

static bool
part_of_key(Value value, Text *text, GError **error)
{
    *text = value_as_text(value);
    if (!text->data && value.kind != VALUE_NULL)
        return fail(error, ERROR_FAILED, "it is %s", value_kind_name(value));
    return !text->data || strlen(text->data) == text->size
           || fail(error, ERROR_FAILED, "it holds a NUL character");
}

static bool
join_parts(Arena *arena, Value parts, Text *key, GError **error)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    bool has_any = false;
    for (size_t i = 0; i < parts.size; i++) {
        Text part;
        if (!part_of_key(parts.items[i], &part, error))
            return false;
        if (i > 0)
            g_string_append_c(joined, '|');
        for (size_t at = 0; at < part.size; at++) {
            if (part.data[at] == '|' || part.data[at] == '\\')
                g_string_append_c(joined, '\\');
            g_string_append_c(joined, part.data[at]);
        }
        has_any |= part.size > 0;
    }
    *key = has_any ? text_copy(arena, text_of_buffer(joined)) : (Text){ 0 };
    return true;
}

bool
key_of_value(Arena *arena, Value value, Text *key, GError **error)
{
    if (!(value.kind == VALUE_LIST ? join_parts(arena, value, key, error)
                                   : part_of_key(value, key, error)))
        return false;
    if (key->size > LONGEST_KEY)
        return fail(error, ERROR_FAILED, "it is longer than %d bytes", LONGEST_KEY);
    return key->size > 0 || fail(error, ERROR_FAILED, "it is empty");
}

bool
key_text(const Expr *expr, const Scope *scope, Text *key, GError **error)
{
    Value value;
    return expr_eval(expr, scope, &value, error) && key_of_value(scope->arena, value, key, error);
}
