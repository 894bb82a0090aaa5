/* What the fabric is made of. Nodes and ports never move or go away. */
#pragma once

#include "sim/core/rates.h"
#include "sim/core/wire.h"
#include "sim/fabric.h"

#define SIM_MAX_NODE_PORTS 254
#define SIM_MAX_FABRIC_PORTS 1000000
#define SIM_COUNTED_SETS 0x20 /* attributes below this */
#define SIM_MAX_SWITCHES 8192 /* in a subnet: tables grow with the square */

#define FOR_EACH_ELEMENT(type, item, array)                                                                  \
    for (__typeof__(type) *const *item##_at = (__typeof__(type) *const *)(array)->pdata, *(item) = NULL;     \
         (array)->len > 0 && item##_at < (__typeof__(type) *const *)(array)->pdata + (array)->len &&         \
         ((item) = *item##_at) != NULL;                                                                      \
         item##_at++)

/* Those that take a cable. */
#define FOR_EACH_PORT(port, node)                                                                            \
    for (struct sim_port * (port) = (node)->ports + 1; (port) <= (node)->ports + (node)->port_count; (port)++)

enum sim_type {
    SIM_ADAPTER = 1,
    SIM_SWITCH,
    SIM_ROUTER
};

enum sim_state {
    SIM_DOWN = 1,
    SIM_INIT,
    SIM_ARMED,
    SIM_ACTIVE
};

enum sim_agent {
    SIM_SMA,
    SIM_PMA,
    SIM_AGENTS
};

/* Groups of PerfMgt attributes that a device may lack. */
enum sim_option {
    OPTION_ALWAYS,
    OPTION_DETAIL,
    OPTION_VL,
    OPTION_SAMPLES,
    OPTION_FEC,
    OPTION_COUNT
};

enum sim_support {
    SUPPORT_ON,
    SUPPORT_REJECT,
    SUPPORT_IGNORE
};

enum sim_fec_mode {
    FEC_NONE,
    FEC_FIRECODE,
    FEC_REED_SOLOMON,
    FEC_LOW_LATENCY
};

enum sim_spoil {
    SPOIL_OFF,
    SPOIL_SHORT,
    SPOIL_ATTRIBUTE,
    SPOIL_PORT,
    SPOIL_RANDOM,
    SPOIL_ZEROS,
    SPOIL_BUSY,
    SPOIL_REJECT,
    SPOIL_DROP
};

struct sim_port {
    struct sim_node *node;
    struct sim_port *peer; /* the cable's other end, plugged or not */
    uint64_t mads_sent, mads_received;
    uint32_t bounces, reregisters, traps_sent;
    float loss;
    uint16_t lid;
    uint16_t alias_lid; /* a second one, for redirection */
    uint8_t number, lmc;
    uint8_t state; /* enum sim_state */
    bool unplugged, disabled, was_cabled, is_sm;
    bool carries_flows, refuses_sets;
    struct sim_rate rate, supported;
    uint16_t assigned_lid; /* what the stand-in manager gives it */
    uint16_t redirect_lid; /* 0 for its own */
    uint16_t meter_count;
    struct sim_meter *meters;
    struct sim_baselines *baselines; /* NULL until first cleared */
    struct sim_load *load;           /* NULL until first ordered */
    uint16_t *pkeys;                 /* SIM_MAX_PKEYS, or NULL for only the default key */
    uint64_t guid;
    uint64_t trap;                    /* transaction id of the trap that awaits its repress, or 0 */
    uint8_t info[WIRE_SMP_DATA_SIZE]; /* the fields of PortInfo that are only stored */
};

struct sim_profile {
    uint16_t capabilities;
    uint32_t capabilities2;
    enum sim_support support[OPTION_COUNT];
    enum sim_fec_mode fec_mode;
    bool shared_registers, redirects;
    uint32_t redirect_qp, redirect_qkey;
};

struct sim_malformation {
    enum sim_spoil kind;
    unsigned agents; /* a bit for each enum sim_agent */
    uint16_t attribute;
    bool once;
    double share;
};

struct sim_node {
    struct sim_port *ports; /* by number; [0] is used only on a switch */
    uint8_t *routes;        /* the linear forwarding table */
    uint64_t sl_to_vl;      /* a nibble for each SL, the first highest, until a manager sets the tables */
    uint32_t route_count;
    uint16_t top_lid;
    uint16_t false_top, stuck_top; /* LinearFDBTop as reported until a Set, and always; 0 for the truth */
    enum sim_support external_pkeys;
    uint32_t sets[SIM_COUNTED_SETS];
    enum sim_type type;
    uint8_t port_count;
    bool off, vanished, dead[SIM_AGENTS];
    float loss, trap_loss;
    usec_t latency[SIM_AGENTS], busy_until[SIM_AGENTS];
    struct sim_profile profile;
    struct sim_malformation malformation;

    struct sim_subnet *subnet;
    unsigned switch_index; /* in the subnet */
    uint64_t guid, system_guid;
    uint32_t vendor, generation;
    uint16_t device;
    uint8_t tick;
    uint8_t top_speed; /* enum sim_speed: the most that any port supports */
    bool enhanced_port0, port_state_changed, ignores_lid_smps;
    uint8_t switch_info[20]; /* the fields that are only stored */
    GHashTable *blocks;      /* tables that affect no packet; NULL until one is set */
    char description[65];
};

struct sim_subnet {
    char *name;
    GPtrArray *nodes, *switches;
    unsigned end_ports;

    /* The stand-in manager. */
    bool managed;
    struct sim_port *manager;
    struct sim_port *holders[WIRE_LID_LIMIT]; /* by assigned LID */
    uint16_t top_lid, lowest_free_lid;
    bool stale; /* everything must be configured again */
    bool acted;
    unsigned repairs; /* since it last settled */
    uint32_t activity;
    usec_t started;
    struct sim_graph *graph;
};

struct sim_fabric {
    usec_t now;
    uint32_t seed;
    GRand *random;
    bool counts_overhead;
    sim_receiver *receiver;
    void *receiver_context;
    struct sim_events *events;
    struct sim_traffic *traffic;

    GPtrArray *nodes, *subnets;
    struct sim_subnet *current;
    GHashTable *by_guid;
    GHashTable *by_name; /* NULL when it must be made again */
    GHashTable *hosts;
    struct sim_node *origin;
    unsigned port_count;
    uint64_t last_guid, last_trap;
    unsigned tree_hosts, tree_leaves, tree_spines, tree_cores; /* names given so far */
    unsigned schedule;                                         /* rises to cancel scheduled commands */
};

/* The port that holds the LID, keys and capabilities. */
static inline struct sim_port *sim_end_port(const struct sim_port *port)
{
    return &port->node->ports[port->node->type == SIM_SWITCH ? 0 : port->number];
}

static inline bool sim_is_end_port(const struct sim_port *port)
{
    return (port->node->type == SIM_SWITCH) == (port->number == 0);
}

static inline uint16_t sim_pkey(const struct sim_port *port, unsigned index)
{
    if (port->pkeys == NULL)
        return index == 0 ? 0xffff : 0;
    return index < SIM_MAX_PKEYS ? port->pkeys[index] : 0;
}

static inline uint64_t sim_hash(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return value ^ value >> 32;
}

static inline bool sim_chance(struct sim_fabric *fabric, double share)
{
    return share > 0 && g_rand_double(fabric->random) < share;
}

struct sim_subnet *sim_subnet_find(const struct sim_fabric *fabric, const char *name);

/* Makes it current, creating it if need be. Without a name it is a new one. */
struct sim_subnet *sim_subnet_enter(struct sim_fabric *fabric, const char *name, bool managed);
void sim_subnet_free(void *subnet);

struct sim_demand {
    uint64_t switches, end_ports, ports;
};

/* Whether that much more fits. `subnet` is NULL for a new one. */
bool sim_has_room(const struct sim_fabric *fabric, const struct sim_subnet *subnet, struct sim_demand demand,
                  GError **error);

/* Adds to the current subnet. GUID 0 means the next free one; a duplicate goes by its name only. */
struct sim_node *sim_node_new(struct sim_fabric *fabric, enum sim_type type, unsigned ports, uint64_t guid,
                              const char *description);
void sim_node_free(void *node);
void sim_node_rename(struct sim_fabric *fabric, struct sim_node *node, const char *description);
void sim_node_set_device(struct sim_node *node, uint16_t device);
bool sim_node_is_quantum(const struct sim_node *node);
struct sim_node *sim_node_find(struct sim_fabric *fabric, const char *name, GError **error);

/* Port 0 of a switch; otherwise the first with a cable, or else port 1. */
struct sim_port *sim_node_main_port(const struct sim_node *node);

/* The table, for writing. */
uint16_t *sim_port_pkeys(struct sim_port *port);

/* Makes room in the forwarding table for LIDs below `count`. */
void sim_node_grow_routes(struct sim_node *node, uint32_t count);
