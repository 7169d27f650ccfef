/* Who a request is from: by its bearer token, or by the console's cookie. */
#pragma once

#include "api/invocation.h"
#include "net/http_server.h"

/* Fills in the invocation's caller. A change by cookie must also carry the CSRF token. */
bool session_identify(Invocation *invocation, const Incoming *request, GError **error);

/* Refuses a change that a browser says was asked for by another site's page. */
bool session_check_site(const Incoming *request, GError **error);

/* The Set-Cookie header that the invocation asks for, or missing. */
Value session_cookie(const Invocation *invocation, const Incoming *request);
