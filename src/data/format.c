#include "data/format.h"

#include "data/charset.h"
#include "data/json.h"
#include "data/xlsx/sheet.h"

const char *const format_names[] = { "json", "jsonl", "csv", "xlsx", NULL };

struct FormatReader {
    Input *input;
    Reading reading;
    TableReader *table;
    bool is_ended;
};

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
parse_item(FormatReader *reader, Arena *arena, size_t size, Value *item, GError **error)
{
    Input *input = reader->input;
    if (!input_check_size(size, reader->reading.most_record, input->line, error))
        return false;
    Text text = { input->rest.data, size };
    if (!json_read_within(arena, text, reader->reading.depth, item, NULL)) {
        /* Again on one line, so that the message counts bytes and not lines of its own. */
        text = text_copy(arena, text);
        g_strdelimit((char *)text.data, "\n", '\r');
        json_read_within(arena, text, reader->reading.depth, item, error);
        return error_prefix(error, "in the record that starts on line %" G_GINT64_FORMAT ": ",
                            input->line);
    }
    input_pass(input, size);
    return true;
}

/* Moves `size` on to the next of `signs`, or to the end of the input. */
static bool
extend_to(FormatReader *reader, const char *signs, size_t *size, GError **error)
{
    Input *input = reader->input;
    for (;;) {
        if (*size >= input->rest.size
            && !(input_check_size(*size, reader->reading.most_record, input->line, error)
                 && input_need(input, *size + 1, error)))
            return false;
        *size = MIN(*size, input->rest.size);
        *size += strcspn(input->rest.data + *size, signs);
        if (*size < input->rest.size || input->is_ended)
            return true;
    }
}

static bool
next_line(FormatReader *reader, Arena *arena, Value *item, GError **error)
{
    size_t size = 0;
    if (!pass_blanks(reader->input, error) || !extend_to(reader, "\r\n", &size, error))
        return false;
    reader->is_ended = size == 0;
    return size == 0 || parse_item(reader, arena, size, item, error)
           || (error && !error_get_hint(*error)
               && error_hint(
                   error,
                   "JSON Lines has one whole value on each line; for one list, set format: json"));
}

