#include "sync/config.h"

#include "defs/settings.h"

/* The master's tables are named after the sync, and PostgreSQL cuts names at 63 bytes. */
enum { LONGEST_SYNC_NAME = 40 };

bool
texts_contain(Texts texts, const char *text)
{
    return texts.items && g_strv_contains(texts.items, text);
}

const TableConfig *
config_find_table(const SyncConfig *config, const char *name)
{
    for (size_t i = 0; i < config->tables.count; i++) {
        if (g_str_equal(config->tables.names[i], name))
            return config_table(config, i);
    }
    return NULL;
}

static bool
check_mapping(OptionReader *reader, Value node, const char *key, const char *form, GError **error)
{
    Value mapping = value_get(node, key);
    bool valid = mapping.kind == VALUE_OBJECT || value_is_absent(mapping);
    for (size_t i = 0; valid && mapping.kind == VALUE_OBJECT && i < mapping.size; i++)
        valid = mapping.members[i].value.kind == VALUE_TEXT;
    return valid || option_fail(reader, mapping, error, "\"%s\" must look like %s", key, form);
}

static bool
check_on_delete(OptionReader *reader, Value node, void *config, GError **error)
{
    Value set = ((const DeletePolicy *)config)->set;
    return (set.kind == VALUE_OBJECT && set.size > 0)
           || option_fail(reader, node, error, "\"set\" must look like { COLUMN: VALUE }");
}

static bool
check_table(OptionReader *reader, Value node, void *config, GError **error)
{
    TableConfig *table = config;
    Value via = value_get(table->tenant, "via");
    if (table->tenant.kind == VALUE_TEXT)
        table->tenant_column = g_str_equal(table->tenant.text, "all") ? NULL : table->tenant.text;
    else if (via.kind == VALUE_TEXT && table->tenant.size == 1)
        table->via = via.text;
    else
        return option_fail(reader, table->tenant, error,
                           "\"tenant\" must be a column, { via: COLUMN } or all");
    if (table->columns.items && table->exclude.items)
        return option_fail(reader, node, error, "give \"columns\" or \"exclude\", not both");

    Value on_master = node;
    for (const char *const *key = (const char *[]){ "as", "rename", "match", "on_delete", "tree",
                                                    "dependants", "invalidate", NULL };
         *key; key++)
        on_master = value_with(reader->compiler.arena, on_master, text_of(*key), VALUE_NONE);
    table->digest = value_digest(on_master);
    return check_mapping(reader, node, "refs", "{ COLUMN: TABLE }", error)
           && check_mapping(reader, node, "rename", "{ MASTER_COLUMN: TENANT_COLUMN }", error);
}

static bool
check_links(OptionReader *reader, const SyncConfig *sync, const TableConfig *table, GError **error)
{
    for (size_t i = 0; table->refs.kind == VALUE_OBJECT && i < table->refs.size; i++) {
        Value parent = table->refs.members[i].value;
        if (config_find_table(sync, parent.text))
            continue;
        (void)option_fail(reader, parent, error, "\"%s\" is not one of this sync's tables",
                          parent.text);
        error_suggest(error, parent.text, sync->tables.names);
        return false;
    }
    for (const TableConfig *other = config_table(sync, 0); other < table; other++) {
        if (g_str_equal(other->as, table->as))
            return option_fail(reader, table->tenant, error,
                               "\"%s\" and \"%s\" would both be written to \"%s\"", other->name,
                               table->name, table->as);
    }
    return true;
}

static const OptionTable table_options;

/* A table that the definition lists takes the place of the preset's. */
static bool
read_preset(OptionReader *reader, Value node, SyncConfig *sync, GError **error)
{
    static const Option rows[] = {
        { OPTION("tables", OPT_MAP, SyncConfig, tables), .table = &table_options },
        { 0 },
    };
    Arena *arena = reader->compiler.arena;
    Value tables =
        settings_override(arena, preset_tables(arena, sync->preset), value_get(node, "tables"));
    const SyncConfig *read =
        options_read(reader, &(OptionTable){ rows, sizeof(SyncConfig) }, "preset",
                     value_object_of(arena, MEMBER("tables", tables)), error);
    if (read)
        sync->tables = read->tables;
    return read != NULL;
}

static bool
check_sync(OptionReader *reader, Value node, void *config, GError **error)
{
    SyncConfig *sync = config;
    if (strlen(sync->name) > LONGEST_SYNC_NAME)
        return option_fail(reader, node, error, "a sync's name is at most %d bytes long",
                           LONGEST_SYNC_NAME);
    if (sync->preset && !read_preset(reader, node, sync, error))
        return false;
    if (sync->tables.count == 0)
        return option_fail(reader, node, error, "a sync needs \"tables\", or a \"preset\"");
    for (size_t i = 0; i < sync->tables.count; i++) {
        TableConfig *table = (TableConfig *)sync->tables.items + i;
        table->name = sync->tables.names[i];
        table->as = table->as ? table->as : table->name;
        if (!check_links(reader, sync, table, error))
            return false;
    }
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < sync->instances.count; i++) {
        const char *id = config_instance(sync, i)->id;
        if (!g_hash_table_add(ids, (void *)id))
            return option_fail(reader, value_get(node, "instances").items[i], error,
                               "two instances have the id \"%s\"", id);
        if (config_instance(sync, i)->redis && !sync->redis)
            return option_fail(reader, value_get(node, "instances").items[i], error,
                               "an instance can have its own \"redis\" only if the sync has one");
    }
    return true;
}

