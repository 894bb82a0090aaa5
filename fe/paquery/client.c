#include "fe/paquery/client.h"

bool client_open(struct client *client, const struct endpoint *endpoint, bool verbose, GError **error)
{
    *client = (struct client){.verbose = verbose, .frame = g_byte_array_new()};
    if (!connection_open(&client->connection, endpoint, error) ||
        !client_ask_one(client, PA_CLASS_INFO, NULL, &client->info, error))
        return false;
    client->extended = client->info.extension_mark == PA_EXTENSION_MARK;
    return true;
}

void client_close(struct client *client)
{
    connection_close(&client->connection);
    g_byte_array_unref(client->frame);
}

bool client_require(const struct client *client, enum pa_capability capability, const char *purpose,
                    GError **error)
{
    return (client->info.capabilities & capability) != 0 ||
           fail(error, ERROR_INVALID, "the server does not support %s", purpose);
}

bool client_ask(struct client *client, enum pa_operation operation, const void *request, GError **error)
{
    g_autoptr(GByteArray) frame =
        message_request(operation, client->extended, ++client->transaction, request);
    struct message *reply = &client->reply;

    client->refusal = PA_OK;
    if (!connection_exchange(&client->connection, frame, client->frame, error))
        return false;
    if (!message_parse(client->frame->data, client->frame->len, reply) || reply->operation != operation)
        return fail(error, ERROR_INVALID, "the server's reply is malformed, or answers another request");
    if (client->verbose)
        fprintf(stderr, "paquery: attribute 0x%x%s: status 0x%04x, %zu bytes\n",
                operations[operation].attribute, reply->extended ? " (extended)" : "",
                (unsigned)reply->header.status, reply->length);
    client->refusal = reply->header.status;
    if (client->refusal != PA_OK) {
        g_autofree char *reason = message_describe_error(reply);

        return fail(error, ERROR_NOT_FOUND, "%s", reason);
    }
    return reply->length == 0 || client_count(client) > 0 ||
           fail(error, ERROR_INVALID, "the server's records are too short");
}

size_t client_count(const struct client *client)
{
    return message_reply_count(&client->reply, client->reply.operation);
}

void client_record(const struct client *client, size_t index, void *record)
{
    message_reply_record(&client->reply, client->reply.operation, index, record);
}

bool client_ask_one(struct client *client, enum pa_operation operation, const void *request, void *record,
                    GError **error)
{
    if (!client_ask(client, operation, request, error))
        return false;
    if (client_count(client) == 0)
        return fail(error, ERROR_NOT_FOUND, "the server's reply has no record");
    client_record(client, 0, record);
    return true;
}
