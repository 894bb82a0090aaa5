/* What happened between two images. */
#pragma once

#include "pm/image.h"

struct interval {
    const struct image *from; /* NULL before the first image */
    const struct image *to;
};

/* Whether any VL was read within it. */
static inline bool interval_has_lanes(const struct interval *interval)
{
    return interval->to->banks[BANK_VL0] != (interval->from != NULL ? interval->from->banks[BANK_VL0] : NULL);
}

/* One port's counters in one bank, over an interval. */
struct span {
    struct row from, to;
    /* Counters that were read at least twice. Growth is exact, or for stuck ones a lower bound. */
    counter_mask grown, exact;
    counter_mask known_before;
    usec_t duration; /* between the port's own readings */
};

/* A port that appeared within the interval counts from its first reading. */
static inline struct span interval_span(const struct interval *interval, enum bank bank, uint32_t port)
{
    struct span span = {.from = image_row(interval->from, bank, port),
                        .to = image_row(interval->to, bank, port)};
    const usec_t before = row_time(span.from);

    span.duration = row_time(span.to) - (before != 0 ? before : (usec_t)row_get(span.to, COLUMN_FIRST_TIME));
    if (span.duration <= 0)
        return span;
    span.known_before = row_get(span.from, COLUMN_KNOWN);
    span.grown = row_get(span.to, COLUMN_OFFERED) & row_get(span.to, COLUMN_KNOWN);
    /* Between neighbouring images, a counter that is new on an old port has been read only once. */
    if (before != 0 && interval->from->number + 1 == interval->to->number)
        span.grown &= span.known_before;
    span.exact = span.grown & ~row_get(span.to, COLUMN_STUCK);
    return span;
}

/* 0 unless the counter is among span->grown. */
static inline uint64_t span_growth(const struct span *span, enum counter counter)
{
    if ((span->grown & COUNTER_BIT(counter)) == 0)
        return 0;
    const uint64_t start = (span->known_before & COUNTER_BIT(counter)) != 0
                               ? row_get(span->from, COLUMN_TOTAL(counter))
                               : row_get(span->to, COLUMN_FIRST(counter));

    return row_get(span->to, COLUMN_TOTAL(counter)) - start;
}

static inline bool span_delta(const struct span *span, enum counter counter, uint64_t *delta)
{
    *delta = span_growth(span, counter);
    return (span->exact & COUNTER_BIT(counter)) != 0;
}

/* Per second. */
static inline bool span_rate(const struct span *span, enum counter counter, double *rate)
{
    if ((span->exact & COUNTER_BIT(counter)) == 0)
        return false;
    *rate = (double)span_growth(span, counter) / usec_to_seconds(span->duration);
    return true;
}
