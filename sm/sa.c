/* Takes a request apart, hands it to its record type, and sends the answer. */
#include "sm/sa_groups.h"
#include "sm/sa_paths.h"

#define HEADER_SIZE offsetof(struct umad_sa_packet, data)
#define MAX_REPLY_SIZE (32U << 20)
#define RMPP_DATA 1

#define CAP2_SEND_ONLY_FULL_MEMBER (1 << 12)
#define CAP2_WIDTH_2X (1 << 13)
#define CAP2_HDR (1 << 15)
#define CAP2_NDR (1 << 17)
#define RESPONSE_TIME_BITS 5

static uint16_t describe_class(struct sa_query *query)
{
    const uint32_t capabilities2 = UMAD_SA_CAP_MASK2_IS_MCAST_TOP_SUP |
                                   UMAD_SA_CAP_MASK2_IS_FULL_PORTINFO_REC_SUP |
                                   UMAD_SA_CAP_MASK2_IS_EXT_SPEEDS_SUP | CAP2_SEND_ONLY_FULL_MEMBER |
                                   CAP2_WIDTH_2X | CAP2_HDR | CAP2_NDR;
    const struct umad_class_port_info info = {
        .base_ver = UMAD_BASE_VERSION,
        .class_ver = UMAD_SA_CLASS_VERSION,
        .cap_mask = htobe16(UMAD_SA_CAP_MASK_IS_UD_MCAST_SUP | UMAD_SA_CAP_MASK_IS_MULTIPATH_SUP |
                            UMAD_SA_CAP_MASK_IS_PORTINFO_CAP_MASK_MATCH_SUP),
        .cap_mask2_resp_time = htobe32(capabilities2 << RESPONSE_TIME_BITS | PACKET_LIFE),
    };

    sa_append(query, (const uint8_t *)&info);
    return 0;
}

