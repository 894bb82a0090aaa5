/* P_Key tables: each end port's own, and their copies on the switch ports that enforce them. */
#include "config/partitions.h"
#include "sm/manage.h"

#include <infiniband/mad.h>
#include <inttypes.h>

static uint16_t key_at(const struct port *port, size_t index)
{
    return index < (size_t)port->pkey_blocks * PKEYS_PER_BLOCK ? be16toh(port->pkeys[index]) : 0;
}

/* Puts the key in the first free place whose old key matches `old` in the bits that count. */
static bool place(uint16_t *table, size_t size, const struct port *port, uint16_t key, uint16_t old,
                  uint16_t bits_that_count)
{
    for (size_t i = 0; i < size; i++)
        if (table[i] == 0 && ((key_at(port, i) ^ old) & bits_that_count) == 0) {
            table[i] = htobe16(key);
            return true;
        }
    return false;
}

/* Programs that name no partition use index 0, so it changes under them only if theirs is gone. */
static bool keeps_index_0(const struct port *port, const uint16_t *keys, size_t count)
{
    for (size_t i = 0; i < count && port->info.state == LINK_ACTIVE; i++)
        if (((keys[i] ^ key_at(port, 0)) & DEFAULT_PKEY) == 0)
            return true;
    return false;
}

static size_t table_size(const struct port *port)
{
    return CLAMP(port->node->info.partition_cap, 1, MAX_PKEYS);
}

/* Running programs hold indexes, so each partition stays where it is, and a new one avoids a place just
 * freed. */
static void wanted_table(const struct sm *sm, const struct port *port, uint16_t table[MAX_PKEYS])
{
    const struct partition_candidate candidate = {port->guid, node_type_name(port->node->info.type),
                                                  port == sm->subnet->local};
    const size_t size = table_size(port);
    uint16_t keys[MAX_PKEYS];
    const size_t count = partitions_keys(sm_settings(sm)->partitions, &candidate, keys, size);
    bool placed[MAX_PKEYS] = {false};

    memset(table, 0, MAX_PKEYS * sizeof *table);
    if (!keeps_index_0(port, keys, count))
        placed[0] = place(table, size, port, keys[0], 0, 0);
    for (size_t i = 0; i < count; i++)
        placed[i] = placed[i] || place(table, size, port, keys[i], keys[i], UINT16_MAX);
    for (size_t i = 0; i < count; i++)
        placed[i] = placed[i] || place(table, size, port, keys[i], keys[i], DEFAULT_PKEY);
    for (size_t i = 0; i < count; i++)
        if (!placed[i] && !place(table, size, port, keys[i], 0, DEFAULT_PKEY))
            place(table, size, port, keys[i], 0, 0);
}

static void on_read(const struct mad_request *request, const struct mad_reply *reply)
{
    if (reply->outcome == MAD_ANSWERED)
        pkeys_record(request->context, request->modifier, reply->data);
}

/* Observing stops at a block that is half empty, but a key beyond it would still let the port in. */
static void read_rest(struct sm *sm, struct port *port)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, .done = on_read};

    if (!route_reaches(port) || !backoff_due(sm, &port->record->backoff))
        return;
    for (uint32_t block = port->pkey_blocks; (size_t)block * PKEYS_PER_BLOCK < table_size(port); block++) {
        struct mad_request request = route_to(port, &operation, SMP_PKEY_TABLE);

        request.modifier = block;
        sm_submit(sm, request);
    }
}

static void encode_block(const struct mad_request *request, uint8_t *data)
{
    const uint16_t *table = request->detail;

    memcpy(data, &table[(size_t)request->item * PKEYS_PER_BLOCK], PKEY_BLOCK_SIZE);
}

