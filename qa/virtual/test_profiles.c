/* Each generation of device: what it offers, what reading it costs, and redirection. */
#include "qa/virtual/support/agent.h"

#include <infiniband/umad_types.h>

#define RANGE(first, last) ((COUNTER_BIT(last) << 1) - COUNTER_BIT(first))
#define BASIC_COUNTERS                                                                                       \
    (RANGE(XMIT_BYTES, RCV_PKTS) | RANGE(RCV_CONSTRAINT_ERRORS, EXCESSIVE_BUFFER_OVERRUNS) |                 \
     RANGE(LINK_ERROR_RECOVERY, LINK_DOWNED) | RANGE(SYMBOL_ERRORS, VL15_DROPPED))
#define EXTENDED_COUNTERS (BASIC_COUNTERS | RANGE(UNICAST_XMIT_PKTS, XMIT_WAIT))

static const struct profile {
    const char *settings;
    counter_mask offered;
    unsigned requests; /* a port */
} profiles[] = {
    {"profile=basic", BASIC_COUNTERS, 1},
    {"profile=noietf", BASIC_COUNTERS, 2},
    {"profile=extended", EXTENDED_COUNTERS, 2},
    {"profile=modern", EXTENDED_COUNTERS | COUNTER_BIT(QP1_DROPPED), 1},
    {"capmask=0x5300 capmask2=0x2", EXTENDED_COUNTERS, 1},
};

static void start_on(const char *settings)
{
    agent_reset(1);
    agent_describe("%s", settings);
    virtual_command(SMALL_TREE);
    virtual_command("device all %s", settings);
    agent_start();
}

static void check_each_counter(const char *port, counter_mask offered)
{
    /* The two 4-bit counters get small ones. */
    static const unsigned primes[] = {29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71,
                                      73, 79, 83, 3,  89, 5,  97, 7,  11, 13, 17};
    uint64_t added[COUNTER_COUNT] = {0};
    size_t next = 0;

    for (counter_mask left = EXTENDED_COUNTERS | COUNTER_BIT(QP1_DROPPED); left != 0; next++) {
        const enum counter counter = counter_take(&left);
        const unsigned amount = primes[next] * (counters[counter].kind == KIND_BYTES ? 4 : 1);

        virtual_command("add %s %s %u", port, counters[counter].name, amount);
        added[counter] = amount;
    }
    agent_sweep(1);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const uint64_t expected = offered & COUNTER_BIT(counter) ? added[counter] : NO_VALUE;

        assert_int_equal(agent_total(port, counter), expected);
        assert_int_equal(agent_delta(port, counter), expected);
    }
}

TEST(each_counter_is_under_its_own_name_and_what_a_device_lacks_has_no_value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        start_on(profiles[i].settings);
        check_each_counter("node006:1", profiles[i].offered);
        check_each_counter("leaf02:5", profiles[i].offered);
    }
}

TEST(a_port_costs_one_request_unless_its_counters_are_in_two_attributes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        start_on(profiles[i].settings);
        virtual_command("traffic all 1M");
        virtual_command("sent reset");
        agent_sweep(1);
        assert_int_equal(packets_sent(UMAD_CLASS_PERF_MGMT, ANY, ANY),
                         profiles[i].requests * 2 * SMALL_TREE_LINKS);
        assert_int_equal(packets_sent(ANY, ANY, ANY), agent.image->requests);
        assert_totals_are_true();
    }
}

/* Requests a port and sweep beyond the one for its counters, over two rotations. */
static double upkeep(void)
{
    agent_start();
    agent_sweep(3);
    virtual_command("sent reset");
    agent_sweep(2 * EVENTUALLY);
    const uint64_t readings = UINT64_C(2) * EVENTUALLY * agent.image->topology->port_count;

    assert_int_equal(packets_sent(UMAD_CLASS_PERF_MGMT, ANY, ANY), readings);
    return (double)(packets_sent(ANY, ANY, ANY) - readings) / (double)readings;
}

TEST(upkeep_is_at_most_a_tenth_of_a_request_a_port_on_a_busy_fabric)
{
    virtual_command("fattree leaves=12 spines=8 hosts=12 spare=2");
    virtual_command("busy 30%% stall=2%%");
    assert_near(upkeep(), 0, 0.1);
}

TEST(upkeep_is_at_most_three_tenths_on_an_idle_fabric)
{
    for (int overhead = 0; overhead <= 1; overhead++) {
        agent_reset(1);
        virtual_command("fattree leaves=12 spines=8 hosts=12 spare=2");
        virtual_command("overhead %s", overhead ? "on" : "off");
        assert_near(upkeep(), 0, 0.3);
    }
}

TEST(by_default_nothing_is_cleared_or_set)
{
    start_on("profile=extended");
    virtual_command("add leaf02:1 symbol_errors 7");
    virtual_command("add leaf02:2 symbol_errors 65000");
    agent.orders.sets = SET_BIT(SET_FEC) | SET_BIT(SET_DETAIL) | SET_BIT(SET_VL);
    agent_sweep(10);
    assert_int_equal(agent_total("leaf02:1", SYMBOL_ERRORS), 7);
    assert_int_not_equal(packets_sent(ANY, UMAD_METHOD_GET, ANY), 0);
    assert_int_equal(packets_sent(ANY, UMAD_METHOD_GET, ANY), packets_sent(ANY, ANY, ANY));
}

