/*
 * What passes over fabricsim's socket, a SOCK_SEQPACKET one. Both ends come from one build.
 *
 * A message is a header and a body. Its first datagram holds no more of the body than one MAD needs, and
 * further datagrams hold the rest; so a descriptor stays readable while a large message waits for room.
 * Each call takes a connection of its own. After WIRE_OPEN that connection is the device's descriptor.
 */
#pragma once

#include "sim/fabric.h"
#include "sim/kernel/rules.h"

#include <sys/un.h>

#define WIRE_SOCKET_VARIABLE "FABRICSIM_SOCKET"
#define WIRE_HOST_VARIABLE "FABRICSIM_HOST"
#define WIRE_PRIVATE_SUFFIX ".device"

enum {
    WIRE_FIRST_PART = sizeof(ib_user_mad_t) + WHOLE_MAD,
    WIRE_LATER_PART = 16384,
    WIRE_LONGEST_BODY = 256 << 20,
};

enum wire_operation {
    WIRE_COMMANDS,   /* lines of text; answers with their output, then a NUL and the error if one failed */
    WIRE_PORTS,      /* struct wire_device; answers with struct sim_local_port records, or an error */
    WIRE_OPEN,       /* struct wire_device; the result is the descriptor's handle */
    WIRE_REGISTER,   /* struct registration */
    WIRE_UNREGISTER, /* a uint32_t */
    WIRE_WRITE,      /* a umad message; it gets no answer when sent on the descriptor itself */
    WIRE_ANSWER,
};

struct wire_header {
    uint32_t operation;
    uint32_t length;
    int64_t value; /* a call's handle, an answer's result, or the time of a write on the descriptor */
};

struct wire_datagram {
    struct wire_header header;
    uint8_t body[WIRE_FIRST_PART];
};

struct wire_device {
    char client[64];
    char host[256]; /* empty for the default */
    char adapter[UMAD_CA_NAME_LEN];
    int number;
    bool issm;
    bool wait; /* for an issm device that is in use */
};

struct wire_answer {
    size_t length;
    void *body; /* followed by a NUL; to free() */
};

/* These block, use only libc, and fail with a negative errno value. */
int wire_address(const char *path, struct sockaddr_un *address);
int wire_connect(const char *path);
int wire_send(int connection, const struct wire_header *header, const void *body);
int wire_receive_rest(int connection, uint8_t *rest, size_t length);
/* Returns the call's result. `answer` may be NULL, and is left alone if none came. */
int wire_call(int connection, const struct wire_header *header, const void *body, struct wire_answer *answer);

/* CLOCK_MONOTONIC, which every process of a host shares. */
usec_t wire_now(void);
