#include "pmda/indoms.h"

#include "pa/virtual_fabrics.h"

_Static_assert(MAX_FOCUS_RANKS < RANK_STRIDE, "every rank needs an id");

int compare_ids(const void *first, const void *second)
{
    const uint32_t a = *(const uint32_t *)first;
    const uint32_t b = *(const uint32_t *)second;

    return (a > b) - (a < b);
}

static void add_id(GArray *ids, uint32_t id)
{
    g_array_append_val(ids, id);
}

static void list_ports(const struct view *view, GArray *ids)
{
    g_array_append_vals(ids, view->topology->port_ids, view->topology->port_count);
}

static bool port_name(const struct view *view, uint32_t id, char *name)
{
    if (topology_port(view->topology, id) == NULL)
        return false;
    if (name != NULL)
        name_port(view->topology, id, name);
    return true;
}

static uint32_t find_port(const struct view *view, const char *text)
{
    return name_find_port(agent_names(view->agent, view->topology), text, NULL);
}

static void label_identity(const struct topo_node *node, struct labels *labels)
{
    char guid[GUID_TEXT_SIZE];

    name_guid(node->guid, guid);
    labels_add_text(labels, "guid", guid);
    labels_add_text(labels, "node", node->name);
}

static void label_place(const struct topology *topology, const struct topo_node *node, struct labels *labels)
{
    labels_add_text(labels, "subnet", topology->subnet);
    labels_add_text(labels, "type", node_type_name(node->type));
}

static void label_port(const struct view *view, uint32_t id, struct labels *labels)
{
    const struct topology *topology = view->topology;
    const struct topo_port *peer = topology_port(topology, topology->ports[id].peer);

    label_identity(topology_node_of(topology, id), labels);
    if (peer != NULL) {
        labels_add_text(labels, "peer", topology->nodes[peer->node].name);
        labels_add_number(labels, "peer_port", peer->number);
    }
    labels_add_number(labels, "port", topology->ports[id].number);
    label_place(topology, topology_node_of(topology, id), labels);
}

static void list_nodes(const struct view *view, GArray *ids)
{
    g_array_append_vals(ids, view->topology->node_ids, view->topology->node_count);
}

static bool node_name(const struct view *view, uint32_t id, char *name)
{
    if (topology_node(view->topology, id) == NULL)
        return false;
    if (name != NULL)
        name_node(view->topology, id, name);
    return true;
}

static uint32_t find_node(const struct view *view, const char *text)
{
    return name_find_node(agent_names(view->agent, view->topology), text, NULL);
}

static void label_node(const struct view *view, uint32_t id, struct labels *labels)
{
    label_identity(&view->topology->nodes[id], labels);
    label_place(view->topology, &view->topology->nodes[id], labels);
}

/* Only those that have been read, so that the domain costs nothing while the set is off. */
static void list_vls(const struct view *view, GArray *ids)
{
    const struct image *image = view->interval.to;

    for (uint32_t i = 0; i < view->topology->port_count && image->banks[BANK_VL0] != NULL; i++)
        for (uint32_t vl = 0; vl < VL_COUNT; vl++)
            if (image_cell(image, BANK_VL0 + vl, COLUMN_OFFERED, view->topology->port_ids[i]) != 0)
                add_id(ids, view->topology->port_ids[i] * VL_COUNT + vl);
}

/* The port's name, with "/VL" after its first word. */
static bool vl_name(const struct view *view, uint32_t id, char *name)
{
    char port[PORT_NAME_SIZE];

    if (!port_name(view, id / VL_COUNT, port))
        return false;
    const size_t first_word = strcspn(port, " ");

    if (name != NULL)
        g_snprintf(name, INSTANCE_NAME_SIZE, "%.*s/%u%s", (int)first_word, port, id % VL_COUNT,
                   port + first_word);
    return true;
}