/* Finds the comma or the bracket that ends an item of a list. The parser checks all the rest. */
static bool
measure_item(FormatReader *reader, size_t *size, GError **error)
{
    bool is_in_string = false;
    for (int64_t level = 0;; ++*size) {
        if (!extend_to(reader,
                       is_in_string ? "\"\\"
                       : level > 0  ? "\"[]{}"
                                    : "\"[]{},",
                       size, error))
            return false;
        char sign = reader->input->rest.data[*size];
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

static bool
end_list(FormatReader *reader, GError **error)
{
    Input *input = reader->input;
    if (input->rest.data[0] != ']') {
        error_set(error, ERROR_FAILED, "not valid JSON: the list is not closed");
        return input_blame_line(input->line, error);
    }
    input_pass(input, 1);
    reader->is_ended = true;
    if (!pass_blanks(input, error) || input->rest.size == 0)
        return input->is_ended && input->rest.size == 0;
    error_set(error, ERROR_FAILED, "not valid JSON: text follows the list");
    error_set_hint(error, LINES_ADVICE);
    return input_blame_line(input->line, error);
}

static bool
next_item(FormatReader *reader, Arena *arena, Value *item, GError **error)
{
    Input *input = reader->input;
    size_t size = 0;
    if (!pass_blanks(input, error) || !measure_item(reader, &size, error))
        return false;
    if (size == 0 && input->rest.size > 0) {
        error_set(error, ERROR_FAILED, "not valid JSON: a comma has no value beside it");
        return input_blame_line(input->line, error);
    }
    if (size > 0 && !parse_item(reader, arena, size, item, error))
        return false;
    if (input->rest.data[0] != ',')
        return end_list(reader, error);
    input_pass(input, 1);
    return true;
}

static bool
read_whole(FormatReader *reader, Arena *arena, Value *item, GError **error)
{
    Input *input = reader->input;
    size_t most = reader->reading.most_whole;
    reader->is_ended = true;
    if (!input_need(input, most + 1, error))
        return false;
    if (input->rest.size > most) {
        error_set(error, ERROR_FAILED,
                  "it must be read whole, and is larger than the limit of %zu bytes", most);
        return error_hint(error,
                          "raise limits.reply; a plain list or JSON Lines has no such limit");
    }
    if (json_read_within(arena, input->rest, reader->reading.depth, item, error))
        return true;
    return strstr(input->rest.data, "}\n{") && error_hint(error, LINES_ADVICE);
}

static bool
begin_json(FormatReader *reader, GError **error)
{
    enum { LOOKED_AT = 4096 };
    Input *input = reader->input;
    if (!input_need(input, LOOKED_AT, error))
        return false;
    size_t blanks = strspn(input->rest.data, " \t\r\n");
    reader->reading.is_whole |= input->rest.data[blanks] != '[';
    if (reader->reading.is_whole)
        return true;
    input_pass(input, blanks + 1);
    return pass_blanks(input, error) && (input->rest.data[0] != ']' || end_list(reader, error));
}

FormatReader *
format_reader_new(Input *input, const Reading *reading, GError **error)
{
    g_autoptr(FormatReader) reader = g_new(FormatReader, 1);
    *reader = (FormatReader){ input, *reading };
    Reading *own = &reader->reading;
    own->depth = own->depth ? own->depth : JSON_DEFAULT_DEPTH;
    own->most_record = own->most_record ? own->most_record : SSIZE_MAX;
    own->most_whole = own->most_whole ? own->most_whole : SSIZE_MAX;
    own->is_whole &= own->format == FORMAT_JSON;

    if (own->format == FORMAT_CSV
        && !(reader->table = csv_reader_new(input, &own->table, own->most_record, error)))
        return NULL;
    if (own->format == FORMAT_XLSX
        && !(reader->table = sheet_reader_new(input, &own->table, own->most_record, error)))
        return NULL;
    return own->format != FORMAT_JSON || begin_json(reader, error) ? g_steal_pointer(&reader)
                                                                   : NULL;
}

void
format_reader_free(FormatReader *reader)
{
    if (!reader)
        return;
    table_reader_free(reader->table);
    input_free(reader->input);
    g_free(reader);
}

bool
format_reader_is_whole(const FormatReader *reader)
{
    return reader->reading.is_whole;
}

bool
format_reader_is_ended(const FormatReader *reader)
{
    return reader->is_ended;
}

bool
format_reader_page(FormatReader *reader, Arena *arena, size_t most_items, size_t most_bytes,
                   Value *page, GError **error)
{
    Value columns =
        reader->table ? value_copy(arena, table_reader_columns(reader->table)) : VALUE_NONE;
    Builder items = { arena };
    while (!reader->is_ended && items.count < most_items
           && (items.count == 0 || arena_size(arena) < most_bytes)) {
        Value item = VALUE_NONE;
        bool is_read =
            reader->table ? table_reader_next(reader->table, arena, columns, &item, error)
            : reader->reading.format == FORMAT_JSONL ? next_line(reader, arena, &item, error)
            : reader->reading.is_whole               ? read_whole(reader, arena, &item, error)
                                                     : next_item(reader, arena, &item, error);
        if (!is_read)
            return false;
        if (item.kind)
            builder_add(&items, item);
        else
            reader->is_ended = true;
    }
    *page = builder_list(&items);
    return true;
}

bool
format_read(Arena *arena, Text bytes, const Reading *reading, Value *value, GError **error)
{
    if (reading->format != FORMAT_JSON) {
        if (!charset_check(reading->encoding, error))
            return false;
        g_autoptr(FormatReader) reader =
            format_reader_new(input_of_bytes(bytes, reading->encoding), reading, error);
        return reader && format_reader_page(reader, arena, SIZE_MAX, SIZE_MAX, value, error);
    }
    int depth = reading->depth ? reading->depth : JSON_DEFAULT_DEPTH;
    /* The parser checks UTF-8 much faster than decoding does, which is then only for the message.
     */
    return (charset_is_utf8(reading->encoding)
            && json_read_within(arena, bytes, depth, value, NULL))
           || (charset_decode(arena, bytes, reading->encoding, &bytes, error)
               && json_read_within(arena, bytes, depth, value, error));
}
