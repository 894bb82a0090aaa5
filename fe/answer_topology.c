/* A group's ports, nodes and links, and finding them by name. */
#include "fe/answer.h"

#define SLOWEST_LANE (12.5e9 / 8) /* of Omni-Path, in bytes a second */

struct pa_place place_of(const struct topology *topology, uint32_t port)
{
    const struct topo_node *node = topology_node_of(topology, port);
    struct pa_place place = {
        .guid = node->guid, .lid = topology->ports[port].lid, .port = topology->ports[port].number};

    memcpy(place.description, node->name, sizeof place.description);
    return place;
}

enum pa_end_status end_status(const struct port_summary *port)
{
    static const enum pa_end_status statuses[] = {[CONDITION_OK] = PA_END_OK,
                                                  [CONDITION_SKIPPED] = PA_END_SKIPPED,
                                                  [CONDITION_SILENT] = PA_END_SILENT,
                                                  [CONDITION_CLEARED] = PA_END_CLEARED};

    return statuses[port->condition];
}

static const struct group *open_members(struct inquiry *inquiry, const struct pa_image *image,
                                        const char *name)
{
    const int number = open_group(inquiry, image, name);

    return number >= 0 ? &inquiry->subject.summary->groups->all[number] : NULL;
}

static void add_member(struct inquiry *inquiry, uint32_t port)
{
    reply_add(&inquiry->reply,
              &(struct pa_member){inquiry->subject.id, place_of(inquiry->subject.topology, port)});
}

bool answer_members(struct inquiry *inquiry)
{
    const struct group *group =
        open_members(inquiry, &inquiry->request.name.image, inquiry->request.name.name);

    for (uint32_t i = 0; group != NULL && i < group->member_count; i++)
        add_member(inquiry, group->members[i].port);
    return group != NULL;
}

static bool fits(const struct pa_place *wanted, const struct topology *topology, uint32_t id)
{
    const struct topo_port *port = &topology->ports[id];
    const struct topo_node *node = &topology->nodes[port->node];

    return (wanted->lid == 0 || wanted->lid == port->lid) &&
           (wanted->port == 0 || wanted->port == PA_ALL_PORTS || wanted->port == port->number) &&
           (wanted->guid == 0 || wanted->guid == node->guid) &&
           (wanted->description[0] == '\0' || strcmp(wanted->description, node->name) == 0 ||
            strcmp(wanted->description, node->description) == 0);
}

/* Takes the members from `*next` on that share a node and a LID. */
static struct pa_node take_node(const struct subject *subject, const struct group *group, uint32_t *next)
{
    const uint32_t id = group->members[*next].port;
    const struct topo_port *first = &subject->topology->ports[id];
    struct pa_node node = {.image = subject->id,
                           .place = place_of(subject->topology, id),
                           .type = topology_node_of(subject->topology, id)->type};

    for (; *next < group->member_count; ++*next) {
        const struct topo_port *port = &subject->topology->ports[group->members[*next].port];

        if (port->node != first->node || port->lid != first->lid)
            break;
        node.port_mask[G_N_ELEMENTS(node.port_mask) - 1 - port->number / 64] |= UINT64_C(1)
                                                                                << port->number % 64;
    }
    return node;
}

bool answer_nodes(struct inquiry *inquiry)
{
    const struct pa_filter *filter = &inquiry->request.filter;
    const struct group *group = open_members(inquiry, &filter->image, filter->name);

    for (uint32_t next = 0; group != NULL && next < group->member_count;) {
        const bool wanted = fits(&filter->place, inquiry->subject.topology, group->members[next].port);
        const struct pa_node node = take_node(&inquiry->subject, group, &next);

        if (wanted)
            reply_add(&inquiry->reply, &node);
    }
    return group != NULL;
}

/* opapaquery prints only the product of speed and width, so send the Omni-Path link of the nearest rate. */
static void set_nearest_codes(struct pa_link *link)
{
    static const struct {
        uint64_t speed, width;
    } by_steps[] = {{1, 1}, {2, 1}, {1, 4}, {2, 2}, {2, 4}, {2, 4}, {2, 8}, {2, 8}};
    const uint64_t steps =
        CLAMP(wire_number((double)link->capacity, SLOWEST_LANE, false), 1, G_N_ELEMENTS(by_steps));

    if (link->capacity == 0)
        return;
    link->speed = by_steps[steps - 1].speed;
    link->send_width = link->receive_width = by_steps[steps - 1].width;
}

static void add_link(struct inquiry *inquiry, const struct member *member)
{
    const struct topology *topology = inquiry->subject.topology;
    const struct port_summary *ports = inquiry->subject.summary->ports;
    const struct topo_port *port = &topology->ports[member->port];
    struct pa_link link = {
        .image = inquiry->subject.id,
        .ends = {{place_of(topology, member->port), end_status(&ports[member->port])},
                 {place_of(topology, member->peer), end_status(&ports[member->peer])}},
        .mtu = port->mtu,
        .capacity = port->capacity,
        .lanes = port->lanes,
    };

    set_nearest_codes(&link);
    g_strlcpy(link.speed_name, rate_speed_name(port->speed), sizeof link.speed_name);
    reply_add(&inquiry->reply, &link);
}

bool answer_links(struct inquiry *inquiry)
{
    const struct pa_filter *filter = &inquiry->request.filter;
    const struct group *group = open_members(inquiry, &filter->image, filter->name);

    for (uint32_t i = 0; group != NULL && i < group->member_count; i++) {
        const struct member *member = &group->members[i];

        if (filter->place.lid != 0 ? fits(&filter->place, inquiry->subject.topology, member->port)
                                   : member->lists_link)
            add_link(inquiry, member);
    }
    return group != NULL;
}

/* A node is given by one of its ports: a linked one, if there is any. */
static uint32_t port_of_node(const struct topology *topology, uint32_t id, GError **error)
{
    const struct topo_node *node = &topology->nodes[id];

    for (uint32_t i = node->first_port; i < node->first_port + node->port_count; i++)
        if (topology->ports[topology->node_ports[i]].linked)
            return topology->node_ports[i];
    if (node->port_count > 0)
        return topology->node_ports[node->first_port];
    fail(error, ERROR_NOT_FOUND, "%s has no cabled port", node->name);
    return NO_ID;
}

static uint32_t find_by_name(struct service *service, const struct topology *topology,
                             const struct pa_lookup *lookup, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->names_lock);

    if (service->names == NULL || name_index_topology(service->names) != topology) {
        name_index_free(service->names);
        service->names = name_index_new(topology);
    }
    if (lookup->is_node == 0)
        return name_find_port(service->names, lookup->text, error);
    const uint32_t node = name_find_node(service->names, lookup->text, error);

    return node != NO_ID ? port_of_node(topology, node, error) : NO_ID;
}

bool answer_lookup(struct inquiry *inquiry)
{
    const struct pa_lookup *lookup = &inquiry->request.lookup;
    g_autoptr(GError) error = NULL;

    if (!open_image(inquiry, &lookup->image))
        return false;
    const uint32_t port = find_by_name(inquiry->service, inquiry->subject.topology, lookup, &error);

    if (port == NO_ID)
        return refuse_for(inquiry, error, PA_NO_PORT);
    add_member(inquiry, port);
    return true;
}
