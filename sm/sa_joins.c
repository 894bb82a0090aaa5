/* MCMemberRecord: joining, leaving and listing multicast groups. */
#include "sm/sa_groups.h"

#define NAMES_A_MEMBER (COMPONENT(MC_MGID) | COMPONENT(MC_PORT_GID) | COMPONENT(MC_JOIN_STATE))
#define DEFINES_A_GROUP                                                                                      \
    (COMPONENT(MC_QKEY) | COMPONENT(MC_PKEY) | COMPONENT(MC_TRAFFIC_CLASS) | COMPONENT(MC_SL) |              \
     COMPONENT(MC_FLOW_LABEL))
#define OF_THE_MEMBER (COMPONENT(MC_PORT_GID) | COMPONENT(MC_JOIN_STATE) | COMPONENT(MC_PROXY))

#define LINK_LOCAL_SCOPE 2
#define MTU_2048 4
#define MODEST_MEGABITS 10000

static void describe(const struct sa *sa, const struct sa_group *group, const struct sa_member *member,
                     uint8_t *record)
{
    memcpy(record, group->record, MEMBER_RECORD_SIZE);
    sa_write_gid(sa, member->guid, record + sa_offset(&sa_members, MC_PORT_GID));
    sa_put(&sa_members, record, MC_JOIN_STATE, member->state);
    sa_put(&sa_members, record, MC_PROXY, member->owner != member->guid);
}

/* The answer is made first, since the group may not survive the change. */
static uint16_t commit(struct sa_query *query, struct sa_group *group, struct sa_member member)
{
    uint8_t record[MEMBER_RECORD_SIZE];

    describe(query->sa, group, &member, record);
    sa_append(query, record);
    sa_group_update(query->sa, group, member);
    return 0;
}

/* All zeros asks the SA to choose one. Link-local MGIDs with the SA's signature are not for others. */
static bool may_name_a_group(const uint8_t *mgid)
{
    const bool reserved = (mgid[1] & 0xf) == LINK_LOCAL_SCOPE && mgid[2] == 0xa0 && mgid[3] == 0x1b;

    return (sa_gid_prefix(mgid) | sa_gid_guid(mgid)) == 0 ||
           (mgid[0] == MULTICAST_GID && mgid[1] >> 4 <= 1 && !reserved);
}

/* What the founder leaves open is set so that slower ports can join too. */
static uint16_t design_group(const struct sa_query *query, const struct port *founder, uint8_t *record)
{
    const uint8_t *mgid = sa_wanted_bytes(query, MC_MGID);
    struct sa_capacity most = sa_capacity(founder);

    if ((query->mask & DEFINES_A_GROUP) != DEFINES_A_GROUP)
        return SA_STATUS(INSUF_COMPS);
    if (!may_name_a_group(mgid) || (sa_wanted(query, MC_JOIN_STATE) & JOIN_SUSTAINS) == 0)
        return SA_STATUS(REQ_INVALID);
    if (!sa_given(query, MC_MTU))
        most.mtu = MIN(most.mtu, MTU_2048);
    if (!sa_given(query, MC_RATE))
        most.megabits = MIN(most.megabits, MODEST_MEGABITS);
    sa_put(&sa_members, record, MC_SCOPE, LINK_LOCAL_SCOPE);
    sa_copy_given(query, record,
                  DEFINES_A_GROUP | COMPONENT(MC_MGID) | COMPONENT(MC_HOP_LIMIT) | COMPONENT(MC_SCOPE));
    if (mgid[0] == MULTICAST_GID)
        sa_put(&sa_members, record, MC_SCOPE, mgid[1]);
    return sa_settle(query, record, MC_MTU, most.mtu) &&
                   sa_settle(query, record, MC_RATE, sa_rate_code(most.megabits)) &&
                   sa_settle(query, record, MC_LIFE, PACKET_LIFE)
               ? 0
               : SA_STATUS(REQ_INVALID);
}

static bool admits(const struct sa_query *query, const uint8_t *group, const struct port *port)
{
    const uint64_t pkey = sa_get(&sa_members, group, MC_PKEY);
    const struct sa_capacity link = sa_capacity(port);

    return sa_matches(query, group, ~(OF_THE_MEMBER | COMPONENT(MC_MLID) | COMPONENT(MC_SCOPE))) &&
           sa_is_member(port, pkey) && sa_sees_partition(query, pkey) &&
           link.mtu >= sa_get(&sa_members, group, MC_MTU) &&
           link.megabits >= sa_rate_megabits(sa_get(&sa_members, group, MC_RATE));
}

static bool may_change(const struct sa_query *query, const struct sa_member *member)
{
    return query->trusted || query->asker->guid == member->guid || query->asker->guid == member->owner;
}

