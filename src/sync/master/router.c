#include "sync/master/router.h"

#include "sync/master/scope.h"

#define FOLLOWERS_A_PAGE "250"

struct Router {
    Postgres *reader, *writer;
    Capture *capture;
    Journal *journal;
    Departures *departures;
    Touched touched;
    bool more_chunks;
    Arena *arena;
    Deltas *chunk; /* by table */
};

static void
start_chunk(Router *router)
{
    const Source *source = &router->capture->source;
    arena_reset(router->arena);
    router->chunk = arena_array(router->arena, Deltas, source->count);
    for (size_t i = 0; i < source->count; i++)
        router->chunk[i] = deltas_new(router->arena, &source->tables[i]);
}

Router *
router_new(Postgres *reader, Postgres *writer, Capture *capture, Journal *journal)
{
    Router *router = g_new0(Router, 1);
    *router = (Router){ reader, writer, capture, journal, departures_new(writer, capture),
                        /* What the interrupted window touched is forgotten. */
                        .touched.everything = capture->interrupted, .arena = arena_new() };
    start_chunk(router);
    return router;
}

void
router_free(Router *router)
{
    departures_free(router->departures);
    arena_unref(router->arena);
    g_free(router->touched.bits);
    g_free(router);
}

static Deltas *
chunk_of(const Router *router, const SourceTable *table)
{
    return &router->chunk[table - router->capture->source.tables];
}

void
router_add(Router *router, const Logged *logged)
{
    deltas_add(router->arena, chunk_of(router, logged->layout->table), &router->touched, logged);
}

/* Selects `width` cells and the home of the rows whose cells from `first` on are among $1…. */
static const char *
select_rows(Arena *arena, const SourceTable *table, size_t width, size_t first, size_t count)
{
    return arena_printf(arena, "SELECT %s, %s FROM %s WHERE %s", scope_columns(arena, table, width),
                        scope_home(arena, table), scope_from(arena, table),
                        scope_among(arena, table, first, count));
}

static const Text *
image_at(Arena *arena, const SourceTable *table, const PGresult *rows, int row)
{
    Text *image = arena_array(arena, Text, table->width);
    for (size_t i = 0; i < table->width; i++)
        image[i] = result_text(rows, row, (int)i);
    return image;
}

static Parent *
parent_for(Arena *arena, GHashTable *parents, Text key, SqlArray *keys)
{
    Parent *parent = g_hash_table_lookup(parents, &key);
    if (!parent) {
        parent = arena_array(arena, Parent, 1);
        parent->key = key;
        g_hash_table_insert(parents, &parent->key, parent);
        sql_array_add(keys, key);
    }
    return parent;
}

static GHashTable *
find_parents(Router *router, Arena *arena, const Deltas *deltas, GError **error)
{
    const SourceTable *table = deltas->table;
    GHashTable *parents = key_table_new(arena);
    SqlArray *keys = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < deltas->list->len; i++) {
        const Delta *delta = deltas->list->pdata[i];
        for (const Homes *owner = delta->owners; owner; owner = owner->next)
            parent_for(arena, parents, owner->home, keys);
        if (delta->last && delta->last[table->owner].data)
            parent_for(arena, parents, delta->last[table->owner], keys);
    }
    /* By the follower's spelling of the key, which for a type such as citext is not the parent's.
     */
    const CatalogColumn *owner = table->columns[table->owner].catalog;
    /* An empty key stands for NULL too, and only a string can really be empty. */
    const char *key = owner->category == 'S' ? "g.\"tenon key\"" : "nullif(g.\"tenon key\", '')";
    const char *sql = arena_printf(
        arena, "SELECT g.*, %s FROM unnest($1) g (\"tenon key\") JOIN %s ON %s = %s::%s",
        scope_home(arena, table->via), scope_from(arena, table->via),
        scope_columns(arena, table->via, 1), key, owner->bare_type);
    const PGresult *rows =
        postgres_query(router->reader, arena, sql, PARAMS(param_array(keys)), error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        Parent *parent = parent_for(arena, parents, result_text(rows, i, 0), keys);
        parent->home = result_text(rows, i, 1);
        parent->exists = true;
    }
    return rows && departures_find(router->departures, arena, table->via, parents, error) ? parents
                                                                                          : NULL;
}

static void
place_by_parent(const Router *router, Arena *arena, const SourceTable *table, GHashTable *parents,
                Delta *delta)
{
    for (const Homes *owner = delta->owners; owner; owner = owner->next) {
        const Parent *parent = g_hash_table_lookup(parents, &owner->home);
        for (const Homes *left = parent->left; left; left = left->next)
            homes_add(arena, &delta->old_homes, left->home);
        /* An interrupted window may have taken the row to the parent's new home already. */
        if (!parent->left || router->capture->interrupted)
            homes_add(arena, &delta->old_homes, parent->home);
    }
    if (delta->final || !delta->last || !delta->last[table->owner].data)
        return;
    const Parent *parent = g_hash_table_lookup(parents, &delta->last[table->owner]);
    delta->home = parent->home;
    /* The parent's new home must not see a row that was gone before the parent came. */
    if (parent->left)
        delta->doubted = delta->shifted = true;
}

