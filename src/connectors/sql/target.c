/* Writes a batch in one transaction, with a verdict for each row.
 *
 * Rows go in waves. One that lacks its parent, or that another row is in the way of, joins the next
 * wave for as long as waves get something done; rows with one key go in separate waves, in order.
 * A wave that the database refuses is halved, under savepoints, until the rows at fault stand
 * alone.
 *
 * Nothing has an effect before COMMIT, and doing it all again after an unanswered one is harmless.
 */
#include "base/fault.h"
#include "connectors/sql/attempt.h"
#include "connectors/sql/sql.h"
#include "data/json.h"
#include "data/redact_value.h"

enum { DEFAULT_BATCH = 1000, STATEMENT_BYTES = 1024 * 1024, ROWS_PREVIEWED = 10 };

static const char *const actions[] = { "auto", "upsert", "update", "delete", NULL };

typedef struct {
    const SqlTargetConfig *config;
    Session session;
    Arena *arena; /* of `layout`, which is read again with each connection */
    Layout layout;
} Target;

static bool
check(OptionReader *reader, Value node, void *config, GError **error)
{
    SqlTargetConfig *own = config;
    Delivery *delivery = &own->delivery;
    if (delivery->concurrency > 1)
        return option_fail(reader, value_get(node, "concurrency"), error,
                           "a table takes one batch at a time, so \"concurrency\" must be 1");
    delivery->batch = delivery->batch ?: DEFAULT_BATCH;
    delivery->idempotent |= !value_get(node, "idempotent").kind;
    return address_check(reader, node, &own->address, error);
}

static const Option reference_rows[] = {
    { OPTION("table", OPT_TEXT, ReferenceConfig, table), .required = true,
      .help = "The table that is referred to, which may be the target's own." },
    { OPTION("key", OPT_TEXTS, ReferenceConfig, key), .required = true,
      .help = "Its columns that the record's value, or list of values, must match." },
    { OPTION("column", OPT_TEXT, ReferenceConfig, column),
      .help = "Its column whose value is written. Left out, its primary key." },
    { 0 },
};
static const OptionTable reference_options = { reference_rows, sizeof(ReferenceConfig) };

static const Option options[] = {
    ADDRESS_OPTIONS(SqlTargetConfig),
    { OPTION("table", OPT_TEXT, SqlTargetConfig, table), .required = true,
      .help = "The table to write, perhaps as schema.table. A record's fields name its columns." },
    { OPTION("key", OPT_TEXTS, SqlTargetConfig, key),
      .help = "The columns that find a record's row. Left out, the primary key." },
    { OPTION("refs", OPT_MAP, SqlTargetConfig, refs), .table = &reference_options,
      .help = "The columns whose values are looked up in a table, by name." },
    { OPTION("action", OPT_CHOICE, SqlTargetConfig, action), .fallback = "auto", .choices = actions,
      .help =
          "What becomes of the row. `auto` deletes under a flow's `delete`, and otherwise upserts." },
    { 0 },
};

const OptionTable sql_target_options = { options, sizeof(SqlTargetConfig),
                                         .base = &delivery_options, .check = check };

static bool
connect_and_look(Target *target, GError **error)
{
    if (target->session.link)
        return true;
    arena_reset(target->arena);
    return session_connect(&target->session, error)
           && layout_read(&target->layout, &target->session, target->config, target->arena, error);
}

void
sql_target_close(void *state)
{
    Target *target = state;
    session_disconnect(&target->session);
    arena_unref(target->arena);
    g_free(target);
}

void *
sql_target_open(const Dialect *dialect, const void *config, const ConnectorContext *context,
                GError **error)
{
    Target *target = g_new(Target, 1);
    *target = (Target){ config, .arena = arena_new() };
    bool is_found =
        session_init(&target->session, dialect, &target->config->address, context, error);
    target->session.writes = true;
    if (is_found && (!context->is_preview || connect_and_look(target, error)))
        return target;
    sql_target_close(target);
    return NULL;
}

/* The reasons that can be known without writing. */
static Value
preview_refusals(const Target *target, Write *write)
{
    Arena *arena = write->exchange.arena;
    Rows rows = rows_of_write(&target->layout, arena, write);
    Builder reasons = { arena };
    for (size_t i = 0; i < rows.count && reasons.count < ROWS_PREVIEWED; i++) {
        if (write->verdicts[i].message)
            builder_add(&reasons, value_string(write->verdicts[i].message));
    }
    return reasons.count
               ? redact_value(target->session.context->redactor, arena, builder_list(&reasons))
               : VALUE_NONE;
}

bool
sql_target_prepare(void *state, Write *write, G_GNUC_UNUSED GError **error)
{
    const Target *target = state;
    Arena *arena = write->exchange.arena;
    bool is_preview = target->session.context->is_preview;
    write->exchange.api = target->config->table;
    write->exchange.params = json_text(
        arena, value_object_of(
                   arena, MEMBER("table", value_string(target->config->table)),
                   MEMBER("action", value_string(actions[layout_action(target->config)])),
                   MEMBER("rows", value_integer(arena, write->records.size)),
                   MEMBER("refused", is_preview ? preview_refusals(target, write) : VALUE_NONE)));
    return true;
}

