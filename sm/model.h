/*
 * The mutable model behind subnet.h, shared by the files of sm/.
 *
 * A directed route names a place, not a node, and cables move. So there are two ways to look.
 * A glance (glance.c) is one SMP that only compares, and on any difference marks the port wanted.
 * A survey (survey.c) walks from the host to the wanted ports, checking each node's GUID on the
 * way. Only a survey changes the model, and discovery is a survey that wants everything.
 */
#pragma once

#include "sm/subnet.h"

struct node;

struct manager {
    struct sm_info info;
    usec_t missed_at; /* when a miss was last counted */
    uint8_t misses;
    bool known, asking;
    bool foreign; /* its SM_Key is not ours */
};

struct port {
    struct node *node;
    struct port *peer;      /* NULL unless linked */
    struct port *last_peer; /* NULL unless listed */
    struct port_info info;
    struct port_record *record; /* only when managing */
    struct manager manager;     /* if it holds a LID and has IsSM */
    uint64_t guid;
    uint64_t given_key; /* the M_Key that our manager last set, which a reload may have outdated */
    bool has_given_key;
    uint16_t *pkeys; /* as on the wire */
    uint8_t pkey_blocks;
    bool wants_pkeys;
    uint64_t sl_to_vl; /* a nibble for each, SL 0 highest */
    bool sl_to_vl_fresh;
    usec_t unlinked_at, unlinked_wall_time;
    uint32_t id;

    /* In survey rounds: when PortInfo was last asked for, and when the far end last gave its GUID. */
    uint32_t asked, identified;
    /* In sweeps: when the link was last known to be up and to be idle, and when to try again after
     * `failures`. */
    uint32_t proven, found_idle, retry_at;
    uint8_t failures;
    usec_t retry_time;  /* a manager's, which cannot wait for sweeps */
    usec_t quiet_until; /* its silence has been logged */

    uint8_t number;
    bool wanted, verified, confirmed;
    bool owed; /* it was wanted when no route led to it */
    bool mute; /* the link is up, but nothing answers through it */
    bool probing, fdr10, duplicate;
    uint8_t fec;       /* enum fec_mode */
    uint8_t key_guess; /* 0 for the key that we expect beyond it, or one of the distinct keys from 1 */
};

struct node {
    struct subnet *subnet;
    struct node *next;
    struct node_info info;
    struct switch_record *record; /* only when managing */
    char description[NODE_NAME_SIZE];
    GPtrArray *ports; /* by number, from 0; never shrinks */
    uint32_t id, serial;

    /* Only switches and the host's own node have routes. Adapters are asked through their switch. */
    struct mad_route route;
    struct mad_target self, beyond;
    struct port *approach; /* the neighbour's port that the route comes through */
    uint32_t visited;      /* in survey rounds */
    uint8_t next_probe;    /* which of its mute links to try next */
    bool connected, routable, in_use;
    bool wants_description, hurried, lacks_fdr10;
};

struct subnet {
    struct engine *engine;
    struct ids *ids;
    struct sm *sm; /* NULL when observing */
    const struct clock *clock;
    const struct config *config;

    struct node *nodes;  /* a list */
    GHashTable *by_guid; /* owns them */
    GPtrArray *by_id;    /* listed ports */
    struct port *local;  /* port 0 if the agent runs on a switch; NULL until the first survey */
    struct mad_route no_hops;
    struct mad_target origin; /* whatever answers at zero hops */
    const struct topology *topology;
    const struct topology
        *remembered; /* from before a restart, until discovery has shown what is left of it */

    uint32_t sweep, round, first_round_of_survey, next_serial;
    uint32_t wary_until; /* the last sweep that checks every LID and empty port */
    uint64_t changes;
    bool work_waiting, stale; /* something is wanted; `topology` is out of date */
    bool unpublished;         /* `stale` was set, and the manager has taken note */
    bool distrusted, local_answers, lids_moved, out_of_ids, may_have_mute;
};

#define FOR_EACH_NODE(variable, subnet)                                                                      \
    for (struct node * (variable) = (subnet)->nodes; (variable) != NULL; (variable) = (variable)->next)

#define FOR_EACH_PORT(variable, of_node)                                                                     \
    for (struct port * (variable) = port_at(of_node, 0); (variable) != NULL;                                 \
         (variable) = port_at(of_node, (variable)->number + 1U))

