/*
 * Builds a busy three-level fat tree of 100,000 ports with 50 site groups, and prints its ports, its site
 * groups, and the CPU seconds of working out the groups' members and of summarizing one new image.
 */
#include "pa/summary.h"
#include "qa/unit/support/synthetic.h"

#include <err.h>
#include <stdio.h>
#include <time.h>

#define PORTS 100000
#define HOSTS (PORTS / 6) /* each has a cable of its own, and one between each two levels of switches */
#define HALF_RADIX 20
#define LEAVES ((HOSTS + HALF_RADIX - 1) / HALF_RADIX)
#define SWITCHES (2 * LEAVES + LEAVES / 2 + 1)
#define CAPACITY UINT64_C(25000000000)
#define INTERVAL_SECONDS 10
#define PORTS_PER_FAULT 200
#define RACK_ROWS 20
#define PARTITIONS 4
#define JOBS 26

/* Switches have the first node ids, level by level. */
struct tree {
    struct topology *topology;
    uint32_t next_id;
    uint8_t used_ports[SWITCHES + HOSTS];
};

static struct cable_end next_end(struct tree *tree, uint32_t node)
{
    return (struct cable_end){tree->next_id++, node, (uint16_t)(node + 1), ++tree->used_ports[node]};
}

static void lay_cable(struct tree *tree, uint32_t from, uint32_t to)
{
    const struct cable_end a = next_end(tree, from);
    const struct cable_end b = next_end(tree, to);

    synthetic_link(tree->topology, a, b, CAPACITY);
}

/* The agent numbers ports node by node, as it discovers them. */
static void number_by_node(struct topology *topology, const struct topology *cabled)
{
    g_autofree uint32_t *ids = g_new(uint32_t, cabled->port_span);

    memcpy(topology->nodes, cabled->nodes, cabled->node_span * sizeof *cabled->nodes);
    for (uint32_t node = 0; node < topology->node_span; node++)
        topology->nodes[node].port_count = 0;
    for (uint32_t id = 0; id < cabled->port_count; id++)
        ids[cabled->node_ports[id]] = id;
    for (uint32_t id = 0; id < cabled->port_count; id++) {
        topology->ports[id] = cabled->ports[cabled->node_ports[id]];
        topology->ports[id].peer = ids[topology->ports[id].peer];
    }
}

static struct topology *fat_tree(void)
{
    struct tree tree = {.topology = topology_new("ib0", PORTS, SWITCHES + HOSTS)};
    struct topology *topology = topology_new("ib0", PORTS, SWITCHES + HOSTS);
    const uint32_t cores = SWITCHES - 2 * LEAVES;

    for (uint32_t id = 0; id < SWITCHES; id++)
        synthetic_node(tree.topology, id, NODE_SWITCH, "switch%04u", id);
    for (uint32_t host = 0; host < HOSTS; host++) {
        const uint32_t leaf = host / HALF_RADIX;
        const uint32_t spine = (leaf / HALF_RADIX * HALF_RADIX + host % HALF_RADIX) % LEAVES;

        synthetic_node(tree.topology, SWITCHES + host, NODE_ADAPTER, "node%05u mlx5_0", host);
        lay_cable(&tree, SWITCHES + host, leaf);
        lay_cable(&tree, leaf, LEAVES + spine);
        lay_cable(&tree, LEAVES + spine, 2 * LEAVES + host % cores);
    }
    while (tree.next_id < PORTS)
        lay_cable(&tree, LEAVES, 2 * LEAVES);
    topology_index(tree.topology);
    number_by_node(topology, tree.topology);
    topology_index(topology);
    topology_unref(tree.topology);
    return topology;
}

/* Rows of racks hold their hosts and leaves. Rows, partitions and jobs each cover the hosts once. */
static struct config *site_groups(void)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (uint32_t row = 0; row < RACK_ROWS; row++)
        g_string_append_printf(
            text, "<Group Name='row%u'><Hosts>node[%05u-%05u],switch[%04u-%04u]</Hosts></Group>\n", row,
            row * HOSTS / RACK_ROWS, (row + 1) * HOSTS / RACK_ROWS - 1, row * LEAVES / RACK_ROWS,
            (row + 1) * LEAVES / RACK_ROWS - 1);
    for (uint32_t part = 0; part < PARTITIONS; part++)
        g_string_append_printf(text,
                               "<Group Name='partition%u'><NodeDesc>node[%05u-%05u] *</NodeDesc></Group>\n",
                               part, part * HOSTS / PARTITIONS, (part + 1) * HOSTS / PARTITIONS - 1);
    for (uint32_t job = 0; job < JOBS; job++) {
        g_string_append_printf(text, "<Group Name='job%u'><Hosts>node[", job);
        for (uint32_t first = job * 16; first < HOSTS; first += JOBS * 16)
            g_string_append_printf(text, "%05u-%05u,", first, first + 15);
        g_string_append(g_string_truncate(text, text->len - 1), "]</Hosts></Group>\n");
    }
    return synthetic_config(text->str);
}

/* Every port carries traffic and waits, so no shortcut for idle ones applies. */
static const struct image *sweep(GRand *random, const struct topology *topology, const struct image *previous)
{
    const usec_t started = (previous != NULL ? previous->started : 0) + INTERVAL_SECONDS * USEC_PER_SEC;
    struct image *draft = synthetic_image(previous, topology, started);

    for (uint32_t id = 0; id < topology->port_count; id++) {
        struct synthetic_reading reading = {.offered = INFINIBAND_COUNTERS,
                                            .delay = (usec_t)id * 10 + g_rand_int_range(random, 0, 1000)};

        for (enum counter counter = 0; counter <= XMIT_WAIT; counter++) {
            const double bytes = g_rand_double(random) * CAPACITY * INTERVAL_SECONDS;

            reading.growth[counter] = (uint64_t)(counters[counter].kind == KIND_BYTES ? bytes : bytes / 2048);
        }
        if (g_rand_int_range(random, 0, PORTS_PER_FAULT) == 0)
            reading.growth[SYMBOL_ERRORS] = reading.growth[RCV_ERRORS] = reading.growth[XMIT_DISCARDS] =
                1 + id % 9;
        table_set(synthetic_read(draft, previous, BANK_MAIN, id, &reading), COLUMN_TICK_BYTES, id, 32);
    }
    return draft;
}

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* As in a running agent, the summary that is timed follows another, and pays for freeing it. */
int main(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const struct topology *topology = fat_tree();
    const struct config *config = site_groups();
    const double grouping_start = cpu_seconds();
    const struct groups *groups = groups_new(topology, config);
    const double grouping = cpu_seconds() - grouping_start;
    struct interval interval = {.to = sweep(random, topology, NULL)};
    struct summary *summary = summary_new(&interval, groups);
    double summarizing = 0;

    for (int round = 0; round < 3; round++) {
        struct summary *previous = summary;

        image_unref(interval.from);
        interval = (struct interval){interval.to, sweep(random, topology, interval.to)};
        const double start = cpu_seconds();

        summary = summary_new(&interval, groups);
        summary_free(previous);
        summarizing = cpu_seconds() - start;
    }
    for (uint32_t group = 0; group < groups->count; group++)
        if (summary->by_group[group]->lists[SELECT_UTILHIGH].count != config->focus_ranks)
            errx(EXIT_FAILURE, "group %s has too few busy links", config_group_name(config, group));
    printf("%u %u %.6f %.6f\n", topology->port_count, config->groups->len, grouping, summarizing);
    return EXIT_SUCCESS;
}
