/* Parameters and results in the one form that every SQL database is given. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* Values are text, except that SQL_BYTES are the bytes themselves. A boolean is 1, t, 0 or f. */
typedef enum {
    SQL_TEXT,   /* and every type that has no kind of its own */
    SQL_CHOICE, /* sorts by its place in a list, yet compares as text */
    SQL_INTEGER,
    SQL_DECIMAL,
    SQL_MONEY,
    SQL_FLOAT,
    SQL_DOUBLE,
    SQL_BOOL,
    SQL_JSON,
    SQL_BYTES,
    SQL_TIME_OF_DAY,
    SQL_DATE,
    SQL_LOCAL_TIME,
    SQL_INSTANT,
    SQL_PACKED, /* a parameter in the server's binary format for a list of texts */
} SqlKind;

enum { SQL_UNBOUNDED = INT32_MAX };

typedef struct {
    const char *name;
    SqlKind kind;
    bool is_array;
    int places;       /* that a number or a second keeps */
    int64_t length;   /* in characters */
    uint32_t type_id; /* the server's */
    const char *type_name;
    size_t most_bytes; /* 0 where only `length` bounds it */
    bool drops_offset; /* from a time of day */
} SqlColumn;

typedef struct {
    Text text; /* none for NULL */
    SqlKind kind;
} SqlParam;

typedef struct {
    const char *sql;
    const SqlParam *params;
    size_t param_count;
    size_t most_bytes; /* unless 0, rows are dropped once two or more have filled this much */
} SqlRequest;

typedef struct {
    SqlColumn *columns;
    size_t width, count;
    Text *cells; /* row after row, each cell with a NUL after it */
    size_t capacity, bytes;
    bool is_cut;    /* rows were dropped */
    size_t changed; /* how many rows a write matched */
} SqlRows;

/* Why the server refused a statement. */
typedef enum {
    SQL_BLAMES_OTHER,
    SQL_BLAMES_VALUES,
    SQL_BLAMES_NEIGHBOURS, /* a unique or foreign key, which writing other rows may satisfy */
} SqlBlame;

static inline const Text *
sql_row(const SqlRows *rows, size_t row)
{
    return rows->cells + row * rows->width;
}

/* The cells of one more row, for the caller to fill and count in `bytes`; NULL if it is dropped. */
static inline Text *
sql_rows_add(SqlRows *rows, Arena *arena, const SqlRequest *request)
{
    rows->is_cut |= request->most_bytes && rows->count >= 2 && rows->bytes >= request->most_bytes;
    if (rows->is_cut)
        return NULL;
    if (rows->count == rows->capacity) {
        rows->capacity = MAX(4 * rows->capacity, 16);
        Text *cells = arena_alloc(arena, rows->capacity * rows->width * sizeof(Text));
        if (rows->cells)
            memcpy(cells, rows->cells, rows->count * rows->width * sizeof(Text));
        rows->cells = cells;
    }
    return rows->cells + rows->count++ * rows->width;
}

/* The fewest digits that read back as the same SQL_FLOAT or SQL_DOUBLE. */
static inline Text
sql_float_text(Arena *arena, double number, SqlKind kind)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE], format[8];
    for (int digits = kind == SQL_FLOAT ? 6 : 15; digits <= 17; digits++) {
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        double read = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, number), NULL);
        if ((kind == SQL_FLOAT ? (float)read : read) == number)
            break;
    }
    return text_copy(arena, text_of(text));
}