static const OptionTable on_delete_options = {
    .size = sizeof(DeletePolicy),
    .check = check_on_delete,
    .options =
        (const Option[]){
            { OPTION("set", OPT_VALUE, DeletePolicy, set), .required = true,
              .help = "The tenant's columns, and the values that mark a row as deleted." },
            { 0 },
        },
};

static const OptionTable table_options = {
    .size = sizeof(TableConfig),
    .base = &upkeep_options,
    .base_offset = offsetof(TableConfig, upkeep),
    .check = check_table,
    .options =
        (const Option[]){
            { OPTION("tenant", OPT_VALUE, TableConfig, tenant), .required = true,
              .help = "Whose a row is: a column, { via: COLUMN } to follow a reference, or all." },
            { OPTION("key", OPT_TEXTS, TableConfig, key),
              .help = "The columns that identify a row, in place of the primary key." },
            { OPTION("refs", OPT_VALUE, TableConfig, refs),
              .help = "References that have no foreign key, as { COLUMN: TABLE }." },
            { OPTION("columns", OPT_TEXTS, TableConfig, columns),
              .help = "The only columns to send, beside the key." },
            { OPTION("exclude", OPT_TEXTS, TableConfig, exclude), .help = "Columns not to send." },
            { OPTION("where", OPT_TEXT, TableConfig, where),
              .help = "An SQL condition on the row's own columns; other rows are not sent." },
            { OPTION("as", OPT_TEXT, TableConfig, as), .help = "The table's name in the tenant." },
            { OPTION("rename", OPT_VALUE, TableConfig, rename),
              .help = "The tenant's names for columns, as { MASTER_COLUMN: TENANT_COLUMN }." },
            { OPTION("match", OPT_TEXTS, TableConfig, match),
              .help = "A natural key by which a row that the tenant already has is adopted." },
            { OPTION("ids", OPT_CHOICE, TableConfig, ids), .fallback = "map",
              .choices = (const char *const[]){ "map", "keep", NULL },
              .help = "Whether a single integer key gets a local ID or is copied." },
            { OPTION("on_delete", OPT_GROUP, TableConfig, on_delete), .table = &on_delete_options,
              .help = "Marks a row in the tenant in place of deleting it." },
            { 0 },
        },
};

static const OptionTable instance_options = {
    .size = sizeof(InstanceConfig),
    .options =
        (const Option[]){
            { OPTION("tenant", OPT_NAME, InstanceConfig, tenant), .required = true,
              .help = "The tenant's ID, as the master's rows hold it." },
            { OPTION("id", OPT_NAME, InstanceConfig, id), .required = true,
              .help = "The instance's name, unique in this sync." },
            { OPTION("database", OPT_TEMPLATE, InstanceConfig, database), .required = true,
              .secret = true, .help = "The URL of the instance's PostgreSQL database." },
            { OPTION("redis", OPT_TEMPLATE, InstanceConfig, redis), .secret = true,
              .help = "The URL of a Redis for this tenant, in place of the sync's." },
            { OPTION("cache", OPT_TEMPLATE, InstanceConfig, cache), .secret = true,
              .help = "The URL of its application's cache, in place of the sync's." },
            { 0 },
        },
};

static const OptionTable options = {
    .size = sizeof(SyncConfig),
    .check = check_sync,
    .options =
        (const Option[]){
            { OPTION("sync", OPT_NAME, SyncConfig, name), .required = true,
              .help = "The sync's name." },
            { OPTION("master", OPT_TEMPLATE, SyncConfig, master), .required = true, .secret = true,
              .help = "The URL of the master's PostgreSQL database." },
            { OPTION("redis", OPT_TEMPLATE, SyncConfig, redis), .secret = true,
              .help =
                  "The URL of the Redis that carries changes. Left out, one process does it all." },
            { OPTION("prefix", OPT_TEXT, SyncConfig, prefix),
              .help = "Goes before every Redis key, to keep two syncs on one Redis apart." },
            { OPTION("retention", OPT_DURATION, SyncConfig, retention), .fallback = "7d",
              .min = SECOND, .help = "How long changes are kept for an instance that is away." },
            { OPTION("cache", OPT_TEMPLATE, SyncConfig, cache), .secret = true,
              .help =
                  "The URL of the Redis in which an instance's application caches rows. It may use {{ instance }} and {{ tenant }}." },
            { OPTION("preset", OPT_GROUP, SyncConfig, preset), .table = &preset_options,
              .help = "The tables of a known application: nocobase." },
            { OPTION("tables", OPT_MAP, SyncConfig, tables), .table = &table_options,
              .help = "The master's tables, as TABLE or SCHEMA.TABLE." },
            { OPTION("instances", OPT_LIST, SyncConfig, instances), .table = &instance_options,
              .help = "The databases that receive rows. A tenant may have several." },
            { 0 },
        },
};

const OptionTable *
sync_options(void)
{
    return &options;
}
