#include "store/mongo/applier.h"

#include "base/fault.h"
#include "base/lock.h"
#include "store/mongo/writes.h"

enum { MOST_WAITING_BYTES = 12 << 20 };

static const Micros round_interval = 40 * MILLISECOND;

/* A record that is delivered within this time is written once, and not three times. */
static const Micros grace = 150 * MILLISECOND;

typedef struct {
    int64_t commit;
    GString *bytes;
} Entry;

struct Applier {
    const Home *home;
    Marks marks;
    Task *task;

    /* The task's own. */
    Rows *rows;
    int64_t replayed;
    Micros next_round;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t progress;
    GQueue waiting;
    size_t waiting_bytes;
    int64_t added, applied;
    bool is_urgent;
    GError *failure;
};

typedef struct {
    Applier *applier;
    Micros young_since; /* NEVER when nothing is held back */
    int64_t applied;    /* once the round is over */
} Round;

static bool
is_due(const Row *row, const void *user)
{
    const Round *round = user;
    if (row->table != IN_ADATA || row->first_at < round->young_since)
        return true;
    int64_t status = get_integer(row->parts[STATE].own, "status");
    return status != RECORD_AWAIT && status != RECORD_QUEUE;
}

static void
add_insert(Writes *writes, Marks marks, const Row *row, bson_t *document)
{
    bson_t own;
    put_id(document, "_id", marks, row->table, row->seq);
    put_fields(document, row->parts[BODY].shown);
    put_fields(document, row->parts[STATE].shown);
    BSON_APPEND_DOCUMENT_BEGIN(document, "tenon", &own);
    put_nonzero(&own, "commit", row->commit);
    put_document(&own, "body", row->parts[BODY].own);
    put_document(&own, "state", row->parts[STATE].own);
    bson_append_document_end(document, &own);
    writes_add(writes, document);
}

static void
add_update(Writes *writes, Marks marks, const Row *row, bson_t *fields)
{
    put_fields(fields, row->parts[BODY].shown);
    put_fields(fields, row->parts[STATE].shown);
    put_nonzero(fields, "tenon.commit", row->commit);
    put_document(fields, "tenon.body", row->parts[BODY].own);
    put_document(fields, "tenon.state", row->parts[STATE].own);
    g_auto(bson_t) filter = BSON_INITIALIZER;
    put_id(&filter, "_id", marks, row->table, row->seq);
    BCON_APPEND(&filter, "tenon.commit", "{", "$lt", BCON_INT64(row->commit), "}");
    g_autoptr(bson_t) statement =
        BCON_NEW("q", BCON_DOCUMENT(&filter), "u", "{", "$set", BCON_DOCUMENT(fields), "}");
    writes_add(writes, statement);
}

static void
add_delete(Writes *writes, Marks marks, const Row *row, bson_t *filter)
{
    put_id(filter, "_id", marks, row->table, row->seq);
    g_autoptr(bson_t) statement = BCON_NEW("q", BCON_DOCUMENT(filter), "limit", BCON_INT32(1));
    writes_add(writes, statement);
}

static bool
apply_table(Round *round, Table table, GError **error)
{
    Applier *applier = round->applier;
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    for (const Row *row = NULL; (row = rows_next(applier->rows, table, row));) {
        if (is_due(row, round))
            g_ptr_array_add(due, (Row *)row);
        else
            round->applied = MIN(round->applied, row->first_commit - 1);
    }

    static const WriteKind kinds[] = { INSERTS, UPDATES, DELETES };
    g_auto(bson_t) scratch = BSON_INITIALIZER;
    bool some_were_there = false; /* and perhaps from an earlier commit */
    for (size_t k = 0; k < G_N_ELEMENTS(kinds) && due->len > 0; k++) {
        Writes writes = { applier->home->tables[table], kinds[k] };
        for (guint i = 0; i < due->len; i++) {
            const Row *row = due->pdata[i];
            WriteKind needed = row->is_removed                   ? DELETES
                               : row->is_new && !some_were_there ? INSERTS
                                                                 : UPDATES;
            if (needed != writes.kind)
                continue;
            bson_reinit(&scratch);
            (needed == INSERTS   ? add_insert
             : needed == UPDATES ? add_update
                                 : add_delete)(&writes, applier->marks, row, &scratch);
        }
        if (!writes_finish(&writes, error))
            return false;
        some_were_there |= writes.kind == INSERTS && writes.missed > 0;
        FAULT_POINT("store.mid-apply");
    }
    return true;
}

