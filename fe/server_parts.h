/* What the server's files share. All of it belongs to the server's thread, unless a comment says otherwise.
 */
#pragma once

#include "fe/server.h"
#include "fe/tls.h"

#include <event2/event.h>
#include <netdb.h>

#define MAX_REQUEST_SIZE 4096
#define MAX_HANDSHAKES 64

enum phase {
    PHASE_HANDSHAKE,
    PHASE_IDLE,
    PHASE_RECEIVING, /* part of a request has come */
    PHASE_WAITING,   /* for a worker */
    PHASE_ANSWERING, /* a worker has it, so it cannot be freed */
    PHASE_SENDING,
};

struct client {
    struct server *server;
    struct bufferevent *stream;
    struct event *deadline, *answered;
    enum phase phase;
    bool doomed; /* to be closed when the worker has finished */

    bool is_local;
    char address[NI_MAXHOST]; /* over TCP */
    char *subject;            /* over TLS, after the handshake */
    struct ucred peer;        /* over TCP it has only what stands for a uid */
    struct caller caller;

    /* A worker reads the first three and writes the last. */
    uint8_t frame[MAX_REQUEST_SIZE];
    struct message request;
    struct caller asker;
    GByteArray *reply;
};

struct listener {
    struct server *server;
    struct evconnlistener *socket; /* NULL while closed */
    char *problem;                 /* why it is not open though it should be */
};

struct server {
    struct service *service;
    struct local_rule rule;
    const struct config *config;
    SSL_CTX *tls; /* NULL for plain TCP, or if the files are bad */

    GThread *thread;
    struct event_base *events;
    char *socket_path;
    struct listener local, tcp;
    struct event *retry;

    GQueue handshakes, clients; /* the oldest first; a client is in one of them */
    GQueue waiting;
    GThreadPool *workers;
    unsigned busy_workers;
    GHashTable *known_subjects;
    GHashTable *quiet_until; /* from the reason of a refusal to a usec_t */

    GMutex lock; /* of the status, which any thread reads */
    struct server_status status;
};

/* server_listeners.c */
void listeners_start(struct server *server, const char *state_directory, const GError *tls_error);
void listeners_stop(struct server *server);
/* Makes the TCP listener that of `next`, or leaves it as it was. */
bool listeners_move(struct server *server, const struct fe_settings *next, GError **error);

/* server_client.c */
void client_open(struct server *server, int socket, const struct sockaddr *address, socklen_t length);
void client_close(struct client *client);
/* Closes it, counts that, and now and then logs it. `reason` is static. */
void client_refuse(struct client *client, const char *reason);

/* server_admission.c */
void admission_make_room_for_handshake(struct server *server);
/* Identifies the client and adds it to the server's. Returns NULL, or else the reason not to. */
const char *admission_enter(struct client *client);
/* After a reload: closes the connections that would no longer be accepted, and identifies the rest again. */
void admission_review(struct server *server, bool keep_tcp);

/* server_workers.c */
/* Puts the calling thread below sweeps and fetches. */
void thread_give_way(void);
void workers_start(struct server *server);
void workers_stop(struct server *server);
/* Hands waiting clients to free workers, which activate the client's event `answered`. */
void workers_dispatch(struct server *server);
