#include "ops/flow_turn.h"

#include "data/json.h"

enum { TURN_FORMAT = 1 };

static const Micros first_sequel = 2 * SECOND;
static const Micros slowest_sequel = 5 * MINUTE;

const char *const flow_companions[] = { "turn", "ask", "pause", NULL };

bool
turn_read(Store *store, const Definition *flow, Turn *turn, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    DocumentKey key = { flow->tenant, "turn", flow->name };
    Document saved;
    Document asked;
    Value body = VALUE_NONE;
    if (!store_get(store, arena, key, LATEST_VERSION, &saved, error)
        || !store_get(store, arena, (DocumentKey){ flow->tenant, "ask", flow->name },
                      LATEST_VERSION, &asked, error)
        || (saved.version > 0 && !json_read(arena, saved.body, &body, error)))
        return false;
    if (value_get_integer(body, "format", TURN_FORMAT) != TURN_FORMAT)
        return fail(error, ERROR_FAILED, "its schedule was saved by a newer tenon");
    *turn = (Turn){
        .key = key,
        .stored_version = saved.version,
        .began_at = value_get_integer(body, "began_at", 0),
        .ended_at = value_get_integer(body, "ended_at", 0),
        .version = value_get_integer(body, "version", 0),
        .asks_answered = value_get_integer(body, "asks", 0),
        .asks = asked.version,
        .sequels = (int)value_get_integer(body, "sequels", 0),
    };
    return true;
}

Micros
turn_due(const Turn *turn, const Definition *flow)
{
    const FlowConfig *config = flow->config;
    if ((turn->began_at && !turn->ended_at) || turn->asks != turn->asks_answered)
        return 0;
    /* A firing that passed while nothing served the flow is made up, once. */
    if (config->cron)
        return cron_next(config->cron, turn->began_at ? turn->ended_at : flow->applied_at,
                         config->zone);
    if (config->interval)
        return turn->began_at ? turn->began_at + config->interval : 0;
    if (turn->version != flow->version)
        return 0;
    if (turn->sequels > 0)
        return turn->ended_at + MIN(first_sequel << MIN(turn->sequels - 1, 16), slowest_sequel);
    return NEVER;
}

static bool
save(Store *store, Turn *turn, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value body = value_object_of(arena, MEMBER("format", value_integer(arena, TURN_FORMAT)),
                                 MEMBER("began_at", value_integer(arena, turn->began_at)),
                                 MEMBER("ended_at", value_integer(arena, turn->ended_at)),
                                 MEMBER("version", value_integer(arena, turn->version)),
                                 MEMBER("asks", value_integer(arena, turn->asks_answered)),
                                 MEMBER("sequels", value_integer(arena, turn->sequels)));
    return store_put(store, turn->key, turn->stored_version++, json_text(arena, body), DROP_HISTORY,
                     error);
}

bool
turn_begin(Store *store, Turn *turn, const Definition *flow, GError **error)
{
    turn->began_at = clock_wall();
    turn->ended_at = 0;
    turn->version = flow->version;
    turn->asks_answered = turn->asks;
    return save(store, turn, error);
}

bool
turn_end(Store *store, Turn *turn, bool needs_sequel, GError **error)
{
    turn->ended_at = clock_wall();
    turn->sequels = needs_sequel ? turn->sequels + 1 : 0;
    return save(store, turn, error);
}

bool
turn_ask(Store *store, const char *tenant, const char *flow, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) cause = NULL;
    DocumentKey key = { tenant, "ask", flow };
    Document asked;
    /* On a conflict someone else has just asked, which does as well. */
    if ((store_get(store, arena, key, LATEST_VERSION, &asked, &cause)
         && store_put(store, key, asked.version, TEXT(""), DROP_HISTORY, &cause))
        || error_is(cause, ERROR_CONFLICT))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
