#include "base/error.h"

#include <string.h>

enum { MOST_NAMES_LISTED = 24 };

typedef struct {
    char *hint;
} TenonErrorPrivate;

static void
tenon_error_private_init(TenonErrorPrivate *extra)
{
    extra->hint = NULL;
}

static void
tenon_error_private_copy(const TenonErrorPrivate *from, TenonErrorPrivate *to)
{
    to->hint = g_strdup(from->hint);
}

static void
tenon_error_private_clear(TenonErrorPrivate *extra)
{
    g_free(extra->hint);
}

G_DEFINE_EXTENDED_ERROR(TenonError, tenon_error)

void
error_set(GError **error, ErrorCode code, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* It may quote bad input, and goes into JSON. */
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_propagate_error(error, g_error_new_literal(tenon_error_quark(), (int)code, valid));
}

void
error_set_hint(GError **error, const char *format, ...)
{
    if (!error || !*error || (*error)->domain != tenon_error_quark())
        return;
    va_list arguments;
    va_start(arguments, format);
    char *hint = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    TenonErrorPrivate *extra = tenon_error_get_private(*error);
    g_free(extra->hint);
    extra->hint = hint;
}

const char *
error_get_hint(const GError *error)
{
    return error && error->domain == tenon_error_quark() ? tenon_error_get_private(error)->hint
                                                         : NULL;
}

bool
error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, tenon_error_quark(), (int)code);
}

enum { LONGEST_COMPARED = 48 };

static size_t
folded_characters(const char *name, gunichar characters[LONGEST_COMPARED])
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    size_t count = 0;
    for (const char *at = valid; *at && count < LONGEST_COMPARED; at = g_utf8_next_char(at))
        characters[count++] = g_unichar_tolower(g_utf8_get_char(at));
    return count;
}

/* Edit distance, in which two neighbours typed in the wrong order are one slip. */
static size_t
slips_between(const char *one, const char *other)
{
    gunichar a[LONGEST_COMPARED];
    gunichar b[LONGEST_COMPARED];
    size_t rows = folded_characters(one, a);
    size_t columns = folded_characters(other, b);
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *
name_meant(const char *wrong, const char *const *names)
{
    const char *closest = NULL;
    size_t fewest = (size_t)g_utf8_strlen(wrong, -1) / 3 + 1;
    for (; *names; names++) {
        size_t slips = slips_between(wrong, *names);
        if (slips < fewest) {
            fewest = slips;
            closest = *names;
        }
    }
    return closest;
}

void
error_suggest(GError **error, const char *wrong, const char *const *names)
{
    const char *closest = name_meant(wrong, names);
    size_t count = g_strv_length((char **)names);
    if (closest) {
        error_set_hint(error, "did you mean \"%s\"?", closest);
    } else if (count > 0) {
        g_autoptr(GString) list = g_string_new(NULL);
        for (size_t i = 0; i < MIN(count, MOST_NAMES_LISTED); i++)
            g_string_append_printf(list, "%s%s", i ? ", " : "", names[i]);
        error_set_hint(error, "choose from: %s%s", list->str,
                       count > MOST_NAMES_LISTED ? ", …" : "");
    }
}
