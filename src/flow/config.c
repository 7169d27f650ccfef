#include "flow/config.h"

#include "data/datetime.h"
#include "data/json.h"
#include "defs/settings.h"

/* Connectors lie above the engine, so their rows are filled in when the program starts. */
static const Connector *const *known_connectors;
static Option source_endpoint_rows[MOST_CONNECTORS + 1];
static Option target_endpoint_rows[MOST_CONNECTORS + 1];

static bool
choose_connector(OptionReader *reader, Value node, void *config, GError **error)
{
    Endpoint *endpoint = config;
    for (size_t i = 0; known_connectors[i]; i++) {
        if (!endpoint->chosen[i])
            continue;
        if (endpoint->connector)
            return option_fail(reader, node, error, "\"%s\" and \"%s\" exclude each other",
                               endpoint->connector->name, known_connectors[i]->name);
        endpoint->connector = known_connectors[i];
        endpoint->config = endpoint->chosen[i];
        endpoint->node = value_get(node, known_connectors[i]->name);
    }
    return true;
}

OptionTable source_endpoint_options = { source_endpoint_rows, sizeof(Endpoint),
                                        .check = choose_connector };
static const OptionTable target_endpoint_options = { target_endpoint_rows, sizeof(Endpoint),
                                                     .check = choose_connector };

void
flow_options_init(const Connector *const *connectors)
{
    known_connectors = connectors;
    Option *source = source_endpoint_rows;
    Option *target = target_endpoint_rows;
    for (size_t i = 0; connectors[i]; i++) {
        g_assert(i < MOST_CONNECTORS);
        Option row = { connectors[i]->name, OPT_GROUP,
                       offsetof(Endpoint, chosen) + i * sizeof(void *),
                       .help = connectors[i]->help };
        if (connectors[i]->source) {
            row.table = connectors[i]->source->options;
            *source++ = row;
        }
        if (connectors[i]->target) {
            row.table = connectors[i]->target->options;
            *target++ = row;
        }
    }
}

bool
endpoint_require(OptionReader *reader, Value node, const Endpoint *endpoint,
                 const OptionTable *table, GError **error)
{
    if (endpoint->connector)
        return true;
    const char *names[MOST_CONNECTORS + 1] = { 0 };
    for (size_t i = 0; table->options[i].name; i++)
        names[i] = table->options[i].name;
    option_fail(reader, node, error, "no connector is named here");
    error_suggest(error, "", names);
    return false;
}

static bool
check_step(OptionReader *reader, Value node, void *config, GError **error)
{
    return endpoint_require(reader, node, config, &target_endpoint_options, error);
}

static const Option step_rows[] = {
    { OPTION("name", OPT_NAME, Step, name), .help = "What later steps call it, as in steps.save." },
    { OPTION("map", OPT_TEMPLATE, Step, map),
      .help =
          "What this step sends, made from the record, `mapped` and `steps`. Left out, the flow's `map`." },
    { 0 },
};
static const OptionTable step_options = {
    step_rows,           sizeof(Step),         NULL, &target_endpoint_options,
    .check = check_step, .role = PRESET_TARGET
};

static bool
check_group(OptionReader *reader, Value node G_GNUC_UNUSED, void *config, GError **error)
{
    Grouping *group = config;
    if (!group->close_after.kind
        || duration_parse(value_as_text(group->close_after).data, &group->quiet_period))
        return true;
    group->quiet_period = 0;
    group->closes_at = option_compile(reader, OPT_EXPR, group->close_after, error);
    return group->closes_at != NULL;
}

static const Option total_rows[] = {
    { OPTION("of", OPT_EXPR, Total, expr), .required = true, .help = "What each member adds." },
    { 0 },
};
static const OptionTable total_options = { total_rows, sizeof(Total), "of" };

static const Option group_rows[] = {
    { OPTION("by", OPT_EXPR, Grouping, by), .required = true,
      .help = "The field, or list of fields, that the records of one document share." },
    { OPTION("lines", OPT_EXPR, Grouping, lines),
      .help = "What the records of one line share. Left out, each record is a line." },
    { OPTION("sum", OPT_MAP, Grouping, sum), .table = &total_options,
      .help =
          "Exact totals, by name. Each line gets its own, and the document has them in `totals`." },
    { OPTION("max_lines", OPT_INTEGER, Grouping, max_lines), .min = 1,
      .help = "The most lines in a document. A larger group is sent in parts." },
    { OPTION("close_after", OPT_VALUE, Grouping, close_after),
      .help =
          "The time that the cursor must pass before the group is sent, or how long after its newest member was read. Left out, the end of a complete read." },
    { OPTION("late", OPT_CHOICE, Grouping, late), .fallback = "change",
      .choices = (const char *const[]){ "change", "separate", "ignore", NULL },
      .help =
          "What a member is that comes after its group was delivered: a change to it, a new part, or CONTINUE." },
    { 0 },
};
static const OptionTable group_options = { group_rows, sizeof(Grouping), "by",
                                           .check = check_group };

