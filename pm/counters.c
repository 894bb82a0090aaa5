#include "pm/counters.h"

#define BASIC(offset, width, select, needs)                                                                  \
    {                                                                                                        \
        LAYOUT_BASIC, offset, width, select, needs                                                           \
    }
#define EXTENDED(offset, select, needs)                                                                      \
    {                                                                                                        \
        LAYOUT_EXTENDED, offset, 64, select, needs                                                           \
    }
/* An error counter: 64 bits on modern devices, narrow on the others. */
#define EITHER(wide_offset, offset, width, select)                                                           \
    {                                                                                                        \
        EXTENDED(wide_offset, 16 + (select), HAS_WIDE_ERRORS), BASIC(offset, width, select, 0)               \
    }
#define DETAIL(layout, index)                                                                                \
    {                                                                                                        \
        {                                                                                                    \
            layout, 32 + 16 * (index), 16, index, 0                                                          \
        }                                                                                                    \
    }
#define PER_VL(layout, width)                                                                                \
    {                                                                                                        \
        layout, 32, width, 0, 0                                                                              \
    }

#define FEC_TOTAL(offset)                                                                                    \
    {                                                                                                        \
        LAYOUT_FEC_TOTALS, offset, 32, 0, HAS_FEC_TOTALS                                                     \
    }
#define FEC_LANES(offset)                                                                                    \
    {                                                                                                        \
        LAYOUT_FEC_LANES, offset, 32, 0, 0                                                                   \
    }

