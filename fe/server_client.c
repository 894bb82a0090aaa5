/* One connection. It is not read from while a request is being answered, which keeps replies in order. */
#include "base/address.h"
#include "fe/server_parts.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define QUIET_TIME (60 * USEC_PER_SEC) /* between two lines about the same kind of refusal */
#define LARGEST_WRITE (1 << 20)

static void count_in(struct server *server, uint64_t *counter)
{
    g_mutex_lock(&server->lock);
    ++*counter;
    g_mutex_unlock(&server->lock);
}

static void show_clients(struct server *server)
{
    g_mutex_lock(&server->lock);
    server->status.clients = server->clients.length;
    g_mutex_unlock(&server->lock);
}

void client_close(struct client *client)
{
    struct server *server = client->server;

    client->doomed = true;
    if (client->phase == PHASE_ANSWERING)
        return;
    g_queue_remove(&server->handshakes, client);
    g_queue_remove(&server->clients, client);
    g_queue_remove(&server->waiting, client);
    show_clients(server);
    event_free(client->deadline);
    event_free(client->answered);
    bufferevent_free(client->stream);
    g_clear_pointer(&client->reply, g_byte_array_unref);
    g_free(client->subject);
    g_free(client);
    workers_dispatch(server);
}

static bool may_log(struct server *server, const char *reason)
{
    const usec_t now = system_clock.steady();
    const usec_t *quiet_until = g_hash_table_lookup(server->quiet_until, reason);

    if (quiet_until != NULL && now < *quiet_until)
        return false;
    g_hash_table_insert(server->quiet_until, (void *)reason,
                        g_memdup2(&(usec_t){now + QUIET_TIME}, sizeof now));
    return true;
}

void client_refuse(struct client *client, const char *reason)
{
    count_in(client->server, &client->server->status.refused);
    if (may_log(client->server, reason)) {
        g_autofree char *who =
            client->is_local ? g_strdup_printf("uid %u", client->peer.uid) : g_strdup(client->address);

        g_message("PA: refused %s: %s", who, reason);
    }
    client_close(client);
}

/* A deadline is set once for each phase, so that a trickle of bytes does not extend it. */
static void enter_phase(struct client *client, enum phase phase)
{
    const struct fe_settings *fe = &client->server->config->fe;
    const usec_t time = phase == PHASE_IDLE || phase == PHASE_SENDING ? fe->idle_timeout : fe->frame_timeout;

    client->phase = phase;
    if (phase == PHASE_WAITING)
        evtimer_del(client->deadline);
    else
        evtimer_add(client->deadline, &((struct timeval){time / USEC_PER_SEC, time % USEC_PER_SEC}));
}

static void on_deadline(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct client *client = context;

    if (client->phase == PHASE_HANDSHAKE)
        client_refuse(client, "the TLS handshake took too long");
    else if (client->phase == PHASE_RECEIVING)
        client_refuse(client, "a request took too long to arrive");
    else if (client->phase == PHASE_SENDING)
        client_refuse(client, "a reply was not read in time");
    else
        client_close(client);
}

/* Queues the next request if all of it has come. Returns NULL, or else what is wrong with it. */
static const char *take_request(struct client *client, struct evbuffer *input)
{
    if (evbuffer_copyout(input, client->frame, FRAME_PREFIX_SIZE) < FRAME_PREFIX_SIZE)
        return NULL;
    const size_t length = frame_length(client->frame);

    if (length == 0)
        return "not a frame of the PA's protocol";
    if (length > MAX_REQUEST_SIZE)
        return "a request is longer than " G_STRINGIFY(MAX_REQUEST_SIZE) " bytes";
    if (evbuffer_get_length(input) < length)
        return NULL;
    evbuffer_remove(input, client->frame, length);
    if (!message_parse(client->frame, length, &client->request))
        return "the lengths in a request disagree";
    bufferevent_disable(client->stream, EV_READ);
    enter_phase(client, PHASE_WAITING);
    g_queue_push_tail(&client->server->waiting, client);
    return NULL;
}

static void on_input(struct bufferevent *stream, void *context)
{
    struct client *client = context;
    struct server *server = client->server;
    struct evbuffer *input = bufferevent_get_input(stream);

    if (client->phase == PHASE_IDLE && evbuffer_get_length(input) > 0)
        enter_phase(client, PHASE_RECEIVING);
    const char *fault = client->phase == PHASE_RECEIVING ? take_request(client, input) : NULL;

    if (fault != NULL)
        client_refuse(client, fault);
    else if (client->phase == PHASE_IDLE || client->phase == PHASE_RECEIVING)
        bufferevent_enable(stream, EV_READ);
    workers_dispatch(server);
}

