#include "pmda/indoms.h"

static void list_ports(const struct view *view, GArray *ids)
{
    g_array_append_vals(ids, view->topology->port_ids, view->topology->port_count);
}

static bool has_port(const struct view *view, uint32_t id)
{
    return topology_port(view->topology, id) != NULL;
}

static void port_name(const struct view *view, uint32_t id, char *name)
{
    name_port(view->topology, id, name);
}

static void label_port(const struct view *view, uint32_t id, struct labels *labels)
{
    const struct topology *topology = view->topology;
    const struct topo_node *node = topology_node_of(topology, id);
    const struct topo_port *peer = topology_port(topology, topology->ports[id].peer);
    char guid[GUID_TEXT_SIZE];

    name_guid(node->guid, guid);
    labels_add_text(labels, "guid", guid);
    labels_add_text(labels, "node", node->name);
    if (peer != NULL) {
        labels_add_text(labels, "peer", topology->nodes[peer->node].name);
        labels_add_number(labels, "peer_port", peer->number);
    }
    labels_add_number(labels, "port", topology->ports[id].number);
    labels_add_text(labels, "subnet", topology->subnet);
    labels_add_text(labels, "type", node_type_name(node->type));
}

const struct indom indoms[INDOM_COUNT] = {
    [INDOM_PORT] = {"port", "every cabled port, and those that went down lately",
                    "Named by node GUID, port number and node name, as in\n"
                    "\"0x0002c90400000010:17 leaf01\". Live lookups also take the first word\n"
                    "alone, and \"leaf01:17\" where that is unique.",
                    list_ports, has_port, port_name, name_find_port, label_port},
};

GArray *indom_list(const struct indom *indom, const struct view *view)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    if (view->topology != NULL)
        indom->list(view, ids);
    return ids;
}
