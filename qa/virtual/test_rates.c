/* Units, link rates, utilization and stalls. */
#include "qa/virtual/support/agent.h"

#define GIGABIT (1e9 / 8)

static const unsigned widths[] = {1, 2, 4, 8, 12};

TEST(a_data_word_is_four_bytes_at_every_width_and_only_utilization_differs)
{
    virtual_command("fattree leaves=1 spines=1 hosts=%zu", G_N_ELEMENTS(widths));
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++)
        virtual_command("rate leaf01:%zu %uxQDR", i + 1, widths[i]);
    agent_start();
    virtual_command("add leaf01 xmit_bytes 4000");
    agent_sweep(1);
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++) {
        g_autofree char *port = g_strdup_printf("leaf01:%zu", i + 1);

        assert_int_equal(agent_delta(port, XMIT_BYTES), 4000);
        assert_near(agent_measure(port, MEASURE_UTILIZATION), 100 * 400 / (8 * GIGABIT * widths[i]), 1e-9);
    }
}

static void check_link(const char *port, const char *speed, unsigned lanes, double gigabits)
{
    assert_string_equal(rate_speed_name(agent_port(port)->speed), speed);
    assert_int_equal(agent_port(port)->lanes, lanes);
    assert_near((double)agent_port(port)->capacity, gigabits * GIGABIT, gigabits * GIGABIT * 1e-4);
}

TEST(every_speed_and_width_has_its_data_rate)
{
    static const struct {
        const char *name;
        double lane_gigabits;
    } speeds[] = {{"SDR", 2},  {"DDR", 4},  {"QDR", 8},   {"FDR10", 10}, {"FDR", 13.636},
                  {"EDR", 25}, {"HDR", 50}, {"NDR", 100}, {"XDR", 200}};

    for (size_t s = 0; s < G_N_ELEMENTS(speeds); s++)
        for (size_t w = 0; w < G_N_ELEMENTS(widths); w++) {
            static const char *const ends[] = {"node001:1", "leaf01:1", "leaf01:5", "spine01:1", "node008:1"};
            const double gigabits = speeds[s].lane_gigabits * widths[w];

            agent_reset(1);
            agent_describe("%ux%s", widths[w], speeds[s].name);
            virtual_command(SMALL_TREE " rate=%ux%s", widths[w], speeds[s].name);
            virtual_command("traffic all %.0f", gigabits * GIGABIT / 4);
            agent_start();
            for (size_t e = 0; e < G_N_ELEMENTS(ends); e++) {
                check_link(ends[e], speeds[s].name, widths[w], gigabits);
                assert_near(agent_measure(ends[e], MEASURE_UTILIZATION), 25, 0.01);
            }
        }
}

/* A switch shows its capabilities on port 0 alone. Taken from these ports, every speed would read QDR. */
TEST(each_port_of_a_switch_has_its_own_rate_decoded_by_port_zeros_capabilities)
{
    virtual_command("fattree leaves=1 spines=1 hosts=40");
    virtual_command("rate leaf01:3 4xFDR");
    virtual_command("rate leaf01:23 4xEDR");
    virtual_command("traffic leaf01:23 6.25G");
    agent_start();
    check_link("leaf01:3", "FDR", 4, 54.545);
    check_link("leaf01:23", "EDR", 4, 100);
    check_link("leaf01:41", "HDR", 4, 200);
    assert_near(agent_measure("leaf01:23", MEASURE_UTILIZATION), 50, 0.01);
}

TEST(a_down_port_has_no_capacity_or_utilization)
{
    virtual_command(SMALL_TREE);
    agent_start();
    virtual_command("unplug leaf02:3");
    agent_sweep(PROMPTLY);
    assert_int_equal(agent_status("leaf02:3"), PORT_DOWN);
    assert_int_equal(agent_port("leaf02:3")->capacity, 0);
    assert_true(isnan(agent_measure("leaf02:3", MEASURE_UTILIZATION)));
    assert_int_equal(agent_total("leaf02:3", LINK_DOWNED), 1);
}

TEST(an_unknown_speed_code_leaves_counters_served)
{
    virtual_command(SMALL_TREE);
    virtual_command("rate leaf02:3 4xUNKNOWN");
    virtual_command("traffic leaf02:3 1G");
    agent_start();
    agent_sweep(1);
    check_link("leaf02:3", "unknown", 4, 0);
    assert_true(isnan(agent_measure("leaf02:3", MEASURE_UTILIZATION)));
    assert_near(agent_measure("leaf02:3", MEASURE_BYTE_RATE), 1e9, 1e5);
    assert_totals_are_true();
}