static const Option retry_rows[] = {
    { OPTION("times", OPT_INTEGER, Retry, times), .max = 100, .fallback = "4",
      .help = "How often a request is made again after a passing fault." },
    { OPTION("wait", OPT_DURATION, Retry, wait), .min = MILLISECOND, .fallback = "250ms",
      .help = "The first wait. Each is twice the one before." },
    { OPTION("max_wait", OPT_DURATION, Retry, max_wait), .min = MILLISECOND, .fallback = "15m",
      .help = "The longest wait, and the longest that one request is held back by throttling." },
    { 0 },
};
static const OptionTable retry_options = { retry_rows, sizeof(Retry), "times" };

static const Option limit_rows[] = {
    { OPTION("reply", OPT_SIZE, Limits, reply), .min = 1, .max = 1 << 30, .fallback = "64MB",
      .help = "The largest reply, after decompression, or file that is read whole." },
    { OPTION("record", OPT_SIZE, Limits, record), .min = 1, .max = 1 << 28, .fallback = "16MB",
      .help = "The largest source document, as JSON." },
    { OPTION("depth", OPT_INTEGER, Limits, depth), .min = 1, .max = 900, .fallback = "256",
      .help = "The deepest nesting of a reply." },
    { 0 },
};
static const OptionTable limit_options = { limit_rows, sizeof(Limits) };

static const Option keep_rows[] = {
    { OPTION("logs", OPT_DURATION, Retention, logs), .min = SECOND, .fallback = "30d",
      .help = "How long log entries are kept." },
    { OPTION("jobs", OPT_DURATION, Retention, jobs), .min = SECOND, .fallback = "90d",
      .help = "How long settled jobs are kept, with their requests and replies." },
    { OPTION("content", OPT_DURATION, Retention, content), .min = SECOND,
      .help =
          "How long the content of delivered and filtered records is kept. Left out, for good." },
    { 0 },
};
static const OptionTable keep_options = { keep_rows, sizeof(Retention) };

static const Option follower_rows[] = {
    { OPTION("success", OPT_TEXTS, Followers, success),
      .help = "Flows to run after a run that did not fail." },
    { OPTION("failure", OPT_TEXTS, Followers, failure),
      .help = "Flows to run after one that did." },
    { OPTION("always", OPT_TEXTS, Followers, always), .help = "Flows to run after either." },
    { 0 },
};
static const OptionTable follower_options = { follower_rows, sizeof(Followers), "success" };

const Step *
flow_step_named(const FlowConfig *flow, const char *name)
{
    for (size_t i = 0; name && i < flow->step_count; i++) {
        if (g_str_equal(flow->steps[i].name, name))
            return &flow->steps[i];
    }
    return NULL;
}

static bool
add_step(OptionReader *reader, Value node, FlowConfig *flow, Step step, const char *name,
         GError **error)
{
    step.name = step.name ? step.name : name;
    step.index = (int)flow->step_count;
    if (!step.name)
        return option_fail(reader, node, error, "a step needs a \"name\"");
    if (flow_step_named(flow, step.name))
        return option_fail(reader, node, error, "two steps are named \"%s\"", step.name);
    flow->steps[flow->step_count++] = step;
    return true;
}

static bool
read_steps(OptionReader *reader, Value node, FlowConfig *flow, GError **error)
{
    Value list = flow->step_list;
    if (!flow->target == !list.kind)
        return option_fail(reader, node, error, "a flow needs either \"target\" or \"steps\"");
    if (list.kind && ((list.kind != VALUE_LIST && list.kind != VALUE_OBJECT) || list.size == 0))
        return option_fail(reader, list, error, "\"steps\" must list at least one step");

    flow->steps = arena_array(reader->compiler.arena, Step, list.size + 2);
    if (flow->target && !add_step(reader, node, flow, *flow->target, "target", error))
        return false;
    for (size_t i = 0; i < list.size; i++) {
        const char *name = list.kind == VALUE_OBJECT ? list.members[i].key : NULL;
        Value item = name ? list.members[i].value : list.items[i];
        const Step *step = options_read(reader, &step_options, name ? name : "step", item, error);
        if (!step || !add_step(reader, item, flow, *step, name, error))
            return false;
    }
    flow->steps[flow->step_count - 1].is_last = true;
    if (!flow->removal)
        return true;
    flow->removal->is_last = flow->removal->is_removal = true;
    ((Delivery *)flow->removal->endpoint.config)->is_removal = true;
    if (!add_step(reader, node, flow, *flow->removal, "delete", error))
        return false;
    flow->removal = &flow->steps[flow->step_count - 1];
    return true;
}

