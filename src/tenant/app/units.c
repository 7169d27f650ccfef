#include "tenant/app/units.h"

#include "data/json.h"
#include "net/postgres_values.h"

#include <inttypes.h>

#define APP_ENV "app.env"
#define RECEIVER_ENV "receiver.env"

typedef struct {
    Arena *arena;
    const UnitSource *source;
    const char *stem; /* of the services' names */
    Builder files;
} Units;

/* systemd and Compose take only ASCII names. */
static const char *
stem_of(Arena *arena, const char *tenant)
{
    return arena_printf(arena, "tenant-%s",
                        (char *)arena_adopt(arena, g_hostname_to_ascii(tenant), g_free) ?: tenant);
}

const char *
units_home(Arena *arena, UnitFormat format, const char *tenant)
{
    return format == UNITS_COMPOSE ? "/data"
                                   : arena_printf(arena, "/var/lib/%s", stem_of(arena, tenant));
}

static void
add_file(Units *units, const char *name, const char *text, bool is_secret)
{
    builder_add(&units->files, value_object_of(units->arena, MEMBER("file", value_string(name)),
                                               MEMBER("text", value_string(text)),
                                               MEMBER("is_secret", value_bool(is_secret))));
}

/* `text`, with each character of `special` after `escape` or, with none, doubled. */
static const char *
escaped(Arena *arena, const char *text, const char *special, char escape)
{
    GString *out = sql_buffer(arena, "");
    for (; *text; text++) {
        if (strchr(special, *text))
            g_string_append_c(out, escape ?: *text);
        g_string_append_c(out, *text);
    }
    return out->str;
}

/* Both read this quoting alike. */
static void
add_environment(Units *units, const char *name, Value variables)
{
    GString *text = sql_buffer(units->arena, "");
    for (size_t i = 0; i < variables.size; i++)
        g_string_append_printf(
            text, "%s=\"%s\"\n", variables.members[i].key,
            escaped(units->arena, variables.members[i].value.text, "\"\\$", '\\'));
    add_file(units, name, text->str, true);
}

/* It holds this tenant's instance alone, and nothing that leads to the master. */
static void
add_receiver_files(Units *units)
{
    Arena *arena = units->arena;
    const UnitSource *source = units->source;
    Value *instance = arena_array(arena, Value, 1);
    *instance = value_object_of(arena, MEMBER("tenant", value_string(source->tenant->id)),
                                MEMBER("id", value_string(source->tenant->name)),
                                MEMBER("database", value_string("${DATABASE_URL}")));
    Value sync = value_with(arena, source->sync, TEXT("master"), value_string("${MASTER_URL}"));
    sync = value_with(arena, sync, TEXT("redis"), value_string("${REDIS_URL}"));
    sync = value_with(arena, sync, TEXT("instances"), value_list(instance, 1));
    GString *text = sql_buffer(arena, "# A receiver never reads \"master\".\n");
    json_write_pretty(text, sync);
    add_file(units, UNITS_SYNC_FILE, g_string_append_c(text, '\n')->str, false);
    add_environment(
        units, RECEIVER_ENV,
        value_object_of(arena,
                        MEMBER("DATABASE_URL", value_string(source->credentials->database_url)),
                        MEMBER("REDIS_URL", value_string(source->credentials->redis_url))));
}

static const char **
receiver_command(const Units *units, const char *file)
{
    const char *words[] = { "tenon", "sync",       "receive",
                            file,    "--instance", units->source->tenant->name,
                            NULL };
    return (const char **)arena_copy(units->arena, words, sizeof words);
}

/* Both read a JSON string, in which the characters of `special` must be doubled. */
static const char *
quoted(Arena *arena, const char **words, const char *separator, const char *special)
{
    GString *list = sql_buffer(arena, "");
    for (; *words; words++)
        sql_list(list, separator, "%s",
                 json_text(arena, value_string(escaped(arena, *words, special, 0))).data);
    return list->str;
}

static void
add_unit(Units *units, const char *role, const char **command, const char *env, const char *more)
{
    Arena *arena = units->arena;
    const char *tenant = units->source->tenant->name;
    const char *text =
        arena_printf(arena,
                     "[Unit]\nDescription=The %s of tenant %s\n"
                     "Wants=network-online.target\nAfter=network-online.target\n"
                     "StartLimitIntervalSec=0\n\n"
                     "[Service]\nExecStart=/usr/bin/env %s\n"
                     "EnvironmentFile=/etc/tenon/%s/%s\n%s"
                     "DynamicUser=yes\nRestart=always\nRestartSec=2\n\n"
                     "[Install]\nWantedBy=multi-user.target\n",
                     role, tenant, quoted(arena, command, " ", "%$"), tenant, env, more);
    add_file(units, arena_printf(arena, "%s-%s.service", units->stem, role), text, false);
}

static void
add_systemd_units(Units *units)
{
    Arena *arena = units->arena;
    const Launch *launch = units->source->launch;
    if (launch)
        add_unit(units, "app", launch->command, APP_ENV,
                 arena_printf(arena,
                              "WorkingDirectory=%s\nStateDirectory=%s\nEnvironment=HOME=%s\n"
                              "TimeoutStopSec=%" PRId64 "ms\n",
                              escaped(arena, launch->folder, "%", 0), units->stem, launch->home,
                              MAX(launch->app->stop_timeout / MILLISECOND, 1)));
    const char *file =
        arena_printf(arena, "/etc/tenon/%s/" UNITS_SYNC_FILE, units->source->tenant->name);
    if (units->source->sync.kind)
        add_unit(units, "receiver", receiver_command(units, file), RECEIVER_ENV, "");
}

static void
add_compose_file(Units *units)
{
    Arena *arena = units->arena;
    const Launch *launch = units->source->launch;
    GString *text = sql_buffer(arena, "services:\n");
    if (launch)
        g_string_append_printf(
            text,
            "  %1$s-app:\n    image: %2$s\n    command: [%3$s]\n    env_file: [" APP_ENV "]\n"
            "    ports: [\"127.0.0.1:%4$" PRId64 ":%4$" PRId64 "\"]\n"
            "    volumes: [\"%1$s:%5$s\"]\n    restart: unless-stopped\n",
            units->stem,
            json_text(arena, value_string(launch->app->image ?: "${APP_IMAGE:?}")).data,
            quoted(arena, launch->command, ", ", "$"), units->source->tenant->port, launch->home);
    if (units->source->sync.kind)
        g_string_append_printf(
            text,
            "  %s-receiver:\n    image: \"${TENON_IMAGE:?}\"\n"
            "    entrypoint: [%s]\n    env_file: [" RECEIVER_ENV "]\n"
            "    volumes: [\"./" UNITS_SYNC_FILE ":/etc/tenon/" UNITS_SYNC_FILE ":ro\"]\n"
            "    restart: unless-stopped\n",
            units->stem,
            quoted(arena, receiver_command(units, "/etc/tenon/" UNITS_SYNC_FILE), ", ", "$"));
    if (launch)
        g_string_append_printf(text, "volumes:\n  %s: {}\n", units->stem);
    add_file(units, "compose.yaml", text->str, false);
}

Value
units_make(Arena *arena, UnitFormat format, const UnitSource *source)
{
    Units units = { arena, source, stem_of(arena, source->tenant->name), { arena } };
    (format == UNITS_SYSTEMD ? add_systemd_units : add_compose_file)(&units);
    if (source->launch)
        add_environment(&units, APP_ENV, source->launch->env);
    if (source->sync.kind)
        add_receiver_files(&units);
    return builder_list(&units.files);
}
