/* Lua computes in binary, wraps integers around, and lets no object equal a number. So a few tokens
 * are replaced, on their own lines, by ones of the same precedence that lead to numbers.c:
 *
 *   1.5     __decimal"1.5"
 *   a * b   a * __exact * b       and likewise /
 *   a == b  a <= __equal | b      and likewise ~= */
#include "expr/script/machine.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

/* The end of the [[…]] or [=[…]=] at `at`, or NULL if none starts there. */
static const char *
after_long_bracket(const char *at)
{
    size_t level = *at == '[' ? strspn(at + 1, "=") : 0;
    if (*at != '[' || at[level + 1] != '[')
        return NULL;
    at += level + 2;
    while (*at && !(*at == ']' && strspn(at + 1, "=") == level && at[level + 1] == ']'))
        at++;
    return *at ? at + level + 2 : at;
}

static const char *
after_numeral(const char *at)
{
    const char *exponents = g_ascii_strncasecmp(at, "0x", 2) == 0 ? "pP" : "eE";
    while (g_ascii_isalnum(*at) || *at == '.')
        at += strchr(exponents, *at) && (at[1] == '+' || at[1] == '-') ? 2 : 1;
    return at;
}

static bool
is_numeral(const char *at)
{
    return g_ascii_isdigit(at[at[0] == '.']);
}

static const char *
after_token(const char *at)
{
    if (at[0] == '-' && at[1] == '-') {
        const char *end = after_long_bracket(at + 2);
        return end ? end : at + strcspn(at, "\r\n");
    }
    if (*at == '"' || *at == '\'') {
        const char *end = at + 1;
        while (*end && *end != *at)
            end += end[0] == '\\' && end[1] ? 2 : 1;
        return end + (*end != '\0');
    }
    if (is_numeral(at))
        return after_numeral(at);
    if (after_long_bracket(at))
        return after_long_bracket(at);
    if (at[1] == '=' && strchr("=~<>", at[0]))
        return at + 2;
    size_t size = strspn(at, *at == '.' ? "." : *at == '/' ? "/" : NAME_CHARACTERS);
    return at + MAX(size, 1);
}

static void
write_token(GString *out, Text token)
{
    bool is_hexadecimal = token.size > 1 && g_ascii_tolower(token.data[1]) == 'x';
    bool is_short_whole =
        token.size <= LONGEST_INTEGER && strspn(token.data, G_CSET_DIGITS) >= token.size;
    if (is_numeral(token.data) && !is_hexadecimal && !is_short_whole)
        g_string_append_printf(out, " __decimal\"" TEXT_FORMAT "\"", TEXT_ARGS(token));
    else if (text_equal(token, TEXT("*")) || text_equal(token, TEXT("/")))
        g_string_append_printf(out, "* __exact %c", token.data[0]);
    else if (text_equal(token, TEXT("==")))
        g_string_append(out, "<= __equal |");
    else if (text_equal(token, TEXT("~=")))
        g_string_append(out, "<= __unequal |");
    else
        buffer_append(out, token);
}

/* `before` holds the three tokens before an =, the nearest first: they may be `. key`, `, key` or
 * `[ "key" ]`. */
static void
note_key(Arena *arena, GHashTable *ranks, const Text before[3])
{
    Text key = before[0];
    if (key.data[0] == ']' && before[1].size >= 2 && before[2].data[0] == '['
        && strchr("\"'", before[1].data[0]))
        key = (Text){ before[1].data + 1, before[1].size - 2 };
    else if (!strchr("{,;.", before[1].data[0]))
        return;
    char *name = arena_copy(arena, key.data, key.size);
    if (!g_hash_table_contains(ranks, name))
        g_hash_table_insert(ranks, name, GUINT_TO_POINTER(g_hash_table_size(ranks) + 1));
}

Program
program_make(Arena *arena, const char *source)
{
    GHashTable *ranks = arena_adopt(arena, g_hash_table_new(g_str_hash, g_str_equal),
                                    (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GString) out = g_string_new(NULL);
    Text before[3] = { TEXT(" "), TEXT(" "), TEXT(" ") };
    for (const char *at = source; *at;) {
        Text token = { at, after_token(at) - at };
        at += token.size;
        write_token(out, token);
        if (text_equal(token, TEXT("=")))
            note_key(arena, ranks, before);
        if (!g_ascii_isspace(token.data[0]) && strncmp(token.data, "--", 2) != 0) {
            memmove(before + 1, before, 2 * sizeof(Text));
            before[0] = token;
        }
    }
    return (Program){ text_copy(arena, text_of_buffer(out)), ranks };
}
