/* Writes a batch with one request, and says what the reply means for it. */
#include "connectors/http/attempt.h"
#include "connectors/http/confirm.h"
#include "connectors/http/http.h"
#include "connectors/http/results.h"
#include "data/json.h"
#include "data/redact_value.h"

typedef struct {
    Delivery delivery;
    RemoteConfig remote;
    const ResultsConfig *results;
    const ConfirmConfig *confirm;
} TargetConfig;

typedef struct {
    const TargetConfig *config;
    HttpEndpoint *endpoint;
    RequestConfig request;
    bool url_names_record;
} Target;

typedef struct {
    Attempt attempt;
    const Target *target;
    Write *write;
} Writing;

static bool
check_target(OptionReader *reader, Value node, void *config, GError **error)
{
    TargetConfig *target = config;
    const RequestConfig *request = &target->remote.endpoint.request;
    const ResultsConfig *results = target->results;
    target->delivery.can_confirm = target->confirm;
    target->delivery.confirm_after = target->confirm ? target->confirm->after : 0;
    if (target->delivery.batch && (request->body || request->parameters.form)
        && !request_mentions(request, "records"))
        return option_fail(reader, value_get(node, request->body ? "body" : "form"), error,
                           "a batch's request never uses {{ records }}, so they would not be sent");
    if (target->delivery.batch > 1 && results_have_lists(results) && !results->list
        && !results->index && !results->key)
        return option_fail(
            reader, value_get(node, "results"), error,
            "\"results\" needs \"index\" or \"key\", to tell which record an entry is about");
    return true;
}

static const Option target_rows[] = {
    { OPTION("results", OPT_GROUP, TargetConfig, results), .table = &results_options,
      .help = "Where the reply has a verdict for each record. Left out, the batch shares one." },
    { OPTION("confirm", OPT_GROUP, TargetConfig, confirm), .table = &confirm_options,
      .help = "A look-up that settles a write whose outcome is unknown." },
    { 0 },
};

static const OptionTable delivery_and_remote = { delivery_rows, sizeof(TargetConfig),
                                                 .base = &remote_options,
                                                 .base_offset = offsetof(TargetConfig, remote) };
static const OptionTable target_options = { target_rows, sizeof(TargetConfig), .shorthand = "url",
                                            .base = &delivery_and_remote, .check = check_target };

static void *
target_open(const void *state, const ConnectorContext *context, GError **error)
{
    const TargetConfig *config = state;
    HttpEndpoint *endpoint = endpoint_open(&config->remote, context, error);
    if (!endpoint)
        return NULL;
    const RequestConfig *request = &config->remote.endpoint.request;
    Target *target = arena_array(endpoint->arena, Target, 1);
    *target = (Target){ config, endpoint, endpoint_complete(endpoint, request),
                        !config->delivery.batch && endpoint_reads_record(endpoint, request->url) };
    return target;
}

static void
target_close(void *target)
{
    endpoint_close(((Target *)target)->endpoint);
}

/* With nothing to judge the body by, the status decides, unless the body shows that it misleads. */
static Judgement
judge_body(const Target *target, const Answer *answer, GError **error)
{
    const Expr *ok = target->request.ok;
    bool is_torn =
        answer->text.size && (answer->text.data[0] == '{' || answer->text.data[0] == '[');
    bool needs_body =
        (ok && !expr_mentions(ok, "http")) || results_have_lists(target->config->results);
    return answer_judge(answer, !needs_body && !is_torn && !answer->is_web_page, error);
}

static Outcome
outcome_of(const Target *target, const Answer *answer, HttpEffect effect, GError **error)
{
    static const Outcome outcomes[] = { [JUDGED_OK] = OUTCOME_DONE,
                                        [JUDGED_NOT_OK] = OUTCOME_REFUSED,
                                        [JUDGED_UNREADABLE] = OUTCOME_UNKNOWN };
    int status = answer->reply->status;
    Outcome outcome = answer_status(answer, effect, error);
    /* One document that is gone must not stop the others. */
    if ((status == 404 || status == 410) && target->url_names_record)
        return OUTCOME_REFUSED;
    return outcome == OUTCOME_DONE ? outcomes[judge_body(target, answer, error)] : outcome;
}