/* clang-format off */
const struct counter_info counters[COUNTER_COUNT] = {
    [XMIT_BYTES] = {"xmit_bytes", "bytes sent", KIND_BYTES, SET_MAIN, 31, 31,
        {EXTENDED(64, 0, HAS_EXTENDED), BASIC(192, 32, 12, 0)}},
    [RCV_BYTES] = {"rcv_bytes", "bytes received", KIND_BYTES, SET_MAIN, 30, 30,
        {EXTENDED(128, 1, HAS_EXTENDED), BASIC(224, 32, 13, 0), PER_VL(LAYOUT_VL_DATA, 32)}},
    [XMIT_PKTS] = {"xmit_pkts", "packets sent", KIND_PACKETS, SET_MAIN, 29, 29,
        {EXTENDED(192, 2, HAS_EXTENDED), BASIC(256, 32, 14, 0)}},
    [RCV_PKTS] = {"rcv_pkts", "packets received", KIND_PACKETS, SET_MAIN, 28, 28,
        {EXTENDED(256, 3, HAS_EXTENDED), BASIC(288, 32, 15, 0), PER_VL(LAYOUT_VL_PACKETS, 16)}},
    [UNICAST_XMIT_PKTS] = {"unicast_xmit_pkts", "unicast packets sent", KIND_PACKETS, SET_MAIN, 0, 0,
        {EXTENDED(320, 4, HAS_CAST_COUNTS)}},
    [UNICAST_RCV_PKTS] = {"unicast_rcv_pkts", "unicast packets received", KIND_PACKETS, SET_MAIN, 0, 0,
        {EXTENDED(384, 5, HAS_CAST_COUNTS)}},
    [MULTICAST_XMIT_PKTS] = {"multicast_xmit_pkts", "multicast packets sent", KIND_PACKETS, SET_MAIN, 27, 0,
        {EXTENDED(448, 6, HAS_CAST_COUNTS)}},
    [MULTICAST_RCV_PKTS] = {"multicast_rcv_pkts", "multicast packets received", KIND_PACKETS, SET_MAIN, 26, 0,
        {EXTENDED(512, 7, HAS_CAST_COUNTS)}},
    [XMIT_WAIT] = {"xmit_wait", "ticks with data to send and none sent", KIND_TICKS, SET_MAIN, 25, 25,
        {EXTENDED(1344, 28, HAS_WIDE_ERRORS | HAS_XMIT_WAIT), BASIC(320, 32, 16, HAS_XMIT_WAIT),
         PER_VL(LAYOUT_VL_WAIT, 16)}},
    [CONG_DISCARDS] = {"cong_discards", "packets discarded because of congestion", KIND_ERRORS, SET_MAIN, 24, 26,
        {PER_VL(LAYOUT_VL_CONGESTION, 16)}},
    [RCV_FECN] = {"rcv_fecn", "forward congestion notices received", KIND_NOTICES, SET_MAIN, 23, 24, {{0}}},
    [RCV_BECN] = {"rcv_becn", "backward congestion notices received", KIND_NOTICES, SET_MAIN, 22, 23, {{0}}},
    [XMIT_TIME_CONG] = {"xmit_time_cong", "ticks spent in a congested state", KIND_TICKS, SET_MAIN, 21, 22,
        {PER_VL(LAYOUT_VL_TIME_CONG, 32)}},
    [XMIT_WASTED_BW] = {"xmit_wasted_bw", "ticks lost while a packet waited for data on another VL", KIND_TICKS,
        SET_MAIN, 20, 21, {{0}}},
    [XMIT_WAIT_DATA] = {"xmit_wait_data", "ticks spent waiting for the rest of a packet", KIND_TICKS, SET_MAIN,
        19, 20, {{0}}},
    [RCV_BUBBLE] = {"rcv_bubble", "idle ticks within received packets", KIND_TICKS, SET_MAIN, 18, 19, {{0}}},
    [MARK_FECN] = {"mark_fecn", "packets marked with a forward congestion notice", KIND_NOTICES, SET_MAIN, 17, 18,
        {{0}}},
    [RCV_CONSTRAINT_ERRORS] = {"rcv_constraint_errors", "received packets dropped by a partition or raw filter",
        KIND_ERRORS, SET_MAIN, 16, 0, EITHER(1088, 136, 8, 8)},
    [RCV_SWITCH_RELAY_ERRORS] = {"rcv_switch_relay_errors", "received packets that could not be forwarded",
        KIND_ERRORS, SET_MAIN, 15, 0, EITHER(896, 96, 16, 5)},
    [XMIT_DISCARDS] = {"xmit_discards", "outbound packets dropped on a down or congested port", KIND_ERRORS,
        SET_MAIN, 14, 27, EITHER(960, 112, 16, 6)},
    [XMIT_CONSTRAINT_ERRORS] = {"xmit_constraint_errors", "outbound packets dropped by a partition or raw filter",
        KIND_ERRORS, SET_MAIN, 13, 0, EITHER(1024, 128, 8, 7)},
    [RCV_REMOTE_PHYSICAL_ERRORS] = {"rcv_remote_physical_errors", "received packets marked bad by an earlier hop",
        KIND_ERRORS, SET_MAIN, 12, 0, EITHER(832, 80, 16, 4)},
    [LOCAL_LINK_INTEGRITY_ERRORS] = {"local_link_integrity_errors", "bursts of physical errors over the threshold",
        KIND_ERRORS, SET_MAIN, 11, 0, EITHER(1152, 152, 4, 9)},
    [RCV_ERRORS] = {"rcv_errors", "packets received with errors", KIND_ERRORS, SET_MAIN, 10, 0,
        EITHER(768, 64, 16, 3)},
    [EXCESSIVE_BUFFER_OVERRUNS] = {"excessive_buffer_overruns", "runs of receive buffer overruns", KIND_ERRORS,
        SET_MAIN, 9, 0, EITHER(1216, 156, 4, 10)},
    [FM_CONFIG_ERRORS] = {"fm_config_errors", "packets at odds with the link's configuration", KIND_ERRORS,
        SET_MAIN, 8, 0, {{0}}},
    [LINK_ERROR_RECOVERY] = {"link_error_recovery", "times that the link retrained and stayed up", KIND_ERRORS,
        SET_MAIN, 7, 0, EITHER(640, 48, 8, 1)},
    [LINK_DOWNED] = {"link_downed", "times that the link went down", KIND_ERRORS, SET_MAIN, 6, 0,
        EITHER(704, 56, 8, 2)},
    [UNCORRECTABLE_ERRORS] = {"uncorrectable_errors", "internal errors that the device could not correct",
        KIND_ERRORS, SET_MAIN, 5, 0, {{0}}},
    [SYMBOL_ERRORS] = {"symbol_errors", "minor errors on the physical lanes", KIND_ERRORS, SET_MAIN, 0, 0,
        EITHER(576, 32, 16, 0)},
    [VL15_DROPPED] = {"vl15_dropped", "subnet management packets dropped for lack of buffers", KIND_ERRORS,
        SET_MAIN, 0, 0, EITHER(1280, 176, 16, 11)},
    [QP1_DROPPED] = {"qp1_dropped", "general management packets dropped for lack of buffers", KIND_ERRORS,
        SET_MAIN, 0, 0,
        {EXTENDED(1408, 29, HAS_WIDE_ERRORS | HAS_QP1_DROPPED), BASIC(160, 16, 17, HAS_QP1_DROPPED)}},
    [FEC_CORRECTED_BLOCKS] = {"fec_corrected_blocks", "blocks repaired by forward error correction", KIND_ERRORS,
        SET_FEC, 0, 0, {FEC_TOTAL(1120), FEC_LANES(352)}},
    [FEC_UNCORRECTABLE_BLOCKS] = {"fec_uncorrectable_blocks", "blocks beyond forward error correction",
        KIND_ERRORS, SET_FEC, 0, 0, {FEC_TOTAL(1152), FEC_LANES(736)}},
    [FEC_CORRECTED_SYMBOLS] = {"fec_corrected_symbols", "symbols repaired by Reed-Solomon error correction",
        KIND_ERRORS, SET_FEC, 0, 0, {FEC_TOTAL(1184)}},
    [LOCAL_PHYSICAL_ERRORS] = {"local_physical_errors", "packets received with a bad CRC or physical error",
        KIND_ERRORS, SET_DETAIL, 0, 0, DETAIL(LAYOUT_RCV_DETAILS, 0)},
    [MALFORMED_PACKETS] = {"malformed_packets", "packets received with a bad header or length", KIND_ERRORS,
        SET_DETAIL, 0, 0, DETAIL(LAYOUT_RCV_DETAILS, 1)},
    [BUFFER_OVERRUNS] = {"buffer_overruns", "packets dropped by a full receive buffer", KIND_ERRORS, SET_DETAIL,
        0, 0, DETAIL(LAYOUT_RCV_DETAILS, 2)},
    [DLID_MAPPING_ERRORS] = {"dlid_mapping_errors", "packets dropped for lack of a route", KIND_ERRORS, SET_DETAIL,
        0, 0, DETAIL(LAYOUT_RCV_DETAILS, 3)},
    [VL_MAPPING_ERRORS] = {"vl_mapping_errors", "packets dropped for lack of a VL", KIND_ERRORS, SET_DETAIL, 0, 0,
        DETAIL(LAYOUT_RCV_DETAILS, 4)},
    [LOOPING_ERRORS] = {"looping_errors", "packets dropped because they would leave by the port they entered",
        KIND_ERRORS, SET_DETAIL, 0, 0, DETAIL(LAYOUT_RCV_DETAILS, 5)},
    [INACTIVE_DISCARDS] = {"inactive_discards", "outbound packets dropped because the port was not active",
        KIND_ERRORS, SET_DETAIL, 0, 0, DETAIL(LAYOUT_DISCARD_DETAILS, 0)},
    [NEIGHBOR_MTU_DISCARDS] = {"neighbor_mtu_discards", "outbound packets dropped as too long for the neighbour",
        KIND_ERRORS, SET_DETAIL, 0, 0, DETAIL(LAYOUT_DISCARD_DETAILS, 1)},
    [SWITCH_LIFETIME_DISCARDS] = {"switch_lifetime_discards", "packets dropped after too long in the switch",
        KIND_ERRORS, SET_DETAIL, 0, 0, DETAIL(LAYOUT_DISCARD_DETAILS, 2)},
    [HOQ_LIFETIME_DISCARDS] = {"hoq_lifetime_discards", "packets dropped after too long at the head of a queue",
        KIND_ERRORS, SET_DETAIL, 0, 0, DETAIL(LAYOUT_DISCARD_DETAILS, 3)},
};
/* clang-format on */

