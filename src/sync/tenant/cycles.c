#include "base/log.h"
#include "sync/tenant/attempt.h"

/* A table is taken for a tree when exactly one of its columns refers to itself. */
static int
tree_column(const BoundTable *table)
{
    int found = NOWHERE;
    for (size_t i = 0; i < table->shape->column_count; i++) {
        if (table->shape->columns[i].parent != (int)table->index)
            continue;
        if (found != NOWHERE)
            return NOWHERE;
        found = (int)i;
    }
    return found;
}

static void
warn_of_cycles(const Attempt *attempt, const BoundTable *table, int column)
{
    const GPtrArray *changes = attempt->parts[table->index].changes;
    for (size_t walk = 1; walk <= changes->len; walk++) {
        Identity *at = ((Change *)changes->pdata[walk - 1])->identity;
        for (; at && at->change && !at->walk; at = at->change->parents[column])
            at->walk = walk;
        if (at && at->change && at->walk == walk && at->change->parents[column] != at)
            log_warning("sync \"%s\": %s is its own ancestor on the master, and is written so",
                        attempt->binding->sync, row_name(attempt->arena, table, at->key));
    }
}

void
cycles_report(const Attempt *attempt)
{
    for (size_t i = 0; i < attempt->binding->shape.count; i++) {
        const BoundTable *table = &attempt->binding->tables[i];
        int column = tree_column(table);
        if (column != NOWHERE)
            warn_of_cycles(attempt, table, column);
    }
}
