/* Link widths and speeds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum sim_speed {
    SIM_UNKNOWN_SPEED,
    SIM_SDR,
    SIM_DDR,
    SIM_QDR,
    SIM_FDR10,
    SIM_FDR,
    SIM_EDR,
    SIM_HDR,
    SIM_NDR,
    SIM_XDR,
    SIM_SPEEDS
};

struct sim_rate {
    uint8_t lanes;
    uint8_t speed; /* enum sim_speed */
};

#define SIM_DEFAULT_RATE ((struct sim_rate){4, SIM_HDR})

/* The bits that stand for a rate in PortInfo and in Mellanox's extension of it. */
struct sim_rate_codes {
    uint8_t width, speed, extended, extended2, mellanox;
};

bool sim_rate_parse(const char *text, struct sim_rate *rate);
const char *sim_speed_name(enum sim_speed speed);

/* Data bytes a second; 0 at an unknown speed. */
double sim_rate_capacity(struct sim_rate rate);

/* Gb/s as sysfs rounds them. */
unsigned sim_rate_nominal(struct sim_rate rate);

struct sim_rate_codes sim_rate_active(struct sim_rate rate);

/* This rate and all below it. */
struct sim_rate_codes sim_rate_up_to(struct sim_rate rate);