/* A cell as the tenant's ID: char(n) is padded, and no row may claim to be everyone's. */
static Text
tenant_in(const SourceTable *table, Text cell)
{
    if (table->owner == NOWHERE)
        return TEXT(EVERY_TENANT);
    while (cell.size > 0 && cell.data[cell.size - 1] == ' '
           && g_str_equal(table->columns[table->owner].catalog->bare_type, "bpchar"))
        cell.size--;
    return text_equal(cell, TEXT(EVERY_TENANT)) ? (Text){ 0 } : cell;
}

static void
place_by_column(Arena *arena, const SourceTable *table, Delta *delta)
{
    for (const Homes *owner = delta->owners; owner; owner = owner->next)
        homes_add(arena, &delta->old_homes, tenant_in(table, owner->home));
    if (delta->last)
        delta->home = tenant_in(table, delta->last[MAX(table->owner, 0)]);
}

/* Nothing in the master keeps a `key` from the definition from being used twice. */
static bool
must_be_read(const SourceTable *table, const Delta *delta)
{
    bool may_repeat = table->config->key.count > 0 && !delta->first;
    return delta->doubted || (delta->last && (table->config->where || may_repeat));
}

/* Rows in doubt, and those that a `where` must judge, take their final state from the table. */
static bool
read_again(Router *router, Arena *arena, const Deltas *deltas, GError **error)
{
    const SourceTable *table = deltas->table;
    SqlArray **keys = arena_array(arena, SqlArray *, table->key_count);
    for (size_t k = 0; k < table->key_count; k++)
        keys[k] = sql_array_new(arena, OF_TEXT);
    for (size_t i = 0; i < deltas->list->len; i++) {
        Delta *delta = deltas->list->pdata[i];
        if (delta->final || !must_be_read(table, delta))
            continue;
        for (size_t k = 0; k < table->key_count; k++)
            sql_array_add(keys[k], delta->sample[k]);
        delta->final = true;
        delta->last = NULL;
        delta->home = (Text){ 0 };
    }
    if (keys[0]->count == 0)
        return true;

    Param *params = arena_array(arena, Param, table->key_count);
    for (size_t k = 0; k < table->key_count; k++)
        params[k] = param_array(keys[k]);
    const PGresult *rows = postgres_query(
        router->reader, arena, select_rows(arena, table, table->width, 0, table->key_count),
        (Params){ params, table->key_count }, error);
    for (int i = 0; rows && i < PQntuples(rows); i++) {
        const Text *image = image_at(arena, table, rows, i);
        Text key = key_join(arena, image, table->key_count);
        Delta *delta = g_hash_table_lookup(deltas->by_key, &key);
        if (delta && delta->final && delta->last && table->config->key.count > 0)
            return fail(error, ERROR_FAILED, "several rows of %s have the key " TEXT_FORMAT,
                        table->catalog.name, TEXT_ARGS(key));
        if (delta && delta->final) {
            delta->last = image;
            delta->home = result_text(rows, i, (int)table->width);
        }
    }
    return rows != NULL;
}

/* A writer in the replica role skips foreign keys, and may bring a follower before its parent. */
static bool
has_orphan(const Deltas *deltas, GHashTable *parents)
{
    for (size_t i = 0; i < deltas->list->len; i++) {
        const Delta *delta = deltas->list->pdata[i];
        const Text *key = delta->last ? &delta->last[deltas->table->owner] : NULL;
        const Parent *parent = key && key->data ? g_hash_table_lookup(parents, key) : NULL;
        if (parent && !parent->exists && !parent->left)
            return true;
    }
    return false;
}

static bool
find_homes(Router *router, Arena *arena, const Deltas *deltas, GError **error)
{
    const SourceTable *table = deltas->table;
    GHashTable *parents = table->via ? find_parents(router, arena, deltas, error) : NULL;
    if (table->via && !parents)
        return false;
    if (table->via_is_strict && !router->capture->has_orphans && has_orphan(deltas, parents)
        && !capture_note_orphans(router->writer, router->capture, error))
        return false;
    for (size_t i = 0; i < deltas->list->len; i++) {
        if (parents)
            place_by_parent(router, arena, table, parents, deltas->list->pdata[i]);
        else
            place_by_column(arena, table, deltas->list->pdata[i]);
    }
    return read_again(router, arena, deltas, error);
}

