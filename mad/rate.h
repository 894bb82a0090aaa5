/* Link widths and speeds. */
#pragma once

#include "mad/smp.h"

enum link_speed {
    SPEED_UNKNOWN,
    SPEED_SDR,
    SPEED_DDR,
    SPEED_QDR,
    SPEED_FDR10,
    SPEED_FDR,
    SPEED_EDR,
    SPEED_HDR,
    SPEED_NDR,
    SPEED_XDR,
};

/* `holder` carries the capability masks: port 0 on a switch, otherwise the port itself. */
enum link_speed rate_speed(const struct port_info *port, const struct port_info *holder, bool fdr10);

/* 0 if the width code is unknown. */
uint8_t rate_lanes(const struct port_info *port);

/* Data bytes a second in one direction, after line coding. 0 if unknown. */
uint64_t rate_capacity(enum link_speed speed, unsigned lanes);

const char *rate_speed_name(enum link_speed speed);
