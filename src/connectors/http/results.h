/* Finds each record's verdict in a target's reply. What the reply does not clearly say is unknown.
 */
#pragma once

#include "connectors/http/answer.h"

typedef enum { UNLISTED_UNKNOWN, UNLISTED_ACCEPTED } Unlisted;

typedef struct {
    const Expr *accepted, *rejected;
    const Expr *list, *ok;
    const Expr *index;
    int64_t first;
    const Expr *key, *record_key;
    const Expr *message, *duplicate;
    Unlisted unlisted;
} ResultsConfig;

extern const OptionTable results_options;

static inline bool
results_have_lists(const ResultsConfig *results)
{
    return results && (results->accepted || results->rejected || results->list);
}

/* Sets every verdict of `write`, with answers that are not yet redacted. `is_success` says that the
 * status and `ok` were good. Returns false, having set none, when a reply that is not a success has
 * no entries either. */
bool results_read(const ResultsConfig *results, const Answer *answer, bool is_success,
                  Write *write);

/* The text by which a record or an entry is matched, or no text when it has none. */
Text results_key_of(const Expr *key, const Scope *scope, Value record);
