/* Commands that break links and devices. */
#include "sim/core/call.h"
#include "sim/core/events.h"
#include "sim/core/links.h"
#include "sim/core/manager.h"

#define BOTH_AGENTS (1U << SIM_SMA | 1U << SIM_PMA)
#define MAX_FLAPS 100000

static unsigned read_agents(struct sim_call *call, unsigned index)
{
    return index < call->count ? 1U << sim_read_choice(call, call->words[index], "sma|pma") : BOTH_AGENTS;
}

static void run_loss(struct sim_call *call)
{
    const float share = (float)sim_read_share(call, call->words[1]);

    if (sim_names_a_port(call, call->words[0])) {
        g_autoptr(GPtrArray) links = sim_read_links(call, call->words[0]);

        FOR_EACH_ELEMENT (struct sim_port, port, links)
            port->loss = port->peer->loss = share;
    } else {
        g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->words[0]);

        FOR_EACH_ELEMENT (struct sim_node, node, nodes)
            node->loss = share;
    }
}

static void run_dead_or_alive(struct sim_call *call)
{
    const unsigned agents = read_agents(call, 1);
    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_node, node, nodes)
        for (unsigned agent = 0; agent < SIM_AGENTS; agent++)
            if (agents >> agent & 1)
                node->dead[agent] = strcmp(call->verb, "dead") == 0;
}

static void run_slow(struct sim_call *call)
{
    const usec_t latency = sim_read_time(call, call->words[1]);
    const unsigned agents = read_agents(call, 2);
    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_node, node, nodes)
        for (unsigned agent = 0; agent < SIM_AGENTS; agent++)
            if (agents >> agent & 1)
                node->latency[agent] = latency;
}

static void run_plug_or_unplug(struct sim_call *call)
{
    g_autoptr(GPtrArray) links = sim_read_links(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, links)
        sim_cable_plug(call->fabric, port, strcmp(call->verb, "plug") == 0);
}

static void plug_again(struct sim_fabric *fabric, struct sim_event *event)
{
    sim_cable_plug(fabric, event->port, true);
    sim_settle(fabric);
}

static void run_flap(struct sim_call *call)
{
    struct sim_fabric *fabric = call->fabric;
    const uint64_t count = sim_read_number(call, call->count > 1 ? call->words[1] : "1", 1, MAX_FLAPS);
    const usec_t down = sim_read_time(call, sim_option(call, "down", "0"));
    g_autoptr(GPtrArray) links = sim_read_links(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, links) {
        if (port->state == SIM_DOWN)
            continue;
        sim_count(port, C_LINK_DOWNED, 0, count - 1);
        sim_count(port->peer, C_LINK_DOWNED, 0, count - 1);
        sim_cable_plug(fabric, port, false);
        if (down > 0)
            sim_events_post(fabric->events, fabric->now + down, plug_again)->port = port;
        else
            sim_cable_plug(fabric, port, true);
    }
}

static void run_rate(struct sim_call *call)
{
    const struct sim_rate rate = sim_read_rate(call, call->words[1]);
    const char *word = sim_option(call, "supported", NULL);
    const struct sim_rate supported = word != NULL ? sim_read_rate(call, word) : rate;
    g_autoptr(GPtrArray) links = sim_read_links(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, links) {
        struct sim_port *const ends[] = {port, port->peer};

        for (unsigned i = 0; i < G_N_ELEMENTS(ends); i++) {
            if (word != NULL)
                ends[i]->supported = rate;
            ends[i]->rate = rate;
            sim_port_support(ends[i], rate);
            sim_port_support(ends[i], supported);
        }
        sim_traffic_link_changed(call->fabric, port);
    }
}

static void power_on(struct sim_fabric *fabric, struct sim_event *event)
{
    sim_node_power(fabric, event->port->node, true);
    sim_settle(fabric);
}

static void run_reboot(struct sim_call *call)
{
    struct sim_fabric *fabric = call->fabric;
    const usec_t down = sim_read_time(call, sim_option(call, "down", "0"));
    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_node, node, nodes)
        sim_node_power(fabric, node, false);
    FOR_EACH_ELEMENT (struct sim_node, node, nodes) {
        if (down > 0)
            sim_events_post(fabric->events, fabric->now + down, power_on)->port = node->ports;
        else
            sim_node_power(fabric, node, true);
    }
}

static void run_refuse(struct sim_call *call)
{
    const bool refuses = sim_read_choice(call, call->words[1], "off|on") != 0;
    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports)
        port->refuses_sets = refuses;
}

static void run_malform(struct sim_call *call)
{
    struct sim_malformation fault = {
        .kind =
            sim_read_choice(call, call->words[1], "off|short|attribute|port|random|zeros|busy|reject|drop"),
        .attribute = (uint16_t)sim_read_number(call, sim_option(call, "attribute", "0"), 0, UINT16_MAX),
        .agents = BOTH_AGENTS,
        .share = 1,
    };

    for (unsigned i = 2; i < call->count; i++) {
        if (strcmp(call->words[i], "once") == 0)
            fault.once = true;
        else if (g_ascii_isalpha(call->words[i][0]))
            fault.agents = read_agents(call, i);
        else
            fault.share = sim_read_share(call, call->words[i]);
    }

    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_node, node, nodes)
        node->malformation = fault;
}

const struct sim_command sim_fault_commands[] = {
    {"loss", run_loss, 2, 2, "PORTS SHARE", OPTIONS_AS_SHOWN},
    {"dead", run_dead_or_alive, 1, 2, "NODES [sma|pma]", OPTIONS_AS_SHOWN},
    {"alive", run_dead_or_alive, 1, 2, "NODES [sma|pma]", OPTIONS_AS_SHOWN},
    {"slow", run_slow, 2, 3, "NODES TIME [sma|pma]", OPTIONS_AS_SHOWN},
    {"unplug", run_plug_or_unplug, 1, 1, "PORTS", OPTIONS_AS_SHOWN},
    {"plug", run_plug_or_unplug, 1, 1, "PORTS", OPTIONS_AS_SHOWN},
    {"flap", run_flap, 1, 2, "PORTS [COUNT] [down=TIME]", OPTIONS_AS_SHOWN},
    {"rate", run_rate, 2, 2, "PORTS RATE [supported=RATE]", OPTIONS_AS_SHOWN},
    {"reboot", run_reboot, 1, 1, "NODES [down=TIME]", OPTIONS_AS_SHOWN},
    {"refuse", run_refuse, 2, 2, "PORTS on|off", OPTIONS_AS_SHOWN},
    {"malform", run_malform, 2, 4, "NODES KIND [once|SHARE] [sma|pma] [attribute=N]", OPTIONS_AS_SHOWN},
    {0},
};
