#include "sim/core/portinfo.h"

#include "sim/core/links.h"
#include "sim/core/manager.h"
#include "sim/core/traffic.h"

#define LID 128, 16
#define STATE 260, 4
#define PHYSICAL_STATE 264, 4
#define LMC 277, 3
#define WIDTH_ENABLED 232, 8
#define SPEED_ENABLED 284, 4
#define EXTENDED2_ENABLED 453, 3
#define EXTENDED_ENABLED 507, 5
#define DOWN_DEFAULT 268, 4
#define NEIGHBOR_MTU 288, 4
#define CLIENT_REREGISTER 408, 1

#define MTU_4096 5

enum {
    PHYSICAL_POLLING = 2,
    PHYSICAL_DISABLED = 3,
    PHYSICAL_LINK_UP = 5
};

enum {
    CAP_IS_SM = 0x2,
    CAP_TRAPS = 0x8,
    CAP_SL_MAPPING = 0x40,
    CAP_SYSTEM_GUID = 0x800,
    CAP_EXTENDED_SPEEDS = 0x4000,
    CAP_MASK2 = 0x8000,
    CAP_CHANGE_NOTICE = 0x400000,
    CAP_REREGISTER = 0x2000000,
    CAP_MULTICAST_TOP = 0x40000000,
};

/* What a Set stores as it is. */
static const struct {
    uint16_t offset;
    uint8_t width;
    bool end_port_only, zero_keeps;
} stored[] = {
    {PORTINFO_M_KEY, true, false},
    {PORTINFO_PREFIX, true, false},
    {PORTINFO_SM_LID, true, false},
    {208, 16, true, false}, /* M_KeyLeasePeriod */
    {PORTINFO_PROTECTION, true, false},
    {PORTINFO_SM_SL, true, false},
    {PORTINFO_M_KEY_VIOLATIONS, true, false},
    {PORTINFO_P_KEY_VIOLATIONS, true, false},
    {PORTINFO_Q_KEY_VIOLATIONS, true, false},
    {409, 7, true, false}, /* trap suppression, SubnetTimeout */
    {WIDTH_ENABLED, false, true},
    {SPEED_ENABLED, false, true},
    {EXTENDED_ENABLED, false, true},
    {EXTENDED2_ENABLED, false, true},
    {DOWN_DEFAULT, false, true},
    {NEIGHBOR_MTU, false, true},
    {PORTINFO_OPERATIONAL_VLS, false, true},
    {304, 8, false, false}, /* VLHighLimit */
    {328, 4, false, false}, /* InitTypeReply */
    {336, 8, false, false}, /* VLStallCount, HOQLife */
    {348, 4, false, false}, /* partition and raw packet filters */
    {424, 8, false, false}, /* error thresholds */
};

void sim_portinfo_init(struct sim_port *port)
{
    uint8_t *info = port->info;

    if (sim_is_end_port(port)) {
        wire_put(info, PORTINFO_PREFIX, UINT64_C(0xfe80) << 48);
        wire_put(info, 400, 8, SIM_GUIDS_PER_PORT);
        wire_put(info, 411, 5, 18); /* SubnetTimeout */
        wire_put(info, 419, 5, 16); /* RespTimeValue */
    }
    wire_put(info, WIDTH_ENABLED, 0xff);
    wire_put(info, SPEED_ENABLED, 0xf);
    wire_put(info, EXTENDED_ENABLED, 0x1f);
    wire_put(info, EXTENDED2_ENABLED, 0x7);
    wire_put(info, DOWN_DEFAULT, PHYSICAL_POLLING);
    wire_put(info, NEIGHBOR_MTU, MTU_4096);
    wire_put(info, 332, 4, MTU_4096);   /* MTUCap */
    wire_put(info, PORTINFO_VL_CAP, 3); /* four */
    wire_put(info, PORTINFO_OPERATIONAL_VLS, 3);
    wire_put(info, 312, 16, 0x0808); /* entries for VL arbitration, high and low */
}

uint32_t sim_port_capabilities(const struct sim_port *port)
{
    uint32_t mask = CAP_TRAPS | CAP_SL_MAPPING | CAP_SYSTEM_GUID | CAP_MASK2 | CAP_CHANGE_NOTICE;

    mask |= port->node->type == SIM_SWITCH ? CAP_MULTICAST_TOP : CAP_REREGISTER;
    if (port->node->top_speed >= SIM_FDR)
        mask |= CAP_EXTENDED_SPEEDS;
    if (port->is_sm || sim_manager_is_at(port))
        mask |= CAP_IS_SM;
    return mask;
}

