/* Counters of ports and of their VLs: totals, deltas, rates, and the user's view. */
#include "pa/virtual_fabrics.h"
#include "pmda/metric.h"

#define NO_VALUE "It has no value while the port is silent, the counter is stuck, or the device lacks it."
#define TOTAL_HELP "The first hardware reading plus all growth since; it never falls. " NO_VALUE
#define USER_SUMMARY "*, since fabric.control.clear"

static bool describe_counter(unsigned index, bool wanted, enum counter_set set, struct variant *variant)
{
    static const pmUnits bytes = UNITS_BYTES;
    static const char *const notes[SET_COUNT] = {
        [SET_FEC] = "It needs the fec set; see fabric.control.enable.",
        [SET_DETAIL] = "It needs the detail set; see fabric.control.enable.",
        [SET_VL] =
            "It needs the vl set; see fabric.control.enable. It comes from exact readings, so take rates "
            "from fabric.vl.rate."};

    *variant = (struct variant){.name = counters[index].name,
                                .summary = counters[index].summary,
                                .units = counters[index].kind == KIND_BYTES ? &bytes : NULL,
                                .note = notes[set],
                                .set = set};
    return wanted;
}

static bool port_variants(unsigned index, struct variant *variant)
{
    return index < COUNTER_COUNT &&
           describe_counter(index, counters[index].set != SET_DETAIL, counters[index].set, variant);
}

static bool detail_variants(unsigned index, struct variant *variant)
{
    return index < COUNTER_COUNT &&
           describe_counter(index, counters[index].set == SET_DETAIL, SET_DETAIL, variant);
}

static bool vl_variants(unsigned index, struct variant *variant)
{
    return index < COUNTER_COUNT && describe_counter(index, counters[index].vl_select != 0, SET_VL, variant);
}

static bool total_variants(unsigned index, struct variant *variant)
{
    if (!port_variants(index, variant))
        return false;
    if (counter_flows(index))
        variant->note = "The live value is as of fabric.sweep.lag ago, interpolated between two real "
                        "readings, so that a steady flow reads as the same rate at any sampling interval. "
                        "It first appears that long after the agent starts.";
    return true;
}

static bool describe_rate(unsigned index, enum counter_set set, struct variant *variant)
{
    static const pmUnits byte_rate = UNITS_BYTE_RATE;

    if (index > RCV_PKTS)
        return false;
    describe_counter(index, true, set, variant);
    variant->units = counters[index].kind == KIND_BYTES ? &byte_rate : NULL;
    return true;
}

bool rate_variants(unsigned index, struct variant *variant)
{
    return describe_rate(index, SET_MAIN, variant);
}

static bool vl_rate_variants(unsigned index, struct variant *variant)
{
    return describe_rate(index, SET_VL, variant);
}

enum {
    OF_PORT,
    OF_VL
};

static enum bank bank(const struct question *q)
{
    return q->argument == OF_VL ? BANK_VL0 + q->instance % VL_COUNT : bank_of(q->variant);
}

static uint32_t port(const struct question *q)
{
    return q->argument == OF_VL ? q->instance / VL_COUNT : q->instance;
}

static bool get_exact_total(struct question *q)
{
    return image_total(q->view->interval.to, bank(q), q->variant, port(q), &q->value.ull);
}

static bool get_total(struct question *q)
{
    const struct view *view = q->view;

    if (view->hold == NULL && counter_flows(q->variant))
        return trail_total(&view->snapshot->trail, view->moment, q->variant, q->instance, &q->value.ull);
    return get_exact_total(q);
}

static bool get_delta(struct question *q)
{
    const struct span span = interval_span(&q->view->interval, bank(q), port(q));

    return span_delta(&span, q->variant, &q->value.ull);
}

static bool get_rate(struct question *q)
{
    const struct span span = interval_span(&q->view->interval, bank(q), port(q));

    return span_rate(&span, q->variant, &q->value.d);
}

static bool get_user(struct question *q)
{
    return baselines_user_count(q->view->baselines, q->view->interval.to, bank(q), q->variant, port(q),
                                &q->value.ull);
}

static const struct metric_row port_rows[] = {
    {0, "port.total.*", COUNTER(COUNT), get_total, OF_PORT, total_variants, "*", TOTAL_HELP},
    {64, "port.delta.*", U64(COUNT), get_delta, OF_PORT, port_variants, "*, since the previous reading",
     NO_VALUE},
    {128, "port.rate.*", REAL(COUNT_RATE), get_rate, OF_PORT, rate_variants, "*, per second",
     "It is measured between the port's own readings. " NO_VALUE},
    {192, "port.user.*", U64(COUNT), get_user, OF_PORT, port_variants, USER_SUMMARY,
     "It equals the total until the first clear. " NO_VALUE},
    {256, "port.detail.*", COUNTER(COUNT), get_exact_total, OF_PORT, detail_variants, "*", TOTAL_HELP},
    {320, "port.detail.delta.*", U64(COUNT), get_delta, OF_PORT, detail_variants,
     "*, since the previous reading", NULL},
    {384, "port.detail.user.*", U64(COUNT), get_user, OF_PORT, detail_variants, USER_SUMMARY, NULL},
};

const struct family counter_family = {INDOM_PORT, ROWS(port_rows), .needs_image = true, .freezes = true};

static uint64_t fabrics_on_lane(const struct question *q)
{
    return vf_on_lane(q->view->summary->groups, q->view->interval.to, q->instance / VL_COUNT,
                      q->instance % VL_COUNT);
}

static bool get_fabrics(struct question *q)
{
    g_string_truncate(q->list, 0);
    for (uint64_t fabrics = fabrics_on_lane(q); fabrics != 0; fabrics &= fabrics - 1)
        answer_append(q, q->view->summary->groups->vfs[__builtin_ctzll(fabrics)].name);
    return answer_text(q, q->list->str);
}

static bool get_shared(struct question *q)
{
    return answer_number(q, __builtin_popcountll(fabrics_on_lane(q)) > 1);
}

static const struct metric_row vl_rows[] = {
    {256, "vl.fabrics", STRING, get_fabrics,
     .summary = "the virtual fabrics that use the VL, separated by spaces"},
    {257, "vl.shared", U32(NONE), get_shared,
     .summary = "1 if the VL's counters are those of several virtual fabrics"},
    {0, "vl.total.*", COUNTER(COUNT), get_exact_total, OF_VL, vl_variants, "* on the VL", TOTAL_HELP},
    {64, "vl.delta.*", U64(COUNT), get_delta, OF_VL, vl_variants, "* on the VL, since the previous reading",
     "While ports take turns, it has a value only in the sweeps that read the port."},
    {128, "vl.rate.*", REAL(COUNT_RATE), get_rate, OF_VL, vl_rate_variants, "* on the VL, per second", NULL},
    {192, "vl.user.*", U64(COUNT), get_user, OF_VL, vl_variants, "* on the VL, since fabric.control.clear",
     NULL},
};

const struct family vl_family = {INDOM_VL, ROWS(vl_rows), .needs_image = true, .freezes = true};