static uint32_t find_vl(const struct view *view, const char *text)
{
    g_autofree char *port = g_strndup(text, g_str_has_prefix(text, "0x") ? strcspn(text, " ") : strlen(text));
    char *slash = strrchr(port, '/');
    guint64 vl = 0;

    if (slash == NULL || !g_ascii_string_to_unsigned(slash + 1, 10, 0, VL_COUNT - 1, &vl, NULL))
        return NO_ID;
    *slash = '\0';
    const uint32_t id = find_port(view, port);

    return id != NO_ID ? id * VL_COUNT + (uint32_t)vl : NO_ID;
}

static void label_vl(const struct view *view, uint32_t id, struct labels *labels)
{
    label_port(view, id / VL_COUNT, labels);
    labels_add_number(labels, "vl", id % VL_COUNT);
}

static void add_number(GArray *ids, const struct roster *roster, const char *name)
{
    if (roster_number(roster, name) >= 0)
        add_id(ids, (uint32_t)roster_number(roster, name));
}

static bool copy_name(const char *text, char *name)
{
    if (name != NULL)
        g_strlcpy(name, text, INSTANCE_NAME_SIZE);
    return true;
}

int instance_group(const struct view *view, uint32_t id)
{
    const char *name = roster_name(view->agent->groups, id);

    return name != NULL ? config_find_group(view->config, name) : -1;
}

static void list_groups(const struct view *view, GArray *ids)
{
    for (uint32_t group = 0; group < config_group_count(view->config); group++)
        add_number(ids, view->agent->groups, config_group_name(view->config, group));
    g_array_sort(ids, compare_ids);
}

static bool group_name(const struct view *view, uint32_t id, char *name)
{
    return instance_group(view, id) >= 0 && copy_name(roster_name(view->agent->groups, id), name);
}

static void label_group(const struct view *view, uint32_t id, struct labels *labels)
{
    labels_add_text(labels, "group", roster_name(view->agent->groups, id));
}

int instance_vf(const struct view *view, uint32_t id)
{
    const char *name = roster_name(view->agent->vfs, id);

    return name != NULL ? vf_find(view->summary->groups, name) : -1;
}

static void list_vfs(const struct view *view, GArray *ids)
{
    for (uint32_t vf = 0; vf < view->summary->groups->vf_count; vf++)
        add_number(ids, view->agent->vfs, view->summary->groups->vfs[vf].name);
    g_array_sort(ids, compare_ids);
}

static bool vf_name(const struct view *view, uint32_t id, char *name)
{
    return instance_vf(view, id) >= 0 && copy_name(roster_name(view->agent->vfs, id), name);
}

static void label_vf(const struct view *view, uint32_t id, struct labels *labels)
{
    labels_add_text(labels, "vf", roster_name(view->agent->vfs, id));
}

static const struct holding *holding_numbered(const struct view *view, const struct roster *roster,
                                              uint32_t id)
{
    const char *name = roster_name(roster, id);

    return name != NULL ? holdings_find(view->snapshot->holdings, name) : NULL;
}

const struct holding *instance_query(const struct view *view, uint32_t id)
{
    const struct holding *holding = holding_numbered(view, view->agent->queries, id);

    return holding != NULL && holding->query != NULL ? holding : NULL;
}

const struct holding *instance_hold(const struct view *view, uint32_t id)
{
    const struct holding *holding = holding_numbered(view, view->agent->holds, id);

    return holding != NULL && holding->report != NULL ? holding : NULL;
}

static void list_holdings(const struct view *view, bool holds, GArray *ids)
{
    const struct holdings *holdings = view->snapshot->holdings;

    for (size_t i = 0; i < holdings_count(holdings); i++)
        if (holds ? holdings->all[i].report != NULL : holdings->all[i].query != NULL)
            add_number(ids, holds ? view->agent->holds : view->agent->queries, holdings->all[i].name);
    g_array_sort(ids, compare_ids);
}

static void list_queries(const struct view *view, GArray *ids)
{
    list_holdings(view, false, ids);
}

static void list_holds(const struct view *view, GArray *ids)
{
    list_holdings(view, true, ids);
}

static bool query_name(const struct view *view, uint32_t id, char *name)
{
    return instance_query(view, id) != NULL && copy_name(instance_query(view, id)->name, name);
}

