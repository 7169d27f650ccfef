#include "sync/verify.h"

#include "data/json.h"
#include "sync/master/load.h"
#include "sync/tenant/attempt.h"
#include "sync/tenant/statement.h"

/* Entries are compared in batches of about this size. */
enum { BATCH_BYTES = 2 << 20 };

static void
report(Verification *verification, Difference difference)
{
    verification->differences++;
    verification->found(verification->user, &difference);
}

static void
report_change(Verification *verification, const Change *change, const char *problem,
              const char *detail)
{
    Text local = change->identity->state == ROW_MAPPED ? change->identity->local : (Text){ 0 };
    report(verification,
           (Difference){ change->table->shape->name, change->key, local, problem, detail });
}

static bool
compare_rows(Verification *verification, Attempt *attempt, Rows rows, GError **error)
{
    Arena *arena = attempt->arena;
    Statement statement = { arena };
    const char *sql = arena_printf(
        arena,
        "SELECT * FROM (SELECT v.n, t.ctid IS NULL AS gone, %s AS columns FROM %s LEFT JOIN %s t ON %s) d"
        " WHERE gone OR columns <> '' ORDER BY n",
        sql_differences(arena, rows), statement_images(&statement, rows), rows.table->catalog.alone,
        sql_same_key(arena, rows.table));
    const PGresult *found = statement_run(&statement, attempt->tenant, sql, error);
    for (int i = 0; found && i < PQntuples(found); i++) {
        bool is_gone = result_bool(found, i, 1);
        report_change(verification, rows.items[result_integer(found, i, 0)],
                      is_gone ? "missing" : "different",
                      is_gone ? NULL : result_string(found, i, 2));
    }
    return found != NULL;
}

static const char *
unmapped_reference(const Change *change)
{
    for (size_t i = 0; i < change->table->shape->column_count; i++) {
        if (change->parents[i] && !change->parents[i]->local.data)
            return change->table->columns[i].target->name;
    }
    return NULL;
}

static bool
compare(Verification *verification, Attempt *attempt, const GPtrArray *changes, GError **error)
{
    if (!identities_find(attempt, changes, error))
        return false;
    GString *seen = sql_buffer(attempt->arena, "");
    for (size_t t = 0; t < attempt->binding->shape.count; t++) {
        const BoundTable *table = &attempt->binding->tables[t];
        GPtrArray *mapped = list_new(attempt->arena);
        for (size_t i = 0; i < attempt->parts[t].changes->len; i++) {
            Change *change = attempt->parts[t].changes->pdata[i];
            copy_append_field(seen, text_of(table->shape->name));
            copy_append_field(seen, change->key);
            copy_end_row(seen);
            identities_localise(attempt, change);
            if (change->identity->state != ROW_MAPPED)
                report_change(verification, change, "missing", NULL);
            else if (unmapped_reference(change))
                report_change(verification, change, "different", unmapped_reference(change));
            else
                g_ptr_array_add(mapped, change);
        }
        if (mapped->len > 0 && !compare_rows(verification, attempt, rows_of(table, mapped), error))
            return false;
    }
    verification->rows += changes->len;
    return postgres_copy_in(attempt->tenant, attempt->arena, "COPY pg_temp.seen FROM STDIN",
                            text_of_buffer(seen), error);
}

static bool
read_batch(Load *load, Arena *arena, const Binding *binding, const Cancel *cancel,
           GPtrArray *changes, GError **error)
{
    for (size_t bytes = 0; bytes < BATCH_BYTES && !load_is_complete(load);) {
        Text text;
        Value events = VALUE_NONE;
        if (cancel_fired(cancel))
            return fail(error, ERROR_CANCELLED, "stopped");
        if (!load_next(load, clock_monotonic() + SECOND / 10, &text, error)
            || (text.data && !json_read(arena, text, &events, error)))
            return false;
        bytes += text.size;
        for (size_t i = 0; i < events.size; i++) {
            Change *change = change_read(arena, binding, events.items[i], false, error);
            if (!change)
                return error_prefix(error, "a row of the master cannot be synced: ");
            g_ptr_array_add(changes, change);
        }
    }
    return true;
}

static bool
report_extra(Verification *verification, Postgres *tenant, const BoundTable *table, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *sql =
        arena_printf(arena,
                     "SET LOCAL enable_nestloop = off;"
                     "DECLARE extra CURSOR FOR SELECT key, local FROM %s m WHERE NOT EXISTS"
                     " (SELECT FROM pg_temp.seen s WHERE entity = %s AND s.key = m.key)",
                     identities_sql(arena, table), sql_literal(arena, table->shape->name));
    const PGresult *rows = postgres_script(tenant, arena, sql, error);
    for (bool more = rows != NULL; more; more = rows && PQntuples(rows) > 0) {
        arena_reset(arena);
        rows = postgres_script(tenant, arena, "FETCH 1000 extra", error);
        for (int i = 0; rows && i < PQntuples(rows); i++)
            report(verification, (Difference){ table->shape->name, result_text(rows, i, 0),
                                               result_text(rows, i, 1), "extra" });
    }
    return rows && postgres_script(tenant, arena, "CLOSE extra", error);
}

static Binding *
bind_tenant(const Verification *verification, Arena *arena, const Capture *capture,
            Postgres *tenant, GError **error)
{
    Books books;
    if (!books_read(tenant, arena, verification->config, verification->instance, &books, error)
        || !books_check_master(&books, capture->identity, error))
        return NULL;
    if (books.shape)
        return binding_new(tenant, verification->config,
                           shape_to_value(arena, &capture->source.shape), books.written, false,
                           error);
    error_set(error, ERROR_FAILED, "it has not been loaded yet");
    return NULL;
}

bool
verify_instance(Verification *verification, Postgres *master, Postgres *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Capture capture = { 0 };
    g_autoptr(Postgres) reader = master;
    if (!capture_inspect(master, arena, verification->config, &capture, error))
        return false;
    g_autoptr(Binding) binding = bind_tenant(verification, arena, &capture, tenant, error);
    if (!binding || !postgres_script(master, arena, capture_begin_sql(arena, &capture), error)
        || !postgres_script(tenant, arena,
                            "BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE TEMPORARY TABLE seen"
                            " (entity text, key text COLLATE \"C\") ON COMMIT DROP",
                            error))
        return false;

    g_autoptr(Load) load =
        load_new(g_steal_pointer(&reader), &capture.source, verification->instance->tenant);
    while (!load_is_complete(load)) {
        g_autoptr(Arena) batch = arena_new();
        GPtrArray *changes = list_new(batch);
        if (!read_batch(load, batch, binding, verification->cancel, changes, error)
            || !compare(verification, &(Attempt){ tenant, batch, binding }, changes, error))
            return false;
    }
    for (size_t i = 0; i < binding->shape.count; i++) {
        if (!report_extra(verification, tenant, &binding->tables[i], error))
            return false;
    }
    return postgres_script(tenant, arena, "COMMIT", error);
}
