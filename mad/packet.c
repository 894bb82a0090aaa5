#include "mad/packet.h"

#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>

#define DATA_OFFSET 64 /* of the attribute, in SMPs and PerfMgt alike */
#define PERMISSIVE_LID 0xffff
#define QP_MASK 0xffffff
#define REPORT_TIMEOUT_MS 200
#define REPORT_RETRIES 3

static void encode_route(struct umad_smp *smp, const struct mad_request *request)
{
    const struct mad_route *route = request->target->route;

    smp->mkey = htobe64(request->key);
    smp->dr_slid = smp->dr_dlid = htobe16(PERMISSIVE_LID);
    smp->hop_cnt = route->hops;
    memcpy(&smp->initial_path[1], route->exit, route->hops);
    if (request->exit_port != 0 && route->hops < MAD_MAX_HOPS)
        smp->initial_path[++smp->hop_cnt] = request->exit_port;
}

const struct local_channel *packet_encode(struct mad_buffer *buffer, const struct local_port *port,
                                          const struct mad_request *request, uint32_t transaction)
{
    const struct mad_operation *operation = request->operation;
    const struct mad_target *target = request->target;
    const struct mad_address *address =
        target->redirection.lid != 0 ? &target->redirection : &target->address;
    const int other_pkey = address->pkey != 0 ? local_port_find_pkey(port, address->pkey) : -1;
    uint8_t *packet = umad_get_mad(buffer);

    memset(buffer, 0, sizeof *buffer);
    *(struct umad_hdr *)packet = (struct umad_hdr){
        .base_version = UMAD_BASE_VERSION,
        .mgmt_class = (uint8_t)operation->class,
        .class_version = 1,
        .method = operation->writes ? UMAD_METHOD_SET : UMAD_METHOD_GET,
        .tid = htobe64(transaction),
        .attr_id = htobe16(request->attribute),
        .attr_mod = htobe32(request->modifier),
    };
    if (operation->encode != NULL)
        operation->encode(request, packet + DATA_OFFSET);
    if (operation->class == CLASS_DIRECTED_SMP) {
        encode_route((struct umad_smp *)packet, request);
        umad_set_addr(buffer, PERMISSIVE_LID, 0, 0, 0);
        return &port->smp;
    }
    umad_set_addr(buffer, address->lid, (int)address->qp, address->service_level, (int)address->qkey);
    umad_set_pkey(buffer, other_pkey >= 0 ? other_pkey : port->pkey_index);
    return &port->perf;
}

uint32_t packet_transaction(struct mad_buffer *buffer)
{
    const struct umad_hdr *header = umad_get_mad(buffer);

    return (uint32_t)be64toh(header->tid);
}

/* One by GID alone would need the subnet administrator's help, and counts as a refusal. */
static bool redirect(struct mad_target *target, const struct umad_class_port_info *info)
{
    target->redirection = (struct mad_address){
        .lid = be16toh(info->redir_lid),
        .qp = be32toh(info->redir_qp) & QP_MASK,
        .qkey = be32toh(info->redir_qkey),
        .pkey = be16toh(info->redir_pkey),
        .service_level = (be32toh(info->redir_tc_sl_fl) >> 20) & 15,
    };
    return target->redirection.lid != 0;
}

enum packet_verdict packet_decode(struct mad_buffer *buffer, int length, const struct mad_request *request,
                                  struct mad_reply *reply)
{
    const struct umad_hdr *header = umad_get_mad(buffer);
    /* The top bit is a directed SMP's direction. */
    const uint16_t status = be16toh(header->status) & 0x7fff;

    if (header->mgmt_class != request->operation->class)
        return PACKET_STRAY;
    if (umad_status(buffer) != 0)
        return PACKET_LOST;
    if (header->method != UMAD_METHOD_GET_RESP)
        return PACKET_STRAY;
    if (length < MAD_PACKET_SIZE || (status & UMAD_STATUS_BUSY) != 0)
        return PACKET_LOST;
    if (status == UMAD_STATUS_REDIRECT && request->operation->class == CLASS_PERF &&
        redirect(request->target, (const void *)((const uint8_t *)header + DATA_OFFSET)))
        return PACKET_REDIRECT;
    if (status == 0 && be16toh(header->attr_id) != request->attribute)
        return PACKET_LOST;
    reply->outcome = status == 0 ? MAD_ANSWERED : MAD_REJECTED;
    reply->status = status;
    reply->data = (const uint8_t *)header + DATA_OFFSET;
    return PACKET_REPLY;
}

bool packet_incoming(void *buffer, int length, struct mad_incoming *incoming)
{
    const struct umad_hdr *header = umad_get_mad(buffer);
    const ib_mad_addr_t *from = umad_get_mad_addr(buffer);

    if (length < (int)sizeof *header || (header->method & UMAD_METHOD_RESP_MASK) != 0 ||
        umad_status(buffer) != 0)
        return false;
    *incoming = (struct mad_incoming){
        .sender = {{.lid = be16toh(from->lid), .qp = be32toh(from->qpn), .service_level = from->sl},
                   (uint16_t)umad_get_pkey(buffer)},
        .mad = (const uint8_t *)header,
        .length = (size_t)length,
    };
    return true;
}

/* A failure needs no handling: the asker repeats, and a dead port shows at the next receive. */
void packet_send(const struct local_port *port, const struct mad_peer *to, const void *mad, size_t length,
                 bool expects_answer)
{
    const uint8_t class = ((const struct umad_hdr *)mad)->mgmt_class;
    const bool is_sa = class == UMAD_CLASS_SUBN_ADM;
    const bool is_directed = class == CLASS_DIRECTED_SMP;
    const enum served_class smp_class = is_directed ? SERVED_DIRECTED : SERVED_ROUTED;
    const struct local_channel *channel = &port->served[is_sa ? SERVED_SA : smp_class];
    g_autofree void *buffer = g_malloc0(umad_size() + MAX(length, MAD_PACKET_SIZE));

    if (!channel->serves)
        return;
    memcpy(umad_get_mad(buffer), mad, length);
    umad_set_addr(buffer, is_directed ? PERMISSIVE_LID : to->address.lid, (int)to->address.qp,
                  to->address.service_level, is_sa ? (int)UMAD_QKEY : 0);
    umad_set_pkey(buffer, to->pkey_index);
    umad_send(channel->descriptor, channel->agent, buffer, (int)length,
              expects_answer ? REPORT_TIMEOUT_MS : 0, expects_answer || is_sa ? REPORT_RETRIES : 0);
}
