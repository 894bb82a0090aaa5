#include "sim/core/rates.h"

#include <glib.h>

static const struct {
    const char *name;
    double data, nominal; /* Gb/s on one lane */
    struct sim_rate_codes codes;
} speeds[SIM_SPEEDS] = {
    [SIM_UNKNOWN_SPEED] = {"UNKNOWN", 0, 0, {.speed = 8}},
    [SIM_SDR] = {"SDR", 2, 2.5, {.speed = 1}},
    [SIM_DDR] = {"DDR", 4, 5, {.speed = 2}},
    [SIM_QDR] = {"QDR", 8, 10, {.speed = 4}},
    [SIM_FDR10] = {"FDR10", 10, 10, {.speed = 4, .mellanox = 1}},
    [SIM_FDR] = {"FDR", 14.0625 * 64 / 66, 14, {.speed = 4, .extended = 1}},
    [SIM_EDR] = {"EDR", 25, 25, {.speed = 4, .extended = 2}},
    [SIM_HDR] = {"HDR", 50, 50, {.speed = 4, .extended = 4}},
    [SIM_NDR] = {"NDR", 100, 100, {.speed = 4, .extended = 8}},
    [SIM_XDR] = {"XDR", 200, 200, {.speed = 4, .extended2 = 1}},
};

static const uint8_t width_codes[] = {[1] = 1, [2] = 16, [4] = 2, [8] = 4, [12] = 8};

bool sim_rate_parse(const char *text, struct sim_rate *rate)
{
    char *end = NULL;
    const uint64_t lanes = g_ascii_strtoull(text, &end, 10);

    if (lanes >= G_N_ELEMENTS(width_codes) || width_codes[lanes] == 0 || g_ascii_tolower(*end) != 'x')
        return false;
    for (unsigned speed = 0; speed < SIM_SPEEDS; speed++) {
        if (g_ascii_strcasecmp(end + 1, speeds[speed].name) == 0) {
            *rate = (struct sim_rate){(uint8_t)lanes, (uint8_t)speed};
            return true;
        }
    }
    return false;
}

const char *sim_speed_name(enum sim_speed speed)
{
    return speeds[speed].name;
}

double sim_rate_capacity(struct sim_rate rate)
{
    return speeds[rate.speed].data * rate.lanes * 1e9 / 8;
}

unsigned sim_rate_nominal(struct sim_rate rate)
{
    return (unsigned)(speeds[rate.speed].nominal * rate.lanes);
}

struct sim_rate_codes sim_rate_active(struct sim_rate rate)
{
    struct sim_rate_codes codes = speeds[rate.speed].codes;

    codes.width = width_codes[rate.lanes];
    return codes;
}

struct sim_rate_codes sim_rate_up_to(struct sim_rate rate)
{
    struct sim_rate_codes all = sim_rate_active(rate);

    for (unsigned lanes = 1; lanes < rate.lanes; lanes++)
        if (lanes != 2 || rate.speed >= SIM_HDR)
            all.width |= width_codes[lanes];
    for (unsigned speed = SIM_SDR; speed < rate.speed; speed++) {
        all.speed |= speeds[speed].codes.speed;
        all.extended |= speeds[speed].codes.extended;
        all.mellanox |= speeds[speed].codes.mellanox;
    }
    return all;
}
