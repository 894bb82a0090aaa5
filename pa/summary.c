#include "pa/summary.h"

#include "pa/virtual_fabrics.h"

static struct group_summary *summarize_group(const struct summary *summary, const struct group *group)
{
    const struct config *config = summary->groups->config;
    struct group_summary *result = g_new(struct group_summary, 1);

    result->statistics = statistics_of_group(group, summary->ports, &config->scoring);
    focus_all(group, summary->ports, config->focus_ranks, result->lists);
    return result;
}

static void measure_lanes(const struct summary *summary, const struct interval *interval, uint8_t sl,
                          struct port_summary *ports)
{
    const struct topology *topology = summary->groups->topology;

    for (uint32_t i = 0; i < topology->port_count; i++) {
        const uint32_t id = topology->port_ids[i];
        const struct topo_port *port = &topology->ports[id];
        const unsigned vl = vf_lane(interval->to, id, sl);

        ports[id] = summary->ports[id];
        ports[id].measures = port->linked && vl != DISCARDING_VL
                                 ? measure_lane(interval, &summary->groups->config->scoring, id, vl)
                                 : no_measures();
    }
}

/* Virtual fabrics on one service level share their measures. */
static void summarize_lanes(struct summary *summary, const struct interval *interval)
{
    const struct groups *groups = summary->groups;

    summary->by_lane = g_malloc0_n(groups->vf_count, sizeof *summary->by_lane);
    for (uint32_t vf = 0; vf < groups->vf_count && interval_has_lanes(interval); vf++) {
        struct port_summary **ports = &summary->lanes[groups->vfs[vf].sl];

        if (*ports == NULL) {
            *ports = g_new(struct port_summary, groups->topology->port_span + 1);
            measure_lanes(summary, interval, groups->vfs[vf].sl, *ports);
        }
        focus_all(vf_group(groups, vf), *ports, groups->config->focus_ranks, summary->by_lane[vf]);
    }
}

struct summary *summary_new(const struct interval *interval, const struct groups *groups)
{
    const struct topology *topology = groups->topology;
    struct summary *summary = g_new(struct summary, 1);

    *summary = (struct summary){
        .groups = groups_ref(groups),
        .ports = g_new(struct port_summary, topology->port_span),
        .nodes = g_new(struct node_statistics, topology->node_span),
        .by_group = g_new0(struct group_summary *, groups->count + groups->vf_count),
    };
    for (uint32_t i = 0; i < topology->node_count; i++)
        summary->nodes[topology->node_ids[i]] =
            statistics_of_node(interval, &groups->config->scoring, topology->node_ids[i], summary->ports);
    for (uint32_t number = 0; number < groups->count + groups->vf_count; number++)
        summary->by_group[number] = groups->all[number].same_as_all
                                        ? summary->by_group[GROUP_ALL]
                                        : summarize_group(summary, &groups->all[number]);
    summarize_lanes(summary, interval);
    return summary;
}

static void clear_lists(struct focus lists[SELECT_COUNT])
{
    for (enum select select = 0; select < SELECT_COUNT; select++)
        focus_clear(&lists[select]);
}

void summary_free(struct summary *summary)
{
    if (summary == NULL)
        return;
    const struct groups *groups = summary->groups;

    for (uint32_t number = 0; number < groups->count + groups->vf_count; number++)
        if (!groups->all[number].same_as_all) {
            clear_lists(summary->by_group[number]->lists);
            g_free(summary->by_group[number]);
        }
    for (uint32_t vf = 0; vf < groups->vf_count; vf++)
        clear_lists(summary->by_lane[vf]);
    for (size_t sl = 0; sl < G_N_ELEMENTS(summary->lanes); sl++)
        g_free(summary->lanes[sl]);
    groups_unref(groups);
    g_free(summary->ports);
    g_free(summary->nodes);
    g_free(summary->by_group);
    g_free(summary->by_lane);
    g_free(summary);
}
