#include "base/guid.h"
#include "config/config.h"
#include "config/file.h"
#include "config/partition_model.h"

#define FILE_LIMIT_MIB 16

static void free_partition(void *object)
{
    struct partition *partition = object;

    g_hash_table_unref(partition->by_guid);
    g_free(partition->name);
    g_free(partition);
}

struct partition *partition_add(struct partitions *partitions, const char *name, uint16_t pkey)
{
    struct partition *partition = g_new0(struct partition, 1);

    partition->name = g_strdup(name);
    partition->pkey = pkey;
    partition->by_guid = g_hash_table_new_full(guid_hash, g_int64_equal, g_free, g_free);
    g_ptr_array_add(partitions->all, partition);
    return partition;
}

struct partitions *partitions_load(const char *path, GError **error)
{
    struct partitions *partitions = g_new0(struct partitions, 1);
    g_autofree char *text = path != NULL ? file_read_text(path, FILE_LIMIT_MIB, error) : g_strdup(OPEN_RULE);

    partitions->all = g_ptr_array_new_with_free_func(free_partition);
    partitions->groups = g_array_new(FALSE, FALSE, sizeof(struct partition_group));
    partition_add(partitions, "Default", DEFAULT_PKEY);
    if (text != NULL && partitions_parse(partitions, text, path, error))
        return partitions;
    partitions_free(partitions);
    return NULL;
}

void partitions_free(struct partitions *partitions)
{
    if (partitions == NULL)
        return;
    g_ptr_array_unref(partitions->all);
    g_array_unref(partitions->groups);
    g_free(partitions);
}

static struct grant later(struct grant grant, const struct grant *other)
{
    return other != NULL && other->order > grant.order ? *other : grant;
}

static struct grant grant_of(const struct partition *partition, const struct partition_candidate *port)
{
    const bool is_switch = strcmp(port->type, "switch") == 0;
    const enum port_class other = strcmp(port->type, "router") == 0 ? PORTS_ROUTERS : PORTS_ADAPTERS;
    const struct grant grant = later(partition->by_class[is_switch ? PORTS_SWITCHES : other],
                                     g_hash_table_lookup(partition->by_guid, &port->port_guid));

    return port->is_manager ? later(grant, &partition->by_class[PORTS_SELF]) : grant;
}

/* The manager must reach every port, so all are at least limited members of the default partition. */
static enum membership membership_of(const struct partition *partition,
                                     const struct partition_candidate *port)
{
    const enum membership granted = grant_of(partition, port).membership;

    if (partition->pkey != DEFAULT_PKEY)
        return granted;
    if (port->is_manager && granted != MEMBER_BOTH)
        return MEMBER_FULL;
    return granted != MEMBER_NONE ? granted : MEMBER_LIMITED;
}

static const struct partition *at_index_0(const struct partitions *partitions,
                                          const struct partition_candidate *port)
{
    const struct partition *first = partitions->all->pdata[0];
    uint32_t order = 0;

    for (guint i = 0; i < partitions->all->len; i++) {
        const struct grant grant = grant_of(partitions->all->pdata[i], port);

        if (grant.first && grant.order > order) {
            first = partitions->all->pdata[i];
            order = grant.order;
        }
    }
    return first;
}

static size_t add_keys(const struct partition *partition, const struct partition_candidate *port,
                       uint16_t *keys, size_t count, size_t room)
{
    const enum membership membership = membership_of(partition, port);

    if ((membership & MEMBER_FULL) != 0 && count < room)
        keys[count++] = partition->pkey | FULL_MEMBER;
    if ((membership & MEMBER_LIMITED) != 0 && count < room)
        keys[count++] = partition->pkey;
    return count;
}

size_t partitions_keys(const struct partitions *partitions, const struct partition_candidate *port,
                       uint16_t *keys, size_t room)
{
    /* However small the table, the manager's partition must fit. */
    const struct partition *first = room > 2 ? at_index_0(partitions, port) : partitions->all->pdata[0];
    size_t count = add_keys(first, port, keys, 0, room);

    for (guint i = 0; i < partitions->all->len; i++)
        if (partitions->all->pdata[i] != first)
            count = add_keys(partitions->all->pdata[i], port, keys, count, room);
    return count;
}

bool partitions_are_trivial(const struct partitions *partitions)
{
    const struct partition *only = partitions->all->pdata[0];
    bool trivial = partitions->all->len == 1 && g_hash_table_size(only->by_guid) == 0;

    for (enum port_class class = 0; class < PORTS_SELF; class ++)
        trivial &= only->by_class[class].membership == MEMBER_FULL;
    return trivial;
}

uint8_t partitions_sl(const struct partitions *partitions, uint16_t pkey)
{
    for (guint i = 0; i < partitions->all->len; i++) {
        const struct partition *partition = partitions->all->pdata[i];

        if (partition->pkey == (pkey & ~FULL_MEMBER))
            return partition->sl;
    }
    return 0;
}

const GArray *partitions_groups(const struct partitions *partitions)
{
    return partitions->groups;
}
