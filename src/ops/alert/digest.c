#include "ops/alert/digest.h"

#include "ops/alert/book.h"

/* WeCom takes 2,048 bytes. */
enum { CHAT_BYTES = 2000, CLOSING_BYTES = 60, MOST_PROBLEMS = 200, NAMED_ALIKE = 5 };

typedef struct {
    bool is_chat;
    size_t causes, cause_characters;
} Style;

static const Style chat_style = { true, 3, 200 };
static const Style terse_style = { true, 1, 80 };
static const Style mail_style = { false, SIZE_MAX, 1000 };

static const char *
text_in(Value object, const char *key)
{
    return value_as_text(value_get(object, key)).data;
}

const char *
digest_subject(Arena *arena, Value problem)
{
    const char *instance = text_in(problem, "instance");
    const char *tenant = text_in(problem, "tenant");
    bool names_tenant = tenant && !g_str_equal(tenant, DEFAULT_TENANT);
    return arena_printf(arena, "%s %s%s%s%s", text_in(problem, "kind"), text_in(problem, "name"),
                        instance ? ", instance " : "", instance ?: "",
                        names_tenant ? arena_printf(arena, " (tenant %s)", tenant) : "");
}

static bool
is_recovered(Value problem)
{
    return g_str_equal(text_in(problem, "state"), "recovered");
}

static void
append_causes(GString *out, Arena *arena, Value problem, const Style *style)
{
    Value causes = value_get(problem, "causes");
    int64_t uncounted = value_get_integer(problem, "count", 0);
    for (size_t i = 0; i < causes.size; i++)
        uncounted -= value_get_integer(causes.items[i], "count", 0);
    for (size_t i = 0; i < MIN(causes.size, style->causes); i++) {
        Value cause = causes.items[i];
        const char *text =
            text_excerpt(arena, text_of(text_in(cause, "text")), style->cause_characters);
        const char *example = text_in(cause, "example");
        if (example)
            g_string_append_printf(out, "- %s%s × %s (as for %s)\n", text_in(cause, "count"),
                                   uncounted > 0 ? "+" : "", text, example);
        else
            g_string_append_printf(out, "- %s\n", text);
    }
    if (causes.size > style->causes)
        g_string_append(out, "- and other causes\n");
}

/* `alike` holds problems of one state, condition and first cause: the first speaks for the rest. */
static void
append_group(GString *out, Arena *arena, Value alike, const Style *style)
{
    Value first = alike.items[0];
    const char *state = text_in(first, "state");
    g_autofree char *when = g_ascii_strup(text_in(first, "when"), -1);
    if (is_recovered(first)) {
        g_string_append_printf(out, "\nRECOVERED %s; it had been: %s\n",
                               digest_subject(arena, first), text_in(first, "summary"));
    } else {
        g_string_append_printf(
            out, "\n%s %s: %s%s\n", when, digest_subject(arena, first), text_in(first, "summary"),
            g_str_equal(state, "new") ? "" : arena_printf(arena, " (%s)", state));
        append_causes(out, arena, first, style);
        g_string_append_printf(out, "See: %s\n", text_in(first, "command"));
    }
    size_t named = style->is_chat ? MIN(alike.size, 1 + NAMED_ALIKE) : alike.size;
    if (alike.size > 1)
        g_string_append_printf(out, "Likewise %u more: ", alike.size - 1);
    for (size_t i = 1; i < named; i++)
        g_string_append_printf(out, "%s%s", digest_subject(arena, alike.items[i]),
                               i + 1 < named        ? "; "
                               : named < alike.size ? "; …\n"
                                                    : "\n");
}

