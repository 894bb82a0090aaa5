#include "pa/summary.h"

struct summary *summary_new(const struct interval *interval, const struct groups *groups)
{
    const struct topology *topology = groups->topology;
    const struct config *config = groups->config;
    struct summary *summary = g_new(struct summary, 1);

    *summary = (struct summary){
        .groups = groups_ref(groups),
        .ports = g_new(struct port_summary, topology->port_span),
        .nodes = g_new(struct node_statistics, topology->node_span),
        .by_group = g_new(struct group_summary, groups->count),
    };
    for (uint32_t i = 0; i < topology->node_count; i++)
        summary->nodes[topology->node_ids[i]] =
            statistics_of_node(interval, &config->scoring, topology->node_ids[i], summary->ports);
    for (uint32_t number = 0; number < groups->count; number++) {
        summary->by_group[number].statistics =
            statistics_of_group(&groups->all[number], summary->ports, &config->scoring);
        focus_all(&groups->all[number], summary->ports, config->focus_ranks, summary->by_group[number].lists);
    }
    return summary;
}

void summary_free(struct summary *summary)
{
    if (summary == NULL)
        return;
    for (uint32_t number = 0; number < summary->groups->count; number++)
        for (enum select select = 0; select < SELECT_COUNT; select++)
            focus_clear(&summary->by_group[number].lists[select]);
    groups_unref(summary->groups);
    g_free(summary->ports);
    g_free(summary->nodes);
    g_free(summary->by_group);
    g_free(summary);
}
