/*
 * The columns that change in every sweep, reduced to what cannot be guessed from the rest of the image.
 * Each image stands alone, so that any can be dropped or read without its neighbours.
 */
#pragma once

#include "pm/image.h"

#define FLOW_COLUMNS (XMIT_WAIT + 2) /* the first counters, and then the time */

/* Whether a column of the main bank is one of them. */
bool flows_have(uint32_t column);

/* Fills FLOW_COLUMNS arrays, each of the topology's port span. */
void flows_reduce(const struct image *image, uint64_t *residues);

/* The reverse, into the main bank of an image that is complete but for these columns. It uses `residues` up.
 */
void flows_restore(const struct image *image, struct table *main, uint64_t *residues);
