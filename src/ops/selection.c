#include "ops/selection.h"

#include <inttypes.h>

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

/* Messages about one cause differ in the words that hold a digit: an order's number, an amount. */
char *
cause_of(const char *status_name, const char *problem)
{
    g_autoptr(GString) pattern = g_string_new(status_name);
    for (const char *at = problem; *at;) {
        size_t size = MAX(strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."), 1);
        bool varies = strcspn(at, G_CSET_DIGITS) < size;
        buffer_append(pattern, varies ? TEXT("#") : (Text){ at, size });
        at += size;
    }
    return g_strdup_printf("%016" PRIx64, value_digest(value_text(text_of_buffer(pattern))));
}

typedef struct {
    SeqWalk walk;
    Ledger *ledger;
    const Selection *selection;
    unsigned statuses; /* a bit for each, as users see them; 0 for any */
    Loading loading;
    RecordVisitor visit;
    void *user;

    Arena *arena;
    Records slice;
    bool is_loaded;
} Walk;

static bool
wants_status(const Walk *walk, RecordStatus status)
{
    return !walk->statuses || walk->statuses & 1U << shown_status(status);
}

static bool
has_cause(const Record *record, const char *wanted)
{
    const char *problem = record_problem(record).data;
    g_autofree char *cause =
        problem ? cause_of(record_status_names[shown_status(record->state.status)], problem) : NULL;
    return g_strcmp0(cause, wanted) == 0;
}

static bool
is_selected(const Walk *walk, const Record *record)
{
    const Selection *selection = walk->selection;
    Value searched[] = { value_text(record->id), value_text(record->number),
                         value_text(record->state.problem), record->content };
    return wants_status(walk, record->state.status)
           && (!selection->cause || has_cause(record, selection->cause))
           && (!selection->search
               || value_mentions(value_list(searched, G_N_ELEMENTS(searched)), selection->search));
}

static bool
visit_record(SeqWalk *base, size_t index)
{
    Walk *walk = (Walk *)base;
    if (!walk->is_loaded && (walk->loading == WITH_CONTENT || walk->selection->search))
        ledger_load(walk->ledger, walk->arena, walk->slice);
    walk->is_loaded = true;
    Record *record = &walk->slice.items[index];
    return !is_selected(walk, record) || walk->visit(walk->arena, record, walk->user);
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
records_after(const Walk *walk, Seq after, size_t most)
{
    if (!walk->statuses)
        return ledger_records(walk->ledger, walk->arena,
                              (RecordQuery){ .after = after, .limit = most });
    GArray *merged = arena_adopt(walk->arena, g_array_new(false, false, sizeof(Record)),
                                 (GDestroyNotify)g_array_unref);
    for (RecordStatus status = 0; status < RECORD_STATUSES; status++) {
        if (!wants_status(walk, status) || !*record_status_names[shown_status(status)])
            continue;
        Records own =
            ledger_records(walk->ledger, walk->arena,
                           (RecordQuery){ BY_STATUS, status, .after = after, .limit = most });
        g_array_append_vals(merged, own.items, own.count);
    }
    g_array_sort(merged, record_compare_seqs);
    return (Records){ (Record *)merged->data, merged->len };
}

static size_t
fetch_records(SeqWalk *base, Seq after, Seq before, size_t most)
{
    Walk *walk = (Walk *)base;
    arena_reset(walk->arena);
    const char *find = walk->selection->find;
    Records found =
        find ? records_called(walk->ledger, walk->arena, find) : records_after(walk, after, most);
    walk->slice = (Records){ found.items };
    walk->is_loaded = false;
    for (size_t i = 0; i < found.count && walk->slice.count < most; i++) {
        if (found.items[i].seq <= after || found.items[i].seq >= before)
            continue;
        base->seqs[walk->slice.count] = found.items[i].seq;
        walk->slice.items[walk->slice.count++] = found.items[i];
    }
    return walk->slice.count;
}

static bool
read_statuses(const Selection *selection, unsigned *statuses, GError **error)
{
    *statuses = selection->only_troubled || selection->cause ? ~(1U << RECORD_FINISHED) : 0;
    if (!selection->status)
        return true;
    g_auto(GStrv) names = g_strsplit(selection->status, ",", 0);
    *statuses = 0;
    for (char **name = names; *name; name++) {
        int status = ANY_STATUS;
        if (!status_parse(g_strstrip(*name), record_status_names, &status, error))
            return false;
        g_assert(status != ANY_STATUS);
        *statuses |= 1U << (unsigned)status;
    }
    return *statuses || fail(error, ERROR_INVALID, "the status is blank");
}

bool
records_each(Ledger *ledger, Selection selection, Loading loading, RecordVisitor visit, void *user,
             GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Walk walk = { { ledger_tally(ledger)->last_record, fetch_records, visit_record },
                  ledger,
                  &selection,
                  0,
                  loading,
                  visit,
                  user,
                  arena };
    if (!read_statuses(&selection, &walk.statuses, error))
        return false;
    if (!selection_names(&selection)) {
        seq_walk(&walk.walk, selection.heading);
        return true;
    }
    for (char *const *id = selection.ids; *id; id++, arena_reset(arena)) {
        walk.slice = records_called(ledger, arena, *id);
        walk.is_loaded = false;
        if (walk.slice.count == 0)
            return fail(error, ERROR_NOT_FOUND, "no record has the ID or number \"%s\"", *id);
        for (size_t i = 0; i < walk.slice.count; i++) {
            if (!visit_record(&walk.walk, i))
                return true;
        }
    }
    return true;
}
