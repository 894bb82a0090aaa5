/*
 * The PA's records, in true units: bytes, packets, percent and microseconds. Members under "extended" are
 * zero unless both ends use this agent's extension.
 */
#pragma once

#include "fe/codec.h"
#include "pa/focus.h"

#define PA_NAME_SIZE (64 + 1)
#define PA_FULL_NAME_SIZE (96 + 1) /* "0x0002c90400000010:17 leaf01" */
#define PA_WORD_SIZE (16 + 1)

#define PA_IMAGE_BY_TIME UINT64_MAX
#define PA_ALL_PORTS 255
#define PA_QUALITY_UNKNOWN 7 /* 0 would say that the link is down */

enum pa_capability {
    PA_HAS_TIME_QUERIES = 0x0100,
    PA_HAS_MORE_SELECTS = 0x0400,
    PA_HAS_TOPOLOGY = 0x0800,
    PA_HAS_VF_SELECTS = 0x1000,
    PA_HAS_LISTS_BY_IMAGE = 0x2000,
};

/* In the field for traps' GID, which a PA never uses: "pmdafab1". */
#define PA_EXTENSION_MARK UINT64_C(0x706d646166616231)

enum pa_counter_flag {
    PA_DELTA = 0x01,
    PA_UNEXPECTED_CLEAR = 0x02,
    PA_SHARED_VL = 0x04,
    PA_USER_COUNTERS = 0x08,
};

enum pa_pm_flag {
    PA_READS_VLS = 0x01,
    PA_READS_HFIS = 0x02,
};

enum pa_end_status {
    PA_END_OK,
    PA_END_SKIPPED,
    PA_END_SILENT,
    PA_END_NO_TOPOLOGY,
    PA_END_CLEARED,
};

enum pa_join {
    PA_JOIN_NONE,
    PA_JOIN_AND,
    PA_JOIN_OR,
};

struct pa_image {
    uint64_t number; /* 0 for the newest */
    int64_t offset;
    uint64_t time; /* Unix seconds */
};

struct pa_class_info {
    uint64_t base_version, class_version, capabilities, capabilities2, response_time, extension_mark;
};

/* A group or virtual fabric. */
struct pa_name {
    char name[PA_NAME_SIZE];
    struct pa_image image;
};

/* A node, or one of its ports. */
struct pa_place {
    uint64_t guid, lid, port;
    char description[PA_NAME_SIZE];
};

struct pa_member {
    struct pa_image image;
    struct pa_place place;
};

struct pa_spread {
    double total, mean, min, max; /* a second */
};

struct pa_load {
    struct pa_spread bytes, packets;
    uint64_t band_count, bands[LOAD_BANDS];
    uint64_t silent, unplaced;
};

struct pa_band {
    uint64_t ports[CATEGORY_COUNT];
};

struct pa_health {
    double max[CATEGORY_COUNT], max_utilization, max_discards;
    struct pa_band bands[SCORE_BANDS];
    uint64_t min_capacity, max_capacity;
    uint64_t full_rate; /* of the fastest link; the standard record's capacities are only codes */
};

/* A virtual fabric has only what is internal. */
struct pa_group_info {
    char name[PA_NAME_SIZE];
    struct pa_image image;
    uint64_t ports[SIDE_COUNT];
    struct pa_load load[FLOW_COUNT];
    struct pa_health health[SIDE_COUNT];
};

/* Of a port, or of a virtual fabric's VL on it. */
struct pa_counters {
    uint64_t lid, port, flags;
    char vf[PA_NAME_SIZE];
    struct pa_image image;
    uint64_t counts[COUNTER_COUNT];
    uint64_t lanes_down, quality;
    /* extended */
    counter_mask known, saturated; /* exact; stuck, so that the count is a lower bound */
    uint64_t read_at, duration;    /* Unix time; of a delta */
    uint64_t capacity;
    char name[PA_FULL_NAME_SIZE];
};

struct pa_clear {
    uint64_t lid, port, select;
    char vf[PA_NAME_SIZE];
};

struct pa_config {
    uint64_t interval, max_clients, images, max_holds, lease, flags;
    uint64_t congestion[CONGESTION_WEIGHT_COUNT], thresholds[CATEGORY_COUNT],
        integrity[INTEGRITY_WEIGHT_COUNT];
    uint64_t memory, attempts, timeout, min_timeout, window, device_window, error_clear;
};

struct pa_move {
    struct pa_image from, to;
};

struct pa_manager {
    struct pa_place place; /* with the port's GUID */
    uint64_t priority, state;
};

struct pa_image_info {
    struct pa_image image;
    uint64_t started, duration, interval; /* the first is Unix time */
    uint64_t adapter_ports, switches, switch_ports, links, manager_count;
    uint64_t silent_nodes, silent_ports, skipped_nodes, skipped_ports, cleared_ports;
    struct pa_manager managers[2];
    /* extended */
    uint64_t number; /* as in fabric.image.id, also where `image` is a hold's */
    char subnet[PA_NAME_SIZE];
};

struct pa_test {
    uint64_t selector;   /* 0 if unused */
    uint64_t comparison; /* enum comparison, plus 1 */
    uint64_t operand;
};

/* With one selector, only tests[0].selector is set. */
struct pa_focus_request {
    char name[PA_NAME_SIZE];
    struct pa_image image;
    uint64_t start, count, join;
    struct pa_test tests[MAX_TESTS];
};

struct pa_focus_end {
    struct pa_place place;
    uint64_t status;            /* enum pa_end_status */
    uint64_t values[MAX_TESTS]; /* in their selectors' units */
    /* extended */
    double exact[MAX_TESTS]; /* NAN where there is none */
};

struct pa_focus {
    struct pa_image image;
    uint64_t capacity, mtu;
    struct pa_focus_end ends[2];
};

/* For nodes or for links. What is zero, or PA_ALL_PORTS, does not filter. */
struct pa_filter {
    char name[PA_NAME_SIZE];
    struct pa_image image;
    struct pa_place place;
};

struct pa_node {
    struct pa_image image;
    struct pa_place place;
    uint64_t type;
    uint64_t port_mask[4]; /* the highest ports first */
};

struct pa_link_end {
    struct pa_place place; /* its GUID and description are extended */
    uint64_t status;
};

struct pa_link {
    struct pa_image image;
    struct pa_link_end ends[2];
    uint64_t mtu, speed, send_width, receive_width; /* Omni-Path's codes */
    /* extended */
    uint64_t capacity, lanes;
    char speed_name[PA_WORD_SIZE];
};

/* The extension's own request: any spelling of a port or node. The reply is a struct pa_member. */
struct pa_lookup {
    struct pa_image image;
    uint64_t is_node;
    char text[256 + 1];
};
