/* Hosts: which adapters their programs see. */
#include "sim/core/call.h"
#include "sim/core/links.h"
#include "sim/core/portinfo.h"

#define MAX_ADAPTERS 32
#define ETHERNET_GUID UINT64_C(0x0002c9ffee000000)

struct adapter {
    struct sim_node *node; /* NULL for an Ethernet one */
    char name[20];
    unsigned position;
    bool split, root_only;
};

static struct sim_node *default_node(const struct sim_fabric *fabric)
{
    if (fabric->origin != NULL)
        return fabric->origin;
    FOR_EACH_ELEMENT (struct sim_node, node, fabric->nodes)
        if (node->type == SIM_ADAPTER)
            return node;
    return fabric->nodes->len > 0 ? fabric->nodes->pdata[0] : NULL;
}

bool sim_is_on_default_host(const struct sim_fabric *fabric, const struct sim_node *node)
{
    const GArray *adapters = g_hash_table_lookup(fabric->hosts, "default");

    if (adapters == NULL)
        return node == default_node(fabric);
    for (unsigned i = 0; i < adapters->len; i++)
        if (g_array_index(adapters, struct adapter, i).node == node)
            return true;
    return false;
}

static struct sim_local_port describe_ethernet(const struct adapter *adapter)
{
    const uint64_t guid = ETHERNET_GUID + adapter->position;

    return (struct sim_local_port){
        .number = 1,
        .link_layer = "Ethernet",
        .node_type = SIM_ADAPTER,
        .node_guid = guid,
        .system_guid = guid,
        .port_guid = guid,
        .state = SIM_ACTIVE,
        .physical_state = 5,
        .rate = 100,
        .pkeys = {0xffff},
        .pkey_count = 1,
        .has_gsi = true,
    };
}

static struct sim_local_port describe(struct sim_port *port)
{
    struct sim_local_port local = {
        .port = port,
        .number = port->number,
        .link_layer = "InfiniBand",
        .node_type = port->node->type,
        .node_guid = port->node->guid,
        .system_guid = port->node->system_guid,
        .port_guid = port->guid,
        .prefix = wire_get(port->info, PORTINFO_PREFIX),
        .lid = port->lid,
        .lmc = port->lmc,
        .sm_lid = (unsigned)wire_get(port->info, PORTINFO_SM_LID),
        .sm_sl = (unsigned)wire_get(port->info, PORTINFO_SM_SL),
        .state = port->state,
        .physical_state = sim_port_physical_state(port),
        .rate = sim_rate_nominal(port->rate),
        .capabilities = sim_port_capabilities(port),
        .pkey_count = SIM_MAX_PKEYS,
        .has_smi = true,
        .has_gsi = true,
        .generation = port->node->generation,
    };

    for (unsigned i = 0; i < SIM_MAX_PKEYS; i++)
        local.pkeys[i] = sim_pkey(port, i);
    return local;
}

/* Adds the adapter's only device, or one half of a split one. */
static void list_device(GArray *ports, const struct adapter *adapter, bool smi_half)
{
    const struct sim_node *node = adapter->node;
    const unsigned count = node != NULL && node->type != SIM_SWITCH ? node->port_count : 1;

    for (unsigned number = 1; number <= count; number++) {
        struct sim_local_port local =
            node != NULL ? describe(sim_end_port(&node->ports[number])) : describe_ethernet(adapter);

        g_strlcpy(local.adapter, adapter->name, sizeof local.adapter);
        local.root_only = adapter->root_only;
        if (smi_half) {
            g_snprintf(local.adapter, sizeof local.adapter, "smi%u", adapter->position);
            local.has_gsi = false;
        } else if (adapter->split) {
            local.capabilities |= SIM_CAP_IS_SM_DISABLED;
            local.has_smi = false;
        }
        g_array_append_val(ports, local);
    }
}

static void list_adapter(GArray *ports, const struct adapter *adapter)
{
    if (adapter->node != NULL && adapter->node->vanished)
        return;
    list_device(ports, adapter, false);
    if (adapter->split)
        list_device(ports, adapter, true);
}

GArray *sim_fabric_local_ports(struct sim_fabric *fabric, const char *host, GError **error)
{
    const GArray *adapters = g_hash_table_lookup(fabric->hosts, host != NULL ? host : "default");
    g_autoptr(GArray) ports = g_array_new(false, false, sizeof(struct sim_local_port));

    if (adapters != NULL) {
        for (unsigned i = 0; i < adapters->len; i++)
            list_adapter(ports, &g_array_index(adapters, struct adapter, i));
        return g_steal_pointer(&ports);
    }

    struct sim_node *node = host != NULL ? sim_node_find(fabric, host, error) : default_node(fabric);

    if (node != NULL)
        list_adapter(ports, &(struct adapter){.node = node, .name = "mlx5_0"});
    return node != NULL || host == NULL ? g_steal_pointer(&ports) : NULL;
}

static void read_flag(struct sim_call *call, const char *flag, struct adapter *adapter)
{
    if (g_str_has_prefix(flag, "name=")) {
        if (g_strlcpy(adapter->name, flag + strlen("name="), sizeof adapter->name) >= sizeof adapter->name)
            sim_refuse(call, "a device's name holds at most %zu bytes", sizeof adapter->name - 1);
    } else if (strcmp(flag, "opa") == 0) {
        g_snprintf(adapter->name, sizeof adapter->name, "hfi1_%u", adapter->position);
    } else if (strcmp(flag, "split") == 0 && adapter->node != NULL) {
        adapter->split = true;
    } else if (strcmp(flag, "root") == 0) {
        adapter->root_only = true;
    } else {
        sim_refuse(call, "'%s' is not a flag for this adapter", flag);
    }
}

static void run_host(struct sim_call *call)
{
    g_autoptr(GArray) adapters = g_array_new(false, false, sizeof(struct adapter));

    for (unsigned i = 1; i < call->count; i++) {
        g_auto(GStrv) parts = g_strsplit(call->words[i], ",", -1);
        struct adapter adapter = {.position = i - 1};

        g_snprintf(adapter.name, sizeof adapter.name, "mlx5_%u", adapter.position);
        if (g_strcmp0(parts[0], "ethernet") != 0)
            adapter.node = sim_read_node(call, parts[0] != NULL ? parts[0] : "");
        for (unsigned flag = 1; flag < g_strv_length(parts); flag++)
            read_flag(call, parts[flag], &adapter);
        g_array_append_val(adapters, adapter);
    }
    if (call->error == NULL)
        g_hash_table_insert(call->fabric->hosts, g_strdup(call->words[0]), g_steal_pointer(&adapters));
}

static void run_presence(struct sim_call *call)
{
    struct sim_node *node = sim_read_node(call, call->words[0]);
    const bool vanishes = strcmp(call->verb, "vanish") == 0;

    if (node == NULL || node->vanished == vanishes)
        return;
    node->vanished = vanishes;
    node->generation += vanishes;
    sim_node_power(call->fabric, node, !vanishes);
}

const struct sim_command sim_host_commands[] = {
    {"host", run_host, 1, 1 + MAX_ADAPTERS, "NAME ADAPTER...", OPTIONS_ARE_WORDS},
    {"vanish", run_presence, 1, 1, "NODE", OPTIONS_AS_SHOWN},
    {"return", run_presence, 1, 1, "NODE", OPTIONS_AS_SHOWN},
    {0},
};
