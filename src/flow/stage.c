#include "flow/stage.h"

#include "data/json.h"
#include "flow/change.h"
#include "flow/fate.h"
#include "flow/group.h"
#include "store/ranges.h"

#include <inttypes.h>

typedef enum { IS_NEW, IS_CHANGED, IS_KNOWN, IS_TWIN /* of another on the page */ } Novelty;

typedef struct {
    Extracted *extracted;
    Novelty novelty;
    Record *known;
    Text document;
} Entry;

typedef struct {
    Stager *stager;
    Arena *arena;
    GHashTable *by_id; /* the page's entries so far */
} Sorter;

/* Whether a record is another one with the same ID, and not a new version of `known`. */
static bool
clashes(const Sorter *sorter, const Record *record, const Record *known)
{
    const Source *source = sorter->stager->context->config->source;
    if (record->relation_id.data && known->relation_id.data
        && !text_equal(record->relation_id, known->relation_id))
        return true;
    if (seq_set_has(sorter->stager->seen_for_other_items, known->seq))
        return true;
    return source->endpoint.connector->source->is_snapshot
           && seq_set_has(sorter->stager->seen_in_part, known->seq);
}

static Record *
find_known(const Sorter *sorter, Text id)
{
    Record found;
    return ledger_find(sorter->stager->context->ledger, sorter->arena, id, &found)
               ? (Record *)arena_copy(sorter->arena, &found, sizeof found)
               : NULL;
}

static Novelty
novelty_of(const Record *record, const Record *known)
{
    if (!known)
        return IS_NEW;
    unsigned flags = known->state.flags;
    bool is_settled = !(flags & (RECORD_MISSING | RECORD_REREAD))
                      && (flags & RECORD_UNFIT) <= (record->state.flags & RECORD_UNFIT);
    return known->digest == record->digest && is_settled ? IS_KNOWN : IS_CHANGED;
}

static void
sort_entry(Sorter *sorter, Entry *entry, bool may_disown)
{
    Record *record = &entry->extracted->record;
    Entry *twin = g_hash_table_lookup(sorter->by_id, &record->id);
    bool is_feed = sorter->stager->context->config->source->endpoint.connector->source->is_feed;
    if (twin && is_feed && twin->extracted->document != entry->extracted->document) {
        twin->novelty = IS_TWIN;
        twin = NULL;
    }
    entry->known = twin ? &twin->extracted->record : find_known(sorter, record->id);
    if (entry->known && entry->known->digest != record->digest && may_disown
        && (twin || clashes(sorter, record, entry->known))) {
        const char *problem = arena_printf(
            sorter->arena, "another record has the ID \"%s\" (`id` must tell them apart)",
            record->id.data);
        record_disown(sorter->arena, record, text_of(problem));
        sort_entry(sorter, entry, false);
        return;
    }
    entry->novelty = twin ? IS_TWIN : novelty_of(record, entry->known);
    if (entry->novelty == IS_CHANGED && sorter->stager->is_recount
        && entry->known->digest != record->digest && !(entry->known->state.flags & RECORD_MISSING))
        entry->novelty = IS_KNOWN;
    if (!twin)
        g_hash_table_insert(sorter->by_id, &record->id, entry);
}

static bool
is_written(const Entry *entry)
{
    return entry->novelty == IS_NEW || entry->novelty == IS_CHANGED;
}

/* Writes each document that has a new or changed record as JSON, once. */
static bool
encode_documents(const Limits *limits, Arena *arena, Entry *entries, size_t count, GError **error)
{
    g_autoptr(GString) json = g_string_sized_new(4096);
    const Entry *previous = NULL;
    for (Entry *entry = entries; entry < entries + count; entry++) {
        if (!is_written(entry))
            continue;
        if (previous && previous->extracted->document == entry->extracted->document) {
            entry->document = previous->document;
            continue;
        }
        json_write(g_string_truncate(json, 0), *entry->extracted->document);
        if ((int64_t)json->len > limits->record) {
            error_set(error, ERROR_FAILED,
                      "the record \"%s\" has %zu bytes, and the limit is %" PRId64,
                      entry->extracted->record.id.data, json->len, limits->record);
            return error_hint(error, "raise limits.record if that is right");
        }
        entry->document = text_copy(arena, text_of_buffer(json));
        previous = entry;
    }
    return true;
}

/* In one call, so that a document is read once for all of its lines. */
static void
load_known(Ledger *ledger, Arena *arena, Entry *entries, size_t count)
{
    Records known = { 0 };
    for (Entry *entry = entries; entry < entries + count; entry++) {
        if (entry->novelty != IS_CHANGED || !change_needs_content(&entry->known->state))
            continue;
        if (known.count == 0)
            known.items = arena_array(arena, Record, entries + count - entry);
        known.items[known.count] = *entry->known;
        entry->known = &known.items[known.count++];
    }
    ledger_load(ledger, arena, known);
}

/* Gives a changed record its place in the ledger, and returns whether it is to be looked at. */
static bool
revise(Stager *stager, Judge *judge, Entry *entry)
{
    Record *record = &entry->extracted->record;
    const Record *known = entry->known;
    RecordState unfit = record->state;
    record->seq = known->seq;
    record->revision = known->revision;
    record->created_at = known->created_at;
    record->state = known->state;
    Change change = change_of(judge, known, record->content);
    if (change == CHANGE_IDLE)
        return false;

    if (known->state.status == RECORD_AWAIT)
        backlog_rewind(stager->backlog);
    RecordState to = fate_reread(known->state, change == CHANGE_REAL);
    if (unfit.flags & RECORD_UNFIT) {
        to.flags |= RECORD_UNFIT | RECORD_AT_FAULT;
        if (to.status == RECORD_AWAIT)
            to = fate_set(to, unfit.status, unfit.problem);
    }
    ledger_move(stager->context->ledger, record, to);
    return to.status == RECORD_AWAIT;
}

