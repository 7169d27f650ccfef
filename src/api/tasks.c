#include "api/tasks.h"

#include "api/answer.h"
#include "api/failure.h"
#include "api/routes.h"
#include "api/server_parts.h"
#include "base/lock.h"
#include "base/thread.h"
#include "data/json.h"
#include "ops/access/login.h"

enum { ID_BYTES = 12, MOST_ENDED = 200, MOST_ENDED_BYTES = 64 << 20, LONGEST_WAIT_SECONDS = 30 };

static const Micros kept_for = HOUR;

/* Counted, so that one can wait for a task without holding up the others. */
typedef struct {
    const char *id;
    Invocation *invocation;
    Answer answer;
    Micros started_at;
    pthread_t thread;
} LongCall;

struct Tasks {
    pthread_mutex_t lock;
    GQueue all; /* the latest first */
};

static void
long_call_clear(void *data)
{
    LongCall *task = data;
    pthread_join(task->thread, NULL);
    answer_clear(&task->answer);
    invocation_free(task->invocation);
}

static void
long_call_release(void *task)
{
    g_atomic_rc_box_release_full(task, long_call_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LongCall, long_call_release)

Tasks *
tasks_new(void)
{
    Tasks *tasks = g_new(Tasks, 1);
    *tasks = (Tasks){ PTHREAD_MUTEX_INITIALIZER };
    return tasks;
}

void
tasks_free(Tasks *tasks)
{
    g_queue_clear_full(&tasks->all, long_call_release);
    g_free(tasks);
}

static void
forget_old(Tasks *tasks)
{
    size_t ended = 0;
    size_t bytes = 0;
    for (GList *link = tasks->all.head, *next = NULL; link; link = next) {
        next = link->next;
        Answer *answer = &((LongCall *)link->data)->answer;
        pthread_mutex_lock(&answer->lock);
        Micros ended_at = answer->ended_at;
        bytes += ended_at ? answer->items->len : 0;
        pthread_mutex_unlock(&answer->lock);
        if (ended_at
            && (++ended > MOST_ENDED || bytes > MOST_ENDED_BYTES
                || ended_at < clock_wall() - kept_for)) {
            long_call_release(link->data);
            g_queue_delete_link(&tasks->all, link);
        }
    }
}

static const char *
state_of(const Answer *answer)
{
    if (!answer->ended_at)
        return "running";
    return !answer->failure                             ? "done"
           : error_is(answer->failure, ERROR_CANCELLED) ? "cancelled"
                                                        : "failed";
}

static Value
task_view(LongCall *task, Arena *arena, bool with_result)
{
    const Invocation *invocation = task->invocation;
    Answer *answer = &task->answer;
    LOCKED(&answer->lock);
    Builder lines = { arena };
    for (guint i = 0; i < answer->steps->len; i++)
        builder_add(&lines, value_string(arena_strdup(arena, answer->steps->pdata[i])));
    Value steps = builder_list(&lines);
    Value result = value_null();
    if (with_result)
        json_read_within(arena, answer_json(answer, arena), JSON_MOST_DEPTH, &result, NULL);
    return value_object_of(
        arena, MEMBER("id", value_string(task->id)),
        MEMBER("operation", value_string(invocation->call.operation->name)),
        MEMBER("tenant", value_string(call_text(&invocation->call, "tenant"))),
        MEMBER("user", value_string(invocation->caller.name)),
        MEMBER("state", value_string(state_of(answer))),
        MEMBER("progress",
               steps.size && !answer->ended_at ? steps.items[steps.size - 1] : value_null()),
        MEMBER("steps", steps), MEMBER("started_at", value_seconds(arena, task->started_at)),
        MEMBER("ended_at",
               answer->ended_at ? value_seconds(arena, answer->ended_at) : value_null()),
        MEMBER("result", result));
}

static void *
run_task(void *argument)
{
    LongCall *task = argument;
    invocation_run(task->invocation, &task->answer.output);
    return NULL;
}

Outgoing
tasks_start(Tasks *tasks, Invocation *invocation, Arena *arena)
{
    LongCall *task = g_atomic_rc_box_new0(LongCall);
    *task = (LongCall){ random_hex(invocation->arena, ID_BYTES), invocation,
                        .started_at = clock_wall() };
    answer_init(&task->answer);

    g_auto(Answer) started;
    answer_init(&started);
    report_row(&started.output.report, NULL, task_view(task, arena, false));
    Outgoing reply = json_reply(202, answer_json(&started, arena));
    reply.headers = value_object_of(
        arena,
        MEMBER("Location", value_string(arena_printf(arena, API_ROOT "/tasks/%s", task->id))));

    LOCKED(&tasks->lock);
    forget_old(tasks);
    task->thread = thread_start("task", run_task, task);
    g_queue_push_head(&tasks->all, task);
    return reply;
}

/* A task's rows are for those who could have asked for them. */
static bool
is_visible(const LongCall *task, const Caller *caller)
{
    const Invocation *invocation = task->invocation;
    return caller->role >= invocation->caller.role
           && (!caller->tenant || g_strcmp0(caller->tenant, invocation->caller.tenant) == 0);
}

static LongCall *
find_task(const Call *call, GError **error)
{
    Tasks *tasks = invocation_of(call)->server->tasks;
    LOCKED(&tasks->lock);
    for (GList *link = tasks->all.head; link; link = link->next) {
        LongCall *task = link->data;
        if (g_str_equal(task->id, call_text(call, "id")) && is_visible(task, call->ops->caller))
            return g_atomic_rc_box_acquire(task);
    }
    error_set(error, ERROR_NOT_FOUND, "there is no such task");
    error_set_hint(error,
                   "a task is known to the server that runs it, until an hour after its end");
    return NULL;
}

static bool
list_tasks(const Call *call, GError **error G_GNUC_UNUSED)
{
    Tasks *tasks = invocation_of(call)->server->tasks;
    g_autoptr(Arena) arena = arena_new();
    Builder views = { arena };
    pthread_mutex_lock(&tasks->lock);
    for (GList *link = tasks->all.head; link; link = link->next) {
        if (is_visible(link->data, call->ops->caller))
            builder_add(&views, value_copy(arena, task_view(link->data, arena, false)));
    }
    pthread_mutex_unlock(&tasks->lock);
    for (size_t i = 0; i < views.count; i++)
        report_row(call->report, NULL, builder_list(&views).items[i]);
    return true;
}

static void
await_change(Answer *answer, int64_t seconds)
{
    Micros deadline = clock_monotonic() + seconds * SECOND;
    LOCKED(&answer->lock);
    int64_t seen = answer->changes;
    while (!answer->ended_at && answer->changes == seen
           && thread_wait_until(&answer->changed, &answer->lock, deadline))
        continue;
}

static bool
show_task(const Call *call, GError **error)
{
    g_autoptr(LongCall) task = find_task(call, error);
    if (!task)
        return false;
    await_change(&task->answer, MIN(call_number(call, "wait", 0), LONGEST_WAIT_SECONDS));
    g_autoptr(Arena) arena = arena_new();
    report_row(call->report, NULL, task_view(task, arena, true));
    return true;
}

static bool
cancel_task(const Call *call, GError **error)
{
    g_autoptr(LongCall) task = find_task(call, error);
    if (task)
        cancel_fire(task->invocation->ops.stop);
    return task && show_task(call, error);
}

#define ID_PARAMETER                                                                               \
    {                                                                                              \
        "id", "ID", "The task's ID.", IS_NEEDED                                                    \
    }

const Operation task_operations[] = {
    { "task list", "GET /tasks", ROLE_VIEWER,
      "List the tasks, the latest first, without their results.", NULL, list_tasks,
      FOR_EVERY_LOGIN },
    { "task show", "GET /tasks/{id}", ROLE_VIEWER, "Show a task, with its result so far.",
      PARAMETERS(ID_PARAMETER,
                 { "wait", "N",
                   "Wait up to this many seconds, at most 30, for progress or the end.",
                   IS_NUMBER }),
      show_task, FOR_EVERY_LOGIN },
    { "task cancel", "DELETE /tasks/{id}", ROLE_VIEWER, "Ask a task to stop.",
      PARAMETERS(ID_PARAMETER), cancel_task, FOR_EVERY_LOGIN },
    { 0 },
};
