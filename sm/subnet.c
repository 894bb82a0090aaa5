/* The order of looks within a sweep. */
#include "sm/model.h"

/* Expiry is a matter of days, so it need not cost a walk over all ports in every sweep. */
#define EXPIRY_PERIOD 8

struct subnet *subnet_new(struct engine *engine, struct ids *ids, const struct clock *clock,
                          const struct config *config)
{
    struct subnet *subnet = g_new0(struct subnet, 1);

    subnet->engine = engine;
    subnet->ids = ids;
    subnet->clock = clock;
    subnet->by_guid = g_hash_table_new_full(guid_hash, g_int64_equal, NULL, model_free_node);
    subnet->by_id = g_ptr_array_new();
    subnet->origin.route = &subnet->no_hops;
    subnet_configure(subnet, config);
    subnet_distrust(subnet);
    return subnet;
}

void subnet_manage(struct subnet *subnet, const char *state_directory)
{
    subnet->sm = sm_new(subnet, state_directory);
}

void subnet_tend(struct subnet *subnet)
{
    if (subnet->sm != NULL && subnet->sweep > 0)
        sm_tend(subnet->sm);
}

const struct sm_status *subnet_manager_status(const struct subnet *subnet)
{
    return subnet->sm != NULL ? sm_status(subnet->sm) : NULL;
}

void subnet_note_changes(struct subnet *subnet)
{
    if (subnet->stale && subnet->sm != NULL)
        sm_note_change(subnet->sm);
    subnet->unpublished |= subnet->stale;
    subnet->stale = false;
}

void subnet_free(struct subnet *subnet)
{
    sm_free(subnet->sm);
    topology_unref(subnet->topology);
    topology_unref(subnet->remembered);
    config_unref(subnet->config);
    g_ptr_array_unref(subnet->by_id);
    g_hash_table_unref(subnet->by_guid);
    g_free(subnet);
}

void subnet_configure(struct subnet *subnet, const struct config *config)
{
    config_ref(config);
    config_unref(subnet->config);
    subnet->config = config;
    subnet->stale = true;
    if (subnet->sm != NULL)
        sm_reconfigure(subnet->sm);
}

static bool ids_agree(struct ids *ids, const struct topology *topology)
{
    bool agree = true;

    for (uint32_t i = 0; i < topology->node_count; i++)
        agree &= ids_adopt(ids, topology->nodes[topology->node_ids[i]].guid, 0, topology->node_ids[i]);
    for (uint32_t i = 0; i < topology->port_count; i++) {
        const uint32_t id = topology->port_ids[i];

        agree &= ids_adopt(ids, topology_node_of(topology, id)->guid, topology->ports[id].number, id);
    }
    return agree;
}

void subnet_resume(struct subnet *subnet, const struct topology *earlier)
{
    /* The history's totals are filed by id, so its ids win over a file that was lost or replaced. */
    if (!ids_agree(subnet->ids, earlier)) {
        ids_forget(subnet->ids);
        ids_agree(subnet->ids, earlier);
    }
    ids_reserve(subnet->ids, earlier->port_span);
    g_ptr_array_set_size(subnet->by_id, (int)earlier->port_span);
    subnet->remembered = topology_ref(earlier);
    subnet->changes = earlier->changes;
}

void subnet_distrust(struct subnet *subnet)
{
    subnet->distrusted = true;
}

static bool locally_active(const struct subnet *subnet)
{
    const struct port *local = subnet->local;

    return local != NULL && local->info.lid != 0 && (local->number == 0 || local->info.state == LINK_ACTIVE);
}

static void check_every_lid(struct subnet *subnet)
{
    glance_at_every_lid(subnet);
    engine_finish(subnet->engine);
    survey(subnet);
    subnet->lids_moved = false;
    subnet->wary_until = MAX(subnet->wary_until, subnet->sweep);
}

void subnet_begin(struct subnet *subnet)
{
    const bool was_active = locally_active(subnet);

    subnet->sweep++;
    if (!subnet->local_answers)
        subnet_distrust(subnet);
    if (!subnet->distrusted) {
        if (subnet->local->failures > 0)
            model_want(subnet->local);
        glance_at_port(subnet->local);
        managers_ask(subnet);
        engine_finish(subnet->engine);
    }
    const bool looks_at_everything = subnet->distrusted;

    survey(subnet);
    /* A manager that has come to our port has changed every other. */
    if (!was_active && locally_active(subnet) && !looks_at_everything) {
        subnet_distrust(subnet);
        survey(subnet);
    }
    subnet->lids_moved &= !looks_at_everything;
    subnet_tend(subnet);
    if (!subnet_in_touch(subnet))
        return;
    /* Checking before the counters are read, as well as after, spares reading through stale LIDs. */
    if (subnet->lids_moved || subnet->wary_until > subnet->sweep)
        check_every_lid(subnet);
    if (subnet->remembered != NULL)
        model_remember(subnet, subnet->remembered);
    topology_unref(g_steal_pointer(&subnet->remembered));
    if (subnet->sweep % EXPIRY_PERIOD == 0)
        model_expire(subnet);
    glance_probe_mute(subnet);
}

