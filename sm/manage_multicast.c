/* One tree for each multicast group, written as the blocks of multicast tables that differ. */
#include "sm/manage.h"

#include <infiniband/mad.h>

#define MLIDS_PER_BLOCK 32
#define PORTS_PER_MASK 16
#define MAX_POSITIONS 16

struct planting {
    struct sm *sm;
    uint16_t (*masks)[MAX_POSITIONS]; /* by switch: the tree being made */
};

static size_t positions(const struct node *node)
{
    return node->info.port_count / PORTS_PER_MASK + 1U;
}

static uint16_t *masks_of(const struct node *node, size_t group)
{
    return &node->record->masks[group * MAX_POSITIONS];
}

static void use_port(void *context, uint32_t on_switch, uint8_t port)
{
    const struct planting *planting = context;

    planting->masks[on_switch][port / PORTS_PER_MASK] |= (uint16_t)(1U << port % PORTS_PER_MASK);
}

/* What a new block holds is unknown, so it starts as unwritten. */
static void make_room(struct switch_record *record, size_t block)
{
    const size_t per_block = (size_t)MLIDS_PER_BLOCK * MAX_POSITIONS;

    if (block < record->mask_blocks)
        return;
    record->masks = g_renew(uint16_t, record->masks, (block + 1) * per_block);
    record->masks_written = g_renew(bool, record->masks_written, block + 1);
    memset(&record->masks[record->mask_blocks * per_block], 0,
           (block + 1 - record->mask_blocks) * per_block * sizeof(uint16_t));
    memset(&record->masks_written[record->mask_blocks], 0, (block + 1 - record->mask_blocks) * sizeof(bool));
    record->mask_blocks = block + 1;
}

static GArray *places_of(const GPtrArray *members)
{
    GArray *places = g_array_sized_new(FALSE, FALSE, sizeof(struct tree_member), members->len);

    for (guint i = 0; i < members->len; i++) {
        const struct port *holder = members->pdata[i];
        const struct port *port = holder->number == 0 ? holder : holder->peer;

        if (port != NULL && port->node->record != NULL && port->node->record->index != NO_SWITCH)
            g_array_append_val(places, ((struct tree_member){port->node->record->index, port->number}));
    }
    return places;
}

static void plant(void *context, uint16_t mlid, const GPtrArray *members)
{
    struct planting *planting = context;
    const struct sm *sm = planting->sm;
    const size_t group = mlid - FIRST_MLID;
    g_autoptr(GArray) places = places_of(members);

    memset(planting->masks, 0, sm->graph.count * sizeof *planting->masks);
    routing_tree(sm->routing, (const struct tree_member *)(void *)places->data, places->len, mlid, use_port,
                 planting);
    for (uint32_t i = 0; i < sm->graph.count; i++) {
        const struct node *node = sm->switches[i];

        if (group >= switch_field(node, IB_SW_MCAST_FDB_CAP_F))
            continue;
        make_room(node->record, group / MLIDS_PER_BLOCK);
        if (memcmp(masks_of(node, group), planting->masks[i], sizeof planting->masks[i]) != 0)
            node->record->masks_written[group / MLIDS_PER_BLOCK] = false;
        memcpy(masks_of(node, group), planting->masks[i], sizeof planting->masks[i]);
    }
}

static void encode_block(const struct mad_request *request, uint8_t *data)
{
    for (size_t i = 0; i < MLIDS_PER_BLOCK; i++) {
        const uint16_t mask =
            htobe16(masks_of(request->context, (size_t)request->item * MLIDS_PER_BLOCK + i)[request->tag]);

        memcpy(&data[i * sizeof mask], &mask, sizeof mask);
    }
}

static void on_block(const struct mad_request *request, const struct mad_reply *reply)
{
    struct node *node = request->context;

    if (reply->outcome == MAD_ANSWERED)
        return;
    node->record->masks_written[request->item] = false;
    switches_fail(node, "its multicast table", reply);
}

static void write_blocks(struct sm *sm, struct node *node)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, true, encode_block, on_block};
    struct switch_record *record = node->record;

    if (record->mask_blocks == 0 || !node->routable || !backoff_due(sm, &record->backoff))
        return;
    for (uint32_t block = 0; block < record->mask_blocks; block++) {
        for (uint32_t position = 0; position < positions(node) && !record->masks_written[block]; position++) {
            struct mad_request request = route_to(port_at(node, 0), &operation, SMP_MULTICAST_TABLE);

            request.context = node;
            request.item = block;
            request.tag = (uint16_t)position;
            request.modifier = position << 28 | block;
            sm_submit(sm, request);
        }
        record->masks_written[block] = true;
    }
    switches_write_info(
        sm, node, 0,
        (uint16_t)(FIRST_MLID - 1 +
                   MIN(record->mask_blocks * MLIDS_PER_BLOCK, switch_field(node, IB_SW_MCAST_FDB_CAP_F))));
}

void multicast_apply(struct sm *sm, bool rerouted)
{
    if (sm->sa == NULL || sm->routing == NULL)
        return;
    struct planting planting = {sm, g_malloc0_n(sm->graph.count + 1, sizeof *planting.masks)};

    sa_take_groups(sm->sa, rerouted, plant, &planting);
    g_free(planting.masks);
    for (uint32_t i = 0; i < sm->graph.count; i++)
        write_blocks(sm, sm->switches[i]);
    engine_finish(sm->subnet->engine);
}
