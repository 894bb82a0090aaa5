/* The statistics of each group and virtual fabric: the PA's groupInfo and vfInfo. */
#include "pmda/metric.h"

static const struct group *group(const struct question *q)
{
    return &q->view->summary->groups->all[question_group(q, q->instance)];
}

static const struct group_summary *summary(const struct question *q)
{
    return q->view->summary->by_group[question_group(q, q->instance)];
}

enum size {
    SIZE_PORTS,
    SIZE_NODES,
    SIZE_LINKS,
    SIZE_INTERNAL,
    SIZE_EXTERNAL
};

static bool get_size(struct question *q)
{
    const struct group *members = group(q);
    const uint32_t sizes[] = {members->member_count, members->node_count, group_link_count(members),
                              members->internal_count, members->member_count - members->internal_count};

    return answer_number(q, sizes[q->argument]);
}

static const struct load *load(const struct question *q)
{
    return &summary(q)->statistics.load[q->argument];
}

static bool spread_variants(unsigned index, struct variant *variant)
{
    static const struct variant variants[] = {{"total", .summary = "the sum"},
                                              {"avg", .summary = "the mean"},
                                              {"min", .summary = "the least"},
                                              {"max", .summary = "the most"}};

    if (index < G_N_ELEMENTS(variants))
        *variant = variants[index];
    return index < G_N_ELEMENTS(variants);
}

static bool answer_spread(struct question *q, const struct spread *spread)
{
    if (spread->count == 0)
        return false;
    const double values[] = {spread->total, spread->total / spread->count, spread->min, spread->max};

    return answer_real(q, values[q->variant]);
}

static bool get_bytes(struct question *q)
{
    return answer_spread(q, &load(q)->bytes);
}

static bool get_packets(struct question *q)
{
    return answer_spread(q, &load(q)->packets);
}

static bool get_silent(struct question *q)
{
    return answer_number(q, load(q)->silent);
}

static const char *lasting(char *text)
{
    const char *kept = g_intern_string(text);

    g_free(text);
    return kept;
}

static bool load_band_variants(unsigned index, struct variant *variant)
{
    variant->name = lasting(g_strdup_printf("band%u", index));
    variant->summary = lasting(index + 1 < LOAD_BANDS
                                   ? g_strdup_printf("from %u%% to under %u%%", index * 10, index * 10 + 10)
                                   : g_strdup("of 90% or more"));
    return index < LOAD_BANDS;
}

static bool get_load_band(struct question *q)
{
    return answer_number(q, load(q)->bands[q->variant]);
}

static const struct health *health(const struct question *q)
{
    return &summary(q)->statistics.health[q->argument];
}

static bool worst_variants(unsigned index, struct variant *variant)
{
    if (index >= MEASURE_COUNT || index == MEASURE_BYTE_RATE || index == MEASURE_PACKET_RATE)
        return false;
    variant->name = measure_name(index);
    variant->summary =
        lasting(g_strconcat(measure_name(index), index < CATEGORY_COUNT ? " score" : ", in percent,", NULL));
    return true;
}

static bool get_worst(struct question *q)
{
    return answer_real(q, health(q)->max[q->variant]);
}

static bool score_band_variants(unsigned index, struct variant *variant)
{
    static const char *const ranges[SCORE_BANDS] = {"under 25% of", "from 25% to under 50% of",
                                                    "from 50% to under 75% of", "from 75% to under 100% of",
                                                    "at or over"};

    if (index >= CATEGORY_COUNT * SCORE_BANDS)
        return false;
    const char *category = measure_name(index / SCORE_BANDS);

    variant->name = lasting(g_strdup_printf("%s.band%u", category, index % SCORE_BANDS));
    variant->summary =
        lasting(g_strdup_printf("%s score is %s the threshold", category, ranges[index % SCORE_BANDS]));
    return true;
}

static bool get_score_band(struct question *q)
{
    return answer_number(q, health(q)->bands[q->variant / SCORE_BANDS][q->variant % SCORE_BANDS]);
}

static bool get_min_capacity(struct question *q)
{
    return answer_if_known(q, health(q)->min_capacity);
}

static bool get_max_capacity(struct question *q)
{
    return answer_if_known(q, health(q)->max_capacity);
}

static bool get_matches(struct question *q)
{
    return answer_number(q, summary(q)->lists[q->variant].matches);
}

