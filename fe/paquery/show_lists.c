/* Lists of groups and virtual fabrics, and of their ports, nodes and links. */
#include "fe/paquery/places.h"

#define OPA_LANE_RATE UINT64_C(1562500000) /* bytes a second, for each step of the speed's code */

bool show_names(const struct query *query, GError **error)
{
    const struct pa_image *image = &query->options->image;
    const bool of_groups = query->operation == PA_GROUP_LIST;
    struct client *client = query->client;
    enum pa_operation operation = query->operation;
    struct pa_name entry = {0};

    if ((image->number != 0 || image->offset != 0) &&
        !client_require(client, PA_HAS_LISTS_BY_IMAGE, "lists from past images", error))
        return false;
    if ((client->info.capabilities & PA_HAS_LISTS_BY_IMAGE) == 0)
        operation = of_groups ? PA_GROUP_NAMES : PA_VF_NAMES;
    if (!client_ask(client, operation, image, error))
        return false;
    if (client_count(client) > 0)
        client_record(client, 0, &entry);
    put_nonzero(query->sheet, "image", UNIT_ID, entry.image.number);
    sheet_table(query->sheet, of_groups ? "groups" : "vfs");
    for (size_t i = 0; i < client_count(client); i++) {
        client_record(client, i, &entry);
        sheet_row(query->sheet);
        put_text(query->sheet, "name", entry.name);
    }
    return true;
}

/* Each of these starts with its image. */
union entry {
    struct pa_image image;
    struct pa_member member;
    struct pa_node node;
    struct pa_link link;
};

static bool show_list(const struct query *query, const void *request, const char *name,
                      void (*put_entry)(struct sheet *, const union entry *), GError **error)
{
    union entry entry = {0};

    if (!client_ask(query->client, query->operation, request, error))
        return false;
    if (client_count(query->client) > 0)
        client_record(query->client, 0, &entry);
    put_subject(query, &entry.image);
    sheet_table(query->sheet, name);
    for (size_t i = 0; i < client_count(query->client); i++) {
        client_record(query->client, i, &entry);
        sheet_row(query->sheet);
        put_entry(query->sheet, &entry);
    }
    return true;
}

static void put_member(struct sheet *sheet, const union entry *entry)
{
    put_place(sheet, &entry->member.place, false);
}

bool show_members(const struct query *query, GError **error)
{
    const struct pa_name request = query_subject(query);

    return show_list(query, &request, "ports", put_member, error);
}

static void put_node(struct sheet *sheet, const union entry *entry)
{
    static const char *const types[] = {NULL, "adapter", "switch", "router"};
    const struct pa_node *node = &entry->node;
    g_autoptr(GString) ports = g_string_new(NULL);

    for (unsigned port = 0; port <= UINT8_MAX; port++) {
        if (!node_has_port(node, port))
            continue;
        if (port == 0 || !node_has_port(node, port - 1))
            g_string_append_printf(ports, "%s%u", ports->len > 0 ? "," : "", port);
        else if (!node_has_port(node, port + 1))
            g_string_append_printf(ports, "-%u", port);
    }
    put_text(sheet, "node", node->place.description);
    PUT_WORD(sheet, "type", types, node->type);
    put_nonzero(sheet, "lid", UNIT_NONE, node->place.lid);
    put_whole(sheet, "guid", UNIT_ID, node->place.guid);
    put_text(sheet, "ports", ports->str);
}

static bool make_filter(const struct query *query, enum place_kind kind, struct pa_filter *filter,
                        GError **error)
{
    *filter = (struct pa_filter){.image = query->options->image};
    g_strlcpy(filter->name, query->options->group, sizeof filter->name);
    return client_require(query->client, PA_HAS_TOPOLOGY, "lists of nodes and links", error) &&
           place_find(query, kind, filter->image, &filter->place, error);
}

bool show_nodes(const struct query *query, GError **error)
{
    struct pa_filter filter;

    if (!make_filter(query, PLACE_NODE, &filter, error))
        return false;
    if (query->options->name != NULL)
        filter.place.lid = 0; /* an adapter has one for each port, so its GUID says it better */
    if (query->options->given['G'])
        filter.place.guid = query->options->guid;
    g_strlcpy(filter.place.description, query->options->description, sizeof filter.place.description);
    return show_list(query, &filter, "nodes", put_node, error);
}

/* Omni-Path's codes for widths and speeds are single bits. */
static uint64_t code_steps(uint64_t code)
{
    return code != 0 ? g_bit_storage(code) : 0;
}

static void put_link(struct sheet *sheet, const union entry *entry, bool extended)
{
    static const char *const speeds[] = {NULL, "12.5Gb", "25Gb"};
    const struct pa_link *link = &entry->link;
    const uint64_t lanes = extended ? link->lanes : code_steps(link->send_width);

    for (size_t end = 0; end < 2; end++) {
        put_place(sheet, &link->ends[end].place, end == 1);
        put_end_status(sheet, link->ends[end].status, end == 1);
    }
    put_nonzero(sheet, "lanes", UNIT_NONE, lanes);
    put_nonzero(sheet, "receive_lanes", UNIT_NONE, extended ? lanes : code_steps(link->receive_width));
    if (extended)
        put_text(sheet, "speed", link->speed_name);
    else
        PUT_WORD(sheet, "speed", speeds, link->speed);
    put_nonzero(sheet, "capacity", UNIT_CAPACITY,
                extended ? link->capacity : lanes * code_steps(link->speed) * OPA_LANE_RATE);
    put_mtu(sheet, link->mtu);
}

static void put_exact_link(struct sheet *sheet, const union entry *entry)
{
    put_link(sheet, entry, true);
}

static void put_standard_link(struct sheet *sheet, const union entry *entry)
{
    put_link(sheet, entry, false);
}

bool show_links(const struct query *query, GError **error)
{
    struct pa_filter filter;

    return make_filter(query, PLACE_EITHER, &filter, error) &&
           show_list(query, &filter, "links", query->client->extended ? put_exact_link : put_standard_link,
                     error);
}