static bool hold_name(const struct view *view, uint32_t id, char *name)
{
    return instance_hold(view, id) != NULL && copy_name(instance_hold(view, id)->name, name);
}

static void list_ranks(const struct view *view, enum indom_kind lists, GArray *ids)
{
    g_autoptr(GArray) numbers = indom_list(&indoms[lists], view);

    for (guint i = 0; i < numbers->len; i++)
        for (uint32_t rank = 1; rank <= view->config->focus_ranks; rank++)
            add_id(ids, g_array_index(numbers, uint32_t, i) * RANK_STRIDE + rank);
}

static bool rank_name(const struct view *view, enum indom_kind lists, uint32_t id, char *name)
{
    const uint32_t rank = id % RANK_STRIDE;

    if (rank == 0 || rank > view->config->focus_ranks || !indoms[lists].name(view, id / RANK_STRIDE, name))
        return false;
    if (name != NULL)
        g_snprintf(name + strlen(name), INSTANCE_NAME_SIZE - strlen(name), "/%u", rank);
    return true;
}

static void list_group_ranks(const struct view *view, GArray *ids)
{
    list_ranks(view, INDOM_GROUP, ids);
}

static void list_query_ranks(const struct view *view, GArray *ids)
{
    list_ranks(view, INDOM_QUERY, ids);
}

static bool group_rank_name(const struct view *view, uint32_t id, char *name)
{
    return rank_name(view, INDOM_GROUP, id, name);
}

static bool query_rank_name(const struct view *view, uint32_t id, char *name)
{
    return rank_name(view, INDOM_QUERY, id, name);
}

static void label_group_rank(const struct view *view, uint32_t id, struct labels *labels)
{
    label_group(view, id / RANK_STRIDE, labels);
    labels_add_number(labels, "rank", id % RANK_STRIDE);
}

static void label_query_rank(const struct view *view, uint32_t id, struct labels *labels)
{
    labels_add_text(labels, "query", roster_name(view->agent->queries, id / RANK_STRIDE));
    labels_add_number(labels, "rank", id % RANK_STRIDE);
}

static void list_vf_ranks(const struct view *view, GArray *ids)
{
    list_ranks(view, INDOM_VF, ids);
}

static bool vf_rank_name(const struct view *view, uint32_t id, char *name)
{
    return rank_name(view, INDOM_VF, id, name);
}

static void label_vf_rank(const struct view *view, uint32_t id, struct labels *labels)
{
    labels_add_number(labels, "rank", id % RANK_STRIDE);
    label_vf(view, id / RANK_STRIDE, labels);
}

struct interval instance_image(const struct view *view, uint32_t id)
{
    const struct ring *ring = view->snapshot->ring;

    if (id == 0)
        return view->interval;
    if (view->hold != NULL || id >= snapshot_image_count(view->snapshot))
        return (struct interval){0};
    return (struct interval){ring_at(ring, id + 1), ring_at(ring, id)};
}

static void list_images(const struct view *view, GArray *ids)
{
    for (uint32_t age = 0; instance_image(view, age).to != NULL; age++)
        add_id(ids, age);
}

static bool image_name(const struct view *view, uint32_t id, char *name)
{
    if (name != NULL)
        g_snprintf(name, INSTANCE_NAME_SIZE, "%d", -(int)id);
    return instance_image(view, id).to != NULL;
}

const struct topo_manager *instance_manager(const struct view *view, uint32_t id)
{
    for (uint32_t i = 0; i < view->topology->manager_count; i++)
        if (view->topology->managers[i].port == id)
            return &view->topology->managers[i];
    return NULL;
}

static void list_managers(const struct view *view, GArray *ids)
{
    for (uint32_t i = 0; i < view->topology->manager_count; i++)
        add_id(ids, view->topology->managers[i].port);
    g_array_sort(ids, compare_ids);
}

static bool manager_name(const struct view *view, uint32_t id, char *name)
{
    return instance_manager(view, id) != NULL && port_name(view, id, name);
}