static const counter_mask filled =
    COUNTER_BIT(XMIT_WAIT) | COUNTER_BIT(LINK_DOWNED) | COUNTER_BIT(EXCESSIVE_BUFFER_OVERRUNS);

static void fill_narrow_counters(void)
{
    virtual_command("add leaf02:1 xmit_wait 5000000000");
    virtual_command("add leaf02:1 link_downed 300");
    virtual_command("add leaf02:1 excessive_buffer_overruns 20");
    agent_sweep(2);
}

TEST(saturated_counters_are_flagged_and_do_not_read_as_calm)
{
    start_on("profile=extended");
    fill_narrow_counters();
    assert_int_equal(agent_cell("leaf02:1", COLUMN_STUCK), filled);
    for (counter_mask left = filled; left != 0;) {
        const enum counter counter = counter_take(&left);

        assert_int_equal(agent_total("leaf02:1", counter), NO_VALUE);
        assert_int_equal(agent_delta("leaf02:1", counter), NO_VALUE);
    }
    assert_true(isnan(agent_measure("leaf02:1", MEASURE_STALL)));
}

TEST(wide_counters_are_used_where_offered_and_do_not_saturate)
{
    start_on("profile=modern");
    fill_narrow_counters();
    assert_int_equal(agent_cell("leaf02:1", COLUMN_STUCK), 0);
    assert_int_equal(agent_total("leaf02:1", XMIT_WAIT), 5000000000);
    assert_int_equal(agent_total("leaf02:1", LINK_DOWNED), 300);
    assert_int_equal(agent_total("leaf02:1", EXCESSIVE_BUFFER_OVERRUNS), 20);
}

TEST(narrow_data_counters_that_fill_give_no_rate)
{
    start_on("profile=basic");
    virtual_command("traffic leaf02:1 50%%");
    agent_sweep(2);
    assert_true(agent_cell("leaf02:1", COLUMN_STUCK) & COUNTER_BIT(XMIT_BYTES));
    assert_true(isnan(agent_measure("leaf02:1", MEASURE_UTILIZATION)));
}

TEST(redirection_is_followed_and_remembered)
{
    static const char *const redirections[] = {"", "redirect_qp=9 redirect_qkey=0x55aa", "redirect_lid=new"};

    for (size_t i = 0; i < G_N_ELEMENTS(redirections); i++) {
        agent_reset(1);
        virtual_command(SMALL_TREE);
        virtual_command("device leaf02 redirect=on %s", redirections[i]);
        virtual_command("device node003 profile=extended redirect=on %s", redirections[i]);
        virtual_command("traffic all 1G");
        agent_start();
        assert_healthy(SMALL_TREE_LINKS);
        virtual_command("sent reset");
        assert_totals_are_true();
        assert_int_equal(packets_sent(UMAD_CLASS_PERF_MGMT, ANY, ANY), 2 * SMALL_TREE_LINKS + 1);
    }
}

TEST(redirection_may_begin_move_and_end_while_the_agent_runs)
{
    static const char *const changes[] = {"redirect=on", "redirect_qp=11", "redirect_lid=new",
                                          "redirect=off"};

    start_on("profile=modern");
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        virtual_command("traffic all 1G");
        virtual_command("device leaf02 %s", changes[i]);
        agent_sweep(PROMPTLY + 1);
        assert_healthy(SMALL_TREE_LINKS);
        assert_totals_are_true();
    }
}

TEST(hosts_that_redirect_and_exchange_lids_keep_their_own_totals)
{
    start_on("redirect=on");
    virtual_command("traffic node003 1G");
    virtual_command("traffic node007 2G");
    agent_sweep(1);
    virtual_command("swaplids node003 node007");
    agent_sweep(PROMPTLY);
    assert_totals_are_true();
}

RUN_TESTS(AGENT_CASE(each_counter_is_under_its_own_name_and_what_a_device_lacks_has_no_value),
          AGENT_CASE(a_port_costs_one_request_unless_its_counters_are_in_two_attributes),
          AGENT_CASE(upkeep_is_at_most_a_tenth_of_a_request_a_port_on_a_busy_fabric),
          AGENT_CASE(upkeep_is_at_most_three_tenths_on_an_idle_fabric),
          AGENT_CASE(by_default_nothing_is_cleared_or_set),
          AGENT_CASE(saturated_counters_are_flagged_and_do_not_read_as_calm),
          AGENT_CASE(wide_counters_are_used_where_offered_and_do_not_saturate),
          AGENT_CASE(narrow_data_counters_that_fill_give_no_rate),
          AGENT_CASE(redirection_is_followed_and_remembered),
          AGENT_CASE(redirection_may_begin_move_and_end_while_the_agent_runs),
          AGENT_CASE(hosts_that_redirect_and_exchange_lids_keep_their_own_totals))
