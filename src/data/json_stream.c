#include "data/json_stream.h"

#include "data/json.h"

struct JsonStream {
    Input *input;
    Reading reading;
    GString *around; /* the text before a list that lies inside the document, or NULL */
    bool is_whole, is_ended;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonStream, json_stream_free)

/* Passes white space, so that `rest` is empty only at the end. */
static bool
pass_blanks(Input *input, GError **error)
{
    for (;;) {
        if (!input_need(input, 1, error))
            return false;
        size_t size = strspn(input->rest.data, " \t\r\n");
        if (size == 0)
            return true;
        input_pass(input, size);
    }
}

static bool
parse_item(JsonStream *stream, Arena *arena, size_t size, Value *item, GError **error)
{
    Input *input = stream->input;
    if (!input_check_size(size, stream->reading.most_record, input->line, error))
        return false;
    Text text = { input->rest.data, size };
    if (!json_read_within(arena, text, stream->reading.depth, item, NULL)) {
        /* Again on one line, so that the message counts bytes and not lines of its own. */
        text = text_copy(arena, text);
        g_strdelimit((char *)text.data, "\n", '\r');
        json_read_within(arena, text, stream->reading.depth, item, error);
        return error_prefix(error, "in the record that starts on line %" G_GINT64_FORMAT ": ",
                            input->line);
    }
    input_pass(input, size);
    return true;
}

/* Moves `size` on to the next of `signs`, or to the end of the input. */
static bool
extend_to(JsonStream *stream, const char *signs, size_t *size, GError **error)
{
    Input *input = stream->input;
    for (;;) {
        if (*size >= input->rest.size
            && !(input_check_size(*size, stream->reading.most_record, input->line, error)
                 && input_need(input, *size + 1, error)))
            return false;
        *size = MIN(*size, input->rest.size);
        *size += strcspn(input->rest.data + *size, signs);
        if (*size < input->rest.size || input->is_ended)
            return true;
    }
}

static bool
next_line(JsonStream *stream, Arena *arena, Value *item, GError **error)
{
    size_t size = 0;
    if (!pass_blanks(stream->input, error) || !extend_to(stream, "\r\n", &size, error))
        return false;
    stream->is_ended = size == 0;
    return size == 0 || parse_item(stream, arena, size, item, error)
           || (error && !error_get_hint(*error)
               && error_hint(
                   error,
                   "JSON Lines has one whole value on each line; for one list, set format: json"));
}

/* Finds the comma or the bracket that ends an item of a list. The parser checks all the rest. */
static bool
measure_item(JsonStream *stream, size_t *size, GError **error)
{
    bool is_in_string = false;
    for (int64_t level = 0;; ++*size) {
        if (!extend_to(stream,
                       is_in_string ? "\"\\"
                       : level > 0  ? "\"[]{}"
                                    : "\"[]{},",
                       size, error))
            return false;
        char sign = stream->input->rest.data[*size];
        if (sign == '"')
            is_in_string = !is_in_string;
        else if (sign == '\\')
            ++*size;
        else if (sign == '[' || sign == '{')
            level++;
        else if (sign == '\0' || level-- == 0)
            return true;
    }
}

#define LINES_ADVICE "if it has one value on each line, set format: jsonl"

/* Reads all that is left, which must fit beside `held` bytes. */
static bool
need_all(JsonStream *stream, size_t held, GError **error)
{
    Input *input = stream->input;
    size_t most = stream->reading.most_whole;
    if (!input_need(input, most + 1, error))
        return false;
    if (held + input->rest.size <= most)
        return true;
    error_set(error, ERROR_FAILED,
              "it must be read whole, and is larger than the limit of %zu bytes", most);
    return error_hint(
        error,
        "raise limits.reply; JSON Lines has no such limit, nor has a list that \"records\" names by keys alone");
}

static bool
read_whole(JsonStream *stream, Arena *arena, Value *item, GError **error)
{
    Input *input = stream->input;
    stream->is_ended = true;
    return need_all(stream, 0, error)
           && (json_read_within(arena, input->rest, stream->reading.depth, item, error)
               || (strstr(input->rest.data, "}\n{") && error_hint(error, LINES_ADVICE)));
}

/* The document without its records must be JSON too. */
static bool
check_around(JsonStream *stream, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Value document;
    if (!need_all(stream, stream->around->len, error))
        return false;
    buffer_append(stream->around, stream->input->rest);
    return json_read_within(arena, text_of_buffer(stream->around), stream->reading.depth, &document,
                            error)
           || error_prefix(error, "around the list of records: ");
}

