/* What each connection asks of the umad layer. */
#pragma once

#include "sim/kernel/kernel.h"
#include "sim/server/channel.h"

struct client {
    struct kernel *kernel;
    struct channel channel;
    int handle;
    struct descriptor *descriptor; /* once it has opened a device */
    struct wire_header call;       /* waiting for its answer while `call_body` is not NULL */
    char *call_body;
};

struct client *client_new(struct kernel *kernel, int socket, int handle);
void client_free(void *data);

/* Passes on one batch of packets, or notes a call. Returns whether more may be waiting. */
bool client_receive(struct client *client);

/* Answers the call noted, unless it has to wait. `clients` are those that a handle may name. */
void client_answer(struct client *client, const GPtrArray *clients);
