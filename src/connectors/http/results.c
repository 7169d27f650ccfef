#include "connectors/http/results.h"

#include "data/json.h"

enum { MESSAGE_CHARACTERS = 1000 };

static bool
check_results(OptionReader *reader, Value node, void *config, GError **error)
{
    ResultsConfig *results = config;
    const char *fault = NULL;
    if (results->list && (results->accepted || results->rejected))
        fault = "has one \"list\", or the lists \"accepted\" and \"rejected\", not both";
    else if (!results->list != !results->ok)
        fault = "takes \"list\" together with \"ok\", which tells an accepted entry";
    else if (results->index && results->key)
        fault = "matches entries by \"index\" or by \"key\", not both";
    else if (results->record_key && !results->key)
        fault = "takes \"record_key\" together with \"key\", the same value in an entry";
    else if (!results_have_lists(results)
             && (results->index || results->key || !results->duplicate))
        fault = "needs \"accepted\", \"rejected\" or \"list\"";
    else if (results->rejected && !results->accepted && !value_get(node, "unlisted").kind)
        fault =
            "with only \"rejected\" could accept no record: add \"accepted\", or \"unlisted: accepted\" if the API lists only failures";
    else if (results->unlisted == UNLISTED_ACCEPTED && (!results->rejected || results->accepted))
        fault = "takes \"unlisted: accepted\" only with \"rejected\" alone";
    results->record_key = results->record_key ?: results->key;
    return !fault || option_fail(reader, node, error, "\"results\" %s", fault);
}

static const Option results_rows[] = {
    { OPTION("accepted", OPT_EXPR, ResultsConfig, accepted),
      .help = "The reply's list of accepted entries." },
    { OPTION("rejected", OPT_EXPR, ResultsConfig, rejected),
      .help = "The reply's list of rejected entries." },
    { OPTION("list", OPT_EXPR, ResultsConfig, list),
      .help =
          "The reply's one list of entries. Without `index` or `key`, it is in the records' order." },
    { OPTION("ok", OPT_EXPR, ResultsConfig, ok),
      .help = "What is true of an accepted entry of `list`." },
    { OPTION("index", OPT_EXPR, ResultsConfig, index),
      .help = "An entry's field with its record's place in the request." },
    { OPTION("first", OPT_INTEGER, ResultsConfig, first), .max = 1, .fallback = "0",
      .help = "The first record's index." },
    { OPTION("key", OPT_EXPR, ResultsConfig, key),
      .help = "An entry's field with its record's key." },
    { OPTION("record_key", OPT_EXPR, ResultsConfig, record_key),
      .help = "That key in the mapped record, if it has another name there." },
    { OPTION("message", OPT_EXPR, ResultsConfig, message),
      .help = "A rejected entry's reason. Left out, the whole entry." },
    { OPTION("duplicate", OPT_EXPR, ResultsConfig, duplicate),
      .help =
          "What is true of a rejected entry, or of a reply that refuses a lone record, when it exists already." },
    { OPTION("unlisted", OPT_CHOICE, ResultsConfig, unlisted), .fallback = "unknown",
      .choices = (const char *const[]){ "unknown", "accepted", NULL },
      .help = "What a successful reply means by leaving a record out." },
    { 0 },
};

const OptionTable results_options = { results_rows, sizeof(ResultsConfig), .check = check_results };

typedef struct {
    const ResultsConfig *config;
    const Answer *answer;
    Write *write;
    GHashTable *places; /* key → the record's place + 1; or SHARED */
    size_t entries;
    const char *fault; /* why no entry can be trusted */
    const char *stray; /* why the list of failures may be incomplete */
} Matching;

#define SHARED GSIZE_TO_POINTER(SIZE_MAX)

Text
results_key_of(const Expr *key, const Scope *scope, Value record)
{
    Scope inner = *scope;
    inner.record = record;
    Value value;
    if (!expr_eval_optional(key, &inner, &value, NULL))
        return (Text){ 0 };
    if (value.kind != VALUE_LIST)
        return value_as_text(value);
    /* Through text, so that 7 and "7" match here as they do alone. */
    Builder parts = { scope->arena };
    for (size_t i = 0; i < value.size; i++)
        builder_add(&parts, value_text(value_as_text(value.items[i])));
    return json_text(scope->arena, builder_list(&parts));
}

static void
index_by_key(Matching *matching)
{
    Write *write = matching->write;
    Text *keys = arena_array(write->exchange.arena, Text, write->records.size);
    for (size_t i = 0; i < write->records.size; i++) {
        keys[i] = results_key_of(matching->config->record_key, &matching->answer->scope,
                                 write->records.items[i]);
        if (keys[i].data)
            g_hash_table_insert(matching->places, &keys[i],
                                g_hash_table_contains(matching->places, &keys[i])
                                    ? SHARED
                                    : GSIZE_TO_POINTER(i + 1));
    }
}

