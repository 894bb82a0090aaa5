#include "pa/places.h"

/* A port that went down may still show a LID that another has taken since. */
static const struct topo_port *holder_of(const struct topology *topology, uint64_t lid)
{
    const struct topo_port *found = NULL;

    for (uint32_t i = 0; i < topology->port_count; i++) {
        const struct topo_port *port = &topology->ports[topology->port_ids[i]];

        if (port->lid == lid && port->linked)
            return port;
        if (port->lid == lid)
            found = port;
    }
    return found;
}

GArray *places_at_lid(const struct topology *topology, uint64_t lid)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const struct topo_port *holder = lid != 0 ? holder_of(topology, lid) : NULL;

    if (holder == NULL)
        return ids;
    const struct topo_node *node = &topology->nodes[holder->node];

    for (uint32_t i = node->first_port; i < node->first_port + node->port_count; i++)
        if (topology->ports[topology->node_ports[i]].lid == lid)
            g_array_append_val(ids, topology->node_ports[i]);
    return ids;
}

const struct topo_manager *places_manager(const struct topology *topology, bool standby)
{
    const bool has_master = topology->manager_count > 0 && topology->managers[0].state == MANAGER_MASTER;
    const uint32_t index = standby && has_master;

    return index < topology->manager_count && (standby || has_master) ? &topology->managers[index] : NULL;
}