static inline struct port *port_at(const struct node *node, unsigned number)
{
    return number < node->ports->len ? node->ports->pdata[number] : NULL;
}

static inline bool is_switch(const struct node *node)
{
    return node->info.type == NODE_SWITCH;
}

/* The port that holds this one's LID and capability masks. */
static inline struct port *holder_of(const struct port *port)
{
    return port_at(port->node, is_switch(port->node) ? 0 : port->number);
}

static inline bool holds_lid(const struct port *port)
{
    return is_switch(port->node) ? port->number == 0
                                 : port->peer != NULL || port == port->node->subnet->local;
}

/* Whether the port is asked over its own node's route, and directed SMPs can leave by it. */
static inline bool has_own_route(const struct port *port)
{
    return is_switch(port->node) || port == port->node->subnet->local;
}

static inline bool subnet_in_touch(const struct subnet *subnet)
{
    return subnet->local_answers && !subnet->distrusted;
}

/* subnet.c: tells the manager if the model has changed since the last call. */
void subnet_note_changes(struct subnet *subnet);

/* manage.c */
struct sm *sm_new(struct subnet *subnet, const char *state_directory);
void sm_free(struct sm *sm);
void sm_tend(struct sm *sm);
void sm_reconfigure(struct sm *sm);
const struct sm_status *sm_status(const struct sm *sm);
void sm_note_change(struct sm *sm);
void sm_note_port_info(struct port *port, const uint8_t *data);
/* Its link is gone, or our knowledge of it. */
void sm_forget_port(struct sm *sm, struct port *port);
void sm_forget_node(struct sm *sm, struct node *node);
void sm_free_switch_record(struct switch_record *record);

/* model.c */
struct node *model_node(struct subnet *subnet, const struct node_info *info);
void model_free_node(void *object);
void model_changed(struct subnet *subnet);
void model_link(struct port *a, struct port *b);
void model_unlink(struct port *port);
void model_want(struct port *port);
void model_want_node(struct node *node);
void model_want_links_to(struct node *node);
/* Lists, as down, the ports of an earlier topology that have no link now. */
void model_remember(struct subnet *subnet, const struct topology *earlier);
void model_expire(struct subnet *subnet);

/* route.c */
void route_extend(struct node *node, struct port *approach);
/* Finds which nodes are still connected, and the shortest working route to each switch. */
void route_all(struct subnet *subnet);
bool route_reaches(const struct port *port);
/* The M_Key that the port's node or adapter port holds now. */
uint64_t route_key(const struct port *port);
/* Requests about a port that route_reaches(), and about whatever lies beyond one that has its own route. */
struct mad_request route_to(struct port *port, const struct mad_operation *operation, uint16_t attribute);
struct mad_request route_beyond(struct port *port, const struct mad_operation *operation);

/* Moves on to the next key to try beyond the port. Returns false when it starts again from the first. */
bool route_guess_key(struct port *port);

/* survey.c: handles everything that is wanted. */
void survey(struct subnet *subnet);
/* Wants again what surveys had to leave undone, ahead of its turn in the rotation. */
void survey_want_leftovers(struct subnet *subnet);

/* glance.c: these only submit. */
void glance_at_port(struct port *port);
void glance_at_fec(struct port *port);
void glance_at_sl_to_vl(struct port *port);
void glance_in_turn(struct subnet *subnet);
void glance_at_every_lid(struct subnet *subnet);
void glance_probe_mute(struct subnet *subnet);

/* pkeys.c */
void pkeys_read(struct port *port);
void pkeys_glance(struct port *port);
void pkeys_record(struct port *port, uint32_t block, const uint8_t *data);
/* What an earlier run knew stands until the table can be read. */
void pkeys_remember(struct port *port, const struct topo_membership *memberships, uint32_t count);
/* Appends the port's struct topo_membership records. */
void pkeys_list(const struct port *port, GArray *memberships);

/* managers.c */
void managers_ask(struct subnet *subnet);
bool managers_alive(const struct subnet *subnet);
/* It has IsSM, and has not been given up on. */
bool manager_is_expected(const struct port *holder);
bool manager_answers(const struct port *holder);

/* publish.c */
const struct topology *publish_topology(struct subnet *subnet);