static bool
end_list(JsonStream *stream, GError **error)
{
    Input *input = stream->input;
    if (input->rest.data[0] != ']') {
        error_set(error, ERROR_FAILED, "not valid JSON: the list is not closed");
        return input_blame_line(input->line, error);
    }
    stream->is_ended = true;
    if (stream->around)
        return check_around(stream, error);
    input_pass(input, 1);
    if (!pass_blanks(input, error) || input->rest.size == 0)
        return input->is_ended && input->rest.size == 0;
    error_set(error, ERROR_FAILED, "not valid JSON: text follows the list");
    error_set_hint(error, LINES_ADVICE);
    return input_blame_line(input->line, error);
}

static bool
next_item(JsonStream *stream, Arena *arena, Value *item, GError **error)
{
    Input *input = stream->input;
    size_t size = 0;
    if (!pass_blanks(input, error) || !measure_item(stream, &size, error))
        return false;
    if (size == 0 && input->rest.size > 0) {
        error_set(error, ERROR_FAILED, "not valid JSON: a comma has no value beside it");
        return input_blame_line(input->line, error);
    }
    if (size > 0 && !parse_item(stream, arena, size, item, error))
        return false;
    if (input->rest.data[0] != ',')
        return end_list(stream, error);
    input_pass(input, 1);
    return true;
}

/* The sign at `offset`, after moving that past white space; NUL where there is none. */
static char
sign_at(JsonStream *stream, size_t *offset)
{
    Input *input = stream->input;
    for (; *offset < stream->reading.most_whole && input_need(input, *offset + 1, NULL)
           && *offset < input->rest.size;
         ++*offset) {
        if (!g_ascii_isspace(input->rest.data[*offset]))
            return input->rest.data[*offset];
    }
    return '\0';
}

/* Moves `offset` from the start of an object to the value of the key that `path` begins with.
 * Returns the rest of the path, or NULL. */
static const char *
find_member(JsonStream *stream, const char *path, size_t *offset)
{
    for (char before = '{'; sign_at(stream, offset) == before; before = ',') {
        ++*offset;
        if (sign_at(stream, offset) != '"')
            return NULL;
        size_t size = strlen(path), key = *offset + 1;
        if (!input_need(stream->input, key + size + 1, NULL))
            return NULL;
        const char *text = stream->input->rest.data + key;
        size = strcspn(text, "\"");
        if (text[size] && strncmp(path, text, size) == 0 && (path[size] == '.' || !path[size])) {
            *offset = key + size + 1;
            bool has_colon = sign_at(stream, offset) == ':';
            ++*offset;
            return has_colon ? path + size + (path[size] == '.') : NULL;
        }
        if (!measure_item(stream, offset, NULL))
            return NULL;
    }
    return NULL;
}

/* Looks ahead for the list of records. Whatever is in the way, a mistake too, is left for reading
 * the document whole to explain. */
static bool
find_list(JsonStream *stream, size_t *offset)
{
    JsonStream scout = *stream;
    scout.reading.most_record = scout.reading.most_whole;
    const char *path = stream->reading.records ?: "";
    while (path && *path)
        path = find_member(&scout, path, offset);
    return path && sign_at(&scout, offset) == '[';
}

JsonStream *
json_stream_new(Input *input, const Reading *reading, GError **error)
{
    g_autoptr(JsonStream) stream = g_new(JsonStream, 1);
    *stream = (JsonStream){ input, *reading };
    size_t offset = 0;
    stream->is_whole = reading->format == FORMAT_JSON && !find_list(stream, &offset);
    if (reading->format != FORMAT_JSON || stream->is_whole)
        return g_steal_pointer(&stream);
    if (reading->records)
        stream->around = g_string_new_len(input->rest.data, (gssize)offset + 1);
    input_pass(input, offset + 1);
    return pass_blanks(input, error) && (input->rest.data[0] != ']' || end_list(stream, error))
               ? g_steal_pointer(&stream)
               : NULL;
}

void
json_stream_free(JsonStream *stream)
{
    if (stream && stream->around)
        g_string_free(stream->around, true);
    g_free(stream);
}

bool
json_stream_is_whole(const JsonStream *stream)
{
    return stream->is_whole;
}

bool
json_stream_next(JsonStream *stream, Arena *arena, Value *item, GError **error)
{
    *item = VALUE_NONE;
    if (stream->is_ended)
        return true;
    return stream->reading.format == FORMAT_JSONL ? next_line(stream, arena, item, error)
           : stream->is_whole                     ? read_whole(stream, arena, item, error)
                                                  : next_item(stream, arena, item, error);
}
