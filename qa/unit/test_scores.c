/* The figures of one link, against values worked out by hand and those that Intel's PA prints. */
#include "qa/unit/support/unit.h"

#include "qa/unit/support/one_link.h"

#include <math.h>

#define FLITS(count) (UINT64_C(8) * (count))
#define MB UINT64_C(1000000)
#define PRECISION 1e-6

static const struct scoring intel = {
    .period = 10 * USEC_PER_SEC,
    .thresholds = {100, 100, 100, 100, 10, 100},
    .integrity = {0, 100, 100, 0, 25, 100, 100, 40, 100, 0},
    .congestion = {0, 100, 5, 1, 25, 25, 0},
};

static struct end omni_path_end(uint8_t type)
{
    struct end end = {.type = type,
                      .capacity = 12500 * MB,
                      .tick_bytes = FLITS(type == NODE_SWITCH ? 2 : 1),
                      .quality = 5,
                      .main.offered = OMNI_PATH_COUNTERS};

    end.vl0.offered = end.vl15.offered = COUNTER_RANGE(XMIT_BYTES, RCV_PKTS) |
                                         COUNTER_RANGE(XMIT_WAIT, MARK_FECN) | COUNTER_BIT(XMIT_DISCARDS);
    return end;
}

static struct link omni_path_link(uint8_t a, uint8_t b, usec_t seconds)
{
    struct link link = {
        .scoring = intel, .interval = seconds * USEC_PER_SEC, .ends = {omni_path_end(a), omni_path_end(b)}};

    link.scoring.period = link.interval;
    return link;
}

/* An adapter and a switch, on HDR. */
static struct link infiniband_link(void)
{
    const struct end end = {.capacity = 25000 * MB, .tick_bytes = 32, .main.offered = INFINIBAND_COUNTERS};
    struct link link = {.scoring = intel, .interval = intel.period, .ends = {end, end}};

    link.ends[A].type = NODE_ADAPTER;
    link.ends[B].type = NODE_SWITCH;
    link.scoring.integrity[WEIGHT_SYMBOL_ERRORS] = 10;
    link.scoring.congestion[WEIGHT_STALL] = 10;
    return link;
}

static double value_of(const struct link *link, unsigned end, unsigned measure)
{
    return one_link_run(link).of[end].of[measure];
}

#define assert_measure(link, end, measure, expected)                                                         \
    assert_near(value_of(link, end, measure), expected, PRECISION)
#define assert_no_value(link, end, measure) assert_true(isnan(value_of(link, end, measure)))
#define assert_bands(bands, ...)                                                                             \
    assert_memory_equal(bands, ((uint32_t[G_N_ELEMENTS(bands)]){__VA_ARGS__}), sizeof(bands))

/* A figure that is left out is 0, in band 0. */
struct figure {
    double exact;
    double printed; /* by Intel's PA, in its unit */
    unsigned band;
    unsigned more_terms; /* that Intel rounds down on their own, beyond the first */
};

static void check_port(const struct link *link, unsigned end, const struct figure figures[MEASURE_COUNT])
{
    static const double units[MEASURE_STALL] = {1,
                                                1,
                                                1,
                                                1,
                                                1,
                                                1,
                                                [MEASURE_UTILIZATION] = 0.1,
                                                [MEASURE_BYTE_RATE] = 1e6,
                                                [MEASURE_PACKET_RATE] = 1e3,
                                                [MEASURE_DISCARDS] = 0.1};
    const struct outcome outcome = one_link_run(link);
    const struct group_statistics *alone = &outcome.alone[end];

    for (unsigned measure = 0; measure < G_N_ELEMENTS(units); measure++) {
        const struct figure *figure = &figures[measure];
        const double value = outcome.of[end].of[measure];
        const double lost = value / units[measure] - figure->printed;

        if (!(fabs(value - figure->exact) <= PRECISION))
            fail_msg("%s of %c is %.12g, not %.12g\n", measure_name(measure), 'A' + end, value,
                     figure->exact);
        if (lost < -PRECISION || lost >= 1 + figure->more_terms)
            fail_msg("%s of %c does not round to %g\n", measure_name(measure), 'A' + end, figure->printed);
        if (measure < CATEGORY_COUNT)
            assert_int_equal(alone->health[SIDE_INTERNAL].bands[measure][figure->band], 1);
    }
    assert_int_equal(alone->load[FLOW_INTERNAL].bands[figures[MEASURE_UTILIZATION].band], 1);
}