/* A list of lists, with what is wrong before what has recovered. */
static Value
group_alike(Arena *arena, Value problems)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (size_t i = 0; i < 2 * (size_t)problems.size; i++) {
        Value problem = problems.items[i % problems.size];
        if (is_recovered(problem) != (i >= problems.size))
            continue;
        Value causes = value_get(problem, "causes");
        Value words = causes.size
                          ? causes.items[0]
                          : value_object_of(arena, MEMBER("text", value_get(problem, "summary")));
        char *key = arena_printf(arena, "%s %s %s", text_in(problem, "state"),
                                 text_in(problem, "when"), cause_digest(arena, words).text);
        Builder *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = arena_array(arena, Builder, 1);
            *group = (Builder){ arena };
            g_hash_table_insert(by_key, key, group);
            g_ptr_array_add(groups, group);
        }
        builder_add(group, problem);
    }
    Builder all = { arena };
    for (guint i = 0; i < groups->len; i++)
        builder_add(&all, builder_list(groups->pdata[i]));
    return builder_list(&all);
}

/* Chats read <at …>, <@name>, <a href=…>, @all and [words](link) even in plain text. */
static void
defuse(GString *text)
{
    g_string_replace(text, "<", "＜", 0);
    g_string_replace(text, ">", "＞", 0);
    g_string_replace(text, "@", "＠", 0);
    g_string_replace(text, "](", "]（", 0);
}

static bool
append_if_it_fits(GString *out, Arena *arena, Value alike, const Style *style)
{
    g_autoptr(GString) part = g_string_new(NULL);
    append_group(part, arena, alike, style);
    if (style->is_chat)
        defuse(part);
    bool fits = !style->is_chat || out->len + part->len <= CHAT_BYTES - CLOSING_BYTES;
    if (fits)
        buffer_append(out, text_of_buffer(part));
    return fits;
}

static Text
render(Arena *arena, const char *title, Value problems, size_t left_out, const Style *style)
{
    g_autoptr(GString) out = g_string_new(title);
    g_string_append_c(out, '\n');
    Value groups = group_alike(arena, problems);
    for (size_t i = 0; i < groups.size; i++) {
        Value alike = groups.items[i];
        if (!append_if_it_fits(out, arena, alike, style)
            && !append_if_it_fits(out, arena, alike, &terse_style))
            left_out += alike.size;
    }
    if (left_out > 0)
        g_string_append_printf(out, "\nAnd %zu more. See: tenon alert problems\n", left_out);
    return text_copy(arena, (Text){ out->str, out->len - 1 });
}

static const char *
title_of(Arena *arena, const char *alert, Value problems)
{
    int64_t recovered = 0;
    for (size_t i = 0; i < problems.size; i++)
        recovered += is_recovered(problems.items[i]);
    int64_t wrong = problems.size - recovered;
    return arena_printf(arena, "tenon alert %s: %s%s%s", alert,
                        wrong       ? counted(arena, wrong, "problem")
                        : recovered ? ""
                                    : "this is a test",
                        wrong && recovered ? ", " : "",
                        recovered ? arena_printf(arena, "%d recovered", (int)recovered) : "");
}

Value
digest_message(Arena *arena, const Definition *alert, Value problems, Micros now)
{
    const char *title = title_of(arena, alert->name, problems);
    size_t listed = MIN(problems.size, MOST_PROBLEMS);
    return value_object_of(
        arena, MEMBER("id", value_string(arena_adopt(arena, g_uuid_string_random(), g_free))),
        MEMBER("alert", value_string(alert->name)), MEMBER("tenant", value_string(alert->tenant)),
        MEMBER("at", value_integer(arena, now / SECOND)), MEMBER("title", value_string(title)),
        MEMBER("text", value_text(render(arena, title, problems, 0, &chat_style))),
        MEMBER("problems", value_list(problems.items, listed)),
        MEMBER("more", value_integer(arena, (int64_t)(problems.size - listed))));
}

Text
digest_plain_text(Arena *arena, Value message)
{
    return render(arena, text_in(message, "title"), value_get(message, "problems"),
                  (size_t)value_get_integer(message, "more", 0), &mail_style);
}
