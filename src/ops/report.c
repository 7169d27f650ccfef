#include "ops/report.h"

static bool
ignore_row(Report *report G_GNUC_UNUSED, const Column *columns G_GNUC_UNUSED,
           Value row G_GNUC_UNUSED)
{
    return true;
}

Report *
report_nowhere(void)
{
    static _Thread_local Report report = { ignore_row };
    return &report;
}
