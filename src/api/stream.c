#include "api/stream.h"

#include "api/failure.h"
#include "base/thread.h"
#include "data/csv.h"
#include "data/json.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BLOCK = 32 * 1024 };

/* Keeps proxies from giving up, and shows whether the client is still there. */
static const Micros heartbeat = 2 * SECOND;

/* How long a client that does not read can hold up a stop. */
static const Micros last_words = SECOND;

/* The call's thread writes into one end of a socket pair, and the connection's reads the other. */
typedef struct {
    Output output;
    BodyStream body;
    Invocation *invocation;
    StreamFormat format;
    int reader, writer;
    pthread_t thread;
    bool is_between_lines; /* in what the reader has passed on */

    GString *pending;
    bool is_broken;
    bool has_rows;
    const Column *columns;
    GPtrArray *csv_keys;
    GError *failure; /* set before the writer's end is shut */
} Stream;

static bool
flush(Stream *stream)
{
    const Cancel *stop = stream->invocation->ops.stop;
    for (size_t sent = 0; !stream->is_broken && sent < stream->pending->len;) {
        ssize_t size = send(stream->writer, stream->pending->str + sent,
                            stream->pending->len - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        sent += size > 0 ? (size_t)size : 0;
        stream->is_broken = size < 0
                            && (errno != EAGAIN
                                || (!wait_for_fd(stream->writer, POLLOUT, NEVER, stop, NULL)
                                    && !wait_for_fd(stream->writer, POLLOUT,
                                                    clock_monotonic() + last_words, NULL, NULL)));
    }
    g_string_truncate(stream->pending, 0);
    return !stream->is_broken;
}

static void
write_event(Stream *stream, const char *kind, Value content)
{
    json_write(stream->pending, value_object(&(Member){ kind, strlen(kind), 0, content }, 1));
    g_string_append_c(stream->pending, '\n');
}

static void
write_columns(Stream *stream, const Column *columns)
{
    g_autoptr(Arena) arena = arena_new();
    Builder list = { arena };
    for (const Column *column = columns; column && column->title; column++)
        builder_add(&list, value_object_of(arena, MEMBER("title", value_string(column->title)),
                                           MEMBER("key", value_string(column->key)),
                                           MEMBER("show", value_integer(arena, column->show))));
    write_event(stream, "columns", columns ? builder_list(&list) : value_null());
}

static void
add_csv_key(GPtrArray *keys, const char *key)
{
    if (!strchr(key, '.') && !g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL))
        g_ptr_array_add(keys, g_strdup(key));
}

/* The header has the keys of the first row, and those of its table that it lacks. */
static void
write_csv_header(Stream *stream, const Column *columns, Value row)
{
    for (size_t i = 0; i < row.size; i++)
        add_csv_key(stream->csv_keys, row.members[i].key);
    for (const Column *column = columns; column && column->title; column++)
        add_csv_key(stream->csv_keys, column->key);
    /* Without this mark, Excel reads the file in the system's own encoding. */
    g_string_append(stream->pending, "\xEF\xBB\xBF");
    for (guint i = 0; i < stream->csv_keys->len; i++) {
        csv_write_cell(stream->pending, text_of(stream->csv_keys->pdata[i]), ',');
        g_string_append(stream->pending, i + 1 < stream->csv_keys->len ? "," : "\r\n");
    }
}

static void
write_csv_row(Stream *stream, Value row)
{
    g_autoptr(Arena) arena = arena_new();
    for (guint i = 0; i < stream->csv_keys->len; i++) {
        Value value = value_get(row, stream->csv_keys->pdata[i]);
        Text cell = value_is_absent(value) ? TEXT("") : value_as_text(value);
        if (!cell.data)
            cell = json_text(arena, value);
        else if (value.kind == VALUE_TEXT && csv_is_formula(value))
            cell = text_of(arena_printf(arena, "'%s", cell.data));
        csv_write_cell(stream->pending, cell, ',');
        g_string_append(stream->pending, i + 1 < stream->csv_keys->len ? "," : "\r\n");
    }
}