#define FIGURES(...) ((const struct figure[MEASURE_COUNT]){__VA_ARGS__})

static void grow(struct synthetic_reading *reading, const uint64_t growth[COUNTER_COUNT])
{
    memcpy(reading->growth, growth, sizeof reading->growth);
}

#define GROW(reading, ...) grow(&(reading), (const uint64_t[COUNTER_COUNT]){__VA_ARGS__})

static struct link link_with_errors(void)
{
    struct link link = omni_path_link(NODE_ADAPTER, NODE_SWITCH, 10);

    link.ends[A].quality = 4;
    GROW(link.ends[A].main, [XMIT_BYTES] = FLITS(9000000000), [RCV_BYTES] = FLITS(1250000000),
         [XMIT_PKTS] = 17500000, [RCV_PKTS] = 2400000, [RCV_ERRORS] = 1, [LINK_DOWNED] = 1,
         [LOCAL_LINK_INTEGRITY_ERRORS] = 500, [XMIT_CONSTRAINT_ERRORS] = 2);
    GROW(link.ends[B].main, [XMIT_BYTES] = FLITS(1249000000), [RCV_BYTES] = FLITS(9001300000),
         [XMIT_PKTS] = 2399000, [RCV_PKTS] = 17510000, [EXCESSIVE_BUFFER_OVERRUNS] = 1,
         [RCV_CONSTRAINT_ERRORS] = 3, [RCV_SWITCH_RELAY_ERRORS] = 30, [XMIT_DISCARDS] = 49000);
    return link;
}

TEST(errors_score_as_in_intels_pa)
{
    const struct link link = link_with_errors();

    check_port(
        &link, A,
        FIGURES([MEASURE_BYTE_RATE] = {7201.04e6, 7201, 0, 0}, [MEASURE_PACKET_RATE] = {1751e3, 1751, 0, 0},
                [MEASURE_UTILIZATION] = {57.60832, 576, 5, 0}, [CATEGORY_INTEGRITY] = {265, 265, 4, 0},
                [CATEGORY_SECURITY] = {5, 5, 2, 0}));
    check_port(&link, B,
               FIGURES([MEASURE_BYTE_RATE] = {1e9, 1000, 0, 0}, [MEASURE_PACKET_RATE] = {240e3, 240, 0, 0},
                       [MEASURE_UTILIZATION] = {8, 80, 0, 0}, [CATEGORY_ROUTING] = {30, 30, 1, 0},
                       [MEASURE_DISCARDS] = {4900.0 / 2448, 20, 0, 0}));
}

TEST(a_group_with_both_ends_samples_each)
{
    const struct link link = link_with_errors();
    const struct group_statistics all = one_link_run(&link).all;
    const struct load *load = &all.load[FLOW_INTERNAL];

    assert_int_equal(load->bytes.count, 2);
    assert_near(load->bytes.total, 8201.04e6, PRECISION);
    assert_near(load->bytes.min, 1000e6, PRECISION);
    assert_near(load->bytes.max, 7201.04e6, PRECISION);
    assert_int_equal(load->packets.count, 2);
    assert_near(load->packets.total, 1991e3, PRECISION);
    assert_bands(all.health[SIDE_INTERNAL].bands[CATEGORY_INTEGRITY], 1, 0, 0, 0, 1);
    assert_int_equal(all.load[FLOW_SEND].bytes.count, 0);
    /* Intel's PA always reports 0 here. */
    assert_near(all.health[SIDE_INTERNAL].max[MEASURE_DISCARDS], 4900.0 / 2448, PRECISION);
}

TEST(a_group_with_one_end_samples_the_worse)
{
    const struct link link = link_with_errors();
    const struct group_statistics adapters = one_link_run(&link).adapters;

    assert_int_equal(adapters.load[FLOW_INTERNAL].bytes.count, 0);
    assert_near(adapters.load[FLOW_SEND].bytes.total, 7201.04e6, PRECISION);
    assert_near(adapters.load[FLOW_RECV].bytes.total, 1000e6, PRECISION);
    assert_bands(adapters.health[SIDE_EXTERNAL].bands[CATEGORY_INTEGRITY], 0, 0, 0, 0, 1);
    assert_bands(adapters.health[SIDE_EXTERNAL].bands[CATEGORY_ROUTING], 0, 1, 0, 0, 0);
    assert_near(adapters.health[SIDE_EXTERNAL].max[MEASURE_DISCARDS], 4900.0 / 2448, PRECISION);
}

