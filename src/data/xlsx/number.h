/* A cell stores a binary fraction, and its number format says what that stands for. */
#pragma once

#include "data/value.h"

typedef enum {
    SHOWS_NUMBER,
    SHOWS_CODE,
    SHOWS_DATE,
    SHOWS_DATE_TIME,
    SHOWS_TIME,
    SHOWS_DURATION
} Shows;

typedef struct {
    Shows shows;
    int places;       /* that a number always shows */
    const char *mask; /* of a code: its fixed signs, with \1 for each digit */
} NumberFormat;

/* From a format's code such as "yyyy-mm-dd", or with NULL from the ID of a built-in one. */
NumberFormat number_format_of(Arena *arena, int64_t id, const char *code);

typedef struct {
    const NumberFormat *format;
    bool is_formula;
    bool counts_from_1904;
} NumberContext;

/* Gives a number, or text for a code or a time. Returns NULL, or what is wrong with the cell. */
const char *number_cell_value(Arena *arena, Text stored, NumberContext context, Value *value);

/* For a cell that stores its time in ISO 8601. */
Value iso_cell_value(Arena *arena, Text stored, const NumberFormat *format);
