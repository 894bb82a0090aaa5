/* Commands that add to the fabric, and those for the stand-in manager. */
#include "sim/core/call.h"
#include "sim/core/generate.h"
#include "sim/core/links.h"
#include "sim/core/manager.h"

static bool read_managed(struct sim_call *call, unsigned index)
{
    if (index >= call->count)
        return true;
    sim_read_choice(call, call->words[index], "unconfigured");
    return false;
}

static struct sim_placement read_placement(struct sim_call *call, unsigned index)
{
    return (struct sim_placement){sim_option(call, "subnet", NULL), read_managed(call, index)};
}

static void run_load(struct sim_call *call)
{
    const struct sim_placement placement = read_placement(call, 1);

    if (call->error == NULL)
        sim_add_file(call->fabric, call->words[0], placement, &call->error);
}

static unsigned read_size(struct sim_call *call, const char *key, const char *otherwise, unsigned least)
{
    const char *word = sim_option(call, key, otherwise);

    if (word != NULL)
        return (unsigned)sim_read_number(call, word, least, SIM_MAX_NODE_PORTS);
    sim_refuse(call, "%s= is missing", key);
    return least;
}

static void run_fattree(struct sim_call *call)
{
    const struct sim_placement placement = read_placement(call, 0);
    const struct sim_tree tree = {
        .pods = read_size(call, "pods", "1", 1),
        .leaves = read_size(call, "leaves", NULL, 1),
        .spines = read_size(call, "spines", NULL, 0),
        .hosts = read_size(call, "hosts", NULL, 1),
        .cores = read_size(call, "cores", "0", 0),
        .trunk = read_size(call, "trunk", "1", 1),
        .spare = read_size(call, "spare", "0", 0),
        .rate = sim_read_rate(call, sim_option(call, "rate", "4xHDR")),
    };

    if (call->error == NULL)
        sim_add_tree(call->fabric, &tree, placement, &call->error);
}

static void run_subnet(struct sim_call *call)
{
    const bool managed = read_managed(call, 1);

    if (call->error == NULL)
        sim_subnet_enter(call->fabric, call->words[0], managed);
}

static void run_node(struct sim_call *call)
{
    struct sim_fabric *fabric = call->fabric;
    const enum sim_type type = SIM_ADAPTER + sim_read_choice(call, call->verb, "adapter|switch|router");
    const uint64_t ports =
        sim_read_number(call, call->count > 1 ? call->words[1] : "1", 1, SIM_MAX_NODE_PORTS);
    const uint64_t guid = sim_read_number(call, sim_option(call, "guid", "0"), 0, UINT64_MAX);
    const struct sim_demand demand = {type == SIM_SWITCH, type == SIM_SWITCH ? 1 : ports, ports};

    sim_apply_settings(call, NULL);
    if (call->error != NULL || !sim_has_room(fabric, fabric->current, demand, &call->error))
        return;
    if (fabric->current == NULL)
        sim_subnet_enter(fabric, NULL, true);
    sim_apply_settings(call, sim_node_new(fabric, type, (unsigned)ports, guid, call->words[0]));
}

static bool in_one_subnet(struct sim_call *call, const struct sim_port *one, const struct sim_port *other)
{
    return call->error == NULL && (one->node->subnet == other->node->subnet ||
                                   sim_refuse(call, "the ports are in different subnets"));
}

static struct sim_port *read_free_port(struct sim_call *call, const char *word)
{
    struct sim_port *port = sim_read_port(call, word);

    if (port != NULL && (port->number == 0 || port->peer != NULL))
        sim_refuse(call, "'%s' is not a free port", word);
    return port;
}

static void run_cable(struct sim_call *call)
{
    struct sim_port *one = read_free_port(call, call->words[0]);
    struct sim_port *other = read_free_port(call, call->words[1]);
    const struct sim_rate rate = call->count > 2 ? sim_read_rate(call, call->words[2]) : SIM_DEFAULT_RATE;

    if (one == other)
        sim_refuse(call, "a cable needs two ports");
    if (in_one_subnet(call, one, other))
        sim_cable_lay(call->fabric, one, other, rate);
}

