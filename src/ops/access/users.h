/* The operations on users and tokens. A new one is limited to ops->tenant, if the caller named
 * one; and only that tenant's are then listed, changed or removed. */
#pragma once

#include "ops/access/login.h"

bool ops_user_add(Ops *ops, const char *name, Role role, const char *password, Report *report,
                  GError **error);

/* ROLE_NONE and a NULL password leave those as they are. A new password ends the sessions. */
bool ops_user_change(Ops *ops, const char *name, Role role, const char *password, Report *report,
                     GError **error);

/* `label` may be NULL, and `life` 0 for ever. The row holds the token, which is never shown again.
 */
bool ops_token_create(Ops *ops, Role role, const char *label, Micros life, Report *report,
                      GError **error);

/* `kind` is USER_KIND or TOKEN_KIND. */
bool ops_login_list(Ops *ops, const char *kind, Report *report, GError **error);
bool ops_login_remove(Ops *ops, DocumentKey key, Report *report, GError **error);
