#include "qa/unit/support/one_link.h"

static struct topology *topology_of(const struct link *link)
{
    struct topology *topology = topology_new("ib0", ENDS, ENDS);

    for (uint32_t id = 0; id < ENDS; id++)
        synthetic_node(topology, id, link->ends[id].type, "node%u", id);
    synthetic_link(topology, (struct cable_end){A, A, 1, 1}, (struct cable_end){B, B, 2, 1}, 0);
    for (uint32_t id = 0; id < ENDS; id++)
        topology->ports[id].capacity = link->ends[id].capacity;
    if (link->down)
        synthetic_unplug(topology, A);
    topology_index(topology);
    return topology;
}

static void read_bank(struct image *draft, const struct image *previous, enum bank bank, uint32_t port,
                      const struct synthetic_reading *reading)
{
    struct synthetic_reading first = {.offered = reading->offered};

    for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
        first.growth[counter] = LIFETIME_COUNT;
    if (reading->offered != 0)
        synthetic_read(draft, previous, bank, port, previous != NULL ? reading : &first);
}

static const struct image *sweep(const struct link *link, const struct topology *topology,
                                 const struct image *previous)
{
    struct image *draft =
        synthetic_image(previous, topology, USEC_PER_SEC + (previous != NULL ? link->interval : 0));

    for (uint32_t id = 0; id < ENDS; id++) {
        const struct end *end = &link->ends[id];

        if (end->silent && previous != NULL)
            continue;
        read_bank(draft, previous, BANK_MAIN, id, &end->main);
        read_bank(draft, previous, BANK_VL0, id, &end->vl0);
        read_bank(draft, previous, BANK_VL0 + 15, id, &end->vl15);
        struct table *bank = image_draft_bank(draft, previous, BANK_MAIN);

        table_set(bank, COLUMN_TICK_BYTES, id, end->tick_bytes);
        table_set(bank, COLUMN_QUALITY, id, end->quality != 0 ? end->quality + 1 : 0);
        table_set(bank, COLUMN_LANES_DOWN, id, end->lanes_down);
    }
    return draft;
}

struct outcome one_link_run(const struct link *link)
{
    const struct topology *topology = topology_of(link);
    const struct image *before = sweep(link, topology, NULL);
    const struct interval interval = {before, sweep(link, topology, before)};
    struct config *config = config_new();

    config->scoring = link->scoring;
    const struct groups *groups = groups_new(topology, config);
    struct summary *summary = summary_new(&interval, groups);
    struct outcome outcome = {.all = summary->by_group[GROUP_ALL]->statistics,
                              .adapters = summary->by_group[GROUP_HFIS]->statistics};

    for (uint32_t id = 0; id < ENDS; id++) {
        struct member member = {.port = id, .peer = id == A ? B : A, .internal = true};
        const struct group group = {.members = &member, .member_count = 1, .internal_count = 1};

        outcome.of[id] = measure_port(&interval, &link->scoring, id);
        outcome.alone[id] = statistics_of_group(&group, summary->ports, &link->scoring);
    }
    summary_free(summary);
    groups_unref(groups);
    config_unref(config);
    image_unref(interval.to);
    image_unref(before);
    topology_unref(topology);
    return outcome;
}
