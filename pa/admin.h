/* Where the sweep's thread leaves its images and readers pick them up. Safe for any thread. */
#pragma once

#include "pa/interval.h"
#include "pa/trail.h"
#include "pm/sweeper.h"

struct admin;

/* Everything that is live, as of one moment. The holder releases it. */
struct snapshot {
    const struct config *config;
    const struct ring *ring; /* NULL before the first image */
    struct trail trail;
    struct sweep_status status;
    usec_t now;
};

struct admin *admin_new(const struct clock *clock, const struct config *config);
void admin_free(struct admin *admin);

/* A monitor_listener. */
void admin_publish(void *context, const struct image *image, const struct sweep_status *status);

/* Never waits for the fabric. */
struct snapshot admin_snapshot(struct admin *admin);
void snapshot_release(struct snapshot *snapshot);

/* From the second newest image to the newest; `to` is NULL before the first. */
static inline struct interval snapshot_interval(const struct snapshot *snapshot)
{
    return (struct interval){.from = ring_at(snapshot->ring, 1), .to = ring_at(snapshot->ring, 0)};
}