const struct layout_info layouts[LAYOUT_COUNT] = {
    [LAYOUT_EXTENDED] = {"PortCountersExtended", 0x1d, .set = SET_MAIN},
    [LAYOUT_BASIC] = {"PortCounters", 0x12, .set = SET_MAIN},
    [LAYOUT_RCV_DETAILS] = {"PortRcvErrorDetails", 0x15, .set = SET_DETAIL},
    [LAYOUT_DISCARD_DETAILS] = {"PortXmitDiscardDetails", 0x16, .set = SET_DETAIL},
    [LAYOUT_VL_WAIT] = {"PortVLXmitWaitCounters", 0x1c, SET_VL, .vls = 16},
    [LAYOUT_VL_DATA] = {"PortVLOpData", 0x1a, SET_VL, .vls = 16, .by_opcode = true},
    [LAYOUT_VL_PACKETS] = {"PortVLOpPackets", 0x19, SET_VL, .vls = 16, .by_opcode = true},
    [LAYOUT_VL_CONGESTION] = {"SwPortVLCongestion", 0x30, SET_VL, .vls = 16},
    [LAYOUT_VL_TIME_CONG] = {"PortVLXmitTimeCong", 0x35, SET_VL, .vls = 15},
    [LAYOUT_FEC_LANES] = {"PortExtendedSpeedsCounters", 0x1f, SET_FEC, .lanes = 12},
    [LAYOUT_FEC_TOTALS] = {"PortExtendedSpeedsCounters", 0x1f, .set = SET_FEC},
    [LAYOUT_SAMPLES] = {"PortSamplesControl", 0x10, .set = SET_MAIN},
};

counter_mask counters_of_kind(enum counter_set set, enum counter_kind kind)
{
    counter_mask mask = 0;

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (counters[counter].set == set && counters[counter].kind == kind)
            mask |= COUNTER_BIT(counter);
    return mask;
}

counter_mask counters_selected(uint32_t mask, bool of_vls)
{
    counter_mask chosen = 0;
    bool full = true;

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const uint8_t bit = of_vls ? counters[counter].vl_select : counters[counter].port_select;

        if (bit != 0 && (mask >> bit & 1) != 0)
            chosen |= COUNTER_BIT(counter);
        else if (bit != 0)
            full = false;
    }
    return full ? EVERY_COUNTER : chosen;
}
