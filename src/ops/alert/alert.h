/* Alerts as a kind of definition, and the operations on them. */
#pragma once

#include "ops/alert/watch.h"

extern const Kind alert_kind;

/* Watches that go on beside other work. */
typedef struct Watchers Watchers;

/* Starts the applied alerts on `beat.definitions` or `beat.receiver`; for a receiver with no store,
 * those of ops->unapplied. An alert that cannot be read is logged. */
Watchers *watchers_start(Ops *ops, Beat beat);

/* Waits for a lone look to end, or stops those that follow. */
void watchers_finish(Watchers *watchers);

bool ops_alert_list(Ops *ops, Report *report, GError **error);

/* The problems that are open, of the alert `name` or, with NULL, of all. */
bool ops_alert_problems(Ops *ops, const char *name, Report *report, GError **error);

/* `target` is a file or the name of an applied alert. */
bool ops_alert_test(Ops *ops, const char *target, Report *report, GError **error);
