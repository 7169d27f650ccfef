#include "ops/alert/keeper.h"

#include "sync/catalog.h"

#define BOOK_TABLE "tenon.\"alertBook\""

/* Apart from the tenant's, so that an alert which is narrowed inherits no other tenant's news. */
static DocumentKey
book_key(const Definition *alert)
{
    return (DocumentKey){ alert_sees_all(alert) ? "" : alert->tenant, "alert_book", alert->name };
}

static bool
read_book(Keeper *keeper, Arena *arena, Text json, GError **error)
{
    if (!book_read(arena, json, &keeper->book, error))
        return false;
    keeper->saved = book_write(&keeper->book);
    return true;
}

bool
keeper_peek(Store *store, Arena *arena, const Definition *alert, Book *book, GError **error)
{
    Document document;
    return store_get(store, arena, book_key(alert), LATEST_VERSION, &document, error)
           && book_read(arena, document.body, book, error);
}

bool
keeper_open(Keeper *keeper, Store *store, Arena *arena, const Definition *alert, GError **error)
{
    *keeper = (Keeper){ store, store_lease(store, book_key(alert), error), .key = book_key(alert) };
    Document document;
    if (!keeper->lease || !store_get(store, arena, keeper->key, LATEST_VERSION, &document, error))
        return false;
    keeper->version = document.version;
    return read_book(keeper, arena, document.body, error);
}

bool
keeper_open_in(Keeper *keeper, Postgres *database, const char *sync, Arena *arena,
               const Definition *alert, GError **error)
{
    const char *name = arena_printf(arena, "%s/%s/%s", sync, alert->tenant, alert->name);
    *keeper = (Keeper){ .database = database, .key.name = name };
    bool is_taken = false;
    if (!catalog_try_lock(database, "alert", name, &is_taken, error))
        return false;
    if (!is_taken)
        return fail(error, ERROR_CONFLICT, "another receiver is looking");
    const PGresult *row =
        postgres_script(database, arena,
                        "SET client_min_messages = warning; CREATE TABLE IF NOT EXISTS " BOOK_TABLE
                        " (name text PRIMARY KEY, book text NOT NULL)",
                        error)
            ? postgres_query(database, arena,
                             "SELECT (SELECT book FROM " BOOK_TABLE " WHERE name = $1)",
                             PARAMS(param_string(name)), error)
            : NULL;
    return row && read_book(keeper, arena, text_of(result_string(row, 0, 0)), error);
}

bool
keeper_save(Keeper *keeper, GError **error)
{
    Text json = book_write(&keeper->book);
    if (text_equal(json, keeper->saved))
        return true;
    keeper->saved = json;
    if (!keeper->database)
        return store_put(keeper->store, keeper->key, keeper->version++, json, DROP_HISTORY, error);
    return postgres_query(keeper->database, keeper->book.arena,
                          "INSERT INTO " BOOK_TABLE " VALUES ($1, $2)"
                          " ON CONFLICT (name) DO UPDATE SET book = excluded.book",
                          PARAMS(param_string(keeper->key.name), param_string(json.data)), error);
}

void
keeper_close(Keeper *keeper)
{
    g_clear_pointer(&keeper->lease, lease_release);
}
