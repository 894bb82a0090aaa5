/* The server's end of one connection: whole messages in and out, in batches, never blocking. */
#pragma once

#include "sim/wire.h"

struct channel {
    int socket;
    bool ended;                 /* the peer has gone, or spoke out of turn */
    struct wire_header pending; /* of the message in `partial` */
    GByteArray *partial;        /* NULL between messages */
    GQueue outbox;              /* of GBytes, a datagram each */
};

/* The body is borrowed for the call. */
typedef void channel_handler(void *context, const struct wire_header *header, const void *body);

/* Handles one batch of what has arrived. Returns whether more may be waiting. */
bool channel_receive(struct channel *channel, channel_handler *handler, void *context);

void channel_post(struct channel *channel, int result, const void *body, size_t length);
/* Sends as much of what was posted as the peer has room for. */
void channel_flush(struct channel *channel);
void channel_close(struct channel *channel);
