/* The FEC, detail and per-VL counters. */
#include "qa/virtual/support/agent.h"

#include <infiniband/umad_types.h>

#define EVERY_SET (SET_BIT(SET_FEC) | SET_BIT(SET_DETAIL) | SET_BIT(SET_VL))
#define DISCARD_DETAILS 0x16
/* Enough for every device to be asked what it offers, and for every port to have a turn. */
#define A_ROUND 12

static void start_with(unsigned sets, const char *settings)
{
    agent_reset(1);
    agent_describe("%s", settings);
    virtual_command(SMALL_TREE);
    virtual_command("device all %s", settings);
    agent.orders.sets = sets;
    agent_start();
    agent_sweep(A_ROUND);
}

static void check_fec(const char *port, bool reed_solomon)
{
    virtual_command("add %s fec_corrected_blocks 1009", port);
    virtual_command("add %s fec_uncorrectable_blocks 13", port);
    virtual_command("add %s fec_corrected_symbols 5003", port);
    agent_sweep(2);
    assert_int_equal(agent_total(port, FEC_CORRECTED_BLOCKS), 1009);
    assert_int_equal(agent_total(port, FEC_UNCORRECTABLE_BLOCKS), 13);
    assert_int_equal(agent_total(port, FEC_CORRECTED_SYMBOLS), reed_solomon ? 5003 : NO_VALUE);
}

TEST(fec_is_read_in_the_layout_that_the_port_uses)
{
    static const struct {
        const char *settings;
        bool reed_solomon;
    } modes[] = {{"fecmode=rs", true},
                 {"fecmode=firecode", false},
                 {"fecmode=llrs", false},
                 {"fecmode=rs capmask=0x9200", false}};

    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        start_with(SET_BIT(SET_FEC), modes[i].settings);
        check_fec("leaf02:5", modes[i].reed_solomon);
        check_fec("node006:1", modes[i].reed_solomon);
        assert_totals_are_true();
    }
}

TEST(a_link_that_retrains_to_another_fec_mode_invents_no_counts)
{
    start_with(SET_BIT(SET_FEC), "fecmode=rs");
    check_fec("node006:1", true);
    virtual_command("device node006 fecmode=firecode");
    virtual_command("flap node006");
    agent_sweep(EVENTUALLY);
    virtual_command("add node006 fec_corrected_blocks 100");
    agent_sweep(2);
    assert_int_equal(agent_total("node006:1", FEC_CORRECTED_BLOCKS), 1109);
    assert_int_equal(agent_total("node006:1", FEC_UNCORRECTABLE_BLOCKS), 13);
    assert_int_equal(agent_total("node006:1", FEC_CORRECTED_SYMBOLS), NO_VALUE);
}

TEST(a_device_without_fec_counters_has_no_values)
{
    start_with(SET_BIT(SET_FEC), "profile=extended");
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_total("leaf02:5", FEC_CORRECTED_BLOCKS), NO_VALUE);
}

TEST(each_detail_is_under_its_own_name)
{
    start_with(SET_BIT(SET_DETAIL), "profile=modern");
    for (enum counter counter = LOCAL_PHYSICAL_ERRORS; counter <= HOQ_LIFETIME_DISCARDS; counter++)
        virtual_command("add leaf02:5 %s %u", counters[counter].name, 100 + counter);
    agent_sweep(A_ROUND);
    for (enum counter counter = LOCAL_PHYSICAL_ERRORS; counter <= HOQ_LIFETIME_DISCARDS; counter++) {
        assert_int_equal(agent_total("leaf02:5", counter), 100 + counter);
        assert_int_equal(agent_total("leaf02:6", counter), 0);
    }
}

TEST(each_operational_vl_has_its_own_values)
{
    static const enum counter per_vl[] = {RCV_BYTES, RCV_PKTS, XMIT_WAIT, CONG_DISCARDS, XMIT_TIME_CONG};

    start_with(SET_BIT(SET_VL), "vls=4");
    for (unsigned vl = 0; vl < 4; vl++)
        for (unsigned i = 0; i < G_N_ELEMENTS(per_vl); i++)
            virtual_command("add leaf02:5 %s %u vl=%u", counters[per_vl[i]].name, 4 + 100 * vl + 8 * i, vl);
    agent_sweep(A_ROUND);
    for (unsigned vl = 0; vl < 4; vl++)
        for (unsigned i = 0; i < G_N_ELEMENTS(per_vl); i++)
            assert_int_equal(agent_vl_total("leaf02:5", vl, per_vl[i]), 4 + 100 * vl + 8 * i);
    assert_int_equal(agent_vl_total("leaf02:5", 4, RCV_BYTES), NO_VALUE);
}

