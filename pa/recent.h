/* Reports of past images that nobody holds. The last few are kept, since users ask several things of one. */
#pragma once

#include "pa/admin.h"

struct recent;

struct recent *recent_new(struct history *history);
void recent_free(struct recent *recent);

/*
 * A reference to the report of that image, perhaps not loaded yet. Offsets count from the image `origin`.
 * The snapshot must have a report. Safe for any thread, and it does not wait for the disk.
 */
const struct report *recent_report(struct recent *recent, const struct snapshot *snapshot,
                                   struct moment moment, uint64_t origin, GError **error);
