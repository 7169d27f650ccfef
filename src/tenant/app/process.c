/* An isolated application has a user namespace of its own, which keeps it from reading any other
 * process's environment or memory, and a mount namespace in which the store is empty but for its
 * home. */
#include "tenant/app/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_LOG = 16 << 20, LONGEST_TAIL = 1 << 20, CANNOT_START = 126, SIGNALLED = 128 };

/* The kernel tells only a direct child that its parent has died. This one passes that on to the
 * whole group, and otherwise waits for the command. */
static const char keeper[] = "trap 'kill -KILL 0' HUP; trap : TERM; \"$@\" & child=$!;"
                             " while :; do wait $child; status=$?;"
                             " kill -0 $child 2>/dev/null || exit $status; done";

/* Worked out before the fork, after which nothing may allocate. */
typedef struct {
    const Launch *launch;
    pid_t parent;
    const char *uid_map, *gid_map, *apps;
} Setup;

static bool
write_text(int fd, const char *text)
{
    return write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

static bool
write_file(const char *path, const char *text)
{
    return write_text(open(path, O_WRONLY | O_CLOEXEC), text);
}

static bool
isolate(const Setup *setup)
{
    const Launch *launch = setup->launch;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || !write_file("/proc/self/setgroups", "deny")
        || !write_file("/proc/self/uid_map", setup->uid_map)
        || !write_file("/proc/self/gid_map", setup->gid_map))
        return false;
    /* The working folder keeps the home within reach while the store is covered. */
    return chdir(launch->home) == 0 && mount("tmpfs", launch->store, "tmpfs", 0, "mode=700") == 0
           && mkdir(setup->apps, S_IRWXU) == 0 && mkdir(launch->home, S_IRWXU) == 0
           && mount(".", launch->home, NULL, MS_BIND, NULL) == 0
           && (mount("/dev/null", launch->template_file, NULL, MS_BIND, NULL) == 0
               || errno == ENOENT)
           && chdir(launch->folder) == 0
           /* Or root could take the mounts off again. */
           && prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) == 0
           && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

static void
prepare_child(void *argument)
{
    const Setup *setup = argument;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGXFSZ, SIG_DFL);
    setsid();
    if (setup->launch->app->isolate && !isolate(setup)) {
        const char *cause = strerrordesc_np(errno);
        write_text(STDERR_FILENO, "tenon: cannot isolate the application (");
        write_text(STDERR_FILENO, cause);
        write_text(STDERR_FILENO, "). Allow user namespaces, or set `isolate: false`.\n");
        _exit(CANNOT_START);
    }
    if (prctl(PR_SET_PDEATHSIG, SIGHUP) != 0 || getppid() != setup->parent)
        _exit(CANNOT_START);
}

static char **
environment_of(const Launch *launch)
{
    char **environment = g_environ_setenv(NULL, "HOME", launch->home, true);
    for (const char *const *name = (const char *[]){ "PATH", "LANG", "TZ", NULL }; *name; name++) {
        if (g_getenv(*name))
            environment = g_environ_setenv(environment, *name, g_getenv(*name), true);
    }
    for (size_t i = 0; i < launch->env.size; i++) {
        const Member *variable = &launch->env.members[i];
        environment = g_environ_setenv(environment, variable->key, variable->value.text, true);
    }
    return environment;
}

pid_t
process_start(const Launch *launch, const char **command, GError **error)
{
    int log = g_mkdir_with_parents(launch->home, S_IRWXU) == 0
                  ? open(launch->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR)
                  : -1;
    if (log < 0) {
        error_set(error, ERROR_FAILED, "cannot write %s: %s", launch->log, g_strerror(errno));
        return 0;
    }
    g_autoptr(Arena) arena = arena_new();
    Setup setup = { launch, getpid(), arena_printf(arena, "%1$u %1$u 1", geteuid()),
                    arena_printf(arena, "%1$u %1$u 1", getegid()),
                    arena_adopt(arena, g_path_get_dirname(launch->home), g_free) };
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/sh", "-c", keeper, "tenon-app", NULL);
    g_strv_builder_addv(builder, command);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_auto(GStrv) environment = environment_of(launch);

    g_autoptr(GError) failure = NULL;
    pid_t leader = 0;
    if (!g_spawn_async_with_fds(launch->folder, words, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                prepare_child, &setup, &leader, -1, log, log, &failure))
        error_set(error, ERROR_FAILED, "%s", failure->message);
    close(log);
    return leader;
}

void
process_signal(pid_t group, int number)
{
    kill(-group, number);
}

bool
process_has_ended(pid_t group, int *status)
{
    /* Until the leader is reaped, no other group can have its ID. */
    siginfo_t end = { 0 };
    if (waitid(P_PID, (id_t)group, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0)
        return false;
    process_signal(group, SIGKILL);
    waitpid(group, NULL, 0);
    *status = end.si_status + (end.si_code == CLD_EXITED ? 0 : SIGNALLED);
    return true;
}

Text
log_tail(Arena *arena, const char *path, size_t lines)
{
    int log = open(path, O_RDONLY | O_CLOEXEC);
    if (log < 0)
        return TEXT("");
    char *bytes = arena_alloc(arena, LONGEST_TAIL);
    ssize_t size = pread(log, bytes, LONGEST_TAIL, MAX(lseek(log, 0, SEEK_END) - LONGEST_TAIL, 0));
    close(log);
    size = MAX(size, 0);
    size -= size > 0 && bytes[size - 1] == '\n';
    ssize_t start = size;
    while (start > 0 && lines > 0 && (bytes[start - 1] != '\n' || --lines > 0))
        start--;
    return text_of(arena_adopt(arena, g_utf8_make_valid(bytes + start, size - start), g_free));
}

void
log_rotate(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size < LARGEST_LOG)
        return;
    g_autofree char *older = g_strconcat(path, ".1", NULL);
    g_autoptr(GMappedFile) log = g_mapped_file_new(path, false, NULL);
    if (log
        && g_file_set_contents_full(older, g_mapped_file_get_contents(log),
                                    (gssize)g_mapped_file_get_length(log), G_FILE_SET_CONTENTS_NONE,
                                    S_IRUSR | S_IWUSR, NULL))
        (void)!truncate(path, 0);
}
