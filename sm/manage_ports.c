/* PortInfo: telling end ports who they are, and taking links from Init to Active. */
#include "config/keys.h"
#include "config/partitions.h"
#include "sm/manage.h"

#include <infiniband/mad.h>
#include <inttypes.h>

#define CAP_CLIENT_REREGISTER 0x02000000
/* Times are 4.096 microseconds times two to these powers. They and the counts are OpenSM's defaults. */
#define SUBNET_TIMEOUT 18
#define HEAD_OF_QUEUE_LIFE 18
#define HEAD_OF_QUEUE_LIFE_TO_HOSTS 16
#define VL_STALL_COUNT 7
#define ERROR_THRESHOLD 8

static uint32_t port_field(const struct port *port, enum MAD_FIELDS field)
{
    return mad_get_field(port->record->info, 0, field);
}

static bool should_enforce(const struct port *port)
{
    return port->record->enforces && !partitions_are_trivial(port->node->subnet->config->manager.partitions);
}

static void encode_address(const struct port *port, uint8_t *data)
{
    const struct subnet *subnet = port->node->subnet;
    const struct manager_settings *settings = &subnet->config->manager;
    const uint64_t key = keys_of_port(subnet->config, port->guid);

    mad_set_field64(data, 0, IB_PORT_MKEY_F, key);
    mad_set_field(data, 0, IB_PORT_MKEY_PROT_BITS_F, key != 0 ? settings->m_key_protection : 0);
    mad_set_field(data, 0, IB_PORT_MKEY_LEASE_F, key != 0 ? settings->m_key_lease : 0);
    mad_set_field64(data, 0, IB_PORT_GID_PREFIX_F, settings->prefix);
    mad_set_field(data, 0, IB_PORT_LID_F, port->record->lid);
    mad_set_field(data, 0, IB_PORT_LMC_F, 0);
    mad_set_field(data, 0, IB_PORT_SMLID_F, subnet->local->record->lid);
    mad_set_field(data, 0, IB_PORT_SMSL_F, 0);
    mad_set_field(data, 0, IB_PORT_SUBN_TIMEOUT_F, SUBNET_TIMEOUT);
    /* So that a host which was active under another manager joins its groups again. */
    mad_set_field(data, 0, IB_PORT_CLIENT_REREG_F,
                  !port->record->addressed && (port->info.capabilities & CAP_CLIENT_REREGISTER) != 0);
}

/* Only in Init: changing these on a running link would take it down. */
static void encode_link(const struct port *port, uint8_t *data)
{
    const struct port *peer = port->peer;

    mad_set_field(data, 0, IB_PORT_NEIGHBOR_MTU_F,
                  MIN(port_field(port, IB_PORT_MTU_CAP_F), port_field(peer, IB_PORT_MTU_CAP_F)));
    mad_set_field(data, 0, IB_PORT_OPER_VLS_F,
                  MIN(port_field(port, IB_PORT_VL_CAP_F), port_field(peer, IB_PORT_VL_CAP_F)));
    mad_set_field(data, 0, IB_PORT_LOCAL_PHYS_ERR_F, ERROR_THRESHOLD);
    mad_set_field(data, 0, IB_PORT_OVERRUN_ERR_F, ERROR_THRESHOLD);
    if (!is_switch(port->node))
        return;
    mad_set_field(data, 0, IB_PORT_HOQ_LIFE_F,
                  is_switch(peer->node) ? HEAD_OF_QUEUE_LIFE : HEAD_OF_QUEUE_LIFE_TO_HOSTS);
    mad_set_field(data, 0, IB_PORT_VL_STALL_COUNT_F, VL_STALL_COUNT);
}

