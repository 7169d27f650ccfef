#include "ops/selection.h"

enum { SLICE = 512 };

bool
flows_each(Ops *ops, const char *name, LedgerMode mode, FlowVisitor visit, void *user,
           GError **error)
{
    g_autoptr(GPtrArray) flows = ops_find(ops, name, &flow_kind.type, error);
    for (guint i = 0; flows && i < flows->len; i++) {
        const Definition *definition = flows->pdata[i];
        g_autoptr(Ledger) ledger =
            ledger_open(ops->store, definition->tenant, definition->name, mode, error);
        if (!ledger)
            return false;
        ledger_begin(ledger);
        if (!visit(&(OpenFlow){ definition, definition->config, ledger }, user, error)
            || !ledger_commit(ledger, error))
            return false;
    }
    return flows != NULL;
}

bool
status_parse(const char *text, const char *const *names, int *status, GError **error)
{
    *status = ANY_STATUS;
    if (!text)
        return true;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (int i = 0; names[i]; i++) {
        bool is_its_number = text[0] == '0' + i && !text[1];
        if (*names[i] && (is_its_number || g_ascii_strcasecmp(text, names[i]) == 0))
            *status = i;
        if (*names[i])
            g_ptr_array_add(known, (char *)names[i]);
    }
    if (*status != ANY_STATUS)
        return true;
    g_ptr_array_add(known, NULL);
    error_set(error, ERROR_INVALID, "there is no status \"%s\"", text);
    error_suggest(error, text, (const char *const *)known->pdata);
    return false;
}

bool
value_mentions(Value value, const char *needle)
{
    if (value.kind == VALUE_TEXT || value.kind == VALUE_NUMBER)
        return strcasestr(value.text, needle) != NULL;
    for (size_t i = 0; (value.kind == VALUE_LIST || value.kind == VALUE_OBJECT) && i < value.size;
         i++) {
        if (value_mentions(value.kind == VALUE_LIST ? value.items[i] : value.members[i].value,
                           needle))
            return true;
    }
    return false;
}

typedef struct {
    Ledger *ledger;
    int status;
    const char *search;
    Loading loading;
    RecordVisitor visit;
    void *user;
} Walk;

static bool
is_selected(const Walk *walk, const Record *record)
{
    if (walk->status != ANY_STATUS && (int)shown_status(record->state.status) != walk->status)
        return false;
    Value searched[] = { value_text(record->id), value_text(record->number),
                         value_text(record->state.problem), record->content };
    return !walk->search
           || value_mentions(value_list(searched, G_N_ELEMENTS(searched)), walk->search);
}

static bool
visit_all(const Walk *walk, Arena *arena, Records records)
{
    if (walk->loading == WITH_CONTENT || walk->search)
        ledger_load(walk->ledger, arena, records);
    for (size_t i = 0; i < records.count; i++) {
        if (is_selected(walk, &records.items[i])
            && !walk->visit(arena, &records.items[i], walk->user))
            return false;
    }
    return true;
}

static Records
records_called(Ledger *ledger, Arena *arena, const char *name)
{
    Record *record = arena_array(arena, Record, 1);
    if (ledger_find(ledger, arena, text_of(name), record))
        return (Records){ record, 1 };
    Seq seq = ledger_seq_of(ledger, IN_ADATA, name);
    return ledger_records(ledger, arena,
                          seq ? (RecordQuery){ .after = seq - 1, .limit = 1 }
                              : (RecordQuery){ BY_NUMBER, .text = text_of(name) });
}

/* Several stored statuses show as AWAIT. */
static Records
next_slice(const Walk *walk, Arena *arena, Seq after)
{
    if (walk->status == ANY_STATUS)
        return ledger_records(walk->ledger, arena, (RecordQuery){ .after = after, .limit = SLICE });
    GArray *merged = arena_adopt(arena, g_array_new(false, false, sizeof(Record)),
                                 (GDestroyNotify)g_array_unref);
    for (RecordStatus status = 0; status < RECORD_STATUSES; status++) {
        if ((int)shown_status(status) != walk->status)
            continue;
        Records own =
            ledger_records(walk->ledger, arena,
                           (RecordQuery){ BY_STATUS, status, .after = after, .limit = SLICE });
        g_array_append_vals(merged, own.items, own.count);
    }
    g_array_sort(merged, record_compare_seqs);
    return (Records){ (Record *)merged->data, MIN(merged->len, SLICE) };
}

bool
records_each(Ledger *ledger, Selection selection, Loading loading, RecordVisitor visit, void *user,
             GError **error)
{
    Walk walk = { ledger, ANY_STATUS, selection.search, loading, visit, user };
    if (!status_parse(selection.status, record_status_names, &walk.status, error))
        return false;

    g_autoptr(Arena) arena = arena_new();
    for (char *const *id = selection.ids; id && *id; id++, arena_reset(arena)) {
        Records records = records_called(ledger, arena, *id);
        if (records.count == 0)
            return fail(error, ERROR_NOT_FOUND, "no record has the ID or number \"%s\"", *id);
        if (!visit_all(&walk, arena, records))
            return true;
    }
    for (Seq after = 0; !selection.ids || !*selection.ids; arena_reset(arena)) {
        Records slice = next_slice(&walk, arena, after);
        if (slice.count == 0 || !visit_all(&walk, arena, slice))
            break;
        after = slice.items[slice.count - 1].seq;
    }
    return true;
}
