#include "base/clock.h"

#include <glib.h>

/* Where the kernel does not say, each run counts as a boot. */
static const char *boot(void)
{
    static char *id;

    if (g_once_init_enter(&id)) {
        char *text = NULL;

        if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &text, NULL, NULL))
            text = g_uuid_string_random();
        g_once_init_leave(&id, g_strstrip(text));
    }
    return id;
}

const struct clock system_clock = {.steady = g_get_monotonic_time, .wall = g_get_real_time, .boot = boot};
