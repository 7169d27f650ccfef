#include "net/postgres_values.h"

#include <inttypes.h>
#include <stdio.h>

/* Fixed in pg_type.dat. */
static const struct {
    Oid item, array;
} element_types[] = {
    [OF_TEXT] = { 25, 1009 }, [OF_BYTES] = { 17, 1001 }, [OF_TID] = { 27, 1010 }
};

/* Dimensions, flags, element type, length and lower bound. */
enum { ARRAY_HEADER_WORDS = 5 };

Param
param_integer(Arena *arena, int64_t number)
{
    return param_string(arena_printf(arena, "%" PRId64, number));
}

static void
free_buffer(void *buffer)
{
    g_string_free(buffer, true);
}

GString *
sql_buffer(Arena *arena, const char *start)
{
    return arena_adopt(arena, g_string_new(start), free_buffer);
}

SqlArray *
sql_array_new(Arena *arena, Element element)
{
    SqlArray *array = arena_array(arena, SqlArray, 1);
    array->element = element;
    array->bytes = g_string_set_size(sql_buffer(arena, ""), ARRAY_HEADER_WORDS * sizeof(uint32_t));
    return array;
}

void
sql_array_add(SqlArray *array, Text item)
{
    uint32_t size = GUINT32_TO_BE(item.data ? (uint32_t)item.size : UINT32_MAX);
    buffer_append(array->bytes, (Text){ (const char *)&size, sizeof size });
    if (item.data)
        buffer_append(array->bytes, item);
    array->count++;
}

void
sql_array_add_integer(SqlArray *array, int64_t number)
{
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRId64, number);
    sql_array_add(array, (Text){ digits, (size_t)size });
}

Param
param_array(SqlArray *array)
{
    uint32_t header[ARRAY_HEADER_WORDS] = { g_htonl(1), 0,
                                            g_htonl(element_types[array->element].item),
                                            g_htonl(array->count), g_htonl(1) };
    memcpy(array->bytes->str, header, sizeof header);
    return (Param){ text_of_buffer(array->bytes), element_types[array->element].array };
}

void
sql_list(GString *list, const char *separator, const char *format, ...)
{
    if (list->len > 0)
        g_string_append(list, separator);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

static const char *
quoted(Arena *arena, const char *text, char quote)
{
    char *start = arena_alloc(arena, 2 * strlen(text) + 3), *out = start;
    *out++ = quote;
    for (; *text; text++) {
        if (*text == quote)
            *out++ = quote;
        *out++ = *text;
    }
    *out++ = quote;
    *out = '\0';
    return start;
}

const char *
sql_name(Arena *arena, const char *name)
{
    return quoted(arena, name, '"');
}

/* Sessions are UTF-8 with standard_conforming_strings, so only the quote is special. */
const char *
sql_literal(Arena *arena, const char *text)
{
    return quoted(arena, text, '\'');
}

const char *
sql_table_name(Arena *arena, const char *name)
{
    const char *dot = strchr(name, '.');
    if (!dot)
        return sql_name(arena, name);
    return arena_printf(arena, "%s.%s", sql_name(arena, arena_copy(arena, name, dot - name)),
                        sql_name(arena, dot + 1));
}

int64_t
result_binary_integer(const PGresult *result, int row, int column)
{
    Text bytes = result_text(result, row, column);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (unsigned char)bytes.data[i];
    return (int64_t)number;
}

size_t
result_changed(PGresult *result)
{
    return g_ascii_strtoull(PQcmdTuples(result), NULL, 10);
}

/* record_out() quotes a field as a whole or not at all, and doubles " and \ inside quotes. */
Text
record_next_field(char **at)
{
    char *start = *at, *in = start, *out = start;
    if (*in != '"') {
        while (*in && *in != ',' && *in != ')')
            in++;
        out = in;
    } else {
        for (in++; *in && (*in != '"' || in[1] == '"'); in++) {
            in += *in == '"' || (*in == '\\' && in[1]);
            *out++ = *in;
        }
        in += *in == '"';
    }
    *at = *in == ',' ? in + 1 : NULL;
    *out = '\0';
    return (Text){ in == start ? NULL : start, (size_t)(out - start) };
}

static const char copy_specials[] = "\b\f\n\r\t\v\\";
static const char copy_letters[] = "bfnrtv\\";

Text
copy_next_field(char **at)
{
    char *start = *at, *in = start + strcspn(start, "\t\n\\"), *out = in;
    bool is_null = start[0] == '\\' && start[1] == 'N';
    for (; *in && *in != '\t' && *in != '\n'; in++) {
        const char *letter = *in == '\\' && in[1] ? strchr(copy_letters, *++in) : NULL;
        *out++ = letter ? copy_specials[letter - copy_letters] : *in;
    }
    *at = *in == '\t' ? in + 1 : NULL;
    *out = '\0';
    return is_null ? (Text){ 0 } : (Text){ start, (size_t)(out - start) };
}

void
copy_append_field(GString *rows, Text field)
{
    char *start = buffer_reserve(rows, 2 * field.size + 3), *out = start;
    if (!field.data)
        out = mempcpy(out, "\\N", 2);
    for (size_t i = 0; field.data && i < field.size; i++) {
        char byte = field.data[i];
        if (byte == '\\' || (byte >= '\b' && byte <= '\r')) {
            *out++ = '\\';
            byte = copy_letters[strchr(copy_specials, byte) - copy_specials];
        }
        *out++ = byte;
    }
    *out++ = '\t';
    buffer_advance(rows, (size_t)(out - start));
}
