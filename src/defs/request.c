#include "defs/request.h"

#include "data/charset.h"
#include "defs/credentials.h"
#include "net/http.h"

static bool
is_template(const char *text)
{
    return text && (strstr(text, "{{") || strstr(text, "${"));
}

/* A number inside a body is left alone, since a secret would come back as text. */
void
request_note_credentials(OptionReader *reader, Value tree, bool numbers_too)
{
    for (size_t i = 0; tree.kind == VALUE_LIST && i < tree.size; i++)
        request_note_credentials(reader, tree.items[i], false);
    for (size_t i = 0; tree.kind == VALUE_OBJECT && i < tree.size; i++) {
        Value value = tree.members[i].value;
        bool may_be = value.kind == VALUE_TEXT || (numbers_too && value.kind == VALUE_NUMBER);
        if (may_be && is_credential(tree.members[i].key, value_as_text(value)))
            builder_add(&reader->secrets, value);
        request_note_credentials(reader, value, false);
    }
}

static bool
check_parameters(OptionReader *reader, Value node, G_GNUC_UNUSED void *config, GError **error)
{
    static const char *const keys[] = { "query", "headers", "form" };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        Value value = value_get(node, keys[i]);
        if (value.kind && value.kind != VALUE_OBJECT && !is_template(value_as_text(value).data))
            return option_fail(reader, value, error,
                               "\"%s\" must be a mapping of names to values, not %s", keys[i],
                               value_kind_name(value));
        request_note_credentials(reader, value, true);
    }
    Value headers = value_get(node, "headers");
    for (size_t i = 0; headers.kind == VALUE_OBJECT && i < headers.size; i++) {
        Member header = headers.members[i];
        if (value_is_absent(header.value) || is_template(value_as_text(header.value).data))
            header.value = value_string("");
        if (!http_headers_check(value_object(&header, 1), error)) {
            option_locate(reader, headers.members[i].value, error);
            return false;
        }
    }
    return true;
}

static const Option parameter_rows[] = {
    { OPTION("query", OPT_TEMPLATE, Parameters, query),
      .help = "Parameters of the URL. A null is left out, and a list repeats its name." },
    { OPTION("headers", OPT_TEMPLATE, Parameters, headers),
      .help = "Headers. A null is left out." },
    { OPTION("form", OPT_TEMPLATE, Parameters, form),
      .help = "Fields of a URL-encoded body. A list or a mapping is sent as JSON text." },
    { 0 },
};

const OptionTable parameter_options = { parameter_rows, sizeof(Parameters),
                                        .check = check_parameters };

/* A connection may be a database's or a mail server's, whose URL its own client reads. */
static bool
has_own_client(const char *url)
{
    return g_regex_match_simple("^(postgres|postgresql|mysql|mariadb|smtps?)://", url, 0, 0);
}

bool
request_check_url(OptionReader *reader, Value url, GError **error)
{
    if (!url.kind)
        return true;
    if (url.kind != VALUE_TEXT)
        return option_fail(reader, url, error, "a URL must be text, not %s", value_kind_name(url));

    g_autoptr(GArray) credentials = credentials_inside(url.text);
    if (credentials->len)
        builder_add(&reader->secrets, url);

    Url parsed;
    if (is_template(url.text) || !url_is_absolute(url.text) || has_own_client(url.text)
        || url_parse(reader->compiler.arena, NULL, url.text, &parsed,
                     credentials->len ? NULL : error))
        return true;
    if (credentials->len)
        error_set(error, ERROR_INVALID, "this is not a valid http or https URL");
    option_locate(reader, url, error);
    return false;
}

static bool
check_method(OptionReader *reader, Value node, RequestConfig *request, GError **error)
{
    static const char *const methods[] = { "GET", "POST", "PUT", "PATCH", "DELETE", NULL };
    if (!request->method)
        return true;
    request->method =
        arena_adopt(reader->compiler.arena, g_ascii_strup(request->method, -1), g_free);
    if (g_strv_contains(methods, request->method))
        return true;
    option_fail(reader, value_get(node, "method"), error, "\"%s\" is not a method",
                request->method);
    error_suggest(error, request->method, methods);
    return false;
}

