#include "base/fault.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

void
fault_point(const char *name)
{
    static atomic_long passes;
    const char *wanted = g_getenv("TENON_FAULT");
    if (!wanted || !g_str_has_prefix(wanted, name))
        return;
    const char *rest = wanted + strlen(name);
    if (*rest != '\0' && *rest != ':')
        return;
    if (++passes == (*rest ? g_ascii_strtoll(rest + 1, NULL, 10) : 1))
        (void)raise(g_str_has_suffix(rest, ":freeze") ? SIGSTOP : SIGKILL);
}
