/* P_Key tables: each end port's own, and their copies on the switch ports that enforce them. */
#include "config/partitions.h"
#include "sm/manage.h"

#include <infiniband/mad.h>
#include <inttypes.h>

#define FULL_MEMBER 0x8000

static uint16_t key_at(const struct port *port, size_t index)
{
    return index < (size_t)port->pkey_blocks * PKEYS_PER_BLOCK ? be16toh(port->pkeys[index]) : 0;
}

static bool place(uint16_t *table, size_t size, uint16_t key, const struct port *port,
                  uint16_t bits_that_count)
{
    for (size_t i = 0; i < size; i++)
        if (table[i] == 0 && ((key_at(port, i) ^ key) & bits_that_count) == 0) {
            table[i] = htobe16(key);
            return true;
        }
    return false;
}

/* Running programs hold indexes, so each partition stays where it is. Returns the table's size. */
static size_t wanted_table(const struct sm *sm, const struct port *port, uint16_t table[MAX_PKEYS])
{
    const struct partition_candidate candidate = {port->guid, node_type_name(port->node->info.type),
                                                  port == sm->subnet->local};
    const size_t size = CLAMP(port->node->info.partition_cap, 1, MAX_PKEYS);
    uint16_t keys[MAX_PKEYS];
    const size_t count = partitions_keys(sm_settings(sm)->partitions, &candidate, keys, size);
    /* A port that is not yet active has no programs, and gets the file's first key first. */
    const bool in_use = port->info.state == LINK_ACTIVE;
    bool placed[MAX_PKEYS] = {false};

    memset(table, 0, MAX_PKEYS * sizeof *table);
    for (size_t i = 0; i < count && in_use; i++)
        placed[i] = place(table, size, keys[i], port, UINT16_MAX);
    for (size_t i = 0; i < count && in_use; i++)
        placed[i] = placed[i] || place(table, size, keys[i], port, (uint16_t)~FULL_MEMBER);
    for (size_t i = 0; i < count; i++)
        if (!placed[i])
            place(table, size, keys[i], port, 0);
    return size;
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

/* A block that was never read is written if the table needs it, and block 0 always is. */
static bool block_differs(const struct port *port, const uint16_t *table, uint32_t block)
{
    static const uint16_t empty[PKEYS_PER_BLOCK];
    const size_t first = (size_t)block * PKEYS_PER_BLOCK;

    if (block >= port->pkey_blocks)
        return block == 0 || memcmp(&table[first], empty, sizeof empty) != 0;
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
    port->record->enforces = size > 0 && count <= size && !port->node->record->lacks_port_keys;
    if (port->record->enforces)
        write_table(sm, port, table, size, in_flight);
}

static void apply_to(struct sm *sm, struct port *port, GPtrArray *in_flight)
{
    uint16_t table[MAX_PKEYS];
    struct port *peer = port->peer;

    write_table(sm, port, table, wanted_table(sm, port, table), in_flight);
    if (peer != NULL && peer->record != NULL && peer->node->record != NULL &&
        !partitions_are_trivial(sm_settings(sm)->partitions))
        mirror(sm, peer, table, in_flight);
}

void partitions_apply(struct sm *sm)
{
    g_autoptr(GPtrArray) in_flight = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (port->record != NULL && (port->peer == NULL || is_switch(port->peer->node)))
                port->record->enforces = false;
    FOR_EACH_NODE (node, sm->subnet)
        FOR_EACH_PORT (port, node)
            if (is_end_port(port))
                apply_to(sm, port, in_flight);
    engine_finish(sm->subnet->engine);
}
