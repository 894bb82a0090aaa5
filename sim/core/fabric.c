#include "base/guid.h"
#include "sim/core/events.h"
#include "sim/core/traffic.h"
#include "sim/core/traps.h"

#define FIRST_GUID UINT64_C(0x0002c90400000000)

struct sim_fabric *sim_fabric_new(uint32_t seed)
{
    struct sim_fabric *fabric = g_new0(struct sim_fabric, 1);

    fabric->seed = seed;
    fabric->random = g_rand_new_with_seed(seed);
    fabric->counts_overhead = true;
    fabric->events = sim_events_new();
    fabric->traffic = sim_traffic_new();
    fabric->nodes = g_ptr_array_new_with_free_func(sim_node_free);
    fabric->subnets = g_ptr_array_new_with_free_func(sim_subnet_free);
    fabric->by_guid = g_hash_table_new(guid_hash, g_int64_equal);
    fabric->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    fabric->last_guid = FIRST_GUID;
    return fabric;
}

void sim_fabric_free(struct sim_fabric *fabric)
{
    if (fabric == NULL)
        return;
    g_clear_pointer(&fabric->by_name, g_hash_table_unref);
    g_hash_table_unref(fabric->hosts);
    g_hash_table_unref(fabric->by_guid);
    g_ptr_array_unref(fabric->subnets);
    g_ptr_array_unref(fabric->nodes);
    sim_traffic_free(fabric->traffic);
    sim_events_free(fabric->events);
    g_rand_free(fabric->random);
    g_free(fabric);
}

void sim_fabric_listen(struct sim_fabric *fabric, sim_receiver *receiver, void *context)
{
    fabric->receiver = receiver;
    fabric->receiver_context = context;
}

usec_t sim_fabric_advance(struct sim_fabric *fabric, usec_t now)
{
    const usec_t next = sim_events_run(fabric, now);

    fabric->now = MAX(fabric->now, now);
    return next;
}

uint32_t sim_port_generation(const struct sim_port *port)
{
    return port->node->generation;
}

void sim_port_set_is_sm(struct sim_fabric *fabric, struct sim_port *port, bool is_sm, usec_t now)
{
    fabric->now = MAX(fabric->now, now);
    if (port->is_sm == is_sm)
        return;
    port->is_sm = is_sm;
    sim_trap_raise(fabric, port, TRAP_LOCAL_CHANGE);
}