/* Returns whether the reply gave verdicts. `refusal` is NULL for a success. */
static bool
read_verdicts(const ResultsConfig *results, const Answer *answer, const GError *refusal,
              Write *write)
{
    Value whole = write->records.size == 1 ? answer->scope.record : VALUE_NONE;
    if (results_have_lists(results) && results_read(results, answer, !refusal, write))
        return true;
    if (!refusal) {
        for (size_t i = 0; i < write->records.size; i++)
            write->verdicts[i] = (Verdict){ VERDICT_ACCEPTED, whole };
        return true;
    }
    if (write->records.size > 1 || !results || !answer_shows(answer, results->duplicate))
        return false;
    write->verdicts[0] = (Verdict){ VERDICT_DUPLICATE, whole, answer_reason(answer) };
    return true;
}

static void
record_reply(const Answer *answer, Write *write)
{
    Arena *arena = write->exchange.arena;
    Value body = answer->scope.record;
    Text json = body.kind ? json_text(arena, body) : (Text){ 0 };
    write->exchange.reply =
        body.kind ? redact_json(answer->redactor, arena, body, json) : answer_shown(answer);
    for (size_t i = 0; write->exchange.reply.data != json.data && i < write->records.size; i++)
        write->verdicts[i].answer =
            redact_value(answer->redactor, arena, write->verdicts[i].answer);
}

static void
answered(Attempt *attempt, const Answer *answer)
{
    const Writing *writing = (Writing *)attempt;
    GError *error = NULL;
    Outcome outcome = outcome_of(writing->target, answer, attempt->effect, &error);
    if ((outcome == OUTCOME_DONE || outcome == OUTCOME_REFUSED)
        && read_verdicts(writing->target->config->results, answer, error, writing->write)) {
        outcome = OUTCOME_DONE;
        g_clear_error(&error);
    }
    record_reply(answer, writing->write);
    attempt_end(attempt, outcome, error);
}

static bool
draft_write(const Target *target, const Write *write, Draft *draft, GError **error)
{
    const RequestConfig *request = &target->request;
    Arena *arena = write->exchange.arena;
    bool is_batch = target->config->delivery.batch;
    Scope scope = endpoint_scope(target->endpoint, arena, write->exchange.names);
    /* A lone record may have a field of that name. */
    Value *layer = is_batch ? &scope.names : &scope.fallbacks;
    *layer = value_with(arena, *layer, TEXT("records"), write->records);
    if (!is_batch)
        scope.record = write->records.items[0];
    if (!endpoint_draft(target->endpoint, request, "POST", &scope, draft, error))
        return false;

    bool is_bare = g_str_equal(draft->method, "GET") || g_str_equal(draft->method, "DELETE");
    bool has_records = is_batch ? request_mentions(request, "records") : is_bare;
    if (!request->body && !request->parameters.form && !(is_bare && has_records))
        draft_set_body(draft, arena, is_batch ? write->records : scope.record);
    return true;
}

static bool
target_prepare(void *state, Write *write, GError **error)
{
    const Target *target = state;
    Exchange *exchange = &write->exchange;
    HttpEffect effect = target->config->delivery.idempotent ? HTTP_IDEMPOTENT_WRITE : HTTP_WRITE;
    Writing *writing = exchange->own = arena_array(exchange->arena, Writing, 1);
    *writing =
        (Writing){ { target->endpoint, exchange, &target->request, .effect = effect,
                     .names = value_object_of(exchange->arena, MEMBER("records", write->records)),
                     .answered = answered },
                   target,
                   write };
    Draft *draft = &writing->attempt.draft;
    if (!draft_write(target, write, draft, error))
        return false;
    exchange->api = draft_api(draft, exchange->arena);
    exchange->params = draft_params(draft, exchange->arena, target->endpoint->context->redactor);
    return true;
}

static void
target_send(G_GNUC_UNUSED void *target, Write *write)
{
    Writing *writing = write->exchange.own;
    writing->write = write;
    writing->attempt.exchange = &write->exchange;
    attempt_start(&writing->attempt);
}

static void
target_confirm(void *state, Write *write)
{
    const Target *target = state;
    confirm_start(target->endpoint, target->config->confirm, write);
}

const TargetConnector http_target = {
    .options = &target_options,
    .open = target_open,
    .prepare = target_prepare,
    .send = target_send,
    .confirm = target_confirm,
    .close = target_close,
};
