/* "Not found" lets a record be sent again, so it is said only of a reply that is empty or says so,
 * and "found" only of an entry with the record's key. A look-up of many keys is repeated for those
 * that are left, since its reply may have been cut to a page. */
#include "connectors/http/confirm.h"

#include "connectors/http/attempt.h"
#include "connectors/http/results.h"
#include "data/json.h"
#include "data/redact_value.h"

static bool
check_confirm(OptionReader *reader, Value node, void *config, GError **error)
{
    ConfirmConfig *confirm = config;
    confirm->found_key = confirm->found_key ?: confirm->key;
    Value request = value_get(node, "request");
    return strstr(json_text(reader->compiler.arena, request).data, "{{")
           || option_fail(
               reader, request, error,
               "the look-up uses neither {{ key }}, for one record, nor {{ keys }}, for many");
}

static const Option lookup_rows[] = {
    { OPTION("records", OPT_EXPR, LookupConfig, records),
      .help = "The list of what was found, or the one document. Left out, the body." },
    { 0 },
};

static const OptionTable lookup_options = { lookup_rows, sizeof(LookupConfig), .shorthand = "url",
                                            .base = &request_options };

static const Option confirm_rows[] = {
    { OPTION("request", OPT_GROUP, ConfirmConfig, lookup), .required = true,
      .table = &lookup_options, .help = "A read that finds {{ key }}, or each of {{ keys }}." },
    { OPTION("key", OPT_EXPR, ConfirmConfig, key), .required = true,
      .help = "What identifies the mapped record in the target." },
    { OPTION("found_key", OPT_EXPR, ConfirmConfig, found_key),
      .help = "That key in what is found, if it has another name there." },
    { OPTION("absent", OPT_EXPR, ConfirmConfig, absent),
      .help =
          "What is true of a reply that means \"not found\", as an empty list does. Left out, a 404 where the record is named in the URL's path." },
    { OPTION("after", OPT_DURATION, ConfirmConfig, after), .fallback = "1m",
      .help = "How long a write may take to show, before which \"not found\" does not count." },
    { 0 },
};

const OptionTable confirm_options = { confirm_rows, sizeof(ConfirmConfig), .check = check_confirm };

typedef struct {
    Attempt attempt;
    const ConfirmConfig *config;
    RequestConfig request;
    Write *write;
    Verdict *verdicts; /* kept across the engine's retries */
    Value *keys;
    Text *texts;     /* of the keys */
    bool *is_open;   /* has no verdict yet */
    size_t from, to; /* the records that the request under way may be about */
} Confirming;

static void
close_with(Confirming *confirming, size_t place, Verdict verdict)
{
    confirming->verdicts[place] = verdict;
    confirming->is_open[place] = false;
}

static void
close_asked(Confirming *confirming, VerdictKind kind, const char *message)
{
    for (size_t i = confirming->from; i < confirming->to; i++) {
        if (confirming->is_open[i])
            close_with(confirming, i, (Verdict){ kind, .message = message });
    }
}

static bool
draft_lookup(Confirming *confirming, GError **error)
{
    Attempt *attempt = &confirming->attempt;
    Arena *arena = attempt->exchange->arena;
    Builder keys = { arena };
    for (size_t i = confirming->from; i < confirming->to; i++) {
        if (confirming->is_open[i])
            builder_add(&keys, confirming->keys[i]);
    }
    Value names = value_with(arena, attempt->exchange->names, TEXT("keys"), builder_list(&keys));
    Scope scope =
        endpoint_scope(attempt->endpoint, arena,
                       value_with(arena, names, TEXT("key"), confirming->keys[confirming->from]));
    scope.record = confirming->write->records.items[confirming->from];
    if (!endpoint_draft_aside(attempt->endpoint, &confirming->request, &scope, &attempt->draft,
                              error))
        return false;

    /* Credentials may be among the target's headers; those that read a batch are not for here. */
    Draft target = { 0 };
    Parameters headers = { .headers = attempt->endpoint->own->parameters.headers };
    if (attempt->draft.is_foreign || !draft_add(&target, &headers, &scope, NULL))
        return true;
    for (size_t i = 0; i < target.headers.size; i++) {
        const Member *header = &target.headers.members[i];
        if (!value_get(attempt->draft.headers, header->key).kind)
            draft_set_header(&attempt->draft, arena, header->key, header->value);
    }
    return true;
}

