#include "sync/preset.h"

#include "data/yaml.h"
#include "net/postgres_values.h"

/* NocoBase's DB_UNDERSCORED, DB_TABLE_PREFIX and DB_SCHEMA. */
typedef struct {
    bool underscored;
    const char *table_prefix, *schema;
} Naming;

struct Preset {
    int name;
    const char *tenant;
    bool departments;
    Naming master;
    const Naming *tenants;
};

/* NocoBase 2.2, under its default names. The user 1 and the role root are each installation's own.
 */
static const char nocobase[] =
    "{ users: { where: id <> 1, refs: { mainDepartmentId: departments },"
    "   columns: [nickname, username, email, phone, password, passwordChangeTz, mainDepartmentId,"
    "    createdAt, updatedAt],"
    "   dependants: { rolesUsers: userId, departmentsUsers: userId, usersAuthenticators: userId },"
    "   invalidate: ['main:auth:{{ id }}', 'main:roles:{{ id }}', 'main:roles:{{ id }}:defaultRole',"
    "    'main:departments:{{ id }}'] },"
    "  rolesUsers: { tenant: { via: userId }, refs: { userId: users },"
    "   where: '\"roleName\" <> ''root''', columns: [userId, roleName, default, createdAt, updatedAt],"
    "   invalidate: ['main:auth:{{ userId }}', 'main:roles:{{ userId }}',"
    "    'main:roles:{{ userId }}:defaultRole'] },"
    "  departments: { refs: { parentId: departments },"
    "   columns: [title, parentId, sort, createdAt, updatedAt],"
    "   tree: { parent: parentId, leaf: isLeaf,"
    "    paths: { table: main_departments_path, node: nodePk, path: path, root: rootPk } },"
    "   dependants: { departmentsUsers: departmentId, departmentsRoles: departmentId },"
    "   invalidate: ['main:departments:*'] },"
    "  departmentsUsers: { tenant: { via: userId }, refs: { userId: users, departmentId: departments },"
    "   columns: [departmentId, userId, isOwner, isMain, createdAt, updatedAt],"
    "   invalidate: ['main:auth:{{ userId }}', 'main:departments:{{ userId }}'] },"
    "  departmentsRoles: { tenant: { via: departmentId }, refs: { departmentId: departments },"
    "   where: '\"roleName\" <> ''root''', columns: [departmentId, roleName, createdAt, updatedAt],"
    "   invalidate: ['main:departments:*'] } }";

typedef struct {
    Arena *arena;
    const Preset *preset;
    const Naming *naming;
} Speller;

/* Respells each name in `text`, but for the cache's own "defaultRole". */
static const char *
spell(const Speller *speller, const char *text)
{
    GString *spelt = sql_buffer(speller->arena, "");
    for (; *text; text++) {
        bool starts_word = speller->naming->underscored && g_ascii_isupper(*text)
                           && !g_str_has_suffix(spelt->str, ":default");
        if (starts_word)
            g_string_append_c(spelt, '_');
        g_string_append_c(spelt, starts_word ? g_ascii_tolower(*text) : *text);
    }
    return spelt->str;
}

static const char *
spell_table(const Speller *speller, const char *name)
{
    const Naming *naming = speller->naming;
    return arena_printf(speller->arena, "%s%s%s%s", naming->schema ?: "", naming->schema ? "." : "",
                        naming->table_prefix ?: "", spell(speller, name));
}

static bool
is_left_out(const Speller *speller, const char *name)
{
    return !speller->preset->departments
           && (g_str_has_prefix(name, "departments") || g_str_equal(name, "mainDepartmentId"));
}

