/* From a WHEN to the images that it names. */
#pragma once

#include "pa/interval.h"
#include "pa/when.h"
#include "pm/ring.h"

/* The images that can be named. The ring holds one more, so that the oldest of them has deltas. */
struct retained {
    const struct ring *ring;
    size_t count;
    usec_t now; /* Unix time */
};

/* Offsets count from `origin`. One image gives the interval from the one before it. The images are borrowed.
 */
bool lookup_interval(const struct retained *retained, const struct when *when, const struct image *origin,
                     struct interval *interval, GError **error);
