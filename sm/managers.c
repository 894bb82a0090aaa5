/* Watching the site's subnet managers: whether one lives, and whether it is reconfiguring the fabric. */
#include "base/shared.h"
#include "sm/model.h"

#include <infiniband/mad.h>

#define MISSES_UNTIL_DEAD 4 /* it is asked twice in each sweep */
#define ATTEMPTS 2
/* However often a standby sweeps, it must not depose a master over a short stall. */
#define MISS_SPACING (800 * USEC_PER_MSEC)
/* Rediscovering the fabric costs a manager at least three SMPs a node; its idle polling far fewer. */
#define BUSY_SMPS_PER_NODE 2

static bool is_manager(const struct port *port)
{
    return holds_lid(port) && port->node->connected && (port->info.capabilities & PORT_CAP_IS_SM) != 0;
}

/*
 * Two hosts with nearly equal counters can trade LIDs without any reading looking odd. But LIDs
 * change only when a manager starts or rediscovers the fabric, and its activity count shows both.
 */
static void note_activity(struct subnet *subnet, const struct manager *manager, const struct sm_info *info)
{
    const uint32_t work = info->activity - manager->info.activity;
    const bool fresh = !manager->known || manager->misses > 0 || manager->info.state != info->state;

    if (info->state == MANAGER_MASTER && subnet->sweep > 1 &&
        (fresh || work > g_hash_table_size(subnet->by_guid) * BUSY_SMPS_PER_NODE))
        subnet->wary_until = subnet->sweep + 1;
}

static void note_miss(struct port *port)
{
    const struct subnet *subnet = port->node->subnet;
    struct manager *manager = &port->manager;
    const usec_t now = subnet->clock->steady();

    if (manager->misses == 0)
        model_want(port); /* it may have dropped IsSM */
    else if (manager->misses >= MISSES_UNTIL_DEAD ||
             (subnet->sm != NULL && now - manager->missed_at < MISS_SPACING))
        return;
    manager->misses++;
    manager->missed_at = now;
}

static void on_answer(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    struct subnet *subnet = port->node->subnet;
    struct manager *manager = &port->manager;
    const bool answered_before = manager_answers(port);

    manager->asking = false;
    if (reply->outcome == MAD_ANSWERED) {
        const struct sm_info info = smp_sm_info(reply->data);

        /* Our own manager changes the model with the LIDs. */
        if (port != subnet->local || subnet->sm == NULL)
            note_activity(subnet, manager, &info);
        subnet->stale |= info.state != manager->info.state || info.priority != manager->info.priority;
        const uint64_t key = mad_get_field64(unconst(reply->data), 0, IB_SMINFO_KEY_F);

        *manager =
            (struct manager){.info = info, .known = true, .foreign = key != subnet->config->manager.sm_key};
    } else {
        note_miss(port);
        subnet->wary_until = MAX(subnet->wary_until, subnet->sweep);
    }
    subnet->stale |= manager_answers(port) != answered_before;
}

static void ask(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_answer};

    struct subnet *subnet = port->node->subnet;

    if (!route_reaches(port))
        port->manager.misses = MISSES_UNTIL_DEAD;
    /* There is no telling what a silent master is doing. */
    if (port->manager.misses > 0 && port->manager.info.state != MANAGER_STANDBY)
        subnet->wary_until = MAX(subnet->wary_until, subnet->sweep);
    if (port->manager.asking || !route_reaches(port))
        return;
    struct mad_request request = route_to(port, &operation, SMP_SM_INFO);

    request.attempts = ATTEMPTS;
    request.background = port->manager.misses >= MISSES_UNTIL_DEAD;
    port->manager.asking = true;
    engine_submit(port->node->subnet->engine, &request);
}

void managers_ask(struct subnet *subnet)
{
    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node) {
            if (is_manager(port))
                ask(port);
            else if (holds_lid(port) && port->info.lid != 0 && port->info.lid == subnet->local->info.sm_lid)
                glance_at_port(port); /* the manager may be back */
            else if (is_switch(node))
                break;
        }
}

bool manager_is_expected(const struct port *holder)
{
    return is_manager(holder) && holder->manager.misses < MISSES_UNTIL_DEAD;
}

bool manager_answers(const struct port *holder)
{
    return manager_is_expected(holder) && holder->manager.known;
}

bool managers_alive(const struct subnet *subnet)
{
    FOR_EACH_NODE (node, subnet)
        FOR_EACH_PORT (port, node) {
            if (manager_is_expected(port))
                return true;
            if (is_switch(node))
                break;
        }
    return false;
}