static bool
take_row(Report *report, const Column *columns, Value row)
{
    Stream *stream = (Stream *)report;
    if (stream->format == STREAM_EVENTS) {
        if (columns != stream->columns)
            write_columns(stream, stream->columns = columns);
        write_event(stream, "row", row);
    } else if (stream->format == STREAM_JSONL) {
        json_write(stream->pending, row);
        g_string_append_c(stream->pending, '\n');
    } else {
        if (!stream->has_rows)
            write_csv_header(stream, columns, row);
        write_csv_row(stream, row);
    }
    stream->has_rows = true;
    bool is_awaited = stream->invocation->call.operation->traits & IS_LONG;
    return (stream->pending->len < BLOCK && !is_awaited) || flush(stream);
}

static void
tell(Stream *stream, const char *kind, Value content)
{
    if (stream->format != STREAM_EVENTS)
        return;
    write_event(stream, kind, content);
    flush(stream);
}

static void
take_message(Output *output, Value message)
{
    tell((Stream *)output, "message", message);
}

static void
take_progress(Output *output, const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    tell((Stream *)output, "progress", value_string(valid));
}

static void
take_end(Output *output, const GError *failure)
{
    Stream *stream = (Stream *)output;
    g_autoptr(Arena) arena = arena_new();
    tell(stream, "end",
         value_object_of(arena, MEMBER("attention", value_bool(output->report.attention)),
                         MEMBER("is_cut", value_bool(output->report.is_cut)),
                         MEMBER("error", failure ? failure_view(arena, failure) : VALUE_NONE)));
    if (failure && stream->format != STREAM_EVENTS)
        stream->failure = g_error_copy(failure);
    else if (!flush(stream))
        error_set(&stream->failure, ERROR_CANCELLED, "the server is stopping");
    shutdown(stream->writer, SHUT_WR);
}

static Stream *
stream_of(BodyStream *body)
{
    return (Stream *)((char *)body - offsetof(Stream, body));
}

static ssize_t
read_body(BodyStream *body, char *buffer, size_t size)
{
    Stream *stream = stream_of(body);
    if (stream->format == STREAM_EVENTS && stream->is_between_lines
        && !wait_for_fd(stream->reader, POLLIN, clock_monotonic() + heartbeat, NULL, NULL)) {
        *buffer = '\n';
        return 1;
    }
    ssize_t got = read(stream->reader, buffer, size);
    stream->is_between_lines = got > 0 && buffer[got - 1] == '\n';
    return got == 0 && stream->failure ? -1 : got;
}

static void
free_body(BodyStream *body)
{
    Stream *stream = stream_of(body);
    cancel_fire(stream->invocation->ops.stop);
    close(stream->reader);
    pthread_join(stream->thread, NULL);
    close(stream->writer);
    invocation_free(stream->invocation);
    g_string_free(stream->pending, true);
    g_ptr_array_unref(stream->csv_keys);
    g_clear_error(&stream->failure);
    g_free(stream);
}

static void *
run_call(void *argument)
{
    Stream *stream = argument;
    invocation_run(stream->invocation, &stream->output);
    return NULL;
}

static Outgoing
download(Stream *stream, Arena *arena)
{
    char first = 0;
    if (recv(stream->reader, &first, 1, MSG_PEEK) == 0 && stream->failure) {
        Outgoing reply = failure_reply(arena, stream->failure);
        free_body(&stream->body);
        return reply;
    }
    bool is_csv = stream->format == STREAM_CSV;
    char *file = arena_printf(
        arena, "attachment; filename=%s.%s",
        g_strdelimit(arena_strdup(arena, stream->invocation->call.operation->name), " ", '-'),
        is_csv ? "csv" : "jsonl");
    return (Outgoing){ 200, is_csv ? "text/csv; charset=utf-8" : "application/jsonl",
                       .headers = value_object_of(
                           arena, MEMBER("Content-Disposition", value_string(file))),
                       .stream = &stream->body };
}

Outgoing
stream_start(Invocation *invocation, StreamFormat format, Arena *arena)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        g_error("cannot create a socket pair: %s", g_strerror(errno));
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){ { { take_row }, take_message, take_progress, take_end },
                        { read_body, free_body },
                        invocation,
                        format,
                        ends[0],
                        ends[1],
                        .is_between_lines = true,
                        .pending = g_string_new(NULL),
                        .csv_keys = g_ptr_array_new_with_free_func(g_free) };
    stream->thread = thread_start("stream", run_call, stream);
    return format == STREAM_EVENTS ? (Outgoing){ 200, EVENTS_TYPE, .stream = &stream->body }
                                   : download(stream, arena);
}
