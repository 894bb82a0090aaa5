/*
 * One sweep's result: immutable, reference-counted, and complete in itself.
 *
 * It holds running totals, so any interval is the difference of two images. It also holds what the
 * hardware last showed, so the next sweep needs nothing but the previous image to go on from.
 */
#pragma once

#include "pm/counters.h"
#include "pm/table.h"
#include "sm/topology.h"

#define VL_COUNT 16
#define MANAGEMENT_VL 15

/* Counters that are read together share a table, a bank. The first three are their sets' own numbers. */
enum bank {
    BANK_MAIN = SET_MAIN,
    BANK_FEC = SET_FEC,
    BANK_DETAIL = SET_DETAIL,
    BANK_VL0 = SET_VL,
    BANK_COUNT = BANK_VL0 + VL_COUNT
};

#define ALL_BANKS ((UINT32_C(1) << BANK_COUNT) - 1)
#define WHOLE_PORT_BANKS ((UINT32_C(1) << BANK_VL0) - 1)

/* What to clear on one port. */
struct clear_target {
    uint32_t port;
    uint32_t banks; /* a bit for each */
    counter_mask counters;
};

/* These numbers are stored. */
enum column {
    COLUMN_TIME,       /* of the last reading; 0 if there was none */
    COLUMN_FIRST_TIME, /* of the first */
    COLUMN_KNOWN,      /* the counters that have a total */
    COLUMN_OFFERED,    /* those that the last reading held */
    COLUMN_STUCK,      /* those of them that stood at their ceiling */
    COLUMN_SOURCE,     /* identifies the registers that were read */
    /* In the main bank only: */
    COLUMN_OUTSIDE_CLEARS,
    COLUMN_SKIPPED,
    COLUMN_TICK_BYTES, /* bytes not sent for each tick that a counter of time counts; 0 if unknown */
    COLUMN_QUALITY,    /* the link quality indicator (0 to 5) plus one; 0 if the device has none */
    COLUMN_LANES_DOWN, /* known if the quality is */
    COLUMN_SL_TO_VL,   /* a nibble for each SL, the first highest */
    COLUMN_COUNTERS = 16,
};

/* Each counter has three. Only the total changes from sweep to sweep, so the others stay shared. */
#define COLUMN_TOTAL(counter) (COLUMN_COUNTERS + 3U * (unsigned)(counter))
#define COLUMN_CLEARED(counter) (COLUMN_TOTAL(counter) + 1) /* the total less the hardware's reading */
#define COLUMN_FIRST(counter) (COLUMN_TOTAL(counter) + 2)   /* the first total */
#define COLUMN_COUNT COLUMN_TOTAL(COUNTER_COUNT)

_Static_assert(COLUMN_COUNT <= MAX_COLUMNS, "a table must hold every column");

enum port_status {
    PORT_OK,
    PORT_SILENT,
    PORT_SKIPPED,
    PORT_DOWN
};

/* Counts of linked ports, and of nodes none of whose ports is ok. */
struct census {
    uint32_t switch_ports, adapter_ports;
    uint32_t silent_ports, skipped_ports, cleared_ports;
    uint32_t silent_nodes, skipped_nodes;
};

struct image {
    uint64_t number;
    usec_t started, finished; /* steady; all its new readings lie between them */
    usec_t reading_span;      /* from the first request for a counter to `finished` */
    usec_t wall_time;         /* when it started */
    usec_t interval;          /* that was set then */
    uint32_t requests;
    struct census census;
    const struct topology *topology;
    const struct table *banks[BANK_COUNT]; /* NULL until first read */
};

/* A copy of `previous`, which may be NULL, to be changed and then shared. */
struct image *image_draft(const struct image *previous);
/* A bank of the draft, for writing. */
struct table *image_draft_bank(struct image *draft, const struct image *previous, enum bank bank);

const struct image *image_ref(const struct image *image);
void image_unref(const struct image *image);

static inline enum bank bank_of(enum counter counter)
{
    return (enum bank)counters[counter].set;
}

/* `image` may be NULL. */
static inline struct row image_row(const struct image *image, enum bank bank, uint32_t port)
{
    return table_row(image != NULL ? image->banks[bank] : NULL, port);
}

static inline uint64_t image_cell(const struct image *image, enum bank bank, uint32_t column, uint32_t port)
{
    return row_get(image_row(image, bank, port), column);
}

static inline usec_t row_time(struct row row)
{
    return (usec_t)row_get(row, COLUMN_TIME);
}

/* Whether the counter's last reading, however old, was usable. */
static inline bool row_usable(struct row row, enum counter counter)
{
    return (row_get(row, COLUMN_OFFERED) & ~row_get(row, COLUMN_STUCK) & COUNTER_BIT(counter)) != 0;
}

static inline bool image_port_answered(const struct image *image, uint32_t port)
{
    return row_time(image_row(image, BANK_MAIN, port)) >= image->started;
}

/* The exact total. False while the port is silent, the counter stuck, or its set off. */
static inline bool image_total(const struct image *image, enum bank bank, enum counter counter, uint32_t port,
                               uint64_t *total)
{
    const struct row row = image_row(image, bank, port);

    *total = row_get(row, COLUMN_TOTAL(counter));
    return row_usable(row, counter) && image_port_answered(image, port);
}

struct census image_census(const struct image *image, const struct image *previous);

enum port_status image_port_status(const struct image *image, uint32_t port);
const char *port_status_name(enum port_status status);
