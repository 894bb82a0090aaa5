/* Which of the subnet's managers is master: the higher priority, and then the lower GUID. */
#include "base/shared.h"
#include "config/keys.h"
#include "sm/manage.h"

#include <infiniband/mad.h>
#include <infiniband/umad_sm.h>
#include <inttypes.h>

/* SMInfo's attribute modifier in a Set. */
enum signal {
    SIGNAL_HANDOVER = 1,
    SIGNAL_ACKNOWLEDGE,
    SIGNAL_DISABLE,
    SIGNAL_STANDBY,
    SIGNAL_DISCOVER
};

struct rivals {
    struct port *master;
    struct port *better; /* the best that outranks us and waits */
    bool undecided;      /* one has not said yet what it is */
};

void election_describe(const struct sm *sm, bool with_key, uint8_t *data)
{
    const struct port *local = sm->subnet->local;

    memset(data, 0, SMP_DATA_SIZE);
    mad_set_field64(data, 0, IB_SMINFO_GUID_F, local != NULL ? local->guid : 0);
    mad_set_field64(data, 0, IB_SMINFO_KEY_F, with_key ? sm_settings(sm)->sm_key : 0);
    mad_set_field(data, 0, IB_SMINFO_ACT_F, sm->activity);
    mad_set_field(data, 0, IB_SMINFO_PRIO_F, sm_settings(sm)->priority);
    mad_set_field(data, 0, IB_SMINFO_STATE_F, sm->status.state);
}

static bool outranks(const struct port *port, uint32_t priority, uint64_t guid)
{
    return port->manager.info.priority != priority ? port->manager.info.priority > priority
                                                   : port->guid < guid;
}

static void consider(const struct sm *sm, struct port *port, struct rivals *rivals)
{
    const struct port *best = rivals->better;

    rivals->undecided |= manager_is_expected(port) && !manager_answers(port);
    if (!manager_answers(port) || port->manager.info.state == MANAGER_INACTIVE)
        return;
    /* Any master keeps us from writing, but only a manager with our key may succeed us. */
    if (port->manager.info.state == MANAGER_MASTER)
        rivals->master = port;
    else if (port->manager.foreign)
        return;
    else if (best != NULL ? outranks(port, best->manager.info.priority, best->guid)
                          : outranks(port, sm_settings(sm)->priority, sm->subnet->local->guid))
        rivals->better = port;
}

static struct rivals find_rivals(const struct sm *sm)
{
    struct rivals rivals = {0};

    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node) {
            if (port != sm->subnet->local)
                consider(sm, port, &rivals);
            if (is_switch(node))
                break;
        }
    return rivals;
}

/* What we knew of the fabric's settings dates from our last term, if any. */
static void forget_settings(struct sm *sm)
{
    routes_forget(sm);
    FOR_EACH_NODE (node, sm->subnet)
        sm_forget_node(sm, node);
}

static void enter(struct sm *sm, enum manager_state state)
{
    if (state != sm->status.state)
        g_message("the subnet manager is now %s", manager_state_name(state));
    g_clear_pointer(&sm->sa, sa_free);
    sm->status.state = state;
    sm->status.stuck_ports = sm->status.multicast_groups = 0;
    sm->status.paused = false;
    /* Another master sets its own keys. */
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            port->has_given_key &= state == MANAGER_MASTER;
    sm->subnet->local->manager.info.state = (uint8_t)state;
    sm->subnet->stale = true;
}

/*
 * In standby the model is up to a rotation old. Straight after discovery it is fresh, but dates from
 * before we set IsSM: a manager that started meanwhile has not seen us, so we must see it.
 */
static void look_again(struct sm *sm)
{
    if (sm->status.state != MANAGER_DISCOVERING || sm->subnet->sweep > 1) {
        subnet_distrust(sm->subnet);
    } else {
        FOR_EACH_NODE (node, sm->subnet)
            FOR_EACH_PORT (port, node)
                if (holds_lid(port) && route_reaches(port))
                    glance_at_port(port);
        engine_finish(sm->subnet->engine);
    }
    survey(sm->subnet);
}

static void take_over(struct sm *sm)
{
    enter(sm, MANAGER_MASTER);
    forget_settings(sm);
    sm->sa = sa_new(sm);
    sa_configure(sm->sa);
    sm->out_of_date = true;
    sm->next_light_sweep = sm_now(sm) + sm_settings(sm)->light_sweep_interval;
}

static void encode_signal(const struct mad_request *request, uint8_t *data)
{
    election_describe(request->detail, true, data);
    /* OpenSM takes an acknowledgement only from a standby. */
    if (request->modifier == SIGNAL_ACKNOWLEDGE)
        mad_set_field(data, 0, IB_SMINFO_STATE_F, MANAGER_STANDBY);
}

static void on_signal(const struct mad_request *request, const struct mad_reply *reply)
{
    struct sm *sm = unconst(request->detail);

    if (request->modifier == SIGNAL_HANDOVER && reply->outcome == MAD_ANSWERED)
        enter(sm, MANAGER_STANDBY);
}

