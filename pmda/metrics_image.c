/* What each image is: the PA's imageInfo. */
#include "pa/places.h"
#include "pmda/metric.h"

#include <inttypes.h>

enum end {
    LAST,
    BEFORE
};

/* NULL for the image before the very first. */
static const struct image *image_at(const struct question *q, enum end end)
{
    const struct interval interval = instance_image(q->view, q->instance);

    return end == LAST ? interval.to : interval.from;
}

static const struct image *image(const struct question *q)
{
    return image_at(q, LAST);
}

static bool get_number(struct question *q)
{
    return image_at(q, q->argument) != NULL && answer_number(q, image_at(q, q->argument)->number);
}

static bool get_time(struct question *q)
{
    return image_at(q, q->argument) != NULL &&
           answer_real(q, usec_to_seconds(image_at(q, q->argument)->wall_time));
}

static bool get_id(struct question *q)
{
    g_snprintf(q->text, sizeof q->text, "0x%" PRIx64, image(q)->number);
    return answer_text(q, q->text);
}

static bool get_date(struct question *q)
{
    g_autofree char *date = when_format(image(q)->wall_time);

    g_strlcpy(q->text, date, sizeof q->text);
    return answer_text(q, q->text);
}

static bool get_duration(struct question *q)
{
    return answer_number(q, (uint64_t)(image(q)->finished - image(q)->started));
}

static bool get_interval(struct question *q)
{
    const struct image *before = image_at(q, BEFORE);

    return before != NULL && answer_number(q, (uint64_t)(image(q)->started - before->started));
}

#define CENSUS(field) (int)offsetof(struct census, field)

static bool get_census(struct question *q)
{
    return answer_number(q, *(const uint32_t *)(const void *)((const char *)&image(q)->census + q->argument));
}

static bool get_switches(struct question *q)
{
    return answer_number(q, image(q)->topology->connected[NODE_SWITCH]);
}

static bool get_links(struct question *q)
{
    return answer_number(q, image(q)->topology->links);
}

static bool get_managers(struct question *q)
{
    return answer_number(q, image(q)->topology->manager_count);
}

static bool manager_variants(unsigned index, struct variant *variant)
{
    static const struct variant variants[] = {{"master", .summary = "the master subnet manager"},
                                              {"standby", .summary = "the best other subnet manager"}};

    if (index < G_N_ELEMENTS(variants))
        *variant = variants[index];
    return index < G_N_ELEMENTS(variants);
}

enum manager_fact {
    MANAGER_LID,
    MANAGER_GUID,
    MANAGER_PORT,
    MANAGER_PRIORITY,
    MANAGER_STATE,
    MANAGER_NAME
};

static bool get_manager(struct question *q)
{
    const struct topology *topology = image(q)->topology;
    const struct topo_manager *manager = places_manager(topology, q->variant != 0);

    if (manager == NULL)
        return false;
    const struct topo_port *port = &topology->ports[manager->port];
    const struct topo_node *node = &topology->nodes[port->node];
    const uint64_t facts[] = {port->lid, port->guid, node->type == NODE_SWITCH ? 0 : port->number,
                              manager->priority, manager->state};

    return q->argument == MANAGER_NAME ? answer_text(q, node->name) : answer_number(q, facts[q->argument]);
}

static const struct metric_row rows[] = {
    {0, "image.number", U64(NONE), get_number, LAST, .summary = "the image's number"},
    {1, "image.id", STRING, get_id, .summary = "its number in hexadecimal, as freeze and move take it"},
    {2, "image.time", REAL(SEC), get_time, LAST, .summary = "when its sweep started, as Unix time"},
    {3, "image.date", STRING, get_date, .summary = "when its sweep started, in the agent's time zone"},
    {4, "image.duration", U64(USEC), get_duration, .summary = "how long its sweep took"},
    {5, "image.interval", U64(USEC), get_interval, .summary = "the time that its deltas and scores cover"},
    {6, "image.since_number", U64(NONE), get_number, BEFORE,
     .summary = "the image that its deltas count from"},
    {7, "image.since_time", REAL(SEC), get_time, BEFORE,
     .summary = "when that image's sweep started, as Unix time"},
    {8, "image.switches", U32(COUNT), get_switches, .summary = "switches"},
    {9, "image.links", U32(COUNT), get_links, .summary = "links"},
    {10, "image.switch_ports", U32(COUNT), get_census, CENSUS(switch_ports),
     .summary = "linked ports of switches"},
    {11, "image.adapter_ports", U32(COUNT), get_census, CENSUS(adapter_ports),
     .summary = "linked ports of adapters and routers"},
    {12, "image.silent_nodes", U32(COUNT), get_census, CENSUS(silent_nodes),
     .summary = "nodes none of whose ports answered"},
    {13, "image.silent_ports", U32(COUNT), get_census, CENSUS(silent_ports),
     .summary = "linked ports that did not answer"},
    {14, "image.skipped_nodes", U32(COUNT), get_census, CENSUS(skipped_nodes),
     .summary = "nodes that were not asked"},
    {15, "image.skipped_ports", U32(COUNT), get_census, CENSUS(skipped_ports),
     .summary = "linked ports that were not asked"},
    {16, "image.cleared_ports", U32(COUNT), get_census, CENSUS(cleared_ports),
     .summary = "ports that its sweep found cleared from outside"},
    {17, "image.managers", U32(COUNT), get_managers, .summary = "subnet managers that answer"},
    {32, "image.*.lid", U32(NONE), get_manager, MANAGER_LID, manager_variants, .summary = "the LID of *"},
    {34, "image.*.guid", U64(NONE), get_manager, MANAGER_GUID, manager_variants,
     .summary = "the port GUID of *"},
    {36, "image.*.port", U32(NONE), get_manager, MANAGER_PORT, manager_variants,
     .summary = "the port number of *"},
    {38, "image.*.priority", U32(NONE), get_manager, MANAGER_PRIORITY, manager_variants,
     .summary = "the priority of *"},
    {40, "image.*.state", U32(NONE), get_manager, MANAGER_STATE, manager_variants,
     .summary = "the state of *: 0 inactive, 1 discovering, 2 standby, 3 master"},
    {42, "image.*.name", STRING, get_manager, MANAGER_NAME, manager_variants,
     .summary = "the node that runs *"},
};

const struct family image_family = {INDOM_IMAGE, ROWS(rows), .needs_image = true, .freezes = true};