static uint16_t found_group(struct sa_query *query, const struct port *port, struct sa_member member)
{
    uint8_t record[MEMBER_RECORD_SIZE] = {0};
    const uint16_t status = design_group(query, port, record);

    if (status != 0)
        return status;
    if (!admits(query, record, port))
        return SA_STATUS(REQ_INVALID);
    /* Without the key, a port can enrol another only in a new group that the SA names, which nobody uses. */
    if (port != query->asker && !query->trusted && record[0] == MULTICAST_GID)
        return SA_STATUS(REQ_DENIED);
    if (!sa_charge(query->sa, member.owner, HOLDS_MEMBERSHIPS))
        return SA_STATUS(NO_RESOURCES);
    struct sa_group *group = sa_group_add(query->sa, record);

    if (group != NULL)
        return commit(query, group, member);
    sa_refund(query->sa, member.owner, HOLDS_MEMBERSHIPS);
    return SA_STATUS(NO_RESOURCES);
}

static uint16_t join(struct sa_query *query)
{
    if ((query->mask & NAMES_A_MEMBER) != NAMES_A_MEMBER)
        return SA_STATUS(INSUF_COMPS);
    const struct port *port = sa_port(query->sa, sa_gid_guid(sa_wanted_bytes(query, MC_PORT_GID)));
    struct sa_group *group = sa_group_named(query->sa, sa_wanted_bytes(query, MC_MGID));
    const uint8_t state = (uint8_t)sa_wanted(query, MC_JOIN_STATE);

    if (port == NULL || state == 0 || !sa_sees(query, port))
        return SA_STATUS(REQ_INVALID);
    struct sa_member member = {port->guid, query->asker->guid, state};

    if (group == NULL)
        return found_group(query, port, member);
    if (!admits(query, group->record, port))
        return SA_STATUS(REQ_INVALID);
    if (port != query->asker && !query->trusted)
        return SA_STATUS(REQ_DENIED);
    const struct sa_member *before = g_hash_table_lookup(group->members, &port->guid);

    if (before != NULL) {
        member.state |= before->state;
        if (port != query->asker)
            member.owner = before->owner;
    }
    if ((before == NULL || before->owner != member.owner) &&
        !sa_charge(query->sa, member.owner, HOLDS_MEMBERSHIPS))
        return SA_STATUS(NO_RESOURCES);
    return commit(query, group, member);
}

static uint16_t leave(struct sa_query *query)
{
    if ((query->mask & NAMES_A_MEMBER) != NAMES_A_MEMBER)
        return SA_STATUS(INSUF_COMPS);
    const uint64_t guid = sa_gid_guid(sa_wanted_bytes(query, MC_PORT_GID));
    const uint8_t state = (uint8_t)sa_wanted(query, MC_JOIN_STATE);
    struct sa_group *group = sa_group_named(query->sa, sa_wanted_bytes(query, MC_MGID));
    const struct sa_member *member = group != NULL ? g_hash_table_lookup(group->members, &guid) : NULL;

    if (member == NULL || state == 0 || (state & ~member->state) != 0 || !may_change(query, member))
        return SA_STATUS(REQ_INVALID);
    return commit(query, group, (struct sa_member){guid, member->owner, member->state & (uint8_t)~state});
}

/* Only the SA key shows other ports' memberships. Without it, a group is one record with no member. */
static void offer_group(struct sa_query *query, const struct sa_group *group)
{
    uint8_t record[MEMBER_RECORD_SIZE];
    GHashTableIter members;
    void *item;

    if (!sa_sees_partition(query, sa_group_get(group, MC_PKEY)) ||
        !sa_matches(query, group->record, ~OF_THE_MEMBER))
        return;
    if (!sa_given(query, MC_PORT_GID) && (!query->trusted || g_hash_table_size(group->members) == 0)) {
        sa_append(query, group->record);
        return;
    }
    for (g_hash_table_iter_init(&members, group->members); g_hash_table_iter_next(&members, &item, NULL);) {
        if (may_change(query, item)) {
            describe(query->sa, group, item, record);
            sa_offer(query, record);
        }
    }
}

static uint16_t list_groups(struct sa_query *query)
{
    for (size_t slot = 0; slot < sa_group_slots(query->sa); slot++)
        if (sa_group_at(query->sa, slot) != NULL)
            offer_group(query, sa_group_at(query->sa, slot));
    return 0;
}

const struct sa_type sa_members = {
    .attribute = UMAD_SA_ATTR_MCMEMBER_REC,
    .size = MEMBER_RECORD_SIZE,
    .starts = {0, 128, 256, 288, 304, 306, 312, 320, 336, 338, 344, 346, 352, 356, 376, 384, 388, 392, 393},
    .rules = {[MC_PKEY] = RULE_PKEY,
              [MC_MTU_SELECTOR] = RULE_IGNORED,
              [MC_MTU] = RULE_MTU,
              [MC_RATE_SELECTOR] = RULE_IGNORED,
              [MC_RATE] = RULE_RATE,
              [MC_LIFE_SELECTOR] = RULE_IGNORED,
              [MC_LIFE] = RULE_LIFE},
    .list = list_groups,
    .set = join,
    .remove = leave,
};