TEST(an_uncabled_port_that_still_shows_a_speed_is_no_link)
{
    virtual_command("adapter host");
    virtual_command("adapter aggregation");
    virtual_command("adapter gone");
    virtual_command("switch big 81");
    virtual_command("cable host big:79");
    virtual_command("cable gone big:80 4xSDR");
    virtual_command("cable aggregation big:81");
    virtual_command("unplug big:80");
    agent_start();
    assert_healthy(2);
    assert_int_equal(agent_find("big:80"), NO_ID);
    assert_int_equal(agent_port("big:81")->peer, agent_id("aggregation:1"));
}

/* Each count is a tenth of the 10 s between sweeps. */
TEST(stall_is_scaled_by_each_chips_tick)
{
    static const struct {
        const char *settings, *rate, *ticks;
    } chips[] = {
        {"devid=0xd2f0", "4xHDR", "3125000000"},              /* Quantum */
        {"devid=0xd2f0", "2xHDR", "1562500000"},              /* its tick ignores the width */
        {"devid=0xd2f2", "4xNDR", "6250000000"},              /* Quantum-2 */
        {"devid=0xcb20", "4xEDR", "97656250"},                /* Switch-IB */
        {"devid=0xcb20", "1xEDR", "97656250"},                /* its tick is on each lane */
        {"devid=0xcb20 samples=reject", "4xEDR", "97656250"}, /* known by its id */
        {"devid=0xd2f0 samples=ignore", "4xHDR", "3125000000"},
        {"devid=0x1234 tick=15", "4xQDR", "62500000"}, /* known by its answer */
    };

    for (size_t i = 0; i < G_N_ELEMENTS(chips); i++) {
        agent_reset(1);
        agent_describe("%s at %s", chips[i].settings, chips[i].rate);
        virtual_command(SMALL_TREE " rate=%s", chips[i].rate);
        virtual_command("device leaf02 %s", chips[i].settings);
        agent_start();
        virtual_command("add leaf02:5 xmit_wait %s", chips[i].ticks);
        agent_sweep(1);
        assert_near(agent_measure("leaf02:5", MEASURE_STALL), 10, 0.01);
        assert_near(agent_measure("leaf02:6", MEASURE_STALL), 0, 0);
    }
}

TEST(an_unknown_chip_that_hides_its_tick_has_no_stall)
{
    virtual_command(SMALL_TREE);
    virtual_command("device leaf02 devid=0x1234 samples=reject");
    virtual_command("stall leaf02:5 10%%");
    agent_start();
    assert_in_range(agent_delta("leaf02:5", XMIT_WAIT), 1, NO_VALUE - 1);
    assert_true(isnan(agent_measure("leaf02:5", MEASURE_STALL)));
    assert_true(isnan(agent_measure("leaf02:5", CATEGORY_CONGESTION)));
}

TEST(congestion_ranks_by_time_stalled_and_not_by_ticks)
{
    static const struct {
        const char *port;
        unsigned percent;
    } worst[] = {{"leaf02:5", 30}, {"node003:1", 20}, {"leaf01:6", 10}};

    virtual_command(SMALL_TREE);
    virtual_command("device leaf02 devid=0xcb20");
    for (size_t i = 0; i < G_N_ELEMENTS(worst); i++)
        virtual_command("stall %s %u%%", worst[i].port, worst[i].percent);
    agent_start();
    assert_true(agent_delta("leaf01:6", XMIT_WAIT) > agent_delta("leaf02:5", XMIT_WAIT));
    const struct focus_row *rows = agent_focus(SELECT_CONGESTION)->rows;

    for (size_t i = 0; i < G_N_ELEMENTS(worst); i++) {
        assert_int_equal(rows[i].port, agent_id(worst[i].port));
        assert_near(rows[i].value, 10.0 * worst[i].percent, 0.1);
    }
    assert_near(rows[G_N_ELEMENTS(worst)].value, 0, 0);
}

RUN_TESTS(AGENT_CASE(a_data_word_is_four_bytes_at_every_width_and_only_utilization_differs),
          AGENT_CASE(every_speed_and_width_has_its_data_rate),
          AGENT_CASE(each_port_of_a_switch_has_its_own_rate_decoded_by_port_zeros_capabilities),
          AGENT_CASE(a_down_port_has_no_capacity_or_utilization),
          AGENT_CASE(an_unknown_speed_code_leaves_counters_served),
          AGENT_CASE(an_uncabled_port_that_still_shows_a_speed_is_no_link),
          AGENT_CASE(stall_is_scaled_by_each_chips_tick),
          AGENT_CASE(an_unknown_chip_that_hides_its_tick_has_no_stall),
          AGENT_CASE(congestion_ranks_by_time_stalled_and_not_by_ticks))
