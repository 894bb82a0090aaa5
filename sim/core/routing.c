#include "sim/core/routing.h"

#define UNREACHABLE UINT8_MAX

/* A switch's links to other switches, packed, as searches read little else. */
struct vertex {
    struct sim_node *node;
    unsigned degree;
    uint16_t *neighbours;
    uint8_t *exits;
};

struct sim_graph {
    unsigned size;
    struct vertex *vertices;
    uint8_t *distances; /* a row for each destination */
    uint16_t *queue;
};

/* A switch with the LIDs that leave the switched network there. */
struct destination {
    unsigned index, count;
    uint8_t *distances;
    uint16_t lids[2 * (SIM_MAX_NODE_PORTS + 1)];
    uint8_t exits[2 * (SIM_MAX_NODE_PORTS + 1)];
};

void sim_graph_free(struct sim_graph *graph)
{
    if (graph == NULL)
        return;
    for (unsigned i = 0; i < graph->size; i++) {
        g_free(graph->vertices[i].neighbours);
        g_free(graph->vertices[i].exits);
    }
    g_free(graph->vertices);
    g_free(graph->distances);
    g_free(graph->queue);
    g_free(graph);
}

static void find_neighbours(struct vertex *vertex)
{
    vertex->degree = 0;
    FOR_EACH_PORT (port, vertex->node) {
        if (port->state != SIM_DOWN && port->peer->node->type == SIM_SWITCH) {
            vertex->neighbours[vertex->degree] = (uint16_t)port->peer->node->switch_index;
            vertex->exits[vertex->degree++] = port->number;
        }
    }
}

static struct sim_graph *graph_new(const struct sim_subnet *subnet)
{
    struct sim_graph *graph = g_new0(struct sim_graph, 1);

    graph->size = subnet->switches->len;
    graph->vertices = g_new0(struct vertex, graph->size);
    graph->distances = g_malloc_n(graph->size, graph->size);
    graph->queue = g_new(uint16_t, graph->size);
    FOR_EACH_ELEMENT (struct sim_node, node, subnet->switches) {
        struct vertex *vertex = &graph->vertices[node->switch_index];

        vertex->node = node;
        vertex->neighbours = g_new(uint16_t, node->port_count);
        vertex->exits = g_new(uint8_t, node->port_count);
        find_neighbours(vertex);
    }
    return graph;
}

static void add_lids(struct destination *to, const struct sim_port *holder, uint8_t exit)
{
    const uint16_t lids[] = {holder->lid, holder->alias_lid};

    for (unsigned i = 0; i < G_N_ELEMENTS(lids); i++) {
        if (lids[i] != 0 && lids[i] <= holder->node->subnet->top_lid) {
            to->lids[to->count] = lids[i];
            to->exits[to->count++] = exit;
        }
    }
}

static uint8_t *distances_to(const struct sim_graph *graph, unsigned index)
{
    return graph->distances + (size_t)index * graph->size;
}

static void aim_at(const struct sim_graph *graph, unsigned index, struct destination *to)
{
    to->index = index;
    to->count = 0;
    to->distances = distances_to(graph, index);
}

static void describe(const struct sim_graph *graph, unsigned index, struct destination *to)
{
    const struct sim_node *node = graph->vertices[index].node;

    aim_at(graph, index, to);
    add_lids(to, node->ports, 0);
    FOR_EACH_PORT (port, node)
        if (port->state != SIM_DOWN && port->peer->node->type != SIM_SWITCH)
            add_lids(to, port->peer, port->number);
}

static void measure(const struct sim_graph *graph, const struct destination *to)
{
    uint8_t *distances = to->distances;
    uint16_t *queue = graph->queue;
    unsigned queued = 1;

    memset(distances, UNREACHABLE, graph->size);
    distances[to->index] = 0;
    queue[0] = (uint16_t)to->index;
    for (unsigned next = 0; next < queued && queued < graph->size; next++) {
        const struct vertex vertex = graph->vertices[queue[next]];
        const uint8_t further = (uint8_t)(distances[queue[next]] + 1);

        for (unsigned i = 0; i < vertex.degree && further < UNREACHABLE; i++) {
            if (distances[vertex.neighbours[i]] == UNREACHABLE) {
                distances[vertex.neighbours[i]] = further;
                queue[queued++] = vertex.neighbours[i];
            }
        }
    }
}

