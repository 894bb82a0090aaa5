/* Who a client is, and whether there is room for it. */
#include "fe/server_parts.h"

#include <event2/bufferevent_ssl.h>

/* A local user is two callers, on the socket and over plain TCP, and even so cannot take every place. */
#define MAX_CLIENTS_PER_CALLER 56
#define KEPT_FOR_ADMINISTRATORS 8

_Static_assert(2 * MAX_CLIENTS_PER_CALLER < MAX_CLIENTS - KEPT_FOR_ADMINISTRATORS, "others need room");

static unsigned handshakes_from(const struct server *server, const char *address)
{
    unsigned count = 0;

    for (const GList *link = server->handshakes.head; link != NULL; link = link->next)
        count += strcmp(((const struct client *)link->data)->address, address) == 0;
    return count;
}

/* The oldest from the address that has most gives way, so that those who stall keep nobody out. */
void admission_make_room_for_handshake(struct server *server)
{
    struct client *chosen = NULL;
    unsigned most = 0;

    if (server->handshakes.length <= MAX_HANDSHAKES)
        return;
    for (const GList *link = server->handshakes.head; link != NULL; link = link->next) {
        struct client *client = link->data;
        const unsigned count = handshakes_from(server, client->address);

        if (count > most) {
            most = count;
            chosen = client;
        }
    }
    client_refuse(chosen, "too many unfinished TLS handshakes");
}

/* It does not depend on the order of arrival, so holds keep their owner across a restart. */
static uid_t uid_of_subject(const char *subject)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, subject, -1);

    digest[2 * sizeof(uint64_t)] = '\0';
    return PLAIN_TCP_UID + 1 + (uid_t)(g_ascii_strtoull(digest, NULL, 16) % SUBJECT_UIDS);
}

static void identify(struct client *client)
{
    const struct server *server = client->server;
    struct caller *caller = &client->caller;

    *caller = (struct caller){.local = caller->local};
    if (client->is_local) {
        caller->identified =
            server->rule.identify(server->rule.context, &client->peer, server->config, &caller->owner);
        return;
    }
    client->peer.uid = client->subject != NULL ? uid_of_subject(client->subject) : PLAIN_TCP_UID;
    caller->identified = true;
    caller->owner.uid = client->peer.uid;
    caller->owner.is_administrator =
        client->subject != NULL && g_ptr_array_find_with_equal_func(server->config->fe.administrators,
                                                                    client->subject, g_str_equal, NULL);
}

static unsigned clients_of(const struct server *server, uid_t uid)
{
    unsigned count = 0;

    for (const GList *link = server->clients.head; link != NULL; link = link->next)
        count += ((const struct client *)link->data)->peer.uid == uid;
    return count;
}

const char *admission_enter(struct client *client)
{
    struct server *server = client->server;

    if (g_queue_remove(&server->handshakes, client))
        client->subject = tls_peer_subject(bufferevent_openssl_get_ssl(client->stream));
    identify(client);
    if (client->subject != NULL && g_hash_table_add(server->known_subjects, g_strdup(client->subject)))
        g_message("PA: the subject \"%s\" counts as uid %u", client->subject, client->peer.uid);
    if (clients_of(server, client->peer.uid) >= MAX_CLIENTS_PER_CALLER)
        return "this caller already has " G_STRINGIFY(MAX_CLIENTS_PER_CALLER) " connections";
    if (server->clients.length >=
        MAX_CLIENTS - (client->caller.owner.is_administrator ? 0 : KEPT_FOR_ADMINISTRATORS))
        return "too many clients";
    g_queue_push_tail(&server->clients, client);
    return NULL;
}

void admission_review(struct server *server, bool keep_tcp)
{
    g_autoptr(GList) clients = g_list_copy(server->clients.head);

    /* These would be checked against the old CA. */
    while (!g_queue_is_empty(&server->handshakes))
        client_close(g_queue_peek_head(&server->handshakes));
    for (const GList *link = clients; link != NULL; link = link->next) {
        struct client *client = link->data;

        identify(client);
        if (client->doomed || client->is_local)
            continue;
        if (!keep_tcp)
            client_close(client);
        else if (client->subject != NULL &&
                 !tls_trusts_client(server->tls, bufferevent_openssl_get_ssl(client->stream)))
            client_refuse(client, "its certificate is no longer trusted");
    }
}