static void
ask_next(Confirming *confirming)
{
    size_t count = confirming->write->records.size;
    while (confirming->from < count && !confirming->is_open[confirming->from])
        confirming->from++;
    if (confirming->from == count) {
        memcpy(confirming->write->verdicts, confirming->verdicts, count * sizeof(Verdict));
        attempt_end(&confirming->attempt, OUTCOME_DONE, NULL);
        return;
    }
    confirming->to = request_mentions(&confirming->request, "keys") ? count : confirming->from + 1;
    GError *error = NULL;
    if (draft_lookup(confirming, &error))
        attempt_start(&confirming->attempt);
    else
        attempt_end(&confirming->attempt, OUTCOME_FAILED, error);
}

/* Returns how many records it settled. */
static size_t
note_found(Confirming *confirming, const Answer *answer, Value found)
{
    Arena *arena = answer->scope.arena;
    g_autoptr(GHashTable) entries = g_hash_table_new(text_hash_key, text_equal_keys);
    Text *keys = arena_array(arena, Text, found.size);
    for (size_t i = 0; i < found.size; i++) {
        keys[i] = results_key_of(confirming->config->found_key, &answer->scope, found.items[i]);
        if (keys[i].data)
            g_hash_table_insert(entries, &keys[i], (Value *)&found.items[i]);
    }
    size_t settled = 0;
    for (size_t i = confirming->from; i < confirming->to; i++) {
        const Value *entry =
            confirming->is_open[i] ? g_hash_table_lookup(entries, &confirming->texts[i]) : NULL;
        if (entry) {
            close_with(
                confirming, i,
                (Verdict){ VERDICT_ACCEPTED, redact_value(answer->redactor, arena, *entry) });
            settled++;
        }
    }
    return settled;
}

static bool
says_absent(const Confirming *confirming, const Answer *answer)
{
    if (confirming->config->absent)
        return answer_shows(answer, confirming->config->absent);
    /* Unless the path names the record, a 404 is more likely a wrong URL. */
    const Expr *url = confirming->request.url;
    return answer->reply->status == 404 && url && !request_mentions(&confirming->request, "keys")
           && !strchr(expr_source(url).text, '?')
           && endpoint_reads_record(confirming->attempt.endpoint, url);
}

static void
answered(Attempt *attempt, const Answer *answer)
{
    Confirming *confirming = (Confirming *)attempt;
    Value found = value_list(NULL, 0);
    bool is_absent = says_absent(confirming, answer);
    GError *error = NULL;
    if (!is_absent && !attempt_accepts(attempt, answer))
        return;
    attempt->exchange->reply = answer_shown(answer);
    if (!is_absent && answer->reply->status != 204
        && !answer_records(answer, confirming->config->lookup->records, true, &found, &error)) {
        attempt_end(attempt, OUTCOME_FAILED, error);
        return;
    }
    if (found.size == 0)
        close_asked(confirming, VERDICT_REJECTED, "the look-up did not find it");
    else if (note_found(confirming, answer, found) == 0)
        close_asked(confirming, VERDICT_UNKNOWN,
                    "the look-up found something, but nothing with this record's key");
    ask_next(confirming);
}

static void
read_keys(Confirming *confirming, Scope scope)
{
    Value records = confirming->write->records;
    g_autoptr(GHashTable) places = g_hash_table_new(text_hash_key, text_equal_keys);
    for (size_t i = 0; i < records.size; i++) {
        scope.record = records.items[i];
        Text *text = &confirming->texts[i];
        *text = results_key_of(confirming->config->key, &scope, scope.record);
        confirming->is_open[i] = true;
        if (!text->size
            || !expr_eval(confirming->config->key, &scope, &confirming->keys[i], NULL)) {
            close_with(confirming, i, (Verdict){ .message = "the record has no confirm.key" });
            continue;
        }
        const Text *twin = g_hash_table_lookup(places, text);
        g_hash_table_add(places, text);
        if (twin) {
            Verdict shared = { .message = "several records of the batch share this confirm.key" };
            close_with(confirming, i, shared);
            close_with(confirming, (size_t)(twin - confirming->texts), shared);
        }
    }
}

void
confirm_start(HttpEndpoint *endpoint, const ConfirmConfig *config, Write *write)
{
    Exchange *exchange = &write->exchange;
    if (exchange->own) {
        ask_next(exchange->own);
        return;
    }
    Arena *arena = exchange->arena;
    size_t count = write->records.size;
    Confirming *confirming = exchange->own = arena_array(arena, Confirming, 1);
    *confirming = (Confirming){
        { endpoint, exchange, &confirming->request, .effect = HTTP_READ, .answered = answered },
        config,
        endpoint_complete(endpoint, &config->lookup->request),
        write,
        arena_array(arena, Verdict, count),
        arena_array(arena, Value, count),
        arena_array(arena, Text, count),
        arena_array(arena, bool, count),
    };
    read_keys(confirming, endpoint_scope(endpoint, arena, VALUE_NONE));
    ask_next(confirming);
}
