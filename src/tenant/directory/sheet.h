/* A spreadsheet of people, read into clean rows. */
#pragma once

#include "base/error.h"
#include "data/value.h"

typedef enum {
    CELL_USERNAME,
    CELL_NICKNAME,
    CELL_EMAIL,
    CELL_PHONE,
    CELL_EMPLOYEE,
    CELL_NAME,
    CELL_DEPARTMENT, /* names from the root, joined by / */
    CELL_TITLE,
    CELL_ROLES, /* joined by commas */
    CELL_PASSWORD,
    CELL_COUNT,
} Cell;

typedef struct {
    const char *cells[CELL_COUNT]; /* NULL when blank */
} SheetRow;

typedef struct {
    const char *name; /* its extension gives the format */
    Text bytes;
    const char *sheet, *encoding; /* each may be NULL */
} SheetFile;

/* Appends SheetRows. Logs the columns that it does not know. */
bool sheet_read(Arena *arena, const SheetFile *file, GArray *rows, GError **error);

/* How messages name a row, from 0. */
const char *sheet_row_name(Arena *arena, const GArray *rows, size_t index);
