/* Sums and worst values for each switch or adapter. */
#include "pmda/metric.h"

static const struct topo_node *node(const struct question *q)
{
    return &q->view->topology->nodes[q->instance];
}

static const uint32_t *port_ids(const struct question *q)
{
    return &q->view->topology->node_ports[node(q)->first_port];
}

static const struct node_statistics *statistics(const struct question *q)
{
    return &q->view->summary->nodes[q->instance];
}

static bool get_name(struct question *q)
{
    return answer_text(q, node(q)->name);
}

static bool get_description(struct question *q)
{
    return answer_text(q, node(q)->description);
}

static bool get_type(struct question *q)
{
    return answer_text(q, node_type_name(node(q)->type));
}

static bool get_lid(struct question *q)
{
    for (uint32_t i = 0; i < node(q)->port_count; i++)
        if (answer_if_known(q, q->view->topology->ports[port_ids(q)[i]].lid))
            return true;
    return false;
}

static bool get_groups(struct question *q)
{
    return answer_groups(q, port_ids(q), node(q)->port_count);
}

/* The argument has a bit for each status to count. */
static bool get_ports(struct question *q)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < node(q)->port_count; i++)
        count += (uint32_t)q->argument >> image_port_status(q->view->interval.to, port_ids(q)[i]) & 1;
    return answer_number(q, count);
}

static bool get_rate(struct question *q)
{
    return answer_real(q, statistics(q)->rate[q->variant]);
}

static bool get_errors(struct question *q)
{
    return answer_real(q, statistics(q)->errors);
}

static bool get_worst(struct question *q)
{
    return answer_real(q, statistics(q)->max[(unsigned)q->argument + q->variant]);
}

#define ANSWERING "Ports without a value add nothing; see fabric.node.silent_ports."

static const struct metric_row rows[] = {
    {0, "node.name", STRING, get_name,
     .summary = "the node's name in the node-name-map, or else its description"},
    {1, "node.description", STRING, get_description, .summary = "what the node calls itself"},
    {2, "node.type", STRING, get_type, .summary = "switch, adapter or router"},
    {3, "node.lid", U32(NONE), get_lid,
     .summary = "the switch's LID, or that of the adapter's first linked port"},
    {4, "node.groups", STRING, get_groups,
     .summary = "the groups that choose any of its ports, separated by spaces"},
    {5, "node.ports", U32(COUNT), get_ports, ~(1 << PORT_DOWN), .summary = "its linked ports"},
    {6, "node.silent_ports", U32(COUNT), get_ports, 1 << PORT_SILENT,
     .summary = "its linked ports that did not answer"},
    {7, "node.down_ports", U32(COUNT), get_ports, 1 << PORT_DOWN,
     .summary = "its ports that were cabled and went down"},
    {8, "node.errors", REAL(COUNT), get_errors,
     .summary = "the growth of all its ports' error and discard counters", .help = ANSWERING},
    {9, "node.utilization", REAL(NONE), get_worst, MEASURE_UTILIZATION,
     .summary = "the highest utilization of its ports"},
    {10, "node.stall", REAL(NONE), get_worst, MEASURE_STALL,
     .summary = "the highest stalled share of its ports"},
    {64, "node.rate.*", REAL(COUNT_RATE), get_rate, .variants = rate_variants,
     .summary = "* a second, by all its ports", .help = ANSWERING},
    {128, "node.score.*", REAL(NONE), get_worst, .variants = category_variants,
     .summary = "the worst * score of its ports"},
};

const struct family node_family = {INDOM_NODE, ROWS(rows), .needs_image = true, .freezes = true};