static void send_signal(struct sm *sm, struct port *to, enum signal signal)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, true, encode_signal, on_signal};

    if (!route_reaches(to))
        return;
    struct mad_request request = route_to(to, &operation, SMP_SM_INFO);

    request.detail = sm;
    request.modifier = signal;
    engine_submit(sm->subnet->engine, &request);
    engine_finish(sm->subnet->engine);
}

static void accept_handover(struct sm *sm)
{
    sm->handed_over_to_us = false;
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (holds_lid(port) && port->guid == sm->handed_over_by) {
                send_signal(sm, port, SIGNAL_ACKNOWLEDGE);
                port->manager.info.state = MANAGER_STANDBY;
            }
    look_again(sm);
    if (subnet_in_touch(sm->subnet))
        take_over(sm);
}

static bool is_vacant(const struct rivals *rivals)
{
    return rivals->master == NULL && rivals->better == NULL && !rivals->undecided;
}

/* A fresh look can show a manager that we had not heard of. */
static void fill_vacancy(struct sm *sm)
{
    look_again(sm);
    if (!subnet_in_touch(sm->subnet))
        return;
    const struct rivals rivals = find_rivals(sm);

    if (is_vacant(&rivals))
        take_over(sm);
}

static void decide_as_master(struct sm *sm, const struct rivals *rivals)
{
    struct port *master = rivals->master;

    if (master != NULL && outranks(master, sm_settings(sm)->priority, sm->subnet->local->guid)) {
        /* A signal would tell it our key. */
        if (!master->manager.foreign)
            send_signal(sm, master, SIGNAL_HANDOVER);
        enter(sm, MANAGER_STANDBY);
    } else if (master != NULL) {
        if (!sm->status.paused)
            g_warning("0x%016" PRIx64 " is master too; writing nothing until it gives way", master->guid);
        sm->status.paused = true;
    } else if (rivals->better != NULL && rivals->better->manager.info.state == MANAGER_STANDBY) {
        send_signal(sm, rivals->better, SIGNAL_HANDOVER);
    } else if (sm->status.paused) {
        fill_vacancy(sm);
    }
}

void election_decide(struct sm *sm)
{
    const struct rivals rivals = find_rivals(sm);

    if (sm->handed_over_to_us)
        accept_handover(sm);
    else if (sm->status.state == MANAGER_MASTER)
        decide_as_master(sm, &rivals);
    else if (sm->status.state == MANAGER_INACTIVE)
        return;
    else if (is_vacant(&rivals))
        fill_vacancy(sm);
    else if (sm->status.state != MANAGER_STANDBY && !rivals.undecided)
        enter(sm, MANAGER_STANDBY);
}

/* Returns whether the signal is allowed in our state. Whatever needs the wire waits for election_decide(). */
static bool obey(struct sm *sm, enum signal signal, uint64_t sender)
{
    const enum manager_state state = sm->status.state;

    if (signal == SIGNAL_HANDOVER && (state == MANAGER_STANDBY || state == MANAGER_MASTER)) {
        sm->handed_over_to_us = true;
        sm->handed_over_by = sender;
    } else if (signal == SIGNAL_DISABLE && state == MANAGER_STANDBY) {
        enter(sm, MANAGER_INACTIVE);
    } else if ((signal == SIGNAL_STANDBY && state == MANAGER_INACTIVE) ||
               (signal == SIGNAL_DISCOVER && state == MANAGER_STANDBY)) {
        enter(sm, signal == SIGNAL_STANDBY ? MANAGER_STANDBY : MANAGER_DISCOVERING);
    } else {
        return signal == SIGNAL_ACKNOWLEDGE;
    }
    return true;
}

/*
 * OpenSM asks without the SM_Key, and ignores a manager whose answer lacks it. So, as there, only the
 * M_Key guards a Get.
 */
static bool is_trusted(const struct sm *sm, struct umad_smp *smp)
{
    if (sm->subnet->local == NULL)
        return false;
    const uint64_t m_key = keys_of_port(sm->subnet->config, sm->subnet->local->guid);

    return (m_key == 0 || be64toh(smp->mkey) == m_key) &&
           (smp->method == UMAD_METHOD_GET ||
            mad_get_field64(smp->data, 0, IB_SMINFO_KEY_F) == sm_settings(sm)->sm_key);
}

void election_answer(struct sm *sm, const struct mad_incoming *request)
{
    struct umad_smp smp;

    memcpy(&smp, request->mad, sizeof smp);
    const bool trusted = is_trusted(sm, &smp);
    const bool refused =
        smp.method == UMAD_METHOD_SET &&
        !(trusted && obey(sm, be32toh(smp.attr_mod), mad_get_field64(smp.data, 0, IB_SMINFO_GUID_F)));
    const uint16_t source = smp.dr_slid;

    smp.method = UMAD_METHOD_GET_RESP;
    smp.status = htobe16((refused ? UMAD_STATUS_INVALID_ATTR_VALUE : 0) |
                         (smp.mgmt_class == CLASS_DIRECTED_SMP ? UMAD_SMP_DIRECTION : 0));
    smp.dr_slid = smp.dr_dlid;
    smp.dr_dlid = source;
    election_describe(sm, trusted, smp.data);
    engine_send(sm->subnet->engine, &request->sender, &smp, sizeof smp, false);
}
