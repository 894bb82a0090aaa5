/* All that the history keeps in tables: an image's banks, and its topology laid out the same way. */
#pragma once

#include "pm/image.h"

/* These numbers are stored. Below them are the banks. */
enum layer {
    LAYER_PORTS = 32,
    LAYER_NODES,
    LAYER_MANAGERS,
    LAYER_MEMBERSHIPS,
    LAYER_COUNT
};

_Static_assert((int)BANK_COUNT <= (int)LAYER_PORTS, "banks and other layers must not share numbers");

struct layers {
    const struct table *of[LAYER_COUNT];
};

void layers_clear(struct layers *layers);

/* 0 if there is no such layer. */
uint32_t layer_columns(unsigned layer);

/* Replaces the topology's layers. Chunks that do not change stay shared with the old ones. */
void layers_put_topology(struct layers *layers, const struct topology *topology);

/* Fills and indexes a new topology of the right spans. False if the layers do not describe a valid one. */
bool layers_get_topology(const struct layers *layers, struct topology *topology);
