/*
 * Walks from the host to every wanted port and corrects the model on the way.
 *
 * A round reaches a node only through a link whose far end has just given its GUID, so an answer is
 * never filed under the wrong node. What a round cannot reach stays wanted for the next, on new routes.
 */
#include "sm/model.h"

#include "base/text.h"
#include "config/keys.h"

#include <inttypes.h>

/* A fabric that keeps changing gets the rest of its rounds in the next sweep. */
#define MAX_ROUNDS 8
#define MAX_BACKOFF_EXPONENT 4
#define HURRIED_ATTEMPTS 2
/* A neighbour that answers only now and then is one fault, and one line in this time. */
#define QUIET_PERIOD (3600 * USEC_PER_SEC)

static void ask_port(struct port *port);
static void ask_neighbour(struct port *port);

static void submit(const struct port *port, struct mad_request request)
{
    engine_submit(port->node->subnet->engine, &request);
}

static void back_off(struct port *port)
{
    port->retry_at = port->node->subnet->sweep + (1U << port->failures);
    port->retry_time = port->node->subnet->clock->steady() + (USEC_PER_SEC << port->failures);
    if (port->failures < MAX_BACKOFF_EXPONENT)
        port->failures++;
}

static void on_description(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    char description[NODE_NAME_SIZE];

    if (reply->outcome != MAD_ANSWERED)
        return;
    text_make_plain(description, (const char *)reply->data, NODE_DESCRIPTION_LENGTH);
    if (strcmp(description, port->node->description) != 0) {
        memcpy(port->node->description, description, sizeof description);
        model_changed(port->node->subnet);
    }
}

static void ask_description(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_description};

    if (port->node->wants_description)
        submit(port, route_to(port, &operation, SMP_NODE_DESCRIPTION));
    port->node->wants_description = false;
}

static void visit(struct node *node)
{
    node->visited = node->subnet->round;
    ask_description(is_switch(node) ? port_at(node, 0) : node->subnet->local);
    FOR_EACH_PORT (port, node)
        if (port->wanted && has_own_route(port))
            ask_port(port);
}

static void fall_mute(struct port *port)
{
    const usec_t now = port->node->subnet->clock->steady();

    if (!port->mute && now >= port->quiet_until) {
        port->quiet_until = now + QUIET_PERIOD;
        g_message("nothing answers beyond port %u of \"%s\" (0x%016" PRIx64 "), though its link is up",
                  port->number, port->node->description, port->node->info.guid);
    }
    port->node->subnet->stale |= !port->mute;
    port->mute = port->node->subnet->may_have_mute = true;
    if (port->peer != NULL && port->peer->node->approach == port)
        model_want_links_to(port->peer->node);
}

/*
 * `far` answered through `port` but is on record elsewhere: it moved, or two nodes have one GUID.
 * The link on record is checked first, and wins if it still holds.
 */
static bool may_claim(struct port *port, struct port *far)
{
    struct port *rival = far->peer;

    if (rival == NULL || !has_own_route(rival) || !route_reaches(rival) || rival->mute || rival->failures > 0)
        return true;
    if (rival->identified < port->node->subnet->first_round_of_survey) {
        model_want(rival);
        model_want(port);
    } else if (!port->duplicate) {
        port->duplicate = true;
        g_warning("two nodes have the GUID 0x%016" PRIx64 "; ignoring the one on port %u of \"%s\"",
                  far->node->info.guid, port->number, port->node->description);
    }
    return false;
}

static void arrive(struct port *port, struct port *far)
{
    struct node *node = far->node;
    const uint32_t round = node->subnet->round;

    port->identified = far->identified = round;
    /* A node that was silent may have been rebooted, renamed or recabled meanwhile. */
    if (is_switch(node) ? !node->routable : port->mute)
        model_want_node(node);
    node->hurried = false;
    port->key_guess = 0;
    node->subnet->stale |= port->mute;
    port->mute = port->duplicate = false;
    if (is_switch(node) && node->visited != round) {
        route_extend(node, port);
        visit(node);
    } else if (!has_own_route(far)) {
        ask_description(far);
    }
    ask_port(far);
}

