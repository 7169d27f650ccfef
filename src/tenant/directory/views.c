#include "tenant/directory/views.h"

#include "data/json.h"

#include <inttypes.h>

/* $2 to $6 are the filter's key, search, within, after and limit. */
#define PAGE(table, key, searched, within)                                                         \
    "(SELECT * FROM " table " t WHERE \"tenantId\" = $1"                                           \
    " AND ($2::text IS NULL OR lower(" key ") = lower(btrim($2)))"                                 \
    " AND ($3::text IS NULL OR strpos(lower(concat_ws(E'\\n', " searched ")), lower($3)) > 0)"     \
    " AND ($4::text IS NULL OR EXISTS (" within "))"                                               \
    " AND ($5::text IS NULL OR lower(" key ") > lower($5))"                                        \
    " ORDER BY lower(" key ") LIMIT $6) t ORDER BY lower(" key ")"

static const char accounts_sql[] =
    "SELECT json_build_object('id', id::text, 'username', username, 'nickname', nickname,"
    " 'email', email, 'phone', phone, 'has_password', password IS NOT NULL,"
    " 'roles', ARRAY(SELECT \"roleName\" FROM \"rolesUsers\" WHERE \"userId\" = t.id ORDER BY 1),"
    " 'employee', (SELECT code FROM employees WHERE \"userId\" = t.id)) FROM " //
    PAGE("users", "username", "username, nickname, email, phone",
         "SELECT FROM \"rolesUsers\" WHERE \"userId\" = t.id AND \"roleName\" = $4");

#define POSTS                                                                                      \
    "FROM identities i JOIN organizations o ON o.id = i.\"departmentId\" WHERE \"employeeId\" = t.id"

static const char employees_sql[] =
    "SELECT json_build_object('id', id::text, 'code', code, 'name', name,"
    " 'account', (SELECT username FROM users WHERE id = t.\"userId\"),"
    " 'departments', ARRAY(SELECT json_build_object('code', o.code, 'name', o.name,"
    "   'title', title, 'main', \"isMain\") " POSTS " ORDER BY \"isMain\" DESC, i.id),"
    " 'posts', (SELECT string_agg(o.name || coalesce(' (' || title || ')', ''), ', '"
    "   ORDER BY \"isMain\" DESC, i.id) " POSTS ")) FROM " //
    PAGE("employees", "code", "code, name", "SELECT " POSTS " AND lower(o.code) = lower($4)");

static const char departments_sql[] =
    "WITH RECURSIVE ranked AS (SELECT *, row_number() OVER (ORDER BY sort, id) AS rank"
    "  FROM organizations WHERE \"tenantId\" = $1),"
    " tree AS (SELECT id, code, name, sort, NULL::text AS parent, name AS path, ARRAY[rank] AS place"
    "   FROM ranked WHERE \"parentId\" IS NULL"
    "  UNION ALL SELECT r.id, r.code, r.name, r.sort, t.code, path || '/' || r.name, place || rank"
    "   FROM tree t JOIN ranked r ON r.\"parentId\" = t.id)"
    " SELECT json_build_object('id', id::text, 'code', code, 'name', name, 'parent', parent,"
    "  'sort', sort, 'path', path, 'depth', cardinality(place) - 1,"
    "  'members', (SELECT count(*) FROM identities WHERE \"departmentId\" = tree.id))"
    " FROM tree WHERE $2::text IS NULL OR lower(code) = lower($2) ORDER BY place";

static bool
read_rows(Arena *arena, const PGresult *result, Value *rows, GError **error)
{
    Builder list = { arena };
    for (int i = 0; result && i < PQntuples(result); i++) {
        Value row;
        if (!json_read(arena, result_text(result, i, 0), &row, error))
            return false;
        builder_add(&list, row);
    }
    *rows = builder_list(&list);
    return result != NULL;
}

bool
directory_list(const Directory *directory, Entity entity, DirectoryFilter filter, Value *rows,
               GError **error)
{
    const char *limit =
        filter.limit ? arena_printf(directory->arena, "%" PRId64, filter.limit) : NULL;
    if (entity == EMPLOYEE && filter.within
        && !directory_find(directory, DEPARTMENT, filter.within, error))
        return false;
    const PGresult *result =
        entity == DEPARTMENT
            ? DIRECTORY_QUERY(directory, error, departments_sql, filter.key)
            : DIRECTORY_QUERY(directory, error, entity == ACCOUNT ? accounts_sql : employees_sql,
                              filter.key, filter.search, filter.within, filter.after, limit);
    return read_rows(directory->arena, result, rows, error);
}

bool
directory_roles(const Directory *directory, Value *rows, GError **error)
{
    const PGresult *result =
        DIRECTORY_QUERY(directory, error,
                        "SELECT json_build_object('role', \"roleName\", 'accounts', count(*))"
                        " FROM \"rolesUsers\" JOIN users ON id = \"userId\" WHERE \"tenantId\" = $1"
                        " GROUP BY \"roleName\" ORDER BY \"roleName\"");
    return read_rows(directory->arena, result, rows, error);
}
