#include "sim/server/clients.h"

#include "sim/server/script.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_UNREAD = 200000
}; /* as in Linux */

struct client *client_new(struct kernel *kernel, int socket, int handle)
{
    const struct client client = {.kernel = kernel, .channel.socket = socket, .handle = handle};

    return g_memdup2(&client, sizeof client);
}

void client_free(void *data)
{
    struct client *client = data;

    if (client->descriptor != NULL)
        descriptor_close(client->descriptor);
    channel_close(&client->channel);
    g_free(client->call_body);
    g_free(client);
}

static void take_message(void *context, const struct wire_header *header, const void *body)
{
    struct client *client = context;

    if (client->descriptor != NULL && header->operation == WIRE_WRITE) {
        /* Latency counts from when the program sent the packet, not from when it is read here. */
        const usec_t now = wire_now();

        kernel_advance(client->kernel, MIN(header->value, now));
        descriptor_write(client->descriptor, body, header->length);
    } else if (client->descriptor == NULL && client->call_body == NULL) {
        client->call = *header;
        client->call_body = memcpy(g_malloc0(header->length + 1), body, header->length);
    } else {
        client->channel.ended = true;
    }
}

bool client_receive(struct client *client)
{
    return channel_receive(&client->channel, take_message, client);
}

static void forward(void *owner, const ib_user_mad_t *message)
{
    struct channel *channel = &((struct client *)owner)->channel;

    if (message == NULL) {
        shutdown(channel->socket, SHUT_RDWR);
        channel->ended = true;
    } else if (channel->outbox.length < MAX_UNREAD) {
        channel_post(channel, 0, message, message->length);
    }
}

/* Anyone may use the fabric, but commands can read files as the simulator's user. */
static bool may_command(const struct client *client, GError **error)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(client->channel.socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        (peer.uid == 0 || peer.uid == geteuid()))
        return true;
    return fail(error, ERROR_PERMISSION, "only root and the user who started the simulator may command it");
}

static int run_commands(const struct client *client, GString *answer)
{
    g_autoptr(GError) error = NULL;

    if (may_command(client, &error) && script_run(client->kernel, "ctl", client->call_body, answer, &error))
        return 0;
    g_string_append(g_string_append_c(answer, '\0'), error->message);
    return -EINVAL;
}

static const char *host_of(const struct wire_device *device)
{
    return device->host[0] != '\0' ? device->host : NULL;
}

static int list_ports(const struct client *client, const struct wire_device *device, GString *answer)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) ports = kernel_ports(client->kernel, host_of(device), &error);

    if (ports == NULL) {
        g_string_append(answer, error->message);
        return -ENODEV;
    }
    g_string_append_len(answer, ports->data, (gssize)(ports->len * sizeof(struct sim_local_port)));
    return 0;
}

static int open_device(struct client *client, struct wire_device *device)
{
    const struct opening opening = {
        .client = g_strcanon(device->client, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":.-", '_'),
        .host = host_of(device),
        .adapter = device->adapter,
        .number = device->number,
        .issm = device->issm,
        .reader = forward,
        .owner = client,
    };
    const int result = descriptor_open(client->kernel, &opening, &client->descriptor);

    if (result == -EAGAIN && device->wait)
        return -EINPROGRESS;
    return result < 0 ? result : client->handle;
}

static int call_on_host(struct client *client, GString *answer)
{
    struct wire_device *device = (void *)client->call_body;

    if (client->call.length != sizeof *device)
        return -EPROTO;
    device->client[sizeof device->client - 1] = '\0';
    device->host[sizeof device->host - 1] = '\0';
    device->adapter[sizeof device->adapter - 1] = '\0';
    return client->call.operation == WIRE_PORTS ? list_ports(client, device, answer)
                                                : open_device(client, device);
}

static int call_on_descriptor(const struct wire_header *call, const void *body, const GPtrArray *clients)
{
    struct descriptor *descriptor = NULL;

    for (guint i = 0; i < clients->len; i++) {
        const struct client *client = clients->pdata[i];

        if (client->handle == call->value)
            descriptor = client->descriptor;
    }
    if (descriptor == NULL)
        return -EIO;
    if (call->operation == WIRE_REGISTER && call->length == sizeof(struct registration))
        return descriptor_register(descriptor, body);
    if (call->operation == WIRE_UNREGISTER && call->length == sizeof(uint32_t))
        return descriptor_unregister(descriptor, *(const uint32_t *)body);
    return call->operation == WIRE_WRITE ? descriptor_write(descriptor, body, call->length) : -EPROTO;
}

void client_answer(struct client *client, const GPtrArray *clients)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    int result = 0;

    if (client->call.operation == WIRE_COMMANDS)
        result = run_commands(client, answer);
    else if (client->call.operation == WIRE_PORTS || client->call.operation == WIRE_OPEN)
        result = call_on_host(client, answer);
    else
        result = call_on_descriptor(&client->call, client->call_body, clients);
    if (result == -EINPROGRESS)
        return;
    channel_post(&client->channel, result, answer->str, answer->len);
    g_clear_pointer(&client->call_body, g_free);
}
