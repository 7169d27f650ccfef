/* Lua's patterns, as section 6.4.1 of its manual defines them. Lua's own matcher cannot be
 * interrupted, and a short pattern can keep it backtracking for years. */
#include "expr/script/machine.h"

enum { MOST_CAPTURES = 32, LONGEST_PATTERN = 1000, STEPS_PER_CHECK = 4096 };

typedef struct {
    const char *start, *end; /* no end while it is open */
    bool is_position;
} Capture;

typedef struct {
    lua_State *lua;
    const char *start, *end, *pattern_end;
    Capture captures[MOST_CAPTURES];
    int count;
    size_t steps;
} Matcher;

static void
spend(Matcher *matcher, size_t steps)
{
    matcher->steps += steps;
    if (matcher->steps >= STEPS_PER_CHECK) {
        matcher->steps = 0;
        machine_check_time(matcher->lua);
    }
}

/* For the letter, or the sign, after a %. */
static bool
is_in_class(char letter, char byte)
{
    static const char letters[] = "acdglpsuwx";
    static const uint16_t types[] = { G_ASCII_ALPHA, G_ASCII_CNTRL, G_ASCII_DIGIT, G_ASCII_GRAPH,
                                      G_ASCII_LOWER, G_ASCII_PUNCT, G_ASCII_SPACE, G_ASCII_UPPER,
                                      G_ASCII_ALNUM, G_ASCII_XDIGIT };
    const char *known = letter ? strchr(letters, g_ascii_tolower(letter)) : NULL;
    if (!known)
        return letter == byte;
    bool is_in =
        (g_ascii_table[(guchar)byte] & types[known - letters]) || (*known == 's' && byte == '\v');
    return is_in != g_ascii_isupper(letter);
}

/* The end of the part of the pattern at `at` that stands for one byte. */
static const char *
after_single(Matcher *matcher, const char *at)
{
    const char *end = at + (*at == '%' ? 2 : 1);
    if (*at == '[') {
        end += *end == '^';
        for (const char *first = end; end < matcher->pattern_end && (*end != ']' || end == first);)
            end += *end == '%' ? 2 : 1;
        end++;
    }
    if (end > matcher->pattern_end)
        luaL_error(matcher->lua, "malformed pattern: a %% or a [ is not finished");
    return end;
}

static bool
single_takes(const char *at, const char *end, char byte)
{
    if (*at != '[')
        return *at == '%' ? is_in_class(at[1], byte) : *at == '.' || *at == byte;
    bool is_negated = at[1] == '^';
    for (at += 1 + is_negated; at < end - 1;) {
        bool is_range = *at != '%' && at[1] == '-' && at + 2 < end - 1;
        if (*at == '%'
                ? is_in_class(at[1], byte)
                : (guchar)byte >= (guchar)*at && (guchar)byte <= (guchar)at[is_range ? 2 : 0])
            return !is_negated;
        at += is_range ? 3 : *at == '%' ? 2 : 1;
    }
    return is_negated;
}

/* Each of these returns where the text that matches ends, or NULL. */
static const char *match(Matcher *matcher, const char *text, const char *at);

static const char *
match_single(Matcher *matcher, const char *text, const char *at)
{
    const char *end = after_single(matcher, at);
    char repeat = end < matcher->pattern_end && *end && strchr("*+-?", *end) ? *end : '\0';
    const char *rest = end + (repeat != '\0');
    ptrdiff_t fewest = !repeat || repeat == '+';
    ptrdiff_t most = MIN(matcher->end - text, !repeat || repeat == '?' ? 1 : PTRDIFF_MAX);
    ptrdiff_t taken = 0;
    for (const char *matched = NULL;; taken++) {
        spend(matcher, end - at);
        if (repeat == '-' && (matched = match(matcher, text + taken, rest)))
            return matched;
        if (taken == most || !single_takes(at, end, text[taken]))
            break;
    }
    for (; repeat != '-' && taken >= fewest; taken--) {
        const char *matched = match(matcher, text + taken, rest);
        if (matched)
            return matched;
    }
    return NULL;
}

static const char *
match_opening(Matcher *matcher, const char *text, const char *at)
{
    if (matcher->count == MOST_CAPTURES)
        luaL_error(matcher->lua, "too many captures");
    bool is_position = at[1] == ')';
    matcher->captures[matcher->count++] = (Capture){ text, is_position ? text : NULL, is_position };
    const char *matched = match(matcher, text, at + 1 + is_position);
    matcher->count -= !matched;
    return matched;
}

