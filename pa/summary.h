/* Every summary and list of one interval, computed in one go and then immutable. */
#pragma once

#include "pa/focus.h"

struct group_summary {
    struct group_statistics statistics;
    struct focus lists[SELECT_COUNT];
};

struct summary {
    const struct groups *groups;
    struct port_summary *ports;     /* by id */
    struct node_statistics *nodes;  /* by id */
    struct group_summary *by_group; /* by number */
};

/* `groups` must be of the topology at the interval's end. Its configuration gives weights and ranks. */
struct summary *summary_new(const struct interval *interval, const struct groups *groups);
void summary_free(struct summary *summary);
