/* A decimal is coefficient × 10^exponent. Coefficients that fit 64 bits never reach GMP. */
#include "data/decimal.h"

#include <gmp.h>

enum { SMALL_DIGITS = 18 };

typedef struct {
    bool is_negative;
    Text digits;   /* with the point, if it has one */
    int64_t count; /* of digits, from the first that is not zero */
    int64_t exponent;
    int64_t small; /* the signed coefficient, when count <= SMALL_DIGITS */
} Decimal;

typedef __mpz_struct Big;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Big, mpz_clear)

static int64_t
small_power(int64_t exponent)
{
    int64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

static const char *
scan_exponent(const char *at, int64_t *exponent)
{
    bool is_negative = *at == '-';
    at += *at == '-' || *at == '+';
    if (!g_ascii_isdigit(*at))
        return NULL;
    int64_t size = 0;
    for (; g_ascii_isdigit(*at); at++)
        size = MIN(size * 10 + (*at - '0'), INT64_C(1) << 40);
    *exponent += is_negative ? -size : size;
    return at;
}

static bool
scan(Value value, Decimal *decimal)
{
    if (value.kind != VALUE_NUMBER && value.kind != VALUE_TEXT)
        return false;
    const char *at = value.text;
    while (g_ascii_isspace(*at))
        at++;
    bool is_negative = *at == '-';
    at += *at == '-' || *at == '+';

    const char *start = at;
    const char *point = NULL;
    uint64_t small = 0;
    int64_t count = 0;
    for (;; at++) {
        if (*at >= '0' && *at <= '9') {
            count += count > 0 || *at != '0';
            small = count <= SMALL_DIGITS ? small * 10 + (uint64_t)(*at - '0') : 0;
        } else if (*at == '.' && !point) {
            point = at;
        } else {
            break;
        }
    }
    if (at - start == (point != NULL))
        return false;
    *decimal = (Decimal){ is_negative,
                          { start, at - start },
                          count,
                          point ? point + 1 - at : 0,
                          is_negative ? -(int64_t)small : (int64_t)small };
    if (*at == 'e' || *at == 'E')
        at = scan_exponent(at + 1, &decimal->exponent);
    while (at && g_ascii_isspace(*at))
        at++;
    return at == value.text + value.size;
}

static bool
check_length(int64_t digits, int64_t exponent, GError **error)
{
    int64_t written = exponent >= 0 ? digits + exponent : MAX(digits, -exponent);
    return written <= DECIMAL_MOST_DIGITS
           || fail(error, ERROR_FAILED,
                   "a number has more than the %d digits that arithmetic takes",
                   DECIMAL_MOST_DIGITS);
}

static bool
parse(Value value, Decimal *decimal, GError **error)
{
    if (G_LIKELY(scan(value, decimal)))
        return check_length(decimal->count, decimal->exponent, error);
    if (value.kind != VALUE_TEXT)
        return fail(error, ERROR_FAILED, "%s is not a number", value_kind_name(value));
    g_autoptr(Arena) arena = arena_new();
    return fail(error, ERROR_FAILED, "\"%s\" is not a number",
                text_excerpt(arena, value_as_text(value), 40));
}

/* The coefficient that `decimal` has at a lower or equal exponent, if that fits. */
static inline bool
small_at(const Decimal *decimal, int64_t exponent, int64_t *coefficient)
{
    int64_t shift = decimal->exponent - exponent;
    if (decimal->count + shift > SMALL_DIGITS)
        return false;
    *coefficient = decimal->small * small_power(shift);
    return true;
}

static void
big_shift(Big *big, int64_t places)
{
    g_auto(Big) power;
    mpz_init(&power);
    mpz_ui_pow_ui(&power, 10, places);
    mpz_mul(big, big, &power);
}

/* The same for any length. Initialises `big`. */
static void
big_at(Big *big, const Decimal *decimal, int64_t exponent)
{
    if (decimal->count <= SMALL_DIGITS) {
        mpz_init_set_si(big, decimal->small);
    } else {
        /* GMP passes over white space among the digits. */
        g_autofree char *digits = g_strndup(decimal->digits.data, decimal->digits.size);
        mpz_init_set_str(big, g_strdelimit(digits, ".", ' '), 10);
        if (decimal->is_negative)
            mpz_neg(big, big);
    }
    if (decimal->exponent > exponent)
        big_shift(big, decimal->exponent - exponent);
}

/* `digits` is empty for zero. */
static bool
write_digits(Arena *arena, bool is_negative, Text digits, int64_t exponent, Value *result,
             GError **error)
{
    if (!check_length((int64_t)digits.size, exponent, error))
        return false;
    size_t places = MAX(-exponent, 0);
    size_t zeros = digits.size > 0 ? MAX(exponent, 0) : 0;
    size_t whole = digits.size > places ? digits.size - places : 0;
    char *start = arena_alloc(arena, whole + zeros + places + sizeof "-0.");
    char *at = start;
    if (is_negative)
        *at++ = '-';
    if (whole == 0)
        *at++ = '0';
    at = mempcpy(at, digits.data, whole);
    while (zeros-- > 0)
        *at++ = '0';
    if (places > 0) {
        *at++ = '.';
        for (size_t i = digits.size; i < places; i++)
            *at++ = '0';
        at = mempcpy(at, digits.data + whole, digits.size - whole);
    }
    *at = '\0';
    *result = value_number((Text){ start, at - start });
    return true;
}

static bool
write_small(Arena *arena, int64_t coefficient, int64_t exponent, Value *result, GError **error)
{
    char digits[20];
    char *start = digits + sizeof digits;
    for (uint64_t left = ABS(coefficient); left > 0; left /= 10)
        *--start = (char)('0' + left % 10);
    return write_digits(arena, coefficient < 0, (Text){ start, digits + sizeof digits - start },
                        exponent, result, error);
}

static bool
write_big(Arena *arena, const Big *coefficient, int64_t exponent, Value *result, GError **error)
{
    g_autofree char *digits = g_malloc(mpz_sizeinbase(coefficient, 10) + 2);
    mpz_get_str(digits, 10, coefficient);
    return write_digits(arena, digits[0] == '-', text_of(digits + strspn(digits, "-0")), exponent,
                        result, error);
}

bool
decimal_is_numeric(Value value)
{
    Decimal decimal;
    return scan(value, &decimal);
}

bool
decimal_is_zero(Value value)
{
    Decimal decimal;
    return scan(value, &decimal) && decimal.count == 0;
}

bool
decimal_to_integer(Value value, int64_t *integer)
{
    Decimal x;
    if (!scan(value, &x) || x.count > SMALL_DIGITS || x.exponent < -SMALL_DIGITS)
        return value_as_integer(value, integer);
    if (x.exponent >= 0)
        return small_at(&x, 0, integer);
    *integer = x.small / small_power(-x.exponent);
    return x.small % small_power(-x.exponent) == 0;
}

bool
decimal_compare(Value a, Value b, int *order, GError **error)
{
    Decimal x, y;
    if (!parse(a, &x, error) || !parse(b, &y, error))
        return false;
    int64_t exponent = MIN(x.exponent, y.exponent), left = 0, right = 0;
    if (small_at(&x, exponent, &left) && small_at(&y, exponent, &right)) {
        *order = (left > right) - (left < right);
        return true;
    }
    g_auto(Big) big_left, big_right;
    big_at(&big_left, &x, exponent);
    big_at(&big_right, &y, exponent);
    *order = mpz_cmp(&big_left, &big_right);
    return true;
}

static bool
add(Arena *arena, Value a, Value b, bool subtract, Value *result, GError **error)
{
    Decimal x, y;
    if (!parse(a, &x, error) || !parse(b, &y, error))
        return false;
    int64_t exponent = MIN(x.exponent, y.exponent), left = 0, right = 0;
    if (small_at(&x, exponent, &left) && small_at(&y, exponent, &right))
        return write_small(arena, subtract ? left - right : left + right, exponent, result, error);
    g_auto(Big) sum, other;
    big_at(&sum, &x, exponent);
    big_at(&other, &y, exponent);
    (subtract ? mpz_sub : mpz_add)(&sum, &sum, &other);
    return write_big(arena, &sum, exponent, result, error);
}

bool
decimal_add(Arena *arena, Value a, Value b, Value *result, GError **error)
{
    return add(arena, a, b, false, result, error);
}

bool
decimal_subtract(Arena *arena, Value a, Value b, Value *result, GError **error)
{
    return add(arena, a, b, true, result, error);
}

bool
decimal_multiply(Arena *arena, Value a, Value b, Value *result, GError **error)
{
    Decimal x, y;
    if (!parse(a, &x, error) || !parse(b, &y, error))
        return false;
    if (x.count <= SMALL_DIGITS - y.count)
        return write_small(arena, x.small * y.small, x.exponent + y.exponent, result, error);
    g_auto(Big) product, other;
    big_at(&product, &x, x.exponent);
    big_at(&other, &y, y.exponent);
    mpz_mul(&product, &product, &other);
    return write_big(arena, &product, x.exponent + y.exponent, result, error);
}

/* Whether a quotient that was cut toward zero moves one away from it. `half` says how the part
 * that was cut, which is not zero, compares with a half. */
static bool
rounds_away(Rounding rounding, bool is_negative, int half, bool is_odd)
{
    switch (rounding) {
    case ROUND_HALF_AWAY:
        return half >= 0;
    case ROUND_HALF_EVEN:
        return half > 0 || (half == 0 && is_odd);
    case ROUND_CEILING:
        return !is_negative;
    case ROUND_FLOOR:
        return is_negative;
    default:
        return false;
    }
}

static void
big_divide(Big *dividend, const Big *divisor, Rounding rounding)
{
    bool is_negative = mpz_sgn(dividend) != mpz_sgn(divisor);
    g_auto(Big) rest;
    mpz_init(&rest);
    mpz_tdiv_qr(dividend, &rest, dividend, divisor);
    mpz_mul_2exp(&rest, &rest, 1);
    if (mpz_sgn(&rest) != 0
        && rounds_away(rounding, is_negative, mpz_cmpabs(&rest, divisor), mpz_odd_p(dividend)))
        (is_negative ? mpz_sub_ui : mpz_add_ui)(dividend, dividend, 1);
}

/* The places after which dividend / divisor ends, or -1 if it never does. */
static int64_t
places_of_quotient(const Big *dividend, const Big *divisor)
{
    g_auto(Big) rest, factor;
    mpz_init(&rest);
    mpz_gcd(&rest, dividend, divisor);
    mpz_divexact(&rest, divisor, &rest);
    mpz_init_set_ui(&factor, 2);
    mp_bitcnt_t twos = mpz_remove(&rest, &rest, &factor);
    mpz_set_ui(&factor, 5);
    mp_bitcnt_t fives = mpz_remove(&rest, &rest, &factor);
    return mpz_cmpabs_ui(&rest, 1) == 0 ? (int64_t)MAX(twos, fives) : -1;
}

/* The power of ten of the first digit of x / y. */
static int64_t
magnitude_of_quotient(const Decimal *x, const Decimal *y)
{
    int64_t count = MAX(x->count, y->count);
    g_auto(Big) left, right;
    big_at(&left, x, x->exponent + x->count - count);
    big_at(&right, y, y->exponent + y->count - count);
    return x->count + x->exponent - y->count - y->exponent - (mpz_cmpabs(&left, &right) < 0);
}

static bool
parse_division(Value a, Value b, Decimal *x, Decimal *y, GError **error)
{
    return parse(a, x, error) && parse(b, y, error)
           && (y->count > 0 || fail(error, ERROR_FAILED, "division by zero"));
}

bool
decimal_divide(Arena *arena, Value a, Value b, Value *result, GError **error)
{
    Decimal x, y;
    if (!parse_division(a, b, &x, &y, error))
        return false;
    g_auto(Big) quotient, divisor;
    big_at(&quotient, &x, x.exponent);
    big_at(&divisor, &y, y.exponent);

    int64_t natural = x.exponent - y.exponent;
    int64_t places = places_of_quotient(&quotient, &divisor);
    int64_t exponent = natural - places;
    if (places < 0) {
        exponent = magnitude_of_quotient(&x, &y) + 1 - DECIMAL_QUOTIENT_DIGITS;
        exponent = MIN(exponent, -DECIMAL_QUOTIENT_PLACES);
    }
    big_shift(natural > exponent ? &quotient : &divisor, ABS(natural - exponent));
    big_divide(&quotient, &divisor, ROUND_HALF_EVEN);
    return write_big(arena, &quotient, exponent, result, error);
}

static bool
divide_whole(Arena *arena, Value a, Value b, bool wants_rest, Value *result, GError **error)
{
    Decimal x, y;
    if (!parse_division(a, b, &x, &y, error))
        return false;
    int64_t exponent = MIN(x.exponent, y.exponent);
    g_auto(Big) dividend, divisor;
    big_at(&dividend, &x, exponent);
    big_at(&divisor, &y, exponent);
    (wants_rest ? mpz_fdiv_r : mpz_fdiv_q)(&dividend, &dividend, &divisor);
    return write_big(arena, &dividend, wants_rest ? exponent : 0, result, error);
}

bool
decimal_floor_divide(Arena *arena, Value a, Value b, Value *result, GError **error)
{
    return divide_whole(arena, a, b, false, result, error);
}

bool
decimal_modulo(Arena *arena, Value a, Value b, Value *result, GError **error)
{
    return divide_whole(arena, a, b, true, result, error);
}

bool
decimal_power(Arena *arena, Value a, Value b, Value *result, GError **error)
{
    Decimal x;
    int64_t times = 0;
    if (!parse(a, &x, error))
        return false;
    if (!decimal_to_integer(b, &times) || times < -DECIMAL_MOST_DIGITS
        || times > DECIMAL_MOST_DIGITS)
        return fail(error, ERROR_FAILED, "a power must be a whole number from -%d to %d",
                    DECIMAL_MOST_DIGITS, DECIMAL_MOST_DIGITS);
    if (!check_length((x.count - 1) * ABS(times), x.exponent * ABS(times), error))
        return false;
    g_auto(Big) power;
    big_at(&power, &x, x.exponent);
    mpz_pow_ui(&power, &power, ABS(times));
    return write_big(arena, &power, x.exponent * ABS(times), result, error)
           && (times >= 0
               || decimal_divide(arena, value_number(TEXT("1")), *result, result, error));
}

bool
decimal_round(Arena *arena, Value value, int64_t places, Rounding rounding, Value *result,
              GError **error)
{
    Decimal x;
    places = CLAMP(places, -DECIMAL_MOST_DIGITS - 1, DECIMAL_MOST_DIGITS + 1);
    if (!parse(value, &x, error))
        return false;
    int64_t cut = MAX(-places - x.exponent, 0), small = 0;
    if (cut <= SMALL_DIGITS && small_at(&x, -places - cut, &small)) {
        int64_t unit = small_power(cut), twice_rest = 2 * ABS(small % unit);
        small /= unit;
        if (twice_rest > 0
            && rounds_away(rounding, x.is_negative, (twice_rest > unit) - (twice_rest < unit),
                           small % 2 != 0))
            small += x.is_negative ? -1 : 1;
        return write_small(arena, small, -places, result, error);
    }
    g_auto(Big) big, unit;
    big_at(&big, &x, -places - cut);
    mpz_init_set_ui(&unit, 1);
    big_shift(&unit, cut);
    big_divide(&big, &unit, rounding);
    return write_big(arena, &big, -places, result, error);
}

bool
decimal_plain(Arena *arena, Value value, Value *result, GError **error)
{
    return decimal_add(arena, value, value_number(TEXT("0")), result, error);
}

bool
decimal_shortest(Arena *arena, Value value, Value *result, GError **error)
{
    if (!decimal_plain(arena, value, result, error))
        return false;
    Text text = { result->text, result->size };
    if (!memchr(text.data, '.', text.size))
        return true;
    while (text.data[text.size - 1] == '0')
        text.size--;
    text.size -= text.data[text.size - 1] == '.';
    *result = value_number(text_copy(arena, text));
    return true;
}
