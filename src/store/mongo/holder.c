/* Tells when the holder of a lease has died on this machine, so that its successor need not wait.
 */

#include "store/mongo/deployment.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static char space[128];

/* A process ID means something only within one boot and one PID namespace. */
static void
name_space(void)
{
    g_autofree char *boot = NULL;
    g_autofree char *processes = g_file_read_link("/proc/self/ns/pid", NULL);
    if (processes && g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        g_snprintf(space, sizeof space, "%s %s", g_strstrip(boot), processes);
}

static Text
process_space(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_space);
    return text_of(space);
}

void
holder_put(bson_t *document)
{
    put_string(document, "host", text_of(g_get_host_name()));
    put_string(document, "space", process_space());
    put_nonzero(document, "pid", getpid());
}

static bool
is_zombie(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    return g_file_get_contents(path, &status, NULL, NULL) && strstr(status, "\nState:\tZ");
}

bool
holder_has_died(Text document)
{
    pid_t pid = (pid_t)get_integer(document, "pid");
    Text here = process_space();
    return pid > 0 && here.size > 0 && text_equal(get_bytes(document, "space"), here)
           && ((kill(pid, 0) != 0 && errno == ESRCH) || is_zombie(pid));
}
