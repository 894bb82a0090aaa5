/*
 * Totals that read smoothly at any sampling interval.
 *
 * pmcd stamps values with the time of the fetch, so the totals of the latest sweep would show as
 * 0, 0, spike. Instead they are served as of a moment a little in the past, interpolated between the
 * readings on either side of it. That moment never moves back, so no total falls.
 */
#pragma once

#include "pm/ring.h"

#include <glib.h>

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

/* Two readings of one port. The earlier is not after the moment, and the later not before it. */
static inline uint64_t trail_between(struct row earlier, struct row later, usec_t moment,
                                     enum counter counter)
{
    const uint64_t start = row_get(earlier, COLUMN_TOTAL(counter));
    const int64_t growth = (int64_t)(row_get(later, COLUMN_TOTAL(counter)) - start);

    if (growth <= 0)
        return start + (uint64_t)growth;
    const double share = (double)(moment - row_time(earlier)) / (double)(row_time(later) - row_time(earlier));

    return start + (uint64_t)MIN((int64_t)((double)growth * share), growth);
}

/*
 * False if the port is silent now, the counter stuck, or the moment not between two real readings.
 * Inline, because it is most of the cost of a large fetch.
 */
static inline bool trail_total(const struct trail *trail, usec_t moment, enum counter counter, uint32_t port,
                               uint64_t *total)
{
    const struct ring *ring = trail->images;
    struct row later = table_row(ring->images[0]->banks[BANK_MAIN], port);

    if (row_time(later) < MAX(moment, ring->images[0]->started) || !row_usable(later, counter))
        return false;
    for (size_t age = 1; age < ring->count; age++) {
        const struct row earlier = table_row(ring->images[age]->banks[BANK_MAIN], port);

        if (row_time(earlier) <= moment) {
            if (!row_usable(earlier, counter) || (age > 1 && !row_usable(later, counter)))
                return false;
            *total = trail_between(earlier, later, moment, counter);
            return true;
        }
        later = earlier;
    }
    return false;
}