/*
 * The bubbles that a port receives are its peer's doing, so they count against the peer. Intel's PA charges
 * them to the receiver, against the other direction's data, and so prints 29 for A and 384 for B. The
 * bubble figures here are what it would print otherwise.
 */
TEST(congestion_scores_as_in_intels_pa_and_bubbles_count_against_their_sender)
{
    struct link link = omni_path_link(NODE_SWITCH, NODE_ADAPTER, 10);
    const double congestion = 25000.0 / 1001 + 12.5 + 12.5 + 100;
    struct figure a[MEASURE_COUNT] = {
        [MEASURE_BYTE_RATE] = {8e9, 8000, 0, 0},       [MEASURE_PACKET_RATE] = {2e6, 2000, 0, 0},
        [MEASURE_UTILIZATION] = {64, 640, 6, 0},       [CATEGORY_CONGESTION] = {congestion, 148, 4, 2},
        [CATEGORY_BUBBLE] = {10000.0 / 126, 79, 3, 0},
    };

    GROW(link.ends[A].main, [XMIT_BYTES] = FLITS(10000000000), [RCV_BYTES] = FLITS(2000000000),
         [XMIT_PKTS] = 20000000, [RCV_PKTS] = 4000000, [XMIT_WAIT] = 50000000, [XMIT_TIME_CONG] = 5000000,
         [MARK_FECN] = 10000, [CONG_DISCARDS] = 1, [RCV_BECN] = 7000, [XMIT_WASTED_BW] = 10000000,
         [XMIT_WAIT_DATA] = 5000000, [RCV_BUBBLE] = 1000000);
    GROW(link.ends[A].vl0, [XMIT_WAIT] = 40000000);
    GROW(link.ends[A].vl15, [XMIT_WAIT] = 1000, [XMIT_BYTES] = FLITS(998000));
    GROW(link.ends[B].main, [XMIT_BYTES] = FLITS(2000000000), [RCV_BYTES] = FLITS(10000000000),
         [XMIT_PKTS] = 4000000, [RCV_PKTS] = 20000000, [RCV_FECN] = 10000, [RCV_BECN] = 600000,
         [RCV_BUBBLE] = 80000000);
    check_port(&link, A, a);
    check_port(&link, B,
               FIGURES([MEASURE_BYTE_RATE] = {1.6e9, 1600, 0, 0}, [MEASURE_PACKET_RATE] = {4e5, 400, 0, 0},
                       [MEASURE_UTILIZATION] = {12.8, 128, 1, 0}, [CATEGORY_CONGESTION] = {30, 30, 1, 0},
                       [CATEGORY_BUBBLE] = {10000.0 / 1001, 9, 0, 0}));

    link.scoring.congestion[WEIGHT_XMIT_WAIT] = 10;
    a[CATEGORY_CONGESTION] = (struct figure){congestion + 1e5 * 64 / 10064, 783, 4, 3};
    a[CATEGORY_SMA_CONGESTION] = (struct figure){200, 200, 4, 0};
    check_port(&link, A, a);

    /* Without VL counters the whole wait counts, and without B's bubbles A's own waste shows. */
    link.ends[A].vl0.offered = link.ends[A].vl15.offered = 0;
    link.ends[B].main.growth[RCV_BUBBLE] = 0;
    assert_measure(&link, A, CATEGORY_CONGESTION, congestion + 1e5 / 101);
    assert_measure(&link, A, CATEGORY_BUBBLE, 1e4 * 3 / 1003);
}

