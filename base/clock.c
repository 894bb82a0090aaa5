#include "base/clock.h"

#include <glib.h>

const struct clock system_clock = {.steady = g_get_monotonic_time, .wall = g_get_real_time};
