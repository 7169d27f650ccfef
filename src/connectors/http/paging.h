/* The four kinds of paging. A position is a page's number, an offset, a cursor or a link. */
#pragma once

#include "connectors/http/answer.h"

typedef enum { BY_PAGE, BY_OFFSET, BY_CURSOR, BY_LINK } PagingKind;

typedef struct {
    PagingKind by;
    Value first;
    const Expr *next, *more, *total;
    bool resumes;
} PagingConfig;

extern const OptionTable paging_options;

/* "page", "offset" or "cursor"; NULL for links. */
const char *paging_variable(const PagingConfig *paging);

/* `position`, or the first one where it is missing. */
Value paging_position(const PagingConfig *paging, Value position);

/* The position after a page of `count` records, where counting gives it; otherwise missing. */
Value paging_count_on(const PagingConfig *paging, Arena *arena, Value position, size_t count);

/* Takes the first page's blank cursor out of the draft's body. */
void paging_drop_blank_cursor(Draft *draft, Arena *arena);

/* Sets `more`, `total` and `next` of a fetch that has its records. A link is given as it came. */
bool paging_read(const PagingConfig *paging, const Answer *answer, Fetch *fetch, GError **error);
