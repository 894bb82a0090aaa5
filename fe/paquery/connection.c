#include "fe/paquery/connection.h"

#include "fe/message.h"

#include <errno.h>
#include <netdb.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MAX_REPLY_MIB 256U
/* A long reply earns time as it arrives, so that one of 1 MB/s finishes and a trickle does not. */
#define USEC_PER_BYTE 1

static bool system_failure(GError **error)
{
    return fail(error, ERROR_SYSTEM, "%s", g_strerror(errno));
}

static bool await(const struct connection *connection, short events, GError **error)
{
    for (usec_t left; (left = MIN(connection->deadline - system_clock.steady(), connection->patience)) > 0;) {
        struct pollfd watched = {.fd = connection->fd, .events = events};
        const int ready = poll(&watched, 1, (int)(left / USEC_PER_MSEC) + 1);

        if (ready > 0)
            return true;
        if (ready == 0)
            break;
        if (errno != EINTR)
            return system_failure(error);
    }
    return fail(error, ERROR_NOT_READY, "no answer within %g s; --timeout allows more",
                usec_to_seconds(connection->patience));
}

static bool closed(const struct connection *connection, GError **error)
{
    return fail(error, ERROR_SYSTEM, "the server closed the connection; %s",
                connection->tls != NULL ? "it may have refused the certificate, or have too many clients"
                                        : "it may want TLS (-T), or have too many clients");
}

/* After a call on the connection that made no progress. True if it is worth repeating. */
static bool await_retry(const struct connection *connection, int result, short events, GError **error)
{
    if (connection->tls == NULL) {
        if (result == 0 || errno == ECONNRESET || errno == EPIPE)
            return closed(connection, error);
        return errno == EAGAIN || errno == EINTR ? await(connection, events, error) : system_failure(error);
    }
    const int cause = SSL_get_error(connection->tls, result);
    const long verdict = SSL_get_verify_result(connection->tls);
    const char *reason = ERR_reason_error_string(ERR_peek_error());

    ERR_clear_error();
    if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE)
        return await(connection, cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, error);
    if (verdict != X509_V_OK)
        return fail(error, ERROR_PERMISSION, "the server's certificate is refused: %s",
                    X509_verify_cert_error_string(verdict));
    return reason != NULL ? fail(error, ERROR_SYSTEM, "TLS failed: %s", reason) : closed(connection, error);
}

static bool connect_to(struct connection *connection, const struct sockaddr *address, socklen_t size,
                       GError **error)
{
    int problem = 0;
    socklen_t problem_size = sizeof problem;

    connection_close(connection);
    connection->deadline = system_clock.steady() + connection->patience;
    connection->fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection->fd < 0 || (connect(connection->fd, address, size) != 0 && errno != EINPROGRESS))
        return system_failure(error);
    if (!await(connection, POLLOUT, error))
        return false;
    getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &problem, &problem_size);
    errno = problem;
    return problem == 0 || system_failure(error);
}

static bool connect_locally(struct connection *connection, const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return fail(error, ERROR_INVALID, "a socket's path has at most %zu bytes",
                    sizeof address.sun_path - 1);
    return connect_to(connection, (const struct sockaddr *)&address, sizeof address, error);
}

static bool connect_by_tcp(struct connection *connection, const struct endpoint *endpoint, GError **error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    g_autofree char *port = g_strdup_printf("%u", endpoint->port);
    struct addrinfo *found = NULL;
    const int problem = getaddrinfo(endpoint->host, port, &hints, &found);
    bool connected = false;

    if (problem != 0)
        return fail(error, ERROR_NOT_FOUND, "%s", gai_strerror(problem));
    for (const struct addrinfo *at = found; at != NULL && !connected; at = at->ai_next)
        connected = connect_to(connection, at->ai_addr, at->ai_addrlen, at->ai_next == NULL ? error : NULL);
    freeaddrinfo(found);
    return connected;
}

static bool shake_hands(struct connection *connection, SSL_CTX *context, GError **error)
{
    connection->tls = SSL_new(context);
    if (connection->tls == NULL || SSL_set_fd(connection->tls, connection->fd) != 1)
        return fail(error, ERROR_SYSTEM, "cannot start TLS");
    for (int result; (result = SSL_connect(connection->tls)) != 1;)
        if (!await_retry(connection, result, POLLIN, error))
            return false;
    return true;
}

bool connection_open(struct connection *connection, const struct endpoint *endpoint, GError **error)
{
    *connection = (struct connection){.fd = -1, .patience = endpoint->patience};
    if (endpoint->host == NULL) {
        if (connect_locally(connection, endpoint->socket, error))
            return true;
        g_prefix_error(error, "cannot reach the agent at %s: ", endpoint->socket);
        return false;
    }
    if (connect_by_tcp(connection, endpoint, error) &&
        (endpoint->tls == NULL || shake_hands(connection, endpoint->tls, error)))
        return true;
    g_prefix_error(error, "cannot reach %s port %u: ", endpoint->host, endpoint->port);
    return false;
}

void connection_close(struct connection *connection)
{
    if (connection->tls != NULL && SSL_is_init_finished(connection->tls))
        SSL_shutdown(connection->tls);
    g_clear_pointer(&connection->tls, SSL_free);
    if (connection->fd >= 0)
        close(connection->fd);
    connection->fd = -1;
}

static bool send_all(const struct connection *connection, const GByteArray *frame, GError **error)
{
    for (guint done = 0; done < frame->len;) {
        const int count = connection->tls != NULL
                              ? SSL_write(connection->tls, frame->data + done, (int)(frame->len - done))
                              : (int)write(connection->fd, frame->data + done, frame->len - done);

        if (count > 0)
            done += (guint)count;
        else if (!await_retry(connection, count, POLLOUT, error))
            return false;
    }
    return true;
}

static bool receive_until(struct connection *connection, GByteArray *frame, guint length, GError **error)
{
    guint done = frame->len;

    g_byte_array_set_size(frame, length);
    while (done < length) {
        const int count = connection->tls != NULL
                              ? SSL_read(connection->tls, frame->data + done, (int)(length - done))
                              : (int)read(connection->fd, frame->data + done, length - done);

        if (count > 0) {
            done += (guint)count;
            connection->deadline += (usec_t)count * USEC_PER_BYTE;
        } else if (!await_retry(connection, count, POLLIN, error)) {
            return false;
        }
    }
    return true;
}

bool connection_exchange(struct connection *connection, const GByteArray *request, GByteArray *reply,
                         GError **error)
{
    connection->deadline = system_clock.steady() + connection->patience;
    g_byte_array_set_size(reply, 0);
    if (!send_all(connection, request, error) || !receive_until(connection, reply, FRAME_PREFIX_SIZE, error))
        return false;
    const size_t length = frame_length(reply->data);

    if (length == 0)
        return fail(error, ERROR_INVALID, "the server does not speak the PA protocol, or wants TLS (-T)");
    if (length > MAX_REPLY_MIB << 20)
        return fail(error, ERROR_FULL, "a reply of %zu bytes is over the limit of %u MiB", length,
                    MAX_REPLY_MIB);
    return receive_until(connection, reply, (guint)length, error);
}
