/* What one request from pmcd sees of one scope: the same images from its first value to its last. */
#pragma once

#include "pmda/agent.h"

struct view {
    struct agent *agent;
    const struct snapshot *snapshot;
    int context; /* the client's */
    unsigned scope;
    const struct holding *hold; /* NULL for the live metrics */

    int problem; /* a PCP error while a hold is not ready, or if it could not be loaded */

    /* These are empty then, before the first image, and for a hold that does not exist. */
    const struct report *report;
    struct interval interval;
    const struct topology *topology;
    const struct config *config; /* the report's */
    const struct baselines *baselines;
    const struct summary *summary;
    usec_t moment; /* of interpolated totals */
};

/* It borrows from the snapshot. */
struct view view_of(pmdaExt *pmda, const struct snapshot *snapshot, unsigned scope);