/* Intel's PA cuts a band's number to 8 bits, which puts B's 6400 in band 0. */
TEST(a_narrowed_link_scores_as_in_intels_pa_and_a_huge_score_stays_in_the_last_band)
{
    struct link link = omni_path_link(NODE_SWITCH, NODE_SWITCH, 30);

    link.ends[A].capacity = 9374 * MB;
    link.ends[A].tick_bytes = FLITS(4);
    link.ends[A].quality = 2;
    link.ends[A].lanes_down = 1;
    GROW(link.ends[A].main, [XMIT_BYTES] = FLITS(15000000000), [XMIT_PKTS] = 29999999,
         [XMIT_WASTED_BW] = 30000000, [UNCORRECTABLE_ERRORS] = 2);
    link.ends[B].capacity = 6249 * MB;
    link.ends[B].lanes_down = 2;
    GROW(link.ends[B].main, [RCV_BYTES] = FLITS(15000000000), [RCV_PKTS] = 29999999,
         [XMIT_BYTES] = FLITS(3749999), [RCV_ERRORS] = 62, [XMIT_WAIT_DATA] = 1000);
    check_port(
        &link, A,
        FIGURES([MEASURE_BYTE_RATE] = {4e9, 4000, 0, 0}, [MEASURE_PACKET_RATE] = {29999999.0 / 30, 999, 0, 0},
                [MEASURE_UTILIZATION] = {4e5 / 9374, 426, 4, 0}, [CATEGORY_INTEGRITY] = {580, 580, 4, 0},
                [CATEGORY_BUBBLE] = {10000.0 / 126, 79, 3, 0}));
    check_port(
        &link, B,
        FIGURES([MEASURE_BYTE_RATE] = {29999992.0 / 30, 0, 0, 0},
                [MEASURE_UTILIZATION] = {29999992.0 / 30 / 6249e4, 0, 0, 0},
                [CATEGORY_INTEGRITY] = {6400, 6400, 4, 0}, [CATEGORY_BUBBLE] = {2e7 / 3751999, 5, 0, 0}));

    /* Quality and lanes are states, so only the errors are scaled. */
    link.scoring.period = 10 * USEC_PER_SEC;
    assert_measure(&link, A, CATEGORY_INTEGRITY, 200.0 / 3 + 280 + 100);
    assert_measure(&link, A, CATEGORY_BUBBLE, 10000.0 / 126);
}

TEST(a_band_includes_its_lower_edge_and_no_threshold_means_the_first)
{
    struct link link = infiniband_link();

    GROW(link.ends[A].main, [XMIT_BYTES] = 75000 * MB, [RCV_SWITCH_RELAY_ERRORS] = 75, [RCV_ERRORS] = 9);
    GROW(link.ends[B].main, [XMIT_BYTES] = 260000 * MB, [RCV_SWITCH_RELAY_ERRORS] = 100);
    link.scoring.thresholds[CATEGORY_INTEGRITY] = 0;
    const struct group_statistics all = one_link_run(&link).all;

    assert_bands(all.load[FLOW_INTERNAL].bands, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1);
    assert_bands(all.health[SIDE_INTERNAL].bands[CATEGORY_ROUTING], 0, 0, 0, 1, 1);
    assert_bands(all.health[SIDE_INTERNAL].bands[CATEGORY_INTEGRITY], 2, 0, 0, 0, 0);
}

TEST(infiniband_counts_symbol_errors_and_dropped_management_packets)
{
    struct link link = infiniband_link();

    GROW(link.ends[A].main, [SYMBOL_ERRORS] = 3, [RCV_ERRORS] = 2, [VL15_DROPPED] = 4);
    assert_measure(&link, A, CATEGORY_INTEGRITY, 30 + 200);
    assert_measure(&link, A, CATEGORY_SMA_CONGESTION, 400);
    assert_measure(&link, A, CATEGORY_CONGESTION, 0);
    assert_measure(&link, B, CATEGORY_INTEGRITY, 0);
    assert_measure(&link, B, CATEGORY_SMA_CONGESTION, 0);
}

TEST(stall_is_the_share_of_time_blocked_and_counts_as_congestion)
{
    struct link link = infiniband_link();

    /* 32 bytes a tick: 50 GB of the 250 GB that fit in the interval, and then of 1000 GB. */
    GROW(link.ends[A].main, [XMIT_WAIT] = 1562500000);
    assert_measure(&link, A, MEASURE_STALL, 20);
    assert_measure(&link, A, CATEGORY_CONGESTION, 200);
    link.interval = 40 * USEC_PER_SEC;
    assert_measure(&link, A, MEASURE_STALL, 5);
    assert_measure(&link, A, CATEGORY_CONGESTION, 50);

    link.ends[A].tick_bytes = link.ends[B].tick_bytes = 0;
    assert_no_value(&link, A, MEASURE_STALL);
    assert_measure(&link, B, MEASURE_STALL, 0);
    assert_measure(&link, B, CATEGORY_CONGESTION, 0);
}