static void run_move(struct sim_call *call)
{
    struct sim_port *from = sim_read_port(call, call->words[0]);
    struct sim_port *to = read_free_port(call, call->words[1]);

    if (!in_one_subnet(call, from, to))
        return;

    struct sim_port *far = from->peer;

    if (far == NULL) {
        sim_refuse(call, "'%s' has no cable", call->words[0]);
        return;
    }

    const struct sim_rate supported = far->supported;

    sim_cable_remove(call->fabric, from);
    sim_cable_lay(call->fabric, to, far, far->rate);
    sim_port_support(far, supported);
}

static struct sim_subnet *current_subnet(struct sim_call *call)
{
    if (call->fabric->current == NULL)
        sim_refuse(call, "there is no subnet yet");
    return call->fabric->current;
}

static void run_manager(struct sim_call *call)
{
    const bool starts = sim_read_choice(call, call->words[0], "stop|start") == 1;
    struct sim_port *port = call->count > 1 ? sim_read_port(call, call->words[1]) : NULL;
    struct sim_subnet *subnet = port != NULL ? port->node->subnet : current_subnet(call);

    if (call->error != NULL)
        return;
    if (starts)
        sim_manager_start(subnet, port);
    else
        subnet->managed = false;
}

static void run_lid(struct sim_call *call)
{
    const struct sim_port *port = sim_read_port(call, call->words[0]);
    const uint16_t lid = (uint16_t)sim_read_number(call, call->words[1], 1, WIRE_LID_LIMIT - 1);

    if (call->count > 2)
        sim_read_choice(call, call->words[2], "force");
    if (call->error != NULL || sim_end_port(port)->lid == lid)
        return;

    const struct sim_port *holder = port->node->subnet->holders[lid];

    if (holder == NULL || holder == sim_end_port(port))
        sim_lid_change(sim_end_port(port), lid);
    else if (call->count > 2)
        sim_end_port(port)->lid = lid; /* behind the manager's back */
    else
        sim_refuse(call, "LID %u is taken", lid);
}

static void run_swaplids(struct sim_call *call)
{
    const struct sim_port *one = sim_read_port(call, call->words[0]);
    const struct sim_port *other = sim_read_port(call, call->words[1]);

    if (in_one_subnet(call, one, other))
        sim_lids_swap(sim_end_port(one), sim_end_port(other));
}

static void run_reassign(struct sim_call *call)
{
    if (current_subnet(call) != NULL)
        sim_lids_shuffle(call->fabric, call->fabric->current);
}

const struct sim_command sim_build_commands[] = {
    {"load", run_load, 1, 2, "FILE [subnet=NAME] [unconfigured]", OPTIONS_AS_SHOWN},
    {"fattree", run_fattree, 0, 1,
     "leaves=N spines=N hosts=N [pods=N] [cores=N] [trunk=N] [spare=N] [rate=RATE] [subnet=NAME] "
     "[unconfigured]",
     OPTIONS_AS_SHOWN},
    {"subnet", run_subnet, 1, 2, "NAME [unconfigured]", OPTIONS_AS_SHOWN},
    {"switch", run_node, 2, 2, "NAME PORTS [guid=N] [SETTING...]", OPTIONS_ANY},
    {"adapter", run_node, 1, 2, "NAME [PORTS] [guid=N] [SETTING...]", OPTIONS_ANY},
    {"router", run_node, 1, 2, "NAME [PORTS] [guid=N] [SETTING...]", OPTIONS_ANY},
    {"cable", run_cable, 2, 3, "PORT PORT [RATE]", OPTIONS_AS_SHOWN},
    {"move", run_move, 2, 2, "PORT PORT", OPTIONS_AS_SHOWN},
    {"manager", run_manager, 1, 2, "stop|start [PORT]", OPTIONS_AS_SHOWN},
    {"lid", run_lid, 2, 3, "PORT N [force]", OPTIONS_AS_SHOWN},
    {"swaplids", run_swaplids, 2, 2, "PORT PORT", OPTIONS_AS_SHOWN},
    {"reassign", run_reassign, 0, 0, "", OPTIONS_AS_SHOWN},
    {0},
};
