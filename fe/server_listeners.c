/* The two listening sockets. One that cannot be opened is logged once, and tried again. */
#include "fe/server_parts.h"

#include <errno.h>
#include <event2/listener.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "pa.socket"
#define BACKLOG 256

static const struct timeval retry_delay = {.tv_sec = 1};

static void show_state(struct server *server)
{
    const char *local = server->local.problem;
    const char *tcp = server->tcp.problem;
    g_autofree char *problems =
        g_strjoin("; ", local != NULL ? local : tcp, local != NULL ? tcp : NULL, NULL);

    g_mutex_lock(&server->lock);
    server->status.state = *problems != '\0' ? g_intern_string(problems) : "ok";
    g_mutex_unlock(&server->lock);
}

/* NULL says that all is well. */
static void set_problem(struct listener *listener, const GError *error)
{
    if (error != NULL && g_strcmp0(error->message, listener->problem) != 0)
        g_warning("PA: %s", error->message);
    g_free(listener->problem);
    listener->problem = error != NULL ? g_strdup(error->message) : NULL;
    show_state(listener->server);
    if (error != NULL)
        evtimer_add(listener->server->retry, &retry_delay);
}

static void on_connection(struct evconnlistener *source G_GNUC_UNUSED, evutil_socket_t socket,
                          struct sockaddr *address, int length, void *context)
{
    const struct listener *listener = context;

    client_open(listener->server, socket, address, (socklen_t)length);
}

/* Out of descriptors, it would otherwise be called again at once. */
static void on_accept_error(struct evconnlistener *source, void *context)
{
    g_autoptr(GError) error = NULL;

    fail(&error, ERROR_SYSTEM, "cannot accept a client: %s", g_strerror(errno));
    evconnlistener_disable(source);
    set_problem(context, error);
}

static bool open_listener(struct listener *listener, const void *address, socklen_t length, const char *name,
                          GError **error)
{
    listener->socket = evconnlistener_new_bind(
        listener->server->events, on_connection, listener,
        LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, BACKLOG, address, (int)length);
    if (listener->socket == NULL)
        return fail(error, ERROR_SYSTEM, "cannot listen on %s: %s", name, g_strerror(errno));
    evconnlistener_set_error_cb(listener->socket, on_accept_error);
    return true;
}

static void close_listener(struct listener *listener)
{
    g_clear_pointer(&listener->socket, evconnlistener_free);
}

static bool open_local(struct server *server, GError **error)
{
    const char *path = server->socket_path;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat status;

    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return fail(error, ERROR_INVALID, "cannot listen on %s: the path is longer than %zu bytes", path,
                    sizeof address.sun_path - 1);
    /* The agent has locked the directory, so a socket there is one that a predecessor left. */
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
    if (!open_listener(&server->local, &address, sizeof address, path, error))
        return false;
    if (chmod(path, 0666) != 0)
        g_warning("PA: cannot open %s to all users: %s", path, g_strerror(errno));
    return true;
}

static bool open_tcp(struct server *server, const struct fe_settings *fe, GError **error)
{
    return fe->listen == NULL ||
           open_listener(&server->tcp, &fe->address, fe->address_length, fe->listen, error);
}

static void restore_local(struct server *server)
{
    g_autoptr(GError) error = NULL;

    if (server->local.socket != NULL)
        evconnlistener_enable(server->local.socket);
    else
        open_local(server, &error);
    set_problem(&server->local, error);
}

static void restore_tcp(struct server *server)
{
    g_autoptr(GError) error = NULL;

    /* Bad files must never turn TLS into plain TCP. Only a reload mends them. */
    if (server->config->fe.certificate != NULL && server->tls == NULL)
        return;
    if (server->tcp.socket != NULL)
        evconnlistener_enable(server->tcp.socket);
    else
        open_tcp(server, &server->config->fe, &error);
    set_problem(&server->tcp, error);
}

static void on_retry(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *server)
{
    restore_local(server);
    restore_tcp(server);
}

void listeners_start(struct server *server, const char *state_directory, const GError *tls_error)
{
    server->local.server = server->tcp.server = server;
    server->socket_path = g_build_filename(state_directory, SOCKET_NAME, NULL);
    server->retry = evtimer_new(server->events, on_retry, server);
    set_problem(&server->tcp, tls_error);
    restore_local(server);
    restore_tcp(server);
}

void listeners_stop(struct server *server)
{
    if (server->local.socket != NULL)
        unlink(server->socket_path);
    close_listener(&server->local);
    close_listener(&server->tcp);
    event_free(server->retry);
    g_free(server->local.problem);
    g_free(server->tcp.problem);
    g_free(server->socket_path);
}

bool listeners_move(struct server *server, const struct fe_settings *next, GError **error)
{
    /* A port that was already in use is no reason to refuse other changes. */
    if (g_strcmp0(next->listen, server->config->fe.listen) == 0) {
        g_autoptr(GError) problem = NULL;

        if (server->tcp.socket == NULL) {
            open_tcp(server, next, &problem);
            set_problem(&server->tcp, problem);
        }
        return true;
    }
    /* The old one goes first, because the new address may overlap it. */
    close_listener(&server->tcp);
    if (!open_tcp(server, next, error)) {
        restore_tcp(server);
        return false;
    }
    set_problem(&server->tcp, NULL);
    return true;
}
