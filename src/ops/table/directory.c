#include "ops/directory.h"
#include "ops/operation.h"

static Entity
entity_of(const Call *call)
{
    const char *name = call->operation->name;
    return g_str_has_prefix(name, "account")      ? ACCOUNT
           : g_str_has_prefix(name, "department") ? DEPARTMENT
                                                  : EMPLOYEE;
}

static const char *
key_name(const Call *call)
{
    return entity_of(call) == ACCOUNT ? "username" : "code";
}

static bool
list(const Call *call, GError **error)
{
    Entity entity = entity_of(call);
    DirectoryFilter filter = { 0 };
    if (entity != DEPARTMENT)
        filter = (DirectoryFilter){ NULL, call_text(call, "search"),
                                    call_text(call, entity == ACCOUNT ? "role" : "department"),
                                    call_text(call, "after"),
                                    call_number(call, "limit", call->page_size) };
    return ops_directory_list(call->ops, entity, filter, call->report, error);
}

/* Parameters are named after the fields. */
static Value
fields_of(Arena *arena, const Call *call)
{
    Builder fields = { arena };
    FOR_EACH_PARAMETER (call->operation->parameters, parameter)
        builder_put(&fields, text_of(parameter->name),
                    value_string(call_text(call, parameter->name)));
    return builder_object(&fields);
}

static bool
add(const Call *call, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Entity entity = entity_of(call);
    return ops_directory_save(call->ops, entity, NULL, fields_of(arena, call),
                              entity == ACCOUNT ? call_texts(call, "role") : NULL, call->report,
                              error);
}

static bool
set(const Call *call, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value fields = fields_of(arena, call);
    fields = value_with(arena, fields, text_of(key_name(call)), value_get(fields, "rename"));
    return ops_directory_save(call->ops, entity_of(call), call_text(call, key_name(call)), fields,
                              NULL, call->report, error);
}

static bool
set_password(const Call *call, GError **error)
{
    return *call_text(call, "password") ? set(call, error)
                                        : fail(error, ERROR_INVALID, "the password is empty");
}

static bool
remove_row(const Call *call, GError **error)
{
    return ops_directory_remove(call->ops, entity_of(call), call_text(call, key_name(call)),
                                call->report, error);
}

static bool
list_roles(const Call *call, GError **error)
{
    return ops_directory_roles(call->ops, call->report, error);
}

static bool
set_role(const Call *call, GError **error)
{
    return ops_directory_set_role(call->ops, call_text(call, "username"), call_text(call, "role"),
                                  g_str_has_suffix(call->operation->name, "grant"), call->report,
                                  error);
}

static bool
set_identity(const Call *call, GError **error)
{
    IdentityChange change = { call_text(call, "employee"), call_text(call, "department"),
                              call_text(call, "title"), call_switch(call, "main"),
                              g_str_has_suffix(call->operation->name, "remove") };
    return ops_directory_set_identity(call->ops, change, call->report, error);
}

static bool
import(const Call *call, GError **error)
{
    SheetFile file = { call_text(call, "file"), .sheet = call_text(call, "sheet"),
                       .encoding = call_text(call, "encoding") };
    return ops_directory_import(call->ops, file, call_switch(call, "dry-run"), call->report, error);
}

// clang-format off
#define USERNAME { "username", "USERNAME", "The account's name.", IS_NEEDED }
#define CODE { "code", "CODE", "Its code.", IS_NEEDED }
#define NEW_CODE { "code", "CODE", "Its code. Left out, it is given a number." }
#define SEARCH { "search", "TEXT", "Only those that hold this text." }
#define CONTACT { "nickname", "TEXT", "The name to show." }, \
    { "email", "ADDRESS", "Its e-mail address." }, { "phone", "NUMBER", "Its telephone number." }
#define PLACE { "parent", "CODE", "The department above it; empty for none." }, \
    { "sort", "N", "Its place among those beside it." }
#define HOLDER { "account", "USERNAME", "The employee's account; empty for none." }
#define GRANT PARAMETERS(USERNAME, { "role", "ROLE", "The role's name.", IS_NEEDED })
#define POST { "employee", "EMPLOYEE", "The employee's code.", IS_NEEDED }, \
    { "department", "DEPARTMENT", "The department's code.", IS_NEEDED }
// clang-format on

