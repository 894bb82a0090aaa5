/* Cheap checks that the model still holds. They change nothing; a difference calls for a survey. */
#include "sm/model.h"

#include "base/text.h"

/* Everything is looked at once in this many sweeps, which leaves two for the follow-up. */
#define ROTATION 28

/* One attempt is enough, because a survey is the retry. */
static void submit(const struct port *port, struct mad_request request)
{
    request.attempts = 1;
    engine_submit(port->node->subnet->engine, &request);
}

static void on_port(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    struct port_info info;

    if (reply->outcome != MAD_ANSWERED || !smp_port_info(reply->data, &info) ||
        memcmp(&info, &port->info, sizeof info) != 0)
        model_want(port);
    else
        port->confirmed = true;
}

void glance_at_port(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_port};

    port->confirmed = false;
    if (!port->wanted && port->failures == 0 && route_reaches(port))
        submit(port, route_to(port, &operation, SMP_PORT_INFO));
}

static void on_fec(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;

    if (reply->outcome == MAD_ANSWERED)
        port->fec = (uint8_t)smp_fec_mode(reply->data);
    else if (mad_unsupported(reply))
        port->fec = FEC_UNTOLD;
}

void glance_at_fec(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_fec};
    const struct port_info *holder = &holder_of(port)->info;

    if ((holder->capabilities & PORT_CAP_MASK2) == 0 ||
        (holder->capabilities2 & PORT_CAP2_PORT_INFO_EXTENDED) == 0)
        port->fec = FEC_UNTOLD;
    else if (route_reaches(port))
        submit(port, route_to(port, &operation, SMP_PORT_INFO_EXTENDED));
}

static void on_sl_to_vl(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;

    if (reply->outcome == MAD_ANSWERED) {
        memcpy(&port->sl_to_vl, reply->data, sizeof port->sl_to_vl);
        port->sl_to_vl = be64toh(port->sl_to_vl);
    }
}

/* A switch has a table for each way in. Managers make them alike, so any other port's will do. */
void glance_at_sl_to_vl(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_sl_to_vl};

    port->sl_to_vl_fresh = true;
    if (!route_reaches(port))
        return;
    struct mad_request request = route_to(port, &operation, SMP_SL_TO_VL);

    if (is_switch(port->node))
        request.modifier =
            (port->number == 1 ? MIN(2U, port->node->info.port_count) : 1U) << 8 | port->number;
    request.attempts = 2; /* no survey follows this one up */
    engine_submit(port->node->subnet->engine, &request);
}

static void on_description(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;

    if (reply->outcome == MAD_ANSWERED) {
        char description[NODE_NAME_SIZE];
        text_make_plain(description, (const char *)reply->data, NODE_DESCRIPTION_LENGTH);
        if (strcmp(description, port->node->description) == 0)
            return;
    }
    port->node->wants_description = true;
    model_want(port);
}

static void glance_at_description(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_description};

    submit(port, route_to(port, &operation, SMP_NODE_DESCRIPTION));
}

static void on_neighbour(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    const struct port *peer = port->peer;
    struct node_info info;

    if (reply->outcome != MAD_ANSWERED || !smp_node_info(reply->data, &info) || peer == NULL ||
        info.guid != peer->node->info.guid || info.arrival_port != peer->number ||
        info.port_count != peer->node->info.port_count)
        model_want(port);
}

static void glance_at_neighbour(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_neighbour};

    if (!port->mute && port->node->route.hops < MAD_MAX_HOPS)
        submit(port, route_beyond(port, &operation));
}

/* A link is looked after from one end: a reachable switch's, the nearer if both are. */
static bool minds_link(const struct port *port)
{
    const struct port *peer = port->peer;

    if (peer == NULL || !has_own_route(port))
        return false;
    if (!has_own_route(peer) || !peer->node->routable)
        return true;
    if (port->node->route.hops != peer->node->route.hops)
        return port->node->route.hops < peer->node->route.hops;
    return port->node == peer->node ? port->number < peer->number : port->node->serial < peer->node->serial;
}

static bool is_empty_socket(const struct port *port)
{
    return is_switch(port->node) && port->number != 0 && port->peer == NULL &&
           port->number <= port->node->info.port_count;
}

