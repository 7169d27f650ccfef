/* A lease is a document that its holder renews. Another may take it once it is `term` old by the
 * server's clock; the holder trusts it for a little less by its own. What must be exact, a ledger's
 * commit, is fenced besides. */

#include "base/lock.h"
#include "store/mongo/deployment.h"

static const Micros term = 10 * SECOND;
static const Micros trusted_for = 9 * SECOND;
static const Micros renewal_interval = 2 * SECOND;

struct Lease {
    LeaseBase base;
    Leases *leases;
    int64_t token;
    bson_t *key;
    _Atomic Micros trusted_until; /* 0 once it is lost */
};

struct Leases {
    Store *store;
    Pool *pool; /* of its own, so that no other work delays a renewal */
    pthread_mutex_t lock;
    Task *renewal;
    GHashTable *held; /* by token */
};

static Place
place_of(const Leases *leases)
{
    return control_place(leases->store, "tenon_leases");
}

Leases *
leases_new(Store *store)
{
    Leases *leases = g_new(Leases, 1);
    *leases =
        (Leases){ store, pool_new("lease", (PoolLimits){ 1, 1, 1 }), PTHREAD_MUTEX_INITIALIZER,
                  .held = g_hash_table_new(g_int64_hash, g_int64_equal) };
    return leases;
}

void
leases_free(Leases *leases)
{
    task_remove(leases->renewal);
    pool_free(leases->pool);
    g_hash_table_unref(leases->held);
    g_free(leases);
}

static GArray *
held_tokens(Leases *leases)
{
    GArray *tokens = g_array_new(false, false, sizeof(int64_t));
    LOCKED(&leases->lock);
    GHashTableIter all;
    void *token = NULL;
    for (g_hash_table_iter_init(&all, leases->held); g_hash_table_iter_next(&all, &token, NULL);)
        g_array_append_vals(tokens, token, 1);
    return tokens;
}

static void
renew_all(Leases *leases)
{
    Micros began = clock_monotonic();
    g_autoptr(GArray) tokens = held_tokens(leases);
    g_autoptr(bson_t) list = bson_new();
    for (guint i = 0; i < tokens->len; i++)
        put_nonzero(list, INDEX_KEY(i), g_array_index(tokens, int64_t, i));
    g_autoptr(bson_t) ours = BCON_NEW("token", "{", "$in", BCON_ARRAY(list), "}");
    g_autoptr(Arena) arena = arena_new();
    Found kept;
    if (tokens->len == 0
        || !client_update(place_of(leases),
                          BCON_NEW("q", BCON_DOCUMENT(ours), "u", "{", "$currentDate", "{",
                                   "renewed_at", BCON_BOOL(true), "}", "}", "multi",
                                   BCON_BOOL(true)),
                          DURABLE, NULL, NULL)
        || !client_find(place_of(leases), arena, bson_copy(ours),
                        BCON_NEW("projection", "{", "token", BCON_INT32(1), "}"), &kept, NULL))
        return;

    LOCKED(&leases->lock);
    for (size_t i = 0; i < kept.count; i++) {
        Lease *lease =
            g_hash_table_lookup(leases->held, &(int64_t){ get_integer(kept.items[i], "token") });
        if (lease)
            lease->trusted_until = MAX(lease->trusted_until, began + trusted_for);
    }
    for (guint i = 0; i < tokens->len; i++) {
        Lease *lease = g_hash_table_lookup(leases->held, &g_array_index(tokens, int64_t, i));
        if (lease && lease->trusted_until < began + trusted_for)
            lease->trusted_until = 0;
    }
}

static Micros
renew_step(void *leases)
{
    Micros began = clock_monotonic();
    renew_all(leases);
    return began + renewal_interval;
}

static bool
read_holder(const Lease *lease, Arena *arena, Text *holder, GError **error)
{
    return client_get(place_of(lease->leases), arena, bson_copy(lease->key),
                      BCON_NEW("projection", "{", "token", BCON_INT32(1), "space", BCON_INT32(1),
                               "pid", BCON_INT32(1), "renewed_at", BCON_INT32(1), "age_ms", "{",
                               "$subtract", "[", "$$NOW", "$renewed_at", "]", "}", "}"),
                      holder, error);
}

/* Only from the holder as it was read. Its own token matches too, for a request that is repeated.
 */
static bool
take(const Lease *lease, Text holder, int64_t *matched, GError **error)
{
    bson_iter_t renewed;
    int64_t renewed_at =
        field_find(&renewed, holder, "renewed_at") ? bson_iter_date_time(&renewed) : 0;
    g_autoptr(bson_t) filter = bson_copy(lease->key);
    BCON_APPEND(filter, "$or", "[", "{", "token", BCON_INT64(lease->token), "}", "{", "token",
                BCON_INT64(get_integer(holder, "token")), "renewed_at", BCON_DATE_TIME(renewed_at),
                "}", "]");
    g_autoptr(bson_t) fields = BCON_NEW("token", BCON_INT64(lease->token));
    holder_put(fields);
    return client_update(place_of(lease->leases),
                         BCON_NEW("q", BCON_DOCUMENT(filter), "u", "{", "$set",
                                  BCON_DOCUMENT(fields), "$currentDate", "{", "renewed_at",
                                  BCON_BOOL(true), "}", "}", "upsert", BCON_BOOL(true)),
                         DURABLE, matched, error);
}

static void
lease_free(Lease *lease)
{
    bson_destroy(lease->key);
    g_free(lease);
}

Lease *
mongo_store_lease(Store *store, DocumentKey key, GError **error)
{
    if (!deployment_check(store, TO_WRITE, error))
        return NULL;
    Leases *leases = store->leases;
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){ { &mongo_backend },
                      leases,
                      random_token(),
                      filter_by_key(key),
                      clock_monotonic() + trusted_for };
    g_autoptr(Arena) arena = arena_new();
    Text holder;
    int64_t matched = 0;
    bool ok = read_holder(lease, arena, &holder, error);
    if (ok
        && (!holder.data || get_integer(holder, "age_ms") * MILLISECOND >= term
            || holder_has_died(holder)))
        ok = take(lease, holder, &matched, error);
    if (matched == 0) {
        if (ok)
            lease_refuse(key, error);
        lease_free(lease);
        return NULL;
    }
    LOCKED(&leases->lock);
    g_hash_table_insert(leases->held, &lease->token, lease);
    leases->renewal = leases->renewal ?: pool_add(leases->pool, renew_step, leases, NULL, NULL);
    return lease;
}

bool
mongo_lease_is_held(const Lease *lease)
{
    if (lease->trusted_until != 0 && lease->trusted_until <= clock_monotonic())
        renew_all(lease->leases);
    return lease->trusted_until > clock_monotonic();
}

void
mongo_lease_release(Lease *lease)
{
    pthread_mutex_lock(&lease->leases->lock);
    g_hash_table_remove(lease->leases->held, &lease->token);
    pthread_mutex_unlock(&lease->leases->lock);
    /* If this fails, it runs out. */
    BSON_APPEND_INT64(lease->key, "token", lease->token);
    client_delete(place_of(lease->leases), bson_copy(lease->key), DURABLE, NULL);
    lease_free(lease);
}
