/* Turns the model into an immutable topology. */
#include "sm/model.h"

/* Switches first, each with its ports in order, so that ports which are read together are stored together. */
static int compare_ports(const void *first, const void *second)
{
    const struct port *a = *(struct port *const *)first;
    const struct port *b = *(struct port *const *)second;

    if (is_switch(a->node) != is_switch(b->node))
        return is_switch(a->node) ? -1 : 1;
    if (a->node != b->node)
        return a->node->info.guid < b->node->info.guid ? -1 : 1;
    return a->number - b->number;
}

static void number_port(struct subnet *subnet, struct port *port)
{
    struct node *node = port->node;

    if (node->id == NO_ID)
        node->id = ids_assign(subnet->ids, node->info.guid, 0);
    if (node->id != NO_ID)
        port->id = ids_assign(subnet->ids, node->info.guid, port->number);
    if (port->id == NO_ID) {
        subnet->out_of_ids = true;
        return;
    }
    if (port->id >= subnet->by_id->len)
        g_ptr_array_set_size(subnet->by_id, (int)port->id + 1);
    subnet->by_id->pdata[port->id] = port;
}

/* Returns the span of node ids. */
static uint32_t number_new_ports(struct subnet *subnet)
{
    g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
    uint32_t node_span = 0;

    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node)
            if (port->last_peer != NULL && port->id == NO_ID)
                g_ptr_array_add(newcomers, port);
    g_ptr_array_sort(newcomers, compare_ports);
    for (guint i = 0; i < newcomers->len; i++)
        number_port(subnet, newcomers->pdata[i]);
    ids_save(subnet->ids);
    FOR_EACH_NODE (node, subnet)
        if (node->id != NO_ID)
            node_span = MAX(node_span, node->id + 1);
    return node_span;
}

/* For each LID, how many ports that we can ask say that it is theirs. */
static uint8_t *count_claims(const struct subnet *subnet)
{
    uint8_t *claims = g_new0(uint8_t, LID_LIMIT);

    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node)
            if (holds_lid(port) && route_reaches(port) && claims[port->info.lid] < UINT8_MAX)
                claims[port->info.lid]++;
    return claims;
}

static void describe_link(const struct port *port, struct topo_port *out)
{

    /* Either end tells the link's rate, so one that cannot be asked costs nothing. */
    const bool trust_peer = !route_reaches(port) || port->info.state == LINK_DOWN ||
                            (port->peer->asked > port->asked && port->peer->failures == 0);
    const struct port *source = trust_peer ? port->peer : port;

    out->linked = true;
    out->state = (uint8_t)MAX(source->info.state, LINK_INIT);
    out->lanes = rate_lanes(&source->info);
    out->speed =
        (uint8_t)rate_speed(&source->info, &holder_of(source)->info, port->fdr10 || port->peer->fdr10);
    out->capacity = rate_capacity(out->speed, out->lanes);
    out->mtu = source->info.mtu;
    out->data_vls = smp_data_vls(source->info.operational_vls);
}

static struct topo_port describe_port(const struct port *port, const uint8_t *claims)
{
    const struct port *holder = holder_of(port);
    struct topo_port out = {
        .guid = holder->guid,
        .down_since = port->peer == NULL ? port->unlinked_wall_time : 0,
        .node = port->node->id,
        .peer = port->last_peer->id,
        .lid = port->node->connected && holds_lid(holder) ? holder->info.lid : 0,
        .number = port->number,
        .state = LINK_DOWN,
        .routable = route_reaches(holder),
        .hosts_manager = (holder->info.capabilities & PORT_CAP_IS_SM) != 0,
    };

    if (port->peer != NULL && port->peer->id != NO_ID)
        describe_link(port, &out);
    out.addressable = out.lid != 0 && claims[out.lid] == out.routable &&
                      (is_switch(port->node) || out.state == LINK_ACTIVE);
    return out;
}

static struct topo_node describe_node(const struct node *node)
{
    const char *mapped = g_hash_table_lookup(node->subnet->config->node_names, &node->info.guid);
    struct topo_node out = {
        .guid = node->info.guid,
        .system_guid = node->info.system_guid,
        .vendor = node->info.vendor,
        .device = node->info.device,
        .type = node->info.type,
        .connected = node->connected,
    };

    g_strlcpy(out.description, node->description, sizeof out.description);
    g_strlcpy(out.name, mapped != NULL ? mapped : node->description, sizeof out.name);
    return out;
}

static int compare_managers(const void *first, const void *second)
{
    const struct topo_manager *a = first;
    const struct topo_manager *b = second;

    return a->state != b->state ? b->state - a->state : b->priority - a->priority;
}

static void list_managers(const struct subnet *subnet, struct topology *topology)
{
    GArray *managers = g_array_new(FALSE, FALSE, sizeof(struct topo_manager));

    for (uint32_t i = 0; i < topology->port_count; i++) {
        const uint32_t id = topology->node_ports[i];
        const struct port *holder = holder_of(subnet->by_id->pdata[id]);
        const struct topo_manager manager = {id, holder->manager.info.priority, holder->manager.info.state};

        if (manager_answers(holder) &&
            (holder->number != 0 || i == topology_node_of(topology, id)->first_port))
            g_array_append_val(managers, manager);
    }
    g_array_sort(managers, compare_managers);
    topology->manager_count = managers->len;
    topology->managers = (void *)g_array_free(managers, FALSE);
}

static void list_memberships(const struct subnet *subnet, struct topology *topology)
{
    GArray *memberships = g_array_new(TRUE, TRUE, sizeof(struct topo_membership));

    for (uint32_t i = 0; i < topology->port_count; i++)
        if (topology_node_of(topology, topology->port_ids[i])->type != NODE_SWITCH)
            pkeys_list(subnet->by_id->pdata[topology->port_ids[i]], memberships);
    topology->membership_count = memberships->len;
    topology->memberships = (void *)g_array_free(memberships, FALSE);
}

const struct topology *publish_topology(struct subnet *subnet)
{
    const uint32_t node_span = number_new_ports(subnet);
    struct topology *topology = topology_new(subnet->config->subnet_name, subnet->by_id->len, node_span);
    g_autofree uint8_t *claims = count_claims(subnet);

    for (uint32_t id = 0; id < subnet->by_id->len; id++) {
        const struct port *port = subnet->by_id->pdata[id];

        if (port == NULL)
            continue;
        topology->ports[id] = describe_port(port, claims);
        if (topology_node(topology, port->node->id) == NULL)
            topology->nodes[port->node->id] = describe_node(port->node);
    }
    topology_index(topology);
    list_managers(subnet, topology);
    list_memberships(subnet, topology);
    topology->changes = subnet->changes;
    return topology;
}
