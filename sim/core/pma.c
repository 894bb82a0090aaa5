#include "sim/core/pma.h"

#include "sim/core/counters.h"
#include "sim/core/portinfo.h"

#define DATA_SIZE (WIRE_SIZE - WIRE_DATA)
#define ALL_PORTS 0xff
#define RESPONSE_TIME 18
#define BIT(counter) (UINT64_C(1) << (counter))
#define DATA_AND_PACKETS (BIT(C_XMIT_DATA) | BIT(C_RCV_DATA) | BIT(C_XMIT_PKTS) | BIT(C_RCV_PKTS))

/* CapabilityMask, with CapabilityMask2 above it. */
enum {
    CAN_ALL_PORTS = 0x0100,
    CAN_EXTENDED = 0x0200,
    CAN_NO_IETF = 0x0400,
    CAN_WAIT = 0x1000,
    CAN_RS_FEC = 0x4000,
    CAN_QP1 = 0x8000,
    CAN_WIDE_ERRORS = 0x2 << 16,
};

/* A list of these ends with width 0. */
struct field {
    uint8_t counter;
    uint16_t offset;
    uint8_t width;
    uint8_t select; /* from 16 up, in CounterSelect2 */
    uint32_t needs;
};

static const struct field port_counters[] = {
    {C_SYMBOL_ERRORS, 32, 16, 0, 0},
    {C_LINK_RECOVERY, 48, 8, 1, 0},
    {C_LINK_DOWNED, 56, 8, 2, 0},
    {C_RCV_ERRORS, 64, 16, 3, 0},
    {C_REMOTE_PHYSICAL, 80, 16, 4, 0},
    {C_RELAY_ERRORS, 96, 16, 5, 0},
    {C_XMIT_DISCARDS, 112, 16, 6, 0},
    {C_XMIT_CONSTRAINT, 128, 8, 7, 0},
    {C_RCV_CONSTRAINT, 136, 8, 8, 0},
    {C_LINK_INTEGRITY, 152, 4, 9, 0},
    {C_EXCESSIVE_OVERRUNS, 156, 4, 10, 0},
    {C_QP1_DROPPED, 160, 16, 17, CAN_QP1},
    {C_VL15_DROPPED, 176, 16, 11, 0},
    {C_XMIT_DATA, 192, 32, 12, 0},
    {C_RCV_DATA, 224, 32, 13, 0},
    {C_XMIT_PKTS, 256, 32, 14, 0},
    {C_RCV_PKTS, 288, 32, 15, 0},
    {C_XMIT_WAIT, 320, 32, 16, CAN_WAIT},
    {0},
};

static const struct field extended_counters[] = {
    {C_XMIT_DATA, 64, 64, 0, 0},
    {C_RCV_DATA, 128, 64, 1, 0},
    {C_XMIT_PKTS, 192, 64, 2, 0},
    {C_RCV_PKTS, 256, 64, 3, 0},
    {C_UNICAST_XMIT, 320, 64, 4, CAN_EXTENDED},
    {C_UNICAST_RCV, 384, 64, 5, CAN_EXTENDED},
    {C_MULTICAST_XMIT, 448, 64, 6, CAN_EXTENDED},
    {C_MULTICAST_RCV, 512, 64, 7, CAN_EXTENDED},
    {C_SYMBOL_ERRORS, 576, 64, 16, CAN_WIDE_ERRORS},
    {C_LINK_RECOVERY, 640, 64, 17, CAN_WIDE_ERRORS},
    {C_LINK_DOWNED, 704, 64, 18, CAN_WIDE_ERRORS},
    {C_RCV_ERRORS, 768, 64, 19, CAN_WIDE_ERRORS},
    {C_REMOTE_PHYSICAL, 832, 64, 20, CAN_WIDE_ERRORS},
    {C_RELAY_ERRORS, 896, 64, 21, CAN_WIDE_ERRORS},
    {C_XMIT_DISCARDS, 960, 64, 22, CAN_WIDE_ERRORS},
    {C_XMIT_CONSTRAINT, 1024, 64, 23, CAN_WIDE_ERRORS},
    {C_RCV_CONSTRAINT, 1088, 64, 24, CAN_WIDE_ERRORS},
    {C_LINK_INTEGRITY, 1152, 64, 25, CAN_WIDE_ERRORS},
    {C_EXCESSIVE_OVERRUNS, 1216, 64, 26, CAN_WIDE_ERRORS},
    {C_VL15_DROPPED, 1280, 64, 27, CAN_WIDE_ERRORS},
    {C_XMIT_WAIT, 1344, 64, 28, CAN_WIDE_ERRORS | CAN_WAIT},
    {C_QP1_DROPPED, 1408, 64, 29, CAN_WIDE_ERRORS | CAN_QP1},
    {0},
};

