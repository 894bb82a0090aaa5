/*
 * The state of sweeping, shared by the files of pm/ that talk to the fabric.
 *
 * Answers go straight into the draft image. One that turns out to be doubtful is taken back by
 * copying the port's row from the previous image.
 */
#pragma once

#include "pm/ledger.h"
#include "sm/subnet.h"

/* One performance management agent: a switch, or one port of an adapter. */
struct device {
    struct sweep *sweep;
    struct mad_target target;
    const struct plan *plan; /* NULL until it has said what it offers */
    const uint32_t *ports;   /* ids, in the sweep's topology */
    uint32_t port_count;     /* 0 once it has left the topology */
    uint16_t lid;            /* 0 while it cannot be asked */
    bool routable;
    bool silent, probing;
    bool returned; /* from silence, and not yet verified */

    /* In this round of reading: */
    bool asked, answered, timed_out, moved;
    unsigned evidence;
    uint8_t rounds; /* in this sweep */
};

enum read_state {
    READ_NOT_YET,
    READ_UNDER_WAY,
    READ_DONE,
    READ_FAILED
};

struct port_read {
    usec_t time;
    uint8_t state, answers_due, evidence;
};

struct sweep {
    struct engine *engine;
    struct subnet *subnet;
    const struct config *config;
    const struct topology *topology;

    GHashTable *devices_by_key; /* owns them */
    GPtrArray *devices;         /* those in the topology, switches first */
    struct port_read *reads;    /* by port id */

    const struct image *previous;
    struct image *draft;  /* NULL between sweeps */
    struct table *main;   /* its main bank */
    uint64_t sent_before; /* requests, up to the previous image */
};

static inline const struct topo_node *device_node(const struct device *device)
{
    return topology_node_of(device->sweep->topology, device->ports[0]);
}

/* devices.c */
void devices_init(struct sweep *sweep);
void devices_clear(struct sweep *sweep);
/* Adopts the subnet's latest topology. Devices whose LID changed are marked as moved. */
void devices_update(struct sweep *sweep);

/* reader.c */
/* Asks for every port of the device that is not read yet. Returns whether there was one. */
bool reader_read(struct device *device);
void reader_probe(struct device *device);
/* Takes back all that the device answered in this sweep, and leaves its ports in `state`. */
void reader_take_back(struct device *device, enum read_state state);
