#include "defs/credentials.h"

#include "net/http_url.h"

#include <pthread.h>

/* A parameter named just `key` is as often a field's name as a credential. */
enum { SHORTEST_BARE_KEY = 16 };

static bool
ends_with_any(const char *word, const char *const *endings)
{
    while (*endings && !g_str_has_suffix(word, *endings))
        endings++;
    return *endings != NULL;
}

bool
is_credential(const char *name, Text value)
{
    static const char *const endings[] = {
        "authorization", "cookie",    "secret",     "password",        "passwd",    "pwd",
        "token",         "apikey",    "appkey",     "accesskey",       "secretkey", "authkey",
        "privatekey",    "sessionid", "sessionkey", "subscriptionkey", NULL,
    };
    static const char *const positions[] = { "pagetoken", "nexttoken", "continuationtoken",
                                             "synctoken", "skiptoken", "deltatoken",
                                             NULL };
    g_autoptr(GString) word = g_string_new(NULL);
    for (; *name; name++) {
        if (g_ascii_isalnum(*name))
            g_string_append_c(word, g_ascii_tolower(*name));
    }
    if (g_str_equal(word->str, "key"))
        return value.size >= SHORTEST_BARE_KEY;
    return value.size && ends_with_any(word->str, endings) && !ends_with_any(word->str, positions);
}

static bool
is_template(Text text)
{
    return text.data
           && (memmem(text.data, text.size, "{{", 2) || memmem(text.data, text.size, "${", 2));
}

static GRegex *pattern;

static void
compile_pattern(void)
{
    /* Each branch captures a name, which is empty where the place alone tells, and a value. */
    pattern = g_regex_new("(?|^(?:Bearer|Basic|Token) +()(\\S+)$"
                          "|://[^/@:]*:(?!\\d+[?#])()([^/]+)@"
                          "|(?:/bot/v2/hook|//hooks\\.slack\\.com/services)/()([\\w/-]+)"
                          "|[?&]([\\w.-]+)=([^&\\s]+)"
                          "|(?:^|\\s)(\\w*password)\\s*=\\s*(?|'((?:[^'\\\\]|\\\\.)*)'|(\\S+)))",
                          G_REGEX_CASELESS, 0, NULL);
}

GArray *
credentials_inside(const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_pattern);
    GArray *found = g_array_new(false, false, sizeof(Text));
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start = 0;
        int end = 0;
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_match_info_fetch_pos(match, 2, &start, &end);
        Text value = { text + start, (size_t)(end - start) };
        if ((!*name || is_credential(name, value)) && !is_template(value))
            g_array_append_val(found, value);
    }
    return found;
}

GArray *
credentials_typed(const char *text)
{
    GArray *found = credentials_inside(text);
    Text whole = text_of(text);
    if (found->len == 0 && whole.size && !url_is_absolute(text) && !is_template(whole))
        g_array_append_val(found, whole);
    return found;
}

static void
teach_each(Redactor *redactor, GArray *credentials, const char *label)
{
    for (guint i = 0; i < credentials->len; i++) {
        Text spelled = g_array_index(credentials, Text, i);
        g_autofree char *decoded =
            g_uri_unescape_segment(spelled.data, spelled.data + spelled.size, NULL);
        redactor_add(redactor, spelled, label);
        redactor_add(redactor, text_of(decoded), label);
    }
    g_array_unref(credentials);
}

void
credentials_teach(Redactor *redactor, const char *secret, const char *label)
{
    if (redactor_add(redactor, text_of(secret), label))
        teach_each(redactor, credentials_inside(secret), "***");
}

void
credentials_teach_typed(Redactor *redactor, Value written)
{
    for (size_t i = 0; i < written.size; i++) {
        const char *text = value_as_text(written.items[i]).data;
        if (text)
            teach_each(redactor, credentials_typed(text), "***");
    }
}
