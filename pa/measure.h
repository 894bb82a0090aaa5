/* The figures that ports are judged by: load, and the PA's six scores. */
#pragma once

#include "config/config.h"
#include "pa/interval.h"

#include <math.h>

/* The scores come first, so that an enum category is also a measure. */
enum measure {
    MEASURE_UTILIZATION = CATEGORY_COUNT, /* percent of the link's data rate */
    /* Sent a second: the port's own count or what its peer received, whichever is more. */
    MEASURE_BYTE_RATE,
    MEASURE_PACKET_RATE,
    MEASURE_DISCARDS, /* percent of the packets to be sent */
    MEASURE_STALL,    /* percent of the time */
    MEASURE_COUNT
};

/* NAN where there is no value. */
struct measures {
    double of[MEASURE_COUNT];
};

static inline struct measures no_measures(void)
{
    struct measures measures;

    for (size_t i = 0; i < MEASURE_COUNT; i++)
        measures.of[i] = NAN;
    return measures;
}

/* Like fmax(), which is not inlined: a value beats no value. */
static inline double larger(double a, double b)
{
    return a > b || isnan(b) ? a : b;
}

/* For a listed port. One that was not read within the interval has no values at all. */
struct measures measure_port(const struct interval *interval, const struct scoring *scoring, uint32_t port);

/* The load, stall, congestion and bubbles of one VL of a linked port. */
struct measures measure_lane(const struct interval *interval, const struct scoring *scoring, uint32_t port,
                             unsigned vl);

/* "integrity" to "routing", "utilization", "byterate", "pktrate", "discards", "stall". */
const char *measure_name(unsigned measure);
