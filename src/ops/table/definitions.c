/* The operations that work on any kind of definition. */

#include "ops/definitions.h"
#include "ops/catalog.h"
#include "ops/operation.h"

#define STATE_PARAMETERS                                                                           \
    { "keep-state", NULL, "The new endpoint is the same system: remember what was delivered." },   \
    {                                                                                              \
        "reset-state", NULL, "Forget the flow's records and cursor, so that all is sent again."    \
    }
#define FILES_PARAMETER                                                                            \
    {                                                                                              \
        "files", "FILE", "YAML, with one definition or several.",                                  \
            IS_NEEDED | IS_REPEATED | IS_FILE                                                      \
    }
#define TARGET_PARAMETER                                                                           \
    {                                                                                              \
        "target", "FILE|NAME", "A file, or an applied definition.", IS_NEEDED | IS_FILE | OR_NAME  \
    }
#define KIND_PARAMETER                                                                             \
    {                                                                                              \
        "kind", "KIND", "Its kind, where several share the name."                                  \
    }
#define NAME_PARAMETER(traits)                                                                     \
    {                                                                                              \
        "name", "NAME", "An applied definition.", traits                                           \
    }

static bool
read_state_policy(const Call *call, StatePolicy *state, GError **error)
{
    bool keep = call_switch(call, "keep-state");
    bool reset = call_switch(call, "reset-state");
    *state = keep ? STATE_KEEP : reset ? STATE_RESET : STATE_ASK;
    return !(keep && reset)
           || fail(error, ERROR_INVALID, "--keep-state and --reset-state exclude each other");
}

static bool
init(const Call *call, GError **error)
{
    const char *folder = call_text(call, "folder");
    return ops_init(folder ? folder : ".", call->report, error);
}

static bool
explain(const Call *call, GError **error)
{
    return ops_explain(call_text(call, "path"), call->report, error);
}

static bool
check(const Call *call, GError **error)
{
    return ops_check(call->ops, call_texts(call, "files"), call_switch(call, "connect"),
                     call->report, error);
}

static bool
preview(const Call *call, GError **error)
{
    return ops_preview(call->ops, call_text(call, "target"), call->report, error);
}

static bool
run(const Call *call, GError **error)
{
    const char *target = call_text(call, "target");
    RunOptions options = { .follow = call_switch(call, "follow"),
                           .from = call_text(call, "from"),
                           .to = call_text(call, "to") };
    if (options.follow && (options.from || options.to))
        return fail(error, ERROR_INVALID, "--from and --to read a span once, so exclude --follow");
    if (options.follow && call->ops->caller)
        return fail(error, ERROR_INVALID, "the server follows all that is applied, so apply it");
    StatePolicy state = STATE_ASK;
    return read_state_policy(call, &state, error)
           && (state == STATE_ASK
               || ops_require(call->ops, ROLE_ADMIN, "keep or reset a flow's state", error))
           && ops_run(call->ops, target, &options, state, call->report, error);
}

static bool
apply(const Call *call, GError **error)
{
    ApplyOptions options = { .dry_run = call_switch(call, "dry-run"),
                             .base_version = call_number(call, "base-version", 0) };
    call->ops->trusts = call_switch(call, "trust");
    if (!read_state_policy(call, &options.state, error))
        return false;
    g_autoptr(GPtrArray) definitions =
        catalog_read_files(call->ops, call_texts(call, "files"), error);
    return definitions && ops_apply(call->ops, definitions, options, call->report, error);
}

static bool
rollback(const Call *call, GError **error)
{
    StatePolicy state = STATE_ASK;
    return read_state_policy(call, &state, error)
           && ops_rollback(call->ops, call_text(call, "name"), state, call->report, error);
}

static Naming
naming_of(const Call *call)
{
    return (Naming){ call_text(call, "kind"), call_text(call, "name") };
}

static bool
export_definitions(const Call *call, GError **error)
{
    return ops_export(call->ops, naming_of(call), call->report, error);
}

