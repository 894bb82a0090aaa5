/* Packets between agents and the fabric: transaction ids, matching replies, retries and timeouts. */
#include "sim/kernel/state.h"

#include <errno.h>
#include <infiniband/umad_sm.h>

struct transaction {
    const struct sim_port *port;
    uint64_t tid; /* in network order */
    uint8_t mgmt_class;
};

/* A message on its way out, kept if it waits for a reply. */
struct request {
    struct transaction transaction; /* first, so that it is the key */
    const struct agent *agent;
    usec_t deadline;
    uint32_t retries_left;
    GList place; /* in kernel->deadlines */
    ib_user_mad_t *message;
};

struct refusal {
    struct sim_port *from;
    struct sim_packet packet;
    struct umad_packet mad;
};

static guint hash_transaction(const void *key)
{
    const uint64_t tid = be64toh(((const struct transaction *)key)->tid);

    return (guint)(tid ^ tid >> 32);
}

static gboolean same_transaction(const void *one_key, const void *other_key)
{
    const struct transaction *one = one_key;
    const struct transaction *other = other_key;

    return one->tid == other->tid && one->port == other->port && one->mgmt_class == other->mgmt_class;
}

static void request_free(struct request *request)
{
    g_free(request->message);
    g_free(request);
}

static void finish(struct kernel *kernel, struct request *request)
{
    g_hash_table_remove(kernel->awaited, request);
    g_queue_unlink(&kernel->deadlines, &request->place);
    request_free(request);
}

/* Most requests have the same timeout, so the search from the back ends at once. */
static void await_reply(struct kernel *kernel, struct request *request)
{
    GList *earlier = kernel->deadlines.tail;

    request->deadline = kernel->now + request->message->timeout_ms * USEC_PER_MSEC;
    while (earlier != NULL && ((const struct request *)earlier->data)->deadline > request->deadline)
        earlier = earlier->prev;
    request->place.data = request;
    g_queue_insert_after_link(&kernel->deadlines, earlier, &request->place);
}

static void transmit(const struct request *request)
{
    const struct descriptor *descriptor = request->agent->descriptor;
    const ib_user_mad_t *message = request->message;
    const struct sim_packet packet = {
        .lid = be16toh(message->addr.lid),
        .qp = be32toh(message->addr.qpn),
        .qkey = be32toh(message->addr.qkey),
        .pkey_index = message->addr.pkey_index,
        .service_level = message->addr.sl,
        .length = message->length - sizeof *message,
        .mad = (const uint8_t *)header_of(message),
    };

    tally_count(descriptor->tally, header_of(message));
    sim_fabric_send(descriptor->kernel->fabric, descriptor->local.port, &packet, descriptor->kernel->now);
}

/* Only an RMPP message has a length of its own; any other fills one packet. */
static ib_user_mad_t *new_message(const struct agent *agent, const ib_user_mad_t *head, const uint8_t *mad,
                                  size_t length)
{
    const size_t carried = agent_moves_large(agent, mad) ? length : WHOLE_MAD;
    ib_user_mad_t *message = g_malloc(sizeof *message + MAX(carried, WHOLE_MAD));
    const size_t copied = MIN(length, carried);
    uint8_t *body = (uint8_t *)(message + 1);

    *message = *head;
    message->length = (uint32_t)(sizeof *message + carried);
    memcpy(body, mad, copied);
    if (copied < WHOLE_MAD)
        memset(body + copied, 0, WHOLE_MAD - copied);
    return message;
}

static struct request *new_request(const struct agent *agent, const ib_user_mad_t *written, size_t length)
{
    struct request *request = g_new0(struct request, 1);

    request->agent = agent;
    request->retries_left = written->retries;
    request->message = new_message(agent, written, (const uint8_t *)header_of(written), length);

    struct umad_hdr *header = (void *)(request->message + 1);
    if (!is_response(header))
        header->tid = htobe64((uint64_t)agent->high_tid << 32 | (uint32_t)be64toh(header->tid));
    request->transaction =
        (struct transaction){agent->descriptor->local.port, header->tid, header->mgmt_class};
    return request;
}

int descriptor_write(struct descriptor *descriptor, const ib_user_mad_t *message, size_t size)
{
    struct kernel *kernel = descriptor->kernel;

    if (descriptor->dead)
        return -EIO;
    if (size < sizeof *message + SHORTEST_MAD || message->agent_id >= UMAD_CA_MAX_AGENTS)
        return -EINVAL;

    const struct agent *agent = &descriptor->agents[message->agent_id];
    const size_t length = size - sizeof *message;
    if (agent->descriptor == NULL ||
        (length > WHOLE_MAD && !agent_moves_large(agent, (const uint8_t *)header_of(message))))
        return -EINVAL;

    struct request *request = new_request(agent, message, length);
    const bool in_flight = g_hash_table_contains(kernel->awaited, request);
    if (in_flight && !is_response(header_of(message))) {
        request_free(request);
        return -EINVAL;
    }
    transmit(request);
    if (message->timeout_ms == 0 || in_flight) {
        request_free(request);
        return 0;
    }
    g_hash_table_add(kernel->awaited, request);
    await_reply(kernel, request);
    return 0;
}

