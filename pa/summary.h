/* Every summary and list of one interval, computed in one go and then immutable. */
#pragma once

#include "pa/focus.h"

struct group_summary {
    struct group_statistics statistics;
    struct focus lists[SELECT_COUNT];
};

struct summary {
    const struct groups *groups;
    struct port_summary *ports;      /* by id */
    struct node_statistics *nodes;   /* by id */
    struct group_summary **by_group; /* in the order of groups->all */
    /* From VL counters; empty without them. The lists are by virtual fabric, and the measures by SL and then
     * port id. */
    struct focus (*by_lane)[SELECT_COUNT];
    struct port_summary *lanes[VL_COUNT];
};

/* `groups` must be of the topology at the interval's end. Its configuration gives weights and ranks. */
struct summary *summary_new(const struct interval *interval, const struct groups *groups);
void summary_free(struct summary *summary);
