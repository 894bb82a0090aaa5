#include "config/config.h"

#include "base/shared.h"

struct config *config_new(void)
{
    struct config defaults = {
        .sweep_interval = 10 * USEC_PER_SEC,
        .port_expiry = USEC_PER_SEC * 7 * 24 * 3600,
        .total_images = 30,
        .max_attempts = 4,
        .min_response_ms = 35,
        .response_ms = 250,
        .window = 64,
        .device_window = 2,
        .subnet_name = "ib0",
    };

    return g_atomic_rc_box_dup(sizeof defaults, &defaults);
}

DEFINE_SHARED(config, NULL)