static const char *
match_closing(Matcher *matcher, const char *text, const char *at)
{
    for (int i = matcher->count; i-- > 0;) {
        Capture *capture = &matcher->captures[i];
        if (capture->end)
            continue;
        capture->end = text;
        const char *matched = match(matcher, text, at + 1);
        capture->end = matched ? text : NULL;
        return matched;
    }
    luaL_error(matcher->lua, "malformed pattern: a ) closes nothing");
    return NULL;
}

static const char *
match_balanced(Matcher *matcher, const char *text, const char *at)
{
    if (matcher->pattern_end - at < 4)
        luaL_error(matcher->lua, "malformed pattern: %%b needs two characters");
    if (text == matcher->end || *text != at[2])
        return NULL;
    for (size_t open = 1; ++text < matcher->end; spend(matcher, 1)) {
        if (*text != at[3])
            open += *text == at[2];
        else if (--open == 0)
            return match(matcher, text + 1, at + 4);
    }
    return NULL;
}

static const char *
match_frontier(Matcher *matcher, const char *text, const char *at)
{
    if (at[2] != '[')
        luaL_error(matcher->lua, "malformed pattern: %%f needs a [set]");
    const char *end = after_single(matcher, at + 2);
    bool was_in = single_takes(at + 2, end, text > matcher->start ? text[-1] : '\0');
    return !was_in && single_takes(at + 2, end, *text) ? match(matcher, text, end) : NULL;
}

static const char *
match_again(Matcher *matcher, const char *text, const char *at)
{
    int index = at[1] - '1';
    if (index < 0 || index >= matcher->count || !matcher->captures[index].end) {
        luaL_error(matcher->lua, "malformed pattern: there is no capture %d", index + 1);
        return NULL;
    }
    const Capture *capture = &matcher->captures[index];
    ptrdiff_t size = capture->end - capture->start;
    spend(matcher, size);
    return !capture->is_position && size <= matcher->end - text
                   && memcmp(capture->start, text, size) == 0
               ? match(matcher, text + size, at + 2)
               : NULL;
}

static const char *
match(Matcher *matcher, const char *text, const char *at)
{
    spend(matcher, 1);
    if (at == matcher->pattern_end)
        return text;
    if (*at == '$' && at + 1 == matcher->pattern_end)
        return text == matcher->end ? text : NULL;
    if (*at == '(' || *at == ')')
        return (*at == '(' ? match_opening : match_closing)(matcher, text, at);
    if (*at == '%' && (at[1] == 'b' || at[1] == 'f'))
        return (at[1] == 'b' ? match_balanced : match_frontier)(matcher, text, at);
    return (*at == '%' && g_ascii_isdigit(at[1]) ? match_again : match_single)(matcher, text, at);
}

static int
push_found(Matcher *matcher, const char *start, const char *end)
{
    lua_State *lua = matcher->lua;
    luaL_checkstack(lua, 2 + matcher->count, NULL);
    lua_pushinteger(lua, start - matcher->start + 1);
    lua_pushinteger(lua, end - matcher->start);
    for (const Capture *capture = matcher->captures; capture < matcher->captures + matcher->count;
         capture++) {
        if (!capture->end)
            return luaL_error(lua, "malformed pattern: a ( is not closed");
        if (capture->is_position)
            lua_pushinteger(lua, capture->start - matcher->start + 1);
        else
            lua_pushlstring(lua, capture->start, capture->end - capture->start);
    }
    return 2 + matcher->count;
}

int
pattern_find(lua_State *lua)
{
    size_t size = 0, pattern_size = 0;
    const char *text = luaL_checklstring(lua, 1, &size);
    const char *pattern = luaL_checklstring(lua, 2, &pattern_size);
    lua_Integer first = luaL_optinteger(lua, 3, 1);
    first = first > 0 ? first - 1 : first == 0 ? 0 : MAX((lua_Integer)size + first, 0);
    Matcher matcher = { lua, text, text + size, pattern + pattern_size };

    if (first <= (lua_Integer)size && lua_toboolean(lua, 4)) {
        const char *found = memmem(text + first, size - first, pattern, pattern_size);
        if (found)
            return push_found(&matcher, found, found + pattern_size);
    } else {
        luaL_argcheck(lua, pattern_size <= LONGEST_PATTERN, 2, "the pattern is too long");
        bool is_anchored = *pattern == '^';
        for (lua_Integer at = first; at <= (lua_Integer)size && (at == first || !is_anchored);
             at++) {
            const char *end = match(&matcher, text + at, pattern + is_anchored);
            if (end)
                return push_found(&matcher, text + at, end);
        }
    }
    lua_pushnil(lua);
    return 1;
}