static const struct sa_type *type_of(uint16_t attribute)
{
    static const struct sa_type class_info = {.attribute = UMAD_ATTR_CLASS_PORT_INFO,
                                              .size = sizeof(struct umad_class_port_info),
                                              .list = describe_class};
    static const struct sa_type *const types[] = {
        &sa_paths,       &sa_members,    &sa_nodes,         &sa_port_infos,       &sa_switch_infos,
        &sa_managers,    &sa_links,      &sa_linear_tables, &sa_multicast_tables, &sa_guids,
        &sa_pkey_tables, &sa_lane_maps,  &sa_arbitrations,  &sa_inform_info,      &sa_subscriptions,
        &sa_services,    &sa_multipaths, &class_info,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (types[i]->attribute == attribute)
            return types[i];
    return NULL;
}

static uint16_t look_up(struct sa_query *query, bool table)
{
    query->room = table ? MAX_REPLY_SIZE / query->type->size : 1;
    const uint16_t status = query->type->list(query);

    if (status != 0)
        return status;
    if (query->count > query->room)
        return table ? SA_STATUS(NO_RESOURCES) : SA_STATUS(TOO_MANY_RECORDS);
    return table || query->count > 0 ? 0 : SA_STATUS(NO_RECORDS);
}

static uint16_t serve(struct sa_query *query, const struct umad_hdr *header)
{
    const struct sa_type *type = query->type;
    const uint8_t method = header->method;

    if (header->base_version != UMAD_BASE_VERSION || header->class_version != UMAD_SA_CLASS_VERSION)
        return UMAD_STATUS_BAD_VERSION;
    if (type == NULL)
        return UMAD_STATUS_ATTR_NOT_SUPPORTED;
    if (query->wanted_size < type->size || (type->needs_key && !query->trusted))
        return SA_STATUS(REQ_INVALID);
    if ((method == UMAD_METHOD_GET || method == UMAD_SA_METHOD_GET_TABLE) && type->list != NULL)
        return look_up(query, method == UMAD_SA_METHOD_GET_TABLE);
    if (method == UMAD_SA_METHOD_GET_MULTI && type->get_multi != NULL)
        return type->get_multi(query);
    if (method == UMAD_METHOD_SET && type->set != NULL)
        return type->set(query);
    if (method == UMAD_SA_METHOD_DELETE && type->remove != NULL)
        return type->remove(query);
    return UMAD_STATUS_ATTR_NOT_SUPPORTED;
}

/* A table is one RMPP message of its exact length, which the kernel cuts up. All else is one packet. */
static void reply(const struct sa_query *query, struct umad_sa_packet *packet, uint16_t status)
{
    const uint8_t method = packet->mad_hdr.method;
    const uint16_t size = status == 0 && query->type != NULL ? query->type->size : 0;
    const bool table =
        (method == UMAD_SA_METHOD_GET_TABLE || method == UMAD_SA_METHOD_GET_MULTI) && status == 0;

    packet->mad_hdr.method = (method == UMAD_METHOD_SET ? UMAD_METHOD_GET : method) | UMAD_METHOD_RESP_MASK;
    packet->mad_hdr.status = htobe16(status);
    if (query->type != NULL)
        packet->mad_hdr.attr_id = htobe16(query->type->attribute);
    packet->rmpp_hdr = (struct umad_rmpp_hdr){0};
    packet->attr_offset = htobe16(size / 8);
    memset(packet->sm_key, 0, sizeof packet->sm_key);
    if (table) {
        packet->rmpp_hdr.rmpp_version = UMAD_RMPP_VERSION;
        packet->rmpp_hdr.rmpp_type = RMPP_DATA;
        packet->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
        memcpy(query->reply->data, packet, HEADER_SIZE);
    } else if (status == 0) {
        memset(packet->data, 0, sizeof packet->data);
        memcpy(packet->data, query->reply->data + HEADER_SIZE, size);
    }
    engine_send(query->sa->sm->subnet->engine, query->sender, table ? (void *)query->reply->data : packet,
                table ? query->reply->len : sizeof *packet, false);
}

void sa_answer(struct sa *sa, const struct mad_incoming *request)
{
    const struct port *asker = sm_port_at(sa->sm, request->sender.address.lid);
    struct umad_sa_packet packet = {0};
    struct sa_keys keys;
    uint64_t key;

    memcpy(&packet, request->mad, MIN(request->length, sizeof packet));
    memcpy(&key, packet.sm_key, sizeof key);
    /* A wrong key gets silence, as the specification demands. A port that we have yet to meet asks again. */
    if (request->length < HEADER_SIZE || asker == NULL ||
        (key != 0 && be64toh(key) != sm_settings(sa->sm)->sa_key))
        return;
    g_autoptr(GByteArray) records = g_byte_array_set_size(g_byte_array_sized_new(sizeof packet), HEADER_SIZE);
    struct sa_query query = {
        .sa = sa,
        .type = type_of(be16toh(packet.mad_hdr.attr_id)),
        .sender = &request->sender,
        .asker = asker,
        .asker_keys = &keys,
        .trusted = key != 0,
        .modifier = be32toh(packet.mad_hdr.attr_mod),
        .mask = be64toh(packet.comp_mask),
        .wanted = packet.data,
        .wanted_size = MIN(request->length, sizeof packet) - HEADER_SIZE,
        .reply = records,
        .room = 1,
    };

    sa_keys_of(asker, &keys);
    const uint16_t status = serve(&query, &packet.mad_hdr);

    if (status != SA_NO_ANSWER)
        reply(&query, &packet, status);
}

struct sa *sa_new(struct sm *sm)
{
    struct sa *sa = g_new0(struct sa, 1);

    sa->sm = sm;
    sa_ports_open(sa);
    sa_groups_open(sa);
    sa_services_open(sa);
    sa_events_open(sa);
    return sa;
}

void sa_free(struct sa *sa)
{
    if (sa == NULL)
        return;
    g_array_unref(sa->subscriptions);
    g_array_unref(sa->services);
    sa_groups_close(sa);
    sa_ports_close(sa);
    g_free(sa);
}

void sa_port_arrived(struct sa *sa, const struct port *holder)
{
    sa->indexed_at = sa->sm->activity - 1;
    sa_announce_port(sa, EVENT_PORT_ARRIVED, holder);
}

void sa_port_left(struct sa *sa, const struct port *holder)
{
    sa_events_drop(sa, holder->guid);
    sa_services_drop(sa, holder->guid);
    sa_groups_drop(sa, holder->guid);
    sa_announce_port(sa, EVENT_PORT_LEFT, holder);
}
