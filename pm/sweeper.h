/* Turns the fabric behind one local port into images, one for each call. One thread uses it. */
#pragma once

#include "config/config.h"
#include "pm/image.h"
#include "pm/orders.h"
#include "sm/status.h"

#define STATE_SIZE 256

struct sweeper;

/* How sweeping goes, also while there is no image. */
struct sweep_status {
    char state[STATE_SIZE]; /* "ok", or what is wrong */
    uint64_t count, timeouts, overruns;
    struct sm_status manager;
};

/* `state_directory` may be NULL, to remember nothing. */
struct sweeper *sweeper_new(const struct clock *clock, const struct config *config,
                            const char *state_directory);
void sweeper_free(struct sweeper *sweeper);
void sweeper_configure(struct sweeper *sweeper, const struct config *config);

/* Before the first sweep: totals and numbers go on from this image of an earlier run. */
void sweeper_resume(struct sweeper *sweeper, const struct image *image);

/*
 * Opens the local port if need be, and sweeps. The image is borrowed until the next call. It is NULL
 * until a port has been opened once; after that, a fault gives images whose ports are silent.
 */
const struct image *sweeper_sweep(struct sweeper *sweeper, const struct sweep_orders *orders);

const struct sweep_status *sweeper_status(const struct sweeper *sweeper);

/*
 * Between sweeps: waits up to `span` for probes of silent devices, and does a subnet manager's work.
 * Returns whether it wants to be called again.
 */
bool sweeper_idle(struct sweeper *sweeper, usec_t span);
