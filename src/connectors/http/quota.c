/* The document is { "format": 1, "held_until": T, "spent": [{ "until": T, "count": N }, …] }, with
 * wall-clock microseconds. A request counts until a whole span after it was allowed, so no span,
 * wherever the server starts it, holds more than the quota. To keep writes few, a fast quota is
 * taken a slice at a time, and entries that end close together are merged. */
#include "connectors/http/quota.h"

#include "data/json.h"

enum { FORMAT = 1, ENTRIES_PER_SPAN = 32 };

#define SLICE (50 * MILLISECOND)
/* For a request that reaches the server later than the one that follows it by a span. */
#define TRAVEL (50 * MILLISECOND)
#define LOOK_INTERVAL (10 * MILLISECOND)

struct Quota {
    Store *store;
    DocumentKey key;
    QuotaConfig config;
    bool is_read_only;
    Micros held_until, looked_at;
    int64_t slice, permits; /* taken, and left of that */
    Micros permits_until;
    int throttles; /* in a row */
};

typedef struct {
    int64_t version;
    Micros held_until;
    Value spent;
} State;

Quota *
quota_of(HttpEndpoint *endpoint, const char *origin)
{
    if (endpoint->quota)
        return endpoint->quota;
    const ConnectorContext *context = endpoint->context;
    const char *name = endpoint->connection
                           ?: arena_printf(endpoint->arena, "%016" G_GINT64_MODIFIER "x",
                                           value_digest(value_string(origin)));
    endpoint->quota = arena_array(endpoint->arena, Quota, 1);
    *endpoint->quota = (Quota){
        .store = context->store,
        .key = { context->tenant, "quota", name },
        .config =
            endpoint->access->quota ? *endpoint->access->quota : (QuotaConfig){ .pause = SECOND },
        .is_read_only = context->is_preview,
    };
    return endpoint->quota;
}

static bool
load(Quota *quota, Arena *arena, State *state, GError **error)
{
    Document document;
    Value body = VALUE_NONE;
    if (!store_get(quota->store, arena, quota->key, LATEST_VERSION, &document, error)
        || (document.version && !json_read(arena, document.body, &body, error)))
        return false;
    if (value_get_integer(body, "format", FORMAT) != FORMAT)
        return fail(error, ERROR_FAILED, "the quota's state was saved by a later release");
    *state = (State){ document.version, value_get_integer(body, "held_until", 0),
                      value_get(body, "spent") };
    quota->held_until = MAX(quota->held_until, state->held_until);
    quota->looked_at = clock_monotonic();
    return true;
}

/* `saved` is false when another saved first. */
static bool
save(const Quota *quota, Arena *arena, const State *state, bool *saved, GError **error)
{
    Value body = value_object_of(arena, MEMBER("format", value_integer(arena, FORMAT)),
                                 MEMBER("held_until", value_integer(arena, quota->held_until)),
                                 MEMBER("spent", state->spent));
    g_autoptr(GError) failure = NULL;
    *saved = quota->is_read_only
             || store_put(quota->store, quota->key, state->version, json_text(arena, body),
                          DROP_HISTORY, &failure);
    if (*saved || error_is(failure, ERROR_CONFLICT))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* Enters up to `wanted` of what is left in `state`, and returns how many; or 0, and sets `wait`. */
static int64_t
spend(const QuotaConfig *config, Arena *arena, State *state, int64_t wanted, Micros now,
      Micros *wait)
{
    Micros step = config->per / ENTRIES_PER_SPAN;
    Micros until = (now + SLICE + TRAVEL + config->per) / step * step + step;
    int64_t left = config->requests;
    int64_t merged = 0;
    Micros soonest = until;
    Builder spent = { arena };
    for (size_t i = 0; i < state->spent.size; i++) {
        Value entry = state->spent.items[i];
        Micros ends = value_get_integer(entry, "until", 0);
        int64_t count = value_get_integer(entry, "count", 0);
        /* One that ends much later was made under another span, or before the clock was set back.
         */
        if (ends <= now || ends > until + MINUTE)
            continue;
        left -= count;
        soonest = MIN(soonest, ends);
        if (ends == until)
            merged += count;
        else
            builder_add(&spent, entry);
    }
    if (left <= 0) {
        *wait = soonest - now;
        return 0;
    }
    int64_t taken = CLAMP(MIN(wanted, config->requests * SLICE / config->per), 1, left);
    builder_add(&spent, value_object_of(arena, MEMBER("until", value_integer(arena, until)),
                                        MEMBER("count", value_integer(arena, merged + taken))));
    state->spent = builder_list(&spent);
    return taken;
}

static bool
take_slice(Quota *quota, Micros *wait, GError **error)
{
    /* What goes unused is lost to the other flows, so a slice follows the last one's use. */
    int64_t used = quota->slice - quota->permits;
    int64_t wanted = clock_wall() <= quota->permits_until ? 2 * used : used;
    g_autoptr(Arena) arena = arena_new();
    for (bool saved = false; !saved;) {
        State state;
        if (!load(quota, arena, &state, error))
            return false;
        Micros now = clock_wall();
        int64_t taken = spend(&quota->config, arena, &state, wanted, now, wait);
        if (taken == 0)
            return true;
        if (!save(quota, arena, &state, &saved, error))
            return false;
        quota->slice = quota->permits = saved ? taken : 0;
        quota->permits_until = now + SLICE;
    }
    return true;
}

bool
quota_take(Quota *quota, Micros *wait, GError **error)
{
    if (clock_monotonic() - quota->looked_at >= LOOK_INTERVAL) {
        g_autoptr(Arena) arena = arena_new();
        State state;
        if (!load(quota, arena, &state, error))
            return false;
    }
    Micros now = clock_wall();
    *wait = MAX(0, quota->held_until - now);
    if (*wait || !quota->config.requests)
        return true;
    if ((quota->permits <= 0 || now > quota->permits_until) && !take_slice(quota, wait, error))
        return false;
    quota->permits -= !*wait;
    return true;
}

bool
quota_hold(Quota *quota, Micros asked, Micros *wait, GError **error)
{
    Micros now = clock_wall();
    /* Requests that were under way together meet one throttle. */
    quota->throttles += now >= quota->held_until;
    Micros pause = quota->config.pause;
    Micros hold = asked ?: backoff_delay(quota->throttles, pause, MAX(pause, MINUTE));
    quota->held_until = MAX(quota->held_until, now + hold);

    g_autoptr(Arena) arena = arena_new();
    for (bool saved = false; !saved;) {
        State state;
        if (!load(quota, arena, &state, error) || !save(quota, arena, &state, &saved, error))
            return false;
    }
    *wait = quota->held_until - now;
    return true;
}

void
quota_passed(Quota *quota)
{
    quota->throttles = 0;
}
