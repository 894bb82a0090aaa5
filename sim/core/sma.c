#include "sim/core/sma.h"

#include "sim/core/manager.h"
#include "sim/core/portinfo.h"
#include "sim/core/traffic.h"
#include "sim/core/traps.h"

#define ATTRIBUTE_SM_INFO 0x0020
#define MULTICAST_LIDS 1024
#define PKEYS_PER_BLOCK 32
#define EXTERNAL_PKEYS 32 /* on a switch's other ports than 0 */

struct query {
    struct sim_fabric *fabric;
    struct sim_node *node;
    struct sim_port *arrival;
    uint16_t attribute;
    uint32_t modifier;
    bool has_key;
    const uint8_t *wanted; /* NULL for a Get */
    uint8_t *data;         /* starts zeroed */
};

/* An adapter takes port 0 to mean the one that was asked. */
static struct sim_port *numbered_port(const struct query *query, unsigned number)
{
    if (number > query->node->port_count)
        return NULL;
    return number == 0 ? sim_end_port(query->arrival) : &query->node->ports[number];
}

static enum sim_status node_description(const struct query *query)
{
    memcpy(query->data, query->node->description, WIRE_SMP_DATA_SIZE);
    return STATUS_OK;
}

static enum sim_status node_info(const struct query *query)
{
    const struct sim_node *node = query->node;
    uint8_t *data = query->data;

    memcpy(data, (const uint8_t[]){1, 1, (uint8_t)node->type, node->port_count}, 4);
    wire_put(data, 32, 64, node->system_guid);
    wire_put(data, 96, 64, node->guid);
    wire_put(data, 160, 64, sim_end_port(query->arrival)->guid);
    wire_put(data, 224, 16, SIM_MAX_PKEYS);
    wire_put(data, 240, 16, node->device);
    wire_put(data, 288, 8, query->arrival->number);
    wire_put(data, 296, 24, node->vendor);
    return STATUS_OK;
}

static uint16_t reported_top(const struct sim_node *node)
{
    if (node->stuck_top != 0)
        return node->stuck_top;
    return node->false_top != 0 ? node->false_top : node->top_lid;
}

static enum sim_status switch_info(const struct query *query)
{
    struct sim_node *node = query->node;
    uint8_t *data = query->data;

    if (query->wanted != NULL) {
        if (wire_get(query->wanted, 48, 16) >= WIRE_LID_LIMIT)
            return STATUS_INVALID;
        memcpy(node->switch_info, query->wanted, sizeof node->switch_info);
        node->top_lid = (uint16_t)wire_get(query->wanted, 48, 16);
        node->false_top = 0;
        node->port_state_changed &= wire_get(query->wanted, 93, 1) == 0;
        sim_traffic_routes_changed(query->fabric);
    }
    memcpy(data + 8, node->switch_info + 8, 4);   /* default ports, LifeTimeValue */
    memcpy(data + 18, node->switch_info + 18, 2); /* MulticastFDBTop */
    wire_put(data, 0, 16, WIRE_LID_LIMIT);
    wire_put(data, 32, 16, MULTICAST_LIDS);
    wire_put(data, 48, 16, reported_top(node));
    wire_put(data, 93, 1, node->port_state_changed);
    wire_put(data, 94, 2, 0);
    wire_put(data, 112, 16, EXTERNAL_PKEYS);
    wire_put(data, 128, 2, 3); /* enforces partitions, inbound and outbound */
    wire_put(data, 132, 1, node->enhanced_port0);
    return STATUS_OK;
}

static enum sim_status port_info(const struct query *query)
{
    struct sim_port *port = numbered_port(query, query->modifier & 0xff);
    enum sim_status status = STATUS_OK;

    if (port == NULL)
        return STATUS_INVALID;
    if (query->wanted != NULL)
        status = sim_portinfo_write(query->fabric, port, query->wanted);
    sim_portinfo_read(port, query->arrival->number, query->data);
    if (!query->has_key && wire_get(port->info, PORTINFO_PROTECTION) > 0)
        wire_put(query->data, PORTINFO_M_KEY, 0);
    return status;
}

