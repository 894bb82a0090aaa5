/* The multicast groups, their MLIDs and their members. */
#include "sm/sa_groups.h"

#include <infiniband/mad.h>

#define MLID_COUNT 0x3fff /* every MLID */

struct sa_groups {
    GHashTable *by_mgid;
    struct sa_group *slots[MLID_COUNT];
    bool changed[MLID_COUNT];
    bool any_changed;
    size_t slots_used;
    uint32_t named; /* MGIDs made up so far */
};

static guint hash_gid(const void *gid)
{
    const uint64_t mixed = sa_gid_prefix(gid) * 31 + sa_gid_guid(gid);

    return (guint)(mixed ^ mixed >> 32);
}

static gboolean same_gid(const void *a, const void *b)
{
    return memcmp(a, b, GID_SIZE) == 0;
}

static void free_group(void *object)
{
    struct sa_group *group = object;

    g_hash_table_unref(group->members);
    g_free(group);
}

void sa_groups_open(struct sa *sa)
{
    sa->groups = g_new0(struct sa_groups, 1);
    sa->groups->by_mgid = g_hash_table_new_full(hash_gid, same_gid, NULL, free_group);
}

void sa_groups_close(struct sa *sa)
{
    g_hash_table_unref(sa->groups->by_mgid);
    g_free(sa->groups);
}

struct sa_group *sa_group_named(const struct sa *sa, const uint8_t *mgid)
{
    return g_hash_table_lookup(sa->groups->by_mgid, mgid);
}

struct sa_group *sa_group_at(const struct sa *sa, size_t slot)
{
    return slot < MLID_COUNT ? sa->groups->slots[slot] : NULL;
}

size_t sa_group_slots(const struct sa *sa)
{
    return sa->groups->slots_used;
}

uint32_t sa_group_count(const struct sa *sa)
{
    return g_hash_table_size(sa->groups->by_mgid);
}

bool sa_groups_changed(const struct sa *sa)
{
    return sa->groups->any_changed;
}

static size_t slot_of(const struct sa_group *group)
{
    return sa_group_get(group, MC_MLID) - FIRST_MLID;
}

static void note_change(struct sa *sa, const struct sa_group *group)
{
    sa->groups->changed[slot_of(group)] = sa->groups->any_changed = true;
}

/* A switch without a multicast table does not take multicast from all the others. */
static size_t table_capacity(const struct sm *sm)
{
    size_t capacity = MLID_COUNT;

    FOR_EACH_NODE (node, sm->subnet) {
        const bool known = node->connected && node->record != NULL && node->record->info_known;
        const size_t its = known ? switch_field(node, IB_SW_MCAST_FDB_CAP_F) : 0;

        if (its > 0)
            capacity = MIN(capacity, its);
    }
    return capacity;
}

/* The form that the specification gives to MGIDs of the SA's choosing. */
static void make_up_mgid(struct sa *sa, uint8_t *record)
{
    const uint8_t head[] = {MULTICAST_GID, (uint8_t)(0x10 | sa_get(&sa_members, record, MC_SCOPE)), 0xa0,
                            0x1b};
    const uint64_t prefix = htobe64(sm_settings(sa->sm)->prefix);

    memcpy(record, head, sizeof head);
    memcpy(record + sizeof head, &prefix, sizeof prefix);
    do {
        const uint32_t serial = htobe32(++sa->groups->named);

        memcpy(record + GID_SIZE - sizeof serial, &serial, sizeof serial);
    } while (sa_group_named(sa, record) != NULL);
}

struct sa_group *sa_group_add(struct sa *sa, const uint8_t *record)
{
    struct sa_groups *groups = sa->groups;
    size_t slot = 0;

    while (sa_group_at(sa, slot) != NULL)
        slot++;
    if (slot >= table_capacity(sa->sm))
        return NULL;
    struct sa_group *group = g_new0(struct sa_group, 1);

    memcpy(group->record, record, sizeof group->record);
    if (record[0] != MULTICAST_GID)
        make_up_mgid(sa, group->record);
    sa_put(&sa_members, group->record, MC_MLID, FIRST_MLID + slot);
    group->members = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_hash_table_insert(groups->by_mgid, group->record, group);
    groups->slots[slot] = group;
    groups->slots_used = MAX(groups->slots_used, slot + 1);
    note_change(sa, group);
    sa_announce_group(sa, EVENT_GROUP_MADE, group->record, (uint16_t)sa_group_get(group, MC_PKEY));
    return group;
}

static void end_if_unused(struct sa *sa, struct sa_group *group)
{
    GHashTableIter members;
    void *member;

    if (group->configured || group->sustainers > 0)
        return;
    for (g_hash_table_iter_init(&members, group->members); g_hash_table_iter_next(&members, &member, NULL);)
        sa_refund(sa, ((const struct sa_member *)member)->owner, HOLDS_MEMBERSHIPS);
    note_change(sa, group);
    sa_announce_group(sa, EVENT_GROUP_REMOVED, group->record, (uint16_t)sa_group_get(group, MC_PKEY));
    sa->groups->slots[slot_of(group)] = NULL;
    g_hash_table_remove(sa->groups->by_mgid, group->record);
}

