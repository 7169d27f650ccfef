#include "sync/catalog.h"

static const char table_sql[] =
    "SELECT c.oid, format('%I.%I', n.nspname, c.relname), c.relkind = 'p',"
    "  row_security_active(c.oid),"
    "  EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate),"
    "  c.relfilenode"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " WHERE c.oid = to_regclass($1) AND c.relkind IN ('r', 'p')";

static const char columns_sql[] =
    "SELECT a.attname, a.attnum, format_type(base.type, base.modifier), format_type(base.type, -1),"
    "  (SELECT typcategory FROM pg_type WHERE oid = base.type),"
    "  a.attnotnull, a.attgenerated <> '', a.attidentity = 'a',"
    "  EXISTS (SELECT FROM pg_index i"
    "    WHERE i.indrelid = a.attrelid AND (i.indisunique OR i.indisexclusion)"
    "    AND (a.attnum = ANY (i.indkey) OR i.indexprs IS NOT NULL AND EXISTS (SELECT FROM pg_depend"
    "      WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid"
    "      AND refobjid = a.attrelid AND refobjsubid = a.attnum))),"
    "  (SELECT array_position(conkey, a.attnum) FROM pg_constraint"
    "    WHERE conrelid = a.attrelid AND contype = 'p'),"
    "  pg_get_expr(d.adbin, d.adrelid),"
    "  CASE WHEN a.attidentity <> ''"
    "    THEN pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)"
    "    ELSE (SELECT min(s.seqrelid::regclass::text) FROM pg_depend p"
    "      JOIN pg_sequence s ON s.seqrelid = p.refobjid"
    "      WHERE p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid) END,"
    "  (SELECT e.oid FROM pg_type t JOIN pg_type e ON e.oid IN (t.oid, t.typelem)"
    "    WHERE t.oid = base.type AND e.typtype = 'e')"
    " FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum),"
    "  LATERAL (WITH RECURSIVE chain (type, modifier, depth) AS ("
    "      SELECT a.atttypid, a.atttypmod, 0 UNION ALL"
    "      SELECT t.typbasetype, t.typtypmod, depth + 1 FROM chain"
    "      JOIN pg_type t ON t.oid = chain.type AND t.typtype = 'd')"
    "    SELECT * FROM chain ORDER BY depth DESC LIMIT 1) base"
    " WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

static const char links_sql[] =
    "SELECT k.oid, k.confrelid, a.attname, p.attname, k.convalidated AND NOT k.condeferrable,"
    "  k.confupdtype NOT IN ('a', 'r')"
    " FROM pg_constraint k, unnest(k.conkey, k.confkey) pair (child, parent),"
    "  pg_attribute a, pg_attribute p"
    " WHERE k.conrelid = $1 AND k.contype = 'f' AND (a.attrelid, a.attnum) = ($1, pair.child)"
    "  AND (p.attrelid, p.attnum) = (k.confrelid, pair.parent) ORDER BY k.conname, k.oid";

static CatalogColumn
column_from_row(Arena *arena, const PGresult *rows, int row)
{
    CatalogColumn column = {
        .name = arena_strdup(arena, result_string(rows, row, 0)),
        .number = (int)result_integer(rows, row, 1),
        .type = arena_strdup(arena, result_string(rows, row, 2)),
        .bare_type = arena_strdup(arena, result_string(rows, row, 3)),
        .category = *PQgetvalue(rows, row, 4),
        .not_null = result_bool(rows, row, 5),
        .generated = result_bool(rows, row, 6),
        .always_identity = result_bool(rows, row, 7),
        .unique = result_bool(rows, row, 8),
        .key_position = (int)result_integer(rows, row, 9),
        .next_id = arena_strdup(arena, result_string(rows, row, 10)),
        .sequence = arena_strdup(arena, result_string(rows, row, 11)),
        .enum_type = result_integer(rows, row, 12),
    };
    if (column.sequence && !column.next_id)
        column.next_id = arena_printf(arena, "nextval(%s)", sql_literal(arena, column.sequence));
    return column;
}

