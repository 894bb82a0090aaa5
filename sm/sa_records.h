/*
 * Shared by sm/sa*.c.
 *
 * Records stay in their wire form. A record type says where each component lies and how a request's value
 * is compared with it. Its `list` offers candidates to sa_offer(), which keeps those that match.
 * Registrations name ports by GUID, so that none outlives the model's memory.
 */
#pragma once

#include "config/partitions.h"
#include "sm/manage.h"

#include <infiniband/umad_sa.h>

#define COMPONENT(number) (UINT64_C(1) << (number))
#define MAX_COMPONENTS 64
#define GID_SIZE 16
#define MULTICAST_GID 0xff /* the first byte */
#define PKEY_FULL 0x8000
#define PACKET_LIFE 18 /* about a second */

#define SA_STATUS(name) (UMAD_SA_STATUS_##name << 8)
#define SA_NO_ANSWER UINT16_MAX

enum sa_rule {
    RULE_EQUAL,
    RULE_IGNORED,
    RULE_SECRET,       /* compared, but shown only with the SA key */
    RULE_PKEY,         /* whatever its membership bit */
    RULE_CAPABILITIES, /* includes the bits asked for, if the top bit of the modifier is set */
    /* These follow their selector. */
    RULE_MTU,
    RULE_RATE,
    RULE_LIFE
};

struct sa_query;

/* The handlers return a MAD status. Those that are NULL are methods that the type does not have. */
struct sa_type {
    uint16_t attribute;
    uint16_t size;                       /* in bytes, with padding */
    uint16_t starts[MAX_COMPONENTS + 1]; /* each component's first bit, and then the end of the last */
    uint8_t rules[MAX_COMPONENTS];
    bool needs_key;
    uint16_t (*list)(struct sa_query *query);
    /* In sa_inventory.c: offers the records of one end port, whose LID is component 0. */
    void (*list_port)(struct sa_query *query, const struct port *holder);
    uint16_t (*get_multi)(struct sa_query *query); /* changes the query's type to that of its answer */
    uint16_t (*set)(struct sa_query *query);
    uint16_t (*remove)(struct sa_query *query);
};

struct sa_keys {
    size_t count;
    uint16_t keys[MAX_PKEYS];
};

struct sa_query {
    struct sa *sa;
    const struct sa_type *type;
    const struct mad_peer *sender;
    const struct port *asker;
    const struct sa_keys *asker_keys;
    bool trusted;
    uint32_t modifier;
    uint64_t mask;
    const uint8_t *wanted;
    size_t wanted_size;

    GByteArray *reply;
    size_t count, room; /* in records; `count` passes `room` by one at most */
};

enum sa_holding {
    HOLDS_MEMBERSHIPS,
    HOLDS_SERVICES,
    HOLDS_SUBSCRIPTIONS,
    SA_HOLDINGS
};

struct sa {
    struct sm *sm;
    GHashTable *lids;    /* by port GUID; each hit is checked against the manager's table */
    uint32_t indexed_at; /* sm->activity */
    GHashTable *accounts;
    uint32_t held[SA_HOLDINGS];
    struct sa_groups *groups;
    GArray *services, *subscriptions;
    uint32_t reports;
};

/* sa_match.c. Numbers are components of at most 64 bits. */
uint64_t sa_get(const struct sa_type *type, const uint8_t *record, unsigned component);
void sa_put(const struct sa_type *type, uint8_t *record, unsigned component, uint64_t value);
/* Copies the request's value of each of these components, if it gave one. */
void sa_copy_given(const struct sa_query *query, uint8_t *record, uint64_t components);
bool sa_matches(const struct sa_query *query, const uint8_t *record, uint64_t components);
/* Sets an MTU, rate or life to the highest code up to `best` that the request accepts, if there is one. */
bool sa_settle(const struct sa_query *query, uint8_t *record, unsigned component, uint8_t best);
void sa_put_exactly(const struct sa_type *type, uint8_t *record, unsigned component, uint8_t code);
/* Rate codes are not in order of speed. The code is that of the fastest rate within `megabits`. */
uint32_t sa_rate_megabits(uint64_t code);
uint8_t sa_rate_code(uint32_t megabits);
void sa_append(struct sa_query *query, const uint8_t *record);
void sa_offer(struct sa_query *query, const uint8_t *record);

static inline size_t sa_offset(const struct sa_type *type, unsigned component)
{
    return type->starts[component] / 8U;
}

static inline bool sa_given(const struct sa_query *query, unsigned component)
{
    return (query->mask & COMPONENT(component)) != 0;
}

static inline uint64_t sa_wanted(const struct sa_query *query, unsigned component)
{
    return sa_get(query->type, query->wanted, component);
}

static inline const uint8_t *sa_wanted_bytes(const struct sa_query *query, unsigned component)
{
    return query->wanted + sa_offset(query->type, component);
}

/* sa_ports.c */
struct sa_capacity {
    uint8_t mtu;
    uint32_t megabits;
};

void sa_ports_open(struct sa *sa);
void sa_ports_close(struct sa *sa);
/* NULL if no end port has the GUID. */
const struct port *sa_port(struct sa *sa, uint64_t guid);
uint64_t sa_gid_guid(const uint8_t *gid);
uint64_t sa_gid_prefix(const uint8_t *gid);
void sa_write_gid(const struct sa *sa, uint64_t guid, uint8_t *gid);
struct sa_capacity sa_capacity(const struct port *port);
void sa_keys_of(const struct port *holder, struct sa_keys *keys);
/* The entry for that partition, the full one if there are two, or 0. */
uint16_t sa_find_key(const struct sa_keys *keys, uint64_t pkey);
bool sa_is_member(const struct port *holder, uint64_t pkey);
/* The first of `ours` by which it can talk to `theirs`, or 0. With a `pkey`, only that one counts. */
uint16_t sa_shared_key(const struct sa_keys *ours, const struct sa_keys *theirs, uint16_t pkey);
bool sa_can_talk(const struct port *holder, const struct sa_keys *keys, const struct port *other);
bool sa_sees(const struct sa_query *query, const struct port *holder);
bool sa_sees_partition(const struct sa_query *query, uint64_t pkey);
/* Counts a registration against its owner's limit and the subnet's. Returns false if either is reached. */
bool sa_charge(struct sa *sa, uint64_t owner, enum sa_holding holding);
void sa_refund(struct sa *sa, uint64_t owner, enum sa_holding holding);

/* sa_inventory.c */
extern const struct sa_type sa_nodes, sa_port_infos, sa_switch_infos, sa_linear_tables, sa_multicast_tables,
    sa_managers, sa_links, sa_guids, sa_pkey_tables, sa_lane_maps, sa_arbitrations;

/* sa_services.c */
extern const struct sa_type sa_services;
void sa_services_open(struct sa *sa);
void sa_services_drop(struct sa *sa, uint64_t guid);

/* sa_events.c */
enum sa_event {
    EVENT_PORT_ARRIVED = 64,
    EVENT_PORT_LEFT,
    EVENT_GROUP_MADE,
    EVENT_GROUP_REMOVED
};

extern const struct sa_type sa_inform_info, sa_subscriptions;
void sa_events_open(struct sa *sa);
void sa_events_drop(struct sa *sa, uint64_t guid);
void sa_announce_port(struct sa *sa, enum sa_event number, const struct port *holder);
void sa_announce_group(struct sa *sa, enum sa_event number, const uint8_t *mgid, uint16_t pkey);
