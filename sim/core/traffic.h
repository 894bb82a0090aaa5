/* Turns orders for traffic into the paces of meters, again whenever links or routes change. */
#pragma once

#include "sim/core/model.h"

struct sim_stream {
    double bytes; /* a second */
    double share; /* of the link's data rate, on top of that */
    double packet_size, multicast;
    unsigned vl;
};

/* What one port was told to do on its own link. */
struct sim_load {
    struct sim_stream stream;
    double stall;
    unsigned stall_vl;
};

/* The seeded load on every link. */
struct sim_background {
    double share, vary, stall;
};

struct sim_traffic *sim_traffic_new(void);
void sim_traffic_free(struct sim_traffic *traffic);

void sim_traffic_set_flow(struct sim_fabric *fabric, struct sim_port *from, struct sim_port *to,
                          struct sim_stream stream);
void sim_traffic_set_background(struct sim_fabric *fabric, struct sim_background background);
void sim_traffic_end_all(struct sim_fabric *fabric);

/* For writing. Call sim_traffic_link_changed() afterwards. */
struct sim_load *sim_traffic_load(struct sim_port *port);

/* The state, rate, tick or load of the port is new. Both ends of its link follow. */
void sim_traffic_link_changed(struct sim_fabric *fabric, struct sim_port *port);
void sim_traffic_routes_changed(struct sim_fabric *fabric);

/* Lays the flows along the present routes, if those changed. */
void sim_traffic_settle(struct sim_fabric *fabric);
