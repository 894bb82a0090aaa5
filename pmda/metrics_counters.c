/* Each port's counters: totals, deltas and rates. */
#include "pmda/metric.h"

#define NO_VALUE "It has no value while the port is silent, the counter is stuck, or the device lacks it."

static bool port_counters(unsigned index, struct variant *variant)
{
    static const pmUnits bytes = UNITS_BYTES;

    if (index >= COUNTER_COUNT || counters[index].set == SET_DETAIL)
        return false;
    *variant = (struct variant){.name = counters[index].name,
                                .summary = counters[index].summary,
                                .units = counters[index].kind == KIND_BYTES ? &bytes : NULL};
    return true;
}

static bool total_counters(unsigned index, struct variant *variant)
{
    if (!port_counters(index, variant))
        return false;
    if (counter_flows(index))
        variant->note = "The live value is as of fabric.sweep.lag ago, interpolated between two real "
                        "readings, so that a steady flow reads as the same rate at any sampling interval. "
                        "It first appears that long after the agent starts.";
    return true;
}

static bool rate_counters(unsigned index, struct variant *variant)
{
    static const pmUnits byte_rate = UNITS_BYTE_RATE;

    if (index > RCV_PKTS || !port_counters(index, variant))
        return false;
    variant->units = counters[index].kind == KIND_BYTES ? &byte_rate : NULL;
    return true;
}

static bool get_total(struct question *q)
{
    const struct view *view = q->view;

    if (counter_flows(q->variant))
        return trail_total(&view->snapshot.trail, view->moment, q->variant, q->instance, &q->value.ull);
    return image_total(view->interval.to, bank_of(q->variant), q->variant, q->instance, &q->value.ull);
}

static bool get_delta(struct question *q)
{
    const struct span span = interval_span(&q->view->interval, bank_of(q->variant), q->instance);

    return span_delta(&span, q->variant, &q->value.ull);
}

static bool get_rate(struct question *q)
{
    return interval_rate(&q->view->interval, q->variant, q->instance, &q->value.d);
}

static const struct metric_row rows[] = {
    {0, "port.total.*", COUNTER(COUNT), get_total, .variants = total_counters, .summary = "*",
     .help = "The first hardware reading plus all growth since; it never falls. " NO_VALUE},
    {64, "port.delta.*", U64(COUNT), get_delta, .variants = port_counters,
     .summary = "*, since the previous reading", .help = NO_VALUE},
    {128, "port.rate.*", REAL(COUNT_RATE), get_rate, .variants = rate_counters, .summary = "*, per second",
     .help = "It is measured between the port's own last two readings. " NO_VALUE},
};

const struct family counter_family = {INDOM_PORT, true, rows, G_N_ELEMENTS(rows)};
