/* Asks targets that can `confirm` what became of jobs whose outcome is unknown. "Found" settles a
 * record at once, and "not found" only after the target's settling time. */
#pragma once

#include "flow/backlog.h"
#include "flow/targets.h"

typedef struct Inquiries Inquiries;

Inquiries *inquiries_new(const Targets *targets, Backlog *backlog);

/* The context's HTTP loop must have been freed. */
void inquiries_free(Inquiries *inquiries);

/* Inside a transaction. Passes over a job whose target cannot confirm. */
void inquiries_add(Inquiries *inquiries, Seq job);

/* When inquiries_transact() next has something to do; NEVER when that depends on a reply. */
Micros inquiries_due(const Inquiries *inquiries);

/* Returns whether a target gave a clear answer. */
bool inquiries_transact(Inquiries *inquiries);

/* After the commit. */
void inquiries_send(Inquiries *inquiries);

/* Whether a question is due or under way, which a new write could disturb. */
bool inquiries_are_busy(const Inquiries *inquiries);
bool inquiries_are_over(const Inquiries *inquiries);

/* What a job keeps so that a later process can ask about it, if its target can confirm. */
bool inquiry_keepsake(FlowContext *context, const Step *step, const Write *write, Text *kept,
                      GError **error);