TEST(events_are_scaled_by_the_interval_of_the_port_that_counted_them)
{
    struct link link = infiniband_link();

    link.interval = 2 * USEC_PER_SEC;
    link.ends[B].main.delay = 3 * USEC_PER_SEC;
    GROW(link.ends[A].main, [RCV_ERRORS] = 1, [XMIT_CONSTRAINT_ERRORS] = 1, [VL15_DROPPED] = 1,
         [XMIT_BYTES] = 2000);
    GROW(link.ends[B].main, [EXCESSIVE_BUFFER_OVERRUNS] = 1, [RCV_CONSTRAINT_ERRORS] = 1,
         [RCV_SWITCH_RELAY_ERRORS] = 7, [RCV_BYTES] = 4000);
    assert_measure(&link, A, CATEGORY_INTEGRITY, 100 * 5 + 100 * 2);
    assert_measure(&link, A, CATEGORY_SECURITY, 5 + 2);
    assert_measure(&link, A, CATEGORY_SMA_CONGESTION, 100 * 5);
    assert_measure(&link, B, CATEGORY_ROUTING, 7 * 2);
    assert_measure(&link, A, MEASURE_BYTE_RATE, 1000);
}

TEST(a_category_without_inputs_has_no_value)
{
    struct link link = infiniband_link();

    assert_no_value(&link, A, CATEGORY_BUBBLE);
    link.ends[A].main.offered &= ~COUNTER_BIT(XMIT_WAIT);
    assert_no_value(&link, A, MEASURE_STALL);
    assert_no_value(&link, A, CATEGORY_CONGESTION);
    assert_measure(&link, B, CATEGORY_CONGESTION, 0);
}

TEST(a_silent_port_has_no_values_and_its_peer_keeps_its_own)
{
    struct link link = infiniband_link();

    link.ends[A].silent = true;
    GROW(link.ends[B].main, [RCV_BYTES] = 5000, [XMIT_BYTES] = 3000, [EXCESSIVE_BUFFER_OVERRUNS] = 1,
         [RCV_ERRORS] = 2);
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++)
        assert_no_value(&link, A, measure);
    assert_measure(&link, B, MEASURE_BYTE_RATE, 300);
    assert_measure(&link, B, CATEGORY_INTEGRITY, 200);
}

TEST(a_counter_that_saturates_counts_with_the_growth_that_was_seen)
{
    struct link link = infiniband_link();

    GROW(link.ends[A].main, [SYMBOL_ERRORS] = 65535 - LIFETIME_COUNT);
    link.ends[A].main.stuck = COUNTER_BIT(SYMBOL_ERRORS);
    assert_measure(&link, A, CATEGORY_INTEGRITY, 10 * (65535 - LIFETIME_COUNT));
}

TEST(a_down_port_takes_nothing_from_its_last_peer)
{
    struct link link = infiniband_link();

    link.down = true;
    GROW(link.ends[A].main, [LINK_DOWNED] = 1, [XMIT_BYTES] = 1000, [XMIT_PKTS] = 10);
    GROW(link.ends[B].main, [EXCESSIVE_BUFFER_OVERRUNS] = 1, [RCV_CONSTRAINT_ERRORS] = 1, [RCV_BYTES] = 9000,
         [RCV_PKTS] = 90);
    assert_measure(&link, A, CATEGORY_INTEGRITY, 25);
    assert_measure(&link, A, CATEGORY_SECURITY, 0);
    assert_measure(&link, A, MEASURE_BYTE_RATE, 100);
    assert_measure(&link, A, MEASURE_PACKET_RATE, 1);
    assert_no_value(&link, A, MEASURE_UTILIZATION);
}

RUN_TESTS(CASE(errors_score_as_in_intels_pa), CASE(a_group_with_both_ends_samples_each),
          CASE(a_group_with_one_end_samples_the_worse),
          CASE(congestion_scores_as_in_intels_pa_and_bubbles_count_against_their_sender),
          CASE(a_narrowed_link_scores_as_in_intels_pa_and_a_huge_score_stays_in_the_last_band),
          CASE(a_band_includes_its_lower_edge_and_no_threshold_means_the_first),
          CASE(infiniband_counts_symbol_errors_and_dropped_management_packets),
          CASE(stall_is_the_share_of_time_blocked_and_counts_as_congestion),
          CASE(events_are_scaled_by_the_interval_of_the_port_that_counted_them),
          CASE(a_category_without_inputs_has_no_value),
          CASE(a_silent_port_has_no_values_and_its_peer_keeps_its_own),
          CASE(a_counter_that_saturates_counts_with_the_growth_that_was_seen),
          CASE(a_down_port_takes_nothing_from_its_last_peer))
