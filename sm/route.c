/* Directed routes: finding them, and addressing requests along them. */
#include "sm/model.h"

#include "config/keys.h"

static bool leads_on(const struct port *port)
{
    return has_own_route(port) && port->node->routable && !port->mute &&
           port->node->route.hops < MAD_MAX_HOPS;
}

void route_extend(struct node *node, struct port *approach)
{
    node->route = approach->node->route;
    node->route.exit[node->route.hops++] = approach->number;
    node->approach = approach;
    node->routable = true;
}

static bool connect_beyond(struct port *port)
{
    struct node *far = port->peer->node;
    const bool first = !far->connected;

    far->connected = true;
    return first && is_switch(far);
}

static bool route_switch_beyond(struct port *port)
{
    struct node *far = port->peer->node;

    if (!leads_on(port) || !is_switch(far) || far->routable)
        return false;
    route_extend(far, port);
    return true;
}

/* Breadth first from the host. `cross` says whether to go on from the node beyond a link. */
static void spread(struct subnet *subnet, bool (*cross)(struct port *port))
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();

    g_ptr_array_add(queue, subnet->local->node);
    for (guint i = 0; i < queue->len; i++)
        FOR_EACH_PORT (port, (struct node *)queue->pdata[i])
            if (port->peer != NULL && has_own_route(port) && cross(port))
                g_ptr_array_add(queue, port->peer->node);
}

void route_all(struct subnet *subnet)
{
    FOR_EACH_NODE (node, subnet) {
        node->connected = node->routable = node == subnet->local->node;
        node->approach = NULL;
    }
    spread(subnet, connect_beyond);
    spread(subnet, route_switch_beyond);
    /* Nothing is known of cables that we are cut off from. They count as down. */
    FOR_EACH_NODE (node, subnet)
        if (!node->connected)
            FOR_EACH_PORT (port, node)
                model_unlink(port);
}

bool route_reaches(const struct port *port)
{
    return has_own_route(port) ? port->node->routable : port->peer != NULL && leads_on(port->peer);
}

uint64_t route_key(const struct port *port)
{
    const struct port *holder = holder_of(port);

    return holder->has_given_key ? holder->given_key : keys_of_port(port->node->subnet->config, holder->guid);
}

static uint64_t key_beyond(const struct port *port)
{
    const struct config *config = port->node->subnet->config;
    uint64_t key = config->m_key;

    if (port->key_guess != 0 && port->key_guess <= config->distinct_keys->len)
        return g_array_index(config->distinct_keys, uint64_t, port->key_guess - 1);
    if (port->peer != NULL && !port->mute)
        return route_key(port->peer);
    if (!keys_beyond_port(config, holder_of(port)->guid, port->number, &key) && port->last_peer != NULL)
        return route_key(port->last_peer);
    return key;
}

bool route_guess_key(struct port *port)
{
    port->key_guess =
        (uint8_t)((port->key_guess + 1U) % (port->node->subnet->config->distinct_keys->len + 1));
    return port->key_guess != 0;
}

struct mad_request route_beyond(struct port *port, const struct mad_operation *operation)
{
    return (struct mad_request){
        .operation = operation,
        .target = &port->node->beyond,
        .exit_port = port->number,
        .context = port,
        .attribute = SMP_NODE_INFO,
        .key = key_beyond(port),
    };
}

struct mad_request route_to(struct port *port, const struct mad_operation *operation, uint16_t attribute)
{
    const bool direct = has_own_route(port);
    const bool per_port = attribute == SMP_PORT_INFO || attribute == SMP_PORT_INFO_EXTENDED ||
                          attribute == SMP_MELLANOX_PORT_INFO;

    return (struct mad_request){
        .operation = operation,
        .target = direct ? &port->node->self : &port->peer->node->beyond,
        .exit_port = direct ? 0 : port->peer->number,
        .context = port,
        .attribute = attribute,
        .key = route_key(port),
        .modifier = per_port ? port->number : 0,
    };
}
