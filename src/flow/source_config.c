/* The keys under a flow's `source`. */

#include "flow/config.h"

#include "data/lines.h"

#define CHOICES(...)                                                                               \
    (const char *const[])                                                                          \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

static const Option flatten_rows[] = {
    { OPTION("path", OPT_TEXT, Flatten, path), .required = true,
      .help =
          "The list whose items become records; dots reach inside. A later step starts at the line of the step before." },
    { OPTION("id", OPT_EXPR, Flatten, id),
      .help = "What tells a line from the others of its document. Left out, its position from 1." },
    { OPTION("empty", OPT_CHOICE, Flatten, empty), .fallback = "skip",
      .choices = CHOICES("skip", "send"),
      .help = "What becomes of a document with no lines: CONTINUE, or a record like any other." },
    { 0 },
};
static const OptionTable flatten_options = { flatten_rows, sizeof(Flatten), "path" };

static const Option recheck_rows[] = {
    { OPTION("back", OPT_DURATION, Recheck, back), .required = true, .min = SECOND,
      .help = "How far back to read again." },
    { OPTION("every", OPT_DURATION, Recheck, every), .help = "How often. Left out, in every run." },
    { 0 },
};
static const OptionTable recheck_options = { recheck_rows, sizeof(Recheck), "back" };

static const Option window_rows[] = {
    { OPTION("from", OPT_TEXT, Window, from), .required = true,
      .help = "The time at which the first run starts, in the flow's zone." },
    { OPTION("span", OPT_DURATION, Window, span), .min = SECOND,
      .help = "The longest span that one request asks for. Left out, there is no limit." },
    { OPTION("overlap", OPT_DURATION, Window, overlap), .fallback = "5m",
      .help = "How far before the cursor a run starts, to find records that appeared late." },
    { OPTION("delay", OPT_DURATION, Window, delay), .fallback = "0s",
      .help = "How far before the present a run ends." },
    { OPTION("recheck", OPT_GROUP, Window, recheck), .table = &recheck_options,
      .help = "Reads past days again." },
    { OPTION("format", OPT_TEXT, Window, format), .fallback = "'%Y-%m-%d %H:%M:%S'",
      .help =
          "How window.start and window.end are written: a strftime format, iso, unix or unix_ms." },
    { OPTION("verify", OPT_BOOL, Window, verify), .fallback = "true",
      .help =
          "Reads a window of several numbered pages twice if the source gives no total, since its pages may shift unseen." },
    { 0 },
};
static const OptionTable window_options = { window_rows, sizeof(Window), "from" };

static bool
check_for_each(OptionReader *reader, Value node, void *config, GError **error)
{
    const ForEach *each = config;
    return !each->flow != !each->call.connector
           || option_fail(reader, node, error, "\"for_each\" needs either \"flow\" or a connector");
}

static const Option for_each_rows[] = {
    { OPTION("flow", OPT_NAME, ForEach, flow),
      .help =
          "The flow whose records are the items. A connector in its place makes them a call's." },
    { OPTION("where", OPT_EXPR, ForEach, where), .help = "Which items to use." },
    { OPTION("keep", OPT_TEXT, ForEach, keep),
      .help = "A key under which each record keeps the item that it was read for." },
    { 0 },
};
static const OptionTable for_each_options = {
    for_each_rows,           sizeof(ForEach),    "flow", &source_endpoint_options,
    .check = check_for_each, .role = PRESET_CALL
};

static const Option recurse_rows[] = {
    { OPTION("root", OPT_VALUE, Recurse, root),
      .help = "`parent` for the first request. Left out, null." },
    { OPTION("by", OPT_EXPR, Recurse, by),
      .help = "`parent` for the request for a record's children. Left out, the source's `id`." },
    { OPTION("when", OPT_EXPR, Recurse, when), .help = "Which records have children." },
    { 0 },
};
static const OptionTable recurse_options = { recurse_rows, sizeof(Recurse), "root" };

static Value
flatten_paths(Arena *arena, Items flatten)
{
    Builder paths = { arena };
    const char *outer = "";
    for (size_t i = 0; i < flatten.count; i++) {
        const char *path = ((const Flatten *)flatten.items)[i].path;
        if (!g_str_has_prefix(path, outer))
            path = arena_printf(arena, "%s%s", outer, path);
        builder_add(&paths, path_keys(arena, path));
        outer = arena_printf(arena, "%s.", path);
    }
    return builder_list(&paths);
}

static bool
text_uses(Value node, const char *name)
{
    if (node.kind == VALUE_TEXT)
        return strstr(node.text, "{{") && strstr(node.text, name);
    for (size_t i = 0; (node.kind == VALUE_LIST || node.kind == VALUE_OBJECT) && i < node.size;
         i++) {
        if (text_uses(node.kind == VALUE_LIST ? node.items[i] : node.members[i].value, name))
            return true;
    }
    return false;
}

/* A request that ignores its variable would read the same records over and over. */
static bool
require_use(OptionReader *reader, Value node, const Source *source, const char *key,
            const char *name, GError **error)
{
    if (!value_get(node, key).kind || text_uses(source->endpoint.node, name))
        return true;
    option_fail(reader, value_get(node, key), error, "\"%s\" is set, but the request never uses %s",
                key, name);
    return error_hint(error, "put {{ %s%s }} into it", name,
                      g_str_equal(key, "window") ? ".start" : "");
}

static bool
check_source(OptionReader *reader, Value node, void *config, GError **error)
{
    Source *source = config;
    source->paths = flatten_paths(reader->compiler.arena, source->flatten);
    for (size_t i = 0; i < source->paths.size; i++) {
        if (source->paths.items[i].size == 0)
            return option_fail(reader, value_get(node, "flatten"), error, "\"path\" is empty");
    }
    return endpoint_require(reader, node, &source->endpoint, &source_endpoint_options, error)
           && require_use(reader, node, source, "window", "window", error)
           && require_use(reader, node, source, "for_each", "item", error)
           && require_use(reader, node, source, "recurse", "parent", error);
}

static const Option source_rows[] = {
    { OPTION("id", OPT_EXPR, Source, id), .required = true,
      .help = "The field, or list of fields, that identifies a record." },
    { OPTION("number", OPT_EXPR, Source, number),
      .help = "What people call a record, such as its order number. Left out, its ID." },
    { OPTION("flatten", OPT_LIST, Source, flatten), .table = &flatten_options,
      .help = "Makes a record of each line of a document. A list flattens several levels." },
    { OPTION("window", OPT_GROUP, Source, window), .table = &window_options,
      .help = "Reads by time, from where the last run ended." },
    { OPTION("for_each", OPT_GROUP, Source, for_each), .table = &for_each_options,
      .help = "Makes the request once for each `item` of another flow or call." },
    { OPTION("recurse", OPT_GROUP, Source, recurse), .table = &recurse_options,
      .help = "Walks a tree, making the request once for each `parent`." },
    { OPTION("on_missing", OPT_CHOICE, Source, on_missing), .fallback = "ignore",
      .choices = CHOICES("ignore", "flag", "delete"),
      .help = "What to do about a record that a complete read no longer finds." },
    { OPTION("concurrency", OPT_INTEGER, Source, concurrency), .min = 1, .max = 64,
      .help =
          "The most pages asked for at once, where the source gives a total. Left out, as many as the target takes requests, up to 16." },
    { 0 },
};
const OptionTable source_options = {
    source_rows,           sizeof(Source),       NULL, &source_endpoint_options,
    .check = check_source, .role = PRESET_SOURCE
};
