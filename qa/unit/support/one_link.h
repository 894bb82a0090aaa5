/* A fabric of one link, swept twice. */
#pragma once

#include "pa/summary.h"
#include "qa/unit/support/synthetic.h"

#define LIFETIME_COUNT 7 /* of every counter before the interval, which must not show */

enum {
    A,
    B,
    ENDS
};

struct end {
    uint8_t type;
    uint64_t capacity, tick_bytes;
    uint64_t quality, lanes_down; /* on Omni-Path */
    bool silent;
    struct synthetic_reading main, vl0, vl15;
};

struct link {
    struct scoring scoring;
    usec_t interval;
    bool down;
    struct end ends[ENDS];
};

struct outcome {
    struct measures of[ENDS];
    struct group_statistics alone[ENDS]; /* each end as the only sample */
    struct group_statistics all, adapters;
};

struct outcome one_link_run(const struct link *link);
