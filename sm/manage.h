/*
 * The embedded subnet manager, shared by sm/manage*.c and the SA.
 *
 * It works on the model that observing keeps. Each pass compares what the fabric holds with what it
 * should hold and writes only the difference, so bring-up, repair and restart are the same code, and a
 * fault stays with its port or switch.
 */
#pragma once

#include "sm/routing.h"
#include "sm/sa.h"

#define SMP_DATA_SIZE 64
#define LIDS_PER_BLOCK 64

/* Retrying something that failed, ever less often. */
struct backoff {
    usec_t until;
    uint8_t failures;
};

struct port_record {
    uint8_t info[SMP_DATA_SIZE]; /* PortInfo, as last seen */
    uint16_t lid;                /* that an end port should have */
    struct backoff backoff;
    uint8_t problem; /* enum port_problem */
    bool addressed;  /* told of its LID and of us, since we became master or its link came up */
    bool in_service; /* the SA knows of it */
    bool enforces, has_qos, lacks_qos;
    uint8_t lanes; /* that its VL tables were made for */
    bool complained;
};

struct switch_record {
    uint8_t info[SMP_DATA_SIZE]; /* SwitchInfo, as last seen */
    uint8_t *table;              /* the forwarding table that it holds, for table_size LIDs */
    size_t table_size;
    uint16_t top_written; /* since the table became known */
    uint32_t index;       /* in sm->graph, or NO_SWITCH */
    uint16_t *masks;      /* the multicast table that it should hold: [MLID - FIRST_MLID][16 ports] */
    bool *masks_written;  /* for each block of 32 MLIDs */
    size_t mask_blocks;
    struct backoff backoff;
    bool info_known, table_known, changed, failed, lacks_port_keys;
    bool missed; /* its last SwitchInfo request */
    bool frozen; /* it does not answer, but stays in the routes with the table that it has */
    bool complained, top_complained;
};

struct lid_book;

struct sm {
    struct subnet *subnet;
    struct sm_status status;
    uint32_t activity;
    struct lid_book *book;
    struct sa *sa; /* NULL unless master */

    struct port *by_lid[LID_LIMIT]; /* the end ports, as of the last pass */
    uint16_t top;
    struct route_graph graph;
    struct node **switches; /* by index in the graph */
    struct routing *routing;
    unsigned long routed_shape; /* a hash of the graph that the tables were made for */

    uint8_t sl_to_vl[16]; /* the map that has_qos speaks of */

    usec_t next_poll, next_light_sweep, next_retry;
    uint64_t handed_over_by;

    bool out_of_date; /* the model changed since the last pass */
    bool trapped, handed_over_to_us;
};

static inline usec_t sm_now(const struct sm *sm)
{
    return sm->subnet->clock->steady();
}

static inline const struct manager_settings *sm_settings(const struct sm *sm)
{
    return &sm->subnet->config->manager;
}

static inline bool is_end_port(const struct port *port)
{
    return holds_lid(port) && port->node->connected && port->record != NULL;
}

/* NULL if nobody has the LID. */
static inline struct port *sm_port_at(const struct sm *sm, uint32_t lid)
{
    return lid < LID_LIMIT ? sm->by_lid[lid] : NULL;
}

/* manage.c */
void sm_submit(struct sm *sm, struct mad_request request);
bool backoff_due(struct sm *sm, const struct backoff *backoff);
void backoff_fail(struct sm *sm, struct backoff *backoff);

/* manage_election.c */
void election_decide(struct sm *sm);
void election_answer(struct sm *sm, const struct mad_incoming *request);
/* Our own SMInfo. The key is shown only to those who know it. */
void election_describe(const struct sm *sm, bool with_key, uint8_t *data);

/* manage_traps.c */
void traps_answer(struct sm *sm, const struct mad_incoming *trap);

/* manage_lids.c */
struct lid_book *lid_book_open(const char *own_file, const char *opensm_file);
void lid_book_close(struct lid_book *book);
void lids_assign(struct sm *sm);

/* manage_ports.c */
enum link_kind {
    BETWEEN_SWITCHES,
    TO_END_PORTS
};

void ports_address(struct sm *sm);
void ports_activate(struct sm *sm, enum link_kind kind);
void ports_fail(struct port *port, enum port_problem problem, const char *what,
                const struct mad_reply *reply);
void ports_take_stock(struct sm *sm);

/* manage_partitions.c, manage_qos.c */
void partitions_apply(struct sm *sm);
void qos_apply(struct sm *sm);
/* The tables of a port that has_qos. `data` must be zeros. */
void qos_describe_map(const struct port *port, uint8_t *data);
void qos_describe_arbitration(const struct port *port, uint8_t *data);

/* manage_switches.c */
/* Reads every switch's SwitchInfo, to find those whose ports changed. */
void switches_light_sweep(struct sm *sm);
/* Clears the change flags that were found, and looks at those switches' ports. */
void switches_acknowledge(struct sm *sm);
void switches_learn(struct sm *sm);
void switches_write_info(struct sm *sm, struct node *node, uint16_t top, uint16_t multicast_top);
void switches_fail(struct node *node, const char *what, const struct mad_reply *reply);
uint32_t switch_field(const struct node *node, int field);

/* manage_routes.c. Returns whether it routed. */
bool routes_apply(struct sm *sm);
void routes_forget(struct sm *sm);

/* manage_multicast.c */
void multicast_apply(struct sm *sm, bool rerouted);
