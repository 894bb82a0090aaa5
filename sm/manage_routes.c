/* Gives the model to the routing, and writes the blocks of forwarding tables that differ. */
#include "sm/manage.h"

#include <infiniband/mad.h>

static size_t table_size(const struct sm *sm)
{
    return ((size_t)sm->top / LIDS_PER_BLOCK + 1) * LIDS_PER_BLOCK;
}

static void free_graph(struct route_graph *graph)
{
    for (uint32_t i = 0; i < graph->count; i++) {
        g_free(graph->switches[i].exits);
        g_free(graph->switches[i].table);
    }
    g_free(graph->switches);
    *graph = (struct route_graph){0};
}

void routes_forget(struct sm *sm)
{
    g_clear_pointer(&sm->routing, routing_free);
    g_clear_pointer(&sm->switches, g_free);
    free_graph(&sm->graph);
    sm->routed_shape = 0;
}

/* A switch that cannot be programmed is routed around, unless it is frozen. */
static bool takes_part(const struct node *node)
{
    const struct port *holder = port_at(node, 0);

    return node->record != NULL && (node->routable || node->record->frozen) && node->record->info_known &&
           node->record->table_known && holder->record != NULL && holder->record->lid != 0;
}

static struct route_exit exit_of(const struct port *port)
{
    const struct port *peer = port->peer;
    struct route_exit exit = {.peer_switch = NO_SWITCH};

    if (peer == NULL)
        return exit;
    exit.peer_port = peer->number;
    if (!is_switch(peer->node))
        exit.lid = peer->record != NULL ? peer->record->lid : 0;
    else if (takes_part(peer->node) && port->info.state == LINK_ACTIVE && peer->info.state == LINK_ACTIVE)
        exit.peer_switch = peer->node->record->index;
    return exit;
}

static unsigned long mix(unsigned long hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + (hash >> 29);
}

/* Returns a hash of the graph's shape, which is never 0. */
static unsigned long build_graph(const struct sm *sm, const GPtrArray *nodes, struct route_graph *graph)
{
    unsigned long shape = sm->top;

    *graph = (struct route_graph){g_new0(struct route_switch, nodes->len), nodes->len, sm->top};
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        struct route_switch *out = &graph->switches[i];

        *out = (struct route_switch){
            .guid = node->info.guid,
            .lid = port_at(node, 0)->record->lid,
            .port_count = node->info.port_count,
            .exits = g_new(struct route_exit, node->info.port_count + 1U),
            .old_table = node->record->table,
            .old_size = MIN(node->record->table_size, switch_field(node, IB_SW_LINEAR_FDB_TOP_F) + 1)};
        shape = mix(mix(shape, out->guid), out->lid);
        for (unsigned number = 0; number <= out->port_count; number++) {
            out->exits[number] = exit_of(port_at(node, number));
            shape = mix(shape, (uint64_t)out->exits[number].peer_switch << 16 | out->exits[number].lid);
        }
    }
    return shape | 1;
}

static GPtrArray *number_switches(const struct sm *sm)
{
    GPtrArray *nodes = g_ptr_array_new();

    FOR_EACH_NODE (node, sm->subnet) {
        if (node->record != NULL)
            node->record->index = takes_part(node) ? nodes->len : NO_SWITCH;
        if (takes_part(node))
            g_ptr_array_add(nodes, node);
    }
    return nodes;
}

static void encode_block(const struct mad_request *request, uint8_t *data)
{
    const struct node *node = request->context;

    memcpy(data, &node->record->table[(size_t)request->modifier * LIDS_PER_BLOCK], LIDS_PER_BLOCK);
}

static void on_block(const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->context;

    if (reply->outcome == MAD_ANSWERED)
        return;
    node->record->table_known = false;
    switches_fail(node, "its forwarding table", reply);
}

static void write_table(struct sm *sm, struct node *node, struct route_switch *routed)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, true, encode_block, on_block};
    struct switch_record *record = node->record;
    const size_t size = MIN(table_size(sm), switch_field(node, IB_SW_LINEAR_FDB_CAP_F) / LIDS_PER_BLOCK *
                                                (size_t)LIDS_PER_BLOCK);

    for (size_t first = 0; first < size; first += LIDS_PER_BLOCK)
        if (first >= record->table_size ||
            memcmp(&record->table[first], &routed->table[first], LIDS_PER_BLOCK) != 0) {
            struct mad_request request = route_to(port_at(node, 0), &operation, SMP_LINEAR_TABLE);

            request.context = node;
            request.modifier = (uint32_t)(first / LIDS_PER_BLOCK);
            sm_submit(sm, request);
        }
    g_free(record->table);
    record->table = g_steal_pointer(&routed->table);
    record->table_size = size;
    routed->old_table = NULL;
}

static void write_tables(struct sm *sm)
{
    for (uint32_t i = 0; i < sm->graph.count; i++)
        if (sm->switches[i]->routable)
            write_table(sm, sm->switches[i], &sm->graph.switches[i]);
    engine_finish(sm->subnet->engine);
    /* Raising the top uncovers entries, so it comes after them. */
    for (uint32_t i = 0; i < sm->graph.count; i++) {
        struct switch_record *record = sm->switches[i]->record;

        if (!record->table_known || record->table_size == 0)
            continue;
        record->backoff = (struct backoff){0};
        switches_write_info(sm, sm->switches[i], (uint16_t)MIN(sm->top, record->table_size - 1), 0);
    }
    engine_finish(sm->subnet->engine);
}

bool routes_apply(struct sm *sm)
{
    g_autoptr(GPtrArray) nodes = number_switches(sm);
    struct route_graph graph;
    const unsigned long shape = build_graph(sm, nodes, &graph);

    if (shape == sm->routed_shape) {
        free_graph(&graph);
        return false;
    }
    routes_forget(sm);
    for (uint32_t i = 0; i < graph.count; i++)
        graph.switches[i].table = memset(g_malloc(table_size(sm)), NO_ROUTE, table_size(sm));
    sm->graph = graph;
    sm->switches = (struct node **)g_ptr_array_steal(nodes, NULL);
    sm->routing = routing_new(&sm->graph);
    sm->routed_shape = shape;
    sm->status.reroutes++;
    write_tables(sm);
    return true;
}
