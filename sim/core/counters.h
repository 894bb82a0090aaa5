/*
 * What ports count. The truth is a sum of meters, each a closed function of time, so nothing runs between
 * reads. A register is the truth less a baseline. Data is in 4-byte words.
 */
#pragma once

#include "sim/core/model.h"

#define SIM_VLS 16
#define SIM_ALL_VLS SIM_VLS

enum sim_counter {
    C_RCV_DATA,
    C_RCV_PKTS,
    C_XMIT_WAIT,
    C_CONG_DISCARDS,
    C_XMIT_TIME_CONG,
    C_PER_VL, /* those above also have a register for each VL */
    C_XMIT_DATA = C_PER_VL,
    C_XMIT_PKTS,
    C_UNICAST_XMIT,
    C_UNICAST_RCV,
    C_MULTICAST_XMIT,
    C_MULTICAST_RCV,
    C_SYMBOL_ERRORS,
    C_LINK_RECOVERY,
    C_LINK_DOWNED,
    C_RCV_ERRORS,
    C_REMOTE_PHYSICAL,
    C_RELAY_ERRORS,
    C_XMIT_DISCARDS,
    C_XMIT_CONSTRAINT,
    C_RCV_CONSTRAINT,
    C_LINK_INTEGRITY,
    C_EXCESSIVE_OVERRUNS,
    C_VL15_DROPPED,
    C_QP1_DROPPED,
    C_FEC_CORRECTED,
    C_FEC_UNCORRECTABLE,
    C_FEC_SYMBOLS,
    C_LOCAL_PHYSICAL,
    C_MALFORMED,
    C_BUFFER_OVERRUNS,
    C_DLID_MAPPING,
    C_VL_MAPPING,
    C_LOOPING,
    C_INACTIVE_DISCARDS,
    C_MTU_DISCARDS,
    C_LIFETIME_DISCARDS,
    C_HOQ_DISCARDS,
    C_COUNT
};

#define SIM_ALL_COUNTERS ((UINT64_C(1) << C_COUNT) - 1)

extern const char *const sim_counter_names[C_COUNT];

/* Bytes in a count of data; 1 for the other counters. */
static inline unsigned sim_counter_unit(enum sim_counter counter)
{
    return counter == C_XMIT_DATA || counter == C_RCV_DATA ? 4 : 1;
}

/* Sets of registers. Banks 0 to 15 are the VLs'. */
enum {
    BANK_NARROW = SIM_VLS,
    BANK_WIDE
};

/* Who drives a meter, so that each can stop its own. */
enum sim_cause {
    CAUSE_EVENTS,
    CAUSE_LINK,
    CAUSE_FLOWS
};

struct sim_pace {
    double per_second;
    double vary; /* the share of itself by which it wanders, up to 1 */
    uint32_t seed;
};

/* Traffic's unicast and multicast packets also count as packets. */
void sim_meter_speed_up(struct sim_port *port, enum sim_cause cause, enum sim_counter counter, unsigned vl,
                        struct sim_pace pace, usec_t now);
void sim_meters_stop(struct sim_port *port, enum sim_cause cause, usec_t now);

void sim_count(struct sim_port *port, enum sim_counter counter, unsigned vl, uint64_t events);
void sim_count_steadily(struct sim_port *port, enum sim_counter counter, unsigned vl, double per_second,
                        usec_t now);

void sim_truth(const struct sim_port *port, unsigned vl, usec_t now, uint64_t totals[C_COUNT]);

/* Not yet cut to any width. */
void sim_registers_read(const struct sim_port *port, unsigned bank, usec_t now, uint64_t values[C_COUNT]);

/* `counters` has a bit for each. */
void sim_registers_clear(struct sim_port *port, unsigned bank, uint64_t counters, usec_t now);
void sim_registers_clear_banks(struct sim_port *port, uint64_t counters, usec_t now);

/* Sets one VL's register, or both of the whole port's. */
void sim_registers_set(struct sim_port *port, enum sim_counter counter, unsigned vl, uint64_t value,
                       usec_t now);
