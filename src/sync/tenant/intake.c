#include "sync/tenant/intake.h"

#include "base/fault.h"
#include "data/json.h"
#include "sync/tenant/id_cache.h"
#include "sync/tenant/sweep.h"

typedef struct {
    const char *id, *reason;
    Text payload;
} Rejection;

/* What one transaction is to do. */
typedef struct {
    Arena *arena;
    Position position;
    Stage stage;
    ChangeSet changes;
    GString *seen;
    GPtrArray *rejections;
    Change *external;
    bool due;
    size_t events;
} Batch;

bool
intake_refresh(Tenant *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Books books;
    if (!books_open(tenant->database, arena, tenant->config, tenant->instance, &books, error))
        return false;
    if (g_strcmp0(books.shape, tenant->books.shape) != 0)
        g_clear_pointer(&tenant->binding, binding_free);
    arena_unref(tenant->books_arena);
    tenant->books_arena = g_steal_pointer(&arena);
    tenant->books = books;
    tenant->counts_are_stale = true;
    return parked_look_ahead(tenant->database, tenant->config->name, books.stage, &tenant->outlook,
                             error);
}

bool
intake_bind(Tenant *tenant, GError **error)
{
    const Books *books = &tenant->books;
    bool current = false;
    if (tenant->binding && !binding_check(tenant->binding, tenant->database, &current, error))
        return false;
    if (!current && books->shape) {
        g_autoptr(Arena) arena = arena_new();
        Value shape;
        g_clear_pointer(&tenant->binding, binding_free);
        if (!json_read(arena, text_of(books->shape), &shape, error))
            return false;
        tenant->binding =
            binding_new(tenant->database, tenant->config, shape, books->written, true, error);
        if (!tenant->binding)
            return false;
    }
    /* A column that the tenant has gained, or that has a new name, has yet to be filled, and so has
     * a table that it has truncated or made anew. */
    if (!tenant->binding || books->position.number == OFF_JOURNAL
        || g_strcmp0(tenant->binding->written, books->written) == 0)
        return true;
    return books_ask_for_load(tenant->database, tenant->config, tenant->instance, (Reload){ 0 },
                              error)
           && intake_refresh(tenant, error);
}

static Batch
batch_new(Arena *arena, const Tenant *tenant)
{
    return (Batch){ arena,
                    tenant->books.position,
                    tenant->books.stage,
                    tenant->binding ? change_set_new(arena, tenant->binding)
                                    : (ChangeSet){ list_new(arena) },
                    sql_buffer(arena, ""),
                    list_new(arena) };
}

static void
reject(Batch *batch, const Entry *entry, Text payload, const char *reason)
{
    Arena *arena = batch->arena;
    Rejection *rejection = arena_array(arena, Rejection, 1);
    Text id = entry_id_text(arena, entry->id);
    *rejection =
        (Rejection){ arena_printf(arena, "entry_%s_%u", id.data, batch->rejections->len),
                     arena_printf(arena, "stream entry %s was refused: %s", id.data, reason),
                     payload };
    g_ptr_array_add(batch->rejections, rejection);
}

static bool
write_batch(Tenant *tenant, const Batch *batch, Apply *apply, GError **error)
{
    const char *sync = tenant->config->name;
    GPtrArray *changes =
        batch->due || batch->external ? list_new(batch->arena) : batch->changes.list;
    Change *external = batch->external;
    if (!postgres_script(tenant->database, batch->arena, "BEGIN", error)
        || !books_move(tenant->database, sync, tenant->books.position, batch->position,
                       batch->stage, error)
        || (batch->seen->len > 0
            && !sweep_note(tenant->database, text_of_buffer(batch->seen), error))
        || (batch->due && !parked_due(apply, changes, error))
        || (external && !parked_admit(apply, &external, error)))
        return false;
    if (external)
        g_ptr_array_add(changes, external);
    for (size_t i = 0; i < batch->rejections->len; i++) {
        const Rejection *rejection = batch->rejections->pdata[i];
        apply->parked_changed = true;
        if (!parked_reject(tenant->database, sync, rejection->id, rejection->payload,
                           rejection->reason, error))
            return false;
    }
    if ((changes->len > 0 && !apply_changes(apply, changes, error))
        || (apply->needs_load
            && !books_move(tenant->database, sync, batch->position, position_new(OFF_JOURNAL),
                           batch->stage, error)))
        return false;
    FAULT_POINT("apply.before-commit");
    return postgres_script(tenant->database, batch->arena, "COMMIT", error);
}

void
intake_forget_ids(Tenant *tenant)
{
    if (tenant->binding)
        g_clear_pointer(&tenant->binding->ids, id_cache_free);
}

static bool
prepare_ids(Tenant *tenant, const Batch *batch, GError **error)
{
    Binding *binding = tenant->binding;
    if (!binding)
        return true;
    if (!binding->ids)
        binding->ids = id_cache_new(binding->shape.count);
    return id_cache_prepare(binding->ids, tenant->database, binding, batch->changes.list->len,
                            error);
}

