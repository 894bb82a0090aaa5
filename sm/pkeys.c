/* Reads which partitions each adapter's port is in. */
#include "sm/model.h"

#define ATTEMPTS 2

static bool same_block(const struct port *port, uint32_t block, const uint8_t *data)
{
    return block < port->pkey_blocks &&
           memcmp(&port->pkeys[(size_t)block * PKEYS_PER_BLOCK], data, PKEY_BLOCK_SIZE) == 0;
}

/* Managers fill the table from its start, so the next block is read only if this one is over half used. */
static bool may_go_on(const struct port *port, uint32_t block, const uint8_t *data)
{
    static const uint8_t empty[PKEY_BLOCK_SIZE / 2];

    return (block + 1) * PKEYS_PER_BLOCK < MIN(port->node->info.partition_cap, MAX_PKEYS) &&
           memcmp(data + sizeof empty, empty, sizeof empty) != 0;
}

void pkeys_record(struct port *port, uint32_t block, const uint8_t *data)
{
    if (same_block(port, block, data))
        return;
    if (block >= port->pkey_blocks) {
        port->pkeys = g_renew(uint16_t, port->pkeys, (size_t)(block + 1) * PKEYS_PER_BLOCK);
        memset(&port->pkeys[(size_t)port->pkey_blocks * PKEYS_PER_BLOCK], 0,
               (size_t)(block - port->pkey_blocks) * PKEY_BLOCK_SIZE);
        port->pkey_blocks = (uint8_t)(block + 1);
    }
    memcpy(&port->pkeys[(size_t)block * PKEYS_PER_BLOCK], data, PKEY_BLOCK_SIZE);
    port->node->subnet->stale = true;
}

static void ask(struct port *port, const struct mad_operation *operation, uint32_t block, uint8_t attempts)
{
    if (!route_reaches(port))
        return;
    struct mad_request request = route_to(port, operation, SMP_PKEY_TABLE);

    request.modifier = block;
    request.attempts = attempts;
    engine_submit(port->node->subnet->engine, &request);
}

static void on_block(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;

    if (reply->outcome != MAD_ANSWERED)
        return;
    pkeys_record(port, request->modifier, reply->data);
    if (request->modifier + 1 < port->pkey_blocks || may_go_on(port, request->modifier, reply->data))
        ask(port, request->operation, request->modifier + 1, ATTEMPTS);
}

void pkeys_read(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_block};

    port->wants_pkeys = false;
    ask(port, &operation, 0, ATTEMPTS);
}

static void on_glance(const struct mad_request *request, const struct mad_reply *reply)
{
    struct port *port = request->context;

    if (reply->outcome == MAD_ANSWERED && !same_block(port, request->modifier, reply->data)) {
        port->wants_pkeys = true;
        model_want(port);
    }
}

void pkeys_glance(struct port *port)
{
    static const struct mad_operation operation = {.class = CLASS_DIRECTED_SMP, .done = on_glance};

    for (uint32_t block = 0; block < MAX(port->pkey_blocks, 1); block++)
        ask(port, &operation, block, 1);
}

void pkeys_remember(struct port *port, const struct topo_membership *memberships, uint32_t count)
{
    if (port->pkey_blocks > 0 || count > MAX_PKEYS)
        return;
    port->pkey_blocks = (uint8_t)((count + PKEYS_PER_BLOCK - 1) / PKEYS_PER_BLOCK);
    port->pkeys = g_new0(uint16_t, (size_t)port->pkey_blocks * PKEYS_PER_BLOCK);
    for (uint32_t i = 0; i < count; i++)
        port->pkeys[i] = htobe16(memberships[i].pkey);
}

void pkeys_list(const struct port *port, GArray *memberships)
{
    const guint first = memberships->len;

    for (size_t i = 0; i < (size_t)port->pkey_blocks * PKEYS_PER_BLOCK; i++) {
        const struct topo_membership membership = {port->id, be16toh(port->pkeys[i]) & DEFAULT_PKEY};

        if (membership.pkey != 0)
            g_array_append_val(memberships, membership);
    }
    if (memberships->len == first + 1 &&
        g_array_index(memberships, struct topo_membership, first).pkey == DEFAULT_PKEY)
        g_array_set_size(memberships, first);
}
