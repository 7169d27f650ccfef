#include "store/copy.h"

#include "base/fault.h"
#include "store/backend.h"
#include "store/fingerprint.h"
#include "store/ledger_copy.h"

static const DocumentKey mark_key = { "", "copy", "unfinished" };

typedef struct {
    Document *documents;
    DocumentKey *flows;
    size_t document_count, flow_count;
    bool is_marked;
} Contents;

typedef struct {
    Store *from, *to;
    CopyHooks hooks;
    bool may_write;
    CopyCounts counts;
    DocumentKey flow; /* that is being copied */
    int64_t total;
} Copy;

static bool
refuse_unfinished(GError **error)
{
    error_set(error, ERROR_FAILED, "the store is a copy that was not finished");
    return error_hint(error, "run the same `tenon store copy` again");
}

bool
store_is_whole(Store *store, GError **error)
{
    StoreBase *base = (StoreBase *)store;
    if (base->is_known_whole)
        return true;
    g_autoptr(Arena) arena = arena_new();
    Document mark;
    bool is_whole = store_get(store, arena, mark_key, LATEST_VERSION, &mark, error)
                    && (mark.version == 0 || refuse_unfinished(error));
    base->is_known_whole = is_whole;
    return is_whole;
}

static bool
is_mark(DocumentKey key)
{
    return !*key.tenant && g_str_equal(key.kind, mark_key.kind);
}

static bool
read_contents(Store *store, Arena *arena, Contents *contents, GError **error)
{
    *contents = (Contents){ 0 };
    if (!store_list(store, arena, (DocumentKey){ 0 }, &contents->documents,
                    &contents->document_count, error)
        || !store_flows(store, arena, &contents->flows, &contents->flow_count, error))
        return false;
    for (size_t i = 0; i < contents->document_count; i++)
        contents->is_marked |= is_mark(contents->documents[i].key);
    return true;
}

static bool
is_empty(const Contents *contents)
{
    return contents->document_count == 0 && contents->flow_count == 0;
}

static bool
refuse_difference(const Copy *copy, DocumentKey key, GError **error)
{
    if (!copy->may_write) {
        error_set(error, ERROR_INVALID,
                  "the store to copy into is not empty, and its %s \"%s\" differs", key.kind,
                  key.name);
        return error_hint(error, "copy into an empty store");
    }
    error_set(error, ERROR_FAILED,
              "the copy of %s \"%s\" of tenant \"%s\" differs from the original", key.kind,
              key.name, key.tenant);
    return error_hint(error, "stop everything that uses either store, and copy again");
}

/* Oldest first. */
static bool
read_versions(Store *store, Arena *arena, DocumentKey key, GArray *versions, GError **error)
{
    g_array_set_size(versions, 0);
    Document one = { .version = LATEST_VERSION + 1 };
    do {
        if (!store_get(store, arena, key, one.version - 1, &one, error))
            return false;
        if (one.version > 0)
            g_array_prepend_val(versions, one);
    } while (one.version > 1);
    return true;
}

static Fingerprint
versions_fingerprint(const GArray *versions)
{
    return documents_fingerprint((const Document *)versions->data, versions->len);
}

static bool
write_versions(Store *store, DocumentKey key, const GArray *versions, GError **error)
{
    const Document *all = (const Document *)versions->data;
    bool ok = store_delete(store, key, error);
    for (guint i = 0; ok && i < versions->len; i++) {
        ok = store_save(store, &all[i], i > 0 ? all[i - 1].version : 0, KEEP_HISTORY, error);
        FAULT_POINT("copy.after-document");
    }
    return ok;
}

static bool
match_document(Copy *copy, DocumentKey key, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) original = g_array_new(false, false, sizeof(Document));
    g_autoptr(GArray) copied = g_array_new(false, false, sizeof(Document));
    for (int tries = 0;; tries++) {
        if (!copy->hooks.goes_on(copy->hooks.user, (DocumentKey){ 0 }, 0, 0, error)
            || !read_versions(copy->from, arena, key, original, error)
            || !read_versions(copy->to, arena, key, copied, error))
            return false;
        if (fingerprint_equal(versions_fingerprint(original), versions_fingerprint(copied)))
            return true;
        if (!copy->may_write || tries > 0)
            return refuse_difference(copy, key, error);
        if (!write_versions(copy->to, key, original, error))
            return false;
    }
}

static bool
read_fingerprint(Store *store, DocumentKey flow, Fingerprint *fingerprint, GError **error)
{
    g_autoptr(Ledger) ledger = ledger_open(store, flow.tenant, flow.name, LEDGER_READ, error);
    if (!ledger)
        return false;
    ledger_begin(ledger);
    *fingerprint =
        ledger_marks(ledger).created_at ? ledger_fingerprint(ledger) : (Fingerprint){ 0 };
    return ledger_commit(ledger, error);
}

static bool
watch_ledger(void *user, int64_t records, GError **error)
{
    Copy *copy = user;
    return copy->hooks.goes_on(copy->hooks.user, copy->flow, records, copy->total, error);
}

