/* The stand-in manager's forwarding tables: shortest paths, spread over the equal ones. */
#pragma once

#include "sim/core/model.h"

void sim_route_all(struct sim_subnet *subnet);

/* These mend the tables that sim_route_all() made, with the same result as running it again. */
void sim_route_switch_link(struct sim_subnet *subnet, const struct sim_port *end);
void sim_route_end_port(struct sim_subnet *subnet, const struct sim_port *port);
void sim_route_forget(struct sim_subnet *subnet, uint16_t lid);

void sim_graph_free(struct sim_graph *graph);