static enum sim_status port_info_extended(const struct query *query)
{
    if (numbered_port(query, query->modifier & 0xff) == NULL)
        return STATUS_INVALID;
    wire_put(query->data, 0, 32, 1); /* FEC modes are supported */
    wire_put(query->data, 32, 16, query->node->profile.fec_mode);
    return STATUS_OK;
}

static enum sim_status mellanox_port_info(const struct query *query)
{
    const struct sim_port *port = numbered_port(query, query->modifier & 0xff);

    if (port == NULL)
        return STATUS_INVALID;
    query->data[7] = query->data[11] = sim_rate_up_to(port->supported).mellanox;
    query->data[15] = sim_rate_active(port->rate).mellanox;
    return STATUS_OK;
}

static enum sim_status pkey_table(const struct query *query)
{
    struct sim_port *port = numbered_port(query, query->node->type == SIM_SWITCH ? query->modifier >> 16 : 0);
    const unsigned first = (query->modifier & 0xffff) * PKEYS_PER_BLOCK;

    if (port == NULL || first >= (sim_is_end_port(port) ? SIM_MAX_PKEYS : EXTERNAL_PKEYS))
        return STATUS_INVALID;
    if (!sim_is_end_port(port) && query->node->external_pkeys != SUPPORT_ON)
        return query->node->external_pkeys == SUPPORT_REJECT ? STATUS_INVALID : STATUS_SILENT;
    for (unsigned i = 0; i < PKEYS_PER_BLOCK; i++) {
        if (query->wanted != NULL)
            sim_port_pkeys(port)[first + i] = wire_get16(query->wanted, 2 * i);
        wire_put(query->data, 16 * i, 16, sim_pkey(port, first + i));
    }
    return STATUS_OK;
}

static enum sim_status linear_routes(const struct query *query)
{
    struct sim_node *node = query->node;
    const uint32_t first = query->modifier * WIRE_SMP_DATA_SIZE;

    if (query->modifier >= WIRE_LID_LIMIT / WIRE_SMP_DATA_SIZE)
        return STATUS_INVALID;
    if (query->wanted != NULL) {
        sim_node_grow_routes(node, first + WIRE_SMP_DATA_SIZE);
        memcpy(node->routes + first, query->wanted, WIRE_SMP_DATA_SIZE);
        sim_traffic_routes_changed(query->fabric);
    }
    if (first < node->route_count)
        memcpy(query->data, node->routes + first, WIRE_SMP_DATA_SIZE);
    else
        memset(query->data, WIRE_NO_ROUTE, WIRE_SMP_DATA_SIZE);
    return STATUS_OK;
}

/* For tables that affect no packet. One that was never set leaves the reply as it is. */
static enum sim_status stored_block(const struct query *query, bool valid)
{
    struct sim_node *node = query->node;
    void *key = GSIZE_TO_POINTER((size_t)query->modifier << 24 | (size_t)query->attribute << 8 |
                                 sim_end_port(query->arrival)->number);

    if (!valid)
        return STATUS_INVALID;
    if (node->blocks == NULL)
        node->blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (query->wanted != NULL)
        g_hash_table_insert(node->blocks, key, g_memdup2(query->wanted, WIRE_SMP_DATA_SIZE));

    const uint8_t *block = g_hash_table_lookup(node->blocks, key);

    if (block != NULL)
        memcpy(query->data, block, WIRE_SMP_DATA_SIZE);
    return STATUS_OK;
}

static enum sim_status guid_info(const struct query *query)
{
    const enum sim_status status = stored_block(query, query->modifier < SIM_GUIDS_PER_PORT / 8);

    wire_put(query->data, 0, 64, sim_end_port(query->arrival)->guid);
    return status;
}

