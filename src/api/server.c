#include "api/server.h"

#include "api/server_parts.h"
#include "ops/access/sign_in.h"
#include "ops/service.h"

#include <openssl/ssl.h>

enum { SETUP_CODE_BYTES = 16 };

/* The HTTP library would say only that it could not start. */
static bool
read_tls(const Ops *ops, Arena *arena, const ServeOptions *options, RouteConfig *config,
         GError **error)
{
    if (!options->certificate != !options->key)
        return fail(error, ERROR_INVALID, "--tls-certificate and --tls-key go together");
    Text certificate = { 0 };
    Text key = { 0 };
    if (!options->key)
        return true;
    if (!ops_read_file(ops, arena, options->certificate, &certificate, error)
        || !ops_read_file(ops, arena, options->key, &key, error))
        return false;
    config->certificate = certificate.data;
    config->key = key.data;

    SSL_CTX *trial =
        arena_adopt(arena, SSL_CTX_new(TLS_server_method()), (GDestroyNotify)SSL_CTX_free);
    SSL_CTX_set_default_passwd_cb_userdata(trial, "");
    if (SSL_CTX_use_certificate_chain_file(trial, options->certificate) != 1)
        return fail(error, ERROR_INVALID, "%s holds no usable certificate in PEM",
                    options->certificate);
    return (SSL_CTX_use_PrivateKey_file(trial, options->key, SSL_FILETYPE_PEM) == 1
            && SSL_CTX_check_private_key(trial) == 1)
           || fail(error, ERROR_INVALID, "%s is not the key of %s, in PEM and with no password",
                   options->key, options->certificate);
}

static void
announce(const Server *server, const char *address, const char *setup_code)
{
    const char *scheme = server->is_tls ? "https" : "http";
    log_info("tenon " TENON_VERSION " serves %s://%s", scheme, address);
    if (!server->is_tls && !g_str_has_prefix(address, "127.")
        && !g_str_has_prefix(address, "[::1]"))
        log_warning(
            "passwords and tokens cross the network as they are: give --tls-certificate and --tls-key, or put a proxy with TLS in front");
    if (setup_code)
        log_info("to make the first admin, open %s://%s/#/setup/%s", scheme, address, setup_code);
}

/* The address is taken first, so that a second server on it starts no work. Requests that come
 * meanwhile wait, and at the end /readyz says no while the work winds down. */
static bool
serve(Server *server, RouteConfig config, GError **error)
{
    Ops *ops = server->ops;
    const char *setup_code = server->setup_code;
    pthread_mutex_lock(&server->lock);
    Route *route = route_add(config, error);
    ops->service = route ? service_start(ops, error) : NULL;
    server->monitor = ops->service ? monitor_start(ops) : NULL;
    server->has_started = ops->service != NULL;
    pthread_mutex_unlock(&server->lock);

    if (server->has_started) {
        announce(server, config.address, setup_code);
        while (!cancel_fired(ops->stop))
            wait_for_fd(-1, 0, NEVER, ops->stop, NULL);
        log_info("stopping");
        invocations_stop(server);
        monitor_stop(server->monitor);
        service_stop(ops->service);
    }
    g_clear_pointer(&route, route_remove);
    return server->has_started;
}

bool
server_run(Ops *ops, const ServeOptions *options, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Server server = { ops, options->key != NULL, .lock = PTHREAD_MUTEX_INITIALIZER,
                      .ended = PTHREAD_COND_INITIALIZER };
    RouteConfig config = { options->address, NULL,    LARGEST_BODY,
                           server_handle,    &server, server_admit };
    bool has_users = false;
    if (!read_tls(ops, arena, options, &config, error)
        || !users_exist(ops->store, &has_users, error))
        return false;
    server.setup_code = has_users ? NULL : random_hex(arena, SETUP_CODE_BYTES);
    server.traffic.started_at = clock_wall();
    server.tasks = arena_adopt(arena, tasks_new(), (GDestroyNotify)tasks_free);
    server.throttle = arena_adopt(arena, throttle_new(), (GDestroyNotify)throttle_free);
    server.running = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    return serve(&server, config, error);
}
