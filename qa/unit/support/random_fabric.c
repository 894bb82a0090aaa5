#include "qa/unit/support/random_fabric.h"

#define NODES_PER_SWITCH 12
#define IDS_PER_SWITCH 80
#define SWEEP_INTERVAL (10 * USEC_PER_SEC)
#define CAPACITY UINT64_C(12500000000)

enum {
    HOSTS = BUILT_IN_GROUPS,
    LOW_PORTS,
    NESTED,
    BY_GUID,
    MIXED,
    EMPTY
};

static uint32_t below(GRand *random, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)limit);
}

static bool one_in(GRand *random, uint32_t odds)
{
    return below(random, odds) == 0;
}

static uint32_t *shuffled(GRand *random, uint32_t count)
{
    uint32_t *numbers = g_new0(uint32_t, count);

    for (uint32_t i = 0; i < count; i++) {
        const uint32_t place = below(random, i + 1);

        numbers[i] = numbers[place];
        numbers[place] = i;
    }
    return numbers;
}

/* Ids, LIDs and port numbers come in unrelated orders, and with holes. */
struct cabling {
    GRand *random;
    struct topology *topology;
    uint32_t *ids, *lids, *used_ports;
    uint32_t ends;
};

static struct cable_end next_end(struct cabling *cabling, uint32_t node)
{
    const uint32_t count = cabling->used_ports[node]++;
    const bool is_switch = cabling->topology->nodes[node].type == NODE_SWITCH;

    return (struct cable_end){.id = cabling->ids[cabling->ends++],
                              .node = node,
                              .lid = (uint16_t)(1 + cabling->lids[2 * node + (is_switch ? 0 : count)]),
                              .number = (uint8_t)(1 + (is_switch ? count * 37 % 251 : count))};
}

static void lay_cable(struct cabling *cabling, uint32_t from, uint32_t to)
{
    const struct cable_end a = next_end(cabling, from);
    const struct cable_end b = next_end(cabling, to);

    synthetic_link(cabling->topology, a, b,
                   CAPACITY * (one_in(cabling->random, 30) ? 0 : 1 + below(cabling->random, 2)));
    if (one_in(cabling->random, 15))
        synthetic_unplug(cabling->topology, a.id);
}

static struct topology *random_topology(GRand *random, uint32_t switches)
{
    const uint32_t nodes = switches * NODES_PER_SWITCH;
    struct topology *topology = topology_new("ib0", switches * IDS_PER_SWITCH, nodes);
    g_autofree uint32_t *ids = shuffled(random, topology->port_span);
    g_autofree uint32_t *lids = shuffled(random, 2 * nodes);
    g_autofree uint32_t *used_ports = g_new0(uint32_t, nodes);
    struct cabling cabling = {random, topology, ids, lids, used_ports, 0};

    for (uint32_t id = 0; id < switches; id++) {
        synthetic_node(topology, id, NODE_SWITCH, "sw%u", id);
        topology->nodes[id].system_guid = SYNTHETIC_NODE_GUID(id - id % 2) + 0x80;
        lay_cable(&cabling, id, id);
    }
    for (uint32_t id = 0; id < switches; id++)
        for (int cables = 0; cables < 8; cables++)
            lay_cable(&cabling, id, below(random, switches));
    for (uint32_t id = switches; id < nodes; id++) {
        if (one_in(random, 10))
            continue;
        synthetic_node(topology, id, one_in(random, 20) ? NODE_ROUTER : NODE_ADAPTER, "h%04u mlx5_0", id);
        for (uint32_t cables = 1 + below(random, 2); cables > 0; cables--)
            lay_cable(&cabling, id, below(random, switches));
    }
    topology_index(topology);
    return topology;
}

/* Few distinct amounts, so that many ports tie. */
static struct synthetic_reading random_reading(GRand *random, counter_mask offered)
{
    struct synthetic_reading reading = {.offered = offered,
                                        .delay = one_in(random, 5) ? below(random, 900000) : 0};

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (counters[counter].kind == KIND_BYTES)
            reading.growth[counter] = CAPACITY * below(random, 5) * 3;
        else if (counters[counter].kind == KIND_PACKETS)
            reading.growth[counter] = UINT64_C(1000000) * below(random, 4);
        else if (one_in(random, 12))
            reading.growth[counter] = (counter_flows(counter) ? UINT64_C(50000000) : 1) << below(random, 6);
    }
    if (one_in(random, 25))
        reading.stuck = COUNTER_BIT(one_in(random, 2) ? XMIT_BYTES : RCV_ERRORS);
    return reading;
}

static void read_first(GRand *random, struct image *before, uint32_t id, struct port_story *story)
{
    const counter_mask offered = one_in(random, 4) ? OMNI_PATH_COUNTERS : INFINIBAND_COUNTERS;
    const struct synthetic_reading first = random_reading(random, offered);

    story->fate = one_in(random, 3) ? (enum fate)(1 + below(random, 3)) : FATE_ANSWERED;
    story->read_before = story->fate == FATE_CLEARED || !one_in(random, 15);
    story->first_delay = first.delay;
    story->reading = random_reading(random, offered);
    if (story->read_before) {
        struct table *bank = synthetic_read(before, NULL, BANK_MAIN, id, &first);

        table_set(bank, COLUMN_OUTSIDE_CLEARS, id, below(random, 3));
        table_set(bank, COLUMN_TICK_BYTES, id, UINT64_C(16) * below(random, 3));
    }
}

