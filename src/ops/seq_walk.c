#include "ops/seq_walk.h"

/* Enough for a page of the usual size. */
enum { FIRST_SLICE = 64 };

static bool
walk_forward(SeqWalk *walk, Seq after)
{
    for (size_t most = FIRST_SLICE;; most = MIN(2 * most, LARGEST_SLICE)) {
        size_t count = walk->fetch(walk, after, INT64_MAX, most);
        for (size_t i = 0; i < count; i++) {
            if (!walk->visit(walk, i))
                return false;
        }
        if (count < most)
            return true;
        after = walk->seqs[count - 1];
    }
}

/* Looks at a window below `before`, which widens where rows are sparse and narrows where one slice
 * cannot hold them. So a gap of any size costs a number of queries that grows as its logarithm. */
static bool
walk_backward(SeqWalk *walk, Seq before)
{
    for (Seq width = FIRST_SLICE; before > 1;) {
        Seq after = MAX(before - 1 - width, 0);
        size_t count = walk->fetch(walk, after, before, FIRST_SLICE + 1);
        if (count > FIRST_SLICE) {
            width = (before - after) / 2;
            continue;
        }
        for (size_t i = count; i-- > 0;) {
            if (!walk->visit(walk, i))
                return false;
        }
        before = after + 1;
        width *= count < FIRST_SLICE / 2 ? 2 : 1;
    }
    return true;
}

bool
seq_walk(SeqWalk *walk, Heading heading)
{
    return heading.is_backward ? walk_backward(walk, heading.from ? heading.from : walk->last + 1)
                               : walk_forward(walk, heading.from);
}
