/* SwitchInfo, and reading back what switches hold. */
#include "sm/manage.h"

#include <infiniband/mad.h>
#include <inttypes.h>

#define PACKET_LIFETIME 18
#define CAP_MULTICAST_TOP 0x40000000
#define LIGHT_SWEEP_ATTEMPTS 2

uint32_t switch_field(const struct node *node, int field)
{
    return node->record != NULL ? mad_get_field(node->record->info, 0, (enum MAD_FIELDS)field) : 0;
}

void switches_fail(struct node *node, const char *what, const struct mad_reply *reply)
{
    struct switch_record *record = node->record;

    if (!record->complained && reply->outcome != MAD_CANCELLED && record->backoff.failures > 0) {
        record->complained = true;
        g_warning("\"%s\" (0x%016" PRIx64 ") %s %s (status 0x%04x)", node->description, node->info.guid,
                  reply->outcome == MAD_REJECTED ? "refuses" : "does not answer about", what, reply->status);
    }
    /* Once for each pass, however many of its requests fail. */
    if (!record->failed)
        backoff_fail(node->subnet->sm, &record->backoff);
    record->failed = true;
    model_want(port_at(node, 0));
}

static struct mad_request to_switch(struct node *node, const struct mad_operation *operation,
                                    uint16_t attribute)
{
    struct mad_request request = route_to(port_at(node, 0), operation, attribute);

    request.context = node;
    return request;
}

static void forget_tables(struct switch_record *record)
{
    record->table_known = false;
    record->top_written = 0;
    for (size_t block = 0; block < record->mask_blocks; block++)
        record->masks_written[block] = false;
}

static void on_info(const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->context;
    struct switch_record *record = node->record;
    const bool missed_before = record->missed;

    record->missed = reply->outcome != MAD_ANSWERED;
    if (record->missed) {
        /* One miss in a light sweep is most often a cable that failed on the way. */
        if (missed_before || !record->info_known || request->operation->writes)
            switches_fail(node, "SwitchInfo", reply);
        model_want(port_at(node, 0));
        return;
    }
    const uint32_t top_before = mad_get_field(record->info, 0, IB_SW_LINEAR_FDB_TOP_F);

    memcpy(record->info, reply->data, SMP_DATA_SIZE);
    record->info_known = true;
    if (request->operation->writes) {
        record->top_written = (uint16_t)(request->item >> 16);
        return;
    }
    record->changed = switch_field(node, IB_SW_STATE_CHANGE_F) != 0;
    /* Only a restart, or somebody else, changes the top behind our back. */
    if (record->table_known && switch_field(node, IB_SW_LINEAR_FDB_TOP_F) != top_before) {
        forget_tables(record);
        node->subnet->sm->out_of_date = true;
    }
}

static void read_info(struct sm *sm, struct node *node, uint8_t attempts)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, .done = on_info};
    struct mad_request request = to_switch(node, &operation, SMP_SWITCH_INFO);

    request.attempts = attempts;
    sm_submit(sm, request);
}

/* The item has both tops. The change flag is cleared by writing 1, which only the tag asks for. */
static void encode_info(const struct mad_request *request, uint8_t *data)
{
    const struct node *node = request->context;

    memcpy(data, node->record->info, SMP_DATA_SIZE);
    mad_set_field(data, 0, IB_SW_LINEAR_FDB_TOP_F, request->item >> 16);
    mad_set_field(data, 0, IB_SW_MCAST_FDB_TOP_F, request->item & UINT16_MAX);
    mad_set_field(data, 0, IB_SW_LIFE_TIME_F, PACKET_LIFETIME);
    mad_set_field(data, 0, IB_SW_STATE_CHANGE_F, request->tag);
}

static void write_info(struct sm *sm, struct node *node, uint32_t top, uint32_t multicast_top,
                       bool acknowledge)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, true, encode_info, on_info};
    struct mad_request request = to_switch(node, &operation, SMP_SWITCH_INFO);

    request.item = top << 16 | multicast_top;
    request.tag = acknowledge;
    sm_submit(sm, request);
}

static bool reports_impossible_top(const struct node *node)
{
    return switch_field(node, IB_SW_LINEAR_FDB_TOP_F) >=
           MIN(LID_LIMIT, switch_field(node, IB_SW_LINEAR_FDB_CAP_F));
}

/* A top that no table can have means an empty one, until we have set it. Some switches never show ours. */
static uint32_t usable_top(const struct node *node)
{
    return reports_impossible_top(node) ? node->record->top_written
                                        : switch_field(node, IB_SW_LINEAR_FDB_TOP_F);
}

/* 0 leaves a top as it is. */
void switches_write_info(struct sm *sm, struct node *node, uint16_t top, uint16_t multicast_top)
{
    const bool has_multicast_top = (port_at(node, 0)->info.capabilities & CAP_MULTICAST_TOP) != 0;
    const uint32_t old_multicast_top = switch_field(node, IB_SW_MCAST_FDB_TOP_F);
    const uint32_t new_top = top != 0 ? top : usable_top(node);
    const uint32_t new_multicast_top =
        has_multicast_top ? MAX(multicast_top, old_multicast_top) : old_multicast_top;

    if (node->routable && (new_top != usable_top(node) || new_multicast_top != old_multicast_top))
        write_info(sm, node, new_top, new_multicast_top, false);
}

