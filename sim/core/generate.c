#include "sim/core/generate.h"

#include "base/guid.h"
#include "sim/core/links.h"
#include "sim/core/manager.h"
#include "sim/core/topofile.h"

static bool enter(struct sim_fabric *fabric, struct sim_placement placement, struct sim_demand demand,
                  GError **error)
{
    if (!sim_has_room(fabric, sim_subnet_find(fabric, placement.subnet), demand, error))
        return false;
    sim_subnet_enter(fabric, placement.subnet, placement.managed)->stale = true;
    return true;
}

/* Returns the index of the first. */
static unsigned add_switches(struct sim_fabric *fabric, unsigned count, unsigned ports, const char *stem,
                             unsigned *named)
{
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s%02u", stem, ++*named);

        sim_node_new(fabric, SIM_SWITCH, ports, 0, name);
    }
    return fabric->nodes->len - count;
}

static struct sim_port *port_at(const struct sim_fabric *fabric, unsigned node, unsigned number)
{
    return &((struct sim_node *)fabric->nodes->pdata[node])->ports[number];
}

static void add_pod(struct sim_fabric *fabric, const struct sim_tree *tree, unsigned pod, unsigned first_host,
                    unsigned first_core)
{
    const unsigned uplinks = tree->cores * tree->trunk;
    const unsigned first_spine =
        add_switches(fabric, tree->spines, tree->leaves + uplinks, "spine", &fabric->tree_spines);
    const unsigned first_leaf = add_switches(fabric, tree->leaves, tree->hosts + tree->spines + tree->spare,
                                             "leaf", &fabric->tree_leaves);

    for (unsigned spine = 0; spine < tree->spines; spine++)
        for (unsigned n = 0; n < uplinks; n++)
            sim_cable_lay(fabric, port_at(fabric, first_spine + spine, tree->leaves + n + 1),
                          port_at(fabric, first_core + spine * tree->cores + n / tree->trunk,
                                  pod * tree->trunk + n % tree->trunk + 1),
                          tree->rate);
    for (unsigned leaf = 0; leaf < tree->leaves; leaf++) {
        for (unsigned n = 0; n < tree->hosts; n++)
            sim_cable_lay(fabric, port_at(fabric, first_leaf + leaf, n + 1),
                          port_at(fabric, first_host + (pod * tree->leaves + leaf) * tree->hosts + n, 1),
                          tree->rate);
        for (unsigned n = 0; n < tree->spines; n++)
            sim_cable_lay(fabric, port_at(fabric, first_leaf + leaf, tree->hosts + n + 1),
                          port_at(fabric, first_spine + n, leaf + 1), tree->rate);
    }
}

bool sim_add_tree(struct sim_fabric *fabric, const struct sim_tree *tree, struct sim_placement placement,
                  GError **error)
{
    const unsigned leaf_ports = tree->hosts + tree->spines + tree->spare;
    const unsigned spine_ports = tree->leaves + tree->cores * tree->trunk;
    const unsigned core_ports = tree->pods * tree->trunk;
    const unsigned hosts = tree->pods * tree->leaves * tree->hosts;
    const unsigned cores = tree->spines * tree->cores;
    const unsigned switches = tree->pods * (tree->leaves + tree->spines) + cores;
    const unsigned first_host = fabric->nodes->len;

    if (MAX(MAX(leaf_ports, spine_ports), core_ports) > SIM_MAX_NODE_PORTS)
        return fail(error, ERROR_FULL, "a switch has at most %d ports", SIM_MAX_NODE_PORTS);
    if ((tree->pods > 1 && cores == 0) || (tree->leaves > 1 && tree->spines == 0))
        return fail(error, ERROR_INVALID, "several leaves need spines, and several pods need cores");

    const unsigned ports =
        hosts + tree->pods * (tree->leaves * leaf_ports + tree->spines * spine_ports) + cores * core_ports;

    if (!enter(fabric, placement, (struct sim_demand){switches, switches + hosts, ports}, error))
        return false;
    for (unsigned i = 0; i < hosts; i++) {
        g_autofree char *name = g_strdup_printf("node%03u HCA-1", ++fabric->tree_hosts);

        sim_node_new(fabric, SIM_ADAPTER, 1, 0, name);
    }

    const unsigned first_core = add_switches(fabric, cores, core_ports, "core", &fabric->tree_cores);

    for (unsigned pod = 0; pod < tree->pods; pod++)
        add_pod(fabric, tree, pod, first_host, first_core);
    return true;
}

