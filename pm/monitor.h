/* The thread that owns the local port, and sweeps on schedule. */
#pragma once

#include "pm/sweeper.h"

struct monitor;

/* Called on the monitor's thread after each attempt to sweep. `image` is NULL if there is none yet. */
typedef void monitor_listener(void *context, const struct image *image, const struct sweep_status *status);

struct monitor *monitor_start(const struct clock *clock, const struct config *config,
                              const char *state_directory, monitor_listener *listener, void *context);

/* Waits for a sweep in progress. */
void monitor_stop(struct monitor *monitor);