static bool can_ask(struct sm *sm, const struct node *node)
{
    return is_switch(node) && node->routable &&
           (node->record == NULL || backoff_due(sm, &node->record->backoff));
}

void switches_light_sweep(struct sm *sm)
{
    FOR_EACH_NODE (node, sm->subnet)
        if (node->record != NULL && can_ask(sm, node)) {
            node->record->failed = false;
            read_info(sm, node, LIGHT_SWEEP_ATTEMPTS);
        }
    /* Ports that are up with nobody known beyond them raise no flag again. */
    glance_probe_mute(sm->subnet);
    survey_want_leftovers(sm->subnet);
    engine_finish(sm->subnet->engine);
}

/* A link in Init looks the same whoever is beyond it now, and one that fails cannot be glanced at. */
static void look_at_port(struct port *port)
{
    if (port->failures > 0 || (port->number != 0 && port->info.state == LINK_INIT))
        model_want(port);
    else
        glance_at_port(port);
}

/* The flag is cleared before the ports are read, so that no change can slip in between. */
void switches_acknowledge(struct sm *sm)
{
    FOR_EACH_NODE (node, sm->subnet)
        if (node->record != NULL && node->record->changed && node->routable) {
            write_info(sm, node, usable_top(node), switch_field(node, IB_SW_MCAST_FDB_TOP_F), true);
        }
    engine_finish(sm->subnet->engine);
    FOR_EACH_NODE (node, sm->subnet)
        if (node->record != NULL && node->record->changed && node->routable) {
            node->record->changed = false;
            FOR_EACH_PORT (port, node)
                if (port->number <= node->info.port_count)
                    look_at_port(port);
        }
    engine_finish(sm->subnet->engine);
}

static void on_block(const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->context;
    const size_t first = (size_t)request->modifier * LIDS_PER_BLOCK;

    /* From a block that cannot be read on, all is written anew. */
    if (reply->outcome != MAD_ANSWERED)
        node->record->table_size = MIN(node->record->table_size, first);
    else if (first < node->record->table_size)
        memcpy(&node->record->table[first], reply->data, LIDS_PER_BLOCK);
}

static void read_table(struct sm *sm, struct node *node)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, .done = on_block};
    struct switch_record *record = node->record;
    const uint32_t blocks = usable_top(node) != 0 ? usable_top(node) / LIDS_PER_BLOCK + 1 : 0;

    if (reports_impossible_top(node) && !record->top_complained)
        g_message("\"%s\" (0x%016" PRIx64 ") reports the LinearFDBTop 0x%04x; taking its table as empty",
                  node->description, node->info.guid, switch_field(node, IB_SW_LINEAR_FDB_TOP_F));
    record->top_complained |= reports_impossible_top(node);
    record->table_size = (size_t)blocks * LIDS_PER_BLOCK;
    record->table = g_realloc(record->table, record->table_size);
    record->table_known = true;
    sm->routed_shape = 0;
    for (uint32_t block = 0; block < blocks; block++) {
        struct mad_request request = to_switch(node, &operation, SMP_LINEAR_TABLE);

        request.modifier = block;
        sm_submit(sm, request);
    }
}

static bool has_hosts(const struct node *node)
{
    FOR_EACH_PORT (port, node)
        if (port->peer != NULL && !is_switch(port->peer->node))
            return true;
    return false;
}

/*
 * A switch without its LID has restarted, and one that we lost touch with may have. But a switch whose
 * processor is busy still forwards, and routing around it would cut its hosts off.
 */
static void review_knowledge(struct node *node)
{
    struct switch_record *record = node->record;
    const bool doubtful = record->frozen || !node->routable || port_at(node, 0)->info.lid == 0;

    record->frozen = !node->routable && record->table_known && has_hosts(node);
    if (doubtful && !record->frozen) {
        record->info_known = false;
        forget_tables(record);
    }
}

static void learn_info(struct sm *sm, struct node *node)
{
    if (node->record != NULL)
        review_knowledge(node);
    if (!can_ask(sm, node))
        return;
    if (node->record == NULL)
        node->record = g_memdup2(&(struct switch_record){.index = NO_SWITCH}, sizeof *node->record);
    node->record->failed = false;
    if (!node->record->info_known)
        read_info(sm, node, 0);
}

void switches_learn(struct sm *sm)
{
    FOR_EACH_NODE (node, sm->subnet)
        learn_info(sm, node);
    engine_finish(sm->subnet->engine);
    FOR_EACH_NODE (node, sm->subnet)
        if (can_ask(sm, node) && node->record->info_known && !node->record->table_known)
            read_table(sm, node);
    engine_finish(sm->subnet->engine);
}
