#include "fe/paquery/places.h"

#include "base/text.h"

static bool look_up(const struct query *query, bool is_node, struct pa_image image, struct pa_place *place,
                    GError **error)
{
    struct pa_lookup request = {.image = image, .is_node = is_node};
    struct pa_member found;

    if (!is_node && query->options->given['P'])
        snprintf(request.text, sizeof request.text, "%s:%u", query->options->name,
                 (uint8_t)query->options->port);
    else
        g_strlcpy(request.text, query->options->name, sizeof request.text);
    if (!client_ask_one(query->client, PA_LOOKUP, &request, &found, error))
        return false;
    *place = found.place;
    if (is_node)
        place->port = PA_ALL_PORTS;
    return true;
}

bool node_has_port(const struct pa_node *node, unsigned port)
{
    return port <= UINT8_MAX && (node->port_mask[3 - port / 64] >> port % 64 & 1) != 0;
}

static bool ask_for_node(const struct query *query, const struct pa_filter *filter, struct pa_node *node,
                         GError **error)
{
    if (!client_require(query->client, PA_HAS_TOPOLOGY, "finding nodes by name", error) ||
        !client_ask(query->client, PA_GROUP_NODES, filter, error))
        return false;
    const size_t count = client_count(query->client);

    if (count != 1)
        return fail(error, ERROR_NOT_FOUND,
                    "\"%s\" fits %zu LIDs; give a node's whole description or its GUID, and :PORT",
                    query->options->name, count);
    client_record(query->client, 0, node);
    return true;
}

/* Any PA can find a node by its GUID or its whole description. */
static bool find_in_node_list(const struct query *query, struct pa_image image, struct pa_place *place,
                              GError **error)
{
    g_autofree char *name = g_strdup(query->options->name);
    char *colon = strrchr(name, ':');
    struct pa_filter filter = {.name = "All", .image = image};
    struct pa_node node = {0};
    guint64 port = 0;

    if (colon != NULL && g_ascii_string_to_unsigned(colon + 1, 10, 0, PA_ALL_PORTS - 1, &port, NULL)) {
        place->port = port;
        *colon = '\0';
    }
    if (!g_str_has_prefix(name, "0x") ||
        !g_ascii_string_to_unsigned(name + 2, 16, 1, UINT64_MAX, &filter.place.guid, NULL))
        g_strlcpy(filter.place.description, name, sizeof filter.place.description);
    if (!ask_for_node(query, &filter, &node, error))
        return false;
    place->lid = node.place.lid;
    place->guid = node.place.guid;
    return true;
}

static bool take_only_port(const struct query *query, struct pa_image image, struct pa_place *place,
                           GError **error)
{
    const struct pa_filter filter = {.name = "All", .image = image, .place.guid = place->guid};
    struct pa_node node = {0};
    unsigned count = 0;

    if (!ask_for_node(query, &filter, &node, error))
        return false;
    place->lid = node.place.lid;
    for (unsigned port = 0; port < PA_ALL_PORTS; port++)
        if (node_has_port(&node, port)) {
            place->port = port;
            count++;
        }
    return count == 1 ||
           fail(error, ERROR_INVALID, "\"%s\" has %u ports; add :PORT or -P", query->options->name, count);
}

bool place_find(const struct query *query, enum place_kind kind, struct pa_image image,
                struct pa_place *place, GError **error)
{
    const struct options *options = query->options;
    const bool has_port = options->given['P'] && (options->given['l'] || options->given['N']);

    *place = (struct pa_place){.lid = options->lid, .port = has_port ? options->port : PA_ALL_PORTS};
    if (options->name == NULL)
        return true;
    const bool is_node = kind == PLACE_NODE || (place->port == PA_ALL_PORTS &&
                                                !g_regex_match_simple(":[0-9]+( |$)", options->name, 0, 0));

    if (!(query->client->extended ? look_up(query, is_node, image, place, error)
                                  : find_in_node_list(query, image, place, error)))
        return false;
    return kind != PLACE_PORT || place->port != PA_ALL_PORTS || take_only_port(query, image, place, error);
}

void put_place(struct sheet *sheet, const struct pa_place *place, bool is_peer)
{
    put_text(sheet, is_peer ? "peer_node" : "node", place->description);
    put_if(sheet, place->lid != 0 || place->guid != 0, is_peer ? "peer_port" : "port", UNIT_NONE,
           place->port);
    put_nonzero(sheet, is_peer ? "peer_lid" : "lid", UNIT_NONE, place->lid);
    put_nonzero(sheet, is_peer ? "peer_guid" : "guid", UNIT_ID, place->guid);
}

void put_end_status(struct sheet *sheet, uint64_t status, bool is_peer)
{
    static const char *const words[] = {[PA_END_OK] = "ok",
                                        [PA_END_SKIPPED] = "skipped",
                                        [PA_END_SILENT] = "silent",
                                        [PA_END_NO_TOPOLOGY] = "unplaced",
                                        [PA_END_CLEARED] = "cleared"};

    PUT_WORD(sheet, is_peer ? "peer_status" : "status", words, status);
}

void put_mtu(struct sheet *sheet, uint64_t code)
{
    static const uint64_t sizes[] = {0, 256, 512, 1024, 2048, 4096, 8192, 10240};

    put_nonzero(sheet, "mtu", UNIT_NONE, code < G_N_ELEMENTS(sizes) ? sizes[code] : 0);
}

static bool is_about_vf(const struct query *query)
{
    return (query->options->output->needs & NEEDS_VF) != 0;
}

struct pa_name query_subject(const struct query *query)
{
    struct pa_name subject = {.image = query->options->image};

    g_strlcpy(subject.name, is_about_vf(query) ? query->options->vf : query->options->group,
              sizeof subject.name);
    return subject;
}

void put_subject(const struct query *query, const struct pa_image *image)
{
    /* The user's own text has not been through the codec, which leaves only printable ASCII. */
    struct pa_name subject = query_subject(query);

    text_mask_unprintable(subject.name);
    put_text(query->sheet, is_about_vf(query) ? "vf" : "group", subject.name);
    put_nonzero(query->sheet, "image", UNIT_ID, image->number);
}