/* The request's tag is the state to go to, or 0 to stay. Zero also leaves widths and speeds alone. */
static void encode_port(const struct mad_request *request, uint8_t *data)
{
    static const enum MAD_FIELDS unchanged[] = {
        IB_PORT_PHYS_STATE_F,         IB_PORT_LINK_DOWN_DEF_F, IB_PORT_LINK_WIDTH_ENABLED_F,
        IB_PORT_LINK_SPEED_ENABLED_F, IB_PORT_CLIENT_REREG_F,  IB_PORT_LINK_SPEED_EXT_ENABLED_F};
    const struct port *port = request->context;

    memcpy(data, port->record->info, SMP_DATA_SIZE);
    for (size_t i = 0; i < G_N_ELEMENTS(unchanged); i++)
        mad_set_field(data, 0, unchanged[i], 0);
    mad_set_field(data, 0, IB_PORT_STATE_F, request->tag);
    if (holds_lid(port))
        encode_address(port, data);
    if (port->peer != NULL && port->peer->record != NULL && port->info.state == LINK_INIT)
        encode_link(port, data);
    if (is_switch(port->node) && port->number != 0) {
        mad_set_field(data, 0, IB_PORT_PART_EN_INB_F, should_enforce(port));
        mad_set_field(data, 0, IB_PORT_PART_EN_OUTB_F, should_enforce(port));
    }
}

void ports_fail(struct port *port, enum port_problem problem, const char *what, const struct mad_reply *reply)
{
    struct port_record *record = port->record;

    /* Once is a lost answer, whose retry the port rightly refuses. */
    if (record->backoff.failures > 0 && !record->complained) {
        record->complained = true;
        g_warning("port %u of \"%s\" (0x%016" PRIx64 ") %s %s (status 0x%04x)", port->number,
                  port->node->description, port->node->info.guid,
                  reply->outcome == MAD_REJECTED ? "refuses" : "does not take", what, reply->status);
    }
    record->problem = (uint8_t)problem;
    backoff_fail(port->node->subnet->sm, &record->backoff);
    model_want(port);
}

/* A Set that gets no answer may have changed the key all the same, so the two keys take turns. */
static void note_key(struct port *holder, const struct mad_reply *reply)
{
    const uint64_t key = keys_of_port(holder->node->subnet->config, holder->guid);

    if (reply->outcome == MAD_ANSWERED) {
        holder->given_key = key;
        holder->has_given_key = true;
    } else if (reply->outcome != MAD_REJECTED && holder->given_key != 0 && holder->given_key != key) {
        holder->has_given_key = !holder->has_given_key;
    }
}

static void on_port(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    struct port_info info;

    if (holds_lid(port))
        note_key(port, reply);
    if (reply->outcome != MAD_ANSWERED || !smp_port_info(reply->data, &info) ||
        (holds_lid(port) && info.lid != port->record->lid) ||
        (request->tag != 0 && info.state < request->tag)) {
        ports_fail(port, reply->outcome == MAD_REJECTED ? PROBLEM_REFUSED : PROBLEM_NO_ANSWER, "its PortInfo",
                   reply);
        return;
    }
    port->info = info;
    port->node->subnet->stale = true;
    memcpy(port->record->info, reply->data, SMP_DATA_SIZE);
    port->record->addressed = true;
    if (info.state == LINK_ACTIVE)
        port->record->backoff = (struct backoff){0};
}

static void set_port(struct sm *sm, struct port *port, enum link_state state)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, true, encode_port, on_port};

    if (!route_reaches(port) || !backoff_due(sm, &port->record->backoff))
        return;
    struct mad_request request = route_to(port, &operation, SMP_PORT_INFO);

    request.tag = (uint16_t)state;
    sm_submit(sm, request);
}

static bool holds_its_address(const struct port *port)
{
    uint8_t wanted[SMP_DATA_SIZE];

    memcpy(wanted, port->record->info, sizeof wanted);
    encode_address(port, wanted);
    mad_set_field(wanted, 0, IB_PORT_CLIENT_REREG_F, port_field(port, IB_PORT_CLIENT_REREG_F));
    return memcmp(wanted, port->record->info, sizeof wanted) == 0;
}

