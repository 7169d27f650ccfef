/* Exact decimal arithmetic on Values.
 *
 * An operand is a number, or text that spells one, such as "007", "+1.50" or " 12 ". A result is a
 * number written with no exponent and no negative zero. A sum has the places of its longer
 * operand, and a product those of both, so 1.10 + 2 is 3.10. Failures are ERROR_FAILED. */
#pragma once

#include "base/error.h"
#include "data/value.h"

enum {
    DECIMAL_MOST_DIGITS = 10000, /* of an operand or a result, written out in full */
    /* A quotient that never ends is rounded to whichever of these keeps more. */
    DECIMAL_QUOTIENT_DIGITS = 28,
    DECIMAL_QUOTIENT_PLACES = 12,
};

typedef enum {
    ROUND_HALF_AWAY,
    ROUND_HALF_EVEN,
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_TOWARD_ZERO,
} Rounding;

bool decimal_is_numeric(Value value);
bool decimal_is_zero(Value value);

/* For an operand that is whole and fits, such as 3, "3" or 3.0. */
bool decimal_to_integer(Value value, int64_t *integer);

/* `order` is negative, zero or positive. */
bool decimal_compare(Value a, Value b, int *order, GError **error);

typedef bool DecimalOperation(Arena *arena, Value a, Value b, Value *result, GError **error);
DecimalOperation decimal_add, decimal_subtract, decimal_multiply, decimal_divide;
DecimalOperation decimal_floor_divide;
DecimalOperation decimal_modulo; /* has the sign of `b` */
DecimalOperation decimal_power;  /* `b` is whole */

/* The result has exactly `places` places; -2 rounds to hundreds. */
bool decimal_round(Arena *arena, Value value, int64_t places, Rounding rounding, Value *result,
                   GError **error);

/* The same amount as a number, with its places. */
bool decimal_plain(Arena *arena, Value value, Value *result, GError **error);

/* The same amount with no zeros at the end of its places: one spelling for equal numbers. */
bool decimal_shortest(Arena *arena, Value value, Value *result, GError **error);
