/* Turns a page's documents into records: flattened, identified and fingerprinted. */
#pragma once

#include "flow/context.h"

typedef struct {
    Record record; /* RECORD_UNFIT, with its status and problem, if it can never be sent */
    const Value *document;
    Text document_id;   /* no text for a document that has none */
    bool is_unreadable; /* it stands for lines that may be there, but cannot be made out */
} Extracted;

typedef struct {
    Extracted *items;
    size_t count;
    uint64_t identity; /* of the IDs, in order */
} Extraction;

/* `names` are the request's. A document that is at fault becomes an unfit record, so this fails
 * only for what stops the run. */
bool extract_records(FlowContext *context, Arena *arena, Value documents, Value names,
                     Extraction *extraction, GError **error);

/* Gives a record an ID made from its content, and sets it aside as an ERROR. */
void record_disown(Arena *arena, Record *record, Text problem);
