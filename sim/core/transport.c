/* Carries management packets to agents and programs, and their replies back. Links add no delay. */
#include "sim/core/manager.h"
#include "sim/core/paths.h"
#include "sim/core/pma.h"
#include "sim/core/portinfo.h"
#include "sim/core/sma.h"

#define MAX_BACKLOG 4096 /* requests that wait at one device; more are lost */
#define SEGMENT_SIZE 200 /* of a long message's data in each packet */
#define FULL_MEMBER 0x8000U
#define SHORT_LENGTH (WIRE_DATA + 8)

static bool is_smp(const uint8_t *mad)
{
    return mad[AT_CLASS] == WIRE_CLASS_SMP || mad[AT_CLASS] == WIRE_CLASS_DIRECTED;
}

static bool wants_reply(const uint8_t *mad)
{
    return mad[AT_METHOD] == WIRE_GET || mad[AT_METHOD] == WIRE_SET;
}

/* Changes the index from the sender's table to the receiver's. Two limited members cannot talk. */
static bool match_pkey(const struct sim_port *from, struct sim_port *to, uint16_t *index)
{
    const unsigned sent = sim_pkey(from, *index);

    if ((sent & ~FULL_MEMBER) == 0)
        return false;
    for (*index = 0; *index < SIM_MAX_PKEYS; ++*index) {
        const unsigned held = sim_pkey(to, *index);

        if (((sent ^ held) & ~FULL_MEMBER) == 0 && ((sent | held) & FULL_MEMBER) != 0)
            return true;
    }
    sim_portinfo_count_violation(to, PORTINFO_P_KEY_VIOLATIONS);
    return false;
}

/* Takes a packet from its `port` to where it is addressed. Returns false if it is lost. */
static bool carry(struct sim_fabric *fabric, struct sim_arrival *packet)
{
    struct sim_port *from = sim_end_port(packet->port);
    const bool smp = is_smp(packet->mad);

    if (from->node->off)
        return false;
    if (packet->mad[AT_CLASS] == WIRE_CLASS_DIRECTED) {
        packet->source_lid = packet->destination_lid;
        packet->port = sim_carry_directed(fabric, from, packet->mad, &packet->source_lid);
        return packet->port != NULL;
    }

    const size_t packets =
        packet->length <= WIRE_SIZE ? 1 : (packet->length + SEGMENT_SIZE - 1) / SEGMENT_SIZE;

    packet->port = sim_carry_by_lid(fabric, from, packet->destination_lid, smp ? SIM_INIT : SIM_ACTIVE,
                                    (unsigned)packets);
    return packet->port != NULL && (smp || match_pkey(from, sim_end_port(packet->port), &packet->pkey_index));
}

static bool offer(struct sim_fabric *fabric, const struct sim_arrival *arrival)
{
    const struct sim_packet packet = {
        .lid = arrival->source_lid,
        .qp = arrival->source_qp,
        .qkey = arrival->qkey,
        .pkey_index = arrival->pkey_index,
        .service_level = arrival->service_level,
        .length = arrival->length,
        .mad = arrival->mad,
    };

    return fabric->receiver != NULL &&
           fabric->receiver(fabric->receiver_context, sim_end_port(arrival->port), &packet, fabric->now);
}

static void reply(struct sim_fabric *fabric, const struct sim_arrival *request, enum sim_status status)
{
    struct sim_arrival response = *request;

    response.source_lid = request->destination_lid;
    response.destination_lid = request->source_lid;
    response.source_qp = request->destination_qp;
    response.length = MIN(request->length, WIRE_SIZE);
    response.mad[AT_METHOD] = WIRE_GET | WIRE_RESPONSE;
    wire_put(response.mad, AT_STATUS * 8, 16, status);
    if (response.mad[AT_CLASS] == WIRE_CLASS_DIRECTED)
        response.mad[AT_STATUS] |= WIRE_RETURNING;
    if (carry(fabric, &response))
        offer(fabric, &response);
}

static void deliver(struct sim_fabric *fabric, struct sim_event *event)
{
    if (!offer(fabric, &event->arrival) && wants_reply(event->arrival.mad))
        reply(fabric, &event->arrival, STATUS_UNSUPPORTED);
}

static enum sim_spoil draw_spoil(struct sim_fabric *fabric, const struct sim_arrival *request,
                                 enum sim_agent agent)
{
    struct sim_malformation *fault = &request->port->node->malformation;
    const enum sim_spoil kind = fault->kind;

    if (kind == SPOIL_OFF || (fault->agents >> agent & 1) == 0 ||
        (fault->attribute != 0 && fault->attribute != wire_get16(request->mad, AT_ATTRIBUTE)) ||
        !sim_chance(fabric, fault->share))
        return SPOIL_OFF;
    if (fault->once)
        fault->kind = SPOIL_OFF;
    return kind;
}