static bool
trim_journal(const Home *home, int64_t applied, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    FAULT_POINT("store.after-apply");
    if (!client_update(home->journal,
                       BCON_NEW("q", "{", "_id", BCON_UTF8(home->flow), "}", "u", "{", "$max", "{",
                                "applied", BCON_INT64(applied), "}", "}"),
                       DURABLE, NULL, error))
        return false;
    FAULT_POINT("store.before-trim");
    return client_delete(home->journal,
                         BCON_NEW("_id", "{", "$gt", BCON_UTF8(entry_id(home, arena, 0, 0)), "$lt",
                                  BCON_UTF8(entry_id(home, arena, applied + 1, 0)), "}"),
                         REVOCABLE, error);
}

/* A reader that finds a row must find what the row refers to, so that goes first. */
static bool
apply_round(Round *round, GError **error)
{
    static const Table order[] = { IN_TEXT, IN_SJOB, IN_TJOB, IN_ADATA, IN_LOG, IN_PUSH };
    Applier *applier = round->applier;
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        if (!apply_table(round, order[i], error))
            return false;
    }
    rows_drop(applier->rows, is_due, round);
    return round->applied <= applier->applied || trim_journal(applier->home, round->applied, error);
}

static void
entry_free(void *entry)
{
    g_string_free(((Entry *)entry)->bytes, true);
    g_free(entry);
}

/* Returns whether someone waits until all is applied. */
static bool
take_waiting(Applier *applier, GQueue *taken)
{
    LOCKED(&applier->lock);
    *taken = applier->waiting;
    g_queue_init(&applier->waiting);
    applier->waiting_bytes = 0;
    pthread_cond_broadcast(&applier->progress);
    return applier->is_urgent;
}

static bool
is_wanted_now(Applier *applier)
{
    LOCKED(&applier->lock);
    return applier->is_urgent || applier->waiting_bytes > MOST_WAITING_BYTES;
}

static Micros
step(void *state)
{
    Applier *applier = state;
    Micros now = clock_monotonic();
    if (applier->failure || (now < applier->next_round && !is_wanted_now(applier)))
        return applier->failure ? NEVER : applier->next_round;
    applier->next_round = now + round_interval;

    GQueue taken;
    bool is_urgent = take_waiting(applier, &taken);
    for (Entry *entry = NULL; (entry = g_queue_pop_head(&taken)); entry_free(entry)) {
        entry_replay(text_of_buffer(entry->bytes), entry->commit, applier->rows);
        applier->replayed = entry->commit;
    }
    Round round = { applier, is_urgent ? NEVER : now - grace, applier->replayed };
    GError *failure = NULL;
    bool ok = apply_round(&round, &failure);

    LOCKED(&applier->lock);
    applier->failure = failure;
    applier->applied = ok ? round.applied : applier->applied;
    pthread_cond_broadcast(&applier->progress);
    return ok && applier->applied < applier->added ? applier->next_round : NEVER;
}

Applier *
applier_new(const Home *home, Marks marks)
{
    Applier *applier = g_new(Applier, 1);
    *applier = (Applier){ home,
                          marks,
                          .rows = rows_new(false),
                          .next_round = clock_monotonic() + round_interval,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .progress = PTHREAD_COND_INITIALIZER };
    applier->task = pool_add(home->store->appliers, step, applier, home->tenant, NULL);
    return applier;
}

void
applier_free(Applier *applier)
{
    if (!applier)
        return;
    task_remove(applier->task);
    g_queue_clear_full(&applier->waiting, entry_free);
    rows_free(applier->rows);
    g_clear_error(&applier->failure);
    g_free(applier);
}

void
applier_add(Applier *applier, int64_t commit, GString *entry)
{
    LOCKED(&applier->lock);
    if (applier->applied == applier->added)
        task_wake(applier->task);
    applier->added = commit;
    applier->waiting_bytes += entry->len;
    g_queue_push_tail(&applier->waiting, g_memdup2(&(Entry){ commit, entry }, sizeof(Entry)));
}

static bool
is_over(const Applier *applier, Wait wait)
{
    return applier->failure
           || (wait == UNTIL_IT_IS_DONE ? applier->applied == applier->added
                                        : applier->waiting_bytes <= MOST_WAITING_BYTES);
}

bool
applier_wait(Applier *applier, Wait wait, int64_t *applied, GError **error)
{
    LOCKED(&applier->lock);
    applier->is_urgent = wait == UNTIL_IT_IS_DONE;
    if (!is_over(applier, wait))
        task_wake(applier->task);
    while (!is_over(applier, wait))
        pthread_cond_wait(&applier->progress, &applier->lock);
    applier->is_urgent = false;
    *applied = applier->applied;
    if (applier->failure && error)
        *error = g_error_copy(applier->failure);
    return !applier->failure;
}
