#include "api/answer.h"

#include "api/failure.h"
#include "base/lock.h"
#include "data/json.h"

enum { LARGEST_ITEMS = 16 << 20, LARGEST_MESSAGES = 256 << 10, MOST_STEPS = 100 };

static void
append_item(GString *list, Value item)
{
    if (list->len > 0)
        g_string_append_c(list, ',');
    json_write(list, item);
}

/* A page that grows too large ends early, and its cursor leads on from there. */
static bool
take_row(Report *report, const Column *columns G_GNUC_UNUSED, Value row)
{
    Answer *answer = (Answer *)report;
    LOCKED(&answer->lock);
    answer->is_full |= answer->items->len >= LARGEST_ITEMS;
    if (!answer->is_full)
        append_item(answer->items, row);
    return !answer->is_full;
}

static void
take_message(Output *output, Value message)
{
    Answer *answer = (Answer *)output;
    LOCKED(&answer->lock);
    if (answer->messages->len < LARGEST_MESSAGES)
        append_item(answer->messages, message);
}

static void
take_progress(Output *output, const char *line)
{
    Answer *answer = (Answer *)output;
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    LOCKED(&answer->lock);
    GPtrArray *steps = answer->steps;
    if (steps->len > 0 && g_str_equal(steps->pdata[steps->len - 1], valid))
        return;
    if (steps->len == MOST_STEPS)
        g_ptr_array_remove_index(steps, 0);
    g_ptr_array_add(steps, g_steal_pointer(&valid));
    answer->changes++;
    pthread_cond_broadcast(&answer->changed);
}

static void
take_end(Output *output, const GError *failure)
{
    Answer *answer = (Answer *)output;
    LOCKED(&answer->lock);
    answer->failure = failure ? g_error_copy(failure) : NULL;
    answer->ended_at = clock_wall();
    pthread_cond_broadcast(&answer->changed);
}

void
answer_init(Answer *answer)
{
    *answer = (Answer){ { { take_row }, take_message, take_progress, take_end },
                        PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER,
                        g_string_new(NULL),
                        g_string_new(NULL),
                        .steps = g_ptr_array_new_with_free_func(g_free) };
}

void
answer_clear(Answer *answer)
{
    g_string_free(answer->items, true);
    g_string_free(answer->messages, true);
    g_ptr_array_unref(answer->steps);
    g_clear_error(&answer->failure);
}

Text
answer_json(const Answer *answer, Arena *arena)
{
    /* The report is the call's own until it ends. */
    const Report *report = answer->ended_at ? &answer->output.report : &(Report){ 0 };
    Value rest = value_object_of(
        arena, MEMBER("error", answer->failure ? failure_view(arena, answer->failure) : VALUE_NONE),
        MEMBER("next", value_string(*report->next ? report->next : NULL)),
        MEMBER("truncated", answer->is_full && !*report->next ? value_bool(true) : VALUE_NONE),
        MEMBER("attention", value_bool(report->attention)));
    GString *json = g_string_sized_new(answer->items->len + answer->messages->len);
    json_write(json, rest);
    g_string_truncate(json, json->len - 1);
    g_string_append(json, ",\"items\":[");
    buffer_append(json, text_of_buffer(answer->items));
    g_string_append_printf(json, "],\"messages\":[%s]}", answer->messages->str);
    size_t size = json->len;
    return (Text){ arena_adopt(arena, g_string_free(json, false), g_free), size };
}