static void read_again(struct image *after, const struct image *before, uint32_t id,
                       const struct port_story *story)
{
    struct table *bank = image_draft_bank(after, before, BANK_MAIN);

    if (story->fate == FATE_ANSWERED || story->fate == FATE_CLEARED)
        synthetic_read(after, before, BANK_MAIN, id, &story->reading);
    if (story->fate == FATE_CLEARED)
        table_set(bank, COLUMN_OUTSIDE_CLEARS, id, table_get(bank, COLUMN_OUTSIDE_CLEARS, id) + 1);
    table_set(bank, COLUMN_SKIPPED, id, story->fate == FATE_SKIPPED);
}

static struct config *random_config(GRand *random, const struct random_fabric *fabric)
{
    const uint32_t pivot = fabric->pivot;
    g_autofree char *groups = g_strdup_printf(
        "<Group Name='hosts'><Hosts>h[%04u-%04u,%04u]</Hosts></Group>\n"
        "<Group Name='low_ports'><NodeDesc>sw*:[1-120]</NodeDesc></Group>\n"
        "<Group Name='nested'><IncludeGroup>mixed</IncludeGroup><IncludeGroup>hosts</IncludeGroup></Group>\n"
        "<Group Name='by_guid'><NodeGUID>0x%016" G_GINT64_MODIFIER "x</NodeGUID>"
        "<PortGUID>0x%016" G_GINT64_MODIFIER "x</PortGUID>"
        "<SystemImageGUID>0x%016" G_GINT64_MODIFIER "x</SystemImageGUID></Group>\n"
        "<Group Name='mixed'><NodeDesc>h*7 mlx5_0</NodeDesc><IncludeGroup>low_ports</IncludeGroup></Group>\n"
        "<Group Name='empty'><Hosts>nobody</Hosts></Group>\n",
        fabric->switches, pivot, pivot + 2, SYNTHETIC_NODE_GUID(pivot), SYNTHETIC_NODE_GUID(pivot + 1) + 1,
        SYNTHETIC_NODE_GUID(0) + 0x80);
    struct config *config = synthetic_config(groups);
    static const uint32_t ranks[] = {1, 3, 20, MAX_FOCUS_RANKS, MAX_FOCUS_RANKS + 1};

    config->focus_ranks = ranks[below(random, G_N_ELEMENTS(ranks))];
    for (size_t category = 0; category < CATEGORY_COUNT; category++)
        config->scoring.thresholds[category] = (4U << below(random, 8)) * !one_in(random, 8);
    return config;
}

struct random_fabric random_fabric_new(GRand *random, uint32_t switches)
{
    const struct topology *topology = random_topology(random, switches);
    struct random_fabric fabric = {.topology = topology,
                                   .stories = g_new0(struct port_story, topology->port_span),
                                   .switches = switches,
                                   .pivot = switches + below(random, topology->node_span - switches)};
    struct image *before = synthetic_image(NULL, topology, USEC_PER_SEC);

    for (uint32_t i = 0; i < topology->port_count; i++)
        read_first(random, before, topology->port_ids[i], &fabric.stories[topology->port_ids[i]]);
    struct image *after = synthetic_image(before, topology, before->started + SWEEP_INTERVAL);

    for (uint32_t i = 0; i < topology->port_count; i++)
        read_again(after, before, topology->port_ids[i], &fabric.stories[topology->port_ids[i]]);
    fabric.interval = (struct interval){before, after};
    fabric.config = random_config(random, &fabric);
    return fabric;
}

void random_fabric_free(struct random_fabric *fabric)
{
    image_unref(fabric->interval.from);
    image_unref(fabric->interval.to);
    config_unref(fabric->config);
    topology_unref(fabric->topology);
    g_free(fabric->stories);
}

bool random_fabric_chooses(const struct random_fabric *fabric, uint32_t group, uint32_t port)
{
    const uint32_t node = fabric->topology->ports[port].node;
    const uint8_t number = fabric->topology->ports[port].number;
    const bool is_switch = node < fabric->switches;
    const bool hosts = !is_switch && (node <= fabric->pivot || node == fabric->pivot + 2);
    const bool low_ports = is_switch && number <= 120;
    const bool mixed = low_ports || (!is_switch && node % 10 == 7);
    const bool chosen[] = {
        [GROUP_ALL] = true,
        [GROUP_HFIS] = fabric->topology->nodes[node].type == NODE_ADAPTER,
        [GROUP_SWS] = is_switch,
        [GROUP_SUBNET] = true,
        [HOSTS] = hosts,
        [LOW_PORTS] = low_ports,
        [NESTED] = mixed || hosts,
        [BY_GUID] =
            node == fabric->pivot || (node == fabric->pivot + 1 && number == 1) || (is_switch && node < 2),
        [MIXED] = mixed,
        [EMPTY] = false,
    };

    return chosen[group];
}
