/* What a caller tells the engine: whom to ask, what, and who gets the answer. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

#define MAD_MAX_HOPS 63
#define MAD_PACKET_SIZE 256

enum mad_class {
    CLASS_PERF = 0x04,
    CLASS_DIRECTED_SMP = 0x81
};

/* The ports by which a directed SMP leaves each node, the host's own first. */
struct mad_route {
    uint8_t hops;
    uint8_t exit[MAD_MAX_HOPS];
};

/* Where PerfMgt packets go. */
struct mad_address {
    uint32_t qp;
    uint32_t qkey;
    uint16_t lid;
    uint8_t service_level;
    uint16_t pkey; /* 0 for the management partition */
};

/* One management agent and the requests that wait for it. The caller owns it, and starts it zeroed. */
struct mad_target {
    const struct mad_route *route; /* for SMPs */
    struct mad_address address;    /* for PerfMgt */
    /* Where the device has asked to be addressed instead, unless its LID is 0. It ends with a timeout. */
    struct mad_address redirection;
    /* Its requests go on to different neighbours, so the silence of one says nothing about the others. */
    bool relays;

    /* The rest is the engine's. The target must stay alive until `pending` is 0. */
    bool ready, slow;
    uint32_t pending, in_flight;
    struct mad_job *first, *last;
    struct mad_target *next_ready;
};

enum mad_outcome {
    MAD_ANSWERED,
    MAD_REJECTED, /* answered with an error status */
    MAD_TIMED_OUT,
    MAD_CANCELLED, /* an earlier request to the device timed out, or the local port failed */
};

struct mad_reply {
    enum mad_outcome outcome;
    uint16_t status;
    const uint8_t *data; /* the attribute, if answered or rejected; valid during the callback only */
    usec_t time;         /* midway between sending and receiving */
};

struct mad_request;

/* One kind of request. These are static tables. */
struct mad_operation {
    enum mad_class class;
    bool writes;
    /* Fills in the zeroed attribute. May be NULL. */
    void (*encode)(const struct mad_request *request, uint8_t *data);
    /* Called exactly once. May submit more. */
    void (*done)(const struct mad_request *request, const struct mad_reply *reply);
};

struct mad_request {
    const struct mad_operation *operation;
    struct mad_target *target;
    void *context;      /* the caller's */
    const void *detail; /* the caller's */
    uint32_t item;      /* the caller's */
    uint16_t tag;       /* the caller's */
    uint32_t modifier;
    uint64_t key; /* M_Key */
    uint16_t attribute;
    uint8_t exit_port; /* one more hop after the target's route, or 0 */
    uint8_t attempts;  /* 0 for the configured number */
    bool background;   /* a single patient attempt, in a window of its own, that engine_finish() ignores */
};

/* Whether the reply says that the device does not implement the attribute, as opposed to a passing fault. */
static inline bool mad_unsupported(const struct mad_reply *reply)
{
    return reply->outcome == MAD_REJECTED && (reply->status & 0x001c) != 0;
}

/* Somebody who sent us a request, or is to get one. */
struct mad_peer {
    struct mad_address address; /* its `pkey` is unused */
    uint16_t pkey_index;
};

struct mad_incoming {
    struct mad_peer sender;
    const uint8_t *mad; /* at least its common header; valid during the call only */
    size_t length;
};
