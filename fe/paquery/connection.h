/* Frames to and from a server, over its socket, TCP or TLS. Every wait has a deadline. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <openssl/ssl.h>

struct endpoint {
    const char *socket; /* used if there is no host */
    const char *host;
    uint16_t port;
    SSL_CTX *tls;    /* NULL for plain TCP */
    usec_t patience; /* for connecting, and for each reply */
};

struct connection {
    int fd;
    SSL *tls;
    usec_t patience, deadline;
};

/* Close it even after a failure. */
bool connection_open(struct connection *connection, const struct endpoint *endpoint, GError **error);
void connection_close(struct connection *connection);

/* Sends one frame, and replaces `reply` with the next that arrives. */
bool connection_exchange(struct connection *connection, const GByteArray *request, GByteArray *reply,
                         GError **error);
