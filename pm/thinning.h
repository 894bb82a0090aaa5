/* Which images the history keeps. Images hold running totals, so dropping one loses no count. */
#pragma once

#include "config/config.h"

struct kept_image {
    uint64_t number;
    usec_t wall_time;
    usec_t age_time; /* never steps, and leaves out whole days in which the host was down */
    uint64_t bytes;
    bool held, doomed;
};

/*
 * Sets `doomed` on the images (oldest first) that the settings no longer keep, and on as many more as
 * free `excess` bytes in all: first by keeping fewer of the same span, and only then the oldest. It
 * spares the newest and the held ones.
 */
void thinning_choose(struct kept_image *images, size_t count, const struct history_settings *settings,
                     uint64_t excess);