static struct port *listed_port(const struct subnet *subnet, uint32_t id)
{
    return subnet->by_id->pdata[id];
}

void subnet_link_carried(struct subnet *subnet, uint32_t id)
{
    struct port *port = listed_port(subnet, id);

    if (port->peer == NULL && !port->mute && !port->duplicate)
        model_want(port);
    /* Packets prove only that the link was up at the previous sweep, and SMPs cross inactive links too. */
    else if (port->peer != NULL && port->info.state == LINK_ACTIVE && port->peer->info.state == LINK_ACTIVE)
        port->proven = port->peer->proven = MAX(port->proven, subnet->sweep - 1);
}

void subnet_link_bounced(struct subnet *subnet, uint32_t id)
{
    struct port *port = listed_port(subnet, id);

    port->fec = FEC_UNASKED;
    /* A host that has rebooted may have a new name. */
    if (port->peer != NULL)
        port->peer->node->wants_description |= !is_switch(port->peer->node);
    model_want(port);
}

void subnet_glance_at_lid(struct subnet *subnet, uint32_t id)
{
    glance_at_port(holder_of(listed_port(subnet, id)));
}

enum fec_mode subnet_fec(const struct subnet *subnet, uint32_t id)
{
    return listed_port(subnet, id)->fec;
}

void subnet_ask_fec(struct subnet *subnet, uint32_t id)
{
    glance_at_fec(listed_port(subnet, id));
}

uint64_t subnet_sl_to_vl(const struct subnet *subnet, uint32_t id)
{
    return listed_port(subnet, id)->sl_to_vl;
}

bool subnet_sl_to_vl_due(const struct subnet *subnet, uint32_t id)
{
    return !listed_port(subnet, id)->sl_to_vl_fresh;
}

void subnet_ask_sl_to_vl(struct subnet *subnet, uint32_t id)
{
    glance_at_sl_to_vl(listed_port(subnet, id));
}

void subnet_verify(struct subnet *subnet, uint32_t id, bool silent)
{
    struct port *holder = holder_of(listed_port(subnet, id));

    holder->verified = holder->confirmed = false;
    holder->node->hurried = silent;
    model_want(holder);
}

bool subnet_lids_in_doubt(const struct subnet *subnet)
{
    return subnet->sweep <= subnet->wary_until || !subnet_in_touch(subnet);
}

bool subnet_confirmed(const struct subnet *subnet, uint32_t id)
{
    return subnet_in_touch(subnet) && holder_of(listed_port(subnet, id))->confirmed;
}

bool subnet_verified(const struct subnet *subnet, uint32_t id)
{
    return holder_of(listed_port(subnet, id))->verified;
}

void subnet_settle(struct subnet *subnet)
{
    engine_finish(subnet->engine);
    const uint32_t wary_before = subnet->wary_until;

    if (subnet_in_touch(subnet))
        survey(subnet);
    subnet->lids_moved |= subnet->wary_until > wary_before;
    /* One LID that changed hands starts a chain of any length. Checking them all follows it. */
    if (subnet_in_touch(subnet) && subnet->lids_moved)
        check_every_lid(subnet);
}

void subnet_follow(struct subnet *subnet)
{
    if (!subnet_in_touch(subnet))
        return;
    managers_ask(subnet);
    glance_in_turn(subnet);
    engine_finish(subnet->engine);
    subnet->lids_moved |= subnet->sweep <= subnet->wary_until;
    subnet_settle(subnet);
}

const struct topology *subnet_topology(struct subnet *subnet)
{
    /* An empty one would be stored, and the next run would know nothing of the fabric. */
    if (subnet->remembered != NULL)
        return subnet->remembered;
    subnet_note_changes(subnet);
    if (subnet->unpublished) {
        const struct topology *old = subnet->topology;

        subnet->topology = publish_topology(subnet);
        subnet->unpublished = false;
        topology_unref(old);
    }
    return subnet->topology;
}

bool subnet_can_be_read(const struct subnet *subnet)
{
    return subnet_in_touch(subnet) && subnet->local->failures == 0 && !subnet->local->mute &&
           locally_active(subnet);
}

enum subnet_health subnet_health(const struct subnet *subnet)
{
    if (!subnet->local_answers || subnet->local->failures > 0)
        return SUBNET_NO_ADAPTER;
    if (subnet->local->mute)
        return SUBNET_NO_NEIGHBOUR;
    if (subnet->distrusted)
        return SUBNET_NO_LINK;
    if (!locally_active(subnet))
        return SUBNET_INACTIVE;
    if (subnet->out_of_ids)
        return SUBNET_TOO_LARGE;
    return managers_alive(subnet) ? SUBNET_OK : SUBNET_NO_MANAGER;
}