/* Nearly every batch goes in as it is, so the first try takes no precautions. */
static bool
commit_batch(Tenant *tenant, const Batch *batch, GError **error)
{
    const Apply plan = { tenant->database, batch->arena, tenant->binding, batch->stage,
                         .has_parked = tenant->outlook.any };
    Apply apply = plan;
    g_autoptr(GError) failure = NULL;
    if (!prepare_ids(tenant, batch, error))
        return false;
    if (!write_batch(tenant, batch, &apply, &failure)) {
        intake_forget_ids(tenant);
        if (!apply.refused && !postgres_refused_data(tenant->database)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        apply = plan;
        apply.cautious = true;
        if (!postgres_script(tenant->database, batch->arena, "ROLLBACK", error)
            || !write_batch(tenant, batch, &apply, error))
            return false;
    }
    FAULT_POINT("apply.after-commit");
    bool restaged = batch->stage != tenant->books.stage;
    tenant->books.position = batch->position;
    tenant->books.stage = batch->stage;
    tenant->events += batch->events;
    tenant->commits++;
    tenant->counts_are_stale |= apply.parked_changed;
    if (apply.needs_load)
        return intake_refresh(tenant, error);
    return !(apply.parked_changed || batch->due || (restaged && tenant->outlook.any))
           || parked_look_ahead(tenant->database, tenant->config->name, batch->stage,
                                &tenant->outlook, error);
}

/* Commits the batch if it holds anything, and starts the next. */
static bool
flush(Tenant *tenant, Batch *batch, GError **error)
{
    bool is_empty = position_equal(batch->position, tenant->books.position) && !batch->external
                    && batch->rejections->len == 0;
    if (is_empty)
        return true;
    if (!commit_batch(tenant, batch, error))
        return false;
    arena_reset(batch->arena);
    *batch = batch_new(batch->arena, tenant);
    return true;
}

bool
intake_due(Tenant *tenant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Batch batch = batch_new(arena, tenant);
    batch.due = true;
    return commit_batch(tenant, &batch, error);
}

static bool
is_ours(const Tenant *tenant, Value event)
{
    return text_equal(value_as_text(value_get(event, "tenantId")),
                      text_of(tenant->instance->tenant));
}

static void
add_event(Tenant *tenant, Batch *batch, const Entry *entry, Value event)
{
    g_autoptr(GError) fault = NULL;
    Change *change = change_read(batch->arena, tenant->binding, event, false, &fault);
    if (change)
        change_set_add(&batch->changes, change);
    else
        reject(batch, entry, json_text(batch->arena, event), fault->message);
    if (batch->stage == STAGE_LOADING) {
        copy_append_field(batch->seen, value_as_text(value_get(event, "entityType")));
        copy_append_field(batch->seen, change ? change->key : (Text){ 0 });
        copy_end_row(batch->seen);
    }
    batch->events++;
}

static bool
add_events(Tenant *tenant, Batch *batch, const Entry *entry, Position position, GError **error)
{
    g_autoptr(GError) fault = NULL;
    Value events;
    if (!tenant->binding) {
        if (!intake_bind(tenant, error))
            return false;
        if (!tenant->binding || !position_equal(tenant->books.position, batch->position))
            return true;
        batch->changes = change_set_new(batch->arena, tenant->binding);
    }
    /* The position stays, so the publisher sends what really comes next. */
    if (!json_read(batch->arena, entry->fields[FIELD_EVENTS], &events, &fault)
        || events.kind != VALUE_LIST) {
        reject(batch, entry, entry->fields[FIELD_EVENTS], "\"events\" is not a JSON array");
        return true;
    }
    if (batch->stage < STAGE_LOADING)
        batch->stage =
            text_equal(entry->fields[FIELD_KIND], TEXT(KIND_PART)) ? STAGE_PARTWAY : STAGE_SETTLED;
    batch->position = position;
    for (size_t i = 0; i < events.size; i++)
        add_event(tenant, batch, entry, events.items[i]);
    return true;
}

static bool
begin_load(Tenant *tenant, Arena *arena, Value about, Position position, GError **error)
{
    Postgres *database = tenant->database;
    const Books *books = &tenant->books;
    const char *sync = value_as_text(value_get(about, "sync")).data;
    if (g_strcmp0(sync, tenant->config->name) != 0)
        return fail(error, ERROR_CONFLICT, "the stream carries the sync \"%s\"", sync ? sync : "");
    /* Again, now that the master is known to be set up: this database must not be it. */
    if (!intake_refresh(tenant, error)
        || !books_check_master(books, value_as_text(value_get(about, "master")).data, error))
        return false;
    g_autoptr(Binding) binding = binding_new(database, tenant->config, value_get(about, "shape"),
                                             books->written, true, error);
    Stage stage = STAGE_LOADING;
    if (!binding || !postgres_script(database, arena, "BEGIN", error)
        || !sweep_begin(database, binding, about, &stage, error)
        || !books_move(database, sync, books->position, position, stage, error)
        || !postgres_script(database, arena, "COMMIT", error))
        return false;
    FAULT_POINT("apply.load-begun");
    bool is_first = !books->shape;
    if (!intake_refresh(tenant, error))
        return false;
    if (is_first)
        binding_warn(binding, tenant->instance->id);
    g_clear_pointer(&tenant->binding, binding_free);
    tenant->binding = g_steal_pointer(&binding);
    return true;
}

static bool
end_load(Tenant *tenant, Arena *arena, Value about, Position position, GError **error)
{
    Postgres *database = tenant->database;
    bool complete = true;
    if (!intake_bind(tenant, error) || !postgres_script(database, arena, "BEGIN", error)
        || (tenant->books.stage == STAGE_LOADING
            && !sweep_end(database, tenant->binding, value_get(about, "counts"), &complete, error))
        || !books_move(database, tenant->config->name, tenant->books.position,
                       complete ? position : position_new(OFF_JOURNAL),
                       complete ? STAGE_SETTLED : STAGE_LOADING, error))
        return false;
    FAULT_POINT("apply.before-sweep-commit");
    return postgres_script(database, arena, "COMMIT", error) && intake_refresh(tenant, error)
           && intake_bind(tenant, error);
}

static bool
take_load_mark(Tenant *tenant, Batch *batch, const Entry *entry, Position position, GError **error)
{
    Position follows = batch->position;
    Value about;
    if (!flush(tenant, batch, error)
        || !json_read(batch->arena, entry->fields[FIELD_LOAD], &about, error))
        return false;
    bool begins = text_equal(entry->fields[FIELD_KIND], TEXT(KIND_LOAD_BEGIN));
    if (position_equal(follows, tenant->books.position)
        && !(begins ? begin_load : end_load)(tenant, batch->arena, about, position, error))
        return false;
    tenant->commits++;
    *batch = batch_new(batch->arena, tenant);
    return true;
}

static bool
take_published(Tenant *tenant, Batch *batch, const Entry *entry, GError **error)
{
    Position follows, position;
    int64_t format = 0;
    if (!value_as_integer(value_text(entry->fields[FIELD_FORMAT]), &format)
        || !format_is_known(format, "a stream entry", error)
        || !position_parse(entry->fields[FIELD_FOLLOWS], &follows)
        || !position_parse(entry->fields[FIELD_POSITION], &position)) {
        if (format <= SYNC_FORMAT)
            reject(batch, entry, (Text){ 0 },
                   "it has no field \"event\", and is not the publisher's");
        return format <= SYNC_FORMAT;
    }
    if (!position_equal(follows, batch->position))
        return true;
    return entry->fields[FIELD_LOAD].data ? take_load_mark(tenant, batch, entry, position, error)
                                          : add_events(tenant, batch, entry, position, error);
}

/* Each has a transaction to itself, in its place among the publisher's entries. */
static bool
take_external(Tenant *tenant, Batch *batch, const Entry *entry, GError **error)
{
    g_autoptr(GError) fault = NULL;
    Text payload = entry->fields[FIELD_EVENT];
    Value event;
    if (!flush(tenant, batch, error))
        return false;
    if (!json_read(batch->arena, payload, &event, &fault) || event.kind != VALUE_OBJECT)
        reject(batch, entry, payload, "it has no field \"event\" that holds a JSON object");
    else if (!is_ours(tenant, event))
        reject(batch, entry, (Text){ 0 }, "its \"tenantId\" is not this tenant's");
    else if (!(batch->external = change_read(batch->arena, tenant->binding, event, true, &fault)))
        reject(batch, entry, payload, fault->message);
    batch->events++;
    return flush(tenant, batch, error);
}

bool
intake_takes_events(const Tenant *tenant)
{
    return tenant->binding && !books_loading(&tenant->books);
}

bool
intake_entries(Tenant *tenant, Entries entries, GArray *done, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Batch batch = batch_new(arena, tenant);
    bool ok = true;
    for (size_t i = 0; i < entries.count; i++) {
        const Entry *entry = &entries.items[i];
        if (entry->fields[FIELD_EVENT].data) {
            tenant->defers |= !ok || !intake_takes_events(tenant);
            ok = ok && (tenant->defers || take_external(tenant, &batch, entry, error));
            tenant->defers |= !ok;
            if (tenant->defers)
                continue;
        } else if (ok && entry_size(entry) > 0) {
            ok = take_published(tenant, &batch, entry, error);
        }
        g_array_append_val(done, entry->id);
    }
    return ok && flush(tenant, &batch, error);
}
