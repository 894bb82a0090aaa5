/*
 * The state of sweeping, shared by the files of pm/ that talk to the fabric.
 *
 * Answers go straight into the draft image. One that turns out to be doubtful is taken back by
 * copying the port's row from the previous image.
 */
#pragma once

#include "pm/ledger.h"
#include "pm/orders.h"
#include "sm/subnet.h"

#define LAYOUT_BIT(layout) (1U << (layout))

/* What a device has shown of the optional attributes. */
struct offer {
    unsigned answered, refused; /* by LAYOUT_BIT() */
    uint8_t unanswered[LAYOUT_COUNT];
    uint16_t tick_symbols; /* 0 if unknown */
};

/* One performance management agent: a switch, or one port of an adapter. */
struct device {
    struct sweep *sweep;
    struct mad_target target;
    const struct plan *plan; /* NULL until it has said what it offers */
    struct offer offer;
    const uint32_t *ports; /* ids, in the sweep's topology */
    uint32_t port_count;   /* 0 once it has left the topology */
    uint16_t lid;          /* 0 while it cannot be asked */
    bool routable, skipped;
    bool silent, probing, probing_offer;
    bool returned; /* from silence, and not yet verified */

    /* In this round of reading: */
    bool asked, answered, timed_out, moved, refused_wide, answered_wide;
    unsigned evidence, costly_evidence;
    /* In this sweep: */
    uint8_t rounds;
    bool waited; /* xmit_wait grew on one of its ports */
};

enum read_state {
    READ_NOT_YET,
    READ_UNDER_WAY,
    READ_DONE,
    READ_FAILED
};

struct port_read {
    usec_t time;
    uint8_t state, evidence; /* of the main set */
    uint8_t answers_due[SET_COUNT];
    uint8_t failed_sets;
    bool doubted;   /* its last answer was odd, and taken back */
    bool disagrees; /* the new one does not follow from that */
};

/* Whose costly counters are read next. */
struct turn {
    guint device;
    uint32_t port;
    enum counter_set set;
};

struct sweep {
    struct engine *engine;
    struct subnet *subnet;
    const struct config *config;
    const struct topology *topology;

    GHashTable *devices_by_key; /* owns them */
    GPtrArray *devices;         /* those in the topology, switches first */
    struct port_read *reads;    /* by port id */

    const struct image *previous;
    uint64_t sent_before; /* requests, up to that image */
    /* These exist only during a sweep. */
    const struct sweep_orders *orders;
    struct image *draft;
    struct table *main;   /* the draft's main bank */
    struct table *doubts; /* rows as they stood with an odd answer */

    unsigned sets_on;
    struct turn turn;
    uint64_t probe_budget, probes_sent;
    unsigned answered_anywhere, refusals_logged; /* by LAYOUT_BIT() */
};

static inline struct device *sweep_device(const struct sweep *sweep, guint index)
{
    return sweep->devices->pdata[index];
}

static inline const struct topo_node *device_node(const struct device *device)
{
    return topology_node_of(device->sweep->topology, device->ports[0]);
}

static inline bool device_can_be_asked(const struct device *device)
{
    return device->port_count > 0 && device->lid != 0 && !device->silent && !device->skipped;
}

/*
 * A mishap on the subnet manager's node hurts the whole fabric, and under ibsim an unknown attribute
 * crashes OpenSM. So that node is never the first to be sent an optional one.
 */
static inline bool device_needs_care(const struct device *device)
{
    return device->sweep->topology->ports[device->ports[0]].hosts_manager;
}

static inline void sweep_take_back(struct sweep *sweep, enum bank bank, uint32_t id)
{
    const struct table *before = sweep->previous != NULL ? sweep->previous->banks[bank] : NULL;

    if (sweep->draft->banks[bank] != before)
        table_copy_row(image_draft_bank(sweep->draft, sweep->previous, bank), before, id);
}

/* devices.c */
void devices_init(struct sweep *sweep);
void devices_clear(struct sweep *sweep);
/* Adopts the subnet's latest topology. Devices whose LID changed are marked as moved. */
void devices_update(struct sweep *sweep);
void device_forget_offer(struct device *device);

/* query.c: the request's context is the device, and its item the port's id. */
struct mad_request query_new(struct device *device, const struct mad_operation *operation, uint32_t id,
                             enum layout layout);
void query_submit(struct mad_request request);
void query_encode(const struct mad_request *request, uint8_t *data);
bool query_answered(const struct mad_request *request, const struct mad_reply *reply);

static inline enum layout query_layout(const struct mad_request *request)
{
    return request->tag >> 8;
}

/* reader.c */
/* Asks for every port of the device that is not read yet. Returns whether there was one. */
bool reader_read(struct device *device);
void reader_probe(struct device *device);
/* Has one port's main counters read again in the next round. */
void reader_read_again(struct device *device, uint32_t id);
/* Has a device that refused its extended counters read again, with a fresh or a lesser plan. */
void reader_reconsider(struct device *device);
/* Takes back all of the device's answers, and leaves its ports in `state`. */
void reader_take_back(struct device *device, enum read_state state);
/* Adds a later answer to a port that is done. A fall is expected, and not counted. */
void reader_record_again(struct device *device, uint32_t id, enum layout layout,
                         const struct mad_reply *reply);

/* costly.c */
/* Reads as many ports' costly sets as the requests so far allow. */
void costly_read(struct sweep *sweep);
/* Ends sets that were turned off, and starts finding out what devices offer of those that are on. */
void costly_finish(struct sweep *sweep);
/* The costly layouts that a port which has been read can be asked for, by LAYOUT_BIT(). */
unsigned costly_layouts(const struct device *device, uint32_t id);
unsigned costly_record(struct device *device, uint32_t id, enum layout layout, const struct mad_reply *reply);

/* rounds.c: reads every port, so that no count is credited to the wrong one. */
void rounds_read_all(struct sweep *sweep);

/* ticks.c */
void ticks_learn(struct sweep *sweep);

/* clears.c */
void clears_run(struct sweep *sweep);
