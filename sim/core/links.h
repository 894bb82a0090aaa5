/* Cables, power, and the link states that follow from them. */
#pragma once

#include "sim/core/model.h"

/* Both ports must be free. */
void sim_cable_lay(struct sim_fabric *fabric, struct sim_port *one, struct sim_port *other,
                   struct sim_rate rate);
void sim_cable_remove(struct sim_fabric *fabric, struct sim_port *port);
void sim_cable_plug(struct sim_fabric *fabric, struct sim_port *port, bool plugged);

/* The port supports at least this from now on. */
void sim_port_support(struct sim_port *port, struct sim_rate rate);

/* Takes the link down, and up again if nothing prevents it. */
void sim_link_retrain(struct sim_fabric *fabric, struct sim_port *port);

/* Coming on, a node has lost its counts, LIDs and tables. Keys stay, as if kept in flash. */
void sim_node_power(struct sim_fabric *fabric, struct sim_node *node, bool on);
