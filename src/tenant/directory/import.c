/* The rows go into the temporary table `sheet`, and a few statements then take all of them at once.
 * A person may have several rows, one for each department. */
#include "tenant/directory/import.h"

#include "tenant/directory/field.h"

#define OURS "t.\"tenantId\" = $1"
#define ACCOUNT_OF(row) "users t ON " OURS " AND lower(t.username) = lower(" row ".username)"

static const char *
cell_of(const Import *import, size_t row, Cell cell)
{
    return g_array_index(import->rows, SheetRow, row).cells[cell];
}

/* In place of a password goes the number of the first row that has it. */
static bool
stage(const Directory *directory, const Import *import, GError **error)
{
    Arena *arena = directory->arena;
    GString *copy = sql_buffer(arena, "");
    g_autoptr(GHashTable) passwords = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t row = 0; row < import->rows->len; row++) {
        g_string_append_printf(copy, "%zu\t", row);
        for (Cell cell = 0; cell < CELL_PASSWORD; cell++)
            copy_append_field(copy, text_of(cell_of(import, row, cell)));
        char *password = (char *)cell_of(import, row, CELL_PASSWORD);
        if (password && !g_hash_table_contains(passwords, password))
            g_hash_table_insert(passwords, password, arena_printf(arena, "%zu", row));
        copy_append_field(copy,
                          text_of(password ? g_hash_table_lookup(passwords, password) : NULL));
        copy_end_row(copy);
    }
    return postgres_script(
               directory->master, arena,
               "SET work_mem = '64MB';"
               "CREATE TEMP TABLE sheet (n int, username text, nickname text, email text,"
               " phone text, employee text, name text, department text, title text,"
               " roles text, password int);"
               "CREATE TEMP TABLE hashes (username text, hash text);"
               "CREATE TEMP TABLE paths (path text, id bigint)",
               error)
           && postgres_copy_in(directory->master, arena, "COPY sheet FROM STDIN",
                               text_of_buffer(copy), error)
           && postgres_script(directory->master, arena, "ANALYZE sheet", error);
}

/* `sql` gives a row's number and what is wrong with it. */
static bool
refuse_any(const Directory *directory, const Import *import, const char *sql, GError **error)
{
    Arena *arena = directory->arena;
    const PGresult *found = DIRECTORY_QUERY(
        directory, error,
        arena_printf(arena, "SELECT * FROM (%s) f WHERE $1::bigint IS NOT NULL ORDER BY 1 LIMIT 1",
                     sql));
    return found
           && (PQntuples(found) == 0
               || fail(error, ERROR_INVALID, "%s: %s",
                       sheet_row_name(arena, import->rows, (size_t)result_integer(found, 0, 0)),
                       result_string(found, 0, 1)));
}

