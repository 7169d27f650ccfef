/* libmongoc's own pool takes half a second to close, which every command would pay. So each request
 * borrows a single-threaded client, and causal sessions keep the clients in step. */

#include "store/mongo/client.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/lru.h"
#include "base/redact.h"

#include <mongoc/mongoc.h>
#include <sodium.h>
#include <sys/mman.h>
#include <unistd.h>

enum { IDLE_CLIENTS = 16, CONNECT_MS = 4000, REPLICATE_MS = 10000, REPLY_MS = 20000 };
enum { DUPLICATE_KEY = 11000, OUT_OF_DISK_SPACE = 14031 };

/* An election takes about 12 seconds. A store that has never answered is given less. */
static const Micros patience = 30 * SECOND;
static const Micros first_patience = 2 * SECOND;
static const Micros between_tries = 200 * MILLISECOND;

struct Client {
    mongoc_uri_t *uri; /* NULL for a wrong one */
    char *name;
    Lru *idle;

    pthread_mutex_t lock; /* for the rest */
    bool has_answered;
    Micros down_since;
    bson_t *cluster_time;
    uint64_t operation_time;
};

/* As it loads, the library makes a file for its counters, which a kill would leave in /dev/shm. */
__attribute__((constructor)) static void
unlink_counters(void)
{
    char name[32];
    g_snprintf(name, sizeof name, "/mongoc-%d", getpid());
    shm_unlink(name);
}

/* The library's messages may quote a URL, and all that matters comes back as an error. */
static void
ignore_log(mongoc_log_level_t level G_GNUC_UNUSED, const char *domain G_GNUC_UNUSED,
           const char *message G_GNUC_UNUSED, void *user G_GNUC_UNUSED)
{
}

static char *
name_of(const mongoc_uri_t *uri)
{
    GString *name = g_string_new(mongoc_uri_get_srv_hostname(uri));
    for (const mongoc_host_list_t *host = mongoc_uri_get_hosts(uri); host; host = host->next)
        g_string_append_printf(name, "%s%s", name->len ? "," : "", host->host_and_port);
    return g_string_free(g_string_prepend(name, "mongodb://"), false);
}

static void
default_option(mongoc_uri_t *uri, const char *option, int32_t value)
{
    mongoc_uri_set_option_as_int32(uri, option, mongoc_uri_get_option_as_int32(uri, option, value));
}

/* The library would take the tail of a password with a bare @ or / in it for a host's name. */
static mongoc_uri_t *
parse_url(const char *url)
{
    const char *rest = strstr(url, "://") + strlen("://");
    const char *last_at = strrchr(rest, '@');
    return last_at && last_at != strpbrk(rest, "@/?")
               ? NULL
               : mongoc_uri_new_with_error(url, &(bson_error_t){ 0 });
}

Client *
client_new(const char *url)
{
    mongoc_init();
    mongoc_log_set_handler(ignore_log, NULL);
    Client *client = g_new(Client, 1);
    *client = (Client){ parse_url(url),
                        .idle = lru_new(IDLE_CLIENTS, (GDestroyNotify)mongoc_client_destroy),
                        .lock = PTHREAD_MUTEX_INITIALIZER };
    if (!client->uri)
        return client;
    client->name = name_of(client->uri);
    redactor_add(redactor_global(), text_of(mongoc_uri_get_password(client->uri)), "[password]");
    default_option(client->uri, MONGOC_URI_CONNECTTIMEOUTMS, CONNECT_MS);
    default_option(client->uri, MONGOC_URI_SOCKETTIMEOUTMS, REPLY_MS);
    mongoc_uri_set_appname(client->uri, mongoc_uri_get_appname(client->uri) ?: "tenon");
    mongoc_read_prefs_t *primary = mongoc_read_prefs_new(MONGOC_READ_PRIMARY);
    mongoc_uri_set_read_prefs_t(client->uri, primary);
    mongoc_read_prefs_destroy(primary);
    return client;
}

void
client_free(Client *client)
{
    lru_free(client->idle);
    mongoc_uri_destroy(client->uri);
    bson_destroy(client->cluster_time);
    g_free(client->name);
    g_free(client);
}

bool
client_fail(const Client *client, GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, code, "the store %s: %s", client->name, cause);
}

static void
catch_up(Client *client, mongoc_client_session_t *session)
{
    LOCKED(&client->lock);
    if (!client->cluster_time)
        return;
    mongoc_client_session_advance_cluster_time(session, client->cluster_time);
    mongoc_client_session_advance_operation_time(session, client->operation_time >> 32,
                                                 (uint32_t)client->operation_time);
}