static bool
send_image(Router *router, const SourceTable *table, const Delta *delta, GError **error)
{
    if (router->more_chunks)
        touched_add(&router->touched, table, delta);
    if (table->has_followers && delta->old_homes && (delta->shifted || !delta->last)
        && !departures_record(router->departures, table, delta->key, delta->old_homes, error))
        return false;
    if (!delta->home.data)
        return true;
    bool stays =
        delta->first && delta->old_homes && text_equal(delta->old_homes->home, delta->home);
    Event event = { table,          stays ? "update" : "create",
                    delta->last,    delta->passing,
                    delta->time,    delta->user,
                    delta->previous };
    return journal_add(router->journal, delta->home, &event, error);
}

static bool
send_deletes(Router *router, const Deltas *deltas, GError **error)
{
    for (size_t i = 0; i < deltas->list->len; i++) {
        const Delta *delta = deltas->list->pdata[i];
        Event event = { deltas->table, "delete", delta->sample, NULL, delta->time, delta->user };
        for (const Homes *old = delta->old_homes; old; old = old->next) {
            if (!text_equal(old->home, delta->home)
                && !journal_add(router->journal, old->home, &event, error))
                return false;
        }
    }
    return true;
}

static bool route(Router *router, Arena *arena, const Deltas *deltas, GError **error);

static bool
route_page(Router *router, Arena *arena, const SourceTable *table, const PGresult *rows,
           GError **error)
{
    Deltas page = deltas_new(arena, table);
    for (int i = 0; i < PQntuples(rows); i++) {
        const Text *image = image_at(arena, table, rows, i);
        Text key = key_join(arena, image, table->key_count);
        Delta *own = g_hash_table_lookup(chunk_of(router, table)->by_key, &key);
        if (!own)
            deltas_add_follower(arena, &page, image)->home =
                result_text(rows, i, (int)table->width);
        else if (own->owners)
            own->doubted = own->shifted = true;
    }
    return route(router, arena, &page, error) && send_deletes(router, &page, error);
}

/* Takes the rows of `table` along with their parents. */
static bool
route_followers(Router *router, Arena *arena, const Deltas *parents, const SourceTable *table,
                GError **error)
{
    SqlArray *keys = sql_array_new(arena, OF_TEXT);
    bool is_strict = table->via_is_strict && !router->capture->has_orphans;
    for (size_t i = 0; i < parents->list->len; i++) {
        const Delta *parent = parents->list->pdata[i];
        if (parent->shifted || (!is_strict && (!parent->first || !parent->last)))
            sql_array_add(keys, parent->sample[0]);
    }
    if (keys->count == 0)
        return true;
    const char *declare =
        arena_printf(arena, "DECLARE followers%d NO SCROLL CURSOR FOR %s", table->depth,
                     select_rows(arena, table, table->width, table->owner, 1));
    const char *fetch = arena_printf(arena, "FETCH " FOLLOWERS_A_PAGE " followers%d", table->depth);
    if (!postgres_query(router->reader, arena, declare, PARAMS(param_array(keys)), error))
        return false;
    for (bool more = true; more;) {
        g_autoptr(Arena) page = arena_new();
        const PGresult *rows = postgres_script(router->reader, page, fetch, error);
        if (!rows || !route_page(router, page, table, rows, error))
            return false;
        more = PQntuples(rows) > 0;
    }
    return postgres_script(router->reader, arena,
                           arena_printf(arena, "CLOSE followers%d", table->depth), error);
}

static bool
route(Router *router, Arena *arena, const Deltas *deltas, GError **error)
{
    const Source *source = &router->capture->source;
    if (deltas->list->len == 0)
        return true;
    if (!find_homes(router, arena, deltas, error))
        return false;
    for (size_t i = 0; i < deltas->list->len; i++) {
        if (!send_image(router, deltas->table, deltas->list->pdata[i], error))
            return false;
    }
    for (size_t i = 0; i < source->count; i++) {
        if (source->tables[i].via == deltas->table
            && !route_followers(router, arena, deltas, &source->tables[i], error))
            return false;
    }
    return true;
}

static void
drop_void(Router *router, const Deltas *deltas)
{
    size_t kept = 0;
    for (size_t i = 0; i < deltas->list->len; i++) {
        Delta *delta = deltas->list->pdata[i];
        if (!delta_is_void(deltas->table, delta))
            deltas->list->pdata[kept++] = delta;
        else if (router->more_chunks)
            touched_add(&router->touched, deltas->table, delta);
    }
    g_ptr_array_set_size(deltas->list, (int)kept);
}

bool
router_flush(Router *router, bool window_ends, GError **error)
{
    size_t count = router->capture->source.count;
    router->more_chunks = !window_ends;
    for (size_t i = 0; i < count; i++) {
        drop_void(router, &router->chunk[i]);
        if (!route(router, router->arena, &router->chunk[i], error))
            return false;
    }
    for (size_t i = count; i-- > 0;) {
        if (!send_deletes(router, &router->chunk[i], error))
            return false;
    }
    start_chunk(router);
    return departures_end_chunk(router->departures, window_ends, error)
           && journal_flush(router->journal, window_ends, error);
}
