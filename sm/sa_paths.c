/* PathRecord: what the route in the switches' tables can carry. */
#include "sm/sa_paths.h"

#include "sm/sa_groups.h"

#define MAX_PAIRS (1U << 18)
#define LINK_LOCAL_PREFIX (UINT64_C(0xfe80) << 48)

#define ECHOED                                                                                               \
    (COMPONENT(PATH_SERVICE_HIGH) | COMPONENT(PATH_SERVICE_LOW) | COMPONENT(PATH_FLOW_LABEL) |               \
     COMPONENT(PATH_TRAFFIC_CLASS) | COMPONENT(PATH_QOS_CLASS))

/* The LIDs that one end may have; none if `last` is below `first`. */
struct lid_range {
    uint32_t first, last;
};

static void narrow(struct sa_capacity *route, const struct port *port)
{
    const struct sa_capacity link = sa_capacity(port);

    route->mtu = MIN(route->mtu, link.mtu);
    /* A switch's own port has no link, and so no rate that would hold others up. */
    if (port->number != 0)
        route->megabits = MIN(route->megabits, link.megabits);
}

static const struct port *way_out(const struct node *node, uint16_t lid)
{
    const struct switch_record *record = node->record;

    return record != NULL && record->table != NULL && lid < record->table_size
               ? port_at(node, record->table[lid])
               : NULL;
}

/* Follows a packet. Returns whether it arrives. */
static bool trace(const struct port *from, const struct port *to, struct sa_capacity *route)
{
    const struct port *at = from;

    for (int hops = 0; hops <= MAD_MAX_HOPS && holder_of(at) != to; hops++) {
        if (!is_switch(at->node) && hops > 0)
            return false;
        const struct port *out = is_switch(at->node) ? way_out(at->node, to->record->lid) : at;

        if (out == NULL || out->peer == NULL || out->info.state < LINK_ARMED)
            return false;
        at = out->peer;
        narrow(route, out);
        narrow(route, at);
    }
    return holder_of(at) == to;
}

static void start_record(const struct sa_query *query, const struct port *from, uint8_t *record)
{
    sa_copy_given(query, record, ECHOED);
    sa_write_gid(query->sa, from->guid, record + sa_offset(&sa_paths, PATH_SGID));
    sa_put(&sa_paths, record, PATH_SLID, from->record->lid);
}

/* The GIDs chose the ends, and may have had the link-local prefix. */
static void offer(struct sa_query *query, const uint8_t *record)
{
    if (sa_matches(query, record, ~(COMPONENT(PATH_SGID) | COMPONENT(PATH_DGID))))
        sa_append(query, record);
}

/* 0 if the two cannot talk, or not in the partition asked for. */
static uint16_t choose_key(const struct sa_query *query, const struct port *from, const struct port *to)
{
    const uint16_t asked = sa_given(query, PATH_PKEY) ? (uint16_t)sa_wanted(query, PATH_PKEY) : 0;
    struct sa_keys source;
    struct sa_keys destination;

    sa_keys_of(from, &source);
    sa_keys_of(to, &destination);
    const uint16_t shared = sa_shared_key(&source, from == to ? &source : &destination, asked);

    if (shared == 0 || !sa_sees_partition(query, shared))
        return 0;
    return asked != 0 ? asked : shared;
}

/* Returns false if only a route is lacking. */
static bool offer_path(struct sa_query *query, const struct port *from, const struct port *to)
{
    const uint16_t pkey = choose_key(query, from, to);
    struct sa_capacity route = {sa_capacity(to).mtu, from == to ? sa_capacity(to).megabits : UINT32_MAX};
    uint8_t record[PATH_RECORD_SIZE] = {0};

    if (pkey == 0 || !sa_sees(query, to))
        return true;
    narrow(&route, from);
    if (!trace(from, to, &route))
        return false;
    struct sa_capacity both_ways = route;
    const bool reversible = trace(to, from, &both_ways);
    const uint8_t sl = partitions_sl(sm_settings(query->sa->sm)->partitions, pkey);

    if (reversible)
        route = both_ways;
    else if (sa_given(query, PATH_REVERSIBLE) && sa_wanted(query, PATH_REVERSIBLE) != 0)
        return false;
    start_record(query, from, record);
    sa_write_gid(query->sa, to->guid, record + sa_offset(&sa_paths, PATH_DGID));
    sa_put(&sa_paths, record, PATH_DLID, to->record->lid);
    sa_put(&sa_paths, record, PATH_REVERSIBLE, reversible);
    sa_put(&sa_paths, record, PATH_PKEY, pkey);
    sa_put(&sa_paths, record, PATH_SL, sl == 0 && sa_given(query, PATH_SL) ? sa_wanted(query, PATH_SL) : sl);
    if (sa_settle(query, record, PATH_MTU, route.mtu) &&
        sa_settle(query, record, PATH_RATE, sa_rate_code(route.megabits)) &&
        sa_settle(query, record, PATH_LIFE, from == to ? 0 : PACKET_LIFE))
        offer(query, record);
    return true;
}

