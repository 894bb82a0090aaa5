/* Commands that move counters. */
#include "sim/core/call.h"

static struct sim_stream read_stream(struct sim_call *call, const char *speed)
{
    const bool relative = g_str_has_suffix(speed, "%");

    return (struct sim_stream){
        .bytes = relative ? 0 : sim_read_amount(call, speed),
        .share = relative ? sim_read_share(call, speed) : 0,
        .packet_size = (double)sim_read_number(call, sim_option(call, "size", "2048"), 4, 16384),
        .multicast = sim_read_share(call, sim_option(call, "multicast", "0")),
        .vl = sim_read_vl(call, 0),
    };
}

static void run_flow(struct sim_call *call)
{
    struct sim_port *from = sim_read_port(call, call->words[0]);
    struct sim_port *to = sim_read_port(call, call->words[1]);
    const struct sim_stream stream = read_stream(call, call->words[2]);

    if (call->error != NULL)
        return;
    if (from->node->subnet != to->node->subnet)
        sim_refuse(call, "the ports are in different subnets");
    else
        sim_traffic_set_flow(call->fabric, from, to, stream);
}

static void run_traffic(struct sim_call *call)
{
    const struct sim_stream stream = read_stream(call, call->words[1]);
    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports) {
        sim_traffic_load(port)->stream = stream;
        sim_traffic_link_changed(call->fabric, port);
    }
}

static void run_stall(struct sim_call *call)
{
    const double share = sim_read_share(call, call->words[1]);
    const unsigned vl = sim_read_vl(call, 0);
    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports) {
        sim_traffic_load(port)->stall = share;
        sim_traffic_load(port)->stall_vl = vl;
        sim_traffic_link_changed(call->fabric, port);
    }
}

static void run_busy(struct sim_call *call)
{
    const struct sim_background background = {
        .share = sim_read_share(call, call->words[0]),
        .vary = sim_read_share(call, sim_option(call, "vary", "0")),
        .stall = sim_read_share(call, sim_option(call, "stall", "0")),
    };

    if (call->error == NULL)
        sim_traffic_set_background(call->fabric, background);
}

static void run_errors(struct sim_call *call)
{
    const enum sim_counter counter = sim_read_counter(call, call->words[1]);
    const double per_second = sim_read_amount(call, call->words[2]) / sim_counter_unit(counter);
    const unsigned vl = sim_read_vl(call, 0);
    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports)
        sim_count_steadily(port, counter, vl, per_second, call->fabric->now);
}

static void run_quiet(struct sim_call *call)
{
    sim_traffic_end_all(call->fabric);
}

static void run_overhead(struct sim_call *call)
{
    const bool on = sim_read_choice(call, call->words[0], "off|on") == 1;

    if (call->error == NULL)
        call->fabric->counts_overhead = on;
}

static void run_add_or_set(struct sim_call *call)
{
    const bool adds = strcmp(call->verb, "add") == 0;
    const enum sim_counter counter = sim_read_counter(call, call->words[1]);
    const uint64_t number = sim_read_number(call, call->words[2], 0, UINT64_MAX);
    const unsigned vl = sim_read_vl(call, adds ? 0 : SIM_ALL_VLS);
    const unsigned unit = sim_counter_unit(counter);

    if (number % unit != 0)
        sim_refuse(call, "data moves in words of %u bytes", unit);

    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports) {
        if (adds)
            sim_count(port, counter, vl, number / unit);
        else
            sim_registers_set(port, counter, vl, number / unit, call->fabric->now);
    }
}

static void run_clear(struct sim_call *call)
{
    const uint64_t counters = sim_read_counters(call, 1);
    g_autoptr(GPtrArray) ports = sim_read_ports(call, call->words[0]);

    FOR_EACH_ELEMENT (struct sim_port, port, ports)
        sim_registers_clear_banks(port, counters, call->fabric->now);
}

const struct sim_command sim_traffic_commands[] = {
    {"flow", run_flow, 3, 3, "PORT PORT SPEED [size=BYTES] [vl=N]", OPTIONS_AS_SHOWN},
    {"traffic", run_traffic, 2, 2, "PORTS SPEED [size=BYTES] [vl=N] [multicast=SHARE]", OPTIONS_AS_SHOWN},
    {"stall", run_stall, 2, 2, "PORTS SHARE [vl=N]", OPTIONS_AS_SHOWN},
    {"busy", run_busy, 1, 1, "SHARE [vary=SHARE] [stall=SHARE]", OPTIONS_AS_SHOWN},
    {"errors", run_errors, 3, 3, "PORTS COUNTER PER_SECOND [vl=N]", OPTIONS_AS_SHOWN},
    {"quiet", run_quiet, 0, 0, "", OPTIONS_AS_SHOWN},
    {"overhead", run_overhead, 1, 1, "on|off", OPTIONS_AS_SHOWN},
    {"add", run_add_or_set, 3, 3, "PORTS COUNTER N [vl=N]", OPTIONS_AS_SHOWN},
    {"set", run_add_or_set, 3, 3, "PORTS COUNTER N [vl=N]", OPTIONS_AS_SHOWN},
    {"clear", run_clear, 1, MANY, "PORTS [COUNTER...]", OPTIONS_AS_SHOWN},
    {0},
};