static bool check_file(const struct sim_fabric *fabric, const struct topofile *file, const char *path,
                       struct sim_demand *demand, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(guid_hash, g_int64_equal);
    struct sim_rate rate;

    for (unsigned i = 0; i < file->nodes->len; i++) {
        struct topofile_node *node = &g_array_index(file->nodes, struct topofile_node, i);

        if (node->guid != 0 &&
            (!g_hash_table_add(seen, &node->guid) || g_hash_table_contains(fabric->by_guid, &node->guid)))
            return fail(error, ERROR_INVALID, "%s: GUID 0x%016" G_GINT64_MODIFIER "x is taken", path,
                        node->guid);
        demand->switches += node->type == TOPOFILE_SWITCH;
        demand->end_ports += node->type == TOPOFILE_SWITCH ? 1 : node->port_count;
        demand->ports += node->port_count;
    }
    for (unsigned i = 0; i < file->cables->len; i++) {
        const struct topofile_cable *cable = &g_array_index(file->cables, struct topofile_cable, i);

        if (cable->rate[0] != '\0' && !sim_rate_parse(cable->rate, &rate))
            return fail(error, ERROR_INVALID, "%s:%u: '%s' is not a rate", path, cable->line, cable->rate);
    }
    return true;
}

static void keep_lid(struct sim_port *port, uint16_t lid)
{
    if (sim_lid_reserve(port, lid))
        port->assigned_lid = lid;
}

static void add_node(struct sim_fabric *fabric, const struct topofile_node *read)
{
    struct sim_node *node =
        sim_node_new(fabric, (enum sim_type)read->type, read->port_count, read->guid, read->description);

    if (read->system_guid != 0)
        node->system_guid = read->system_guid;
    if (read->vendor != 0)
        node->vendor = read->vendor;
    if (read->device != 0)
        sim_node_set_device(node, read->device);
    node->enhanced_port0 = read->enhanced_port0;
    if (node->type == SIM_SWITCH)
        keep_lid(node->ports, read->lid);
}

static void add_cable(struct sim_fabric *fabric, const struct topofile_cable *cable, unsigned first_node)
{
    struct sim_rate rate = SIM_DEFAULT_RATE;
    struct sim_port *ports[2];

    for (unsigned i = 0; i < G_N_ELEMENTS(ports); i++) {
        ports[i] = port_at(fabric, first_node + cable->ends[i].node, cable->ends[i].port);
        if (!sim_is_end_port(ports[i]))
            continue;
        keep_lid(ports[i], cable->ends[i].lid);
        if (cable->ends[i].port_guid != 0)
            ports[i]->guid = cable->ends[i].port_guid;
    }
    sim_rate_parse(cable->rate, &rate);
    sim_cable_lay(fabric, ports[0], ports[1], rate);
}

bool sim_add_file(struct sim_fabric *fabric, const char *path, struct sim_placement placement, GError **error)
{
    struct topofile *file = topofile_read(path, error);
    const unsigned first_node = fabric->nodes->len;
    struct sim_demand demand = {0};

    if (file == NULL)
        return false;

    const bool fits =
        check_file(fabric, file, path, &demand, error) && enter(fabric, placement, demand, error);

    for (unsigned i = 0; fits && i < file->nodes->len; i++)
        add_node(fabric, &g_array_index(file->nodes, struct topofile_node, i));
    for (unsigned i = 0; fits && i < file->cables->len; i++)
        add_cable(fabric, &g_array_index(file->cables, struct topofile_cable, i), first_node);
    if (fits && first_node == 0)
        fabric->origin = g_hash_table_lookup(fabric->by_guid, &file->origin);
    topofile_free(file);
    return fits;
}