static void
sum_up_steps(FlowConfig *flow)
{
    Delivery *policy = &flow->change_policy;
    *policy = *delivery_of(flow->steps);
    bool all_take_changes = true;
    flow->reads_clock = flow->map && expr_mentions(flow->map, "now");
    for (const Step *step = flow->steps; step < flow->steps + flow->step_count && !step->is_removal;
         step++) {
        const Delivery *own = delivery_of(step);
        policy->idempotent &= own->idempotent;
        all_take_changes &= own->idempotent || own->on_change == ON_CHANGE_SEND;
        if (own->on_change == ON_CHANGE_HOLD)
            policy->on_change = ON_CHANGE_HOLD;
        flow->has_later_maps |= step->index > 0 && (step->map || flow->steps->map);
        flow->reads_clock |= step->map && expr_mentions(step->map, "now");
    }
    if (policy->on_change == ON_CHANGE_AUTO || policy->on_change == ON_CHANGE_SEND)
        policy->on_change = all_take_changes ? ON_CHANGE_SEND : ON_CHANGE_HOLD;
}

static bool
check_removal(OptionReader *reader, Value node, const FlowConfig *flow, GError **error)
{
    bool deletes = flow->source->on_missing == ON_MISSING_DELETE;
    Value where =
        deletes ? value_get(value_get(node, "source"), "on_missing") : value_get(node, "delete");
    if (flow->group && flow->removal)
        return option_fail(
            reader, where, error,
            "a flow with \"group\" has no \"delete\": a missing member is a change to its group");
    if (flow->removal && flow->keep->content)
        return option_fail(
            reader, where, error,
            "\"delete\" needs the content of delivered records, which keep.content would remove");
    if (flow->group || deletes == (flow->removal != NULL))
        return true;
    option_fail(reader, where, error, "\"on_missing: delete\" and \"delete\" need each other");
    return error_hint(error, "\"delete\" is written like \"target\", and removes a record there");
}

static bool
read_times(OptionReader *reader, Value node, FlowConfig *flow, GError **error)
{
    Arena *arena = reader->compiler.arena;
    flow->zone =
        arena_adopt(arena, datetime_zone(flow->timezone, error), (GDestroyNotify)g_time_zone_unref);
    if (!flow->zone) {
        option_locate(reader, value_get(node, "timezone"), error);
        return false;
    }
    if (flow->schedule && (!duration_parse(flow->schedule, &flow->interval) || !flow->interval)) {
        flow->interval = 0;
        flow->cron = arena_array(arena, Cron, 1);
        if (!cron_parse(flow->schedule, flow->cron, error)) {
            option_locate(reader, value_get(node, "schedule"), error);
            return error_hint(
                error, "give an interval such as 10s, or a cron line such as \"*/5 * * * *\"");
        }
    }
    Window *window = flow->source->window;
    if (!window)
        return true;
    Value where = value_get(value_get(node, "source"), "window");
    if (!datetime_parse(text_of(window->from), flow->zone, &window->earliest, error)) {
        option_locate(reader, where, error);
        return false;
    }
    bool is_named =
        g_strv_contains((const char *[]){ "iso", "unix", "unix_ms", NULL }, window->format);
    return is_named
           || (strchr(window->format, '%') && datetime_format(arena, 0, NULL, window->format).data)
           || option_fail(
               reader, where, error,
               "\"format\" must be iso, unix, unix_ms or a format such as %%Y-%%m-%%d %%H:%%M:%%S");
}

static bool
check_flow(OptionReader *reader, Value node, void *config, GError **error)
{
    FlowConfig *flow = config;
    if (flow->vars.kind && flow->vars.kind != VALUE_OBJECT)
        return option_fail(reader, flow->vars, error, "\"vars\" must be a mapping");
    if (!tables_check(reader, flow->tables, error) || !read_steps(reader, node, flow, error))
        return false;
    sum_up_steps(flow);
    if (flow->source->concurrency == 0)
        flow->source->concurrency = MIN(delivery_of(flow->steps)->concurrency, 16);
    return check_removal(reader, node, flow, error) && read_times(reader, node, flow, error);
}