static bool expects_silence(const struct port *port)
{
    return port->peer != NULL && port->peer->node->hurried;
}

static void on_neighbour(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    struct node_info info;

    if (reply->outcome == MAD_CANCELLED)
        return;
    if (reply->outcome == MAD_TIMED_OUT && !expects_silence(port) && route_guess_key(port)) {
        ask_neighbour(port);
        return;
    }
    const bool usable =
        reply->outcome == MAD_ANSWERED && smp_node_info(reply->data, &info) && info.arrival_port != 0;
    const struct node *node = usable ? model_node(port->node->subnet, &info) : NULL;
    struct port *far = node != NULL ? port_at(node, info.arrival_port) : NULL;

    if (far == NULL || far == port) {
        fall_mute(port);
        return;
    }
    if (port->peer != far) {
        model_unlink(port);
        if (!may_claim(port, far))
            return;
        model_unlink(far);
        model_link(port, far);
    }
    arrive(port, far);
}

static void ask_neighbour(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_neighbour};
    struct mad_request request = route_beyond(port, &operation);

    if (port->identified == port->node->subnet->round || port->node->route.hops >= MAD_MAX_HOPS)
        return;
    /* Each attempt with a wrong key is a violation that the subnet manager hears of. */
    if (expects_silence(port) || port->node->subnet->config->distinct_keys->len > 0)
        request.attempts = HURRIED_ATTEMPTS;
    submit(port, request);
}

static void set_fdr10(struct port *port, bool fdr10)
{
    port->node->subnet->stale |= port->fdr10 != fdr10;
    port->fdr10 = fdr10;
}

static void on_fdr10(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;

    if (reply->outcome == MAD_ANSWERED)
        set_fdr10(port, smp_is_fdr10(reply->data));
    else if (reply->outcome != MAD_CANCELLED)
        port->node->lacks_fdr10 = true;
}

static void ask_fdr10(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_fdr10};

    if (!smp_may_be_fdr10(&port->node->info, &port->info))
        set_fdr10(port, false);
    else if (!port->node->lacks_fdr10 && route_reaches(port))
        submit(port, route_to(port, &operation, SMP_MELLANOX_PORT_INFO));
}

static void record(struct port *port, const struct port_info *info)
{
    struct subnet *subnet = port->node->subnet;
    const struct port_info *old = &port->info;
    const bool new_lid = holds_lid(port) && info->lid != old->lid;
    const bool retrained = old->state != LINK_DOWN && info->state != LINK_DOWN &&
                           (info->width != old->width || info->speed != old->speed ||
                            info->extended_speed != old->extended_speed);

    const bool new_manager =
        (port == subnet->local && info->sm_lid != old->sm_lid) ||
        (holds_lid(port) && (info->capabilities & ~old->capabilities & PORT_CAP_IS_SM) != 0);

    if (new_manager && !subnet->distrusted)
        subnet->wary_until = subnet->sweep + 1;
    subnet->lids_moved |= new_lid && info->lid != 0;
    subnet->stale |= memcmp(info, old, sizeof *info) != 0;
    if (new_lid || retrained)
        model_changed(subnet);
    if (memcmp(info, old, sizeof *info) != 0) {
        port->fec = FEC_UNASKED;
        port->sl_to_vl_fresh = false;
        port->wants_pkeys = !is_switch(port->node) || (port->number == 0 && subnet->sm != NULL);
    }
    port->info = *info;

    port->verified = port->confirmed = true;
    port->failures = 0;
}

/* A request about an adapter went through a switch port, which may since have been found to lead elsewhere.
 */
static bool went_astray(const struct mad_request *request, const struct port *port)
{
    return request->exit_port != 0 && (port->peer == NULL || request->target != &port->peer->node->beyond);
}