static void
note_success(Client *client, const mongoc_client_session_t *session, Durability durability)
{
    uint32_t seconds = 0;
    uint32_t increment = 0;
    mongoc_client_session_get_operation_time(session, &seconds, &increment);
    uint64_t time = (uint64_t)seconds << 32 | increment;
    const bson_t *cluster_time = mongoc_client_session_get_cluster_time(session);

    LOCKED(&client->lock);
    client->has_answered = true;
    client->down_since = 0;
    if (durability == DURABLE && cluster_time && time > client->operation_time) {
        client->operation_time = time;
        bson_destroy(client->cluster_time);
        client->cluster_time = bson_copy(cluster_time);
    }
}

/* Patience is the process's, so that each later request does not wait out the same outage. */
static bool
has_patience(Client *client, Micros began)
{
    LOCKED(&client->lock);
    client->down_since = client->down_since ?: clock_monotonic();
    return clock_monotonic() - MIN(client->down_since, began)
           < (client->has_answered ? patience : first_patience);
}

static bool
is_passing(const bson_error_t *cause)
{
    /* The drivers' specification of retryable reads and writes, then a cursor or a query that an
     * election ended, a write concern's time-out, and a shard that has no primary. */
    static const uint32_t codes[] = { 6,     7,     89,    91,    134, 189, 262, 9001, 10107,
                                      11600, 11602, 13435, 13436, 43,  175, 64,  133 };
    for (size_t i = 0; cause->domain == MONGOC_ERROR_SERVER && i < G_N_ELEMENTS(codes); i++) {
        if (cause->code == codes[i])
            return true;
    }
    return cause->domain == MONGOC_ERROR_STREAM || cause->domain == MONGOC_ERROR_SERVER_SELECTION;
}

static bool
report(const Client *client, const bson_error_t *cause, GError **error)
{
    if (cause->domain == MONGOC_ERROR_SERVER && cause->code == OUT_OF_DISK_SPACE)
        return client_fail(client, error, ERROR_UNAVAILABLE, "it is full: %s", cause->message);
    if (is_passing(cause))
        return client_fail(client, error, ERROR_UNAVAILABLE, "it is not available: %s",
                           cause->message);
    return client_fail(client, error, ERROR_FAILED, "%s", cause->message);
}

typedef struct {
    Place place;
    Durability durability;
    const bson_t *document, *options;
    bson_t *reply;
    Arena *arena;
    GArray *found;
} Request;

typedef bool (*Attempt)(mongoc_client_t *connection, const Request *request, const bson_t *options,
                        bson_error_t *cause);

static bool
try_once(const Request *request, Attempt attempt, bson_error_t *cause)
{
    Client *client = request->place.client;
    mongoc_client_t *connection = lru_take(client->idle, "");
    if (!connection) {
        if (!(connection = mongoc_client_new_from_uri_with_error(client->uri, cause)))
            return false;
        mongoc_client_set_error_api(connection, MONGOC_ERROR_API_VERSION_2);
    }
    g_autoptr(bson_t) options = request->options ? bson_copy(request->options) : bson_new();
    /* Choosing the server first makes an outage show as one. */
    mongoc_server_description_t *server =
        mongoc_client_select_server(connection, true, NULL, cause);
    mongoc_client_session_t *session =
        server ? mongoc_client_start_session(connection, NULL, cause) : NULL;
    if (session)
        catch_up(client, session);
    bool ok = session && mongoc_client_session_append(session, options, cause)
              && attempt(connection, request, options, cause);
    if (ok)
        note_success(client, session, request->durability);
    mongoc_client_session_destroy(session);
    mongoc_server_description_destroy(server);

    /* One that has failed would shun its server for five seconds. */
    if (ok)
        lru_put(client->idle, "", connection);
    else
        mongoc_client_destroy(connection);
    return ok;
}

static bool
perform(const Request *request, Attempt attempt, GError **error)
{
    Client *client = request->place.client;
    if (!client->uri) {
        error_set(error, ERROR_INVALID, "the store's URL is not a valid MongoDB URL");
        return error_hint(
            error,
            "it reads mongodb://USER:PASSWORD@HOST:PORT/?OPTIONS, with any of :/?#[]@%% in a password or option percent-encoded");
    }
    Micros began = clock_monotonic();
    bson_error_t cause = { 0 };
    for (int tries = 0; !try_once(request, attempt, &cause); tries++) {
        /* The first failure may only be that of a connection from before the outage. */
        if (!is_passing(&cause) || (!has_patience(client, began) && tries > 0))
            return report(client, &cause, error);
        log_debug("the store %s: %s; trying again", client->name, cause.message);
        g_usleep(tries > 0 ? between_tries : 0);
    }
    return true;
}