static void count_turns(enum bank bank, unsigned *turns)
{
    for (uint32_t id = 0; id < 2 * SMALL_TREE_LINKS; id++)
        turns[id] += row_time(image_row(agent.image, bank, agent.image->topology->port_ids[id])) >=
                     agent.image->started;
}

/* A port's three sets take 8 requests and its main counters 1, so its turn comes once in about 8 sweeps. */
TEST(ports_take_fair_turns_and_the_sets_at_most_double_the_requests)
{
    static const enum bank banks[] = {BANK_FEC, BANK_DETAIL, BANK_VL0};
    unsigned turns[G_N_ELEMENTS(banks)][2 * SMALL_TREE_LINKS] = {{0}};

    start_with(EVERY_SET, "profile=modern");
    virtual_command("traffic all 1M");
    agent_sweep(A_ROUND);
    for (int sweep = 0; sweep < 80; sweep++) {
        virtual_command("sent reset");
        agent_sweep(1);
        /* The looks at the local port and at the manager count among the main requests. */
        assert_in_range(packets_sent(UMAD_CLASS_PERF_MGMT, ANY, ANY) + packets_sent(ANY, ANY, SMP_SL_TO_VL),
                        2 * SMALL_TREE_LINKS + 1, 4 * SMALL_TREE_LINKS + 2);
        for (size_t i = 0; i < G_N_ELEMENTS(banks); i++)
            count_turns(banks[i], turns[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(banks); i++)
        for (size_t port = 0; port < G_N_ELEMENTS(turns[i]); port++)
            assert_in_range(turns[i][port], 8, 11);
}

TEST(an_optional_attribute_that_fails_is_logged_once_and_not_asked_again)
{
    static const char *const failures[] = {"detail=reject", "detail=ignore"};

    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        start_with(0, failures[i]);
        virtual_command("traffic all 1G");
        agent.orders.sets = SET_BIT(SET_DETAIL);
        for (int sweep = 0; sweep < A_ROUND; sweep++) {
            agent_sweep(1);
            assert_healthy(SMALL_TREE_LINKS);
        }
        virtual_command("sent reset");
        agent_sweep(EVENTUALLY);
        assert_int_equal(packets_sent(UMAD_CLASS_PERF_MGMT, ANY, DISCARD_DETAILS), 0);
        assert_int_equal(agent_logged("PortXmitDiscardDetails"), 1);
        assert_int_equal(agent_total("leaf02:5", INACTIVE_DISCARDS), NO_VALUE);
        assert_totals_are_true();
    }
}

TEST(one_devices_refusal_costs_no_other_its_values_and_lasts_until_a_reset)
{
    virtual_command(SMALL_TREE);
    virtual_command("device leaf02 detail=reject");
    agent.orders.sets = SET_BIT(SET_DETAIL);
    agent_start();
    agent_sweep(A_ROUND);
    virtual_command("device leaf02 detail=on");
    agent_sweep(A_ROUND);
    assert_int_equal(agent_total("leaf01:5", INACTIVE_DISCARDS), 0);
    assert_int_equal(agent_total("leaf02:5", INACTIVE_DISCARDS), NO_VALUE);
    agent.orders.forget_refusals = true;
    agent_sweep(A_ROUND);
    assert_int_equal(agent_total("leaf02:5", INACTIVE_DISCARDS), 0);
}

RUN_TESTS(AGENT_CASE(fec_is_read_in_the_layout_that_the_port_uses),
          AGENT_CASE(a_link_that_retrains_to_another_fec_mode_invents_no_counts),
          AGENT_CASE(a_device_without_fec_counters_has_no_values),
          AGENT_CASE(each_detail_is_under_its_own_name), AGENT_CASE(each_operational_vl_has_its_own_values),
          AGENT_CASE(ports_take_fair_turns_and_the_sets_at_most_double_the_requests),
          AGENT_CASE(an_optional_attribute_that_fails_is_logged_once_and_not_asked_again),
          AGENT_CASE(one_devices_refusal_costs_no_other_its_values_and_lasts_until_a_reset))