/* The verdict that an entry is about, or NULL. */
static Verdict *
verdict_for(Matching *matching, const Scope *entry, size_t position)
{
    const ResultsConfig *config = matching->config;
    Write *write = matching->write;
    if (config->key) {
        Text key = results_key_of(config->key, entry, entry->record);
        gpointer place = key.data ? g_hash_table_lookup(matching->places, &key) : NULL;
        if (place && place != SHARED)
            return &write->verdicts[GPOINTER_TO_SIZE(place) - 1];
        matching->stray =
            place ? "several records share a key" : "an entry's key matches no record";
        return NULL;
    }
    if (!config->index)
        return &write->verdicts[write->records.size == 1 ? 0 : position];

    Value said;
    int64_t index = 0;
    if (!expr_eval_optional(config->index, entry, &said, NULL) || !value_as_integer(said, &index)) {
        matching->stray = "an entry has no index";
        return NULL;
    }
    if (index >= config->first && index - config->first < write->records.size)
        return &write->verdicts[index - config->first];
    /* The others are then likely to be off by as much. */
    matching->fault = "an entry's index is outside the batch; see to results.first";
    return NULL;
}

static const char *
message_of(const Matching *matching, const Scope *entry)
{
    Text text = { 0 };
    if (!matching->config->message || !expr_eval_text(matching->config->message, entry, &text, NULL)
        || !text.size)
        text = json_text(entry->arena, entry->record);
    return text_excerpt(entry->arena, redact(matching->answer->redactor, entry->arena, text),
                        MESSAGE_CHARACTERS);
}

static void
note(Matching *matching, Verdict *verdict, const Scope *entry, VerdictKind kind)
{
    Arena *arena = entry->arena;
    bool exists = false;
    if (kind == VERDICT_REJECTED && matching->config->duplicate
        && answer_test(matching->config->duplicate, entry, &exists, NULL) && exists)
        kind = VERDICT_DUPLICATE;
    const char *message = kind == VERDICT_ACCEPTED ? NULL : message_of(matching, entry);
    if (kind == VERDICT_UNKNOWN)
        message = arena_printf(arena, "results.ok cannot be judged on its entry: %s", message);

    if (!verdict->answer.kind) {
        *verdict = (Verdict){ kind, entry->record, message };
    } else if (kind >= VERDICT_REJECTED && verdict->kind >= VERDICT_REJECTED) {
        verdict->kind = MAX(verdict->kind, kind);
        if (strlen(verdict->message) < MESSAGE_CHARACTERS && !strstr(verdict->message, message))
            verdict->message = arena_printf(arena, "%s; %s", verdict->message, message);
    } else if (kind != verdict->kind) {
        verdict->kind = VERDICT_UNKNOWN;
        verdict->message = "the reply's entries about this record contradict each other";
    }
}

static VerdictKind
judge(const Expr *ok, const Scope *entry)
{
    bool truth = false;
    if (!answer_test(ok, entry, &truth, NULL))
        return VERDICT_UNKNOWN;
    return truth ? VERDICT_ACCEPTED : VERDICT_REJECTED;
}

/* `kind` is VERDICT_UNKNOWN for the list whose entries each say theirs. */
static void
read_list(Matching *matching, const Expr *path, VerdictKind kind)
{
    const ResultsConfig *config = matching->config;
    Scope entry = matching->answer->scope;
    Value list = VALUE_NONE;
    if (!path)
        return;
    if (!expr_eval_optional(path, &entry, &list, NULL) || !list.kind) {
        matching->stray =
            arena_printf(entry.arena, "it has no \"%s\"", value_as_text(expr_source(path)).data);
        return;
    }
    Value entries = list.kind == VALUE_OBJECT ? value_list(&list, 1) : list;
    if (entries.kind != VALUE_LIST && entries.kind != VALUE_NULL) {
        matching->fault = "the results are not a list";
        return;
    }
    matching->entries += entries.size;
    size_t records = matching->write->records.size;
    if (!config->index && !config->key && records > 1 && entries.size != records) {
        matching->fault =
            arena_printf(entry.arena, "it has %u entries for %zu records", entries.size, records);
        return;
    }
    for (size_t i = 0; i < entries.size; i++) {
        entry.record = entries.items[i];
        Verdict *verdict = verdict_for(matching, &entry, i);
        if (verdict)
            note(matching, verdict, &entry, kind ?: judge(config->ok, &entry));
    }
}

bool
results_read(const ResultsConfig *results, const Answer *answer, bool is_success, Write *write)
{
    Arena *arena = write->exchange.arena;
    g_autoptr(GHashTable) places =
        results->key ? g_hash_table_new(text_hash_key, text_equal_keys) : NULL;
    Matching matching = { results, answer, write, places };
    if (places)
        index_by_key(&matching);
    read_list(&matching, results->accepted, VERDICT_ACCEPTED);
    read_list(&matching, results->rejected, VERDICT_REJECTED);
    read_list(&matching, results->list, VERDICT_UNKNOWN);
    if (!is_success && matching.entries == 0)
        return false;

    bool accepts_rest = results->unlisted == UNLISTED_ACCEPTED && is_success && !matching.stray;
    const char *doubt =
        matching.fault
            ? arena_printf(arena, "the reply cannot be matched to the records: %s", matching.fault)
        : matching.stray
            ? arena_printf(arena, "the reply does not mention this record: %s", matching.stray)
            : "the reply does not mention this record";
    for (size_t i = 0; i < write->records.size; i++) {
        Verdict *verdict = &write->verdicts[i];
        if (matching.fault || (!verdict->answer.kind && !accepts_rest))
            *verdict = (Verdict){ VERDICT_UNKNOWN, .message = doubt };
        else if (!verdict->answer.kind)
            verdict->kind = VERDICT_ACCEPTED;
    }
    return true;
}
