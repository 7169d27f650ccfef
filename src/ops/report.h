/* Operations give their results as rows, which the caller prints or returns as it likes. */
#pragma once

#include "base/error.h"
#include "data/value.h"

typedef enum {
    SHOW_PLAIN,
    SHOW_TIME,     /* seconds since the epoch, as a local time */
    SHOW_DURATION, /* seconds */
    SHOW_WRAPPED,  /* prose in the last column, which is folded on a terminal and never cut */
    SHOW_VERBATIM, /* the only column: its text is printed as it is, with no title */
} Show;

typedef struct {
    const char *title;
    const char *key; /* in the row; dots reach inside */
    Show show;
} Column;

typedef struct Report Report;
struct Report {
    /* `columns` (ending in one with no title) pick what a table shows of the row; with NULL the
     * row is shown whole. The row is borrowed. Returns false when no more rows are wanted. */
    bool (*row)(Report *report, const Column *columns, Value row);
    bool attention; /* set when records or rows need a person: exit status 3 */
    bool is_cut;    /* set when a limit left rows out */
    char next[128]; /* then, for a paged list: the cursor from which it goes on */
};

static inline bool
report_row(Report *report, const Column *columns, Value row)
{
    return report->row(report, columns, row);
}

/* For a caller that wants no rows. */
Report *report_nowhere(void);
