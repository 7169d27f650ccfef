#include "api/throttle.h"

#include "base/clock.h"
#include "base/lock.h"
#include "ops/caller.h"

enum { FEWEST_SWEPT = 1024 };

static const struct {
    bool by_address, by_name;
    int tries;   /* at once */
    Micros rest; /* for each one more */
} limits[] = {
    { true, true, 5, 30 * SECOND },
    { true, false, 20, 3 * SECOND },
    { false, true, 30, 10 * SECOND },
};

enum { LIMITS = G_N_ELEMENTS(limits) };

struct Throttle {
    pthread_mutex_t lock;
    GHashTable *rested_at; /* when each will have all its tries again */
    guint sweep_at;
};

Throttle *
throttle_new(void)
{
    Throttle *throttle = g_new(Throttle, 1);
    *throttle =
        (Throttle){ PTHREAD_MUTEX_INITIALIZER,
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), FEWEST_SWEPT };
    return throttle;
}

void
throttle_free(Throttle *throttle)
{
    g_hash_table_unref(throttle->rested_at);
    g_free(throttle);
}

static gboolean
has_rested(void *key G_GNUC_UNUSED, void *rested_at, void *unused G_GNUC_UNUSED)
{
    return *(Micros *)rested_at <= clock_monotonic();
}

static Micros *
account(Throttle *throttle, size_t limit, const char *address, const char *name)
{
    g_autofree char *key =
        g_strdup_printf("%zu %s %.64s", limit, limits[limit].by_address ? address : "",
                        limits[limit].by_name ? name : "");
    Micros *rested_at = g_hash_table_lookup(throttle->rested_at, key);
    if (!rested_at)
        g_hash_table_insert(throttle->rested_at, g_steal_pointer(&key),
                            rested_at = g_new0(Micros, 1));
    *rested_at = MAX(*rested_at, clock_monotonic());
    return rested_at;
}

bool
throttle_take(Throttle *throttle, const char *address, const char *name, GError **error)
{
    LOCKED(&throttle->lock);
    if (g_hash_table_size(throttle->rested_at) >= throttle->sweep_at) {
        g_hash_table_foreach_remove(throttle->rested_at, has_rested, NULL);
        throttle->sweep_at = MAX(2 * g_hash_table_size(throttle->rested_at), FEWEST_SWEPT);
    }
    Micros wait = 0;
    for (size_t i = 0; i < LIMITS; i++) {
        Micros free_at =
            *account(throttle, i, address, name) - (limits[i].tries - 1) * limits[i].rest;
        wait = MAX(wait, free_at - clock_monotonic());
    }
    if (wait > 0)
        return refuse(error, CALLER_TOO_FAST, "too many wrong tries: wait %d seconds",
                      (int)(wait / SECOND) + 1);
    for (size_t i = 0; i < LIMITS; i++)
        *account(throttle, i, address, name) += limits[i].rest;
    return true;
}

void
throttle_give_back(Throttle *throttle, const char *address, const char *name)
{
    LOCKED(&throttle->lock);
    for (size_t i = 0; i < LIMITS; i++)
        *account(throttle, i, address, name) -= limits[i].rest;
}
