/* From a WHEN to the images that it names, in memory or on disk. */
#pragma once

#include "pa/interval.h"
#include "pa/when.h"
#include "pm/ring.h"

/* All that can be named. */
struct retained {
    const struct ring *ring; /* not empty */
    const GArray *on_disk;   /* of struct kept_image, the oldest first */
    usec_t now;              /* Unix time */
};

/* An interval by image numbers, with those of its images that are in memory. */
struct extent {
    uint64_t from, to; /* `from` is 0 before the very first image */
    struct interval images;
};

/*
 * Offsets count sweeps from the image `origin`, and go on to the next kept image if that one was
 * thinned. One image gives the interval from the kept one before it. The images are borrowed.
 */
bool lookup_extent(const struct retained *retained, const struct when *when, uint64_t origin,
                   struct extent *extent, GError **error);
