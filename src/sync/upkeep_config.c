#include "sync/upkeep_config.h"

char **
cache_key_parts(const char *key)
{
    return g_regex_split_simple("\\{\\{\\s*([\\w$]+)\\s*\\}\\}", key, 0, 0);
}

static bool
check_key(OptionReader *reader, Value node, const char *key, GError **error)
{
    g_auto(GStrv) parts = cache_key_parts(key);
    guint count = g_strv_length(parts);
    bool is_valid = count > 0;
    for (guint i = 0; i < count; i += 2)
        is_valid &= !strstr(parts[i], "{{") && (count == 1 || !strchr(parts[i], '*'));
    return is_valid
           || option_fail(reader, node, error,
                          "a key to invalidate has {{ COLUMN }} or * in it, not both, and no other "
                          "expression");
}

static bool
check_upkeep(OptionReader *reader, Value node, void *config, GError **error)
{
    const UpkeepConfig *upkeep = config;
    Value dependants = upkeep->dependants;
    bool is_mapping = !dependants.kind || dependants.kind == VALUE_OBJECT;
    for (size_t i = 0; is_mapping && i < dependants.size; i++)
        is_mapping = dependants.members[i].value.kind == VALUE_TEXT;
    if (!is_mapping)
        return option_fail(reader, dependants, error,
                           "\"dependants\" must look like { TABLE: COLUMN }");
    for (size_t i = 0; i < upkeep->invalidate.count; i++) {
        if (!check_key(reader, value_get(node, "invalidate"), upkeep->invalidate.items[i], error))
            return false;
    }
    return !upkeep->tree || upkeep->tree->leaf || upkeep->tree->paths
           || option_fail(reader, value_get(node, "tree"), error,
                          "\"tree\" needs \"leaf\", \"paths\" or both");
}

static const Option paths_rows[] = {
    { OPTION("table", OPT_TEXT, PathsConfig, table), .required = true,
      .help = "The table that has a row for each node." },
    { OPTION("node", OPT_TEXT, PathsConfig, node), .required = true,
      .help = "Its column for the node's ID." },
    { OPTION("path", OPT_TEXT, PathsConfig, path), .required = true,
      .help = "Its column for the IDs from the root down, as in /1/5/9." },
    { OPTION("root", OPT_TEXT, PathsConfig, root), .help = "Its column for the root's ID." },
    { 0 },
};

static const OptionTable paths_options = { paths_rows, sizeof(PathsConfig) };

static const Option tree_rows[] = {
    { OPTION("parent", OPT_TEXT, TreeConfig, parent), .required = true,
      .help = "The column that refers to a row's parent." },
    { OPTION("leaf", OPT_TEXT, TreeConfig, leaf),
      .help = "A column to keep true for the rows that have no child." },
    { OPTION("paths", OPT_GROUP, TreeConfig, paths), .table = &paths_options,
      .help = "A table of paths to keep." },
    { 0 },
};

static const OptionTable tree_options = { tree_rows, sizeof(TreeConfig) };

static const Option rows[] = {
    { OPTION("tree", OPT_GROUP, UpkeepConfig, tree), .table = &tree_options,
      .help = "What to derive from the tree that the tenant's rows form." },
    { OPTION("dependants", OPT_VALUE, UpkeepConfig, dependants),
      .help = "The tenant's rows that are deleted with a row, as { TABLE: COLUMN }." },
    { OPTION("invalidate", OPT_TEXTS, UpkeepConfig, invalidate),
      .help = "Keys to delete from the cache when a row changes, as in \"user:{{ id }}\"." },
    { 0 },
};

const OptionTable upkeep_options = { rows, sizeof(UpkeepConfig), .check = check_upkeep };
