/* Topologies, images and configurations made without a fabric. The benchmarks use it too, so no cmocka. */
#pragma once

#include "config/config.h"
#include "pm/image.h"

#define SYNTHETIC_NODE_GUID(id) (UINT64_C(0x0002c90300000000) + UINT64_C(0x100) * (id))

/* The main set, as each kind of port offers it. */
#define COUNTER_RANGE(first, last) (COUNTER_BIT((last) + 1) - COUNTER_BIT(first))
#define OMNI_PATH_COUNTERS                                                                                   \
    (COUNTER_RANGE(XMIT_BYTES, RCV_PKTS) | COUNTER_RANGE(MULTICAST_XMIT_PKTS, UNCORRECTABLE_ERRORS))
#define INFINIBAND_COUNTERS                                                                                  \
    (COUNTER_RANGE(XMIT_BYTES, XMIT_WAIT) |                                                                  \
     COUNTER_RANGE(RCV_CONSTRAINT_ERRORS, EXCESSIVE_BUFFER_OVERRUNS) |                                       \
     COUNTER_RANGE(LINK_ERROR_RECOVERY, LINK_DOWNED) | COUNTER_RANGE(SYMBOL_ERRORS, QP1_DROPPED))

/* The node is a system of its own. */
void synthetic_node(struct topology *topology, uint32_t id, uint8_t type, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

struct cable_end {
    uint32_t id, node;
    uint16_t lid;
    uint8_t number;
};

/* Both nodes must exist. An adapter's port GUID is its node's plus the port number. */
void synthetic_link(struct topology *topology, struct cable_end a, struct cable_end b, uint64_t capacity);

/* Takes down the link of that port, whose ends stay listed. */
void synthetic_unplug(struct topology *topology, uint32_t port);

/* A draft in which no port has answered yet. `previous` may be NULL. */
struct image *synthetic_image(const struct image *previous, const struct topology *topology, usec_t started);

struct synthetic_reading {
    usec_t delay; /* after the image started */
    counter_mask offered, stuck;
    uint64_t growth[COUNTER_COUNT]; /* for a counter's first reading, its value */
};

/* Records one port's answer in a bank of the draft, and returns that bank. */
struct table *synthetic_read(struct image *draft, const struct image *previous, enum bank bank, uint32_t port,
                             const struct synthetic_reading *reading);

/* Loads what stands between <Fabric> and </Fabric>. Ends the program if it is refused. */
struct config *synthetic_config(const char *elements);