static bool
check_agreement(const Directory *directory, const Import *import, GError **error)
{
    static const struct {
        const char *key, *group;
        const char *fields[6];
    } groups[] = {
        { "username", "lower(username)", { "nickname", "email", "phone", "password", "employee" } },
        { "employee", "lower(employee)", { "name", "username" } },
        { "employee", "lower(employee), lower(department)", { "title" } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        GString *cases = sql_buffer(directory->arena, "");
        for (const char *const *field = groups[i].fields; *field; field++)
            g_string_append_printf(
                cases, " WHEN min(lower(%1$s::text)) <> max(lower(%1$s::text)) THEN '%1$s'",
                *field);
        const char *sql = arena_printf(
            directory->arena,
            "SELECT last, format('row %%s is about the same person, and gives another %%s', first + 1, field)"
            " FROM (SELECT min(n) AS first, max(n) AS last, CASE %s END AS field FROM sheet"
            "  WHERE %s IS NOT NULL GROUP BY %s HAVING count(*) > 1) g WHERE field IS NOT NULL",
            cases->str, groups[i].key, groups[i].group);
        if (!refuse_any(directory, import, sql, error))
            return false;
    }
    return true;
}

/* A row with no code is about the account's employee, who is given the username as a code if new.
 */
static bool
check_employees(const Directory *directory, const Import *import, GError **error)
{
    return DIRECTORY_QUERY(
               directory, error,
               "UPDATE sheet SET employee = coalesce(p.given, e.code, p.username)"
               " FROM (SELECT min(username) AS username, min(employee) AS given FROM sheet"
               "   GROUP BY lower(username)) p LEFT JOIN " ACCOUNT_OF("p") //
               "  LEFT JOIN employees e ON e.\"userId\" = t.id"
               " WHERE lower(sheet.username) = lower(p.username) AND employee IS NULL"
               "  AND coalesce(sheet.name, department) IS NOT NULL")
           && check_agreement(directory, import, error)
           && refuse_any(
               directory, import,
               "SELECT n, format('the account is that of the employee %s', e.code)"
               " FROM sheet s JOIN " ACCOUNT_OF(
                   "s") " JOIN employees e ON e.\"userId\" = t.id" //
                        " WHERE lower(e.code) <> lower(s.employee) UNION ALL"
                        " SELECT n, format('the employee %s has the account %s', t.code, u.username)"
                        " FROM sheet s JOIN employees t ON " OURS
                        " AND lower(t.code) = lower(s.employee)"
                        " JOIN users u ON u.id = t.\"userId\" WHERE lower(u.username) <> lower(s.username)",
               error);
}

/* Before the transaction, since it is slow by design. */
static bool
hash_passwords(const Directory *directory, const Import *import, GError **error)
{
    Arena *arena = directory->arena;
    const PGresult *lacking = DIRECTORY_QUERY(
        directory, error,
        "SELECT lower(s.username), min(s.password) FROM sheet s LEFT JOIN " ACCOUNT_OF("s") //
        " WHERE s.password IS NOT NULL AND t.password IS NULL GROUP BY 1");
    GString *copy = sql_buffer(arena, "");
    for (int i = 0; lacking && i < PQntuples(lacking); i++) {
        if (cancel_fired(import->stop))
            return fail(error, ERROR_CANCELLED, "stopped; nothing was imported");
        if (import->progress)
            import->progress(
                arena_printf(arena, "hashing password %d of %d", i + 1, PQntuples(lacking)));
        const char *password =
            cell_of(import, (size_t)result_integer(lacking, i, 1), CELL_PASSWORD);
        const char *hash = import->dry_run ? "-" : password_hash(arena, password, error);
        if (!hash)
            return false;
        copy_append_field(copy, result_text(lacking, i, 0));
        copy_append_field(copy, text_of(hash));
        copy_end_row(copy);
    }
    return lacking
           && postgres_copy_in(directory->master, arena, "COPY hashes FROM STDIN",
                               text_of_buffer(copy), error);
}

#define COUNTS " SELECT (SELECT count(*) FROM added), (SELECT count(*) FROM changed)"
#define NEW_ACCOUNT                                                                                \
    "(coalesce(p.nickname, t.nickname), coalesce(p.email, t.email), coalesce(p.phone, t.phone),"   \
    " coalesce(t.password, hash))"

static const char accounts_sql[] =
    "WITH given AS (SELECT min(n) AS n, min(s.username) AS username, min(nickname) AS nickname,"
    "  min(name) AS name, min(email) AS email, min(phone) AS phone, min(hash) AS hash"
    "  FROM sheet s LEFT JOIN hashes h ON h.username = lower(s.username)"
    "  WHERE s.username IS NOT NULL GROUP BY lower(s.username)),"
    " people AS (SELECT p.*, t.id FROM given p LEFT JOIN " ACCOUNT_OF(
        "p") ")," //
             " changed AS (UPDATE users t SET \"updatedAt\" = now(),"
             "  (nickname, email, phone, password) = " NEW_ACCOUNT
             " FROM people p WHERE t.id = p.id"
             "  AND (t.nickname, t.email, t.phone, t.password) IS DISTINCT FROM " NEW_ACCOUNT
             " RETURNING 1),"
             " added AS (INSERT INTO users (\"tenantId\", username, nickname, email, phone, password)"
             "  SELECT $1, username, coalesce(nickname, name), email, phone, hash FROM people"
             "  WHERE id IS NULL ORDER BY n RETURNING 1)" COUNTS;

static const char roles_sql[] =
    "WITH changed AS (SELECT WHERE false), added AS (INSERT INTO \"rolesUsers\""
    " SELECT t.id, unnest(string_to_array(roles, ',')) FROM sheet s JOIN " ACCOUNT_OF("s") //
    " ON CONFLICT DO NOTHING RETURNING 1)" COUNTS;

#define NEW_EMPLOYEE "(coalesce(p.name, t.name), coalesce(p.account, t.\"userId\"))"

static const char employees_sql[] =
    "WITH given AS (SELECT min(n) AS n, min(employee) AS code, min(s.name) AS name,"
    "  min(t.id) AS account, min(coalesce(t.nickname, t.username)) AS known_as"
    "  FROM sheet s LEFT JOIN " ACCOUNT_OF(
        "s") " WHERE employee IS NOT NULL GROUP BY lower(employee)),"
             " people AS (SELECT p.*, t.id FROM given p"
             "  LEFT JOIN employees t ON " OURS " AND lower(t.code) = lower(p.code)),"
             " changed AS (UPDATE employees t SET \"updatedAt\" = now(), (name, \"userId\") = " NEW_EMPLOYEE
             "  FROM people p WHERE t.id = p.id AND (t.name, t.\"userId\") IS DISTINCT FROM " NEW_EMPLOYEE
             "  RETURNING 1),"
             " added AS (INSERT INTO employees (\"tenantId\", code, name, \"userId\")"
             "  SELECT $1, code, coalesce(name, known_as, code), account FROM people"
             "  WHERE id IS NULL ORDER BY n RETURNING 1)" COUNTS;

/* One level of the tree, $2. Also gives the number of departments on it. */
static const char level_sql[] =
    "WITH wanted AS (SELECT min(n) AS n, (array_agg(names[$2] ORDER BY n))[1] AS name,"
    "  lower(array_to_string(names[:$2], '/')) AS path,"
    "  min(lower(array_to_string(names[:$2 - 1], '/'))) AS above"
    "  FROM sheet, string_to_array(department, '/') names WHERE cardinality(names) >= $2::int GROUP BY 3),"
    " level AS MATERIALIZED (SELECT w.*, p.id AS parent, coalesce(t.id, snowflake()) AS id,"
    "  t.id IS NULL AS is_new FROM (SELECT * FROM wanted ORDER BY n) w"
    "  LEFT JOIN paths p ON p.path = w.above LEFT JOIN organizations t ON " OURS
    "  AND coalesce(t.\"parentId\", 0) = coalesce(p.id, 0) AND lower(t.name) = lower(w.name)"
    "  ORDER BY n),"
    " noted AS (INSERT INTO paths SELECT path, id FROM level),"
    " added AS (INSERT INTO organizations (id, \"tenantId\", \"parentId\", code, name)"
    "  SELECT id, $1, parent, id::text, name FROM level WHERE is_new RETURNING 1)"
    " SELECT (SELECT count(*) FROM added), (SELECT count(*) FROM level)";

static const char identities_sql[] =
    "WITH given AS (SELECT min(n) AS n, t.id AS employee, t.\"userId\" AS account,"
    "  p.id AS department, min(title) AS title FROM sheet s"
    "  JOIN employees t ON " OURS " AND lower(t.code) = lower(s.employee)"
    "  JOIN paths p ON p.path = lower(s.department) GROUP BY t.id, p.id),"
    " posts AS (SELECT p.*, i.id, n = min(n) OVER (PARTITION BY employee) AND NOT EXISTS"
    "   (SELECT FROM identities WHERE \"employeeId\" = employee) AS main FROM given p"
    "  LEFT JOIN identities i ON (\"employeeId\", \"departmentId\") = (employee, department)),"
    " changed AS (UPDATE identities i SET \"updatedAt\" = now(), title = p.title FROM posts p"
    "  WHERE i.id = p.id AND i.title IS DISTINCT FROM coalesce(p.title, i.title) RETURNING 1),"
    " added AS (INSERT INTO identities (\"tenantId\", \"employeeId\", \"departmentId\", \"userId\","
    "   title, \"isMain\") SELECT $1, employee, department, account, title, main FROM posts"
    "  WHERE id IS NULL ORDER BY n RETURNING 1)" COUNTS;

static void
count(Builder *counts, const char *kind, int64_t added, int64_t changed)
{
    Arena *arena = counts->arena;
    builder_add(counts, value_object_of(arena, MEMBER("kind", value_string(kind)),
                                        MEMBER("added", value_integer(arena, added)),
                                        MEMBER("changed", value_integer(arena, changed))));
}

static bool
merge(const Directory *directory, const char *kind, const char *sql, Builder *counts,
      GError **error)
{
    const PGresult *result = DIRECTORY_QUERY(directory, error, sql);
    if (result)
        count(counts, kind, result_integer(result, 0, 0), result_integer(result, 0, 1));
    return result != NULL;
}

static bool
merge_departments(const Directory *directory, Builder *counts, GError **error)
{
    int64_t added = 0;
    for (int depth = 1;; depth++) {
        const PGresult *level = DIRECTORY_QUERY(directory, error, level_sql,
                                                arena_printf(directory->arena, "%d", depth));
        if (!level)
            return false;
        if (result_integer(level, 0, 1) == 0)
            break;
        added += result_integer(level, 0, 0);
    }
    count(counts, "departments", added, 0);
    return true;
}

bool
directory_import(const Directory *directory, const Import *import, Value *counts, GError **error)
{
    Builder rows = { directory->arena };
    bool is_merged = stage(directory, import, error) && check_employees(directory, import, error)
                     && hash_passwords(directory, import, error)
                     && directory_begin(directory, import->author, error)
                     && merge(directory, "accounts", accounts_sql, &rows, error)
                     && merge(directory, "roles", roles_sql, &rows, error)
                     && merge_departments(directory, &rows, error)
                     && merge(directory, "employees", employees_sql, &rows, error)
                     && merge(directory, "identities", identities_sql, &rows, error)
                     && directory_tidy_identities(directory, NULL, error);
    if (import->progress)
        import->progress(NULL);
    *counts = builder_list(&rows);
    return is_merged && (import->dry_run || directory_commit(directory, error));
}