static bool
admit(FlowContext *context, Arena *arena, Record *record, Micros now)
{
    record->created_at = now;
    /* Settling a member's group now saves writing it twice. */
    if (context->config->group && record->state.status == RECORD_AWAIT)
        group_enrol(context, arena, record, &record->state);
    else if (context->config->group && record->state.status == RECORD_ERROR)
        group_hold_for(context, arena, record);
    context->counts.failed += record->state.status == RECORD_ERROR;
    context->counts.skipped += record->state.status == RECORD_CONTINUE;
    return record->state.status == RECORD_AWAIT;
}

static void
write_entries(Stager *stager, Arena *arena, Entry *entries, size_t count, Seq job)
{
    FlowContext *context = stager->context;
    g_autofree Staged *staged = g_new(Staged, count);
    g_autoptr(GPtrArray) pending = g_ptr_array_sized_new(count);
    size_t written = 0;
    Micros now = clock_wall();
    g_auto(Judge) judge = { context };
    load_known(context->ledger, arena, entries, count);
    for (Entry *entry = entries; entry < entries + count; entry++) {
        if (!is_written(entry))
            continue;
        Record *record = &entry->extracted->record;
        record->source_job = job;
        if (entry->novelty == IS_NEW ? admit(context, arena, record, now)
                                     : revise(stager, &judge, entry))
            g_ptr_array_add(pending, record);
        staged[written++] = (Staged){ record, entry->document };
    }
    ledger_stage(context->ledger, context->config->source->paths, staged, written);
    backlog_offer(stager->backlog, arena, (Record **)pending->pdata, pending->len);
}

static void
add_lines_of(Stager *stager, Text document_id, SeqSet *set)
{
    g_autoptr(Arena) arena = arena_new();
    Text prefix = text_of(arena_printf(arena, "%s_", document_id.data));
    Records lines = ledger_records(stager->context->ledger, arena,
                                   (RecordQuery){ BY_ID_PREFIX, .text = prefix });
    for (size_t i = 0; i < lines.count; i++) {
        if (text_equal(lines.items[i].relation_id, document_id))
            seq_set_add(set, lines.items[i].seq);
    }
}

/* What could not be read is no evidence that anything has gone. */
static void
note_evidence(Stager *stager, const Entry *entry, bool starts_document)
{
    const Extracted *extracted = entry->extracted;
    bool is_dismissed = entry->known && entry->known->state.status == RECORD_UN_HANDLE;
    if (!extracted->document_id.data)
        stager->met_nameless |= !is_dismissed;
    else if (extracted->is_unreadable)
        add_lines_of(stager, extracted->document_id, stager->spared);
    if (extracted->document_id.data && stager->siblings && starts_document)
        add_lines_of(stager, extracted->document_id, stager->siblings);
}

static StageCounts
count_entries(Stager *stager, Arena *arena, const Entry *entries, size_t count)
{
    StageCounts counts = { 0 };
    Ranges ranges = { g_string_new(NULL) };
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        if (entry->novelty == IS_TWIN) {
            counts.unchanged++;
            continue;
        }
        Seq seq = entry->known ? entry->known->seq : entry->extracted->record.seq;
        bool is_first = seq_set_add(stager->seen_in_part, seq);
        counts.first_seen += seq_set_add(stager->seen_in_run, seq);
        counts.repeats += !seq_set_add(stager->seen_in_series, seq);
        counts.added += entry->novelty == IS_NEW;
        counts.changed += entry->novelty == IS_CHANGED;
        counts.unsteady += entry->novelty == IS_CHANGED && !is_first;
        counts.unchanged += entry->novelty == IS_KNOWN;
        ranges_add(&ranges, seq);
        if (stager->context->config->source->on_missing != ON_MISSING_IGNORE)
            note_evidence(stager, entry,
                          entry == entries
                              || entry[-1].extracted->document != entry->extracted->document);
    }
    counts.records = ranges_finish(&ranges, arena);
    return counts;
}

static void
expect_ids(Ledger *ledger, Extraction extraction)
{
    g_autofree Text *ids = g_new(Text, extraction.count);
    for (size_t i = 0; i < extraction.count; i++)
        ids[i] = extraction.items[i].record.id;
    ledger_expect(ledger, ids, extraction.count);
}

StageResult
stage_records(Stager *stager, Arena *arena, Extraction extraction, Seq job, StageCounts *counts,
              GError **error)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(text_hash_key, text_equal_keys);
    g_autofree Entry *entries = g_new0(Entry, extraction.count);
    Sorter sorter = { stager, arena, by_id };
    expect_ids(stager->context->ledger, extraction);
    for (size_t i = 0; i < extraction.count; i++) {
        entries[i].extracted = &extraction.items[i];
        sort_entry(&sorter, &entries[i], true);
        if (entries[i].novelty == IS_CHANGED && entries[i].known->state.status == RECORD_QUEUE)
            return STAGE_BLOCKED;
    }
    if (!encode_documents(&stager->context->connectors.limits, arena, entries, extraction.count,
                          error))
        return STAGE_REFUSED;
    write_entries(stager, arena, entries, extraction.count, job);
    *counts = count_entries(stager, arena, entries, extraction.count);
    return STAGED;
}
