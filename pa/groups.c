#include "pa/groups.h"

#include "base/shared.h"
#include "config/group.h"
#include "pa/virtual_fabrics.h"
#include "sm/names.h"

static size_t word_count(const struct topology *topology)
{
    return topology->port_span / 64 + 1;
}

static const struct group_spec *spec_of(const struct config *config, uint32_t group)
{
    return &g_array_index(config->groups, struct group_spec, group - BUILT_IN_GROUPS);
}

static void choose_by_rules(struct groups *groups, const struct topo_node *node)
{
    const struct topology *topology = groups->topology;
    const uint32_t *ids = &topology->node_ports[node->first_port];
    char host[NODE_NAME_SIZE];
    const struct group_candidate candidate = {
        node->guid, node->system_guid, node_type_name(node->type), node->description, node->name, host};

    name_host(node->name, host);
    for (uint32_t number = BUILT_IN_GROUPS; number < groups->count; number++) {
        const struct group_rules *rules = spec_of(groups->config, number)->rules;
        const struct port_numbers numbers = group_choose_ports(rules, &candidate);
        bool by_guid = false;

        for (uint32_t i = 0; i < node->port_count; i++) {
            const struct topo_port *port = &topology->ports[ids[i]];

            /* A switch's ports share one GUID. */
            if (i == 0 || node->type != NODE_SWITCH)
                by_guid = group_has_port_guid(rules, port->guid);
            if (by_guid || port_numbers_have(&numbers, port->number))
                group_choose(&groups->all[number], ids[i]);
        }
    }
}

static void choose_built_in(struct groups *groups, uint32_t port)
{
    const enum node_type type = topology_node_of(groups->topology, port)->type;

    group_choose(&groups->all[GROUP_ALL], port);
    group_choose(&groups->all[GROUP_SUBNET], port);
    if (type != NODE_ROUTER)
        group_choose(&groups->all[type == NODE_SWITCH ? GROUP_SWS : GROUP_HFIS], port);
}

/* Returns false, and does nothing, while a group that it includes is not complete itself. */
static bool add_included(struct groups *groups, uint32_t number, const bool *complete)
{
    const GArray *includes = spec_of(groups->config, number)->includes;

    for (guint i = 0; i < includes->len; i++)
        if (!complete[g_array_index(includes, uint32_t, i)])
            return false;
    for (guint i = 0; i < includes->len; i++)
        for (size_t word = 0; word < word_count(groups->topology); word++)
            groups->all[number].chosen[word] |=
                groups->all[g_array_index(includes, uint32_t, i)].chosen[word];
    return true;
}

static void resolve_includes(struct groups *groups)
{
    bool complete[MAX_GROUPS] = {
        [GROUP_ALL] = true, [GROUP_HFIS] = true, [GROUP_SWS] = true, [GROUP_SUBNET] = true};

    for (bool progress = true; progress;) {
        progress = false;
        for (uint32_t number = BUILT_IN_GROUPS; number < groups->count; number++)
            if (!complete[number] && add_included(groups, number, complete))
                complete[number] = progress = true;
    }
}

/* LID, port number and id in one number, which sorts as members are ordered. */
static uint64_t order_key(const struct topology *topology, uint32_t id)
{
    return (uint64_t)topology->ports[id].lid << 40 | (uint64_t)topology->ports[id].number << 32 | id;
}

static int compare_keys(const void *first, const void *second)
{
    const uint64_t a = *(const uint64_t *)first;
    const uint64_t b = *(const uint64_t *)second;

    return (a > b) - (a < b);
}

static GArray *linked_ports_in_order(const struct topology *topology)
{
    GArray *keys = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), topology->port_count);

    for (uint32_t i = 0; i < topology->port_count; i++) {
        const uint64_t key = order_key(topology, topology->node_ports[i]);

        if (topology->ports[topology->node_ports[i]].linked)
            g_array_append_val(keys, key);
    }
    g_array_sort(keys, compare_keys);
    return keys;
}

/* `last_group` notes, for each node, the last group that counted it. */
static void list_members(struct group *group, const struct topology *topology, const GArray *keys,
                         const struct group **last_group)
{
    size_t room = 0;

    for (size_t word = 0; word < word_count(topology); word++)
        room += (size_t)__builtin_popcountll(group->chosen[word]);
    group->members = g_new(struct member, room);
    for (guint i = 0; i < keys->len && room > 0; i++) {
        const uint64_t key = g_array_index(keys, uint64_t, i);
        const uint32_t id = (uint32_t)key;

        if (!group_has(group, id))
            continue;
        const struct topo_port *port = &topology->ports[id];
        const bool internal = group_has(group, port->peer);

        group->members[group->member_count++] =
            (struct member){id, port->peer, internal, !internal || key < order_key(topology, port->peer)};
        group->internal_count += internal;
        group->node_count += last_group[port->node] != group;
        last_group[port->node] = group;
    }
}

static void choose_ports(struct groups *groups)
{
    const struct topology *topology = groups->topology;

    for (uint32_t number = 0; number < groups->count + groups->vf_count; number++)
        groups->all[number].chosen = g_new0(uint64_t, word_count(topology));
    for (uint32_t i = 0; i < topology->port_count; i++)
        choose_built_in(groups, topology->port_ids[i]);
    for (uint32_t i = 0; i < topology->node_count && groups->count > BUILT_IN_GROUPS; i++)
        choose_by_rules(groups, &topology->nodes[topology->node_ids[i]]);
    resolve_includes(groups);
    vf_choose_ports(groups);
}

/* The subnet and the default partition are usually everything, and then cost nothing more. */
static void list_all_members(struct groups *groups)
{
    const struct topology *topology = groups->topology;
    const struct group *all = &groups->all[GROUP_ALL];
    g_autoptr(GArray) keys = linked_ports_in_order(topology);
    g_autofree const struct group **last_group = g_new0(const struct group *, topology->node_span + 1);

    for (struct group *group = groups->all; group < groups->all + groups->count + groups->vf_count; group++) {
        if (group == all ||
            memcmp(group->chosen, all->chosen, word_count(topology) * sizeof *all->chosen) != 0) {
            list_members(group, topology, keys, last_group);
            continue;
        }
        g_free(group->chosen);
        *group = *all;
        group->same_as_all = true;
    }
}

const struct groups *groups_new(const struct topology *topology, const struct config *config)
{
    const uint32_t count = config_group_count(config);
    struct groups *groups =
        g_atomic_rc_box_alloc0(sizeof *groups + (count + MAX_VIRTUAL_FABRICS) * sizeof(struct group));

    groups->topology = topology_ref(topology);
    groups->config = config_ref(config);
    groups->count = count;
    groups->vf_count = vf_list(topology, config, groups->vfs);
    choose_ports(groups);
    list_all_members(groups);
    return groups;
}

static void clear_groups(void *object)
{
    struct groups *groups = object;

    for (uint32_t number = 0; number < groups->count + groups->vf_count; number++)
        if (!groups->all[number].same_as_all) {
            g_free(groups->all[number].chosen);
            g_free(groups->all[number].members);
        }
    topology_unref(groups->topology);
    config_unref(groups->config);
}

DEFINE_SHARED(groups, clear_groups)
