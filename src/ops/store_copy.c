#include "ops/store_copy.h"

#include "base/log.h"
#include "defs/secrets.h"
#include "store/copy.h"

#include <inttypes.h>

static const Column columns[] = {
    { "FLOWS", "flows" },
    { "RECORDS", "records" },
    { "DOCUMENTS", "documents" },
    { "VERIFIED", "verified" },
    { 0 },
};

typedef struct {
    Ops *ops;
    Store *from, *to;
} Copying;

static bool
goes_on(void *user, DocumentKey flow, int64_t records, int64_t total, GError **error)
{
    Ops *ops = ((Copying *)user)->ops;
    if (ops->progress) {
        g_autofree char *line =
            flow.name ? g_strdup_printf("%s: %" PRId64 " of %" PRId64 " records%s", flow.name,
                                        records, total, records == total ? ", verifying" : "")
                      : g_strdup("definitions and secrets");
        ops->progress(line);
    }
    return !cancel_fired(ops->stop)
           || fail(error, ERROR_CANCELLED, "stopped; the same command goes on from here");
}

static bool
carry_key(void *user, GError **error)
{
    return secrets_carry_key(((Copying *)user)->from, ((Copying *)user)->to, error);
}

bool
ops_store_copy(Ops *ops, const char *from, const char *to, Report *report, GError **error)
{
    if (!store_check_location(from, error) || !store_check_location(to, error))
        return false;
    g_autoptr(Store) original = store_new(from);
    g_autoptr(Store) copy = store_new(to);
    CopyCounts counts;
    bool ok = store_copy(original, copy,
                         (CopyHooks){ goes_on, carry_key, &(Copying){ ops, original, copy } },
                         &counts, error);
    if (ops->progress)
        ops->progress(NULL);
    if (!ok)
        return false;
    g_autoptr(Arena) arena = arena_new();
    report_row(report, columns,
               value_object_of(arena, MEMBER("flows", value_integer(arena, counts.flows)),
                               MEMBER("records", value_integer(arena, counts.records)),
                               MEMBER("documents", value_integer(arena, counts.documents)),
                               MEMBER("verified", value_bool(true))));
    log_info("use only one of the two from now on: neither learns what the other sends");
    return true;
}
