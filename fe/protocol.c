#include "fe/protocol.h"

/* In these macros T is the struct whose fields are being listed. */
#define FIELD(how, where, bytes, items, name, ...)                                                           \
    {                                                                                                        \
        .kind = (how), .at = (where), .size = (bytes), .count = (items), .member = offsetof(struct T, name), \
        __VA_ARGS__                                                                                          \
    }
#define WHOLES(at, size, count, name) FIELD(FIELD_WHOLE, at, size, count, name, .unit = 1)
#define WHOLE(at, size, name) WHOLES(at, size, 1, name)
#define UNITS(at, size, name, of) FIELD(FIELD_WHOLE, at, size, 1, name, .unit = (of))
#define BITS(at, from, width, name)                                                                          \
    FIELD(FIELD_WHOLE, at, 1, 1, name, .unit = 1, .shift = (from), .bits = (width))
#define SCALED(at, size, name, of) FIELD(FIELD_SCALED, at, size, 1, name, .unit = (of))
#define SECONDS(at, name) FIELD(FIELD_SPAN, at, 4, 1, name, .unit = MEGA)
#define DOUBLES(at, count, name) FIELD(FIELD_DOUBLE, at, 8, count, name, )
#define RATE(at, name) FIELD(FIELD_RATE, at, 1, 1, name, )
#define TEXT(at, name) FIELD(FIELD_TEXT, at, sizeof((struct T *)NULL)->name - 1, 1, name, )
#define PARTS(at, size, count, name, of) FIELD(FIELD_RECORD, at, size, count, name, .record = &(of))
#define IMAGE(at) PARTS(at, 16, 1, image, image)
#define COUNT(at, counter) WHOLE(at, 8, counts[counter])
#define RECORD(name, bytes, extended_bytes, ...)                                                             \
    static const struct field name##_fields[] = {__VA_ARGS__};                                               \
    static const struct record name = {sizeof(struct T), bytes, extended_bytes, G_N_ELEMENTS(name##_fields), \
                                       name##_fields}

#define FLIT 8
#define MEGA 1e6
#define KILO 1e3
#define PER_MILLE 0.1

#define T pa_image
RECORD(image, 16, 0, WHOLE(0, 8, number), FIELD(FIELD_SIGNED, 8, 4, 1, offset, ), WHOLE(12, 4, time));
#undef T

#define T pa_class_info
RECORD(class_info, 80, 0, WHOLE(0, 1, base_version), WHOLE(1, 1, class_version), WHOLE(2, 2, capabilities),
       WHOLE(4, 3, capabilities2), BITS(7, 0, 5, response_time), WHOLE(40, 8, extension_mark));
#undef T

#define T pa_name
RECORD(bare_name, 64, 0, TEXT(0, name));
RECORD(group_name, 80, 0, TEXT(0, name), IMAGE(64));
RECORD(vf_name, 88, 0, TEXT(0, name), IMAGE(72));
#undef T

#define T pa_member
RECORD(member, 96, 0, IMAGE(0), WHOLE(16, 8, place.guid), TEXT(24, place.description),
       WHOLE(88, 4, place.lid), WHOLE(92, 1, place.port));
#undef T

#define T pa_load
RECORD(load, 88, 0, SCALED(0, 8, bytes.total, MEGA), SCALED(8, 8, packets.total, KILO),
       SCALED(16, 4, bytes.mean, MEGA), SCALED(20, 4, bytes.min, MEGA), SCALED(24, 4, bytes.max, MEGA),
       WHOLE(28, 4, band_count), WHOLES(32, 4, LOAD_BANDS, bands), SCALED(72, 4, packets.mean, KILO),
       SCALED(76, 4, packets.min, KILO), SCALED(80, 4, packets.max, KILO), WHOLE(84, 2, silent),
       WHOLE(86, 2, unplaced));
RECORD(exact_load, 72, 0, DOUBLES(0, 4, bytes), DOUBLES(32, 4, packets), WHOLE(64, 8, silent));
#undef T

#define T pa_band
RECORD(band, 24, 0, WHOLES(0, 4, CATEGORY_COUNT, ports));
#undef T

#define T pa_health
RECORD(health, 160, 0, FIELD(FIELD_SCORE, 0, 4, CATEGORY_COUNT, max, .unit = 1),
       SCALED(24, 2, max_utilization, PER_MILLE), SCALED(26, 2, max_discards, PER_MILLE),
       PARTS(40, 24, SCORE_BANDS, bands, band));
RECORD(exact_health, 88, 0, DOUBLES(0, CATEGORY_COUNT, max), DOUBLES(48, 1, max_utilization),
       DOUBLES(56, 1, max_discards), WHOLE(64, 8, min_capacity), WHOLE(72, 8, max_capacity),
       WHOLE(80, 8, full_rate));
#undef T

#define T pa_group_info
RECORD(group_info, 688, 1080, TEXT(0, name), IMAGE(64), WHOLES(80, 4, SIDE_COUNT, ports),
       PARTS(88, 88, FLOW_COUNT, load, load), PARTS(352, 160, SIDE_COUNT, health, health),
       RATE(672, health[0].max_capacity), RATE(673, health[0].min_capacity),
       RATE(674, health[1].max_capacity), RATE(675, health[1].min_capacity),
       UNITS(676, 4, health[0].full_rate, MEGA), UNITS(680, 4, health[1].full_rate, MEGA),
       PARTS(688, 72, FLOW_COUNT, load, exact_load), PARTS(904, 88, SIDE_COUNT, health, exact_health));
RECORD(vf_info, 352, 512, TEXT(0, name), IMAGE(72), WHOLE(88, 4, ports), PARTS(92, 88, 1, load, load),
       PARTS(180, 160, 1, health, health), RATE(340, health[0].max_capacity),
       RATE(341, health[0].min_capacity), UNITS(342, 4, health[0].full_rate, MEGA),
       PARTS(352, 72, 1, load, exact_load), PARTS(424, 88, 1, health, exact_health));
#undef T

#define T pa_counters
#define COUNTERS_KEY WHOLE(0, 4, lid), WHOLE(4, 1, port), WHOLE(8, 4, flags)
#define TRAFFIC(at)                                                                                          \
    UNITS(at, 8, counts[XMIT_BYTES], FLIT), UNITS((at) + 8, 8, counts[RCV_BYTES], FLIT),                     \
        COUNT((at) + 16, XMIT_PKTS), COUNT((at) + 24, RCV_PKTS)
#define CONGESTION(at)                                                                                       \
    COUNT(at, CONG_DISCARDS), COUNT((at) + 8, XMIT_WAIT),                                                    \
        WHOLES((at) + 16, 8, MARK_FECN - RCV_FECN + 1, counts[RCV_FECN])
/* Room for all that a counter_mask can hold, so that new counters change no size. */
#define EXACT_COUNTERS_SIZE (136 + 64 * 8)
#define EXACT_COUNTERS(at)                                                                                   \
    WHOLE(at, 8, known), WHOLE((at) + 8, 8, saturated), WHOLE((at) + 16, 8, read_at),                        \
        WHOLE((at) + 24, 8, duration), WHOLE((at) + 32, 8, capacity), TEXT((at) + 40, name),                 \
        WHOLES((at) + 136, 8, COUNTER_COUNT, counts)
RECORD(port_counters, 248, 248 + EXACT_COUNTERS_SIZE, COUNTERS_KEY, IMAGE(24), TRAFFIC(40),
       COUNT(72, MULTICAST_XMIT_PKTS), COUNT(80, MULTICAST_RCV_PKTS), COUNT(88, LOCAL_LINK_INTEGRITY_ERRORS),
       COUNT(96, FM_CONFIG_ERRORS), COUNT(104, RCV_ERRORS), COUNT(112, EXCESSIVE_BUFFER_OVERRUNS),
       COUNT(120, RCV_CONSTRAINT_ERRORS), COUNT(128, RCV_SWITCH_RELAY_ERRORS), COUNT(136, XMIT_DISCARDS),
       COUNT(144, XMIT_CONSTRAINT_ERRORS), COUNT(152, RCV_REMOTE_PHYSICAL_ERRORS), CONGESTION(160),
       WHOLE(232, 4, counts[LINK_ERROR_RECOVERY]), WHOLE(236, 4, counts[LINK_DOWNED]),
       WHOLE(240, 1, counts[UNCORRECTABLE_ERRORS]), BITS(241, 4, 4, lanes_down), BITS(241, 0, 3, quality),
       EXACT_COUNTERS(248));
/* Intel's programs swap only 16 bits of a virtual fabric's discards, so no more can be read. */
RECORD(vf_counters, 224, 224 + EXACT_COUNTERS_SIZE, COUNTERS_KEY, TEXT(24, vf), IMAGE(96), TRAFFIC(112),
       WHOLE(144, 2, counts[XMIT_DISCARDS]), CONGESTION(152), EXACT_COUNTERS(224));
#undef T

#define T pa_clear
RECORD(clear_port, 20, 0, WHOLE(0, 4, lid), WHOLE(4, 1, port), WHOLE(16, 4, select));
RECORD(clear_all, 4, 0, WHOLE(0, 4, select));
RECORD(clear_vf, 96, 0, WHOLE(0, 4, lid), WHOLE(4, 1, port), TEXT(16, vf), WHOLE(88, 4, select));
#undef T

#define T pa_config
RECORD(config, 104, 184, SECONDS(0, interval), WHOLE(4, 4, max_clients), WHOLE(8, 4, images),
       WHOLE(12, 4, max_holds), SECONDS(16, lease), WHOLE(20, 4, flags),
       WHOLES(24, 1, WEIGHT_STALL, congestion), WHOLES(32, 4, CATEGORY_COUNT, thresholds),
       WHOLES(56, 1, WEIGHT_SYMBOL_ERRORS, integrity), WHOLE(72, 8, memory), WHOLE(80, 4, attempts),
       UNITS(84, 4, timeout, KILO), UNITS(88, 4, min_timeout, KILO), WHOLE(92, 4, window),
       WHOLE(96, 4, device_window), WHOLE(100, 1, error_clear), WHOLE(104, 8, interval),
       WHOLES(112, 4, CONGESTION_WEIGHT_COUNT, congestion),
       WHOLES(144, 4, INTEGRITY_WEIGHT_COUNT, integrity));
#undef T

#define T pa_move
RECORD(move, 32, 0, PARTS(0, 16, 1, from, image), PARTS(16, 16, 1, to, image));
#undef T

#define T pa_manager
RECORD(manager, 80, 0, WHOLE(0, 4, place.lid), BITS(4, 4, 4, priority), BITS(4, 0, 4, state),
       WHOLE(5, 1, place.port), WHOLE(8, 8, place.guid), TEXT(16, place.description));
#undef T

#define T pa_image_info
RECORD(image_info, 232, 336, IMAGE(0), UNITS(16, 8, started, MEGA), WHOLE(24, 4, duration),
       WHOLE(28, 2, adapter_ports), WHOLE(34, 2, switches), WHOLE(36, 4, switch_ports), WHOLE(40, 4, links),
       WHOLE(44, 4, manager_count), WHOLE(48, 4, silent_nodes), WHOLE(52, 4, silent_ports),
       WHOLE(56, 4, skipped_nodes), WHOLE(60, 4, skipped_ports), WHOLE(64, 4, cleared_ports),
       SECONDS(68, interval), PARTS(72, 80, 2, managers, manager), WHOLE(232, 8, started),
       WHOLE(240, 8, interval), WHOLE(248, 8, adapter_ports), WHOLE(256, 8, switches), WHOLE(264, 8, number),
       TEXT(272, subnet));
#undef T

#define T pa_test
RECORD(test, 16, 0, WHOLE(0, 4, selector), WHOLE(4, 1, comparison), WHOLE(8, 8, operand));
#undef T

#define T pa_focus_request
#define ONE_SELECTOR(at)                                                                                     \
    TEXT(0, name), IMAGE(at), WHOLE((at) + 16, 4, tests[0].selector), WHOLE((at) + 20, 4, start),            \
        WHOLE((at) + 24, 4, count)
RECORD(focus_request, 92, 0, ONE_SELECTOR(64));
RECORD(vf_focus_request, 100, 0, ONE_SELECTOR(72));
RECORD(tests_request, 224, 0, TEXT(0, name), IMAGE(64), WHOLE(80, 4, start), WHOLE(84, 4, count),
       PARTS(88, 16, MAX_TESTS, tests, test), WHOLE(216, 1, join));
#undef T

#define T pa_focus
#define FOCUS_END(at, end, n)                                                                                \
    WHOLE(at, 4, ends[end].place.lid), WHOLE((at) + 4, 1, ends[end].place.port),                             \
        WHOLES((at) + 8, 8, n, ends[end].values), WHOLE((at) + 8 + 8 * (n), 8, ends[end].place.guid),        \
        TEXT((at) + 16 + 8 * (n), ends[end].place.description)
#define FOCUS(n)                                                                                             \
    IMAGE(0), RATE(21, capacity), WHOLE(22, 1, mtu), BITS(23, 4, 4, ends[0].status),                         \
        BITS(23, 0, 4, ends[1].status), FOCUS_END(16, 0, n), FOCUS_END(96 + 8 * (n), 1, n),                  \
        WHOLE(176 + 16 * (n), 8, capacity), DOUBLES(184 + 16 * (n), n, ends[0].exact),                       \
        DOUBLES(184 + 24 * (n), n, ends[1].exact)
RECORD(focus, 192, 216, FOCUS(1));
RECORD(focus_by_tests, 304, 440, FOCUS(MAX_TESTS));
#undef T

#define T pa_filter
RECORD(node_filter, 160, 0, TEXT(0, name), IMAGE(64), WHOLE(80, 8, place.guid), TEXT(88, place.description),
       WHOLE(152, 4, place.lid));
RECORD(link_filter, 88, 0, IMAGE(0), TEXT(16, name), WHOLE(80, 4, place.lid), WHOLE(84, 1, place.port));
#undef T

#define T pa_node
RECORD(node, 128, 0, IMAGE(0), WHOLE(16, 8, place.guid), TEXT(24, place.description), WHOLE(88, 4, place.lid),
       WHOLE(92, 1, type), WHOLES(96, 8, 4, port_mask));
#undef T

#define T pa_link
RECORD(link_info, 32, 208, IMAGE(0), WHOLE(16, 4, ends[0].place.lid), WHOLE(20, 4, ends[1].place.lid),
       WHOLE(24, 1, ends[0].place.port), WHOLE(25, 1, ends[1].place.port), BITS(26, 4, 4, mtu),
       BITS(26, 0, 4, speed), BITS(27, 4, 4, send_width), BITS(27, 0, 4, receive_width),
       BITS(28, 4, 4, ends[0].status), BITS(28, 0, 4, ends[1].status), WHOLE(32, 8, capacity),
       WHOLE(40, 8, lanes), TEXT(48, speed_name), WHOLE(64, 8, ends[0].place.guid),
       TEXT(72, ends[0].place.description), WHOLE(136, 8, ends[1].place.guid),
       TEXT(144, ends[1].place.description));
#undef T

#define T pa_lookup
RECORD(lookup, 280, 0, IMAGE(0), WHOLE(16, 1, is_node), TEXT(24, text));
#undef T

const struct operation_info operations[PA_OPERATION_COUNT] = {
    [PA_CLASS_INFO] = {0x01, PA_GET, NULL, &class_info},
    [PA_GROUP_NAMES] = {0xa0, PA_GET_TABLE, NULL, &bare_name},
    [PA_GROUP_INFO] = {0xa1, PA_GET_TABLE, &group_name, &group_info},
    [PA_GROUP_CONFIG] = {0xa2, PA_GET_TABLE, &group_name, &member},
    [PA_PORT_COUNTERS] = {0xa3, PA_GET, &port_counters, &port_counters},
    [PA_CLEAR_PORT] = {0xa4, PA_SET, &clear_port, &clear_port},
    [PA_CLEAR_ALL] = {0xa5, PA_SET, &clear_all, &clear_all},
    [PA_CONFIG] = {0xa6, PA_GET, &config, &config},
    [PA_FREEZE] = {0xa7, PA_SET, &image, &image},
    [PA_RELEASE] = {0xa8, PA_SET, &image, &image},
    [PA_RENEW] = {0xa9, PA_SET, &image, &image},
    [PA_FOCUS] = {0xaa, PA_GET_TABLE, &focus_request, &focus},
    [PA_IMAGE_INFO] = {0xab, PA_GET_TABLE, &image_info, &image_info},
    [PA_MOVE] = {0xac, PA_SET, &move, &move},
    [PA_VF_NAMES] = {0xad, PA_GET_TABLE, NULL, &bare_name},
    [PA_VF_INFO] = {0xae, PA_GET_TABLE, &vf_name, &vf_info},
    [PA_VF_CONFIG] = {0xaf, PA_GET_TABLE, &vf_name, &member},
    [PA_VF_COUNTERS] = {0xb0, PA_GET, &vf_counters, &vf_counters},
    [PA_CLEAR_VF] = {0xb1, PA_SET, &clear_vf, &clear_vf},
    [PA_VF_FOCUS] = {0xb2, PA_GET_TABLE, &vf_focus_request, &focus},
    [PA_FOCUS_BY_TESTS] = {0xb4, PA_GET_TABLE, &tests_request, &focus_by_tests},
    [PA_GROUP_NODES] = {0xb5, PA_GET_TABLE, &node_filter, &node},
    [PA_GROUP_LINKS] = {0xb6, PA_GET_TABLE, &link_filter, &link_info},
    [PA_GROUP_LIST] = {0xb7, PA_GET_TABLE, &image, &group_name},
    [PA_VF_LIST] = {0xb8, PA_GET_TABLE, &image, &group_name},
    [PA_LOOKUP] = {0xff00, PA_GET, &lookup, &member},
};