static const struct field receive_details[] = {
    {C_LOCAL_PHYSICAL, 32, 16, 0, 0},
    {C_MALFORMED, 48, 16, 1, 0},
    {C_BUFFER_OVERRUNS, 64, 16, 2, 0},
    {C_DLID_MAPPING, 80, 16, 3, 0},
    {C_VL_MAPPING, 96, 16, 4, 0},
    {C_LOOPING, 112, 16, 5, 0},
    {0},
};

static const struct field discard_details[] = {
    {C_INACTIVE_DISCARDS, 32, 16, 0, 0},
    {C_MTU_DISCARDS, 48, 16, 1, 0},
    {C_LIFETIME_DISCARDS, 64, 16, 2, 0},
    {C_HOQ_DISCARDS, 80, 16, 3, 0},
    {0},
};

struct query {
    const struct attribute *attribute;
    const struct sim_node *node;
    struct sim_port *first, *last; /* more than one for AllPortSelect */
    uint32_t abilities;
    usec_t now;
    const uint8_t *wanted; /* NULL for a Get */
    uint8_t *data;
};

struct attribute {
    uint16_t id;
    enum sim_option option;
    void (*serve)(const struct query *query);
    /* Of the whole port: */
    const struct field *fields;
    uint8_t bank, select2_offset, select2_width;
    /* Per VL: */
    uint8_t counter, width, vls;
};

void sim_pma_set_profile(struct sim_node *node, enum sim_profile_name name)
{
    static const uint16_t masks[] = {0, CAN_NO_IETF, CAN_EXTENDED | CAN_WAIT,
                                     CAN_EXTENDED | CAN_WAIT | CAN_RS_FEC | CAN_QP1};
    const enum sim_support from_extended = name >= PROFILE_EXTENDED ? SUPPORT_ON : SUPPORT_REJECT;
    const enum sim_support if_modern = name == PROFILE_MODERN ? SUPPORT_ON : SUPPORT_REJECT;

    node->profile = (struct sim_profile){
        .capabilities = masks[name],
        .capabilities2 = name == PROFILE_MODERN ? CAN_WIDE_ERRORS >> 16 : 0,
        .support = {[OPTION_DETAIL] = from_extended,
                    [OPTION_SAMPLES] = from_extended,
                    [OPTION_VL] = if_modern,
                    [OPTION_FEC] = if_modern},
        .fec_mode = name == PROFILE_MODERN ? FEC_REED_SOLOMON : FEC_NONE,
        .redirect_qp = 7,
        .redirect_qkey = 0x1234,
    };
    if (name >= PROFILE_EXTENDED && node->type == SIM_SWITCH)
        node->profile.capabilities |= CAN_ALL_PORTS;
}

static void clear(const struct query *query, unsigned bank, uint64_t counters)
{
    for (struct sim_port *port = query->first; port <= query->last; port++)
        sim_registers_clear(port, bank, counters, query->now);
}

static void read_bank(const struct query *query, unsigned bank, uint64_t values[C_COUNT])
{
    sim_registers_read(query->first, bank, query->now, values);
    for (const struct sim_port *port = query->first + 1; port <= query->last; port++) {
        uint64_t more[C_COUNT];

        sim_registers_read(port, bank, query->now, more);
        for (unsigned counter = 0; counter < C_COUNT; counter++)
            values[counter] += MIN(more[counter], UINT64_MAX - values[counter]);
    }
}

static void put_saturating(uint8_t *data, unsigned offset, unsigned width, uint64_t value)
{
    wire_put(data, offset, width, MIN(value, wire_maximum(width)));
}

static void clear_selected(const struct query *query)
{
    const struct attribute *attribute = query->attribute;
    uint64_t select = wire_get(query->wanted, 16, 16);
    uint64_t counters = 0;

    if (attribute->select2_width != 0)
        select |= wire_get(query->wanted, attribute->select2_offset, attribute->select2_width) << 16;
    for (const struct field *field = attribute->fields; field->width != 0; field++)
        if (select >> field->select & 1)
            counters |= BIT(field->counter);
    clear(query, attribute->bank, counters);
    if (query->node->profile.shared_registers)
        clear(query, attribute->bank == BANK_WIDE ? BANK_NARROW : BANK_WIDE, counters & DATA_AND_PACKETS);
}

