/* A quota counts the requests to one server and remembers its throttles. Its state is a document in
 * the store, so it is shared by all of a tenant's flows, in whichever process they run. */
#pragma once

#include "connectors/http/endpoint.h"

typedef struct Quota Quota;

/* The endpoint's, made on first use: that of its connection or, without one, of `origin`. */
Quota *quota_of(HttpEndpoint *endpoint, const char *origin);

/* Takes the right to one request, and sets `wait` to 0; or says how long to wait before asking
 * again. */
bool quota_take(Quota *quota, Micros *wait, GError **error);

/* Holds every request for `asked` or, if that is 0, for a time that grows while throttles go on. */
bool quota_hold(Quota *quota, Micros asked, Micros *wait, GError **error);

/* A request has been answered without a throttle. */
void quota_passed(Quota *quota);