bool
catalog_read(Postgres *postgres, Arena *arena, const char *name, CatalogTable *table,
             GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    const PGresult *found = postgres_query_prepared(
        postgres, scratch, table_sql, PARAMS(param_string(sql_table_name(scratch, name))), error);
    if (!found)
        return false;
    if (PQntuples(found) == 0) {
        error_set(error, ERROR_INVALID, "there is no table \"%s\"", name);
        return error_hint(error, "Names are case-sensitive. Write SCHEMA.TABLE for a table that is "
                                 "not on the role's search path.");
    }
    Params oid = PARAMS(param_string(result_string(found, 0, 0)));
    const PGresult *columns = postgres_query_prepared(postgres, scratch, columns_sql, oid, error);
    const PGresult *links =
        columns ? postgres_query_prepared(postgres, scratch, links_sql, oid, error) : NULL;
    if (!links)
        return false;

    *table = (CatalogTable){
        .oid = result_integer(found, 0, 0),
        .file = result_integer(found, 0, 5),
        .name = arena_strdup(arena, result_string(found, 0, 1)),
        .partitioned = result_bool(found, 0, 2),
        .row_security = result_bool(found, 0, 3),
        .strict_key = result_bool(found, 0, 4),
        .columns = arena_array(arena, CatalogColumn, PQntuples(columns)),
        .column_count = PQntuples(columns),
        .links = arena_array(arena, CatalogLink, PQntuples(links)),
        .link_count = PQntuples(links),
    };
    table->alone = table->partitioned ? table->name : arena_printf(arena, "ONLY %s", table->name);
    for (int i = 0; i < PQntuples(columns); i++)
        table->columns[i] = column_from_row(arena, columns, i);
    for (int i = 0; i < PQntuples(links); i++)
        table->links[i] = (CatalogLink){ result_integer(links, i, 0),
                                         result_integer(links, i, 1),
                                         arena_strdup(arena, result_string(links, i, 2)),
                                         arena_strdup(arena, result_string(links, i, 3)),
                                         result_bool(links, i, 4),
                                         result_bool(links, i, 5) };
    return true;
}

const CatalogColumn *
catalog_column(const CatalogTable *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (g_str_equal(table->columns[i].name, name))
            return &table->columns[i];
    }
    return NULL;
}

const CatalogColumn *
catalog_need_column(const CatalogTable *table, const char *name, GError **error)
{
    const CatalogColumn *column = catalog_column(table, name);
    if (column)
        return column;
    g_autofree const char **names = g_new0(const char *, table->column_count + 1);
    for (size_t i = 0; i < table->column_count; i++)
        names[i] = table->columns[i].name;
    error_set(error, ERROR_INVALID, "table %s has no column \"%s\"", table->name, name);
    error_suggest(error, name, names);
    return NULL;
}

bool
type_is_integer(const char *bare_type)
{
    return g_strv_contains((const char *[]){ "bigint", "integer", "smallint", NULL }, bare_type);
}

bool
catalog_try_lock(Postgres *postgres, const char *role, const char *sync, bool *taken,
                 GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    /* The time-outs take the lock from a holder that is frozen. */
    const PGresult *result =
        postgres_query(postgres, arena,
                       "SELECT pg_try_advisory_lock(hashtext('tenon ' || $1), hashtext($2)),"
                       " set_config('idle_session_timeout', '60s', false),"
                       " set_config('idle_in_transaction_session_timeout', '60s', false)",
                       PARAMS(param_string(role), param_string(sync)), error);
    *taken = result && result_bool(result, 0, 0);
    return result != NULL;
}

bool
catalog_create(Postgres *postgres, const char *script, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    /* IF NOT EXISTS would need the right to create a schema even when there is one. */
    const char *sql = arena_printf(
        arena,
        "SELECT pg_advisory_xact_lock(hashtext('tenon schema'), 0);"
        "DO $$ BEGIN IF to_regnamespace('tenon') IS NULL THEN CREATE SCHEMA tenon; END IF; END $$;"
        "%s",
        script);
    return postgres_script(postgres, arena, sql, error)
           || error_prefix(error, "cannot set up the schema \"tenon\": ");
}
