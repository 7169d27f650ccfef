/* Tells a change in the source that matters from one that the target would never see.
 *
 * Both versions of the record go through today's definition at one instant. So neither an edit of
 * the definition nor now() in its map makes an idle change look like one that has to be sent. */
#pragma once

#include "flow/context.h"

/* Whether `known`, whose content this loads, can take on `read`'s content and keep its state. */
bool change_is_idle(FlowContext *context, Arena *arena, Record *known, const Record *read);
