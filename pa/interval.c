#include "pa/interval.h"

bool interval_rate(const struct interval *interval, enum counter counter, uint32_t port, double *rate)
{
    const struct span span = interval_span(interval, bank_of(counter), port);
    uint64_t delta = 0;

    if (!span_delta(&span, counter, &delta))
        return false;
    *rate = (double)delta / usec_to_seconds(span.duration);
    return true;
}

bool interval_utilization(const struct interval *interval, uint32_t port, double *percent)
{
    const uint64_t capacity = interval->to->topology->ports[port].capacity;
    double rate = 0;

    if (capacity == 0 || !interval_rate(interval, XMIT_BYTES, port, &rate))
        return false;
    *percent = 100 * rate / (double)capacity;
    return true;
}