static void list_stuck(const struct view *view G_GNUC_UNUSED, GArray *ids)
{
    for (uint32_t place = 1; place <= STUCK_PORTS_LISTED; place++)
        add_id(ids, place);
}

static bool stuck_name(const struct view *view G_GNUC_UNUSED, uint32_t id, char *name)
{
    if (name != NULL)
        g_snprintf(name, INSTANCE_NAME_SIZE, "%u", id);
    return id >= 1 && id <= STUCK_PORTS_LISTED;
}

const struct indom indoms[INDOM_COUNT] = {
    [INDOM_PORT] = {"port", "every cabled port, and those that went down lately",
                    "Named by node GUID, port number and node name, as in\n"
                    "\"0x0002c90400000010:17 leaf01\". Live lookups also take the first word\n"
                    "alone, and \"leaf01:17\" where that is unique.",
                    list_ports, port_name, find_port, label_port},
    [INDOM_NODE] = {"node", "every switch, adapter and router that has a listed port",
                    "Named as in \"0x0002c90400000010 leaf01\". Live lookups also take either\n"
                    "part alone, where that is unique.",
                    list_nodes, node_name, find_node, label_node},
    [INDOM_GROUP] = {"group", "All, HFIs, SWs, the subnet, and the site's own groups",
                     "Only linked ports are members.", list_groups, group_name, NULL, label_group},
    [INDOM_GROUP_RANK] = {"group and rank", "the places in each group's focus lists",
                          "Named as in \"All/1\". They stay the same while links change places, and\n"
                          "one that is not used has no value.",
                          list_group_ranks, group_rank_name, NULL, label_group_rank},
    [INDOM_QUERY] = {"query", "the named queries", "They are made with fabric.control.query.", list_queries,
                     query_name, NULL, NULL},
    [INDOM_QUERY_RANK] = {"query and rank", "the places in each query's list", "Named as in \"hot/1\".",
                          list_query_ranks, query_rank_name, NULL, label_query_rank},
    [INDOM_IMAGE] = {"image", "the images in memory, by offset from the newest",
                     "Named \"0\", \"-1\" and so on. A hold has only \"0\".", list_images, image_name, NULL,
                     NULL},
    [INDOM_VL] = {"port and VL", "the virtual lanes in use, while the vl set is on",
                  "Named as in \"0x0002c90400000010:17/3 leaf01\". Live lookups also take\n"
                  "\"leaf01:17/3\".",
                  list_vls, vl_name, find_vl, label_vl},
    [INDOM_HOLD] = {"hold", "the held images", "They are made with fabric.control.freeze.", list_holds,
                    hold_name, NULL, NULL},
    [INDOM_VF] = {"virtual fabric", "the partitions in use",
                  "Default, those that the configuration names, and others such as pkey_0x0012.", list_vfs,
                  vf_name, NULL, label_vf},
    [INDOM_VF_RANK] = {"virtual fabric and rank", "the places in each virtual fabric's focus lists",
                       "Named as in \"Default/1\".", list_vf_ranks, vf_rank_name, NULL, label_vf_rank},
    [INDOM_MANAGER] = {"subnet manager", "the subnet managers that answer",
                       "Each is named as its port is; one on a switch as that switch's first port.",
                       list_managers, manager_name, NULL, label_port},
    [INDOM_STUCK] = {"place in the list of stuck ports", "the places 1 to 20",
                     "One that is not used has no value.", list_stuck, stuck_name, NULL, NULL},
};

GArray *indom_list(const struct indom *indom, const struct view *view)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    if (view->topology != NULL)
        indom->list(view, ids);
    return ids;
}

uint32_t indom_find(const struct indom *indom, const struct view *view, const char *text)
{
    if (view->topology != NULL && indom->find != NULL)
        return indom->find(view, text);
    g_autoptr(GArray) ids = indom_list(indom, view);
    char name[INSTANCE_NAME_SIZE];

    for (guint i = 0; i < ids->len; i++)
        if (indom->name(view, g_array_index(ids, uint32_t, i), name) && strcmp(name, text) == 0)
            return g_array_index(ids, uint32_t, i);
    return NO_ID;
}
