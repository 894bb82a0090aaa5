/* Where packets go, by forwarding tables or by directed route. */
#pragma once

#include "sim/core/model.h"

#define SIM_MAX_HOPS 64

struct sim_path {
    unsigned length;
    struct sim_port *exits[SIM_MAX_HOPS];
};

/* Follows the tables over Active links, touching nothing. */
bool sim_path_between(struct sim_port *from, const struct sim_port *to, struct sim_path *path);

/*
 * These carry `packets` packets, counting them and perhaps losing them. They return the port by which the
 * message enters its last node, or NULL. Links must be in at least the state `needed`.
 */
struct sim_port *sim_carry_by_lid(struct sim_fabric *fabric, struct sim_port *from, uint16_t lid,
                                  enum sim_state needed, unsigned packets);

/* Goes either way, and keeps the SMP's hop pointer and return path. `*lid` changes from destination to
 * source. */
struct sim_port *sim_carry_directed(struct sim_fabric *fabric, struct sim_port *from, uint8_t *smp,
                                    uint16_t *lid);
