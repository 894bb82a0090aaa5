#include "sim/core/counters.h"

#include <math.h>

/* Rates are in millionths a second and time in microseconds, so their products are exact. */
#define RATE_SCALE 1e6
#define AMOUNT_SCALE INT64_C(1000000000000)
#define NOISE_BITS 20

__extension__ typedef __int128 amount_t;

/* Reads (offset + rate * time + wobble * noise(time)) / AMOUNT_SCALE. */
struct sim_meter {
    amount_t offset;
    int64_t rate, wobble;
    uint32_t seed;
    uint8_t cause, counter, vl;
};

struct sim_baselines {
    uint64_t whole[2][C_COUNT];
    uint64_t by_vl[SIM_VLS][C_PER_VL];
};

const char *const sim_counter_names[C_COUNT] = {
    [C_RCV_DATA] = "rcv_bytes",
    [C_RCV_PKTS] = "rcv_pkts",
    [C_XMIT_WAIT] = "xmit_wait",
    [C_CONG_DISCARDS] = "cong_discards",
    [C_XMIT_TIME_CONG] = "xmit_time_cong",
    [C_XMIT_DATA] = "xmit_bytes",
    [C_XMIT_PKTS] = "xmit_pkts",
    [C_UNICAST_XMIT] = "unicast_xmit_pkts",
    [C_UNICAST_RCV] = "unicast_rcv_pkts",
    [C_MULTICAST_XMIT] = "multicast_xmit_pkts",
    [C_MULTICAST_RCV] = "multicast_rcv_pkts",
    [C_SYMBOL_ERRORS] = "symbol_errors",
    [C_LINK_RECOVERY] = "link_error_recovery",
    [C_LINK_DOWNED] = "link_downed",
    [C_RCV_ERRORS] = "rcv_errors",
    [C_REMOTE_PHYSICAL] = "rcv_remote_physical_errors",
    [C_RELAY_ERRORS] = "rcv_switch_relay_errors",
    [C_XMIT_DISCARDS] = "xmit_discards",
    [C_XMIT_CONSTRAINT] = "xmit_constraint_errors",
    [C_RCV_CONSTRAINT] = "rcv_constraint_errors",
    [C_LINK_INTEGRITY] = "local_link_integrity_errors",
    [C_EXCESSIVE_OVERRUNS] = "excessive_buffer_overruns",
    [C_VL15_DROPPED] = "vl15_dropped",
    [C_QP1_DROPPED] = "qp1_dropped",
    [C_FEC_CORRECTED] = "fec_corrected_blocks",
    [C_FEC_UNCORRECTABLE] = "fec_uncorrectable_blocks",
    [C_FEC_SYMBOLS] = "fec_corrected_symbols",
    [C_LOCAL_PHYSICAL] = "local_physical_errors",
    [C_MALFORMED] = "malformed_packets",
    [C_BUFFER_OVERRUNS] = "buffer_overruns",
    [C_DLID_MAPPING] = "dlid_mapping_errors",
    [C_VL_MAPPING] = "vl_mapping_errors",
    [C_LOOPING] = "looping_errors",
    [C_INACTIVE_DISCARDS] = "inactive_discards",
    [C_MTU_DISCARDS] = "neighbor_mtu_discards",
    [C_LIFETIME_DISCARDS] = "switch_lifetime_discards",
    [C_HOQ_DISCARDS] = "hoq_lifetime_discards",
};

/* Straight lines between random heights, one each period. */
static inline int64_t zigzag(uint32_t seed, usec_t time, usec_t period)
{
    const uint64_t step = ((uint64_t)seed << 32) + (uint64_t)(time / period + period);
    const int64_t from = (int64_t)(sim_hash(step) >> (64 - NOISE_BITS));
    const int64_t to = (int64_t)(sim_hash(step + 1) >> (64 - NOISE_BITS));

    return from * period + (to - from) * (time % period);
}

/* Never changes faster than time does, so a meter whose wobble is within its rate never falls. */
static int64_t noise(uint32_t seed, usec_t time)
{
    return (zigzag(seed, time, USEC_PER_SEC) + zigzag(seed, time, 17 * USEC_PER_SEC)) >> (NOISE_BITS + 1);
}

static amount_t moving_part(const struct sim_meter *meter, usec_t now)
{
    const amount_t steady = (amount_t)meter->rate * now;

    return meter->wobble == 0 ? steady : steady + (amount_t)meter->wobble * noise(meter->seed, now);
}

static void retune(struct sim_meter *meter, int64_t rate, int64_t wobble, uint32_t seed, usec_t now)
{
    meter->offset += moving_part(meter, now);
    meter->rate = rate;
    meter->wobble = wobble;
    meter->seed = seed;
    meter->offset -= moving_part(meter, now);
}

static struct sim_meter *meter_of(struct sim_port *port, enum sim_cause cause, enum sim_counter counter,
                                  unsigned vl)
{
    for (unsigned i = 0; i < port->meter_count; i++)
        if (port->meters[i].cause == cause && port->meters[i].counter == counter && port->meters[i].vl == vl)
            return &port->meters[i];
    port->meters = g_renew(struct sim_meter, port->meters, port->meter_count + 1U);
    port->meters[port->meter_count] =
        (struct sim_meter){.cause = (uint8_t)cause, .counter = (uint8_t)counter, .vl = (uint8_t)vl};
    return &port->meters[port->meter_count++];
}

