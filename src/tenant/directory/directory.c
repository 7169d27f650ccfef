#include "tenant/directory/directory.h"

#include "tenant/directory/field.h"

typedef struct {
    const char *name, *column;
    FieldType type;
    bool is_needed, is_reference;
    Entity parent;
} Field;

static const struct {
    const char *noun, *table;
    Field fields[6]; /* the key first */
} entities[] = {
    [ACCOUNT] = { "account",
                  "users",
                  { { "username", "username", FIELD_KEY, true },
                    { "nickname", "nickname" },
                    { "email", "email", FIELD_EMAIL },
                    { "phone", "phone", FIELD_PHONE },
                    { "password", "password", FIELD_PASSWORD } } },
    [DEPARTMENT] = { "department",
                     "organizations",
                     { { "code", "code", FIELD_KEY, true },
                       { "name", "name", FIELD_DEPARTMENT_NAME, true },
                       { "parent", "\"parentId\"", FIELD_KEY, false, true, DEPARTMENT },
                       { "sort", "sort", FIELD_ORDER } } },
    [EMPLOYEE] = { "employee",
                   "employees",
                   { { "code", "code", FIELD_KEY, true },
                     { "name", "name", FIELD_FREE_TEXT, true },
                     { "account", "\"userId\"", FIELD_KEY, false, true, ACCOUNT } } },
};

PGresult *
directory_query(const Directory *directory, const char *sql, const char *const *values,
                size_t count, GError **error)
{
    Param *params = arena_array(directory->arena, Param, count + 1);
    params[0] = param_string(directory->tenant);
    for (size_t i = 0; i < count; i++)
        params[i + 1] = param_string(values[i]);
    return postgres_query(directory->master, directory->arena, sql, (Params){ params, count + 1 },
                          error);
}

bool
directory_begin(const Directory *directory, const char *author, GError **error)
{
    return postgres_script(directory->master, directory->arena,
                           "BEGIN; SET LOCAL lock_timeout = '1min'", error)
           && DIRECTORY_QUERY(directory, error,
                              "SELECT pg_advisory_xact_lock(hashtext('tenon directory'),"
                              " hashtext($1)), set_config('tenon.user', $2, true)",
                              author);
}

bool
directory_commit(const Directory *directory, GError **error)
{
    return postgres_script(directory->master, directory->arena, "COMMIT", error);
}

const char *
directory_find(const Directory *directory, Entity entity, const char *key, GError **error)
{
    const char *sql =
        arena_printf(directory->arena,
                     "SELECT id FROM %s WHERE \"tenantId\" = $1 AND lower(%s) = lower(btrim($2))",
                     entities[entity].table, entities[entity].fields[0].column);
    const PGresult *found = DIRECTORY_QUERY(directory, error, sql, key);
    if (found && PQntuples(found) == 0)
        error_set(error, ERROR_NOT_FOUND, "there is no %s with the %s \"%s\"",
                  entities[entity].noun, entities[entity].fields[0].name,
                  text_excerpt(directory->arena, text_of(key), 60));
    return found && PQntuples(found) ? result_string(found, 0, 0) : NULL;
}

static bool
column_value(const Directory *directory, const Field *field, Text typed, const char **value,
             GError **error)
{
    if (!field_clean(directory->arena, field->type, field->name, typed, value, error))
        return false;
    if (!*value)
        return !field->is_needed
               || fail(error, ERROR_INVALID, "the %s cannot be empty", field->name);
    if (field->is_reference)
        *value = directory_find(directory, field->parent, *value, error);
    else if (field->type == FIELD_PASSWORD)
        *value = password_hash(directory->arena, *value, error);
    return *value != NULL;
}

static bool
explain_duplicate(const Directory *directory, Entity entity, GError **error)
{
    if (!g_str_equal(postgres_state(directory->master), "23505"))
        return false;
    g_autoptr(GError) refusal = g_steal_pointer(error);
    if (strstr(refusal->message, "constraint \"organizations_path\""))
        return fail(error, ERROR_INVALID, "its parent has a department of that name already");
    if (strstr(refusal->message, "constraint \"employees_account\""))
        return fail(error, ERROR_INVALID, "that account is another employee's");
    return fail(error, ERROR_INVALID, "another %s has that %s", entities[entity].noun,
                entities[entity].fields[0].name);
}

static bool
refuse_cycle(const Directory *directory, const char *id, GError **error)
{
    const PGresult *cycle =
        DIRECTORY_QUERY(directory, error,
                        "WITH RECURSIVE above AS (SELECT \"parentId\" AS id FROM organizations"
                        "  WHERE \"tenantId\" = $1 AND id = $2"
                        "  UNION SELECT \"parentId\" FROM organizations JOIN above USING (id))"
                        " SELECT FROM above WHERE id = $2",
                        id);
    return cycle
           && (PQntuples(cycle) == 0
               || fail(error, ERROR_INVALID,
                       "a department cannot move under itself, or under one of its own"));
}

bool
directory_tidy_identities(const Directory *directory, const char *only, GError **error)
{
    return DIRECTORY_QUERY(
        directory, error,
        "UPDATE identities i SET \"userId\" = w.account, \"isMain\" = w.main, \"updatedAt\" = now()"
        " FROM (SELECT p.id, e.\"userId\" AS account, row_number() OVER"
        "   (PARTITION BY e.id ORDER BY p.\"isMain\" DESC, p.id) = 1 AS main"
        "  FROM employees e JOIN identities p ON p.\"employeeId\" = e.id"
        "  WHERE e.\"tenantId\" = $1 AND ($2::bigint IS NULL OR e.id = $2)) w"
        " WHERE i.id = w.id AND (i.\"userId\", i.\"isMain\") IS DISTINCT FROM (w.account, w.main)",
        only);
}