static const Option flow_rows[] = {
    { OPTION("flow", OPT_NAME, FlowConfig, name), .required = true, .help = "The flow's name." },
    { OPTION("tenant", OPT_NAME, FlowConfig, tenant),
      .help = "The tenant that it belongs to. Left out, the one that the command names." },
    { OPTION("description", OPT_TEXT, FlowConfig, description), .help = "What it is for." },
    { OPTION("schedule", OPT_TEXT, FlowConfig, schedule),
      .help = "When it runs under --follow: a cron line, or an interval such as 10s." },
    { OPTION("timezone", OPT_TEXT, FlowConfig, timezone), .fallback = "UTC",
      .help = "The zone of its schedule, its windows and times that name none." },
    { OPTION("vars", OPT_VALUE, FlowConfig, vars),
      .help = "Values for {{ vars.name }}. A tenant's settings override them." },
    { OPTION("tables", OPT_VALUE, FlowConfig, tables),
      .help = "Tables for translate(), by name. A tenant's settings override them." },
    { OPTION("script", OPT_TEXT, FlowConfig, script), .help = "Lua functions for script()." },
    { OPTION("source", OPT_GROUP, FlowConfig, source), .table = &source_options, .required = true,
      .help = "Where records come from." },
    { OPTION("filter", OPT_EXPR, FlowConfig, filter),
      .help = "Which records are sent. The rest become CONTINUE." },
    { OPTION("group", OPT_GROUP, FlowConfig, group), .table = &group_options,
      .help = "Merges records into documents with lines." },
    { OPTION("map", OPT_TEMPLATE, FlowConfig, map),
      .help = "What is sent for a record. Left out, the record as it is." },
    { OPTION("target", OPT_GROUP, FlowConfig, target), .table = &step_options,
      .help = "Where records go." },
    { OPTION("steps", OPT_VALUE, FlowConfig, step_list),
      .help = "In place of `target`: several, by name, that each record goes through in order." },
    { OPTION("delete", OPT_GROUP, FlowConfig, removal), .table = &step_options,
      .help = "For `on_missing: delete`: the target that removes a record." },
    { OPTION("retry", OPT_GROUP, FlowConfig, retry), .table = &retry_options, .fallback = "{}",
      .help = "What follows a passing fault." },
    { OPTION("limits", OPT_GROUP, FlowConfig, limits), .table = &limit_options, .fallback = "{}",
      .help = "The most that the source may bring." },
    { OPTION("keep", OPT_GROUP, FlowConfig, keep), .table = &keep_options, .fallback = "{}",
      .help = "How long the store keeps things." },
    { OPTION("then", OPT_GROUP, FlowConfig, then), .table = &follower_options, .fallback = "{}",
      .help = "Flows of the same tenant to run when this one ends." },
    { 0 },
};
const OptionTable flow_options = { flow_rows, sizeof(FlowConfig), .check = check_flow };

/* The connector, its connection, and its URL as written up to the path. */
static const char *
server_of(Arena *arena, const Endpoint *endpoint)
{
    Text url = value_as_text(value_get(endpoint->node, "url"));
    Text connection = value_as_text(value_get(endpoint->node, "connection"));
    const char *scheme = url.data ? strstr(url.data, "://") : NULL;
    if (url.data && !connection.data && value_get(endpoint->node, "table").kind)
        url.size = strcspn(url.data, "?"); /* the path names the database */
    else if (url.data && !connection.data)
        url.size =
            (scheme ? scheme + 3 - url.data : 0) + strcspn(scheme ? scheme + 3 : url.data, "/?");
    Text place = connection.data ? connection : url.data ? url : TEXT("");
    return arena_printf(arena, "%s " TEXT_FORMAT, endpoint->connector->name, TEXT_ARGS(place));
}

const char *
flow_source_identity(Arena *arena, const FlowConfig *flow)
{
    const Source *source = flow->source;
    g_autoptr(GString) identity = g_string_new(server_of(arena, &source->endpoint));
    g_string_append(identity, " by ");
    json_write(identity, expr_source(source->id));
    for (size_t i = 0; i < source->flatten.count; i++) {
        const Flatten *flatten = (const Flatten *)source->flatten.items + i;
        g_string_append_printf(identity, " and %s ", flatten->path);
        json_write(identity, flatten->id ? expr_source(flatten->id) : value_string("position"));
    }
    return arena_strdup(arena, identity->str);
}

const char *
flow_target_identity(Arena *arena, const FlowConfig *flow)
{
    const Endpoint *endpoint = &flow->steps[0].endpoint;
    Text path = value_as_text(
        endpoint->node.kind == VALUE_OBJECT ? value_get(endpoint->node, "path") : endpoint->node);
    Text table = value_as_text(value_get(endpoint->node, "table"));
    if (table.data)
        path = text_of(arena_printf(arena, " table %s", table.data));
    return arena_printf(arena, "%s%s%s%s", server_of(arena, endpoint), path.data ? path.data : "",
                        flow->group ? " grouped by " : "",
                        flow->group ? json_text(arena, expr_source(flow->group->by)).data : "");
}
