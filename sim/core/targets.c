/* Readers of the words that name nodes and ports. */
#include "sim/core/call.h"

#include <math.h>

struct sim_node *sim_read_node(struct sim_call *call, const char *word)
{
    return sim_node_find(call->fabric, word, sim_error(call));
}

/* Where ":3" or "[3]" starts, or NULL. A node's name may itself end like that. */
static const char *port_suffix(struct sim_call *call, const char *word)
{
    const bool bracketed = g_str_has_suffix(word, "]");
    const char *suffix = strrchr(word, bracketed ? '[' : ':');
    const size_t digits = suffix != NULL ? strspn(suffix + 1, "0123456789") : 0;

    if (digits == 0 || strcmp(suffix + 1 + digits, bracketed ? "]" : "") != 0)
        return NULL;
    return sim_node_find(call->fabric, word, NULL) == NULL ? suffix : NULL;
}

bool sim_names_a_port(struct sim_call *call, const char *word)
{
    return port_suffix(call, word) != NULL;
}

struct sim_port *sim_read_port(struct sim_call *call, const char *word)
{
    const char *suffix = port_suffix(call, word);
    g_autofree char *name = suffix != NULL ? g_strndup(word, (size_t)(suffix - word)) : g_strdup(word);
    const struct sim_node *node = sim_read_node(call, name);

    if (node == NULL)
        return NULL;
    if (suffix == NULL)
        return sim_node_main_port(node);

    const uint64_t number = g_ascii_strtoull(suffix + 1, NULL, 10);

    if (number <= node->port_count && (number > 0 || node->type == SIM_SWITCH))
        return &node->ports[number];
    sim_refuse(call, "'%s' has no port %" G_GUINT64_FORMAT, name, number);
    return NULL;
}

static int compare_by_lot(const void *one, const void *other, void *fabric)
{
    const uint32_t seed = ((const struct sim_fabric *)fabric)->seed;
    const uint64_t first = sim_hash((*(struct sim_node *const *)one)->guid ^ sim_hash(seed));
    const uint64_t second = sim_hash((*(struct sim_node *const *)other)->guid ^ sim_hash(seed));

    return (first > second) - (first < second);
}

/* The same share always gives the same adapters, so that a second command can undo the first. */
static void draw_adapters(struct sim_fabric *fabric, double share, GPtrArray *nodes)
{
    unsigned adapters = 0;

    FOR_EACH_ELEMENT (struct sim_node, node, fabric->nodes) {
        const struct sim_port *manager = node->subnet->manager;

        if (node->type != SIM_ADAPTER)
            continue;
        adapters++;
        if (!sim_is_on_default_host(fabric, node) && (manager == NULL || manager->node != node) &&
            !sim_node_main_port(node)->is_sm)
            g_ptr_array_add(nodes, node);
    }
    g_ptr_array_sort_with_data(nodes, compare_by_lot, fabric);
    g_ptr_array_set_size(nodes, (int)MIN(lround(share * adapters), nodes->len));
}

GPtrArray *sim_read_nodes(struct sim_call *call, const char *word)
{
    GPtrArray *nodes = g_ptr_array_new();
    const bool switches = strcmp(word, "switches") == 0;
    const bool all = strcmp(word, "all") == 0;

    if (all || switches || strcmp(word, "adapters") == 0) {
        FOR_EACH_ELEMENT (struct sim_node, node, call->fabric->nodes)
            if (all || node->type == (switches ? SIM_SWITCH : SIM_ADAPTER))
                g_ptr_array_add(nodes, node);
    } else if (g_str_has_suffix(word, "%")) {
        draw_adapters(call->fabric, sim_read_share(call, word), nodes);
    } else {
        g_ptr_array_add(nodes, sim_read_node(call, word));
    }
    if (call->error != NULL)
        g_ptr_array_set_size(nodes, 0);
    return nodes;
}

GPtrArray *sim_read_ports(struct sim_call *call, const char *word)
{
    GPtrArray *ports = g_ptr_array_new();

    if (sim_names_a_port(call, word)) {
        struct sim_port *port = sim_read_port(call, word);

        if (call->error == NULL)
            g_ptr_array_add(ports, port);
        return ports;
    }

    g_autoptr(GPtrArray) nodes = sim_read_nodes(call, word);

    FOR_EACH_ELEMENT (struct sim_node, node, nodes)
        FOR_EACH_PORT (port, node)
            if (port->was_cabled)
                g_ptr_array_add(ports, port);
    return ports;
}

GPtrArray *sim_read_links(struct sim_call *call, const char *word)
{
    g_autoptr(GPtrArray) ports = sim_read_ports(call, word);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    GPtrArray *links = g_ptr_array_new();

    FOR_EACH_ELEMENT (struct sim_port, port, ports) {
        if (port->peer != NULL && !g_hash_table_contains(taken, port->peer)) {
            g_hash_table_add(taken, port);
            g_ptr_array_add(links, port);
        }
    }
    if (links->len == 0 && sim_names_a_port(call, word))
        sim_refuse(call, "'%s' has no cable", word);
    return links;
}
