/* The document is { "format": 1, "incidents": [{ … }], "outbox": { … }, … }, with the names of the
 * structs' fields. */
#include "ops/alert/book.h"

#include "data/json.h"
#include "ops/selection.h"

enum { FORMAT = 1, MOST_TOLD_CAUSES = 100 };

#define INTEGER_IN(object, name) .name = value_get_integer(object, #name, 0)
#define TEXT_IN(object, name) .name = value_as_text(value_get(object, #name)).data
#define INTEGER_OF(object, name) MEMBER(#name, value_integer(arena, (object)->name))
#define TEXT_OF(object, name) MEMBER(#name, value_string((object)->name))

static Incident *
add_incident(Book *book, Incident incident)
{
    Incident *added = arena_array(book->arena, Incident, 1);
    *added = incident;
    g_ptr_array_add(book->incidents, added);
    return added;
}

bool
book_read(Arena *arena, Text json, Book *book, GError **error)
{
    Value body = VALUE_NONE;
    if (json.size && !json_read(arena, json, &body, error))
        return false;
    if (value_get_integer(body, "format", FORMAT) != FORMAT)
        return fail(error, ERROR_FAILED, "what it has told was saved by a later release");
    *book = (Book){ arena,
                    arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
                    value_get(body, "outbox"),
                    INTEGER_IN(body, sent_at),
                    INTEGER_IN(body, quiet_until),
                    INTEGER_IN(body, streak),
                    INTEGER_IN(body, failures),
                    TEXT_IN(body, failure) };
    Value incidents = value_get(body, "incidents");
    for (size_t i = 0; i < incidents.size; i++) {
        Value one = incidents.items[i];
        add_incident(book,
                     (Incident){ TEXT_IN(one, key), TEXT_IN(one, scope), value_get(one, "problem"),
                                 INTEGER_IN(one, mark), INTEGER_IN(one, since),
                                 INTEGER_IN(one, raised_at), INTEGER_IN(one, ended_at),
                                 INTEGER_IN(one, told_at), INTEGER_IN(one, told_count),
                                 value_get(one, "told_causes") });
    }
    return true;
}

Text
book_write(const Book *book)
{
    Arena *arena = book->arena;
    Builder incidents = { arena };
    for (guint i = 0; i < book->incidents->len; i++) {
        const Incident *one = book->incidents->pdata[i];
        builder_add(&incidents,
                    value_object_of(arena, TEXT_OF(one, key), TEXT_OF(one, scope),
                                    MEMBER("problem", one->problem), INTEGER_OF(one, mark),
                                    INTEGER_OF(one, since), INTEGER_OF(one, raised_at),
                                    INTEGER_OF(one, ended_at), INTEGER_OF(one, told_at),
                                    INTEGER_OF(one, told_count),
                                    MEMBER("told_causes", one->told_causes)));
    }
    return json_text(arena,
                     value_object_of(arena, MEMBER("format", value_integer(arena, FORMAT)),
                                     MEMBER("incidents", builder_list(&incidents)),
                                     MEMBER("outbox", book->outbox), INTEGER_OF(book, sent_at),
                                     INTEGER_OF(book, quiet_until), INTEGER_OF(book, streak),
                                     INTEGER_OF(book, failures), TEXT_OF(book, failure)));
}

static void
renew(Incident *incident, const Finding *finding, Micros now)
{
    incident->problem = finding->problem;
    incident->told_count =
        MIN(incident->told_count, value_get_integer(finding->problem, "count", 0));
    if (incident->mark != finding->mark) {
        incident->mark = finding->mark;
        incident->since = now;
    }
    /* Progress ends what was raised for the lack of it. */
    bool holds = now - incident->since >= finding->patience;
    if (holds)
        incident->raised_at = incident->raised_at ?: now;
    incident->ended_at = holds || !incident->raised_at ? 0 : incident->ended_at ?: now;
}

/* What an edited alert no longer watches has not recovered. */
static bool
is_watched(const Incident *incident, const AlertConfig *config)
{
    return g_strv_contains(config->when.items, value_get(incident->problem, "when").text)
           && (!config->only.items
               || g_strv_contains(config->only.items, value_get(incident->problem, "name").text));
}

