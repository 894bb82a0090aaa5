#include "sm/topology.h"

#include "base/shared.h"

struct topology *topology_new(const char *subnet, uint32_t port_span, uint32_t node_span)
{
    struct topology *topology = g_atomic_rc_box_new0(struct topology);

    topology->subnet = g_strdup(subnet);
    topology->port_span = port_span;
    topology->node_span = node_span;
    topology->ports = g_new0(struct topo_port, port_span);
    topology->nodes = g_new0(struct topo_node, node_span);
    topology->port_ids = g_new(uint32_t, port_span);
    topology->node_ports = g_new(uint32_t, port_span);
    topology->node_ids = g_new(uint32_t, node_span);
    return topology;
}

static void list_ports(struct topology *topology)
{
    uint32_t linked = 0;

    for (uint32_t id = 0; id < topology->port_span; id++) {
        const struct topo_port *port = topology_port(topology, id);

        if (port != NULL) {
            topology->port_ids[topology->port_count++] = id;
            topology->nodes[port->node].port_count++;
            linked += port->linked;
        }
    }
    topology->links = linked / 2;
}

/* Leaves each node's range of node_ports empty, for file_under_node() to fill. */
static void list_nodes(struct topology *topology)
{
    uint32_t next_port = 0;

    for (uint32_t id = 0; id < topology->node_span; id++) {
        struct topo_node *node = &topology->nodes[id];

        if (node->type != NODE_NONE) {
            topology->node_ids[topology->node_count++] = id;
            topology->connected[node->type] += node->connected;
            node->first_port = next_port;
            next_port += node->port_count;
            node->port_count = 0;
        }
    }
}

/* An insertion sort: a node's ids mostly rise with its port numbers. */
static void file_under_node(struct topology *topology, uint32_t id)
{
    const struct topo_port *port = &topology->ports[id];
    struct topo_node *node = &topology->nodes[port->node];
    uint32_t *ids = &topology->node_ports[node->first_port];
    uint32_t place = node->port_count++;

    for (; place > 0 && topology->ports[ids[place - 1]].number > port->number; place--)
        ids[place] = ids[place - 1];
    ids[place] = id;
}

void topology_index(struct topology *topology)
{
    list_ports(topology);
    list_nodes(topology);
    for (uint32_t i = 0; i < topology->port_count; i++)
        file_under_node(topology, topology->port_ids[i]);
}

static void clear_topology(void *object)
{
    struct topology *topology = object;

    g_free(topology->ports);
    g_free(topology->nodes);
    g_free(topology->port_ids);
    g_free(topology->node_ids);
    g_free(topology->node_ports);
    g_free(topology->managers);
    g_free(topology->memberships);
    g_free(topology->subnet);
}

DEFINE_SHARED(topology, clear_topology)