/* clang-format off */
#define LOAD_ROWS(item, name, flow, ports) \
    {(item), name ".bytes.*", REAL(BYTE_RATE), get_bytes, flow, spread_variants, \
     .summary = "* of the bytes a second that " ports " send"}, \
    {(item) + 4, name ".packets.*", REAL(COUNT_RATE), get_packets, flow, spread_variants, \
     .summary = "* of the packets a second that " ports " send"}, \
    {(item) + 8, name ".silent_ports", U32(COUNT), get_silent, flow, \
     .summary = ports " that were not read, and so count in no other figure"}, \
    {(item) + 16, name ".utilization.*", U32(COUNT), get_load_band, flow, load_band_variants, \
     .summary = ports " with a utilization *"}

#define HEALTH_ROWS(item, name, side, samples) \
    {(item), name ".*.max", REAL(NONE), get_worst, side, worst_variants, \
     .summary = "the highest * among " samples}, \
    {(item) + 16, name ".capacity.min", U64(BYTE_RATE), get_min_capacity, side, \
     .summary = "the lowest data rate among " samples}, \
    {(item) + 17, name ".capacity.max", U64(BYTE_RATE), get_max_capacity, side, \
     .summary = "the highest data rate among " samples}, \
    {(item) + 32, name ".*", U32(COUNT), get_score_band, side, score_band_variants, \
     .summary = samples " whose *"}
/* clang-format on */

static const struct metric_row rows[] = {
    {0, "group.ports", U32(COUNT), get_size, SIZE_PORTS,
     .summary = "its members; fabric.port.groups names them"},
    {1, "group.nodes", U32(COUNT), get_size, SIZE_NODES,
     .summary = "nodes with a member; fabric.node.groups names them"},
    {2, "group.links", U32(COUNT), get_size, SIZE_LINKS, .summary = "links with a member at either end"},
    {3, "group.internal.ports", U32(COUNT), get_size, SIZE_INTERNAL,
     .summary = "members whose peer is a member too"},
    {4, "group.external.ports", U32(COUNT), get_size, SIZE_EXTERNAL, .summary = "members whose peer is none",
     .help = "Their links are the external ones. Each is judged by the worse of its two ends."},
    LOAD_ROWS(64, "group.internal", FLOW_INTERNAL, "internal members"),
    LOAD_ROWS(128, "group.send", FLOW_SEND, "external members"),
    LOAD_ROWS(192, "group.recv", FLOW_RECV, "the peers of external members"),
    HEALTH_ROWS(256, "group.internal", SIDE_INTERNAL, "internal members"),
    HEALTH_ROWS(320, "group.external", SIDE_EXTERNAL, "external links"),
    {512, "focus.*.count", U32(COUNT), get_matches, .variants = select_variants,
     .summary = "links in the whole list of those with *",
     .help = "A sorted list has every link with a value, also 0."},
};

const struct family group_family = {INDOM_GROUP, ROWS(rows), .needs_image = true, .freezes = true};

static const struct vf_spec *vf(const struct question *q)
{
    return &q->view->summary->groups->vfs[instance_vf(q->view, q->instance)];
}

static bool get_pkey(struct question *q)
{
    return answer_number(q, vf(q)->pkey);
}

static bool get_sl(struct question *q)
{
    return answer_number(q, vf(q)->sl);
}

static bool get_lane_matches(struct question *q)
{
    const struct focus *lists = q->view->summary->by_lane[instance_vf(q->view, q->instance)];

    return interval_has_lanes(&q->view->interval) && answer_number(q, lists[vf_selects[q->variant]].matches);
}

static const struct metric_row vf_rows[] = {
    {0, "vf.ports", U32(COUNT), get_size, SIZE_PORTS, .summary = "the virtual fabric's members",
     .help = "Its other figures are of their whole ports, whichever fabric the traffic belongs to."},
    {1, "vf.nodes", U32(COUNT), get_size, SIZE_NODES, .summary = "nodes with a member of the virtual fabric"},
    {2, "vf.links", U32(COUNT), get_size, SIZE_LINKS, .summary = "links of the virtual fabric"},
    {3, "vf.pkey", U32(NONE), get_pkey, .summary = "its P_Key, without the membership bit"},
    {4, "vf.sl", U32(NONE), get_sl, .summary = "its service level, from the configuration"},
    LOAD_ROWS(64, "vf", FLOW_INTERNAL, "the virtual fabric's members"),
    HEALTH_ROWS(256, "vf", SIDE_INTERNAL, "the virtual fabric's members"),
    {512, "vf.focus.*.count", U32(COUNT), get_matches, .variants = select_variants,
     .summary = "the virtual fabric's links in the whole list of those with *"},
    {576, "focus.vf*.count", U32(COUNT), get_lane_matches, .variants = vf_select_variants,
     .summary = "links in the whole list of those whose VL has *"},
};

const struct family vf_family = {INDOM_VF, ROWS(vf_rows), .needs_image = true, .freezes = true};
