/* Links to the next page. A position is stored, so the credentials that a server repeats in a link
 * are taken out of it, and put back when it is followed. `first` is the first page's draft. */
#pragma once

#include "connectors/http/answer.h"

/* `link` is as the reply gave it. */
bool link_to_position(const HttpEndpoint *endpoint, const Draft *first, const Answer *answer,
                      Value link, Value *position, GError **error);

/* A link within the origin keeps the request's headers; any other gets nothing of it. */
bool link_follow(const HttpEndpoint *endpoint, const Draft *first, Value position, Arena *arena,
                 Draft *draft, GError **error);
