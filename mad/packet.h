/* Requests and replies as libibumad buffers. */
#pragma once

#include "mad/port.h"
#include "mad/request.h"

/* Room for libibumad's header and one packet. */
struct mad_buffer {
    _Alignas(8) uint8_t bytes[128 + MAD_PACKET_SIZE];
};

enum packet_verdict {
    PACKET_STRAY,    /* not about this request */
    PACKET_LOST,     /* no usable answer; worth another attempt */
    PACKET_REDIRECT, /* the target has a new address; send it again */
    PACKET_REPLY,
};

/* Returns the channel to send it on. */
const struct local_channel *packet_encode(struct mad_buffer *buffer, const struct local_port *port,
                                          const struct mad_request *request, uint32_t transaction);

/* The low half of the transaction id; the kernel owns the high half. */
uint32_t packet_transaction(struct mad_buffer *buffer);

/* Fills in all of `reply` but its time. */
enum packet_verdict packet_decode(struct mad_buffer *buffer, int length, const struct mad_request *request,
                                  struct mad_reply *reply);

/* False unless it is a request from somebody else. `buffer` is libibumad's, of any size. */
bool packet_incoming(void *buffer, int length, struct mad_incoming *incoming);

/* A whole message of a served class. The kernel splits a long one, and repeats one that expects an answer. */
void packet_send(const struct local_port *port, const struct mad_peer *to, const void *mad, size_t length,
                 bool expects_answer);
