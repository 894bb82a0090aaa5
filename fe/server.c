/* The server's thread, and changes of its configuration. */
#include "config/file.h"
#include "fe/server_parts.h"

#include <event2/thread.h>

static bool load_tls(const struct config *config, SSL_CTX **context, GError **error)
{
    const struct fe_settings *fe = &config->fe;
    const struct tls_files files = {fe->certificate, fe->private_key, fe->ca_certificate, fe->crl};

    if (fe->certificate == NULL)
        return true;
    *context = tls_context_new(TLS_SERVER, &files, error);
    if (*context != NULL &&
        X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(*context))) < 0) {
        fail(error, ERROR_INVALID, "%s: the certificate has expired", fe->certificate);
        g_clear_pointer(context, SSL_CTX_free);
    }
    if (*context == NULL)
        file_locate_error(error, config->path, fe->line);
    return *context != NULL;
}

bool server_check(const struct config *config, GError **error)
{
    g_autoptr(SSL_CTX) context = NULL;

    return load_tls(config, &context, error);
}

static void *run(void *events)
{
    thread_give_way();
    event_base_loop(events, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

struct server *server_start(struct service *service, struct local_rule rule, const struct config *config,
                            const char *state_directory)
{
    struct server *server = g_new0(struct server, 1);
    g_autoptr(GError) tls_error = NULL;

    evthread_use_pthreads();
    server->service = service;
    server->rule = rule;
    server->config = config_ref(config);
    server->events = event_base_new();
    if (server->events == NULL)
        g_error("cannot start the PA's event loop");
    server->known_subjects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    server->quiet_until = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_mutex_init(&server->lock);
    load_tls(config, &server->tls, &tls_error);
    listeners_start(server, state_directory, tls_error);
    workers_start(server);
    server->thread = g_thread_new("pa-server", run, server->events);
    return server;
}

static void close_all(GQueue *clients)
{
    while (!g_queue_is_empty(clients)) {
        struct client *client = g_queue_peek_head(clients);

        client->phase = PHASE_IDLE; /* no worker is left to have it */
        client_close(client);
    }
}

void server_stop(struct server *server)
{
    event_base_loopexit(server->events, NULL);
    g_thread_join(server->thread);
    listeners_stop(server);
    workers_stop(server);
    close_all(&server->handshakes);
    close_all(&server->clients);
    event_base_free(server->events);
    SSL_CTX_free(server->tls);
    config_unref(server->config);
    g_hash_table_unref(server->known_subjects);
    g_hash_table_unref(server->quiet_until);
    g_mutex_clear(&server->lock);
    g_free(server);
}

struct change {
    struct server *server;
    const struct config *config;
    SSL_CTX *tls;
    GError **error;
    bool applied;
    GAsyncQueue *done;
};

static void apply_change(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct change *change = context;
    struct server *server = change->server;
    g_autoptr(GAsyncQueue) done = g_async_queue_ref(change->done);

    change->applied = listeners_move(server, &change->config->fe, change->error);
    if (change->applied) {
        const bool same_kind = (server->tls == NULL) == (change->tls == NULL);

        SSL_CTX_free(server->tls);
        server->tls = g_steal_pointer(&change->tls);
        config_unref(server->config);
        server->config = config_ref(change->config);
        admission_review(server, same_kind && server->config->fe.listen != NULL);
    } else {
        file_locate_error(change->error, change->config->path, change->config->fe.line);
    }
    g_async_queue_push(done, change);
}

bool server_configure(struct server *server, const struct config *config, GError **error)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    struct change change = {.server = server, .config = config, .error = error, .done = done};

    if (!load_tls(config, &change.tls, error))
        return false;
    if (event_base_once(server->events, -1, EV_TIMEOUT, apply_change, &change, NULL) == 0)
        g_async_queue_pop(done);
    else
        fail(error, ERROR_SYSTEM, "cannot reach the PA's server");
    SSL_CTX_free(change.tls);
    return change.applied;
}

struct server_status server_status(struct server *server)
{
    g_mutex_lock(&server->lock);
    const struct server_status status = server->status;

    g_mutex_unlock(&server->lock);
    return status;
}
