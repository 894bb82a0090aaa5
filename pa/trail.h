/*
 * Totals that read smoothly at any sampling interval.
 *
 * pmcd stamps values with the time of the fetch, so the totals of the latest sweep would show as
 * 0, 0, spike. Instead they are served as of a moment a little in the past, interpolated between the
 * readings on either side of it. That moment never moves back, so no total falls.
 */
#pragma once

#include "pm/ring.h"

/* Starts zeroed. A copy shares `images`; take a reference to keep it. */
struct trail {
    const struct ring *images; /* enough to reach back to the moment */
    usec_t interval;
    /* The lag was `lag` at `since`, and drifts towards `target`. */
    usec_t since, lag, target;
    usec_t resumes;      /* nothing is served before this, after a change of interval */
    usec_t longest_span; /* of recent sweeps */
};

/* Adds the newest image. `margin` is how much longer than usual a sweep may suddenly take. */
void trail_add(struct trail *trail, const struct image *image, usec_t now, usec_t margin);

usec_t trail_lag(const struct trail *trail, usec_t now);

/* The moment whose totals are served at `now`; 0 during a gap. */
usec_t trail_moment(const struct trail *trail, usec_t now);

/* False if the port is silent now, the counter stuck, or the moment not between two readings. */
bool trail_total(const struct trail *trail, usec_t moment, enum counter counter, uint32_t port,
                 uint64_t *total);
