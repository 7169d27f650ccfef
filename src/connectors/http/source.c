/* Reads a page with one request. */
#include "connectors/http/attempt.h"
#include "connectors/http/http.h"
#include "connectors/http/link.h"
#include "connectors/http/paging.h"

typedef struct {
    RemoteConfig remote;
    const Expr *records;
    Texts lists;
    const PagingConfig *paging;
} SourceConfig;

typedef struct {
    const SourceConfig *config;
    HttpEndpoint *endpoint;
    RequestConfig request;
} Source;

typedef struct {
    Attempt attempt;
    const Source *source;
    Fetch *fetch;
    Draft first; /* what a link replaces */
} Fetching;

static bool
check_source(OptionReader *reader, Value node, void *config, GError **error)
{
    const SourceConfig *source = config;
    const RequestConfig *request = &source->remote.endpoint.request;
    const char *variable = source->paging ? paging_variable(source->paging) : NULL;
    if (!variable || request_mentions(request, variable))
        return true;
    option_fail(reader, value_get(node, "paging"), error,
                "the request never uses {{ %s }}, so every page would be the first", variable);
    return error_hint(error, "put it where the API wants it, as in query: { %s: \"{{ %s }}\" }",
                      variable, variable);
}

static const Option source_rows[] = {
    { OPTION("records", OPT_EXPR, SourceConfig, records),
      .help = "The list of records in the reply. Left out, the body is the list." },
    { OPTION("lists", OPT_TEXTS, SourceConfig, lists), .help = LISTS_HELP },
    { OPTION("paging", OPT_GROUP, SourceConfig, paging), .table = &paging_options,
      .help = "How the next page is asked for. Left out, there is one page." },
    { 0 },
};

static const OptionTable source_options = { source_rows, sizeof(SourceConfig), .shorthand = "url",
                                            .base = &remote_options, .check = check_source };

static void *
source_open(const void *config, const ConnectorContext *context, GError **error)
{
    const RemoteConfig *remote = config;
    HttpEndpoint *endpoint = endpoint_open(remote, context, error);
    if (!endpoint)
        return NULL;
    Source *source = arena_array(endpoint->arena, Source, 1);
    *source = (Source){ config, endpoint, endpoint_complete(endpoint, &remote->endpoint.request) };
    return source;
}

static void
source_close(void *source)
{
    endpoint_close(((Source *)source)->endpoint);
}

/* The records are stored as records, and not again in the job. */
static Value
without_records(Arena *arena, Value value, Value records)
{
    if (value.kind == VALUE_LIST ? records.size && value.items == records.items
                                 : records.size == 1 && value.kind == VALUE_OBJECT
                                       && value.members == records.items[0].members)
        return VALUE_NONE;
    if (value.kind != VALUE_OBJECT)
        return value;
    Builder rest = { arena };
    for (size_t i = 0; i < value.size; i++) {
        Value kept = without_records(arena, value.members[i].value, records);
        if (kept.kind)
            builder_put(&rest, member_key(&value.members[i]), kept);
    }
    return builder_object(&rest);
}

static bool
read_page(const Fetching *fetching, const Answer *answer, GError **error)
{
    const SourceConfig *config = fetching->source->config;
    const PagingConfig *paging = config->paging;
    Fetch *fetch = fetching->fetch;
    if (answer->reply->status == 204)
        return true;
    if (!answer_records(answer, config->records, config->records && !paging, &fetch->records, error)
        || (paging && !paging_read(paging, answer, fetch, error)))
        return false;
    return !paging || paging->by != BY_LINK || !fetch->next.kind
           || link_to_position(fetching->source->endpoint, &fetching->first, answer, fetch->next,
                               &fetch->next, error);
}

static void
answered(Attempt *attempt, const Answer *answer)
{
    const Fetching *fetching = (Fetching *)attempt;
    if (!attempt_accepts(attempt, answer))
        return;
    GError *error = NULL;
    bool is_read = read_page(fetching, answer, &error);
    Answer rest = *answer;
    if (is_read) {
        Value body =
            without_records(answer->scope.arena, answer->scope.record, fetching->fetch->records);
        rest.scope.record = body.kind ? body : value_object(NULL, 0);
    }
    const Source *source = fetching->source;
    if (is_read && source->request.format == FORMAT_XML)
        fetching->fetch->records =
            connector_with_lists(source->endpoint->context, answer->scope.arena,
                                 fetching->fetch->records, source->config->lists);
    attempt->exchange->reply = answer_shown(&rest);
    attempt_end(attempt, is_read ? OUTCOME_DONE : OUTCOME_FAILED, error);
}

static bool
draft_page(Fetching *fetching, GError **error)
{
    const Source *source = fetching->source;
    const PagingConfig *paging = source->config->paging;
    Attempt *attempt = &fetching->attempt;
    Arena *arena = attempt->exchange->arena;
    Fetch *fetch = fetching->fetch;
    Value position = fetch->position;
    if (paging && paging->resumes) {
        position = position.kind ? position : fetch->since;
        fetch->bookmark = position;
        fetch->is_partial = fetch->since.kind;
    }
    if (paging && paging_variable(paging))
        attempt->names = value_with(arena, attempt->names, text_of(paging_variable(paging)),
                                    paging_position(paging, position));

    Scope scope = endpoint_scope(source->endpoint, arena, attempt->names);
    if (!endpoint_draft(source->endpoint, &source->request, "GET", &scope, &fetching->first, error))
        return false;
    if (paging && paging->by == BY_LINK && position.kind)
        return link_follow(source->endpoint, &fetching->first, position, arena, &attempt->draft,
                           error);
    attempt->draft = fetching->first;
    if (paging && paging->by == BY_CURSOR && !position.kind)
        paging_drop_blank_cursor(&attempt->draft, arena);
    return true;
}

static void
source_fetch(void *state, Fetch *fetch)
{
    const Source *source = state;
    Exchange *exchange = &fetch->exchange;
    Fetching *fetching = arena_array(exchange->arena, Fetching, 1);
    *fetching = (Fetching){ { source->endpoint, exchange, &source->request, .effect = HTTP_READ,
                              .names = exchange->names, .answered = answered },
                            source,
                            fetch };
    fetch->records = value_list(NULL, 0);
    fetch->more = MORE_UNSAID;
    fetch->total = -1;
    fetch->next = VALUE_NONE;

    GError *error = NULL;
    if (!draft_page(fetching, &error)) {
        attempt_end(&fetching->attempt, OUTCOME_FAILED, error);
        return;
    }
    exchange->api = draft_api(&fetching->attempt.draft, exchange->arena);
    exchange->params = draft_params(&fetching->attempt.draft, exchange->arena,
                                    source->endpoint->context->redactor);
    attempt_start(&fetching->attempt);
}

static Value
source_guess_next(void *source, Arena *arena, Value position, size_t count)
{
    const Source *self = source;
    if (!self->config->paging)
        return VALUE_NONE;
    return paging_count_on(self->config->paging, arena, position, count);
}

const SourceConnector http_source = {
    .options = &source_options,
    .open = source_open,
    .fetch = source_fetch,
    .guess_next = source_guess_next,
    .close = source_close,
};
