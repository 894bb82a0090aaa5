/* What the SA knows of end ports: their names, their links, whom they may see, and how much they hold. */
#include "mad/rate.h"
#include "sm/sa_records.h"

#include <infiniband/mad.h>

#define SMALLEST_MTU 1
#define LARGEST_MTU 5

struct address {
    uint64_t guid;
    uint16_t lid;
};

struct account {
    uint64_t guid;
    uint32_t held[SA_HOLDINGS];
};

static const struct {
    uint32_t each_port, in_all;
} limits[] = {
    [HOLDS_MEMBERSHIPS] = {512, 1 << 20},
    [HOLDS_SERVICES] = {256, 1 << 16},
    [HOLDS_SUBSCRIPTIONS] = {32, 1 << 17},
};

void sa_ports_open(struct sa *sa)
{
    sa->lids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    sa->accounts = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    sa->indexed_at = sa->sm->activity - 1;
}

void sa_ports_close(struct sa *sa)
{
    g_hash_table_unref(sa->lids);
    g_hash_table_unref(sa->accounts);
}

static const struct port *indexed_port(const struct sa *sa, uint64_t guid)
{
    const struct address *address = g_hash_table_lookup(sa->lids, &guid);
    const struct port *port = address != NULL ? sm_port_at(sa->sm, address->lid) : NULL;

    return port != NULL && port->guid == guid ? port : NULL;
}

/* A host may ask as soon as its port is set up, so a miss looks again if the manager has acted since. */
const struct port *sa_port(struct sa *sa, uint64_t guid)
{
    const struct port *found = indexed_port(sa, guid);

    if (found != NULL || sa->indexed_at == sa->sm->activity)
        return found;
    sa->indexed_at = sa->sm->activity;
    g_hash_table_remove_all(sa->lids);
    for (uint16_t lid = 1; lid <= sa->sm->top; lid++) {
        const struct port *port = sm_port_at(sa->sm, lid);

        if (port != NULL)
            g_hash_table_add(sa->lids, g_memdup2(&(struct address){port->guid, lid}, sizeof(struct address)));
    }
    return indexed_port(sa, guid);
}

uint64_t sa_gid_prefix(const uint8_t *gid)
{
    uint64_t half;

    memcpy(&half, gid, sizeof half);
    return be64toh(half);
}

uint64_t sa_gid_guid(const uint8_t *gid)
{
    return sa_gid_prefix(gid + GID_SIZE / 2);
}

void sa_write_gid(const struct sa *sa, uint64_t guid, uint8_t *gid)
{
    const uint64_t halves[] = {htobe64(sm_settings(sa->sm)->prefix), htobe64(guid)};

    memcpy(gid, halves, sizeof halves);
}

/* The SA's rates are those of signalling, rounded. */
struct sa_capacity sa_capacity(const struct port *port)
{
    static const uint32_t lane_megabits[] = {
        [SPEED_UNKNOWN] = 2500, [SPEED_SDR] = 2500,   [SPEED_DDR] = 5000,  [SPEED_QDR] = 10000,
        [SPEED_FDR10] = 10000,  [SPEED_FDR] = 14000,  [SPEED_EDR] = 25000, [SPEED_HDR] = 50000,
        [SPEED_NDR] = 100000,   [SPEED_XDR] = 200000,
    };
    const uint32_t mtu = port->record != NULL ? mad_get_field(port->record->info, 0, IB_PORT_MTU_CAP_F) : 0;
    const uint32_t lanes = rate_lanes(&port->info);

    return (struct sa_capacity){
        (uint8_t)CLAMP(mtu, SMALLEST_MTU, LARGEST_MTU),
        lane_megabits[rate_speed(&port->info, &holder_of(port)->info, port->fdr10)] * MAX(lanes, 1),
    };
}

/* The configuration decides, not the port's own table, which its host may be able to write. */
void sa_keys_of(const struct port *holder, struct sa_keys *keys)
{
    const struct node *node = holder->node;
    const struct partition_candidate candidate = {holder->guid, node_type_name(node->info.type),
                                                  holder == node->subnet->local};

    keys->count = partitions_keys(node->subnet->config->manager.partitions, &candidate, keys->keys,
                                  CLAMP(node->info.partition_cap, 1, MAX_PKEYS));
}

uint16_t sa_find_key(const struct sa_keys *keys, uint64_t pkey)
{
    uint16_t found = 0;

    for (size_t i = 0; i < keys->count; i++)
        if ((keys->keys[i] | PKEY_FULL) == (pkey | PKEY_FULL))
            found |= keys->keys[i];
    return found;
}

bool sa_is_member(const struct port *holder, uint64_t pkey)
{
    struct sa_keys keys;

    sa_keys_of(holder, &keys);
    return sa_find_key(&keys, pkey) != 0;
}

uint16_t sa_shared_key(const struct sa_keys *ours, const struct sa_keys *theirs, uint16_t pkey)
{
    for (size_t i = 0; i < ours->count; i++) {
        const uint16_t key = ours->keys[i];
        const uint16_t other =
            pkey == 0 || (pkey | PKEY_FULL) == (key | PKEY_FULL) ? sa_find_key(theirs, key) : 0;

        /* A port can always talk to itself. */
        if (other != 0 && (((key | other) & PKEY_FULL) != 0 || ours == theirs))
            return key;
    }
    return 0;
}

bool sa_can_talk(const struct port *holder, const struct sa_keys *keys, const struct port *other)
{
    struct sa_keys others;

    if (other == holder)
        return true;
    sa_keys_of(other, &others);
    return sa_shared_key(keys, &others, 0) != 0;
}

bool sa_sees(const struct sa_query *query, const struct port *holder)
{
    return query->trusted || sa_can_talk(query->asker, query->asker_keys, holder);
}

bool sa_sees_partition(const struct sa_query *query, uint64_t pkey)
{
    return query->trusted || sa_find_key(query->asker_keys, pkey) != 0;
}

bool sa_charge(struct sa *sa, uint64_t owner, enum sa_holding holding)
{
    struct account *account = g_hash_table_lookup(sa->accounts, &owner);

    if (sa->held[holding] >= limits[holding].in_all ||
        (account != NULL && account->held[holding] >= limits[holding].each_port))
        return false;
    if (account == NULL) {
        account = g_memdup2(&(struct account){.guid = owner}, sizeof *account);
        g_hash_table_add(sa->accounts, account);
    }
    account->held[holding]++;
    sa->held[holding]++;
    return true;
}

void sa_refund(struct sa *sa, uint64_t owner, enum sa_holding holding)
{
    static const uint32_t nothing[SA_HOLDINGS];
    struct account *account = g_hash_table_lookup(sa->accounts, &owner);

    account->held[holding]--;
    sa->held[holding]--;
    if (memcmp(account->held, nothing, sizeof nothing) == 0)
        g_hash_table_remove(sa->accounts, &owner);
}
