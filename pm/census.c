#include "pm/image.h"

static void count_node(struct census *census, const struct image *image, const struct image *previous,
                       const struct topo_node *node)
{
    uint32_t by_status[PORT_DOWN + 1] = {0};

    for (uint32_t i = 0; i < node->port_count; i++) {
        const uint32_t id = image->topology->node_ports[node->first_port + i];

        by_status[image_port_status(image, id)]++;
        census->cleared_ports += image_cell(image, BANK_MAIN, COLUMN_OUTSIDE_CLEARS, id) !=
                                 image_cell(previous, BANK_MAIN, COLUMN_OUTSIDE_CLEARS, id);
    }
    *(node->type == NODE_SWITCH ? &census->switch_ports : &census->adapter_ports) +=
        node->port_count - by_status[PORT_DOWN];
    census->silent_ports += by_status[PORT_SILENT];
    census->skipped_ports += by_status[PORT_SKIPPED];
    census->silent_nodes += by_status[PORT_OK] == 0 && by_status[PORT_SILENT] > 0;
    census->skipped_nodes += by_status[PORT_OK] == 0 && by_status[PORT_SKIPPED] > 0;
}

struct census image_census(const struct image *image, const struct image *previous)
{
    struct census census = {0};

    for (uint32_t i = 0; i < image->topology->node_count; i++)
        count_node(&census, image, previous, &image->topology->nodes[image->topology->node_ids[i]]);
    return census;
}