static void release_reply(const void *data G_GNUC_UNUSED, size_t length G_GNUC_UNUSED, void *reply)
{
    g_byte_array_unref(reply);
}

/* Each piece of the buffer becomes a TLS record of its own. */
static void send_piece(struct client *client, size_t start, size_t end)
{
    evbuffer_add_reference(bufferevent_get_output(client->stream), client->reply->data + start, end - start,
                           release_reply, g_byte_array_ref(client->reply));
}

static void on_answered(evutil_socket_t socket G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct client *client = context;
    struct server *server = client->server;

    server->busy_workers--;
    count_in(server, &server->status.requests);
    enter_phase(client, PHASE_SENDING);
    if (client->doomed) {
        client_close(client);
        return;
    }
    send_piece(client, 0, FRAME_PREFIX_SIZE);
    send_piece(client, FRAME_PREFIX_SIZE, client->reply->len);
    workers_dispatch(server);
}

static void on_output_empty(struct bufferevent *stream, void *context)
{
    struct client *client = context;

    if (client->phase != PHASE_SENDING || evbuffer_get_length(bufferevent_get_output(stream)) > 0)
        return;
    g_clear_pointer(&client->reply, g_byte_array_unref);
    enter_phase(client, PHASE_IDLE);
    on_input(stream, client);
}

static void admit(struct client *client)
{
    const char *refusal = admission_enter(client);

    if (refusal != NULL) {
        client_refuse(client, refusal);
        return;
    }
    show_clients(client->server);
    enter_phase(client, PHASE_IDLE);
    on_input(client->stream, client);
}

/* libevent queues SSL_get_error()'s small number among OpenSSL's own codes. */
static const char *handshake_failure(struct bufferevent *stream)
{
    unsigned long cause = 0;

    for (unsigned long code; (code = bufferevent_get_openssl_error(stream)) != 0;)
        if (code > SSL_ERROR_WANT_RETRY_VERIFY)
            cause = code;
    return tls_failure(bufferevent_openssl_get_ssl(stream), cause);
}

static void on_event(struct bufferevent *stream, short what, void *context)
{
    struct client *client = context;

    if (client->phase == PHASE_HANDSHAKE && (what & BEV_EVENT_CONNECTED) != 0)
        admit(client);
    else if (client->phase == PHASE_HANDSHAKE)
        client_refuse(client, handshake_failure(stream));
    else if (client->phase == PHASE_RECEIVING)
        client_refuse(client, "a request was cut short");
    else
        client_close(client);
}

static struct bufferevent *open_stream(const struct server *server, int socket, bool with_tls)
{
    if (!with_tls)
        return bufferevent_socket_new(server->events, socket, BEV_OPT_CLOSE_ON_FREE);

    SSL *connection = SSL_new(server->tls);

    if (connection == NULL)
        return NULL;
    return bufferevent_openssl_socket_new(server->events, socket, connection, BUFFEREVENT_SSL_ACCEPTING,
                                          BEV_OPT_CLOSE_ON_FREE);
}

void client_open(struct server *server, int socket, const struct sockaddr *address, socklen_t length)
{
    const bool is_local = address->sa_family == AF_UNIX;
    const bool with_tls = !is_local && server->tls != NULL;
    struct bufferevent *stream = open_stream(server, socket, with_tls);

    if (stream == NULL) {
        close(socket);
        return;
    }
    struct client *client = g_new0(struct client, 1);

    client->server = server;
    client->stream = stream;
    client->is_local = is_local;
    client->caller.local = is_local || address_is_loopback(address);
    client->peer = (struct ucred){.uid = (uid_t)-1, .gid = (gid_t)-1};
    client->deadline = evtimer_new(server->events, on_deadline, client);
    client->answered = event_new(server->events, -1, 0, on_answered, client);
    if (is_local) {
        socklen_t size = sizeof client->peer;

        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &client->peer, &size);
    } else {
        getnameinfo(address, length, client->address, sizeof client->address, NULL, 0, NI_NUMERICHOST);
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
    bufferevent_setcb(stream, on_input, on_output_empty, on_event, client);
    bufferevent_set_max_single_write(stream, LARGEST_WRITE);
    if (!with_tls) {
        admit(client);
        return;
    }
    g_queue_push_tail(&server->handshakes, client);
    enter_phase(client, PHASE_HANDSHAKE);
    admission_make_room_for_handshake(server);
}
