/* Traps, sent to a real subnet manager until it represses them. */
#pragma once

#include "sim/core/model.h"

enum sim_trap {
    TRAP_LINK_STATE = 128,
    TRAP_LOCAL_CHANGE = 144
};

/* Replaces any trap that the end port is still repeating. */
void sim_trap_raise(struct sim_fabric *fabric, struct sim_port *port, enum sim_trap trap);
void sim_trap_repress(struct sim_port *port, const uint8_t *smp);
