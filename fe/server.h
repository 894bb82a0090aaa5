/* Serves the PA's protocol on a Unix socket and on TCP, in threads of its own. */
#pragma once

#include "fe/service.h"

#include <sys/socket.h>

/* What stands for a uid over TCP. Each certificate's subject has one of the SUBJECT_UIDS that follow. */
#define PLAIN_TCP_UID 4000000000U
#define SUBJECT_UIDS 200000000U

/* Says who a process on the Unix socket is; false if it is anonymous. Called on the server's thread. */
struct local_rule {
    bool (*identify)(const void *context, const struct ucred *process, const struct config *config,
                     struct owner *owner);
    const void *context;
};

struct server_status {
    const char *state; /* "ok", or what is wrong; it is never freed */
    uint32_t clients;
    uint64_t requests, refused;
};

struct server;

/* Whether the certificates and the key that the configuration names can be used. */
bool server_check(const struct config *config, GError **error);

/* What cannot listen shows in the status, and costs nothing else. */
struct server *server_start(struct service *service, struct local_rule rule, const struct config *config,
                            const char *state_directory);
void server_stop(struct server *server);

/* On an error the old configuration stays in force. */
bool server_configure(struct server *server, const struct config *config, GError **error);

struct server_status server_status(struct server *server);
