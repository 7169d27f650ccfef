/* The audit trail: who changed what, and who was refused. It is the log of a ledger of its own. */
#pragma once

#include "ops/operation.h"
#include "ops/records.h"

typedef enum { AUDIT_STARTED, AUDIT_ENDED } AuditMoment;

/* Notes a call, which ended in `failure` if that is not NULL. */
bool audit_note(const Call *call, AuditMoment moment, const GError *failure, GError **error);

/* Notes a command that ran on this machine, once the store has had a login. */
void audit_note_local(const Call *call, const GError *failure);

/* The entries about ops->tenant or, if the caller named none, all. */
bool ops_audit(Ops *ops, const Listing *listing, Report *report, GError **error);