static unsigned capabilities2(const struct sim_node *node)
{
    const unsigned port_info_extended_and_2x = 0x0012;

    return port_info_extended_and_2x | (node->top_speed >= SIM_HDR ? 0x0020U : 0) |
           (node->top_speed >= SIM_NDR ? 0x0400U : 0) | (node->top_speed >= SIM_XDR ? 0x1800U : 0);
}

unsigned sim_port_physical_state(const struct sim_port *port)
{
    if (port->disabled)
        return PHYSICAL_DISABLED;
    return port->state == SIM_DOWN ? PHYSICAL_POLLING : PHYSICAL_LINK_UP;
}

static void narrow(uint8_t *data, unsigned offset, unsigned width, unsigned supported)
{
    wire_put(data, offset, width, wire_get(data, offset, width) & supported);
}

static void read_rates(const struct sim_port *port, uint8_t *data)
{
    const struct sim_rate inner = {4, MAX(port->node->top_speed, SIM_SDR)};
    const struct sim_rate_codes active = sim_rate_active(port->number == 0 ? inner : port->rate);
    const struct sim_rate_codes supported = sim_rate_up_to(port->number == 0 ? inner : port->supported);

    wire_put(data, 240, 8, supported.width);
    wire_put(data, 248, 8, active.width);
    wire_put(data, 256, 4, supported.speed);
    wire_put(data, 280, 4, active.speed);
    wire_put(data, 449, 2, active.extended2);
    wire_put(data, 451, 2, supported.extended2);
    wire_put(data, 496, 4, active.extended);
    wire_put(data, 500, 4, supported.extended);
    narrow(data, WIDTH_ENABLED, supported.width);
    narrow(data, SPEED_ENABLED, supported.speed);
    narrow(data, EXTENDED_ENABLED, supported.extended);
    narrow(data, EXTENDED2_ENABLED, supported.extended2);
}

void sim_portinfo_read(const struct sim_port *port, uint8_t arrival_port, uint8_t *data)
{
    memcpy(data, port->info, sizeof port->info);
    if (sim_is_end_port(port)) {
        wire_put(data, LID, port->lid);
        wire_put(data, LMC, port->lmc);
        wire_put(data, 160, 32, sim_port_capabilities(port));
        wire_put(data, 480, 16, capabilities2(port->node));
    }
    wire_put(data, 224, 8, arrival_port);
    wire_put(data, STATE, port->state);
    wire_put(data, PHYSICAL_STATE, sim_port_physical_state(port));
    read_rates(port, data);
}

static bool may_enter(const struct sim_port *port, unsigned state)
{
    if (state == SIM_ARMED)
        return port->state == SIM_INIT || port->number == 0;
    if (state == SIM_ACTIVE)
        return port->state == SIM_ARMED || port->number == 0;
    return state <= SIM_DOWN;
}

static void change_state(struct sim_fabric *fabric, struct sim_port *port, unsigned state, unsigned physical)
{
    if (port->number != 0 && (state == SIM_DOWN || physical != 0)) {
        port->disabled = physical != 0 ? physical == PHYSICAL_DISABLED : port->disabled;
        sim_link_retrain(fabric, port);
    } else if (state > SIM_DOWN) {
        port->state = (uint8_t)state;
        sim_traffic_link_changed(fabric, port);
    }
}

enum sim_status sim_portinfo_write(struct sim_fabric *fabric, struct sim_port *port, const uint8_t *data)
{
    const bool is_end = sim_is_end_port(port);
    const unsigned state = (unsigned)wire_get(data, STATE);
    const unsigned physical = (unsigned)wire_get(data, PHYSICAL_STATE);

    if (port->refuses_sets || !may_enter(port, state) || physical > PHYSICAL_DISABLED ||
        (is_end && wire_get(data, LID) >= WIRE_LID_LIMIT))
        return STATUS_INVALID;
    for (unsigned i = 0; i < G_N_ELEMENTS(stored); i++) {
        const uint64_t value = wire_get(data, stored[i].offset, stored[i].width);

        if ((is_end || !stored[i].end_port_only) && (value != 0 || !stored[i].zero_keeps))
            wire_put(port->info, stored[i].offset, stored[i].width, value);
    }
    if (is_end) {
        port->lid = (uint16_t)wire_get(data, LID);
        port->lmc = (uint8_t)wire_get(data, LMC);
        port->reregisters += (uint32_t)wire_get(data, CLIENT_REREGISTER);
        sim_traffic_routes_changed(fabric);
    }
    if (port->number == 0 && !port->node->enhanced_port0 && port->lid != 0)
        port->state = SIM_ACTIVE; /* a base port 0 has no state for the manager to set */
    change_state(fabric, port, state, physical);
    return STATUS_OK;
}

void sim_portinfo_count_violation(struct sim_port *port, unsigned offset, unsigned width)
{
    wire_put(port->info, offset, width, MIN(wire_get(port->info, offset, width) + 1, wire_maximum(width)));
}
