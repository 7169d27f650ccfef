#include "defs/settings.h"

bool
tables_check(OptionReader *reader, Value tables, GError **error)
{
    if (tables.kind && tables.kind != VALUE_OBJECT)
        return option_fail(reader, tables, error,
                           "\"tables\" must be a mapping of names to tables");
    for (size_t i = 0; i < tables.size; i++) {
        const Member *table = &tables.members[i];
        if (table->value.kind != VALUE_OBJECT)
            return option_fail(reader, table->value, error,
                               "the table \"%s\" must be a mapping, as in { \"1\": first }",
                               table->key);
    }
    return true;
}

Value
settings_override(Arena *arena, Value base, Value overrides)
{
    for (size_t i = 0; overrides.kind == VALUE_OBJECT && i < overrides.size; i++) {
        const Member *member = &overrides.members[i];
        base = value_with(arena, base, text_copy(arena, member_key(member)),
                          value_copy(arena, member->value));
    }
    return base;
}

static bool
check(OptionReader *reader, Value node G_GNUC_UNUSED, void *config, GError **error)
{
    const Settings *settings = config;
    if (settings->vars.kind && settings->vars.kind != VALUE_OBJECT)
        return option_fail(reader, settings->vars, error, "\"vars\" must be a mapping");
    return tables_check(reader, settings->tables, error);
}

static const Option rows[] = {
    { OPTION("settings", OPT_NAME, Settings, name), .required = true,
      .help = "A name. A tenant's settings apply in order of name." },
    { OPTION("tenant", OPT_NAME, Settings, tenant),
      .help = "The tenant that they belong to. Left out, the one that the command names." },
    { OPTION("vars", OPT_VALUE, Settings, vars), .help = "Values for {{ vars.name }}." },
    { OPTION("tables", OPT_VALUE, Settings, tables),
      .help = "Tables that take the place of the flows' tables of the same name." },
    { 0 },
};

const OptionTable *
settings_options(void)
{
    static const OptionTable table = { rows, sizeof(Settings), .check = check };
    return &table;
}
