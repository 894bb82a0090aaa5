#include "pm/ledger.h"

/* Allows for read times that are off, and for the management traffic of a port that seems down. */
#define CAPACITY_MARGIN 1.25
#define FASTEST_LINK_BYTES 3e11 /* for a rate that is unknown */
#define MOST_ERROR_KINDS 7      /* when more rise at once, the answer is more likely garbled than true */
#define SLACK_BYTES (1 << 20)
#define SMALLEST_PACKET_BYTES 24

static unsigned judge_growth(enum counter counter, uint64_t growth, double most_bytes)
{
    switch (counters[counter].kind) {
    case KIND_BYTES:
        return (double)growth > most_bytes ? EVIDENCE_TOO_FAST : 0;
    case KIND_PACKETS:
        return ((double)growth * SMALLEST_PACKET_BYTES > most_bytes ? EVIDENCE_TOO_FAST : 0U) |
               (counter == RCV_PKTS ? EVIDENCE_RECEIVED : 0U);
    case KIND_ERRORS:
        return EVIDENCE_NEW_ERRORS | (counter == LINK_DOWNED ? EVIDENCE_BOUNCED : 0U);
    default:
        return counter == XMIT_WAIT ? EVIDENCE_WAITED : 0;
    }
}

static unsigned advance(struct table *bank, uint32_t port, enum counter counter, uint64_t value,
                        double most_bytes)
{
    const uint64_t total = table_get(bank, COLUMN_TOTAL(counter), port);
    const uint64_t last = total - table_get(bank, COLUMN_CLEARED(counter), port);

    if (value == last)
        return 0;
    if (value > last) {
        table_write(bank, COLUMN_TOTAL(counter), port, total + (value - last));
        return judge_growth(counter, value - last, most_bytes);
    }
    /* Counters stop at their ceiling and never wrap, so this one started again from zero. */
    table_write(bank, COLUMN_CLEARED(counter), port, total);
    table_set(bank, COLUMN_TOTAL(counter), port, total + value);
    return EVIDENCE_FELL | (counter == XMIT_WAIT ? EVIDENCE_WAITED : 0U);
}

static void begin(struct table *bank, uint32_t port, enum counter counter, uint64_t value)
{
    table_set(bank, COLUMN_TOTAL(counter), port, value);
    table_set(bank, COLUMN_FIRST(counter), port, value);
}

static void rebase(struct table *bank, uint32_t port, enum counter counter, uint64_t value)
{
    table_set(bank, COLUMN_CLEARED(counter), port, table_get(bank, COLUMN_TOTAL(counter), port) - value);
}

/* Returns false if it is at its ceiling, or one of the lanes that it sums is. */
static inline bool read_field(const struct field *field, const struct reading *reading, uint64_t *raw)
{
    *raw = field_read(field, reading->data, reading->vl);
    bool moves = *raw < field_ceiling(field);

    for (unsigned lane = 1; lane < layouts[reading->step->layout].lanes; lane++) {
        const uint64_t part = field_read(field, reading->data, lane);

        *raw += part;
        moves &= part < field_ceiling(field);
    }
    return moves;
}

unsigned ledger_record(struct table *bank, uint32_t port, const struct reading *reading)
{
    const struct step *step = reading->step;
    const usec_t elapsed = reading->time - (usec_t)table_get(bank, COLUMN_TIME, port);
    const double most_bytes = (reading->capacity != 0 ? (double)reading->capacity : FASTEST_LINK_BYTES) *
                                  usec_to_seconds(elapsed) * CAPACITY_MARGIN +
                              SLACK_BYTES;
    const bool same_registers = table_get(bank, COLUMN_SOURCE, port) == reading->source;
    counter_mask known = table_get(bank, COLUMN_KNOWN, port);
    counter_mask stuck = table_get(bank, COLUMN_STUCK, port) & ~step->counters;

    unsigned evidence = 0;
    unsigned error_kinds = 0;

    for (const struct field *field = step->fields; field < step->fields + step->field_count; field++) {
        const counter_mask bit = COUNTER_BIT(field->counter);
        uint64_t raw = 0;
        unsigned found = 0;

        if (!read_field(field, reading, &raw)) {
            stuck |= bit;
            /* A narrow counter truly reached its ceiling. No link fills 64 bits: that is a device's fault. */
            if (field->width == 64)
                continue;
        }
        if ((known & bit) == 0)
            begin(bank, port, field->counter, raw << field->shift);
        else if (same_registers)
            found = advance(bank, port, field->counter, raw << field->shift, most_bytes);
        else
            rebase(bank, port, field->counter, raw << field->shift);
        known |= bit;
        error_kinds += (found & EVIDENCE_NEW_ERRORS) != 0;
        evidence |= found | (error_kinds > MOST_ERROR_KINDS ? EVIDENCE_TOO_FAST : 0U);
    }
    table_set(bank, COLUMN_KNOWN, port, known);
    table_set(bank, COLUMN_STUCK, port, stuck);
    return evidence | ((stuck & COUNTER_BIT(LINK_DOWNED)) != 0 ? EVIDENCE_BLIND_TO_BOUNCES : 0U);
}

void ledger_close(struct table *bank, uint32_t port, counter_mask offered, usec_t time, uint64_t source)
{
    if (table_get(bank, COLUMN_FIRST_TIME, port) == 0)
        table_write(bank, COLUMN_FIRST_TIME, port, (uint64_t)time);
    table_write(bank, COLUMN_TIME, port, (uint64_t)time);
    table_set(bank, COLUMN_OFFERED, port, offered);
    table_set(bank, COLUMN_STUCK, port, table_get(bank, COLUMN_STUCK, port) & offered);
    table_set(bank, COLUMN_SOURCE, port, source);
}