static void on_port(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    struct port_info info;

    if (went_astray(request, port))
        return;
    if (reply->outcome != MAD_ANSWERED || !smp_port_info(reply->data, &info)) {
        port->wanted = false;
        back_off(port);
        return;
    }
    record(port, &info);
    if (port->node->subnet->sm != NULL)
        sm_note_port_info(port, reply->data);
    if (port->wants_pkeys && (port->number == 0 || info.state != LINK_DOWN))
        pkeys_read(port);
    if (port->number != 0 && info.state == LINK_DOWN) {
        model_unlink(port);
        port->mute = port->duplicate = false;
    } else if (port->number != 0) {
        ask_fdr10(port);

        if (has_own_route(port))
            ask_neighbour(port);
    }
    port->wanted = false;
}

static void ask_port(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_port};

    if (port->asked != port->node->subnet->round)
        submit(port, route_to(port, &operation, SMP_PORT_INFO));
    port->asked = port->node->subnet->round;
}

static void on_origin(const struct mad_request *request, const struct mad_reply *reply)
{
    struct subnet *subnet = request->context;
    struct node_info info;
    const bool usable = reply->outcome == MAD_ANSWERED && smp_node_info(reply->data, &info);
    struct node *node = usable ? model_node(subnet, &info) : NULL;

    subnet->local_answers = node != NULL;
    if (node == NULL)
        return;
    subnet->local = port_at(node, is_switch(node) ? 0 : info.arrival_port);
    node->route.hops = 0;
    node->routable = true;
    model_want(subnet->local);
    if (subnet->distrusted)
        FOR_EACH_NODE (known, subnet)
            model_want_node(known);
    visit(node);
}

/* Wants every link on the route to `port`. Returns false if the route leads through a port that fails. */
static bool want_route(struct port *port)
{
    struct port *step = has_own_route(port) ? port->node->approach : port->peer;

    for (; step != NULL; step = step->node->approach) {
        if (step->failures > 0 && !step->wanted)
            return false;
        step->wanted = true;
    }
    return true;
}

/* Returns whether anything that is wanted can be reached. The rest is given up. */
static bool plan_round(struct subnet *subnet)
{
    bool any = false;

    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node) {
            if (port->wanted)
                port->owed = !route_reaches(port) || !want_route(port);
            port->wanted = port->wanted && !port->owed;
            any |= port->wanted;
        }
    return any;
}

static void run_round(struct subnet *subnet)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_origin};

    const struct local_port *local = engine_port(subnet->engine);
    const uint64_t guid = local != NULL ? local->choice.guid : 0;
    const bool known = subnet->local != NULL && subnet->local->guid == guid;

    subnet->round++;
    engine_submit(subnet->engine, &(struct mad_request){.operation = &operation,
                                                        .target = &subnet->origin,
                                                        .context = subnet,
                                                        .key = known ? route_key(subnet->local)
                                                                     : keys_of_port(subnet->config, guid),
                                                        .attribute = SMP_NODE_INFO});
    engine_finish(subnet->engine);
}

static bool lost_local_link(const struct subnet *subnet)
{
    return subnet->local->number != 0 && subnet->local->peer == NULL;
}

void survey(struct subnet *subnet)
{
    subnet->first_round_of_survey = subnet->round + 1;
    for (unsigned rounds = 0; rounds < MAX_ROUNDS; rounds++) {
        if (!subnet->distrusted && !(subnet->work_waiting && plan_round(subnet))) {
            subnet->work_waiting = false;
            return;
        }
        run_round(subnet);
        if (!subnet->local_answers)
            return;
        /* With our own cable out the fabric is hidden, not down: the model waits for a new look. */
        subnet->distrusted = lost_local_link(subnet);
        if (subnet->distrusted)
            return;
        route_all(subnet);
    }
}

static bool is_left_over(const struct port *port, usec_t now)
{
    const bool leads_to_unknown = port->number != 0 && has_own_route(port) && port->peer == NULL &&
                                  port->info.state != LINK_DOWN && !port->mute;

    return port->failures > 0 ? now >= port->retry_time : port->owed || leads_to_unknown;
}

void survey_want_leftovers(struct subnet *subnet)
{
    const usec_t now = subnet->clock->steady();

    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node)
            if (is_left_over(port, now) && route_reaches(port))
                model_want(port);
}
