#include "pm/layers.h"

#include <endian.h>
#include <glib.h>

/* A member of a struct that has a column of its own: an integer, or eight bytes of a text. */
struct member_column {
    size_t offset, size;
    bool is_text;
};

#define NUMBER(type, member)                                                                                 \
    {                                                                                                        \
        offsetof(struct type, member), sizeof(((struct type *)NULL)->member), false                          \
    }
#define TEXT_PART(member, part)                                                                              \
    {                                                                                                        \
        offsetof(struct topo_node, member) + 8 * (size_t)(part), 8, true                                     \
    }
#define TEXT(member)                                                                                         \
    TEXT_PART(member, 0), TEXT_PART(member, 1), TEXT_PART(member, 2), TEXT_PART(member, 3),                  \
        TEXT_PART(member, 4), TEXT_PART(member, 5), TEXT_PART(member, 6), TEXT_PART(member, 7)

/* The order of columns is stored: only append. */
static const struct member_column port_columns[] = {
    NUMBER(topo_port, number),      NUMBER(topo_port, node),     NUMBER(topo_port, peer),
    NUMBER(topo_port, guid),        NUMBER(topo_port, lid),      NUMBER(topo_port, capacity),
    NUMBER(topo_port, state),       NUMBER(topo_port, lanes),    NUMBER(topo_port, speed),
    NUMBER(topo_port, mtu),         NUMBER(topo_port, data_vls), NUMBER(topo_port, linked),
    NUMBER(topo_port, addressable), NUMBER(topo_port, routable), NUMBER(topo_port, hosts_manager),
    NUMBER(topo_port, down_since),
};

static const struct member_column node_columns[] = {
    NUMBER(topo_node, type),
    NUMBER(topo_node, guid),
    NUMBER(topo_node, system_guid),
    NUMBER(topo_node, vendor),
    NUMBER(topo_node, device),
    NUMBER(topo_node, connected),
    TEXT(description),
    TEXT(name),
};

static const struct member_column manager_columns[] = {
    NUMBER(topo_manager, port),
    NUMBER(topo_manager, priority),
    NUMBER(topo_manager, state),
};

static const struct member_column membership_columns[] = {
    NUMBER(topo_membership, pkey),
    NUMBER(topo_membership, port),
};

/* One of a topology's arrays. */
struct records {
    const struct member_column *columns;
    uint32_t column_count, count;
    size_t size;
    char *first;
};

#define RECORDS(columns, array, count)                                                                       \
    ((struct records){columns, G_N_ELEMENTS(columns), count, sizeof *(array), (char *)(array)})

static struct records records_of(const struct topology *topology, enum layer layer)
{
    if (layer == LAYER_PORTS)
        return RECORDS(port_columns, topology->ports, topology->port_span);
    if (layer == LAYER_NODES)
        return RECORDS(node_columns, topology->nodes, topology->node_span);
    if (layer == LAYER_MEMBERSHIPS)
        return RECORDS(membership_columns, topology->memberships,
                       topology->memberships != NULL ? topology->membership_count + 1 : 0);
    return RECORDS(manager_columns, topology->managers, topology->manager_count);
}

void layers_clear(struct layers *layers)
{
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        table_unref(g_steal_pointer(&layers->of[layer]));
}

uint32_t layer_columns(unsigned layer)
{
    if (layer >= LAYER_PORTS && layer < LAYER_COUNT)
        return records_of(&(const struct topology){0}, layer).column_count;
    return layer < BANK_COUNT ? COLUMN_COUNT : 0;
}

static uint64_t read_member(const char *member, const struct member_column *column)
{
    union {
        uint8_t byte;
        uint16_t half;
        uint32_t word;
        uint64_t whole;
    } value = {0};

    memcpy(&value, member, column->size);
    if (column->size == sizeof value.whole)
        return column->is_text ? le64toh(value.whole) : value.whole;
    if (column->size == sizeof value.word)
        return value.word;
    return column->size == sizeof value.half ? value.half : value.byte;
}

static void write_member(char *member, const struct member_column *column, uint64_t value)
{
    const uint64_t whole = column->is_text ? htole64(value) : value;
    const size_t skipped = G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof whole - column->size : 0;

    memcpy(member, (const char *)&whole + skipped, column->size);
}

void layers_put_topology(struct layers *layers, const struct topology *topology)
{
    for (enum layer layer = LAYER_PORTS; layer < LAYER_COUNT; layer++) {
        const struct records records = records_of(topology, layer);
        struct table *table = table_fork(layers->of[layer], records.column_count);

        for (uint32_t row = 0; row < records.count; row++)
            for (uint32_t i = 0; i < records.column_count; i++)
                table_set(table, i, row,
                          read_member(records.first + row * records.size + records.columns[i].offset,
                                      &records.columns[i]));
        table_unref(layers->of[layer]);
        layers->of[layer] = table;
    }
}

static bool is_flag(const bool *flag)
{
    return *(const uint8_t *)flag <= 1;
}

static bool port_is_valid(const struct topology *topology, const struct topo_port *port)
{
    if (!is_flag(&port->linked) || !is_flag(&port->addressable) || !is_flag(&port->routable) ||
        !is_flag(&port->hosts_manager))
        return false;
    if (port->linked && (port->number == 0 || topology_port(topology, port->peer) == NULL))
        return false;
    return port->number == 0 || (topology_node(topology, port->node) != NULL && port->state <= LINK_ACTIVE &&
                                 port->speed <= SPEED_XDR && port->data_vls < VL_COUNT && port->mtu < 16);
}

static bool is_valid(const struct topology *topology)
{
    for (uint32_t id = 0; id < topology->node_span; id++)
        if (topology->nodes[id].type > NODE_ROUTER || !is_flag(&topology->nodes[id].connected))
            return false;
    for (uint32_t id = 0; id < topology->port_span; id++)
        if (!port_is_valid(topology, &topology->ports[id]))
            return false;
    for (uint32_t i = 0; i < topology->manager_count; i++)
        if (topology_port(topology, topology->managers[i].port) == NULL)
            return false;
    for (uint32_t i = 0; i < topology->membership_count; i++)
        if (topology_port(topology, topology->memberships[i].port) == NULL ||
            topology->memberships[i].pkey > 0x7fff)
            return false;
    return true;
}

bool layers_get_topology(const struct layers *layers, struct topology *topology)
{
    topology->managers = g_new0(struct topo_manager, topology->manager_count);
    while (table_get(layers->of[LAYER_MEMBERSHIPS], 0, topology->membership_count) != 0)
        topology->membership_count++;
    topology->memberships = g_new0(struct topo_membership, topology->membership_count + 1);
    for (enum layer layer = LAYER_PORTS; layer < LAYER_COUNT; layer++) {
        const struct records records = records_of(topology, layer);

        for (uint32_t row = 0; row < records.count; row++) {
            const struct row cells = table_row(layers->of[layer], row);

            for (uint32_t i = 0; i < records.column_count; i++)
                write_member(records.first + row * records.size + records.columns[i].offset,
                             &records.columns[i], row_get(cells, i));
        }
    }
    if (!is_valid(topology))
        return false;
    topology_index(topology);
    return true;
}
