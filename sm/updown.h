/*
 * A total order of the switches. A link to an earlier one leads up. No path that goes down and then up
 * is used, so no credit loop can form; and every switch but the first has a way up, so all are reached.
 */
#pragma once

#include "sm/routing.h"

#include <glib.h>

struct hop {
    uint32_t to; /* a place in the order */
    uint8_t port;
};

/* The hops of a switch are numbered from `up` until `down`, and from there until `end`. */
struct ranked_switch {
    struct route_switch *of;
    uint32_t up, down, end;
    uint32_t hosts;
};

struct routing {
    uint32_t count, hop_count;
    struct ranked_switch *switches; /* in order */
    uint32_t *place_of;             /* by index in the graph */
    struct hop *hops;
};

struct routing *updown_new(const struct route_graph *graph);