/* With no `original`, erases the copy. */
static bool
write_ledger(Copy *copy, Ledger *original, GError **error)
{
    g_autoptr(Ledger) ledger = backend_of(copy->to)->ledger_open(
        copy->to, copy->flow.tenant, copy->flow.name, LEDGER_RUN, error);
    if (!ledger)
        return false;
    if (original)
        return ledger_copy(original, ledger, (CopyWatcher){ watch_ledger, copy }, error);
    ledger_begin(ledger);
    ledger_erase(ledger);
    return ledger_commit(ledger, error);
}

static bool
copy_flow(Copy *copy, bool starts_over, GError **error)
{
    g_autoptr(Ledger) original =
        ledger_open(copy->from, copy->flow.tenant, copy->flow.name, LEDGER_READ, error);
    if (!original || (starts_over && !write_ledger(copy, NULL, error)))
        return false;
    ledger_begin(original);
    copy->total = ledger_tally(original)->last_record;
    return (!copy->may_write || !ledger_marks(original).created_at
            || write_ledger(copy, original, error))
           && ledger_commit(original, error);
}

/* What an interrupted copy left may be out of date, so a difference gets one fresh start. */
static bool
match_flow(Copy *copy, DocumentKey flow, GError **error)
{
    copy->flow = flow;
    for (int tries = 0;; tries++) {
        Fingerprint original;
        Fingerprint copied;
        if (!copy_flow(copy, tries > 0, error)
            || !read_fingerprint(copy->from, flow, &original, error)
            || !read_fingerprint(copy->to, flow, &copied, error))
            return false;
        if (fingerprint_equal(original, copied)) {
            copy->counts.flows += !fingerprint_equal(original, (Fingerprint){ 0 });
            copy->counts.records += copy->total;
            return true;
        }
        if (!copy->may_write || tries > 0)
            return refuse_difference(copy, flow, error);
    }
}

static bool
is_first_time(GHashTable *seen, DocumentKey key)
{
    return g_hash_table_add(seen, g_strjoin("/", key.tenant, key.kind, key.name, NULL));
}

/* What only the copy has is matched too, which removes it. */
static bool
match_contents(Copy *copy, const Contents sides[2], GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool ok = true;
    for (const Contents *side = sides; side < sides + 2; side++) {
        for (size_t i = 0; ok && i < side->flow_count; i++)
            ok = !is_first_time(seen, side->flows[i]) || match_flow(copy, side->flows[i], error);
    }
    g_hash_table_remove_all(seen);
    for (const Contents *side = sides; side < sides + 2; side++) {
        for (size_t i = 0; ok && i < side->document_count; i++) {
            DocumentKey key = side->documents[i].key;
            ok = is_mark(key) || !is_first_time(seen, key) || match_document(copy, key, error);
        }
    }
    return ok;
}

static bool
hold(Store *store, DocumentKey key, GPtrArray *leases, GError **error)
{
    Lease *lease = store_lease(store, key, error);
    if (lease)
        g_ptr_array_add(leases, lease);
    return lease || error_hint(error, "stop everything that uses either store, and copy again");
}

/* Something may have been added to the original meanwhile, or have run when a lease ran out. */
static bool
has_stood_still(Store *from, const Contents *before, const GPtrArray *leases, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Contents now;
    if (!read_contents(from, arena, &now, error))
        return false;
    bool is_same =
        now.flow_count == before->flow_count
        && fingerprint_equal(documents_fingerprint(now.documents, now.document_count),
                             documents_fingerprint(before->documents, before->document_count));
    for (guint i = 0; i < leases->len; i++)
        is_same = is_same && lease_is_held(leases->pdata[i]);
    if (is_same)
        return true;
    error_set(error, ERROR_CONFLICT, "the original was changed while it was being copied");
    return error_hint(error, "stop everything that uses it, and copy again");
}

bool
store_copy(Store *from, Store *to, CopyHooks hooks, CopyCounts *counts, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) leases = g_ptr_array_new_with_free_func((GDestroyNotify)lease_release);
    Contents sides[2];
    if (!store_is_whole(from, error) || !read_contents(from, arena, &sides[0], error))
        return false;
    if (is_empty(&sides[0]))
        return fail(error, ERROR_NOT_FOUND, "there is nothing in the store to copy from");
    for (size_t i = 0; i < sides[0].flow_count; i++) {
        if (!hold(from, sides[0].flows[i], leases, error))
            return false;
    }
    if (!hold(to, mark_key, leases, error) || !read_contents(to, arena, &sides[1], error))
        return false;

    Copy copy = { from,
                  to,
                  hooks,
                  sides[1].is_marked || is_empty(&sides[1]),
                  { (int64_t)sides[0].document_count } };
    if (copy.may_write
        && !(hooks.prepare(hooks.user, error)
             && (sides[1].is_marked || store_put(to, mark_key, 0, TEXT(""), DROP_HISTORY, error))))
        return false;
    if (!match_contents(&copy, sides, error) || !has_stood_still(from, &sides[0], leases, error))
        return false;
    FAULT_POINT("copy.before-unmark");
    *counts = copy.counts;
    return !copy.may_write || store_delete(to, mark_key, error);
}