/* Fills in one switch's entries. Returns false if no neighbour is nearer to the destination. */
static bool route_from(const struct sim_graph *graph, unsigned index, const struct destination *to)
{
    const struct vertex vertex = graph->vertices[index];
    const uint8_t *distances = to->distances;
    const uint8_t own = distances[index];
    uint8_t *routes = vertex.node->routes;
    uint8_t nearer[SIM_MAX_NODE_PORTS + 1];
    unsigned count = 0;

    for (unsigned i = 0; i < vertex.degree; i++) {
        nearer[count] = vertex.exits[i];
        count += distances[vertex.neighbours[i]] < own;
    }
    for (unsigned i = 0; i < to->count; i++) {
        if (count > 0)
            routes[to->lids[i]] = nearer[(index + to->index + to->exits[i]) % count];
        else
            routes[to->lids[i]] = own == 0 ? to->exits[i] : WIRE_NO_ROUTE;
    }
    return count > 0;
}

static void route_from_all(const struct sim_graph *graph, const struct destination *to)
{
    for (unsigned index = 0; index < graph->size; index++)
        route_from(graph, index, to);
}

static void fit_tables(const struct sim_subnet *subnet)
{
    FOR_EACH_ELEMENT (struct sim_node, node, subnet->switches) {
        sim_node_grow_routes(node, subnet->top_lid + 1U);
        node->top_lid = subnet->top_lid;
    }
}

void sim_route_all(struct sim_subnet *subnet)
{
    struct destination to;

    sim_graph_free(subnet->graph);
    subnet->graph = graph_new(subnet);
    fit_tables(subnet);
    FOR_EACH_ELEMENT (struct sim_node, node, subnet->switches)
        memset(node->routes, WIRE_NO_ROUTE, node->route_count);
    for (unsigned index = 0; index < subnet->graph->size; index++) {
        describe(subnet->graph, index, &to);
        measure(subnet->graph, &to);
        route_from_all(subnet->graph, &to);
    }
}

void sim_route_switch_link(struct sim_subnet *subnet, const struct sim_port *end)
{
    const struct sim_graph *graph = subnet->graph;
    const unsigned one = end->node->switch_index;
    const unsigned other = end->peer->node->switch_index;
    struct destination to;

    fit_tables(subnet);
    find_neighbours(&graph->vertices[one]);
    find_neighbours(&graph->vertices[other]);
    for (unsigned index = 0; index < graph->size; index++) {
        const int gap = distances_to(graph, index)[one] - distances_to(graph, index)[other];

        if (gap == 0)
            continue;
        /* Distances stand unless the link is a short cut, or was the further end's last way. */
        describe(graph, index, &to);
        if (ABS(gap) > 1 || !route_from(graph, gap > 0 ? one : other, &to)) {
            measure(graph, &to);
            route_from_all(graph, &to);
        }
    }
}

void sim_route_forget(struct sim_subnet *subnet, uint16_t lid)
{
    FOR_EACH_ELEMENT (struct sim_node, node, subnet->switches)
        if (lid < node->route_count)
            node->routes[lid] = WIRE_NO_ROUTE;
}

void sim_route_end_port(struct sim_subnet *subnet, const struct sim_port *port)
{
    const struct sim_port *last = port->number == 0 ? port : port->peer;
    struct destination to;

    if (port->state == SIM_DOWN || last->node->type != SIM_SWITCH) {
        sim_route_forget(subnet, port->lid);
        sim_route_forget(subnet, port->alias_lid);
        return;
    }
    fit_tables(subnet);
    aim_at(subnet->graph, last->node->switch_index, &to);
    add_lids(&to, port, last->number);
    route_from_all(subnet->graph, &to);
}
