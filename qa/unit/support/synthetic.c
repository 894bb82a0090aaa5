#include "qa/unit/support/synthetic.h"

#include "pm/ledger.h"

#include <err.h>
#include <unistd.h>

void synthetic_node(struct topology *topology, uint32_t id, uint8_t type, const char *format, ...)
{
    struct topo_node *node = &topology->nodes[id];
    va_list arguments;

    *node = (struct topo_node){.guid = SYNTHETIC_NODE_GUID(id),
                               .system_guid = SYNTHETIC_NODE_GUID(id),
                               .type = type,
                               .connected = true};
    va_start(arguments, format);
    g_vsnprintf(node->description, sizeof node->description, format, arguments);
    va_end(arguments);
    g_strlcpy(node->name, node->description, sizeof node->name);
}

static void plug(struct topology *topology, struct cable_end end, uint32_t peer, uint64_t capacity)
{
    const struct topo_node *node = &topology->nodes[end.node];

    topology->ports[end.id] =
        (struct topo_port){.capacity = capacity,
                           .guid = node->guid + (node->type == NODE_SWITCH ? 0 : end.number),
                           .node = end.node,
                           .peer = peer,
                           .lid = end.lid,
                           .number = end.number,
                           .lanes = 4,
                           .data_vls = 1,
                           .linked = true,
                           .addressable = true,
                           .routable = true};
}

void synthetic_link(struct topology *topology, struct cable_end a, struct cable_end b, uint64_t capacity)
{
    plug(topology, a, b.id, capacity);
    plug(topology, b, a.id, capacity);
}

void synthetic_unplug(struct topology *topology, uint32_t port)
{
    struct topo_port *near = &topology->ports[port];
    struct topo_port *far = &topology->ports[near->peer];

    near->linked = far->linked = false;
    near->capacity = far->capacity = 0;
}

struct image *synthetic_image(const struct image *previous, const struct topology *topology, usec_t started)
{
    struct image *draft = image_draft(previous);

    draft->topology = topology_ref(topology);
    draft->started = draft->finished = started;
    return draft;
}

struct table *synthetic_read(struct image *draft, const struct image *previous, enum bank bank, uint32_t port,
                             const struct synthetic_reading *reading)
{
    struct table *table = image_draft_bank(draft, previous, bank);
    const counter_mask known = table_get(table, COLUMN_KNOWN, port);
    const usec_t time = draft->started + reading->delay;

    for (counter_mask left = reading->offered; left != 0;) {
        const enum counter counter = counter_take(&left);
        const uint64_t total = table_get(table, COLUMN_TOTAL(counter), port) + reading->growth[counter];

        table_set(table, COLUMN_TOTAL(counter), port, total);
        if ((known & COUNTER_BIT(counter)) == 0)
            table_set(table, COLUMN_FIRST(counter), port, total);
    }
    table_set(table, COLUMN_KNOWN, port, known | reading->offered);
    table_set(table, COLUMN_STUCK, port, reading->stuck);
    ledger_close(table, port, reading->offered, time, 1);
    draft->finished = MAX(draft->finished, time);
    return table;
}

struct config *synthetic_config(const char *elements)
{
    g_autofree char *text = g_strdup_printf("<Fabric>\n%s</Fabric>\n", elements);
    g_autofree char *path = NULL;
    g_autoptr(GError) error = NULL;
    const int file = g_file_open_tmp("fabric-XXXXXX.xml", &path, &error);
    struct config *config = NULL;

    if (file >= 0) {
        close(file);
        if (g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, &error))
            config = config_load(path, &error);
        unlink(path);
    }
    if (config == NULL)
        errx(EXIT_FAILURE, "%s", error->message);
    return config;
}