static enum sim_status spoil(struct sim_fabric *fabric, struct sim_arrival *answer, enum sim_agent agent,
                             enum sim_status status)
{
    uint8_t *data = answer->mad + WIRE_DATA;
    const size_t size = agent == SIM_SMA ? WIRE_SMP_DATA_SIZE : WIRE_SIZE - WIRE_DATA;

    switch (draw_spoil(fabric, answer, agent)) {
    case SPOIL_OFF:
        break;
    case SPOIL_SHORT:
        answer->length = SHORT_LENGTH;
        break;
    case SPOIL_ATTRIBUTE:
        answer->mad[AT_ATTRIBUTE + 1] ^= 0x0f;
        break;
    case SPOIL_PORT:
        answer->mad[agent == SIM_SMA ? AT_MODIFIER + 3 : WIRE_DATA + 1]++;
        break;
    case SPOIL_RANDOM:
        for (size_t i = 0; i < size; i++)
            data[i] = (uint8_t)g_rand_int(fabric->random);
        break;
    case SPOIL_ZEROS:
        memset(data, 0, size);
        break;
    case SPOIL_BUSY:
        return STATUS_BUSY;
    case SPOIL_REJECT:
        return STATUS_INVALID;
    case SPOIL_DROP:
        return STATUS_SILENT;
    }
    return status;
}

static void serve(struct sim_fabric *fabric, struct sim_event *event)
{
    struct sim_arrival *request = &event->arrival;
    const enum sim_agent agent = is_smp(request->mad) ? SIM_SMA : SIM_PMA;
    const bool changes = agent == SIM_SMA && request->mad[AT_METHOD] == WIRE_SET;
    enum sim_status status = STATUS_BAD_VERSION;

    if (request->port->node->off)
        return;
    if (request->mad[0] == 1 && request->mad[2] == 1)
        status = agent == SIM_SMA ? sim_sma_serve(fabric, request) : sim_pma_serve(fabric, request);
    if (changes)
        sim_settle(fabric);
    if (status == STATUS_FOR_PROGRAM) {
        deliver(fabric, event);
        return;
    }
    if (status != STATUS_SILENT)
        status = spoil(fabric, request, agent, status);
    if (status != STATUS_SILENT)
        reply(fabric, request, status);
}

/* When the agent will have served one more request, or -1 if it never will. */
static usec_t join_queue(struct sim_fabric *fabric, struct sim_node *node, enum sim_agent agent)
{
    const usec_t latency = node->latency[agent];
    /* The agents share a queue, unless one was made slower: that must not hold up the other. */
    usec_t *busy_until =
        &node->busy_until[node->latency[SIM_SMA] == node->latency[SIM_PMA] ? SIM_SMA : agent];

    if (node->dead[agent] || sim_chance(fabric, node->loss))
        return -1;
    if (latency == 0)
        return fabric->now;
    if (*busy_until - fabric->now > MAX_BACKLOG * latency)
        return -1;
    *busy_until = MAX(*busy_until, fabric->now) + latency;
    return *busy_until;
}

static bool is_for_device(const uint8_t *mad)
{
    if (is_smp(mad))
        return wants_reply(mad) || mad[AT_METHOD] == WIRE_TRAP_REPRESS;
    return mad[AT_CLASS] == WIRE_CLASS_PERF && wants_reply(mad);
}

void sim_fabric_send(struct sim_fabric *fabric, struct sim_port *from, const struct sim_packet *packet,
                     usec_t now)
{
    uint8_t head[WIRE_SIZE] = {0};
    struct sim_arrival arrival = {
        .port = from,
        .source_lid = from->lid,
        .destination_lid = packet->lid,
        .pkey_index = packet->pkey_index,
        .destination_qp = packet->qp,
        .qkey = packet->qkey,
        .service_level = packet->service_level,
        .length = packet->length,
        .mad = head,
    };

    fabric->now = MAX(fabric->now, now);
    memcpy(head, packet->mad, MIN(packet->length, sizeof head));
    arrival.source_qp = is_smp(head) ? 0 : 1;
    if (packet->length < WIRE_HEADER_SIZE || !carry(fabric, &arrival))
        return;

    const bool for_device = is_for_device(head);
    const usec_t due =
        for_device ? join_queue(fabric, arrival.port->node, is_smp(head) ? SIM_SMA : SIM_PMA) : fabric->now;

    if (due < 0)
        return;

    struct sim_event *event = sim_events_post(fabric->events, due, for_device ? serve : deliver);

    event->arrival = arrival;
    event->arrival.mad = memcpy(event->packet, head, sizeof head);
    if (for_device)
        event->arrival.length = WIRE_SIZE;
    else if (packet->length > WIRE_SIZE)
        event->arrival.mad = event->long_message = g_memdup2(packet->mad, packet->length);
}
