/* Summaries of a group's ports, and of a node's. Ports without a value are left out, never taken as 0. */
#pragma once

#include "pa/groups.h"
#include "pa/measure.h"

#define LOAD_BANDS 10 /* tenths of the link's capacity; the last is open-ended */
#define SCORE_BANDS 5 /* quarters of the threshold, and then at or over it */

/* If `count` is 0 the rest means nothing. */
struct spread {
    uint32_t count;
    double total, min, max;
};

/* Internal takes one sample for each internal member. Send takes each external one, and receive its peer. */
enum flow {
    FLOW_INTERNAL,
    FLOW_SEND,
    FLOW_RECV,
    FLOW_COUNT
};

struct load {
    struct spread bytes, packets; /* a second */
    uint32_t bands[LOAD_BANDS];
    uint32_t silent; /* sampled ports that were not read within the interval */
};

/* An external link is one sample: for each measure, the worse of its two ends. */
enum side {
    SIDE_INTERNAL,
    SIDE_EXTERNAL,
    SIDE_COUNT
};

struct health {
    double max[MEASURE_COUNT]; /* NAN without a sample */
    uint32_t bands[CATEGORY_COUNT][SCORE_BANDS];
    uint64_t min_capacity, max_capacity; /* of links with a known one; else 0 */
};

struct group_statistics {
    struct load load[FLOW_COUNT];
    struct health health[SIDE_COUNT];
};

#define NODE_RATES (RCV_PKTS + 1)

/* Over all of a node's listed ports. NAN without a sample. */
struct node_statistics {
    double rate[NODE_RATES]; /* sums, by enum counter */
    double errors;           /* the growth of all error counters in the main set */
    double max[MEASURE_COUNT];
};

/* What is known of one port over an interval. */
struct port_summary {
    struct measures measures;
    uint64_t capacity;
    uint8_t condition; /* enum condition */
    bool measured;     /* it was read within the interval */
};

/* As in the PA's status lists: the first that holds. Skipped and silent describe the interval's end. */
enum condition {
    CONDITION_OK,
    CONDITION_SKIPPED,
    CONDITION_SILENT,
    CONDITION_CLEARED
};

/* `ports` is indexed by id. */
struct group_statistics statistics_of_group(const struct group *group, const struct port_summary *ports,
                                            const struct scoring *scoring);

/* Also fills in `ports` for the node's ports. */
struct node_statistics statistics_of_node(const struct interval *interval, const struct scoring *scoring,
                                          uint32_t node, struct port_summary *ports);
