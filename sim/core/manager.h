/* The stand-in subnet manager. It sends nothing: it writes straight into the devices. */
#pragma once

#include "sim/core/model.h"

void sim_manager_start(struct sim_subnet *subnet, struct sim_port *port);
void sim_manager_link_changed(struct sim_fabric *fabric, struct sim_port *port);

/* Whether it runs on this port. */
bool sim_manager_is_at(const struct sim_port *port);
void sim_manager_describe(const struct sim_fabric *fabric, const struct sim_subnet *subnet, uint8_t *sm_info);

/* 0 if none is left. */
uint16_t sim_lid_find_free(struct sim_subnet *subnet);

/* Notes that the LID is the port's, if it is valid and free. */
bool sim_lid_reserve(struct sim_port *port, uint16_t lid);

/* These change end ports at once, and the tables if the manager runs. New LIDs must be free; an alias may be
 * 0. */
void sim_lid_change(struct sim_port *port, uint16_t lid);
void sim_lid_change_alias(struct sim_port *port, uint16_t lid);
void sim_lids_swap(struct sim_port *one, struct sim_port *other);
void sim_lids_shuffle(struct sim_fabric *fabric, struct sim_subnet *subnet);

/* Ends a batch of changes: managers catch up, and flows follow. */
void sim_settle(struct sim_fabric *fabric);