static bool
versions(const Call *call, GError **error)
{
    return ops_versions(call->ops, naming_of(call), call->report, error);
}

static bool
remove_definition(const Call *call, GError **error)
{
    return ops_remove(call->ops, naming_of(call), call->report, error);
}

static bool
schema(const Call *call, GError **error G_GNUC_UNUSED)
{
    return ops_schema(call->report);
}

static bool
status(const Call *call, GError **error)
{
    return ops_status(call->ops, NULL, call_text(call, "name"), call->report, error);
}

const Operation definition_operations[] = {
    { "init", NULL, 0, "Write a sample flow and its data.",
      PARAMETERS({ "folder", "DIR", "Where to write them.", IS_ARGUMENT }), init },
    { "explain", "GET /keys", ROLE_VIEWER, "List the keys of a definition, as in flow.source.http.",
      PARAMETERS({ "path", "KIND[.KEY…]", "Whose keys to list.", IS_ARGUMENT }), explain,
      FOR_EVERY_LOGIN },
    { "schema", "GET /schema", ROLE_VIEWER, "Print the JSON Schema of definitions, for an editor.",
      NULL, schema, FOR_EVERY_LOGIN },
    { "check", "POST /tenants/{tenant}/check", ROLE_ADMIN, "Validate definitions.",
      PARAMETERS(FILES_PARAMETER, { "connect", NULL, "Also try each connection." }), check,
      CHANGES_NOTHING },
    { "preview", "POST /tenants/{tenant}/preview", ROLE_OPERATOR,
      "Read one page and show what would be sent; store and send nothing.",
      PARAMETERS(TARGET_PARAMETER), preview, CHANGES_NOTHING },
    { "run", "POST /tenants/{tenant}/run", ROLE_OPERATOR,
      "Apply a flow or a sync, and run it until it has caught up.",
      PARAMETERS(TARGET_PARAMETER, { "follow", NULL, "Go on until stopped by SIGTERM or Ctrl-C." },
                 { "from", "TIME", "Read a past span again, and leave the cursor alone." },
                 { "to", "TIME", "The end of that span. Default: now." }, STATE_PARAMETERS),
      run, IS_LONG },
    { "apply", "POST /tenants/{tenant}/definitions", ROLE_ADMIN, "Put definitions into the store.",
      PARAMETERS(
          FILES_PARAMETER, { "dry-run", NULL, "Show the difference, and change nothing." },
          { "base-version", "N", "Refuse unless this is the version in the store.", IS_NUMBER },
          { "trust", NULL, "End the confinement of what a tenant's user wrote." },
          STATE_PARAMETERS),
      apply },
    { "export", "GET /tenants/{tenant}/definitions", ROLE_VIEWER, "Print the applied definitions.",
      PARAMETERS(NAME_PARAMETER(IS_ARGUMENT), KIND_PARAMETER), export_definitions },
    { "versions", "GET /tenants/{tenant}/definitions/{name}/versions", ROLE_VIEWER,
      "List a definition's versions, the latest first.",
      PARAMETERS(NAME_PARAMETER(IS_NEEDED), KIND_PARAMETER), versions },
    { "remove", "DELETE /tenants/{tenant}/definitions/{name}", ROLE_ADMIN,
      "Take a definition out of the store. A flow's records stay.",
      PARAMETERS(NAME_PARAMETER(IS_NEEDED), KIND_PARAMETER), remove_definition },
    { "rollback", "POST /tenants/{tenant}/definitions/{name}/rollback", ROLE_ADMIN,
      "Go back to a definition's previous version.",
      PARAMETERS(NAME_PARAMETER(IS_NEEDED), STATE_PARAMETERS), rollback },
    { "status", "GET /tenants/{tenant}/status", ROLE_VIEWER,
      "Show counts, lag and whatever needs attention.", PARAMETERS(NAME_PARAMETER(IS_ARGUMENT)),
      status },
    { 0 },
};
