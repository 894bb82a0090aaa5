/* The agent's settings: plain, immutable once shared, and reference-counted. */
#pragma once

#include "base/clock.h"

#include <glib.h>

#define SWEEP_INTERVAL_MIN (USEC_PER_SEC / 10)
#define SWEEP_INTERVAL_MAX (43200 * USEC_PER_SEC)

struct config {
    usec_t sweep_interval;
    usec_t port_expiry; /* how long a port that went down stays listed */
    uint32_t total_images;
    uint32_t max_attempts;
    uint32_t min_response_ms; /* the first attempt's timeout; each retry doubles it */
    uint32_t response_ms;     /* up to this */
    uint32_t window;          /* first attempts in flight, in all */
    uint32_t device_window;   /* requests in flight to one device */
    const char *subnet_name;
};

/* The defaults. */
struct config *config_new(void);
const struct config *config_ref(const struct config *config);
void config_unref(const struct config *config);