/* Spells the value of the option `option`. */
static Value
spell_value(const Speller *speller, const char *option, Value value)
{
    Builder spelt = { speller->arena };
    bool are_tables = g_str_equal(option, "dependants"), are_refs = g_str_equal(option, "refs");
    if (value.kind == VALUE_TEXT)
        return value_string(
            (g_str_equal(option, "table") ? spell_table : spell)(speller, value.text));
    for (size_t i = 0; value.kind == VALUE_LIST && i < value.size; i++) {
        if (!is_left_out(speller, value.items[i].text))
            builder_add(&spelt, spell_value(speller, "", value.items[i]));
    }
    for (size_t i = 0; value.kind == VALUE_OBJECT && i < value.size; i++) {
        const Member *member = &value.members[i];
        if (!is_left_out(speller, member->key))
            builder_put(&spelt, text_of((are_tables ? spell_table : spell)(speller, member->key)),
                        spell_value(speller, are_refs ? "table" : member->key, member->value));
    }
    return value.kind == VALUE_LIST ? builder_list(&spelt) : builder_object(&spelt);
}

static Value
spell_options(const Speller *master, const Speller *tenant, const Member *table)
{
    static const char *const in_tenant[] = { "tree", "dependants", "invalidate", NULL };
    Arena *arena = master->arena;
    Builder renamed = { arena };
    Value columns = value_get(table->value, "columns");
    for (size_t i = 0; i < columns.size; i++) {
        const char *name = columns.items[i].text;
        if (!is_left_out(master, name) && !g_str_equal(spell(master, name), spell(tenant, name)))
            builder_put(&renamed, text_of(spell(master, name)), value_string(spell(tenant, name)));
    }
    Value options = value_object_of(
        arena, MEMBER("tenant", value_string(master->preset->tenant ?: spell(master, "tenantId"))),
        MEMBER("as", value_string(spell_table(tenant, table->key))),
        MEMBER("rename", builder_object(&renamed)));
    for (size_t i = 0; i < table->value.size; i++) {
        const Member *option = &table->value.members[i];
        const Speller *side = g_strv_contains(in_tenant, option->key) ? tenant : master;
        options = value_with(arena, options, member_key(option),
                             spell_value(side, option->key, option->value));
    }
    return options;
}

Value
preset_tables(Arena *arena, const Preset *preset)
{
    Speller master = { arena, preset, &preset->master };
    Speller tenant = { arena, preset, preset->tenants ?: &preset->master };
    YamlDocument *document = NULL;
    if (!yaml_read(arena, "", 1, text_of(nocobase), &document, &(size_t){ 0 }, NULL))
        g_error("the preset is not YAML");
    Builder tables = { arena };
    for (size_t i = 0; i < document->root.size; i++) {
        const Member *table = &document->root.members[i];
        if (!is_left_out(&master, table->key))
            builder_put(&tables, text_of(spell_table(&master, table->key)),
                        spell_options(&master, &tenant, table));
    }
    return builder_object(&tables);
}

static const Option naming_rows[] = {
    { OPTION("underscored", OPT_BOOL, Naming, underscored), .fallback = "false",
      .help = "Whether names are in snake_case, as with DB_UNDERSCORED." },
    { OPTION("table_prefix", OPT_TEXT, Naming, table_prefix), .help = "As DB_TABLE_PREFIX." },
    { OPTION("schema", OPT_TEXT, Naming, schema), .help = "As DB_SCHEMA." },
    { 0 },
};

static const OptionTable naming_options = { naming_rows, sizeof(Naming) };

static const Option rows[] = {
    { OPTION("name", OPT_CHOICE, Preset, name), .required = true,
      .choices = (const char *const[]){ "nocobase", NULL }, .help = "The application." },
    { OPTION("tenant", OPT_TEXT, Preset, tenant),
      .help = "The master's column that says whose a user or a department is, or all. Left out, "
              "tenantId." },
    { OPTION("departments", OPT_BOOL, Preset, departments), .fallback = "true",
      .help = "Whether both sides have the departments plugin." },
    { OPTION("tenants", OPT_GROUP, Preset, tenants), .table = &naming_options,
      .help = "How the tenants name their tables, if not as the master does." },
    { 0 },
};

const OptionTable preset_options = { rows, sizeof(Preset), .shorthand = "name",
                                     .base = &naming_options,
                                     .base_offset = offsetof(Preset, master) };
