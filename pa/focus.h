/* Ranked lists of a group's links. */
#pragma once

#include "pa/statistics.h"

/* The order fixes PMIDs: only append. */
enum select {
    SELECT_UTILHIGH,
    SELECT_UTILLOW,
    SELECT_PKTRATE,
    SELECT_INTEGRITY,
    SELECT_CONGESTION,
    SELECT_SMACONGESTION,
    SELECT_BUBBLES,
    SELECT_SECURITY,
    SELECT_ROUTING,
    SELECT_UNEXPCLRPORT,
    SELECT_NORESPPORT,
    SELECT_SKIPPEDPORT,
    SELECT_COUNT
};

struct select_info {
    const char *name; /* opapaquery's */
    const char *summary;
    enum condition
        condition; /* if not CONDITION_OK, it lists the members in it; an end that is has the value 1 */
    unsigned measure;
    bool ascending;
};

extern const struct select_info selects[SELECT_COUNT];

/* The selects that opapaquery also has for a virtual fabric's VLs, with "vf" before their names. */
#define VF_SELECT_COUNT 5
extern const enum select vf_selects[VF_SELECT_COUNT];

/* `port` is the end whose value ranks the link; on a tie, the member that lists it. */
struct focus_row {
    uint32_t port, peer;
    double value, peer_value; /* the peer's may be NAN */
};

/* Links where neither end has a value are no match. Ties keep the order of the group's members. */
struct focus {
    uint32_t matches;
    uint32_t count; /* rows: the best of the matches */
    struct focus_row *rows;
};

/* Fills in every select's list, with up to `ranks` rows each. Free each with focus_clear(). */
void focus_all(const struct group *group, const struct port_summary *ports, uint32_t ranks,
               struct focus lists[SELECT_COUNT]);
struct focus focus_select(const struct group *group, const struct port_summary *ports, uint32_t ranks,
                          enum select select);
void focus_clear(struct focus *focus);

#define MAX_TESTS 8

enum comparison {
    GREATER,
    LESS,
    GREATER_OR_EQUAL,
    LESS_OR_EQUAL
};

struct test {
    unsigned measure;
    enum comparison comparison;
    double operand;
    bool after_or; /* it starts another alternative; otherwise it is joined by "and" */
};

struct filter {
    size_t count;
    struct test tests[MAX_TESTS];
};

/*
 * The links with a member that passes, each end being tested on its own. They are ranked by the first
 * test's measure at that member: the lowest first for "less", else the highest. No value ranks last.
 */
struct focus focus_filter(const struct group *group, const struct port_summary *ports, uint32_t ranks,
                          const struct filter *filter);