static enum sim_status sl_to_vl(const struct query *query)
{
    wire_put(query->data, 0, 64, query->node->sl_to_vl);
    return stored_block(query, numbered_port(query, query->modifier & 0xff) != NULL &&
                                   numbered_port(query, query->modifier >> 8 & 0xff) != NULL);
}

static enum sim_status vl_arbitration(const struct query *query)
{
    const unsigned block = query->modifier >> 16;

    return stored_block(query,
                        block >= 1 && block <= 4 && numbered_port(query, query->modifier & 0xff) != NULL);
}

static enum sim_status multicast_routes(const struct query *query)
{
    return stored_block(query, (query->modifier & 0x1ff) < MULTICAST_LIDS / 32 &&
                                   (query->modifier >> 28) * 16 <= query->node->port_count);
}

static enum sim_status sm_info(const struct query *query)
{
    sim_manager_describe(query->fabric, query->node->subnet, query->data);
    return STATUS_OK;
}

static const struct attribute {
    uint16_t id;
    bool settable, switch_only;
    enum sim_status (*serve)(const struct query *query);
} attributes[] = {
    {0x0015, true, false, port_info},
    {0x0011, false, false, node_info},
    {0x0010, false, false, node_description},
    {0x0012, true, true, switch_info},
    {0x0014, true, false, guid_info},
    {0x0016, true, false, pkey_table},
    {0x0017, true, false, sl_to_vl},
    {0x0018, true, false, vl_arbitration},
    {0x0019, true, true, linear_routes},
    {0x001b, true, true, multicast_routes},
    {ATTRIBUTE_SM_INFO, false, false, sm_info},
    {0x0033, false, false, port_info_extended},
    {0xff90, true, false, mellanox_port_info},
};

static enum sim_status dispatch(const struct query *query)
{
    for (const struct attribute *row = attributes; row < attributes + G_N_ELEMENTS(attributes); row++)
        if (row->id == query->attribute && (row->settable || query->wanted == NULL) &&
            (!row->switch_only || query->node->type == SIM_SWITCH))
            return row->serve(query);
    return STATUS_UNSUPPORTED;
}

enum sim_status sim_sma_serve(struct sim_fabric *fabric, const struct sim_arrival *request)
{
    uint8_t *smp = request->mad;
    struct sim_port *end = sim_end_port(request->port);
    const uint64_t key = wire_get(end->info, PORTINFO_M_KEY);
    uint8_t wanted[WIRE_SMP_DATA_SIZE];
    const struct query query = {
        .fabric = fabric,
        .node = end->node,
        .arrival = request->port,
        .attribute = wire_get16(smp, AT_ATTRIBUTE),
        .modifier = (uint32_t)wire_get(smp, AT_MODIFIER * 8, 32),
        .has_key = key == 0 || key == wire_get(smp, AT_M_KEY * 8, 64),
        .wanted = smp[AT_METHOD] == WIRE_SET ? wanted : NULL,
        .data = smp + WIRE_DATA,
    };

    if (smp[AT_CLASS] == WIRE_CLASS_SMP && end->node->ignores_lid_smps)
        return STATUS_SILENT;
    if (!query.has_key && (smp[AT_METHOD] != WIRE_GET || wire_get(end->info, PORTINFO_PROTECTION) >= 2)) {
        sim_portinfo_count_violation(end, PORTINFO_M_KEY_VIOLATIONS);
        return STATUS_SILENT;
    }
    if (smp[AT_METHOD] == WIRE_TRAP_REPRESS) {
        sim_trap_repress(end, smp);
        return STATUS_SILENT;
    }
    if (query.attribute == ATTRIBUTE_SM_INFO && !sim_manager_is_at(end))
        return STATUS_FOR_PROGRAM;
    if (query.wanted != NULL && query.attribute < SIM_COUNTED_SETS)
        end->node->sets[query.attribute]++;
    memcpy(wanted, query.data, sizeof wanted);
    memset(query.data, 0, sizeof wanted);
    return dispatch(&query);
}
