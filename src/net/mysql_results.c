#include "net/mysql_results.h"

#include <inttypes.h>

/* A longer cell is fetched again, straight into the arena. */
enum { BUFFER_SIZE = 1024 };
enum { BINARY_CHARSET = 63, BYTES_PER_CHARACTER = 4, FLOATING_PLACES = 31 };

static bool
has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t attribute, Text wanted)
{
    MARIADB_CONST_STRING value;
    return mariadb_field_attr(&value, field, attribute) == 0
           && text_equal((Text){ value.str, value.length }, wanted);
}

static SqlKind
kind_of(const MYSQL_FIELD *field)
{
    switch (field->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
        return SQL_INTEGER;
    case MYSQL_TYPE_BIT:
        return field->length == 1 ? SQL_BOOL : SQL_INTEGER;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return SQL_DECIMAL;
    case MYSQL_TYPE_FLOAT:
        return SQL_FLOAT;
    case MYSQL_TYPE_DOUBLE:
        return SQL_DOUBLE;
    case MYSQL_TYPE_TIME:
        return SQL_TIME_OF_DAY;
    case MYSQL_TYPE_DATE:
        return SQL_DATE;
    case MYSQL_TYPE_DATETIME:
        return SQL_LOCAL_TIME;
    case MYSQL_TYPE_TIMESTAMP:
        return SQL_INSTANT;
    case MYSQL_TYPE_JSON:
        return SQL_JSON;
    default:
        if (has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, TEXT("json")))
            return SQL_JSON;
        if (field->flags & (ENUM_FLAG | SET_FLAG))
            return SQL_CHOICE;
        return field->charsetnr == BINARY_CHARSET ? SQL_BYTES : SQL_TEXT;
    }
}

static SqlColumn
column_of(Arena *arena, const MYSQL_FIELD *field)
{
    SqlKind kind = kind_of(field);
    int64_t length = (int64_t)field->length / BYTES_PER_CHARACTER;
    return (SqlColumn){ arena_strdup(arena, field->name), kind,
                        .places = field->decimals >= FLOATING_PLACES && kind != SQL_DECIMAL
                                      ? SQL_UNBOUNDED
                                      : (int)field->decimals,
                        .length = kind == SQL_TEXT ? length : SQL_UNBOUNDED,
                        .type_id = field->type };
}

MYSQL_BIND *
mysql_results_bind(MYSQL_STMT *statement, Arena *arena, SqlRows *rows)
{
    MYSQL_RES *description = mysql_stmt_result_metadata(statement);
    if (!description)
        return NULL;
    rows->width = mysql_num_fields(description);
    rows->columns = arena_array(arena, SqlColumn, rows->width);
    MYSQL_BIND *buffers = arena_array(arena, MYSQL_BIND, rows->width);
    for (unsigned i = 0; i < rows->width; i++) {
        rows->columns[i] = column_of(arena, mysql_fetch_field_direct(description, i));
        /* As text, the library would give a FLOAT only six digits. */
        bool floats = rows->columns[i].kind == SQL_FLOAT || rows->columns[i].kind == SQL_DOUBLE;
        buffers[i] = (MYSQL_BIND){ .buffer_type = floats ? MYSQL_TYPE_DOUBLE : MYSQL_TYPE_STRING,
                                   .buffer = arena_alloc(arena, BUFFER_SIZE),
                                   .buffer_length = BUFFER_SIZE,
                                   .length = &buffers[i].length_value,
                                   .is_null = &buffers[i].is_null_value };
    }
    mysql_free_result(description);
    mysql_stmt_bind_result(statement, buffers);
    return buffers;
}

static Text
bits_as_number(Arena *arena, Text bits)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bits.size; i++)
        number = number << 8 | (unsigned char)bits.data[i];
    return text_of(arena_printf(arena, "%" PRIu64, number));
}

static Text
fetch_long_cell(MYSQL_STMT *statement, unsigned column, Arena *arena, size_t size)
{
    MYSQL_BIND whole = { .buffer_type = MYSQL_TYPE_STRING,
                         .buffer = arena_alloc0(arena, size + 1),
                         .buffer_length = size + 1 };
    bool failed = mysql_stmt_fetch_column(statement, &whole, column, 0);
    return (Text){ failed ? NULL : whole.buffer, size };
}

bool
mysql_results_take(MYSQL_STMT *statement, const MYSQL_BIND *buffers, Arena *arena, SqlRows *rows,
                   Text *cells)
{
    for (unsigned i = 0; i < rows->width; i++) {
        const MYSQL_BIND *buffer = &buffers[i];
        Text held = { buffer->buffer, buffer->length_value };
        if (buffer->is_null_value)
            cells[i] = (Text){ 0 };
        else if (buffer->buffer_type == MYSQL_TYPE_DOUBLE)
            cells[i] = sql_float_text(arena, *(double *)buffer->buffer, rows->columns[i].kind);
        else if (rows->columns[i].type_id == MYSQL_TYPE_BIT)
            cells[i] = bits_as_number(arena, held);
        else if (held.size < BUFFER_SIZE)
            cells[i] = text_copy(arena, held);
        else if (!(cells[i] = fetch_long_cell(statement, i, arena, held.size)).data)
            return false;
        rows->bytes += cells[i].size;
    }
    return true;
}
