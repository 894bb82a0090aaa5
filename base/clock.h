/* Time, injected so that tests can run days of sweeps in no time. */
#pragma once

#include <stdint.h>

typedef int64_t usec_t;

#define USEC_PER_MSEC INT64_C(1000)
#define USEC_PER_SEC INT64_C(1000000)

struct clock {
    /* Never steps. Every interval, rate and deadline uses this one. */
    usec_t (*steady)(void);
    /* Unix time, only to tell people when something happened. */
    usec_t (*wall)(void);
    /* Changes when the steady time starts again, as the host does. */
    const char *(*boot)(void);
};

extern const struct clock system_clock;

static inline double usec_to_seconds(usec_t time)
{
    return (double)time / (double)USEC_PER_SEC;
}
