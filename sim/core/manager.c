#include "sim/core/manager.h"

#include "sim/core/portinfo.h"
#include "sim/core/routing.h"
#include "sim/core/traffic.h"

/* After this many in one batch, starting afresh is quicker. */
#define MAX_REPAIRS 32
#define ACTIVITY_JUMP 1000
#define STATE_MASTER 3

uint16_t sim_lid_find_free(struct sim_subnet *subnet)
{
    while (subnet->lowest_free_lid < WIRE_LID_LIMIT && subnet->holders[subnet->lowest_free_lid] != NULL)
        subnet->lowest_free_lid++;
    return subnet->lowest_free_lid < WIRE_LID_LIMIT ? subnet->lowest_free_lid : 0;
}

bool sim_lid_reserve(struct sim_port *port, uint16_t lid)
{
    struct sim_subnet *subnet = port->node->subnet;

    if (lid == 0 || lid >= WIRE_LID_LIMIT || subnet->holders[lid] != NULL)
        return false;
    subnet->holders[lid] = port;
    subnet->top_lid = MAX(subnet->top_lid, lid);
    return true;
}

/* Whether the tables are to be mended now, rather than later or never. */
static bool begin_repair(struct sim_subnet *subnet)
{
    subnet->acted = true;
    subnet->stale |= ++subnet->repairs > MAX_REPAIRS || subnet->graph == NULL;
    return subnet->managed && !subnet->stale;
}

static void release(struct sim_subnet *subnet, uint16_t lid)
{
    if (lid == 0)
        return;
    subnet->holders[lid] = NULL;
    subnet->lowest_free_lid = MIN(subnet->lowest_free_lid, lid);
    if (begin_repair(subnet))
        sim_route_forget(subnet, lid);
}

static void reroute(const struct sim_port *port)
{
    if (begin_repair(port->node->subnet))
        sim_route_end_port(port->node->subnet, port);
}

void sim_lid_change(struct sim_port *port, uint16_t lid)
{
    struct sim_subnet *subnet = port->node->subnet;

    release(subnet, port->assigned_lid);
    port->lid = port->assigned_lid = sim_lid_reserve(port, lid) ? lid : 0;
    subnet->stale |= port == subnet->manager;
    reroute(port);
}

void sim_lid_change_alias(struct sim_port *port, uint16_t lid)
{
    if (lid == port->alias_lid)
        return;
    release(port->node->subnet, port->alias_lid);
    port->alias_lid = sim_lid_reserve(port, lid) ? lid : 0;
    reroute(port);
}

void sim_lids_swap(struct sim_port *one, struct sim_port *other)
{
    const uint16_t lids[] = {one->lid, other->lid};

    sim_lid_change(one, 0);
    sim_lid_change(other, lids[0]);
    sim_lid_change(one, lids[1]);
}

void sim_lids_shuffle(struct sim_fabric *fabric, struct sim_subnet *subnet)
{
    g_autoptr(GPtrArray) ports = g_ptr_array_new();

    subnet->stale = true;
    for (unsigned lid = 1; lid <= subnet->top_lid; lid++)
        if (subnet->holders[lid] != NULL && subnet->holders[lid]->lid == lid)
            g_ptr_array_add(ports, subnet->holders[lid]);
    /* Never swapping a port with itself leaves none with its old LID. */
    for (int i = (int)ports->len - 1; i > 0; i--)
        sim_lids_swap(ports->pdata[i], ports->pdata[g_rand_int_range(fabric->random, 0, i)]);
}

static void give_lid(struct sim_port *port)
{
    if (port->assigned_lid == 0) {
        const uint16_t lid = sim_lid_find_free(port->node->subnet);

        port->assigned_lid = sim_lid_reserve(port, lid) ? lid : 0;
    }
    port->lid = port->assigned_lid;
    port->lmc = 0;
}

static void configure(struct sim_fabric *fabric, struct sim_port *port)
{
    const struct sim_port *manager = port->node->subnet->manager;

    if (port->state == SIM_DOWN || port->node->off)
        return;
    if (sim_is_end_port(port)) {
        give_lid(port);
        wire_put(port->info, PORTINFO_SM_LID, manager != NULL ? manager->assigned_lid : 0);
    }
    port->node->port_state_changed = false;
    if (port->state != SIM_ACTIVE) {
        port->state = SIM_ACTIVE;
        sim_traffic_link_changed(fabric, port);
    }
}

static void configure_all(struct sim_fabric *fabric, struct sim_subnet *subnet)
{
    FOR_EACH_ELEMENT (struct sim_node, node, subnet->nodes)
        if (subnet->manager == NULL && node->type == SIM_ADAPTER && sim_node_main_port(node)->peer != NULL)
            subnet->manager = sim_node_main_port(node);
    if (subnet->manager != NULL && subnet->manager->assigned_lid == 0)
        give_lid(subnet->manager);
    FOR_EACH_ELEMENT (struct sim_node, node, subnet->nodes)
        for (unsigned number = node->type == SIM_SWITCH ? 0 : 1; number <= node->port_count; number++)
            configure(fabric, &node->ports[number]);
    sim_route_all(subnet);
    subnet->stale = false;
    subnet->acted = true;
}

void sim_manager_start(struct sim_subnet *subnet, struct sim_port *port)
{
    if (port != NULL)
        subnet->manager = sim_end_port(port);
    subnet->managed = subnet->stale = true;
}

void sim_manager_link_changed(struct sim_fabric *fabric, struct sim_port *port)
{
    struct sim_subnet *subnet = port->node->subnet;
    struct sim_port *const ends[] = {port, port->peer};

    subnet->stale |= subnet->manager == NULL;
    if (!begin_repair(subnet))
        return;
    for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
        configure(fabric, ends[i]);
        ends[i]->node->port_state_changed = false;
        if (sim_is_end_port(ends[i]))
            sim_route_end_port(subnet, ends[i]);
    }
    if (!sim_is_end_port(port) && !sim_is_end_port(port->peer))
        sim_route_switch_link(subnet, port);
}

bool sim_manager_is_at(const struct sim_port *port)
{
    return port->node->subnet->managed && port->node->subnet->manager == port;
}

void sim_manager_describe(const struct sim_fabric *fabric, const struct sim_subnet *subnet, uint8_t *sm_info)
{
    wire_put(sm_info, 0, 64, subnet->manager->guid);
    wire_put(sm_info, 128, 32, subnet->activity + (uint64_t)((fabric->now - subnet->started) / USEC_PER_SEC));
    wire_put(sm_info, 164, 4, STATE_MASTER);
}

void sim_settle(struct sim_fabric *fabric)
{
    FOR_EACH_ELEMENT (struct sim_subnet, subnet, fabric->subnets) {
        if (subnet->managed && subnet->stale)
            configure_all(fabric, subnet);
        if (subnet->acted)
            sim_traffic_routes_changed(fabric);
        if (subnet->acted && subnet->managed)
            subnet->activity += ACTIVITY_JUMP;
        subnet->acted = false;
        subnet->repairs = 0;
    }
    sim_traffic_settle(fabric);
}
