/*
 * The simulated fabric: devices, cables, traffic and faults. It does no I/O but reading topology files,
 * and has no clock: callers say what time it is, and that never goes back. One thread uses it.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#define SIM_MAX_PKEYS 128

struct sim_fabric;

/* One port of a node, where programs can attach. It lives as long as the fabric. */
struct sim_port;

/* A whole management message, of any length. */
struct sim_packet {
    uint16_t lid; /* where it goes when sent, and where it came from when delivered */
    uint32_t qp;  /* likewise */
    uint32_t qkey;
    uint16_t pkey_index; /* in the table of the port that sends or receives it */
    uint8_t service_level;
    size_t length;
    const uint8_t *mad; /* borrowed for the call */
};

/*
 * Takes a packet that reached a port for the programs there: any response, and any request that the
 * device does not answer itself (SMInfo, traps, SA classes). Returns false if no program claims it.
 */
typedef bool sim_receiver(void *context, struct sim_port *port, const struct sim_packet *packet, usec_t now);

struct sim_fabric *sim_fabric_new(uint32_t seed);
void sim_fabric_free(struct sim_fabric *fabric);
void sim_fabric_listen(struct sim_fabric *fabric, sim_receiver *receiver, void *context);

/* Runs one line of the command language in docs/simulator.md, and appends what it prints to `answer`. */
bool sim_fabric_command(struct sim_fabric *fabric, const char *line, usec_t now, GString *answer,
                        GError **error);

/* Never calls the receiver; that happens in sim_fabric_advance(). */
void sim_fabric_send(struct sim_fabric *fabric, struct sim_port *from, const struct sim_packet *packet,
                     usec_t now);

/* Does all that is due up to `now`. Returns when something is next due, or INT64_MAX. */
usec_t sim_fabric_advance(struct sim_fabric *fabric, usec_t now);

/* What sysfs shows of one port of one of a host's adapters. */
struct sim_local_port {
    struct sim_port *port; /* NULL for an Ethernet one */
    char adapter[20];      /* "mlx5_0" */
    int number;            /* 0 on a switch */
    char link_layer[20];
    unsigned node_type;
    uint64_t node_guid, system_guid, port_guid, prefix;
    unsigned lid, lmc, sm_lid, sm_sl, state, physical_state, rate;
    uint32_t capabilities;
    uint16_t pkeys[SIM_MAX_PKEYS];
    unsigned pkey_count;
    bool has_smi, has_gsi; /* both, unless the adapter is split into two devices */
    bool root_only;        /* opening it needs root or CAP_DAC_OVERRIDE */
    uint32_t generation;   /* rises when the adapter vanishes: descriptors opened before that are dead */
};

/*
 * The ports of the host's adapters that are present now, as a new array of struct sim_local_port, in
 * order. `host` is a name that the `host` command defined, a node, or NULL for the default host.
 */
GArray *sim_fabric_local_ports(struct sim_fabric *fabric, const char *host, GError **error);

/* Cheap enough to ask for each packet. */
uint32_t sim_port_generation(const struct sim_port *port);

/* As opening and closing the issm device does. */
void sim_port_set_is_sm(struct sim_fabric *fabric, struct sim_port *port, bool is_sm, usec_t now);