static void offer_group_path(struct sa_query *query, const struct port *from, const struct sa_group *group)
{
    static const uint8_t copied[][2] = {
        {PATH_DLID, MC_MLID},
        {PATH_PKEY, MC_PKEY},
        {PATH_SL, MC_SL},
        {PATH_FLOW_LABEL, MC_FLOW_LABEL},
        {PATH_HOP_LIMIT, MC_HOP_LIMIT},
        {PATH_TRAFFIC_CLASS, MC_TRAFFIC_CLASS},
        {PATH_MTU_SELECTOR, MC_MTU_SELECTOR},
        {PATH_MTU, MC_MTU},
        {PATH_RATE_SELECTOR, MC_RATE_SELECTOR},
        {PATH_RATE, MC_RATE},
        {PATH_LIFE_SELECTOR, MC_LIFE_SELECTOR},
        {PATH_LIFE, MC_LIFE},
    };
    const uint64_t pkey = sa_group_get(group, MC_PKEY);
    uint8_t record[PATH_RECORD_SIZE] = {0};

    if (!sa_sees_partition(query, pkey) || !sa_is_member(from, pkey))
        return;
    start_record(query, from, record);
    memcpy(record + sa_offset(&sa_paths, PATH_DGID), group->record, GID_SIZE);
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        sa_put(&sa_paths, record, copied[i][0], sa_group_get(group, copied[i][1]));
    offer(query, record);
}

static const struct sa_group *group_asked_for(const struct sa_query *query)
{
    if (sa_given(query, PATH_DGID))
        return *sa_wanted_bytes(query, PATH_DGID) == MULTICAST_GID
                   ? sa_group_named(query->sa, sa_wanted_bytes(query, PATH_DGID))
                   : NULL;
    return sa_given(query, PATH_DLID) ? sa_group_at(query->sa, sa_wanted(query, PATH_DLID) - FIRST_MLID)
                                      : NULL;
}

static struct lid_range end_asked_for(const struct sa_query *query, unsigned by_gid, unsigned by_lid)
{
    if (sa_given(query, by_gid)) {
        const uint8_t *gid = sa_wanted_bytes(query, by_gid);
        const uint64_t prefix = sa_gid_prefix(gid);
        const bool is_ours = prefix == LINK_LOCAL_PREFIX || prefix == sm_settings(query->sa->sm)->prefix;
        const struct port *port = is_ours ? sa_port(query->sa, sa_gid_guid(gid)) : NULL;

        return port != NULL ? (struct lid_range){port->record->lid, port->record->lid}
                            : (struct lid_range){1, 0};
    }
    const uint32_t lid = (uint32_t)sa_wanted(query, by_lid);

    return sa_given(query, by_lid) ? (struct lid_range){lid, lid} : (struct lid_range){1, query->sa->sm->top};
}

static size_t ports_within(const struct sm *sm, struct lid_range range)
{
    size_t count = 0;

    for (uint32_t lid = range.first; lid <= range.last; lid++)
        count += sm_port_at(sm, lid) != NULL;
    return count;
}

static bool offer_paths_from(struct sa_query *query, const struct port *from, struct lid_range destinations)
{
    bool routed = true;

    for (uint32_t lid = destinations.first; lid <= destinations.last && query->count <= query->room; lid++) {
        const struct port *to = sm_port_at(query->sa->sm, lid);

        if (to != NULL && !offer_path(query, from, to))
            routed = false;
    }
    return routed;
}

static uint16_t list_paths(struct sa_query *query)
{
    const struct sm *sm = query->sa->sm;
    const struct lid_range sources = end_asked_for(query, PATH_SGID, PATH_SLID);
    const struct lid_range destinations = end_asked_for(query, PATH_DGID, PATH_DLID);
    const struct sa_group *group = group_asked_for(query);
    bool routed = true;

    if (ports_within(sm, sources) * ports_within(sm, destinations) > MAX_PAIRS)
        return SA_STATUS(NO_RESOURCES);
    for (uint32_t lid = sources.first; lid <= sources.last; lid++) {
        const struct port *from = sm_port_at(sm, lid);

        if (from == NULL || !sa_sees(query, from))
            continue;
        if (group != NULL)
            offer_group_path(query, from, group);
        else if (!offer_paths_from(query, from, destinations))
            routed = false;
    }
    /* Hosts give up on "no path", but ask again after silence, by when the repair is done. */
    return !routed && query->count == 0 && sm->out_of_date ? SA_NO_ANSWER : 0;
}

const struct sa_type sa_paths = {
    .attribute = UMAD_SA_ATTR_PATH_REC,
    .size = PATH_RECORD_SIZE,
    .starts = {0,   32,  64,  192, 320, 336, 352, 353, 356, 376, 384, 392,
               393, 400, 416, 428, 432, 434, 440, 442, 448, 450, 456},
    .rules = {[PATH_RESERVED] = RULE_IGNORED,
              [PATH_HOP_LIMIT] = RULE_IGNORED,
              [PATH_REVERSIBLE] = RULE_IGNORED,
              [PATH_COUNT] = RULE_IGNORED,
              [PATH_PKEY] = RULE_PKEY,
              [PATH_MTU_SELECTOR] = RULE_IGNORED,
              [PATH_MTU] = RULE_MTU,
              [PATH_RATE_SELECTOR] = RULE_IGNORED,
              [PATH_RATE] = RULE_RATE,
              [PATH_LIFE_SELECTOR] = RULE_IGNORED,
              [PATH_LIFE] = RULE_LIFE},
    .list = list_paths,
};