void sa_group_update(struct sa *sa, struct sa_group *group, struct sa_member member)
{
    const struct sa_member *before = g_hash_table_lookup(group->members, &member.guid);

    if (before != NULL && (member.state == 0 || member.owner != before->owner))
        sa_refund(sa, before->owner, HOLDS_MEMBERSHIPS);
    if (before == NULL || member.state == 0)
        note_change(sa, group);
    group->sustainers -= before != NULL && (before->state & JOIN_SUSTAINS) != 0;
    group->sustainers += (member.state & JOIN_SUSTAINS) != 0;
    if (member.state != 0)
        g_hash_table_add(group->members, g_memdup2(&member, sizeof member));
    else
        g_hash_table_remove(group->members, &member.guid);
    end_if_unused(sa, group);
}

void sa_groups_drop(struct sa *sa, uint64_t guid)
{
    for (size_t slot = 0; slot < sa_group_slots(sa); slot++) {
        struct sa_group *group = sa_group_at(sa, slot);

        if (group != NULL && g_hash_table_contains(group->members, &guid))
            sa_group_update(sa, group, (struct sa_member){.guid = guid});
    }
}

static void describe(const struct partition_group *wanted, uint8_t *record)
{
    memcpy(record, wanted->mgid, GID_SIZE);
    sa_put(&sa_members, record, MC_QKEY, wanted->qkey);
    sa_put(&sa_members, record, MC_TRAFFIC_CLASS, wanted->traffic_class);
    sa_put(&sa_members, record, MC_PKEY, wanted->pkey);
    sa_put(&sa_members, record, MC_SL, wanted->sl);
    sa_put(&sa_members, record, MC_FLOW_LABEL, wanted->flow_label);
    sa_put(&sa_members, record, MC_SCOPE, wanted->mgid[1]);
    sa_put_exactly(&sa_members, record, MC_MTU, wanted->mtu);
    sa_put_exactly(&sa_members, record, MC_RATE, wanted->rate);
    sa_put_exactly(&sa_members, record, MC_LIFE, PACKET_LIFE);
}

/* A group that has members keeps the settings that they were told. */
static void configure_group(struct sa *sa, const struct partition_group *wanted)
{
    struct sa_group *group = sa_group_named(sa, wanted->mgid);

    if (group == NULL) {
        uint8_t record[MEMBER_RECORD_SIZE] = {0};

        describe(wanted, record);
        group = sa_group_add(sa, record);
    } else if (g_hash_table_size(group->members) == 0) {
        describe(wanted, group->record);
    }
    if (group != NULL)
        group->configured = true;
}

void sa_configure(struct sa *sa)
{
    const GArray *wanted = partitions_groups(sm_settings(sa->sm)->partitions);

    for (size_t slot = 0; slot < sa_group_slots(sa); slot++)
        if (sa_group_at(sa, slot) != NULL)
            sa_group_at(sa, slot)->configured = false;
    for (guint i = 0; i < wanted->len; i++)
        configure_group(sa, &g_array_index(wanted, struct partition_group, i));
    for (size_t slot = 0; slot < sa_group_slots(sa); slot++) {
        struct sa_group *group = sa_group_at(sa, slot);

        if (group != NULL) {
            note_change(sa, group); /* members may have left its partition */
            end_if_unused(sa, group);
        }
    }
}

static void list_members(struct sa *sa, const struct sa_group *group, GPtrArray *ports)
{
    GHashTableIter members;
    void *member;

    for (g_hash_table_iter_init(&members, group->members); g_hash_table_iter_next(&members, &member, NULL);) {
        const struct port *port = sa_port(sa, ((const struct sa_member *)member)->guid);

        if (port != NULL && sa_is_member(port, sa_group_get(group, MC_PKEY)))
            g_ptr_array_add(ports, (void *)port);
    }
}

void sa_take_groups(struct sa *sa, bool all,
                    void (*program)(void *context, uint16_t mlid, const GPtrArray *members), void *context)
{
    struct sa_groups *groups = sa->groups;
    g_autoptr(GPtrArray) ports = g_ptr_array_new();

    groups->any_changed = false;
    for (size_t slot = 0; slot < groups->slots_used; slot++) {
        const struct sa_group *group = groups->slots[slot];

        if (!groups->changed[slot] && !(all && group != NULL))
            continue;
        groups->changed[slot] = false;
        g_ptr_array_set_size(ports, 0);
        if (group != NULL)
            list_members(sa, group, ports);
        program(context, (uint16_t)(FIRST_MLID + slot), ports);
    }
}
