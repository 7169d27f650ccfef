/* Tells a change in the source that matters from one that the target would never see.
 *
 * Both versions of the record are mapped at one instant, under today's definition and under the one
 * that sent it. So neither an edit nor now() makes an idle change look real, and no edit hides one.
 */
#pragma once

#include "flow/context.h"

typedef enum {
    CHANGE_IDLE,  /* the record keeps its state */
    CHANGE_AHEAD, /* it matters only to steps that have not been sent */
    CHANGE_REAL,
} Change;

/* Zeroed but for the context. */
typedef struct {
    FlowContext *context;
    JobCache sender;
} Judge;

void judge_clear(Judge *judge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Judge, judge_clear)

/* Whether change_of() needs the content of a record in this state. */
bool change_needs_content(const RecordState *state);

Change change_of(Judge *judge, const Record *known, Value content);
