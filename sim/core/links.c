#include "sim/core/links.h"

#include "sim/core/counters.h"
#include "sim/core/manager.h"
#include "sim/core/portinfo.h"
#include "sim/core/traffic.h"
#include "sim/core/traps.h"

static bool can_link(const struct sim_port *port)
{
    return !port->unplugged && !port->disabled && !port->node->off;
}

static void change_link(struct sim_fabric *fabric, struct sim_port *port, bool up)
{
    struct sim_port *const ends[] = {port, port->peer};

    if (up == (port->state != SIM_DOWN))
        return;
    for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
        ends[i]->state = up ? SIM_INIT : SIM_DOWN;
        ends[i]->bounces += !up;
        if (!up)
            sim_count(ends[i], C_LINK_DOWNED, 0, 1);
        if (ends[i]->node->type == SIM_SWITCH) {
            ends[i]->node->port_state_changed = true;
            sim_trap_raise(fabric, sim_end_port(ends[i]), TRAP_LINK_STATE);
        }
    }
    sim_traffic_link_changed(fabric, port);
    sim_manager_link_changed(fabric, port);
}

static void update_link(struct sim_fabric *fabric, struct sim_port *port)
{
    if (port->peer != NULL)
        change_link(fabric, port, can_link(port) && can_link(port->peer));
}

void sim_link_retrain(struct sim_fabric *fabric, struct sim_port *port)
{
    change_link(fabric, port, false);
    update_link(fabric, port);
}

void sim_port_support(struct sim_port *port, struct sim_rate rate)
{
    port->supported.lanes = MAX(port->supported.lanes, rate.lanes);
    port->supported.speed = MAX(port->supported.speed, rate.speed);
    port->node->top_speed = MAX(port->node->top_speed, rate.speed);
}

static void attach(struct sim_port *port, struct sim_port *peer, struct sim_rate rate)
{
    port->peer = peer;
    port->rate = port->supported = rate;
    port->was_cabled = true;
    port->unplugged = false;
    port->loss = 0;
    sim_port_support(port, rate);
}

void sim_cable_lay(struct sim_fabric *fabric, struct sim_port *one, struct sim_port *other,
                   struct sim_rate rate)
{
    attach(one, other, rate);
    attach(other, one, rate);
    update_link(fabric, one);
}

void sim_cable_remove(struct sim_fabric *fabric, struct sim_port *port)
{
    change_link(fabric, port, false);
    port->peer->peer = NULL;
    port->peer = NULL;
}

void sim_cable_plug(struct sim_fabric *fabric, struct sim_port *port, bool plugged)
{
    if (port->peer == NULL)
        return;
    port->unplugged = port->peer->unplugged = !plugged;
    update_link(fabric, port);
}

static void forget(struct sim_fabric *fabric, struct sim_node *node)
{
    for (unsigned number = 0; number <= node->port_count; number++) {
        struct sim_port *port = &node->ports[number];

        sim_registers_clear_banks(port, SIM_ALL_COUNTERS, fabric->now);
        wire_put(port->info, PORTINFO_SM_LID, 0);
        port->lid = 0;
        port->lmc = 0;
        if (!sim_is_end_port(port))
            g_clear_pointer(&port->pkeys, g_free);
        port->trap = 0;
        port->disabled = false;
    }
    node->ports[0].state = SIM_INIT;
    node->route_count = 0;
    node->top_lid = 0;
    memset(node->switch_info, 0, sizeof node->switch_info);
    g_clear_pointer(&node->blocks, g_hash_table_unref);
}

void sim_node_power(struct sim_fabric *fabric, struct sim_node *node, bool on)
{
    if (on != node->off || (on && node->vanished))
        return;
    node->off = !on;
    node->subnet->stale |= node->type == SIM_SWITCH;
    if (on)
        forget(fabric, node);
    FOR_EACH_PORT (port, node)
        update_link(fabric, port);
}
