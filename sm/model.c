/* Edits to the model: nodes, links, and what the next survey must look at. */
#include "sm/model.h"

static void free_port(void *object)
{
    struct port *port = object;

    g_free(port->pkeys);
    g_free(port->record);
    g_free(port);
}

static struct node *new_node(struct subnet *subnet, const struct node_info *info)
{
    struct node *node = g_new0(struct node, 1);

    node->subnet = subnet;
    node->info = *info;
    node->ports = g_ptr_array_new_full(info->port_count + 1U, free_port);
    node->id = NO_ID;
    node->serial = subnet->next_serial++;
    node->self.route = node->beyond.route = &node->route;
    node->beyond.relays = true;
    node->next = subnet->nodes;
    subnet->nodes = node;
    g_hash_table_insert(subnet->by_guid, &node->info.guid, node);
    return node;
}

static void add_port(struct node *node)
{
    struct port *port = g_new0(struct port, 1);

    port->node = node;
    port->number = (uint8_t)node->ports->len;
    port->id = NO_ID;
    port->info.state = LINK_DOWN;
    g_ptr_array_add(node->ports, port);
}

/* Finds or makes the node. NULL if the GUID belongs to a node of another type. */
struct node *model_node(struct subnet *subnet, const struct node_info *info)
{
    struct node *node = g_hash_table_lookup(subnet->by_guid, &info->guid);

    if (node == NULL)
        node = new_node(subnet, info);
    if (node->info.type != info->type)
        return NULL;
    /* Splitting a switch's ports changes their number. */
    const bool resized = node->info.port_count != info->port_count;

    node->info = *info;
    while (node->ports->len <= info->port_count)
        add_port(node);
    for (unsigned number = info->port_count + 1U; number < node->ports->len; number++)
        model_unlink(port_at(node, number));
    port_at(node, is_switch(node) ? 0 : info->arrival_port)->guid = info->port_guid;
    if (!node->connected || resized)
        model_want_node(node);
    node->connected = true;
    return node;
}

void model_free_node(void *object)
{
    struct node *node = object;

    sm_free_switch_record(node->record);
    g_ptr_array_unref(node->ports);
    g_free(node);
}

/* Discovery itself is no change. */
void model_changed(struct subnet *subnet)
{
    subnet->stale = true;
    subnet->changes += subnet->topology != NULL && subnet->topology->port_count > 0;
}

void model_link(struct port *a, struct port *b)
{
    struct subnet *subnet = a->node->subnet;

    a->peer = a->last_peer = b;
    b->peer = b->last_peer = a;
    /* Staggered, so that idle links are not all due in the same sweep. */
    a->proven = b->proven = subnet->sweep - (a->node->serial + a->number) % 2;
    model_changed(subnet);
}

static void cut(struct port *port, usec_t now)
{
    sm_forget_port(port->node->subnet->sm, port);
    port->peer = NULL;
    port->mute = false;
    port->unlinked_at = now;
    port->unlinked_wall_time = port->node->subnet->clock->wall();
    /* The cable may have gone to another port. */
    if (has_own_route(port))
        model_want(port);
    /* A switch that lost its route has often lost every link. One round finds out. */
    if (port->node->approach == port->last_peer)
        model_want_links_to(port->node);
}

void model_unlink(struct port *port)
{
    struct port *peer = port->peer;

    if (peer == NULL)
        return;
    const usec_t now = port->node->subnet->clock->steady();

    cut(port, now);
    cut(peer, now);
    model_changed(port->node->subnet);
}

void model_want(struct port *port)
{
    port->wanted = port->number <= port->node->info.port_count;
    port->node->subnet->work_waiting = true;
}

void model_want_node(struct node *node)
{
    node->wants_description = true;
    FOR_EACH_PORT (port, node)
        if (is_switch(node) || holds_lid(port))
            model_want(port);
}

void model_want_links_to(struct node *node)
{
    FOR_EACH_PORT (port, node)
        if (port->peer != NULL && has_own_route(port->peer) && !port->peer->mute)
            model_want(port->peer);
}

static struct port *remembered_port(struct subnet *subnet, const struct topology *earlier, uint32_t id)
{
    const struct topo_node *old = topology_node_of(earlier, id);
    struct node *node = g_hash_table_lookup(subnet->by_guid, &old->guid);

    if (node == NULL) {
        node = new_node(subnet, &(struct node_info){.guid = old->guid,
                                                    .system_guid = old->system_guid,
                                                    .vendor = old->vendor,
                                                    .device = old->device,
                                                    .type = old->type});
        g_strlcpy(node->description, old->description, sizeof node->description);
    }
    while (node->ports->len <= earlier->ports[id].number)
        add_port(node);
    return port_at(node, earlier->ports[id].number);
}

static void remember_memberships(struct subnet *subnet, const struct topology *earlier)
{
    const struct topo_membership *all = earlier->memberships;

    for (uint32_t first = 0, end = 0; first < earlier->membership_count; first = end) {
        while (end < earlier->membership_count && all[end].port == all[first].port)
            end++;
        pkeys_remember(remembered_port(subnet, earlier, all[first].port), &all[first], end - first);
    }
}

void model_remember(struct subnet *subnet, const struct topology *earlier)
{
    const usec_t now = subnet->clock->steady();
    const usec_t wall_time = subnet->clock->wall();

    for (uint32_t i = 0; i < earlier->port_count; i++) {
        const struct topo_port *old = &earlier->ports[earlier->port_ids[i]];
        struct port *port = remembered_port(subnet, earlier, earlier->port_ids[i]);

        if (port->last_peer != NULL || topology_port(earlier, old->peer) == NULL)
            continue;
        port->last_peer = remembered_port(subnet, earlier, old->peer);
        port->unlinked_wall_time = old->linked ? wall_time : MIN(old->down_since, wall_time);
        port->unlinked_at = now - (wall_time - port->unlinked_wall_time);
        if (!port->node->connected)
            holder_of(port)->guid = old->guid;
    }
    remember_memberships(subnet, earlier);
    subnet->stale = true;
}

/* Unlists ports that have been down too long, and marks the nodes that the others still need. */
static void expire_ports(struct node *node, usec_t cutoff)
{

    FOR_EACH_PORT (port, node) {
        if (port->last_peer != NULL && port->peer == NULL && port->unlinked_at < cutoff) {
            if (port->id != NO_ID)
                node->subnet->by_id->pdata[port->id] = NULL;
            port->last_peer = NULL;
            port->id = NO_ID;
            node->subnet->stale = true;
        }
        node->in_use |= port->last_peer != NULL || port->manager.asking;
        if (port->last_peer != NULL)
            port->last_peer->node->in_use = true;
    }
}

void model_expire(struct subnet *subnet)
{
    const usec_t cutoff = subnet->clock->steady() - subnet->config->port_expiry;

    FOR_EACH_NODE (node, subnet)
        node->in_use = node->connected || node->beyond.pending > 0;
    FOR_EACH_NODE (node, subnet)
        expire_ports(node, cutoff);
    for (struct node **link = &subnet->nodes; *link != NULL;) {
        struct node *node = *link;

        if (node->in_use) {
            link = &node->next;
        } else {
            *link = node->next;
            if (subnet->sm != NULL)
                sm_forget_node(subnet->sm, node);
            g_hash_table_remove(subnet->by_guid, &node->info.guid);
        }
    }
}