static bool faces_adapter(const struct port *port)
{
    return port != NULL && is_switch(port->node) && port->peer != NULL && !is_switch(port->peer->node);
}

/* An adapter's turn comes two sweeps after its switch port's, just when their link is due if it is idle. */
static bool has_turn(const struct port *port)
{
    const bool follows = faces_adapter(port->peer);
    const struct port *leader = follows ? port->peer : port;

    return (leader->node->serial + leader->number + (follows ? 2 : 0)) % ROTATION ==
           port->node->subnet->sweep % ROTATION;
}

static bool can_be_glanced_at(const struct port *port)
{
    return port->failures == 0 && !port->wanted && route_reaches(port);
}

/* Then the adapter's own PortInfo crosses the link, and tells its state and rate. */
static bool adapter_answers_for(const struct port *port)
{
    return faces_adapter(port) && !port->mute && has_turn(port->peer) && can_be_glanced_at(port->peer);
}

/* A link that is due has shown no sign of life for two sweeps. */
static void glance_if_due(struct port *port)
{
    const uint32_t sweep = port->node->subnet->sweep;
    const bool its_turn = has_turn(port);
    const bool minds = minds_link(port);
    const bool holder = holds_lid(port);
    const bool awaits_lid = holder && port->info.lid == 0 && (port->node->serial + sweep) % 2 == 0;
    const bool link_due = minds && sweep - port->proven >= 2;

    const bool was_idle = sweep - port->found_idle <= 2;

    if (link_due)
        port->found_idle = sweep;
    if (link_due || (minds && its_turn))
        port->proven = port->peer->proven = sweep;
    /* In its turn the neighbour's answer shows that the link is up. An idle link's rate was seen lately. */
    if (its_turn && minds ? !link_due || !was_idle || port->mute
                          : (link_due && !adapter_answers_for(port)) || awaits_lid ||
                                (its_turn && (holder || is_empty_socket(port))))
        glance_at_port(port);
    if (its_turn && minds)
        glance_at_neighbour(port);
    if (its_turn && holder)
        glance_at_description(port);
    if (its_turn && holder && !is_switch(port->node))
        pkeys_glance(port);
    port->sl_to_vl_fresh &= !its_turn;
}

void glance_in_turn(struct subnet *subnet)
{
    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node) {
            if (port->failures > 0 && subnet->sweep >= port->retry_at)
                model_want(port);
            else if (can_be_glanced_at(port))
                glance_if_due(port);
        }
}

/* Empty sockets too: whatever moved LIDs has often added a cable. */
void glance_at_every_lid(struct subnet *subnet)
{
    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node)
            if (holds_lid(port) || is_empty_socket(port))
                glance_at_port(port);
}

static void on_probe(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    struct node_info info;

    port->probing = false;
    if (reply->outcome != MAD_ANSWERED || !smp_node_info(reply->data, &info)) {
        route_guess_key(port);
        return;
    }
    model_want(port);
    if (port->peer == NULL)
        return;
    FOR_EACH_PORT (far, port->peer->node)
        if (far->peer != NULL && far->peer->mute)
            model_want(far->peer);
}

static bool probe(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_probe};

    if (!port->mute || !route_reaches(port))
        return false;
    struct mad_request request = route_beyond(port, &operation);
    request.background = true;
    if (!port->probing)
        submit(port, request);
    port->probing = true;
    return true;
}

/* One probe for each silent node, through each of its links in turn, and one for each unknown neighbour. */
void glance_probe_mute(struct subnet *subnet)
{
    if (!subnet->may_have_mute)
        return;
    subnet->may_have_mute = false;
    FOR_EACH_NODE (node, subnet) {
        FOR_EACH_PORT (port, node) {
            subnet->may_have_mute |= port->mute;
            if (port->peer == NULL)
                probe(port);
        }
        for (guint tried = 0; tried < node->ports->len; tried++) {
            node->next_probe = (uint8_t)((node->next_probe + 1U) % node->ports->len);
            struct port *near = port_at(node, node->next_probe)->peer;

            if (near != NULL && probe(near))
                break;
        }
    }
}
