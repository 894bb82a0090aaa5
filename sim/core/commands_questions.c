/* Commands that only print. */
#include "sim/core/call.h"
#include "sim/core/paths.h"
#include "sim/core/portinfo.h"

#include <inttypes.h>

static void print_port(GString *answer, const struct sim_port *port)
{
    g_string_append_printf(answer, "0x%016" PRIx64 ":%u", port->node->guid, port->number);
}

static void run_truth(struct sim_call *call)
{
    const unsigned count = call->count > 1 ? call->count - 1 : C_COUNT;
    const unsigned vl = sim_read_vl(call, SIM_ALL_VLS);
    enum sim_counter columns[C_COUNT];
    uint64_t totals[C_COUNT];

    for (unsigned i = 0; i < count; i++)
        columns[i] = call->count > 1 ? sim_read_counter(call, call->words[i + 1]) : i;

    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports) {
        sim_truth(port, vl, call->fabric->now, totals);
        print_port(call->answer, port);
        for (unsigned i = 0; i < count; i++)
            g_string_append_printf(call->answer, " %s=%" PRIu64, sim_counter_names[columns[i]],
                                   totals[columns[i]] * sim_counter_unit(columns[i]));
        g_string_append_c(call->answer, '\n');
    }
}

static void run_show(struct sim_call *call)
{
    static const char *const states[] = {NULL, "down", "init", "armed", "active"};
    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports) {
        const struct sim_port *end = sim_end_port(port);

        print_port(call->answer, port);
        g_string_append_printf(call->answer,
                               " lid=%u state=%s rate=%ux%s capacity=%" PRIu64 " peer=", end->lid,
                               states[port->state], port->rate.lanes, sim_speed_name(port->rate.speed),
                               (uint64_t)sim_rate_capacity(port->rate));
        if (port->peer != NULL && !port->unplugged)
            print_port(call->answer, port->peer);
        else
            g_string_append(call->answer, "none");
        g_string_append_printf(call->answer, " bounces=%u reregisters=%u traps=%u unrepressed=%d",
                               port->bounces, end->reregisters, end->traps_sent, end->trap != 0);
        g_string_append_printf(call->answer, " mkey_violations=%" PRIu64 " pkey_violations=%" PRIu64 "\n",
                               wire_get(end->info, PORTINFO_M_KEY_VIOLATIONS),
                               wire_get(end->info, PORTINFO_P_KEY_VIOLATIONS));
    }
}

static void run_nodes(struct sim_call *call)
{
    static const char *const types[] = {NULL, "adapter", "switch", "router"};
    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->count > 0 ? call->words[0] : "all");

    FOR_EACH_ELEMENT (struct sim_node, node, nodes)
        g_string_append_printf(call->answer, "0x%016" PRIx64 " %s ports=%u lid=%u sma=%s pma=%s %s\n",
                               node->guid, types[node->type], node->port_count, sim_node_main_port(node)->lid,
                               node->dead[SIM_SMA] ? "dead" : "alive", node->dead[SIM_PMA] ? "dead" : "alive",
                               node->description);
}

static void run_sets(struct sim_call *call)
{
    const bool reset = call->count > 1 && sim_read_choice(call, call->words[1], "reset") == 0;
    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, call->words[0]);

    for (unsigned attribute = 0; attribute < SIM_COUNTED_SETS; attribute++) {
        unsigned total = 0;

        FOR_EACH_ELEMENT (struct sim_node, node, nodes) {
            total += node->sets[attribute];
            if (reset)
                node->sets[attribute] = 0;
        }
        if (total > 0)
            g_string_append_printf(call->answer, "0x%04x %u\n", attribute, total);
    }
}

static void run_route(struct sim_call *call)
{
    struct sim_port *from = sim_read_port(call, call->words[0]);
    const struct sim_port *to = sim_read_port(call, call->words[1]);
    struct sim_path path;

    if (call->error != NULL)
        return;
    if (!sim_path_between(from, to, &path)) {
        sim_refuse(call, "no route: packets are lost after %u links", path.length);
        return;
    }
    for (unsigned i = 0; i < path.length; i++) {
        print_port(call->answer, path.exits[i]);
        g_string_append_c(call->answer, '\n');
    }
}

static void run_summary(struct sim_call *call)
{
    unsigned nodes[SIM_ROUTER + 1] = {0};
    unsigned ports = 0;

    FOR_EACH_ELEMENT (struct sim_node, node, call->fabric->nodes) {
        nodes[node->type]++;
        FOR_EACH_PORT (port, node)
            ports += port->state != SIM_DOWN;
    }
    g_string_append_printf(call->answer, "switches=%u adapters=%u routers=%u links=%u ports=%u subnets=%u\n",
                           nodes[SIM_SWITCH], nodes[SIM_ADAPTER], nodes[SIM_ROUTER], ports / 2, ports,
                           call->fabric->subnets->len);
}

const struct sim_command sim_question_commands[] = {
    {"truth", run_truth, 1, 1 + C_COUNT, "PORTS [COUNTER...] [vl=N]", OPTIONS_AS_SHOWN},
    {"show", run_show, 1, 1, "PORTS", OPTIONS_AS_SHOWN},
    {"nodes", run_nodes, 0, 1, "[NODES]", OPTIONS_AS_SHOWN},
    {"sets", run_sets, 1, 2, "NODES [reset]", OPTIONS_AS_SHOWN},
    {"route", run_route, 2, 2, "PORT PORT", OPTIONS_AS_SHOWN},
    {"summary", run_summary, 0, 0, "", OPTIONS_AS_SHOWN},
    {0},
};