void sim_meter_speed_up(struct sim_port *port, enum sim_cause cause, enum sim_counter counter, unsigned vl,
                        struct sim_pace pace, usec_t now)
{
    if (pace.per_second <= 0)
        return;

    struct sim_meter *meter = meter_of(port, cause, counter, vl);
    const int64_t more = llround(pace.per_second * RATE_SCALE);

    retune(meter, meter->rate + MIN(more, INT64_MAX - meter->rate),
           meter->wobble + (int64_t)((double)more * pace.vary), pace.vary > 0 ? pace.seed : meter->seed, now);
}

void sim_meters_stop(struct sim_port *port, enum sim_cause cause, usec_t now)
{
    for (unsigned i = 0; i < port->meter_count; i++)
        if (port->meters[i].cause == cause)
            retune(&port->meters[i], 0, 0, 0, now);
}

void sim_count(struct sim_port *port, enum sim_counter counter, unsigned vl, uint64_t events)
{
    meter_of(port, CAUSE_EVENTS, counter, vl)->offset += (amount_t)events * AMOUNT_SCALE;
}

void sim_count_steadily(struct sim_port *port, enum sim_counter counter, unsigned vl, double per_second,
                        usec_t now)
{
    retune(meter_of(port, CAUSE_EVENTS, counter, vl), llround(per_second * RATE_SCALE), 0, 0, now);
}

void sim_truth(const struct sim_port *port, unsigned vl, usec_t now, uint64_t totals[C_COUNT])
{
    memset(totals, 0, C_COUNT * sizeof *totals);
    if (vl == SIM_ALL_VLS || vl == 0) {
        totals[C_XMIT_DATA] = port->mads_sent * WIRE_WORDS;
        totals[C_RCV_DATA] = port->mads_received * WIRE_WORDS;
        totals[C_XMIT_PKTS] = totals[C_UNICAST_XMIT] = port->mads_sent;
        totals[C_RCV_PKTS] = totals[C_UNICAST_RCV] = port->mads_received;
    }
    for (unsigned i = 0; i < port->meter_count; i++) {
        const struct sim_meter *meter = &port->meters[i];

        if (vl != SIM_ALL_VLS && meter->vl != vl)
            continue;

        const uint64_t value = (uint64_t)((meter->offset + moving_part(meter, now)) / AMOUNT_SCALE);

        totals[meter->counter] += value;
        if (meter->cause == CAUSE_EVENTS)
            continue;
        if (meter->counter == C_UNICAST_XMIT || meter->counter == C_MULTICAST_XMIT)
            totals[C_XMIT_PKTS] += value;
        if (meter->counter == C_UNICAST_RCV || meter->counter == C_MULTICAST_RCV)
            totals[C_RCV_PKTS] += value;
    }
}

static unsigned bank_size(unsigned bank)
{
    return bank < SIM_VLS ? C_PER_VL : C_COUNT;
}

static uint64_t *bank_baselines(struct sim_baselines *baselines, unsigned bank)
{
    return bank < SIM_VLS ? baselines->by_vl[bank] : baselines->whole[bank - BANK_NARROW];
}

void sim_registers_read(const struct sim_port *port, unsigned bank, usec_t now, uint64_t values[C_COUNT])
{
    sim_truth(port, MIN(bank, SIM_ALL_VLS), now, values);
    if (port->baselines != NULL)
        for (unsigned counter = 0; counter < bank_size(bank); counter++)
            values[counter] -= bank_baselines(port->baselines, bank)[counter];
}

static void rebase(struct sim_port *port, unsigned bank, uint64_t counters, uint64_t value, usec_t now)
{
    uint64_t totals[C_COUNT];

    if (port->baselines == NULL)
        port->baselines = g_new0(struct sim_baselines, 1);
    sim_truth(port, MIN(bank, SIM_ALL_VLS), now, totals);
    for (unsigned counter = 0; counter < bank_size(bank); counter++)
        if (counters >> counter & 1)
            bank_baselines(port->baselines, bank)[counter] = totals[counter] - value;
}

void sim_registers_clear(struct sim_port *port, unsigned bank, uint64_t counters, usec_t now)
{
    rebase(port, bank, counters, 0, now);
}

void sim_registers_clear_banks(struct sim_port *port, uint64_t counters, usec_t now)
{
    for (unsigned bank = 0; bank <= BANK_WIDE; bank++)
        sim_registers_clear(port, bank, counters, now);
}

void sim_registers_set(struct sim_port *port, enum sim_counter counter, unsigned vl, uint64_t value,
                       usec_t now)
{
    const unsigned first = vl == SIM_ALL_VLS ? BANK_NARROW : vl;
    const unsigned last = vl == SIM_ALL_VLS ? BANK_WIDE : vl;
    uint64_t lowest = value;

    for (unsigned bank = first; bank <= last; bank++) {
        uint64_t values[C_COUNT];

        sim_registers_read(port, bank, now, values);
        lowest = MIN(lowest, values[counter]);
    }
    sim_count(port, counter, vl == SIM_ALL_VLS ? 0 : vl, value - lowest);
    for (unsigned bank = first; bank <= last; bank++)
        rebase(port, bank, UINT64_C(1) << counter, value, now);
}
