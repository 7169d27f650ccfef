/* Regular expressions, as PCRE reads them. Its match limit stops one that backtracks without end.
 */
#include "expr/builtin.h"

static bool
prepare_pattern(Parser *parser, Node *node)
{
    g_autoptr(GError) cause = NULL;
    const char *pattern = node->parts[1]->value.text;
    /* \C matches one byte, and so could cut a character in two. */
    GRegex *regex = strstr(pattern, "\\C") ? NULL : g_regex_new(pattern, 0, 0, &cause);
    if (!regex)
        return parser_fail(parser, "%s", cause ? cause->message : "a pattern cannot use \\C");
    node->binding->prepared = arena_adopt(parser->arena, regex, (GDestroyNotify)g_regex_unref);
    return true;
}

typedef bool (*Visit)(Call *call, const GMatchInfo *match, void *state);

/* Visits the matches, at most `most` of them if that is not negative. */
static bool
each_match(Call *call, int64_t most, Visit visit, void *state)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) cause = NULL;
    Text text = call->input.text;
    bool is_found = g_regex_match_full(call->node->binding->prepared, text.data, (gssize)text.size,
                                       0, 0, &match, &cause);
    for (int64_t done = 0; is_found && done != most;) {
        if (!eval_check_budget(call->eval, 1) || !visit(call, match, state))
            return false;
        is_found = ++done != most && g_match_info_next(match, &cause);
    }
    return !cause || call_fail(call, "%s", cause->message);
}

static bool
collect(Call *call, const GMatchInfo *match, void *found)
{
    int groups = g_regex_get_capture_count(call->node->binding->prepared);
    g_autofree char *text = g_match_info_fetch(match, groups > 0 ? 1 : 0);
    builder_add(found, value_string(arena_strdup(call->arena, text ? text : "")));
    return true;
}

typedef enum { WANTS_VERDICT, WANTS_FIRST, WANTS_ALL } Wanted;

static bool
run_search(Call *call)
{
    Builder found = { call->arena };
    if (!each_match(call, call->variant == WANTS_ALL ? -1 : 1, collect, &found))
        return false;
    Value matches = builder_list(&found);
    if (call->variant == WANTS_FIRST)
        return matches.size > 0 ? call_return(call, matches.items[0])
                                : call_missing(call, "the pattern is not found");
    return call_return(call, call->variant == WANTS_ALL ? matches : value_bool(matches.size > 0));
}

typedef struct {
    GString *out;
    int copied; /* bytes of the input */
} Replacing;

static bool
replace(Call *call, const GMatchInfo *match, void *state)
{
    Replacing *replacing = state;
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = g_match_info_expand_references(match, call->args[1].text.data, &cause);
    if (!text)
        return call_fail(call, "%s", cause->message);
    int start = 0, end = 0;
    g_match_info_fetch_pos(match, 0, &start, &end);
    buffer_append(replacing->out, (Text){ call->input.text.data + replacing->copied,
                                          MAX(start - replacing->copied, 0) });
    g_string_append(replacing->out, text);
    replacing->copied = MAX(end, replacing->copied);
    return text_size_check(replacing->out->len, call->error);
}

static bool
run_replace(Call *call)
{
    g_autoptr(GString) out = g_string_new(NULL);
    Replacing replacing = { out };
    if (!each_match(call, call->args[2].integer, replace, &replacing))
        return false;
    Text text = call->input.text;
    buffer_append(out, (Text){ text.data + replacing.copied, text.size - replacing.copied });
    return call_return_decoded(call, text_of_buffer(out));
}

const Builtin pattern_builtins[] = {
    { "matches", TAKES_TEXT, "pattern:name", run_search, "Whether the pattern is found in it.",
      WANTS_VERDICT, prepare_pattern },
    { "regex_search", TAKES_TEXT, "pattern:name", run_search,
      "The first match, or its first group if the pattern has one.", WANTS_FIRST, prepare_pattern },
    { "regex_findall", TAKES_TEXT, "pattern:name", run_search, "A list of every such match.",
      WANTS_ALL, prepare_pattern },
    { "regex_replace", TAKES_TEXT, "pattern:name, new:text='', count:int=-1", run_replace,
      "With each match replaced; \\1 stands for a group.", .prepare = prepare_pattern },
    { 0 },
};
