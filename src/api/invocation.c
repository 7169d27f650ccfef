#include "api/invocation.h"

#include "api/server_parts.h"
#include "base/lock.h"
#include "connectors/vendors/vendors.h"
#include "ops/access/audit.h"
#include "ops/catalog.h"
#include "ops/service.h"

/* For one login, or for all those of one tenant. */
enum { MOST_AT_ONCE = 32 };

static _Thread_local Invocation *current;

static void
show_progress(const char *line)
{
    if (current && line)
        current->output->progress(current->output, line);
}

static void
take_message(LogSink *sink G_GNUC_UNUSED, LogLevel level, const char *text, const char *hint)
{
    g_autoptr(Arena) arena = arena_new();
    if (level > LEVEL_DEBUG)
        current->output->message(
            current->output,
            value_object_of(arena, MEMBER("level", value_string(log_level_names[level])),
                            MEMBER("text", value_string(text)),
                            MEMBER("hint", hint ? value_string(hint) : VALUE_NONE)));
}

Invocation *
invocation_new(Server *server, const char *address)
{
    Arena *arena = arena_new();
    Invocation *self = arena_array(arena, Invocation, 1);
    *self = (Invocation){ .call.ops = &self->ops,
                          .ops = ops_for_thread(server->ops),
                          .caller = { "nobody", .address = arena_strdup(arena, address) },
                          .server = server,
                          .arena = arena,
                          .sink = { take_message } };
    self->ops.caller = &self->caller;
    self->ops.stop = cancel_new();
    self->ops.progress = show_progress;
    /* A vendor in the text that is sent must hide the applied one from this call alone. */
    self->ops.vendors = vendors_new(catalog_vendors, &self->ops);
    return self;
}

void
invocation_free(Invocation *self)
{
    if (!self)
        return;
    call_clear(&self->call);
    ops_leave_thread(&self->ops);
    g_clear_pointer(&self->ops.uploads, g_hash_table_unref);
    vendors_free(self->ops.vendors);
    cancel_free(self->ops.stop);
    arena_unref(self->arena);
}

static bool
share_a_limit(const Caller *one, const Caller *other)
{
    if (!one->role || !other->role)
        return one->role == other->role && g_str_equal(one->address, other->address);
    return one->tenant || other->tenant ? g_strcmp0(one->tenant, other->tenant) == 0
                                        : g_str_equal(one->name, other->name);
}

bool
invocation_admit(Invocation *self, GError **error)
{
    Server *server = self->server;
    LOCKED(&server->lock);
    if (server->is_stopping)
        return fail(error, ERROR_UNAVAILABLE, "the server is stopping");
    int running = 0;
    for (guint i = 0; i < server->running->len; i++)
        running += share_a_limit(&self->caller, &((Invocation *)server->running->pdata[i])->caller);
    /* Tasks get only half, or nobody could cancel one to make room. */
    bool is_long = self->call.operation && self->call.operation->traits & IS_LONG;
    if (running >= (is_long ? MOST_AT_ONCE / 2 : MOST_AT_ONCE))
        return refuse(error, CALLER_TOO_FAST, "%d of your calls are still running", running);
    g_ptr_array_add(server->running, self);
    return true;
}

void
invocation_leave(Invocation *self)
{
    LOCKED(&self->server->lock);
    g_ptr_array_remove_fast(self->server->running, self);
    pthread_cond_broadcast(&self->server->ended);
}

void
invocation_audit(const Invocation *self, bool has_ended, const GError *failure)
{
    g_autoptr(GError) error = NULL;
    if (call_changes_things(&self->call)
        && !audit_note(&self->call, has_ended ? AUDIT_ENDED : AUDIT_STARTED, failure, &error))
        log_failure(LEVEL_ERROR, error);
}

void
invocation_run(Invocation *self, Output *output)
{
    Server *server = self->server;
    const Operation *operation = self->call.operation;
    self->output = output;
    self->call.report = &output->report;
    if (operation->traits & IS_LONG)
        invocation_audit(self, false, NULL);

    g_autoptr(GError) failure = NULL;
    current = self;
    log_set_thread_sink(&self->sink);
    operation->run(&self->call, &failure);
    log_set_thread_sink(NULL);
    current = NULL;

    /* Those that need no login note what is worth noting themselves, so that a stranger cannot
     * fill the trail. */
    if (!(operation->traits & NEEDS_NO_LOGIN))
        invocation_audit(self, true, failure);
    if (call_changes_things(&self->call) && !(operation->traits & NEEDS_NO_LOGIN)) {
        service_refresh(server->ops->service);
        monitor_refresh(server->monitor);
    }
    invocation_leave(self);
    output->end(output, failure);
}

void
invocations_stop(Server *server)
{
    LOCKED(&server->lock);
    server->is_stopping = true;
    for (guint i = 0; i < server->running->len; i++)
        cancel_fire(((Invocation *)server->running->pdata[i])->ops.stop);
    while (server->running->len > 0)
        pthread_cond_wait(&server->ended, &server->lock);
}
