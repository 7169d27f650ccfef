/* Values on their way to and from PostgreSQL: parameters, arrays, results and text formats. */
#pragma once

#include "base/text.h"

#include <libpq-fe.h>
#include <stdint.h>

/* With a type the value is in the binary format. Without one it is a string, and the statement
 * decides its type. */
typedef struct {
    Text value;
    Oid type;
} Param;

typedef struct {
    const Param *items;
    size_t count;
} Params;

#define NO_PARAMS ((Params){ 0 })
#define PARAMS(...)                                                                                \
    ((Params){ (Param[]){ __VA_ARGS__ }, sizeof((Param[]){ __VA_ARGS__ }) / sizeof(Param) })

/* SQL's NULL for NULL. */
static inline Param
param_string(const char *string)
{
    return (Param){ text_of(string) };
}

static inline Param
param_bool(bool truth)
{
    return param_string(truth ? "t" : "f");
}

Param param_integer(Arena *arena, int64_t number);

typedef enum { OF_TEXT, OF_BYTES, OF_TID } Element;

/* An array parameter, built item by item. The arena owns it. */
typedef struct {
    GString *bytes;
    size_t count;
    Element element;
} SqlArray;

SqlArray *sql_array_new(Arena *arena, Element element);

/* No text gives NULL. */
void sql_array_add(SqlArray *array, Text item);
void sql_array_add_integer(SqlArray *array, int64_t number);
Param param_array(SqlArray *array);

/* A buffer for SQL text, which the arena owns. */
GString *sql_buffer(Arena *arena, const char *start);

/* Appends `separator`, unless the buffer is empty, and then the formatted text. */
void sql_list(GString *list, const char *separator, const char *format, ...) G_GNUC_PRINTF(3, 4);

const char *sql_name(Arena *arena, const char *name);
const char *sql_literal(Arena *arena, const char *text);

/* Quotes "table" or "schema.table". */
const char *sql_table_name(Arena *arena, const char *name);

/* No text for NULL. */
static inline Text
result_text(const PGresult *result, int row, int column)
{
    if (PQgetisnull(result, row, column))
        return (Text){ 0 };
    return (Text){ PQgetvalue(result, row, column), (size_t)PQgetlength(result, row, column) };
}

static inline const char *
result_string(const PGresult *result, int row, int column)
{
    return result_text(result, row, column).data;
}

/* 0 for NULL. */
static inline int64_t
result_integer(const PGresult *result, int row, int column)
{
    return g_ascii_strtoll(PQgetvalue(result, row, column), NULL, 10);
}

static inline bool
result_bool(const PGresult *result, int row, int column)
{
    return *PQgetvalue(result, row, column) == 't';
}

/* A whole number of any width in a binary result. */
int64_t result_binary_integer(const PGresult *result, int row, int column);

/* How many rows a statement changed. */
size_t result_changed(PGresult *result);

/* Cuts the next field from a composite value such as (1,"a b",), in place, and leaves a NUL after
 * it. *at starts after the parenthesis, and becomes NULL after the last field. */
Text record_next_field(char **at);

/* The same for a row in COPY's text format. */
Text copy_next_field(char **at);

/* Appends a field in COPY's text format, and a tab. */
void copy_append_field(GString *rows, Text field);

static inline void
copy_end_row(GString *rows)
{
    rows->str[rows->len - 1] = '\n';
}
