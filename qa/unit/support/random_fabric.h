/* A seeded, untidy fabric with site groups, and a record of what was done to each port. */
#pragma once

#include "pa/interval.h"
#include "qa/unit/support/synthetic.h"

/* What a port did in the last sweep. */
enum fate {
    FATE_ANSWERED,
    FATE_SKIPPED,
    FATE_SILENT,
    FATE_CLEARED
};

struct port_story {
    enum fate fate;
    bool read_before;
    usec_t first_delay;
    struct synthetic_reading reading; /* the last sweep's, if it answered or was cleared */
};

struct random_fabric {
    const struct topology *topology;
    const struct config *config;
    struct interval interval;
    struct port_story *stories; /* by port id */
    uint32_t switches, pivot;   /* the site's groups are drawn around these */
};

struct random_fabric random_fabric_new(GRand *random, uint32_t switches);
void random_fabric_free(struct random_fabric *fabric);

/* Whether a group chooses a listed port, worked out from ids and without the configuration's rules. */
bool random_fabric_chooses(const struct random_fabric *fabric, uint32_t group, uint32_t port);
