#include "sim/core/model.h"

#include "sim/core/pma.h"
#include "sim/core/portinfo.h"
#include "sim/core/routing.h"

#define GUID_STEP 0x10
#define MELLANOX 0x2c9
#define QUANTUM 0xd2f0
#define QUANTUM_2 0xd2f2
#define QUANTUM_3 0xd2f4
#define CONNECTX_6 0x101b

struct sim_subnet *sim_subnet_find(const struct sim_fabric *fabric, const char *name)
{
    FOR_EACH_ELEMENT (struct sim_subnet, subnet, fabric->subnets)
        if (g_strcmp0(subnet->name, name) == 0)
            return subnet;
    return NULL;
}

struct sim_subnet *sim_subnet_enter(struct sim_fabric *fabric, const char *name, bool managed)
{
    struct sim_subnet *subnet = sim_subnet_find(fabric, name);

    if (subnet == NULL) {
        subnet = g_new0(struct sim_subnet, 1);
        subnet->name = name != NULL ? g_strdup(name) : g_strdup_printf("ib%u", fabric->subnets->len);
        subnet->nodes = g_ptr_array_new();
        subnet->switches = g_ptr_array_new();
        subnet->managed = managed;
        subnet->started = fabric->now;
        subnet->lowest_free_lid = 1;
        g_ptr_array_add(fabric->subnets, subnet);
    }
    fabric->current = subnet;
    return subnet;
}

void sim_subnet_free(void *subnet)
{
    struct sim_subnet *self = subnet;

    sim_graph_free(self->graph);
    g_ptr_array_unref(self->nodes);
    g_ptr_array_unref(self->switches);
    g_free(self->name);
    g_free(self);
}

bool sim_has_room(const struct sim_fabric *fabric, const struct sim_subnet *subnet, struct sim_demand demand,
                  GError **error)
{
    if (demand.end_ports + (subnet != NULL ? subnet->end_ports : 0) >= WIRE_LID_LIMIT)
        return fail(error, ERROR_FULL, "a subnet holds at most %d LIDs", WIRE_LID_LIMIT - 1);
    if (demand.switches + (subnet != NULL ? subnet->switches->len : 0) > SIM_MAX_SWITCHES)
        return fail(error, ERROR_FULL, "a subnet holds at most %d switches", SIM_MAX_SWITCHES);
    if (demand.ports + fabric->port_count > SIM_MAX_FABRIC_PORTS)
        return fail(error, ERROR_FULL, "the fabric holds at most %d ports", SIM_MAX_FABRIC_PORTS);
    return true;
}

static uint64_t next_guid(struct sim_fabric *fabric)
{
    do
        fabric->last_guid += GUID_STEP;
    while (g_hash_table_contains(fabric->by_guid, &fabric->last_guid));
    return fabric->last_guid;
}

static void add_ports(struct sim_node *node, unsigned count)
{
    node->port_count = (uint8_t)count;
    node->ports = g_new0(struct sim_port, count + 1);
    for (unsigned number = 0; number <= count; number++) {
        struct sim_port *port = &node->ports[number];

        port->node = node;
        port->number = (uint8_t)number;
        port->guid = node->guid + (node->type == SIM_SWITCH ? 0 : number);
        port->state = number == 0 ? SIM_INIT : SIM_DOWN;
        port->rate = port->supported = (struct sim_rate){4, SIM_SDR};
        sim_portinfo_init(port);
    }
}

static void join_subnet(struct sim_node *node, struct sim_subnet *subnet)
{
    node->subnet = subnet;
    g_ptr_array_add(subnet->nodes, node);
    subnet->end_ports += node->type == SIM_SWITCH ? 1 : node->port_count;
    if (node->type == SIM_SWITCH) {
        node->switch_index = subnet->switches->len;
        g_ptr_array_add(subnet->switches, node);
        subnet->stale = true;
    }
}

