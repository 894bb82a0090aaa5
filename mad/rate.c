#include "mad/rate.h"

#include <glib.h>

enum speed_field {
    FIELD_NONE,
    FIELD_BASE,
    FIELD_EXTENDED,
    FIELD_EXTENDED2
};

static const struct {
    const char *name;
    double lane_gigabits; /* of data */
    enum speed_field field;
    uint8_t code;
} speeds[] = {
    [SPEED_UNKNOWN] = {"unknown", 0, FIELD_NONE, 0},
    [SPEED_SDR] = {"SDR", 2, FIELD_BASE, 1},
    [SPEED_DDR] = {"DDR", 4, FIELD_BASE, 2},
    [SPEED_QDR] = {"QDR", 8, FIELD_BASE, 4},
    [SPEED_FDR10] = {"FDR10", 10, FIELD_NONE, 0},
    [SPEED_FDR] = {"FDR", 14.0625 * 64 / 66, FIELD_EXTENDED, 1},
    [SPEED_EDR] = {"EDR", 25, FIELD_EXTENDED, 2},
    [SPEED_HDR] = {"HDR", 50, FIELD_EXTENDED, 4},
    [SPEED_NDR] = {"NDR", 100, FIELD_EXTENDED, 8},
    [SPEED_XDR] = {"XDR", 200, FIELD_EXTENDED2, 1},
};

static enum link_speed speed_of(enum speed_field field, uint8_t code)
{
    for (enum link_speed speed = 0; speed < G_N_ELEMENTS(speeds); speed++)
        if (speeds[speed].field == field && speeds[speed].code == code)
            return speed;
    return SPEED_UNKNOWN;
}

enum link_speed rate_speed(const struct port_info *port, const struct port_info *holder, bool fdr10)
{
    const bool extended = (holder->capabilities & PORT_CAP_EXTENDED_SPEEDS) != 0;
    const bool extended2 = extended && (holder->capabilities & PORT_CAP_MASK2) != 0 &&
                           (holder->capabilities2 & PORT_CAP2_EXTENDED_SPEEDS2) != 0;

    if (extended2 && port->extended_speed2 != 0)
        return speed_of(FIELD_EXTENDED2, port->extended_speed2);
    if (extended && port->extended_speed != 0)
        return speed_of(FIELD_EXTENDED, port->extended_speed);
    return fdr10 ? SPEED_FDR10 : speed_of(FIELD_BASE, port->speed);
}

uint8_t rate_lanes(const struct port_info *port)
{
    static const uint8_t lanes[] = {[1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2};

    return port->width < G_N_ELEMENTS(lanes) ? lanes[port->width] : 0;
}

uint64_t rate_capacity(enum link_speed speed, unsigned lanes)
{
    return (uint64_t)(speeds[speed].lane_gigabits * 1e9 * lanes / 8);
}

const char *rate_speed_name(enum link_speed speed)
{
    return speeds[speed].name;
}