void
book_update(Book *book, const Survey *survey, Micros now)
{
    g_autoptr(GHashTable) unmet = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < book->incidents->len; i++) {
        Incident *incident = book->incidents->pdata[i];
        g_hash_table_insert(unmet, (char *)incident->key, incident);
    }
    for (guint i = 0; i < survey->findings->len; i++) {
        const Finding *finding = survey->findings->pdata[i];
        Incident *incident =
            g_hash_table_lookup(unmet, finding->key)
                ?: add_incident(book, (Incident){ finding->key, finding->scope, .since = now });
        g_hash_table_remove(unmet, finding->key);
        renew(incident, finding, now);
    }
    for (guint i = book->incidents->len; i-- > 0;) {
        Incident *incident = book->incidents->pdata[i];
        bool is_over =
            g_hash_table_contains(unmet, incident->key) && survey_covers(survey, incident->scope);
        if (is_over)
            incident->ended_at = incident->ended_at ?: now;
        if ((is_over && !incident->raised_at) || !is_watched(incident, survey->config))
            g_ptr_array_remove_index(book->incidents, i);
    }
}

Value
cause_digest(Arena *arena, Value cause)
{
    const char *text = value_as_text(value_get(cause, "text")).data;
    return value_string(arena_adopt(arena, cause_of("", text ?: ""), g_free));
}

/* Returns whether any was new. */
static bool
learn_causes(Arena *arena, Incident *incident)
{
    Value known = incident->told_causes;
    Value causes = value_get(incident->problem, "causes");
    Builder all = { arena };
    for (size_t i = 0; i < known.size; i++)
        builder_add(&all, known.items[i]);
    for (size_t i = 0; i < causes.size && all.count < MOST_TOLD_CAUSES; i++) {
        Value digest = cause_digest(arena, causes.items[i]);
        size_t at = 0;
        while (at < known.size && !g_str_equal(known.items[at].text, digest.text))
            at++;
        if (at == known.size)
            builder_add(&all, digest);
    }
    incident->told_causes = builder_list(&all);
    return all.count > known.size;
}

static Value
shown(Arena *arena, const Incident *incident, const char *state)
{
    Value problem = value_with(arena, incident->problem, TEXT("state"), value_string(state));
    return value_with(arena, problem, TEXT("since"),
                      value_integer(arena, incident->since / SECOND));
}

/* NULL when there is nothing to say. */
static const char *
state_to_tell(Arena *arena, Incident *incident, Micros remind, Micros now)
{
    if (!incident->raised_at || incident->ended_at)
        return incident->ended_at ? "recovered" : NULL;
    bool has_new_cause = learn_causes(arena, incident);
    int64_t count = value_get_integer(incident->problem, "count", 0);
    if (!incident->told_at)
        return "new";
    if (has_new_cause || (count > 0 && count >= 2 * incident->told_count))
        return "worse";
    return now - incident->told_at >= remind ? "lasting" : NULL;
}

Value
book_take_news(Book *book, Micros remind, Micros now)
{
    Builder news = { book->arena };
    for (guint i = 0; i < book->incidents->len; i++) {
        Incident *incident = book->incidents->pdata[i];
        const char *state = state_to_tell(book->arena, incident, remind, now);
        if (!state)
            continue;
        builder_add(&news, shown(book->arena, incident, state));
        incident->told_at = now;
        incident->told_count = value_get_integer(incident->problem, "count", 0);
        if (incident->ended_at)
            g_ptr_array_remove_index(book->incidents, i--);
    }
    return builder_list(&news);
}

Value
book_open_problems(const Book *book)
{
    Builder open = { book->arena };
    for (guint i = 0; i < book->incidents->len; i++) {
        const Incident *incident = book->incidents->pdata[i];
        if (incident->raised_at && !incident->ended_at)
            builder_add(&open, shown(book->arena, incident, incident->told_at ? "told" : "new"));
    }
    return builder_list(&open);
}
