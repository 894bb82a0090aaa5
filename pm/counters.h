/* The one table of counters. It drives decoding, storage and metrics. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The order fixes PMIDs and stored columns: only append. */
enum counter {
    XMIT_BYTES,
    RCV_BYTES,
    XMIT_PKTS,
    RCV_PKTS,
    UNICAST_XMIT_PKTS,
    UNICAST_RCV_PKTS,
    MULTICAST_XMIT_PKTS,
    MULTICAST_RCV_PKTS,
    XMIT_WAIT,
    CONG_DISCARDS,
    RCV_FECN,
    RCV_BECN,
    XMIT_TIME_CONG,
    XMIT_WASTED_BW,
    XMIT_WAIT_DATA,
    RCV_BUBBLE,
    MARK_FECN,
    RCV_CONSTRAINT_ERRORS,
    RCV_SWITCH_RELAY_ERRORS,
    XMIT_DISCARDS,
    XMIT_CONSTRAINT_ERRORS,
    RCV_REMOTE_PHYSICAL_ERRORS,
    LOCAL_LINK_INTEGRITY_ERRORS,
    RCV_ERRORS,
    EXCESSIVE_BUFFER_OVERRUNS,
    FM_CONFIG_ERRORS,
    LINK_ERROR_RECOVERY,
    LINK_DOWNED,
    UNCORRECTABLE_ERRORS,
    SYMBOL_ERRORS,
    VL15_DROPPED,
    QP1_DROPPED,
    FEC_CORRECTED_BLOCKS,
    FEC_UNCORRECTABLE_BLOCKS,
    FEC_CORRECTED_SYMBOLS,
    LOCAL_PHYSICAL_ERRORS,
    MALFORMED_PACKETS,
    BUFFER_OVERRUNS,
    DLID_MAPPING_ERRORS,
    VL_MAPPING_ERRORS,
    LOOPING_ERRORS,
    INACTIVE_DISCARDS,
    NEIGHBOR_MTU_DISCARDS,
    SWITCH_LIFETIME_DISCARDS,
    HOQ_LIFETIME_DISCARDS,
    COUNTER_COUNT
};

/* A set of counters, one bit each. */
typedef uint64_t counter_mask;

_Static_assert(COUNTER_COUNT <= 64, "a counter_mask must hold every counter");

#define COUNTER_BIT(counter) ((counter_mask)1 << (counter))

/* What is read together. All but the first cost extra requests, and are off unless asked for. */
enum counter_set {
    SET_MAIN,
    SET_FEC,
    SET_DETAIL,
    SET_VL,
    SET_COUNT
};

enum counter_kind {
    KIND_BYTES,
    KIND_PACKETS,
    KIND_TICKS, /* time spent waiting, in the device's own unit */
    KIND_NOTICES,
    KIND_ERRORS,
};

/* InfiniBand's PerfMgt attributes, as layouts. */
enum layout {
    LAYOUT_NONE,
    LAYOUT_EXTENDED,
    LAYOUT_BASIC,
    LAYOUT_RCV_DETAILS,
    LAYOUT_DISCARD_DETAILS,
    LAYOUT_VL_WAIT,
    LAYOUT_VL_DATA,
    LAYOUT_VL_PACKETS,
    LAYOUT_VL_CONGESTION,
    LAYOUT_VL_TIME_CONG,
    LAYOUT_FEC_LANES,
    LAYOUT_FEC_TOTALS, /* the same attribute, while the link uses Reed-Solomon */
    LAYOUT_SAMPLES,    /* holds no counter, only the length of a tick */
    LAYOUT_COUNT
};

/* What a device says that it has. */
enum feature {
    HAS_EXTENDED = 1 << 0,    /* 64-bit data and packets */
    HAS_CAST_COUNTS = 1 << 1, /* and unicast and multicast */
    HAS_WIDE_ERRORS = 1 << 2, /* and all the rest: one request a port */
    HAS_XMIT_WAIT = 1 << 3,
    HAS_QP1_DROPPED = 1 << 4,
    HAS_FEC_TOTALS = 1 << 5,
    FEATURE_COMBINATIONS = 1 << 6,
};

/* Where a counter lies in a layout. In a per-VL layout this is VL 0, and the other VLs follow it. */
struct place {
    uint8_t layout;
    uint16_t offset; /* in bits */
    uint8_t width;   /* in bits */
    uint8_t select;  /* its bit in CounterSelect; from 16 up, in CounterSelect2 */
    uint8_t needs;   /* enum feature */
};

#define PLACES_PER_COUNTER 3

struct counter_info {
    const char *name;
    const char *summary;
    enum counter_kind kind;
    enum counter_set set; /* in which the whole port's value is read */
    /* Its bit in the PA's select masks, for ports and for VLs. 0 for none; VLs have only those with one. */
    uint8_t port_select, vl_select;
    struct place places[PLACES_PER_COUNTER]; /* the widest first */
};

extern const struct counter_info counters[COUNTER_COUNT];

struct layout_info {
    const char *name;
    uint16_t attribute;
    enum counter_set set;
    uint8_t vls; /* how many VLs it covers; 0 for the whole port */
    bool by_opcode;
    uint8_t lanes; /* each counter is that many in a row, to be added up; 0 for just one */
};

extern const struct layout_info layouts[LAYOUT_COUNT];

/* Traffic and waiting grow steadily, so their live totals are interpolated. */
static inline bool counter_flows(enum counter counter)
{
    return counters[counter].kind <= KIND_TICKS;
}

#define EVERY_COUNTER (COUNTER_BIT(COUNTER_COUNT) - 1)

/* From one of the PA's select masks, for ports or for VLs. The full mask also means the counters that have no
 * bit. */
counter_mask counters_selected(uint32_t mask, bool of_vls);

/* Those that are read in the set, and of that kind. */
counter_mask counters_of_kind(enum counter_set set, enum counter_kind kind);

/* Removes the lowest counter from a mask that is not empty, and returns it. */
static inline enum counter counter_take(counter_mask *mask)
{
    const enum counter counter = (enum counter)__builtin_ctzll(*mask);

    *mask &= *mask - 1;
    return counter;
}
