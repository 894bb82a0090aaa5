/* What the kernel's umad interface defines, for the code on both sides of it. */
#pragma once

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stdbool.h>

enum {
    SHORTEST_MAD = 36, /* the common and RMPP headers */
    WHOLE_MAD = 256,
};

struct registration {
    uint64_t methods[2]; /* the requests that the agent takes; none for a pure client */
    uint32_t oui;        /* for vendor classes 0x30 to 0x4f */
    uint8_t mgmt_class;
    uint8_t class_version;
    uint8_t rmpp_version;
};

static inline const struct umad_hdr *header_of(const ib_user_mad_t *message)
{
    return (const void *)(message + 1);
}

static inline bool is_response(const struct umad_hdr *header)
{
    return (header->method & UMAD_METHOD_RESP_MASK) != 0 || header->method == UMAD_METHOD_TRAP_REPRESS;
}

static inline bool class_has_oui(int mgmt_class)
{
    return mgmt_class >= UMAD_CLASS_VENDOR_RANGE2_START && mgmt_class <= UMAD_CLASS_VENDOR_RANGE2_END;
}