static void deliver(const struct agent *agent, const struct sim_packet *packet)
{
    const struct descriptor *descriptor = agent->descriptor;
    const ib_user_mad_t head = {
        .agent_id = (uint32_t)(agent - descriptor->agents),
        .addr = {.qpn = htobe32(packet->qp),
                 .lid = htobe16(packet->lid),
                 .sl = packet->service_level,
                 .pkey_index = packet->pkey_index},
    };
    g_autofree ib_user_mad_t *message = new_message(agent, &head, packet->mad, packet->length);

    descriptor->reader(descriptor->owner, message);
}

static bool take_reply(struct kernel *kernel, const struct sim_port *port, const struct sim_packet *packet)
{
    const struct umad_hdr *header = (const void *)packet->mad;
    const struct transaction key = {port, header->tid, header->mgmt_class};
    struct request *request = g_hash_table_lookup(kernel->awaited, &key);

    if (request == NULL || is_response(header_of(request->message)))
        return false;
    if (header->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
        packet->lid != be16toh(request->message->addr.lid))
        return false;
    deliver(request->agent, packet);
    finish(kernel, request);
    return true;
}

static void refuse(struct kernel *kernel, struct sim_port *port, const struct sim_packet *packet)
{
    struct refusal *refusal = g_new0(struct refusal, 1);
    struct umad_hdr *header = &refusal->mad.mad_hdr;

    memcpy(&refusal->mad, packet->mad, MIN(packet->length, WHOLE_MAD));
    header->method = UMAD_METHOD_GET_RESP;
    header->status = htobe16(UMAD_STATUS_ATTR_NOT_SUPPORTED);
    if (header->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
        header->status |= htobe16(UMAD_SMP_DIRECTION);
    refusal->from = port;
    refusal->packet = *packet;
    refusal->packet.qkey = packet->qp == 0 ? 0 : UMAD_QKEY;
    refusal->packet.length = WHOLE_MAD;
    refusal->packet.mad = (const uint8_t *)&refusal->mad;
    g_queue_push_tail(&kernel->refusals, refusal);
}

static bool receive(void *context, struct sim_port *port, const struct sim_packet *packet,
                    usec_t now G_GNUC_UNUSED)
{
    struct kernel *kernel = context;
    const struct umad_hdr *header = (const void *)packet->mad;

    if (packet->length < offsetof(struct umad_vendor_packet, data))
        return false;
    if (is_response(header))
        return take_reply(kernel, port, packet);

    const struct agent *agent = agent_for_request(kernel, port, packet->mad);
    if (agent != NULL)
        deliver(agent, packet);
    else if (header->method == UMAD_METHOD_GET || header->method == UMAD_METHOD_SET)
        refuse(kernel, port, packet);
    else
        return false;
    return true;
}

static void retry_or_give_up(struct kernel *kernel, struct request *request)
{
    const struct descriptor *descriptor = request->agent->descriptor;

    if (request->retries_left > 0) {
        request->retries_left--;
        transmit(request);
        g_queue_unlink(&kernel->deadlines, &request->place);
        await_reply(kernel, request);
        return;
    }
    request->message->status = ETIMEDOUT;
    request->message->length = sizeof(ib_user_mad_t) + sizeof(struct umad_hdr);
    descriptor->reader(descriptor->owner, request->message);
    finish(kernel, request);
}

usec_t transactions_next_deadline(const struct kernel *kernel)
{
    const GList *first = kernel->deadlines.head;

    return first != NULL ? ((const struct request *)first->data)->deadline : INT64_MAX;
}

bool transactions_catch_up(struct kernel *kernel)
{
    const bool any = kernel->refusals.length > 0 || transactions_next_deadline(kernel) <= kernel->now;

    while (kernel->refusals.length > 0) {
        g_autofree struct refusal *refusal = g_queue_pop_head(&kernel->refusals);

        sim_fabric_send(kernel->fabric, refusal->from, &refusal->packet, kernel->now);
    }
    while (transactions_next_deadline(kernel) <= kernel->now)
        retry_or_give_up(kernel, g_queue_peek_head(&kernel->deadlines));
    return any;
}

void transactions_cancel(const struct agent *agent)
{
    struct kernel *kernel = agent->descriptor->kernel;

    for (const GList *place = kernel->deadlines.head; place != NULL;) {
        struct request *request = place->data;

        place = place->next;
        if (request->agent == agent)
            finish(kernel, request);
    }
}

void transactions_start(struct kernel *kernel)
{
    kernel->awaited = g_hash_table_new(hash_transaction, same_transaction);
    sim_fabric_listen(kernel->fabric, receive, kernel);
}

void transactions_stop(struct kernel *kernel)
{
    g_hash_table_unref(kernel->awaited);
    g_queue_clear_full(&kernel->refusals, g_free);
}
