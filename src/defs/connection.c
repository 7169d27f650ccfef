#include "defs/connection.h"

#include "net/smtp.h"

static bool
check_tls(OptionReader *reader, Value node, void *config, GError **error)
{
    const TlsConfig *tls = config;
    return tls->certificate || !(tls->key || tls->password)
           || option_fail(reader, node, error, "a client's \"key\" needs its \"certificate\"");
}

static const Option tls_rows[] = {
    { OPTION("ca", OPT_TEMPLATE, TlsConfig, ca),
      .help = "A PEM file of the authorities to trust, in place of the system's." },
    { OPTION("certificate", OPT_TEMPLATE, TlsConfig, certificate),
      .help = "A PEM file with the client's certificate." },
    { OPTION("key", OPT_TEMPLATE, TlsConfig, key),
      .help = "A PEM file with its private key, unless the certificate's file has it." },
    { OPTION("password", OPT_TEMPLATE, TlsConfig, password), .secret = true,
      .help = "The private key's password." },
    { 0 },
};

static const OptionTable tls_options = { tls_rows, sizeof(TlsConfig), .check = check_tls };

static const Option quota_rows[] = {
    { OPTION("requests", OPT_INTEGER, QuotaConfig, requests), .min = 1, .max = 1000000000,
      .help = "The most requests in any span of `per`, over all flows and processes." },
    { OPTION("per", OPT_DURATION, QuotaConfig, per), .min = 100 * MILLISECOND, .fallback = "1s",
      .help = "That span." },
    { OPTION("pause", OPT_DURATION, QuotaConfig, pause), .min = MILLISECOND, .fallback = "1s",
      .help = "The wait after a throttle that names none. It doubles while the throttle lasts." },
    { 0 },
};

static const OptionTable quota_options = { quota_rows, sizeof(QuotaConfig) };

static bool
check_endpoint(OptionReader *reader, Value node, G_GNUC_UNUSED void *config, GError **error)
{
    Value inputs = value_get(node, "inputs");
    request_note_credentials(reader, inputs, true);
    return !inputs.kind || inputs.kind == VALUE_OBJECT
           || option_fail(reader, inputs, error, "\"inputs\" must be a mapping");
}

static const Option endpoint_rows[] = {
    { OPTION("auth", OPT_GROUP, EndpointConfig, auth), .table = &auth_options,
      .help = "How requests prove who sends them." },
    { OPTION("tls", OPT_GROUP, EndpointConfig, tls), .table = &tls_options,
      .help = "A private authority, or a client certificate." },
    { OPTION("proxy", OPT_TEMPLATE, EndpointConfig, proxy), .secret = true,
      .help = "A proxy's URL: http, https, socks5 or socks5h." },
    { OPTION("quota", OPT_GROUP, EndpointConfig, quota), .table = &quota_options,
      .help = "How many requests the other side allows." },
    { OPTION("throttled", OPT_EXPR, EndpointConfig, throttled),
      .help = "What is true of a reply that says to slow down, and that nothing was done." },
    { OPTION("expired", OPT_EXPR, EndpointConfig, expired),
      .help = "What is true of a reply that refuses the token or session, and so did nothing." },
    { OPTION("retry_after", OPT_EXPR, EndpointConfig, retry_after),
      .help = "The seconds that a throttled reply asks for, if not in Retry-After." },
    { OPTION("inputs", OPT_TEMPLATE, EndpointConfig, inputs),
      .help = "Values that are worked out once a run, and read anywhere as inputs.NAME." },
    { OPTION("vendor", OPT_NAME, EndpointConfig, vendor),
      .help = "The vendor whose presets complete a connection." },
    { 0 },
};

const OptionTable endpoint_options = { endpoint_rows, sizeof(EndpointConfig),
                                       .base = &request_options, .check = check_endpoint };

static bool
check_mail(OptionReader *reader, Value node, void *config, GError **error)
{
    const MailConfig *mail = config;
    for (size_t i = 0; i <= mail->to.count; i++) {
        const char *address = i == 0 ? mail->from : mail->to.items[i - 1];
        if (mail_address_is_valid(address))
            continue;
        option_fail(reader, value_get(node, i == 0 ? "from" : "to"), error,
                    "\"%s\" is not a mail address",
                    text_excerpt(reader->compiler.arena, text_of(address), 100));
        return error_hint(error, "write each bare, as ops@example.com, and several as a list");
    }
    return mail->to.count > 0 || option_fail(reader, node, error, "\"to\" names no one");
}

static const Option mail_rows[] = {
    { OPTION("from", OPT_TEXT, MailConfig, from), .required = true,
      .help = "The sender's address." },
    { OPTION("to", OPT_TEXTS, MailConfig, to), .required = true,
      .help = "The recipients' addresses." },
    { OPTION("plain", OPT_BOOL, MailConfig, plain), .fallback = "false",
      .help = "Sends without STARTTLS, to a relay that has none." },
    { 0 },
};

static const OptionTable mail_options = { mail_rows, sizeof(MailConfig), .check = check_mail };

static bool
check_connection(OptionReader *reader, Value node, void *config, GError **error)
{
    const char *url = value_as_text(value_get(node, "url")).data ?: "";
    if (g_regex_match_simple("^smtps?://", url, 0, 0) && !((const ConnectionConfig *)config)->mail)
        return option_fail(reader, value_get(node, "url"), error,
                           "a mail server needs \"mail\", with \"from\" and \"to\"");
    return request_check_absolute(reader, node, error);
}

static const Option connection_rows[] = {
    { OPTION("connection", OPT_NAME, ConnectionConfig, name), .required = true,
      .help = "The name by which flows use it." },
    { OPTION("tenant", OPT_NAME, ConnectionConfig, tenant),
      .help = "The tenant that it belongs to." },
    { OPTION("check", OPT_GROUP, ConnectionConfig, check), .table = &request_options,
      .help = "A harmless request, for `check --connect` to prove the credentials with." },
    { OPTION("mail", OPT_GROUP, ConnectionConfig, mail), .table = &mail_options,
      .help = "For an smtp:// or smtps:// URL: whom an alert's mail is from and to." },
    { 0 },
};

const OptionTable *
connection_options(void)
{
    static const OptionTable table = { connection_rows, sizeof(ConnectionConfig),
                                       .base = &endpoint_options, .check = check_connection,
                                       .role = PRESET_CONNECTION };
    return &table;
}