/* A value that is pasted into markup could end its string and add fields of its own. */
static bool
check_body(OptionReader *reader, Value body, GError **error)
{
    request_note_credentials(reader, body, false);
    if (body.kind != VALUE_TEXT || !strstr(body.text, "{{")
        || !g_regex_match_simple("^\\s*(\\{\\s*\"|\\[)", body.text, 0, 0))
        return true;
    option_fail(reader, body, error,
                "\"body\" is JSON written as text, so its values would not be escaped");
    return error_hint(error, "write it as a mapping: body: { name: \"{{ name }}\" }");
}

static bool
check_request(OptionReader *reader, Value node, void *config, GError **error)
{
    RequestConfig *request = config;
    request_note_credentials(reader, value_get(node, "params"), false);
    request->names_format = value_get(node, "format").kind;
    if (request->format == FORMAT_XML)
        compiler_expect_xml(&reader->compiler);
    if (request->body && request->parameters.form)
        return option_fail(reader, value_get(node, "form"), error,
                           "a request has a \"body\" or a \"form\", not both");
    if (request->encoding && !charset_check(request->encoding, error)) {
        option_locate(reader, value_get(node, "encoding"), error);
        return false;
    }
    return check_method(reader, node, request, error)
           && check_body(reader, value_get(node, "body"), error)
           && request_check_url(reader, value_get(node, "url"), error);
}

static const Option request_rows[] = {
    { OPTION("url", OPT_TEMPLATE, RequestConfig, url),
      .help = "Where the request goes; with a connection, a path under its URL." },
    { OPTION("method", OPT_TEXT, RequestConfig, method),
      .help = "GET, POST, PUT, PATCH or DELETE. POST for a target or with a body, otherwise GET." },
    { OPTION("body", OPT_TEMPLATE, RequestConfig, body),
      .help = "A mapping or a list, sent as JSON; or text, sent as it is." },
    { OPTION("params", OPT_TEMPLATE, RequestConfig, params),
      .help =
          "Worked out for each request, whose query, headers, form and body read it as `params`." },
    { OPTION("format", OPT_CHOICE, RequestConfig, format), .choices = format_names,
      .help = "The reply's format; json unless given." },
    { OPTION("encoding", OPT_TEXT, RequestConfig, encoding),
      .help = "The reply's character set, such as GBK, whatever the server says." },
    { OPTION("timeout", OPT_DURATION, RequestConfig, timeout), .min = MILLISECOND,
      .help = "The longest that a request may take, with its whole reply; 60s unless given." },
    { OPTION("ok", OPT_EXPR, RequestConfig, ok),
      .help = "What is true of a successful reply's body." },
    { OPTION("message", OPT_EXPR, RequestConfig, message),
      .help = "The reason in a failed reply's body. Left out, the start of the body is shown." },
    { 0 },
};

const OptionTable request_options = { request_rows, sizeof(RequestConfig), .shorthand = "url",
                                      .base = &parameter_options, .check = check_request };

static bool
mentions(const Expr *expr, const char *name)
{
    return expr && expr_mentions(expr, name);
}

bool
parameters_mention(const Parameters *parameters, const char *name)
{
    return mentions(parameters->query, name) || mentions(parameters->headers, name)
           || mentions(parameters->form, name);
}

bool
request_mentions(const RequestConfig *request, const char *name)
{
    return mentions(request->url, name) || mentions(request->params, name)
           || mentions(request->body, name) || parameters_mention(&request->parameters, name);
}

bool
request_check_absolute(OptionReader *reader, Value request, GError **error)
{
    Value url = value_get(request, "url");
    if (!url.kind)
        return option_fail(reader, request, error, "\"url\" is missing");
    return url_is_absolute(url.text) || g_str_has_prefix(url.text, "{{") || strstr(url.text, "${")
           || option_fail(reader, url, error, "\"url\" must start with http:// or https://");
}