static bool needs_address(const struct port *port)
{
    const struct port_record *record = port->record;

    if (is_end_port(port))
        return record->lid != 0 && (!record->addressed || !holds_its_address(port));
    /* A link that is already up gets its partitions enforced now, and any other when it is armed. */
    return is_switch(port->node) && port->peer != NULL && port->info.state == LINK_ACTIVE &&
           should_enforce(port) != (port_field(port, IB_PORT_PART_EN_INB_F) != 0) &&
           record->backoff.failures == 0;
}

void ports_address(struct sm *sm)
{
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (port->record != NULL && needs_address(port))
                set_port(sm, port, 0);
    engine_finish(sm->subnet->engine);
}

static bool has_address(const struct port *port)
{
    const struct port *holder = holder_of(port);

    return port->record != NULL && holder->record != NULL && holder->record->lid != 0 &&
           holder->info.lid == holder->record->lid;
}

/* A switch's port 0 has a state of its own only if it is an enhanced one. */
static bool may_enter(const struct port *port, enum link_state state, enum link_kind kind)
{
    const struct port *peer = port->peer;

    if (port->info.state != state - 1 || !has_address(port))
        return false;
    if (port->number == 0)
        return kind == BETWEEN_SWITCHES && switch_field(port->node, IB_SW_ENHANCED_PORT0_F) != 0;
    return peer != NULL && has_address(peer) && route_reaches(peer) && peer->info.state >= state - 1 &&
           (is_switch(port->node) && is_switch(peer->node)) == (kind == BETWEEN_SWITCHES);
}

void ports_activate(struct sm *sm, enum link_kind kind)
{
    for (enum link_state state = LINK_ARMED; state <= LINK_ACTIVE; state++) {
        FOR_EACH_NODE (node, sm->subnet)
            FOR_EACH_PORT (port, node)
                if (may_enter(port, state, kind))
                    set_port(sm, port, state);
        engine_finish(sm->subnet->engine);
    }
}

static enum port_problem problem_of(const struct port *port)
{
    const struct port *peer = port->peer;

    if (port->record == NULL || !port->node->connected || port->number == 0 ||
        port->info.state == LINK_DOWN || (peer == NULL && !has_own_route(port)) ||
        (peer != NULL && port->info.state == LINK_ACTIVE))
        return PROBLEM_NONE;
    if (port->duplicate)
        return PROBLEM_DUPLICATE_GUID;
    if (peer == NULL || !route_reaches(peer))
        return PROBLEM_SILENT_NEIGHBOUR;
    if (port->record->backoff.failures > 0 || port->record->problem == PROBLEM_NO_LID)
        return port->record->problem;
    return route_reaches(port) ? PROBLEM_NEIGHBOUR : PROBLEM_NO_ANSWER;
}

static void note_service(struct sm *sm, struct port *port)
{
    const bool serves =
        is_end_port(port) && has_address(port) && (port->number == 0 || port->info.state == LINK_ACTIVE);

    if (sm->sa == NULL || port->record == NULL || serves == port->record->in_service)
        return;
    port->record->in_service = serves;
    if (serves)
        sa_port_arrived(sm->sa, port);
    else
        sa_port_left(sm->sa, port);
}

static void list_as_stuck(struct sm_status *status, const struct port *port, enum port_problem problem)
{
    if (status->stuck_ports++ >= STUCK_PORTS_LISTED)
        return;
    struct stuck_port *stuck = &status->stuck[status->stuck_ports - 1];

    *stuck = (struct stuck_port){port->node->info.guid, port->number, (uint8_t)problem, ""};
    g_strlcpy(stuck->description, port->node->description, sizeof stuck->description);
}

void ports_take_stock(struct sm *sm)
{
    sm->status.stuck_ports = 0;
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node) {
            const enum port_problem problem = problem_of(port);

            if (problem != PROBLEM_NONE)
                list_as_stuck(&sm->status, port, problem);
            note_service(sm, port);
        }
}
