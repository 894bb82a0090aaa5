/* An immutable picture of nodes, ports and cables. Images share one until something changes. */
#pragma once

#include "base/clock.h"
#include "mad/rate.h"
#include "sm/ids.h"

#include <stddef.h>

#define NODE_NAME_SIZE (NODE_DESCRIPTION_LENGTH + 1)
/* "0x0002c90400000010:17 leaf01" */
#define PORT_NAME_SIZE (sizeof "0x0123456789abcdef:255 " + NODE_DESCRIPTION_LENGTH)

struct topo_node {
    uint64_t guid, system_guid;
    uint32_t vendor;
    uint32_t first_port, port_count; /* its listed ports, as a range of topology->node_ports */
    uint16_t device;
    uint8_t type; /* NODE_NONE where the id is not listed */
    bool connected;
    char description[NODE_NAME_SIZE]; /* plain ASCII */
    char name[NODE_NAME_SIZE];        /* the same, or what the site calls it */
};

struct topo_port {
    uint64_t capacity; /* data bytes a second; 0 if down or unknown */
    uint64_t guid;     /* the port GUID; on a switch, that of port 0 */
    usec_t down_since; /* Unix time; 0 while linked */
    uint32_t node;
    uint32_t peer;  /* the other end; the last one if the port is down */
    uint16_t lid;   /* on a switch, that of port 0; 0 if it has none */
    uint8_t number; /* 0 where the id is not listed */
    uint8_t state, lanes, speed, mtu, data_vls;
    bool linked;
    bool addressable; /* PerfMgt requests to `lid` should reach this port and no other */
    bool routable;    /* directed SMPs reach it */
    bool hosts_manager;
};

struct topo_manager {
    uint32_t port; /* on a switch, any of its ports */
    uint8_t priority, state;
};

struct topo_membership {
    uint32_t port;
    uint16_t pkey; /* without its membership bit */
};

struct topology {
    /* Indexed by id. Ports are listed while cabled, and for a time after they go down. */
    struct topo_port *ports;
    struct topo_node *nodes;
    uint32_t port_span, node_span;
    /* The listed ids, rising. */
    uint32_t *port_ids, *node_ids;
    uint32_t port_count, node_count;
    uint32_t *node_ports; /* port ids, by node and then number */

    struct topo_manager *managers; /* those that answer, the best first */
    uint32_t manager_count;
    /* Of adapters' ports, by id. One without any is in the default partition alone. A record of zeros ends
     * them. */
    struct topo_membership *memberships;
    uint32_t membership_count;
    uint32_t connected[NODE_ROUTER + 1]; /* nodes, by type */
    uint32_t links;
    uint64_t changes; /* since the history began */
    char *subnet;
};

/* An empty one, with room for ids below the spans. Fill in its ports and nodes, then index it. */
struct topology *topology_new(const char *subnet, uint32_t port_span, uint32_t node_span);
void topology_index(struct topology *topology);

const struct topology *topology_ref(const struct topology *topology);
void topology_unref(const struct topology *topology);

/* NULL unless listed. */
static inline const struct topo_port *topology_port(const struct topology *topology, uint32_t id)
{
    return id < topology->port_span && topology->ports[id].number != 0 ? &topology->ports[id] : NULL;
}

static inline const struct topo_node *topology_node(const struct topology *topology, uint32_t id)
{
    return id < topology->node_span && topology->nodes[id].type != NODE_NONE ? &topology->nodes[id] : NULL;
}

static inline const struct topo_node *topology_node_of(const struct topology *topology, uint32_t port_id)
{
    return &topology->nodes[topology->ports[port_id].node];
}
