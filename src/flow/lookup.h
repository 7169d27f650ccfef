/* lookup(flow, key): reads the record of another flow whose ID, or else whose number, is `key`. */
#pragma once

#include "flow/context.h"

/* An ExprHost callback, whose user is the FlowContext. When the record, or the result that is asked
 * for, is not there yet, it fails and sets the context's `waits_for`. */
bool lookup_record(void *user, Arena *arena, const char *flow, Value key, const char *member,
                   Value *value, GError **error);

/* Makes pending again the records whose wait is over. Returns whether there were any. */
bool lookup_release(FlowContext *context);

/* A flow may wait for its own records. Looking only at the waits that its deliveries end keeps a
 * long chain of them from taking quadratic time. */
void lookup_note_delivery(FlowContext *context, const Record *record);
bool lookup_release_ended(FlowContext *context);
