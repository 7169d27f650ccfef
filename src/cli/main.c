#include "base/log.h"
#include "cli/displays.h"
#include "cli/printer.h"
#include "cli/remote.h"
#include "cli/words.h"
#include "ops/access/audit.h"

#include <malloc.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_WRONG_CALL, EXIT_ATTENTION };
enum { ROWS_IN_A_TABLE = 50 };

static Cancel *stop;

static void
on_stop_signal(int number G_GNUC_UNUSED)
{
    cancel_fire(stop);
}

/* The first signal asks for a clean stop. A second one kills, which loses nothing either. */
static void
catch_stop_signals(Cancel *cancel)
{
    stop = cancel;
    struct sigaction action = { .sa_handler = cancel ? on_stop_signal : SIG_DFL,
                                .sa_flags = SA_RESETHAND | SA_RESTART };
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}

static void
prepare_process(void)
{
    if (sodium_init() < 0)
        g_error("cannot start libsodium");
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Pages and batches come and go by the thousand; keep their memory between them. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

static void
show_progress(const char *line)
{
    g_autoptr(Arena) arena = arena_new();
    log_progress(line ? fit_terminal(arena, STDERR_FILENO, line) : NULL);
}

static Ops *
ops_for(const Call *call, GError **error)
{
    const char *store = call_text(call, "store");
    const char *tenant = call_text(call, "tenant");
    store = store ? store : g_getenv("TENON_STORE");
    if (store && !store_check_location(store, error))
        return NULL;
    if (tenant && (!name_is_valid(tenant) || call_switch(call, "all-tenants"))) {
        error_set(
            error, ERROR_INVALID,
            "--tenant takes one name of letters, digits, - and _, and excludes --all-tenants");
        return NULL;
    }
    Ops *ops = ops_new(store && *store ? store : "tenon-data");
    ops->tenant = tenant;
    ops->all_tenants = call_switch(call, "all-tenants");
    ops->progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    return ops;
}

/* The environment's server gives way to --store, and to a command that only runs here. */
static bool
run_call(const Call *call, Arena *arena, GError **error)
{
    const char *server = call_text(call, "server");
    if (server && call_text(call, "store"))
        return fail(error, ERROR_INVALID, "--server and --store exclude each other");
    if (!server && !call_text(call, "store") && call->operation->route)
        server = g_getenv("TENON_SERVER");
    if (server && (*server || call_text(call, "server")))
        return remote_call(call, server, arena, error);
    bool ok = call->operation->run(call, error);
    audit_note_local(call, *error);
    return ok;
}

static bool
run_command(Call *call, bool *attention, GError **error)
{
    g_autoptr(Ops) ops = call->ops = ops_for(call, error);
    if (!ops)
        return false;
    if (call_switch(call, "debug"))
        log_set_level(LEVEL_DEBUG);

    Printer printer;
    bool json = call_switch(call, "json");
    printer_init(&printer, json);
    Display display;
    call->report = !json && display_for(call, &display) ? &display.report : &printer.report;
    call->page_size = json ? 0 : ROWS_IN_A_TABLE;

    catch_stop_signals(ops->stop);
    g_autoptr(Arena) arena = arena_new();
    bool ok = run_call(call, arena, error);
    catch_stop_signals(NULL);
    *attention = printer.report.attention;
    call->report = NULL;
    ok = printer_finish(&printer, ok ? error : NULL) && ok;
    if (printer.report.is_cut && !call_text(call, "limit"))
        log_info("there are more rows; --limit 0 shows all");
    return ok;
}

/* Returns a copy of the arguments, and hides a store's password from the process list. */
static GStrv
take_words(char **arguments)
{
    GStrv words = g_strdupv(arguments);
    for (; *arguments; arguments++) {
        char *url = strstr(*arguments, "mongodb://") ?: strstr(*arguments, "mongodb+srv://");
        char *rest = url ? strchr(url, '/') + 2 : NULL;
        if (rest && strpbrk(rest, "@?"))
            memset(rest, '*', strlen(rest));
    }
    return words;
}

int
main(int count G_GNUC_UNUSED, char **arguments)
{
    g_auto(GStrv) words = take_words(arguments);
    prepare_process();
    g_autoptr(GError) error = NULL;
    g_auto(Call) call = { 0 };
    const char *group = NULL;
    int status = EXIT_DONE;
    bool attention = false;

    if (!words_parse(words + 1, &call, &group, &error)) {
        status = EXIT_WRONG_CALL;
    } else if (call_switch(&call, "version")) {
        puts("tenon " TENON_VERSION);
    } else if (!call.operation || call_switch(&call, "help")) {
        print_help(call.operation, group);
        status = call_switch(&call, "help") ? EXIT_DONE : EXIT_WRONG_CALL;
    } else if (!run_command(&call, &attention, &error)) {
        bool is_wrong = error_is(error, ERROR_INVALID) || error_is(error, ERROR_NOT_FOUND);
        status = is_wrong ? EXIT_WRONG_CALL : EXIT_FAILED;
    } else if (attention) {
        status = EXIT_ATTENTION;
    }
    if (error)
        log_failure(LEVEL_ERROR, error);
    return status;
}