struct sim_node *sim_node_new(struct sim_fabric *fabric, enum sim_type type, unsigned ports, uint64_t guid,
                              const char *description)
{
    struct sim_node *node = g_new0(struct sim_node, 1);

    node->type = type;
    node->guid = node->system_guid = guid != 0 ? guid : next_guid(fabric);
    node->vendor = MELLANOX;
    node->enhanced_port0 = true;
    sim_node_set_device(node, type == SIM_SWITCH ? QUANTUM : CONNECTX_6);
    sim_pma_set_profile(node, PROFILE_MODERN);
    sim_node_rename(fabric, node, description);
    add_ports(node, ports);
    join_subnet(node, fabric->current);
    fabric->port_count += ports;
    g_ptr_array_add(fabric->nodes, node);
    if (!g_hash_table_contains(fabric->by_guid, &node->guid))
        g_hash_table_insert(fabric->by_guid, &node->guid, node);
    return node;
}

void sim_node_free(void *node)
{
    struct sim_node *self = node;

    for (unsigned number = 0; number <= self->port_count; number++) {
        g_free(self->ports[number].meters);
        g_free(self->ports[number].baselines);
        g_free(self->ports[number].load);
        g_free(self->ports[number].pkeys);
    }
    g_clear_pointer(&self->blocks, g_hash_table_unref);
    g_free(self->ports);
    g_free(self->routes);
    g_free(self);
}

void sim_node_rename(struct sim_fabric *fabric, struct sim_node *node, const char *description)
{
    memset(node->description, 0, sizeof node->description);
    g_strlcpy(node->description, description, sizeof node->description);
    g_clear_pointer(&fabric->by_name, g_hash_table_unref);
}

bool sim_node_is_quantum(const struct sim_node *node)
{
    return node->device == QUANTUM || node->device == QUANTUM_2 || node->device == QUANTUM_3;
}

void sim_node_set_device(struct sim_node *node, uint16_t device)
{
    node->device = device;
    node->tick = sim_node_is_quantum(node) ? 7 : 31;
}

/* A name that several nodes share maps to NULL. A whole description wins over first words. */
static GHashTable *index_names(const struct sim_fabric *fabric)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) whole = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH_ELEMENT (struct sim_node, node, fabric->nodes) {
        char *word = g_strndup(node->description, strcspn(node->description, " "));

        g_hash_table_insert(names, word, g_hash_table_contains(names, word) ? NULL : node);
    }
    FOR_EACH_ELEMENT (struct sim_node, node, fabric->nodes)
        g_hash_table_insert(names, g_strdup(node->description),
                            g_hash_table_add(whole, node->description) ? node : NULL);
    return names;
}

static struct sim_node *find_by_guid(const struct sim_fabric *fabric, const char *name)
{
    guint64 guid = 0;

    if (strlen(name) < 3 || (name[1] != '-' && name[1] != 'x') ||
        !g_ascii_string_to_unsigned(name + 2, 16, 1, UINT64_MAX, &guid, NULL))
        return NULL;
    return g_hash_table_lookup(fabric->by_guid, &guid);
}

struct sim_node *sim_node_find(struct sim_fabric *fabric, const char *name, GError **error)
{
    void *node = find_by_guid(fabric, name);

    if (node != NULL)
        return node;
    if (fabric->by_name == NULL)
        fabric->by_name = index_names(fabric);
    if (!g_hash_table_lookup_extended(fabric->by_name, name, NULL, &node))
        fail(error, ERROR_NOT_FOUND, "no node is called '%s'", name);
    else if (node == NULL)
        fail(error, ERROR_INVALID, "several nodes are called '%s'", name);
    return node;
}

struct sim_port *sim_node_main_port(const struct sim_node *node)
{
    if (node->type == SIM_SWITCH)
        return &node->ports[0];
    FOR_EACH_PORT (port, node)
        if (port->peer != NULL)
            return port;
    return &node->ports[1];
}

uint16_t *sim_port_pkeys(struct sim_port *port)
{
    if (port->pkeys == NULL) {
        port->pkeys = g_new0(uint16_t, SIM_MAX_PKEYS);
        port->pkeys[0] = 0xffff;
    }
    return port->pkeys;
}

void sim_node_grow_routes(struct sim_node *node, uint32_t count)
{
    count = (count + 63) / 64 * 64;
    if (count <= node->route_count)
        return;
    node->routes = g_realloc(node->routes, count);
    memset(node->routes + node->route_count, WIRE_NO_ROUTE, count - node->route_count);
    node->route_count = count;
}
