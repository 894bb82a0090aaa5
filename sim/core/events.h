/* Things to do later, in order of time and then of posting. Events are recycled, not allocated. */
#pragma once

#include "sim/core/model.h"

/* A packet where it has arrived. */
struct sim_arrival {
    struct sim_port *port; /* by which it entered the node */
    uint16_t source_lid, destination_lid, pkey_index;
    uint32_t source_qp, destination_qp, qkey;
    uint8_t service_level;
    size_t length;
    uint8_t *mad;
};

struct sim_event;

typedef void sim_action(struct sim_fabric *fabric, struct sim_event *event);

struct sim_event {
    sim_action *action;
    usec_t due;
    struct sim_arrival arrival;
    struct sim_port *port;
    uint64_t tag;
    int64_t value;
    char **words;          /* owned */
    uint8_t *long_message; /* owned */
    struct sim_event *next_spare;
    uint8_t packet[WIRE_SIZE];
};

struct sim_events *sim_events_new(void);
void sim_events_free(struct sim_events *events);

/* The caller fills in what its action needs. */
struct sim_event *sim_events_post(struct sim_events *events, usec_t due, sim_action *action);

/* Runs all that is due, and returns when the next is. */
usec_t sim_events_run(struct sim_fabric *fabric, usec_t until);