static bool
fits_one_statement(const Layout *layout, Rows rows)
{
    size_t bytes = 0, most_params = layout->session->dialect->most_params;
    size_t widest = layout->table.width;
    for (size_t i = 0; i < layout->reference_count; i++)
        widest = MAX(widest, layout->references[i].key.count);
    for (size_t i = 0; i < rows.count; i++)
        bytes += rows.items[i]->bytes + widest * sizeof(uint32_t);
    return bytes <= MIN(STATEMENT_BYTES, layout->session->most_row_bytes ?: SIZE_MAX)
           && (!most_params || rows.count * widest <= most_params);
}

/* Sets `blame` if the rows were refused, and then gives a lone one its reason. */
static bool
try_together(const Layout *layout, Arena *kept, Rows rows, SqlBlame *blame, GError **error)
{
    Session *session = layout->session;
    g_autoptr(GError) refusal = NULL;
    if (!session_command(session, "SAVEPOINT tenon", error))
        return false;
    if (!attempt_write(layout, kept, rows, blame, &refusal)) {
        if (*blame == SQL_BLAMES_OTHER) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return false;
        }
        if (!session_command(session, "ROLLBACK TO SAVEPOINT tenon", error))
            return false;
        if (rows.count == 1 && *blame == SQL_BLAMES_NEIGHBOURS)
            rows.items[0]->obstacle = arena_strdup(kept, refusal->message);
        else if (rows.count == 1)
            row_reject(rows.items[0], arena_strdup(kept, refusal->message));
    }
    return session_command(session, "RELEASE SAVEPOINT tenon", error);
}

static bool
write_halving(const Layout *layout, Arena *kept, Rows rows, GError **error)
{
    if (rows.count == 1 || fits_one_statement(layout, rows)) {
        SqlBlame blame = SQL_BLAMES_OTHER;
        if (!try_together(layout, kept, rows, &blame, error))
            return false;
        if (blame == SQL_BLAMES_OTHER || rows.count == 1)
            return true;
    }
    size_t half = rows.count / 2;
    return write_halving(layout, kept, (Rows){ rows.items, half }, error)
           && write_halving(layout, kept, (Rows){ rows.items + half, rows.count - half }, error);
}

/* The first undecided row of each key. */
static void
gather_wave(Rows all, Rows *wave)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_int64_hash, g_int64_equal);
    wave->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        Row *row = all.items[i];
        if (row->verdict->kind == VERDICT_UNKNOWN && g_hash_table_add(keys, &row->key_digest))
            wave->items[wave->count++] = row;
    }
}

static bool
got_something_done(Rows wave)
{
    for (size_t i = 0; i < wave.count; i++) {
        if (wave.items[i]->verdict->kind != VERDICT_UNKNOWN)
            return true;
    }
    return false;
}

static void
give_up_on(const Layout *layout, Rows wave)
{
    for (size_t i = 0; i < wave.count; i++) {
        Row *row = wave.items[i];
        /* No row can have a key that refers to nothing. */
        if (row->lacks_key && (layout->is_removal || layout->action == ACTION_DELETE))
            row->verdict->kind = VERDICT_ACCEPTED;
        else
            row_reject(row, row->obstacle);
    }
}

static bool
write_in_waves(const Layout *layout, Write *write, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Rows all = rows_of_write(layout, arena, write);
    Rows wave = { arena_array(arena, Row *, all.count) };
    /* The first wave always has a second: what was in its way may be another writer's new row. */
    for (bool is_first = true; gather_wave(all, &wave), wave.count > 0; is_first = false) {
        if (!write_halving(layout, write->exchange.arena, wave, error))
            return false;
        if (!is_first && !got_something_done(wave))
            give_up_on(layout, wave);
    }
    return true;
}

static void
commit(Session *session, Exchange *exchange)
{
    FAULT_POINT("sql.before-commit");
    if (session_command(session, "COMMIT", &exchange->error)) {
        FAULT_POINT("sql.after-commit");
        return;
    }
    bool is_refused = session->dialect->blame(session->link) != SQL_BLAMES_OTHER;
    exchange->outcome = is_refused ? OUTCOME_REFUSED : OUTCOME_UNKNOWN;
    g_prefix_error(&exchange->error, "at COMMIT: ");
    session_disconnect(session);
}

void
sql_target_send(void *state, Write *write)
{
    Target *target = state;
    Session *session = &target->session;
    Exchange *exchange = &write->exchange;
    if (connect_and_look(target, &exchange->error)
        && session_command(session, session->dialect->begin, &exchange->error)
        && write_in_waves(&target->layout, write, &exchange->error))
        commit(session, exchange);
    else
        session_fail(session, exchange);
    exchange->done = true;
}