static bool
is_harmless(Text complaint, bson_error_t *cause)
{
    int64_t code = get_integer(complaint, "code");
    if (!complaint.data || code == DUPLICATE_KEY)
        return true;
    bson_set_error(cause, MONGOC_ERROR_SERVER, code, TEXT_FORMAT,
                   TEXT_ARGS(get_bytes(complaint, "errmsg")));
    return false;
}

static bool
attempt_write(mongoc_client_t *connection, const Request *request, const bson_t *options,
              bson_error_t *cause)
{
    bson_destroy(request->reply);
    if (!mongoc_client_command_with_opts(connection, request->place.database, request->document,
                                         NULL, options, request->reply, cause))
        return false;
    Text reply = bytes_of(request->reply);
    bson_iter_t complaint;
    for (bool has_any = fields_begin(&complaint, get_bytes(reply, "writeErrors"));
         has_any && bson_iter_next(&complaint);) {
        if (!is_harmless(field_bytes(&complaint), cause))
            return false;
    }
    return is_harmless(get_bytes(reply, "writeConcernError"), cause);
}

bool
client_write(Place place, bson_t *command, Durability durability, bson_t *reply, GError **error)
{
    if (durability == DURABLE)
        BCON_APPEND(command, "writeConcern", "{", "w", "majority", "j", BCON_BOOL(true), "wtimeout",
                    BCON_INT32(REPLICATE_MS), "}");
    else
        BCON_APPEND(command, "writeConcern", "{", "w", BCON_INT32(1), "}");
    g_auto(bson_t) unwanted = BSON_INITIALIZER;
    return perform(&(Request){ place, durability, command, .reply = reply ? reply : &unwanted },
                   attempt_write, error);
}

bool
client_update(Place place, bson_t *statement, Durability durability, int64_t *matched,
              GError **error)
{
    g_autoptr(bson_t) command =
        BCON_NEW("update", BCON_UTF8(place.name), "updates", "[", BCON_DOCUMENT(statement), "]");
    bson_destroy(statement);
    g_auto(bson_t) reply = BSON_INITIALIZER;
    bool ok = client_write(place, command, durability, &reply, error);
    if (matched)
        *matched = ok ? get_integer(bytes_of(&reply), "n") : 0;
    return ok;
}

bool
client_delete(Place place, bson_t *filter, Durability durability, GError **error)
{
    g_autoptr(bson_t) command = BCON_NEW("delete", BCON_UTF8(place.name), "deletes", "[", "{", "q",
                                         BCON_DOCUMENT(filter), "limit", BCON_INT32(0), "}", "]");
    bson_destroy(filter);
    return client_write(place, command, durability, NULL, error);
}

static bool
attempt_find(mongoc_client_t *connection, const Request *request, const bson_t *options,
             bson_error_t *cause)
{
    mongoc_collection_t *collection =
        mongoc_client_get_collection(connection, request->place.database, request->place.name);
    mongoc_cursor_t *cursor =
        mongoc_collection_find_with_opts(collection, request->document, options, NULL);
    g_array_set_size(request->found, 0);
    for (const bson_t *document = NULL; mongoc_cursor_next(cursor, &document);) {
        Text copy = text_copy(request->arena, bytes_of(document));
        g_array_append_val(request->found, copy);
    }
    bool ok = !mongoc_cursor_error(cursor, cause);
    mongoc_cursor_destroy(cursor);
    mongoc_collection_destroy(collection);
    return ok;
}

bool
client_find(Place place, Arena *arena, bson_t *filter, bson_t *options, Found *found,
            GError **error)
{
    g_autoptr(bson_t) taken = filter;
    g_autoptr(bson_t) all_options = options ? options : bson_new();
    Durability durability = bson_has_field(all_options, "readConcern") ? REVOCABLE : DURABLE;
    if (durability == DURABLE)
        BCON_APPEND(all_options, "readConcern", "{", "level", "majority", "}");
    /* The first batch would otherwise end at 101 documents. */
    BSON_APPEND_INT32(all_options, "batchSize", INT32_MAX);

    g_autoptr(GArray) items = g_array_new(false, false, sizeof(Text));
    bool ok = perform(&(Request){ place, durability, taken, all_options, NULL, arena, items },
                      attempt_find, error);
    found->count = ok ? items->len : 0;
    found->items = (Text *)arena_copy(arena, items->data, found->count * sizeof(Text));
    return ok;
}

bool
client_get(Place place, Arena *arena, bson_t *filter, bson_t *options, Text *document,
           GError **error)
{
    Found found;
    bool ok = client_find(place, arena, filter, options, &found, error);
    *document = found.count > 0 ? found.items[0] : (Text){ 0 };
    return ok;
}

int64_t
random_token(void)
{
    uint64_t token = 0;
    randombytes_buf(&token, sizeof token);
    return (int64_t)(token >> 1 | 1);
}