bool
directory_save(const Directory *directory, Entity entity, const char **key, Value fields,
               GError **error)
{
    Arena *arena = directory->arena;
    const char *values[G_N_ELEMENTS(entities->fields) + 1];
    size_t count = 0;
    GString *columns = sql_buffer(arena, "\"tenantId\", \"updatedAt\"");
    GString *places = sql_buffer(arena, "$1, now()");
    for (const Field *field = entities[entity].fields; field->name; field++) {
        Text typed = value_as_text(value_get(fields, field->name));
        if (!typed.data)
            continue;
        if (!column_value(directory, field, typed, &values[count++], error))
            return false;
        sql_list(columns, ", ", "%s", field->column);
        sql_list(places, ", ", "$%zu", count + 1);
    }
    if (*key && count == 0)
        return fail(error, ERROR_INVALID, "give something to change");
    if (*key && !(values[count++] = directory_find(directory, entity, *key, error)))
        return false;
    const char *table = entities[entity].table;
    const char *change = *key ? arena_printf(arena, "UPDATE %s SET (%s) = (%s) WHERE id = $%zu",
                                             table, columns->str, places->str, count + 1)
                              : arena_printf(arena, "INSERT INTO %s (%s) VALUES (%s)", table,
                                             columns->str, places->str);
    const PGresult *saved = directory_query(
        directory,
        arena_printf(arena, "%s RETURNING id, %s", change, entities[entity].fields[0].column),
        values, count, error);
    if (!saved)
        return explain_duplicate(directory, entity, error);
    const char *id = result_string(saved, 0, 0);
    *key = result_string(saved, 0, 1);
    return entity == DEPARTMENT
               ? refuse_cycle(directory, id, error)
               : entity == ACCOUNT || directory_tidy_identities(directory, id, error);
}

bool
directory_remove(const Directory *directory, Entity entity, const char *key, GError **error)
{
    const char *id = directory_find(directory, entity, key, error);
    const char *sql =
        arena_printf(directory->arena, "DELETE FROM %s WHERE \"tenantId\" = $1 AND id = $2",
                     entities[entity].table);
    if (!id || DIRECTORY_QUERY(directory, error, sql, id))
        return id != NULL;
    if (entity != DEPARTMENT || !g_str_equal(postgres_state(directory->master), "23503"))
        return false;
    const char *holder = strstr((*error)->message, "on table \"identities\"") ? "members"
                         : strstr((*error)->message, "_parentId_fkey") ? "departments under it"
                                                                       : NULL;
    if (!holder)
        return false;
    g_clear_error(error);
    error_set(error, ERROR_INVALID, "the department \"%s\" has %s", key, holder);
    return error_hint(error, "move or remove them first");
}

bool
directory_set_role(const Directory *directory, const char *username, const char *role, bool is_held,
                   GError **error)
{
    const Field field = { "role", .type = FIELD_ROLE, .is_needed = true };
    const char *id = directory_find(directory, ACCOUNT, username, error);
    if (!id || !column_value(directory, &field, text_of(role), &role, error))
        return false;
    PGresult *changed = postgres_query(
        directory->master, directory->arena,
        is_held ? "INSERT INTO \"rolesUsers\" VALUES ($1, $2) ON CONFLICT DO NOTHING"
                : "DELETE FROM \"rolesUsers\" WHERE \"userId\" = $1 AND \"roleName\" = $2",
        PARAMS(param_string(id), param_string(role)), error);
    /* A slip of the keyboard must not pass for a revocation. */
    return changed
           && (is_held || result_changed(changed) > 0
               || fail(error, ERROR_NOT_FOUND, "%s does not have the role \"%s\"", username, role));
}

bool
directory_set_identity(const Directory *directory, const char *employee, const char *department,
                       const char *title, bool is_main, GError **error)
{
    const char *who = directory_find(directory, EMPLOYEE, employee, error);
    const char *where = who ? directory_find(directory, DEPARTMENT, department, error) : NULL;
    const char *has_title = title ? "t" : "f";
    return where
           && field_clean(directory->arena, FIELD_FREE_TEXT, "title", text_of(title), &title, error)
           && DIRECTORY_QUERY(
               directory, error,
               "WITH others AS (UPDATE identities SET \"isMain\" = false, \"updatedAt\" = now()"
               "  WHERE $6 AND \"employeeId\" = $2 AND \"departmentId\" <> $3 AND \"isMain\")"
               " INSERT INTO identities AS i (\"tenantId\", \"employeeId\", \"departmentId\", title,"
               "  \"isMain\") VALUES ($1, $2, $3, $4, $6)"
               " ON CONFLICT (\"employeeId\", \"departmentId\") DO UPDATE SET \"updatedAt\" = now(),"
               "  title = CASE WHEN $5 THEN $4 ELSE i.title END, \"isMain\" = i.\"isMain\" OR $6",
               who, where, title, has_title, is_main ? "t" : "f")
           && directory_tidy_identities(directory, who, error);
}

bool
directory_remove_identity(const Directory *directory, const char *employee, const char *department,
                          GError **error)
{
    const char *who = directory_find(directory, EMPLOYEE, employee, error);
    const char *where = who ? directory_find(directory, DEPARTMENT, department, error) : NULL;
    PGresult *removed = where
                            ? DIRECTORY_QUERY(directory, error,
                                              "DELETE FROM identities WHERE \"tenantId\" = $1"
                                              " AND \"employeeId\" = $2 AND \"departmentId\" = $3",
                                              who, where)
                            : NULL;
    if (removed && result_changed(removed) == 0)
        return fail(error, ERROR_NOT_FOUND, "%s is not in the department %s", employee, department);
    return removed && directory_tidy_identities(directory, who, error);
}
