/* Defaults, and what reaches beyond the record: tables, other flows and the script. */
#include "expr/builtin.h"
#include "expr/script/script.h"

static bool
run_default(Call *call)
{
    Value input = call->input.value;
    bool is_replaced =
        value_is_true(call->args[1].value) ? !value_is_true(input) : value_is_absent(input);
    return is_replaced ? call_argument(call, 0, &call->result) : call_return(call, input);
}

typedef struct {
    GHashTable *forward, *backward; /* Text → Value; missing where several keys share a value */
} Table;

static void
table_add(Arena *arena, GHashTable *entries, Text key, Value value)
{
    Text *held_key = arena_array(arena, Text, 1);
    Value *held = arena_array(arena, Value, 1);
    *held_key = key;
    *held = g_hash_table_contains(entries, &key) ? VALUE_NONE : value;
    held->line = 0;
    g_hash_table_insert(entries, held_key, held);
}

static GHashTable *
entries_new(Arena *arena)
{
    return arena_adopt(arena, g_hash_table_new(text_hash_key, text_equal_keys),
                       (GDestroyNotify)g_hash_table_unref);
}

static Table *
table_new(Arena *arena, Value source)
{
    Table *table = arena_array(arena, Table, 1);
    *table = (Table){ entries_new(arena), entries_new(arena) };
    for (const Member *member = source.members; source.size-- > 0; member++) {
        table_add(arena, table->forward, member_key(member), member->value);
        Text text = value_as_text(member->value);
        if (text.data)
            table_add(arena, table->backward, text, value_text(member_key(member)));
    }
    return table;
}

static bool
prepare_translate(Parser *parser, Node *node)
{
    const char *name = node->parts[1]->value.text;
    Value tables = parser->compiler->tables;
    Value source = value_get(tables, name);
    if (source.kind != VALUE_OBJECT) {
        parser_fail(parser, source.kind ? "table \"%s\" is not a mapping" : "unknown table \"%s\"",
                    name);
        size_t count = tables.kind == VALUE_OBJECT && !source.kind ? tables.size : 0;
        const char **names = arena_array(parser->arena, const char *, count + 1);
        for (size_t i = 0; i < count; i++)
            names[i] = tables.members[i].key;
        error_set_hint(&parser->error, "declare it under \"tables\", as keys and their values");
        error_suggest(&parser->error, name, names);
        return false;
    }
    void **slot = compiler_slot(parser->compiler, arena_printf(parser->arena, "table %s", name));
    if (!*slot)
        *slot = table_new(parser->arena, source);
    node->binding->prepared = *slot;
    return true;
}

static const Value *
find_entry(Arena *arena, GHashTable *entries, Value key)
{
    Text text = value_is_absent(key) ? TEXT("null") : value_as_text(key);
    const Value *entry = text.data ? g_hash_table_lookup(entries, &text) : NULL;
    if (entry || key.kind != VALUE_NUMBER || !decimal_shortest(arena, key, &key, NULL))
        return entry;
    text = value_as_text(key);
    return g_hash_table_lookup(entries, &text);
}

static bool
run_translate(Call *call)
{
    const Table *table = call->node->binding->prepared;
    bool is_reverse = value_is_true(call->args[2].value);
    const Value *entry =
        find_entry(call->arena, is_reverse ? table->backward : table->forward, call->input.value);
    if (entry && entry->kind)
        return call_return(call, *entry);
    if (!entry && call->node->parts[2])
        return call_argument(call, 1, &call->result);
    const char *name = call->args[0].text.data;
    const char *key = value_describe(call->arena, call->input.value);
    if (entry)
        return call_fail(call, "several keys of table \"%s\" have the value %s", name, key);
    return call_missing(call, arena_printf(call->arena, "table \"%s\" has no %s %s", name,
                                           is_reverse ? "value" : "key", key));
}

static bool
run_lookup(Call *call)
{
    const ExprHost *host = call->eval->host;
    if (!host->lookup)
        return fail(call->error, ERROR_INVALID, "other flows cannot be read here");
    call->is_blamed = true;
    return host->lookup(host->user, call->arena, call->args[0].text.data, call->args[1].value,
                        call->node->binding->member, &call->result, call->error)
           && (call->result.kind || call_missing(call, "no record matches"));
}

static bool
run_bool(Call *call)
{
    static const char *const yes[] = { "true", "t", "yes", "y", "on", "是", NULL };
    static const char *const no[] = { "false", "f", "no", "n", "off", "否", "", NULL };
    Value input = call->input.value;
    if (decimal_is_numeric(input))
        return call_return(call, value_bool(!decimal_is_zero(input)));
    g_autofree char *word = g_strstrip(g_ascii_strdown(call->input.text.data, -1));
    if (!g_strv_contains(yes, word) && !g_strv_contains(no, word))
        return call_fail(call, "%s means neither true nor false",
                         value_describe(call->arena, input));
    return call_return(call, value_bool(g_strv_contains(yes, word)));
}

static bool
run_fail(Call *call)
{
    call->is_blamed = true;
    return call_fail(call, "%s", call->args[0].text.data);
}

const Builtin general_builtins[] = {
    { "default", TAKES_OPTIONAL, "value:lazy='', boolean=false", run_default,
      "Stands in for what is missing or null; with true, also for whatever counts as false." },
    { "translate", TAKES_ANY, "table:name, default:lazy?, reverse=false", run_translate,
      "The value that a table has for this key, or with reverse the key of this value.",
      .prepare = prepare_translate },
    { "bool", TAKES_TEXT, "", run_bool, "True or false, from a number or a word such as yes." },
    { "lookup", TAKES_NOTHING, "flow:name, key", run_lookup, "A record of another flow." },
    { "script", TAKES_NOTHING, "function:name, arguments:rest", script_run,
      "What a function of the flow's Lua script returns.", .prepare = script_prepare },
    { "fail", TAKES_NOTHING, "message:text", run_fail, "Fails the record with this message." },
    { 0 },
};