static void on_block(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;
    struct node *node = port->node;

    if (reply->outcome == MAD_ANSWERED) {
        pkeys_record(port, request->item,
                     (const uint8_t *)request->detail + (size_t)request->item * PKEY_BLOCK_SIZE);
    } else if (holds_lid(port) || !mad_unsupported(reply)) {
        port->record->enforces = false;
        ports_fail(port, reply->outcome == MAD_REJECTED ? PROBLEM_REFUSED : PROBLEM_NO_ANSWER, "its P_Keys",
                   reply);
    } else {
        if (!node->record->lacks_port_keys)
            g_warning("\"%s\" (0x%016" PRIx64
                      ") has no P_Key tables on its ports (status 0x%04x), so it enforces no partitions",
                      node->description, node->info.guid, reply->status);
        node->record->lacks_port_keys = true;
        port->record->enforces = false;
    }
}

/* Of the blocks never read, an end port gets the first and those that it needs, and a switch's port all. */
static bool block_differs(const struct port *port, const uint16_t *table, uint32_t block)
{
    static const uint16_t empty[PKEYS_PER_BLOCK];
    const size_t first = (size_t)block * PKEYS_PER_BLOCK;

    if (block >= port->pkey_blocks)
        return block == 0 || !holds_lid(port) || memcmp(&table[first], empty, sizeof empty) != 0;
    return memcmp(&table[first], &port->pkeys[first], PKEY_BLOCK_SIZE) != 0;
}

static void write_table(struct sm *sm, struct port *port, const uint16_t *table, size_t size,
                        GPtrArray *in_flight)
{
    static const struct mad_operation operation = {CLASS_DIRECTED_SMP, true, encode_block, on_block};
    void *kept = NULL;

    for (uint32_t block = 0; (size_t)block * PKEYS_PER_BLOCK < size; block++) {
        if (!block_differs(port, table, block))
            continue;
        if (!route_reaches(port) || !backoff_due(sm, &port->record->backoff)) {
            port->record->enforces = false;
            return;
        }
        struct mad_request request = route_to(port, &operation, SMP_PKEY_TABLE);

        if (kept == NULL)
            g_ptr_array_add(in_flight, kept = g_memdup2(table, MAX_PKEYS * sizeof *table));
        request.detail = kept;
        request.item = block;
        request.modifier = (is_switch(port->node) ? (uint32_t)port->number << 16 : 0) | block;
        sm_submit(sm, request);
    }
}

/* The copy is packed, since the switch's table may be smaller. If it does not fit, nothing is enforced. */
static void mirror(struct sm *sm, struct port *port, const uint16_t *host_table, GPtrArray *in_flight)
{
    const size_t size = MIN(switch_field(port->node, IB_SW_PARTITION_ENFORCE_CAP_F), MAX_PKEYS);
    uint16_t table[MAX_PKEYS] = {0};
    size_t count = 0;

    for (size_t i = 0; i < MAX_PKEYS; i++)
        if (host_table[i] != 0)
            table[count++] = host_table[i];
    port->record->enforces = count <= size && switch_field(port->node, IB_SW_PARTITION_ENF_INB_F) != 0 &&
                             !port->node->record->lacks_port_keys;
    if (port->record->enforces)
        write_table(sm, port, table, size, in_flight);
}

static void apply_to(struct sm *sm, struct port *port, GPtrArray *in_flight)
{
    uint16_t table[MAX_PKEYS];
    struct port *peer = port->peer;

    wanted_table(sm, port, table);
    write_table(sm, port, table, table_size(port), in_flight);
    if (peer != NULL && peer->record != NULL && peer->node->record != NULL &&
        !partitions_are_trivial(sm_settings(sm)->partitions))
        mirror(sm, peer, table, in_flight);
}

static void prepare(struct sm *sm, struct port *port)
{
    if (port->peer == NULL || is_switch(port->peer->node))
        port->record->enforces = false;
    /* A link that is not up may belong to a switch that has restarted, and lost its tables. */
    if (!holds_lid(port) && port->info.state < LINK_ARMED)
        port->pkey_blocks = 0;
    if (is_end_port(port) && !partitions_are_trivial(sm_settings(sm)->partitions))
        read_rest(sm, port);
}

void partitions_apply(struct sm *sm)
{
    g_autoptr(GPtrArray) in_flight = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (port->record != NULL)
                prepare(sm, port);
    engine_finish(sm->subnet->engine);
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (is_end_port(port))
                apply_to(sm, port, in_flight);
    engine_finish(sm->subnet->engine);
}
