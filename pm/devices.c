/* Keeps the list of devices in step with the topology. What was learnt of a device outlasts changes. */
#include "pm/sweep.h"

#include <infiniband/umad_types.h>

void devices_init(struct sweep *sweep)
{
    sweep->devices_by_key = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sweep->devices = g_ptr_array_new();
}

void devices_clear(struct sweep *sweep)
{
    g_ptr_array_unref(sweep->devices);
    g_hash_table_unref(sweep->devices_by_key);
    g_free(sweep->reads);
    topology_unref(sweep->topology);
}

static struct device *find_device(struct sweep *sweep, uint32_t node, uint8_t port_number)
{
    void *key = GUINT_TO_POINTER(node << 8 | port_number);
    struct device *device = g_hash_table_lookup(sweep->devices_by_key, key);

    if (device == NULL) {
        device = g_new0(struct device, 1);
        device->sweep = sweep;
        g_hash_table_insert(sweep->devices_by_key, key, device);
    }
    return device;
}

void device_forget_offer(struct device *device)
{
    device->plan = NULL;
    device->offer = (struct offer){0};
}

static void place_device(struct device *device, const uint32_t *ports, uint32_t port_count)
{
    const struct topo_port *port = &device->sweep->topology->ports[ports[0]];
    const uint16_t lid = port->addressable ? port->lid : 0;

    device->ports = ports;
    device->port_count = port_count;
    if (lid != device->lid) {
        device->moved = true;
        device->lid = lid;
        device->target.redirection.lid = 0;
        device->target.address = (struct mad_address){.lid = lid, .qp = 1, .qkey = UMAD_QKEY};
        /* Another device may have given the last answer about what is offered. */
        device_forget_offer(device);
    }
    if (device->moved || (port->routable && !device->routable))
        device->silent = false;
    device->routable = port->routable;
    device->skipped = !device->sweep->config->read_adapters && device_node(device)->type == NODE_ADAPTER;
    g_ptr_array_add(device->sweep->devices, device);
}

static void place_node(struct sweep *sweep, uint32_t id)
{
    const struct topology *topology = sweep->topology;
    const struct topo_node *node = &topology->nodes[id];
    const uint32_t *ports = &topology->node_ports[node->first_port];

    if (node->type == NODE_SWITCH)
        place_device(find_device(sweep, id, 0), ports, node->port_count);
    else
        for (uint32_t i = 0; i < node->port_count; i++)
            place_device(find_device(sweep, id, topology->ports[ports[i]].number), &ports[i], 1);
}

static gboolean is_gone(void *key, void *value, void *unused)
{
    const struct device *device = value;

    (void)key, (void)unused;
    return device->port_count == 0 && device->target.pending == 0;
}

void devices_update(struct sweep *sweep)
{
    const struct topology *topology = subnet_topology(sweep->subnet);
    const uint32_t old_span = sweep->topology != NULL ? sweep->topology->port_span : 0;

    if (topology == sweep->topology)
        return;
    topology_unref(sweep->topology);
    sweep->topology = topology_ref(topology);
    sweep->reads = g_renew(struct port_read, sweep->reads, topology->port_span + 1);
    memset(sweep->reads + old_span, 0, (topology->port_span - old_span) * sizeof *sweep->reads);

    for (guint i = 0; i < sweep->devices->len; i++)
        sweep_device(sweep, i)->port_count = 0;
    g_ptr_array_set_size(sweep->devices, 0);
    /* Switches have the longest queues, so they start first. */
    for (int switches = 1; switches >= 0; switches--)
        for (uint32_t i = 0; i < topology->node_count; i++)
            if ((topology->nodes[topology->node_ids[i]].type == NODE_SWITCH) == switches)
                place_node(sweep, topology->node_ids[i]);
    g_hash_table_foreach_remove(sweep->devices_by_key, is_gone, NULL);
}
