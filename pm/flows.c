#include "pm/flows.h"

#include <glib.h>

#define TIME_COLUMN (FLOW_COLUMNS - 1)
#define NONE COUNTER_COUNT

/* A counter's growth is guessed from others', which come before it here. */
static const struct guess {
    enum counter counter;
    enum counter plus, minus;
    bool at_peer; /* what one end sends, the other receives */
} guesses[] = {
    {XMIT_BYTES, NONE, NONE, false},
    {XMIT_PKTS, NONE, NONE, false},
    {MULTICAST_XMIT_PKTS, NONE, NONE, false},
    {XMIT_WAIT, NONE, NONE, false},
    {RCV_BYTES, XMIT_BYTES, NONE, true},
    {RCV_PKTS, XMIT_PKTS, NONE, true},
    {MULTICAST_RCV_PKTS, MULTICAST_XMIT_PKTS, NONE, true},
    {UNICAST_XMIT_PKTS, XMIT_PKTS, MULTICAST_XMIT_PKTS, false},
    {UNICAST_RCV_PKTS, RCV_PKTS, MULTICAST_RCV_PKTS, false},
};

bool flows_have(uint32_t column)
{
    return column == COLUMN_TIME || (column >= COLUMN_COUNTERS && column <= COLUMN_TOTAL(XMIT_WAIT) &&
                                     (column - COLUMN_COUNTERS) % 3 == 0);
}

/* Small differences of either sign become small numbers. */
static uint64_t fold(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static uint64_t unfold(uint64_t folded)
{
    return folded >> 1 ^ (0 - (folded & 1));
}

/* `growths` has a column for each counter: its total less its first. */
static inline uint64_t guessed(const struct image *image, const struct guess *guess, const uint64_t *growths,
                               uint32_t id)
{
    const struct topology *topology = image->topology;
    const size_t span = topology->port_span;

    if (guess->plus == NONE || (guess->at_peer && !topology->ports[id].linked) ||
        (image_cell(image, BANK_MAIN, COLUMN_KNOWN, id) & COUNTER_BIT(guess->counter)) == 0)
        return 0;
    const uint32_t source = guess->at_peer ? topology->ports[id].peer : id;

    return growths[guess->plus * span + source] -
           (guess->minus != NONE ? growths[guess->minus * span + source] : 0);
}

void flows_reduce(const struct image *image, uint64_t *residues)
{
    const size_t span = image->topology->port_span;

    for (uint32_t id = 0; id < span; id++) {
        const struct row row = image_row(image, BANK_MAIN, id);

        for (enum counter counter = 0; counter <= XMIT_WAIT; counter++)
            residues[counter * span + id] =
                row_get(row, COLUMN_TOTAL(counter)) - row_get(row, COLUMN_FIRST(counter));
        residues[TIME_COLUMN * span + id] =
            row_time(row) != 0 ? fold((uint64_t)(row_time(row) - image->started)) + 1 : 0;
    }
    /* In place, and so backwards: each guess needs growths that are not yet reduced. */
    for (const struct guess *guess = guesses + G_N_ELEMENTS(guesses);
         guess-- > guesses && guess->plus != NONE;)
        for (uint32_t id = 0; id < span; id++) {
            uint64_t *cell = &residues[guess->counter * span + id];

            *cell = fold(*cell - guessed(image, guess, residues, id));
        }
}

void flows_restore(const struct image *image, struct table *main, uint64_t *residues)
{
    const size_t span = image->topology->port_span;

    for (const struct guess *guess = guesses; guess < guesses + G_N_ELEMENTS(guesses); guess++)
        for (uint32_t id = 0; id < span; id++) {
            uint64_t *cell = &residues[guess->counter * span + id];

            if (guess->plus != NONE)
                *cell = unfold(*cell) + guessed(image, guess, residues, id);
            table_set(main, COLUMN_TOTAL(guess->counter), id,
                      *cell + table_get(main, COLUMN_FIRST(guess->counter), id));
        }
    for (uint32_t id = 0; id < span; id++)
        if (residues[TIME_COLUMN * span + id] != 0)
            table_set(main, COLUMN_TIME, id,
                      (uint64_t)image->started + unfold(residues[TIME_COLUMN * span + id] - 1));
}