static void whole_port(const struct query *query)
{
    uint64_t values[C_COUNT];

    if (query->wanted != NULL)
        clear_selected(query);
    read_bank(query, query->attribute->bank, values);
    for (const struct field *field = query->attribute->fields; field->width != 0; field++)
        if ((query->abilities & field->needs) == field->needs)
            put_saturating(query->data, field->offset, field->width, values[field->counter]);
}

static void per_vl(const struct query *query)
{
    const struct attribute *attribute = query->attribute;
    uint64_t values[C_COUNT];

    for (unsigned vl = 0; vl < attribute->vls; vl++) {
        if (query->wanted != NULL && (wire_get(query->wanted, 16, 16) >> vl & 1))
            clear(query, vl, BIT(attribute->counter));
        read_bank(query, vl, values);
        put_saturating(query->data, 32 + vl * attribute->width, attribute->width, values[attribute->counter]);
    }
}

static void put_lanes(const struct query *query, unsigned offset, uint64_t total)
{
    const unsigned lanes = query->first->rate.lanes;

    for (unsigned lane = 0; lane < lanes; lane++)
        put_saturating(query->data, offset + 32 * lane, 32, total / lanes + (lane < total % lanes));
}

/* CounterSelect has a bit for each field, in order. Lanes share a total, so they are cleared together. */
static uint64_t selected_fec_counters(uint64_t select, bool reed_solomon)
{
    const uint64_t lanes = 0xfff;

    if (reed_solomon)
        return ((select & (lanes << 2 | BIT(16))) != 0 ? BIT(C_FEC_SYMBOLS) : 0) |
               ((select & BIT(14)) != 0 ? BIT(C_FEC_CORRECTED) : 0) |
               ((select & BIT(15)) != 0 ? BIT(C_FEC_UNCORRECTABLE) : 0);
    return ((select & lanes << 14) != 0 ? BIT(C_FEC_CORRECTED) : 0) |
           ((select & lanes << 26) != 0 ? BIT(C_FEC_UNCORRECTABLE) : 0);
}

static void extended_speeds(const struct query *query)
{
    const bool reed_solomon =
        (query->abilities & CAN_RS_FEC) != 0 && query->node->profile.fec_mode == FEC_REED_SOLOMON;
    uint64_t values[C_COUNT];

    if (query->wanted != NULL)
        clear(query, BANK_NARROW, selected_fec_counters(wire_get(query->wanted, 64, 64), reed_solomon));
    read_bank(query, BANK_NARROW, values);
    if (reed_solomon) {
        put_lanes(query, 352, values[C_FEC_SYMBOLS]);
        put_saturating(query->data, 1120, 32, values[C_FEC_CORRECTED]);
        put_saturating(query->data, 1152, 32, values[C_FEC_UNCORRECTABLE]);
        put_saturating(query->data, 1184, 32, values[C_FEC_SYMBOLS]);
    } else {
        put_lanes(query, 352, values[C_FEC_CORRECTED]);
        put_lanes(query, 736, values[C_FEC_UNCORRECTABLE]);
    }
}

static void samples_control(const struct query *query)
{
    wire_put(query->data, 16, 8, query->node->tick);
    wire_put(query->data, 24, 8, 4); /* samples are 32 bits wide */
}

static const struct attribute attributes[] = {
    {0x1d, OPTION_ALWAYS, whole_port, extended_counters, .bank = BANK_WIDE, 32, 32},
    {0x12, OPTION_ALWAYS, whole_port, port_counters, .bank = BANK_NARROW, 144, 8},
    {0x15, OPTION_DETAIL, whole_port, receive_details, .bank = BANK_NARROW},
    {0x16, OPTION_DETAIL, whole_port, discard_details, .bank = BANK_NARROW},
    {0x10, OPTION_SAMPLES, .serve = samples_control},
    {0x1f, OPTION_FEC, .serve = extended_speeds},
    {0x19, OPTION_VL, per_vl, .counter = C_RCV_PKTS, 16, 16},
    {0x1a, OPTION_VL, per_vl, .counter = C_RCV_DATA, 32, 16},
    {0x1b, OPTION_VL, per_vl, .vls = 0}, /* flow control updates never fail here */
    {0x1c, OPTION_VL, per_vl, .counter = C_XMIT_WAIT, 16, 16},
    {0x30, OPTION_VL, per_vl, .counter = C_CONG_DISCARDS, 16, 16},
    {0x35, OPTION_VL, per_vl, .counter = C_XMIT_TIME_CONG, 32, 15},
};