const Operation directory_operations[] = {
    { "account list", "GET /tenants/{tenant}/accounts", ROLE_VIEWER, "Show a tenant's accounts.",
      PARAMETERS(SEARCH, { "role", "ROLE", "Only those with this role." }, PAGING_PARAMETERS),
      list },
    { "account add", "POST /tenants/{tenant}/accounts", ROLE_ADMIN, "Make an account.",
      PARAMETERS(USERNAME, CONTACT, { "role", "ROLE", "A role for it.", IS_REPEATED }), add },
    { "account set", "PATCH /tenants/{tenant}/accounts/{username}", ROLE_ADMIN,
      "Change an account.",
      PARAMETERS(USERNAME, { "rename", "USERNAME", "A new username." }, CONTACT), set },
    { "account password", "PUT /tenants/{tenant}/accounts/{username}/password", ROLE_ADMIN,
      "Set an account's password, from standard input.",
      PARAMETERS(USERNAME, { "password", "PASSWORD", "The password.", IS_REQUIRED | IS_SECRET }),
      set_password },
    { "account remove", "DELETE /tenants/{tenant}/accounts/{username}", ROLE_ADMIN,
      "Delete an account and its roles.", PARAMETERS(USERNAME), remove_row },
    { "role list", "GET /tenants/{tenant}/roles", ROLE_VIEWER, "Show the roles that accounts have.",
      NULL, list_roles },
    { "role grant", "PUT /tenants/{tenant}/accounts/{username}/roles/{role}", ROLE_ADMIN,
      "Give an account a role.", GRANT, set_role },
    { "role revoke", "DELETE /tenants/{tenant}/accounts/{username}/roles/{role}", ROLE_ADMIN,
      "Take a role from an account.", GRANT, set_role },
    { "department list", "GET /tenants/{tenant}/departments", ROLE_VIEWER,
      "Show the organisation tree.", NULL, list },
    { "department add", "POST /tenants/{tenant}/departments", ROLE_ADMIN, "Make a department.",
      PARAMETERS({ "name", "NAME", "Its name.", IS_NEEDED }, NEW_CODE, PLACE), add },
    { "department set", "PATCH /tenants/{tenant}/departments/{code}", ROLE_ADMIN,
      "Change a department, or move it with all that is under it.",
      PARAMETERS(CODE, { "rename", "CODE", "A new code." }, { "name", "NAME", "A new name." },
                 PLACE),
      set },
    { "department remove", "DELETE /tenants/{tenant}/departments/{code}", ROLE_ADMIN,
      "Delete an empty department.", PARAMETERS(CODE), remove_row },
    { "employee list", "GET /tenants/{tenant}/employees", ROLE_VIEWER, "Show the employees.",
      PARAMETERS(SEARCH, { "department", "CODE", "Only this department's." }, PAGING_PARAMETERS),
      list },
    { "employee add", "POST /tenants/{tenant}/employees", ROLE_ADMIN, "Make an employee.",
      PARAMETERS({ "name", "NAME", "The employee's name.", IS_NEEDED }, NEW_CODE, HOLDER), add },
    { "employee set", "PATCH /tenants/{tenant}/employees/{code}", ROLE_ADMIN, "Change an employee.",
      PARAMETERS(CODE, { "rename", "CODE", "A new code." }, { "name", "NAME", "A new name." },
                 HOLDER),
      set },
    { "employee remove", "DELETE /tenants/{tenant}/employees/{code}", ROLE_ADMIN,
      "Delete an employee; the account stays.", PARAMETERS(CODE), remove_row },
    { "identity set", "PUT /tenants/{tenant}/employees/{employee}/identities/{department}",
      ROLE_ADMIN, "Put an employee in a department, or change the post.",
      PARAMETERS(POST, { "title", "TEXT", "The job's title." },
                 { "main", NULL, "Make it the employee's main department." }),
      set_identity },
    { "identity remove", "DELETE /tenants/{tenant}/employees/{employee}/identities/{department}",
      ROLE_ADMIN, "Take an employee out of a department.", PARAMETERS(POST), set_identity },
    { "directory import", "POST /tenants/{tenant}/directory/import", ROLE_ADMIN,
      "Add and update people and departments from a spreadsheet.",
      PARAMETERS({ "file", "FILE", "A CSV or xlsx file.", IS_NEEDED | IS_FILE },
                 { "sheet", "SHEET", "The worksheet's name or number. Default: the first." },
                 { "encoding", "NAME", "Of a CSV file that is not UTF-8, such as GBK." },
                 { "dry-run", NULL, "Count what would change, and change nothing." }),
      import, IS_LONG },
    { 0 },
};
