/* What the files of the umad layer share. */
#pragma once

#include "sim/kernel/kernel.h"
#include "sim/kernel/tally.h"

struct agent {
    struct descriptor *descriptor; /* NULL while the id is free */
    struct registration registration;
    uint32_t high_tid;
};

struct descriptor {
    struct kernel *kernel;
    struct sim_local_port local;
    bool issm;
    bool dead;
    descriptor_reader *reader;
    void *owner;
    struct client_tally *tally;
    struct agent agents[UMAD_CA_MAX_AGENTS];
};

struct kernel {
    struct sim_fabric *fabric;
    usec_t now;
    GPtrArray *descriptors; /* the live ones */
    uint32_t last_high_tid;
    GHashTable *awaited; /* a set of struct request, by transaction */
    GQueue deadlines;    /* the same, soonest first */
    GQueue refusals;     /* answers to unclaimed requests, sent once the fabric is at rest */
    struct tally *tally;
};

/* agents.c */
struct agent *agent_for_request(const struct kernel *kernel, const struct sim_port *port, const uint8_t *mad);
void agents_drop_all(struct descriptor *descriptor);
bool agent_moves_large(const struct agent *agent, const uint8_t *mad);

/* transactions.c */
void transactions_start(struct kernel *kernel);
void transactions_stop(struct kernel *kernel);
void transactions_cancel(const struct agent *agent);
/* Sends what is due at kernel->now and gives up on what is overdue. Returns whether there was any. */
bool transactions_catch_up(struct kernel *kernel);
usec_t transactions_next_deadline(const struct kernel *kernel);