static void class_port_info(const struct sim_profile *profile, uint8_t *data)
{
    memset(data, 0, DATA_SIZE);
    data[0] = data[1] = 1;
    wire_put(data, 16, 16, profile->capabilities);
    wire_put(data, 32, 32, profile->capabilities2 << 5 | RESPONSE_TIME);
}

/* STATUS_OK if the request came to the address that serves. */
static enum sim_status check_address(const struct sim_arrival *request)
{
    struct sim_port *end = sim_end_port(request->port);
    const struct sim_profile *profile = &end->node->profile;
    const uint16_t lid = end->redirect_lid != 0 ? end->redirect_lid : end->lid;
    uint8_t *data = request->mad + WIRE_DATA;

    if (profile->redirects && request->destination_qp == profile->redirect_qp &&
        request->destination_lid == lid && request->qkey == profile->redirect_qkey)
        return STATUS_OK;
    if (request->destination_qp != 1)
        return STATUS_SILENT;
    if (request->qkey != WIRE_GSI_QKEY) {
        sim_portinfo_count_violation(end, PORTINFO_Q_KEY_VIOLATIONS);
        return STATUS_SILENT;
    }
    if (!profile->redirects)
        return STATUS_OK;
    class_port_info(profile, data);
    wire_put(data, 224, 16, lid);
    wire_put(data, 240, 16, sim_pkey(end, request->pkey_index));
    wire_put(data, 264, 24, profile->redirect_qp);
    wire_put(data, 288, 32, profile->redirect_qkey);
    return STATUS_REDIRECT;
}

static bool select_ports(struct query *query, struct sim_port *arrival, unsigned number)
{
    const struct sim_node *node = query->node;

    if (number == ALL_PORTS) {
        query->first = &node->ports[1];
        query->last = &node->ports[node->port_count];
        return (query->abilities & CAN_ALL_PORTS) != 0;
    }
    if (number > node->port_count)
        return false;
    query->first = query->last = number == 0 ? sim_end_port(arrival) : &node->ports[number];
    return query->first->number != 0 || node->enhanced_port0;
}

static enum sim_status find_attribute(struct query *query, uint16_t id)
{
    for (const struct attribute *row = attributes; row < attributes + G_N_ELEMENTS(attributes); row++) {
        if (row->id != id)
            continue;
        query->attribute = row;
        if (row->bank == BANK_WIDE && (query->abilities & (CAN_EXTENDED | CAN_NO_IETF)) == 0)
            return STATUS_UNSUPPORTED;
        if (query->node->profile.support[row->option] == SUPPORT_IGNORE)
            return STATUS_SILENT;
        return query->node->profile.support[row->option] == SUPPORT_ON ? STATUS_OK : STATUS_UNSUPPORTED;
    }
    return STATUS_UNSUPPORTED;
}

enum sim_status sim_pma_serve(struct sim_fabric *fabric, const struct sim_arrival *request)
{
    const struct sim_node *node = request->port->node;
    const uint16_t id = wire_get16(request->mad, AT_ATTRIBUTE);
    uint8_t wanted[24]; /* enough for every selector */
    struct query query = {
        .node = node,
        .abilities = node->profile.capabilities | node->profile.capabilities2 << 16,
        .now = fabric->now,
        .wanted = request->mad[AT_METHOD] == WIRE_SET ? wanted : NULL,
        .data = request->mad + WIRE_DATA,
    };
    enum sim_status status = check_address(request);

    if (status == STATUS_OK && id == 0x01) {
        class_port_info(&node->profile, query.data);
        return STATUS_OK;
    }
    if (status == STATUS_OK)
        status = find_attribute(&query, id);
    if (status != STATUS_OK)
        return status;
    if (!select_ports(&query, request->port, query.data[1]))
        return STATUS_INVALID;
    memcpy(wanted, query.data, sizeof wanted);
    memset(query.data + 4, 0, DATA_SIZE - 4); /* the selectors are echoed */
    query.attribute->serve(&query);
    return STATUS_OK;
}
