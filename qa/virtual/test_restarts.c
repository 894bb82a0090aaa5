/* What goes on after the agent was stopped, or its host rebooted. */
#include "qa/virtual/support/user.h"

#include <glib/gstdio.h>

#define EVERY_SET (SET_BIT(SET_FEC) | SET_BIT(SET_DETAIL) | SET_BIT(SET_VL))

/* Each check starts with a running agent, and is tried with and without a reboot. */
static bool with_reboot;

static void both_ways(void (*check)(void))
{
    for (int reboot = 0; reboot < 2; reboot++) {
        agent_reset(1);
        with_reboot = reboot;
        agent_describe(reboot ? "with a reboot" : "without a reboot");
        agent.directory = scratch_directory();
        virtual_command(SMALL_TREE);
        virtual_command("traffic all 1M");
        virtual_command("traffic node006 1G");
        virtual_command("add node006 symbol_errors 50");
        agent_start();
        agent_sweep(20);
        check();
        assert_string_equal(history_status(admin_history(agent.admin)).state, "ok");
    }
}

static void come_back_after(usec_t pause)
{
    agent_stop();
    virtual_wait(pause);
    if (with_reboot)
        agent_reboot_host();
    agent_launch();
}

static void lose_ids(void)
{
    g_autofree char *path = g_build_filename(agent.directory, "ids", NULL);

    assert_int_equal(g_remove(path), 0);
}

static void check_totals_and_rates(void)
{
    for (int round = 0; round < 3; round++) {
        const uint64_t number = agent.image->number;

        virtual_command("at 1m add node006 symbol_errors 7");
        come_back_after(10 * MINUTES);
        assert_healthy(SMALL_TREE_LINKS);
        assert_int_equal(agent.image->number, number + 1);
        assert_int_equal(agent_total("node006:1", XMIT_BYTES), true_total("node006:1", XMIT_BYTES));
        assert_int_equal(agent_delta("node006:1", SYMBOL_ERRORS), 7);
        assert_near((double)agent_delta("node006:1", XMIT_BYTES), 6e11, 1e8);
        for (int sweep = 0; sweep < 2; sweep++, agent_sweep(1))
            assert_near(agent_measure("node006:1", MEASURE_BYTE_RATE), 1e9, 1e6);
    }
    assert_totals_are_true();
    assert_int_equal(agent_cell("node006:1", COLUMN_OUTSIDE_CLEARS), 0);
}

TEST(numbers_and_totals_go_on_and_no_rate_spikes)
{
    both_ways(check_totals_and_rates);
}

/* Discovery alone would number a late switch before the hosts. */
static uint32_t add_late_switch(void)
{
    virtual_command("switch late 4");
    virtual_command("cable late:1 leaf02:7");
    virtual_command("add late:1 rcv_errors 3");
    agent_sweep(EVENTUALLY);
    return agent_id("late:1");
}

static void check_lost_ids(void)
{
    const uint32_t late = add_late_switch();
    const uint32_t host = agent_id("node006:1");
    const uint32_t node = agent_port("late:1")->node;
    const uint64_t changes = agent.image->topology->changes;

    lose_ids();
    virtual_command("switch later 4\ncable later:1 leaf01:7");
    come_back_after(MINUTES);
    assert_int_equal(agent_id("late:1"), late);
    assert_int_equal(agent_port("late:1")->node, node);
    assert_int_equal(agent_id("node006:1"), host);
    assert_true(agent_id("later:1") > late);
    assert_in_range(changes, 1, agent.image->topology->changes);
    assert_totals_are_true();
}

TEST(ids_stay_even_if_their_file_is_lost)
{
    both_ways(check_lost_ids);
}

static void check_pulled_cables(void)
{
    const uint32_t host = agent_id("node006:1");

    virtual_command("unplug node006\nunplug leaf02:5");
    come_back_after(MINUTES);
    const usec_t since = agent_port("leaf02:2")->down_since;

    for (int round = 0; round < 2; round++, come_back_after(MINUTES)) {
        assert_healthy(SMALL_TREE_LINKS - 2);
        assert_int_equal(agent_status("leaf02:2"), PORT_DOWN);
        assert_int_equal(agent_status("node006:1"), PORT_DOWN);
        assert_int_equal(agent_port("leaf02:2")->peer, host);
        assert_int_equal(agent_port("leaf02:2")->down_since, since);
        assert_int_equal(agent_port("leaf02:5")->peer, agent_id("spine01:2"));
    }
    virtual_command("plug node006:1\nplug leaf02:5");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_id("node006:1"), host);
    assert_totals_are_true();
}

TEST(a_cable_pulled_meanwhile_is_down_with_its_last_peer)
{
    both_ways(check_pulled_cables);
}

static void check_lost_switch(void)
{
    virtual_command("unplug leaf02:5\nunplug leaf02:6");
    come_back_after(MINUTES);
    assert_int_equal(agent_status("node006:1"), PORT_DOWN);
    assert_int_equal(agent_port("spine01:2")->peer, agent_id("leaf02:5"));
    virtual_command("plug leaf02:5\nplug leaf02:6");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_totals_are_true();
}

TEST(a_switch_that_was_cut_off_meanwhile_comes_back_with_its_totals)
{
    both_ways(check_lost_switch);
}

static void check_rebooted_devices(void)
{
    const uint64_t before = agent_total("node006:1", XMIT_BYTES);

    virtual_command("reboot node006\nreboot spine02");
    virtual_command("add node006 symbol_errors 4");
    come_back_after(MINUTES);
    assert_near((double)(agent_total("node006:1", XMIT_BYTES) - before), 6e10, 1e8);
    assert_int_equal(agent_total("node006:1", SYMBOL_ERRORS), 54);
    assert_int_equal(agent_total("spine02:1", XMIT_BYTES), true_total("spine02:1", XMIT_BYTES));
}

TEST(a_device_rebooted_meanwhile_keeps_its_total)
{
    both_ways(check_rebooted_devices);
}

static void check_new_lids(void)
{
    static const char *const changes[] = {"swaplids node003 node006", "lid leaf02 500", "reassign",
                                          "move leaf02:2 leaf01:8"};

    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        virtual_command("%s", changes[i]);
        come_back_after(MINUTES);
        assert_healthy(SMALL_TREE_LINKS);
        assert_int_equal(agent_total("node003:1", SYMBOL_ERRORS), 0);
        assert_int_equal(agent.image->census.cleared_ports, 0);
    }
    assert_totals_are_true();
}

TEST(lids_and_cables_changed_meanwhile_give_no_wrong_total)
{
    both_ways(check_new_lids);
}

static void start_blind(const char *fault, const char *repair)
{
    const uint32_t late = add_late_switch();

    virtual_command("unplug node007");
    agent_sweep(PROMPTLY);
    virtual_command("%s", fault);
    come_back_after(MINUTES);
    agent_sweep(2);
    assert_string_not_equal(agent_state(), "ok");
    lose_ids();
    come_back_after(MINUTES);
    virtual_command("%s", repair);
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_id("late:1"), late);
    assert_int_equal(agent_status("node007:1"), PORT_DOWN);
    assert_totals_are_true();
}

static void check_start_without_link(void)
{
    start_blind("unplug node001", "plug node001:1");
}

static void check_start_with_mute_adapter(void)
{
    start_blind("dead node001 sma", "alive node001");
}

static void check_start_with_mute_neighbour(void)
{
    start_blind("dead leaf01 sma", "alive leaf01");
}

TEST(a_run_that_never_saw_the_fabric_forgets_none_of_it)
{
    both_ways(check_start_with_mute_adapter);
    both_ways(check_start_with_mute_neighbour);
    both_ways(check_start_without_link);
}

static void check_silent_device(void)
{
    virtual_command("clear node006\ndead node006 pma");
    come_back_after(MINUTES);
    assert_int_equal(agent_status("node006:1"), PORT_SILENT);
    assert_int_equal(agent_total("node006:1", XMIT_BYTES), NO_VALUE);
    virtual_command("quiet");
    come_back_after(MINUTES);
    virtual_command("alive node006");
    agent_sweep(EVENTUALLY);
    assert_totals_are_true();
}

TEST(a_port_that_is_silent_across_restarts_keeps_its_total)
{
    both_ways(check_silent_device);
}

static void check_costly_sets(void)
{
    agent.orders.sets = EVERY_SET;
    virtual_command("add node006 fec_corrected_blocks 100");
    agent_sweep(EVENTUALLY);
    virtual_command("clear node006 fec_corrected_blocks\nadd node006 fec_corrected_blocks 5");
    come_back_after(MINUTES);
    agent_sweep(EVENTUALLY);
    assert_int_equal(agent_total("node006:1", FEC_CORRECTED_BLOCKS), 105);
    agent.orders.sets = 0;
    come_back_after(MINUTES);
    assert_int_equal(agent_total("node006:1", FEC_CORRECTED_BLOCKS), NO_VALUE);
    assert_int_equal(agent_vl_total("node006:1", 0, RCV_BYTES), NO_VALUE);
}

TEST(costly_sets_go_on_or_are_withdrawn)
{
    both_ways(check_costly_sets);
}

static void make_holds_between_clears(void)
{
    user_freeze("uncleared", "now");
    user_clear("node006:1", SYMBOL_ERRORS);
    virtual_command("add node006 symbol_errors 7");
    agent_sweep(1);
    user_freeze("cleared", "-5..now");
    user_clear("node006:1", SYMBOL_ERRORS);
    virtual_command("add node006 symbol_errors 2");
    user_freeze("released", "now");
    user_release("released");
}

static void check_users(void)
{
    make_holds_between_clears();
    user_query("hot", "group=HFIs byterate>500000000");
    for (int round = 0; round < 2; round++) {
        come_back_after(MINUTES);
        assert_interval(user_held("cleared"), 18, 23);
        assert_int_equal(interval_delta(user_held("cleared"), "node006:1", SYMBOL_ERRORS), 7);
        assert_int_equal(user_count("uncleared", "node006:1", SYMBOL_ERRORS), 50);
        assert_int_equal(user_count("cleared", "node006:1", SYMBOL_ERRORS), 7);
        assert_int_equal(user_count(NULL, "node006:1", SYMBOL_ERRORS), 2);
        assert_null(user_holding("released"));
        assert_int_equal(user_holding("hot")->owner, USER_UID);
        assert_string_equal(user_holding("hot")->query->group, "HFIs");
        assert_string_equal(user_holding("hot")->query->text, "byterate>500000000");
    }
    user_clear("node006:1", SYMBOL_ERRORS);
    come_back_after(MINUTES);
    assert_int_equal(user_count(NULL, "node006:1", SYMBOL_ERRORS), 0);
    assert_int_equal(user_count("cleared", "node006:1", SYMBOL_ERRORS), 7);
}

TEST(clears_holds_and_queries_survive)
{
    both_ways(check_users);
}

static void check_leases(void)
{
    user_freeze("lapsed", "now");
    user_freeze("renewed", "now");
    virtual_wait(30 * MINUTES);
    assert_true(admin_renew(agent.admin, &(struct owner){.uid = USER_UID}, "renewed", NULL));
    come_back_after(40 * MINUTES);
    assert_null(user_holding("lapsed")->report);
    const usec_t expires = user_holding("renewed")->expires;

    assert_near((double)(expires - agent.snapshot.now), 20 * MINUTES, SECONDS);
    come_back_after(21 * MINUTES);
    assert_int_equal(holdings_count_of(agent.snapshot.holdings, true), 0);
}

TEST(leases_run_on_while_the_agent_is_stopped)
{
    both_ways(check_leases);
}

static void check_hold_in_memory(void)
{
    agent.config->history.every_sweep = 20 * SECONDS;
    come_back_after(MINUTES);
    agent_sweep(20);
    const uint64_t number = user_freeze("recent", "-10")->to->number;

    come_back_after(MINUTES);
    assert_interval(user_held("recent"), number - 1, number);
}

TEST(a_hold_survives_though_its_images_were_due_for_thinning_when_it_was_made)
{
    both_ways(check_hold_in_memory);
}

RUN_TESTS(AGENT_CASE(numbers_and_totals_go_on_and_no_rate_spikes),
          AGENT_CASE(ids_stay_even_if_their_file_is_lost),
          AGENT_CASE(a_cable_pulled_meanwhile_is_down_with_its_last_peer),
          AGENT_CASE(a_switch_that_was_cut_off_meanwhile_comes_back_with_its_totals),
          AGENT_CASE(a_device_rebooted_meanwhile_keeps_its_total),
          AGENT_CASE(lids_and_cables_changed_meanwhile_give_no_wrong_total),
          AGENT_CASE(a_run_that_never_saw_the_fabric_forgets_none_of_it),
          AGENT_CASE(a_port_that_is_silent_across_restarts_keeps_its_total),
          AGENT_CASE(costly_sets_go_on_or_are_withdrawn), AGENT_CASE(clears_holds_and_queries_survive),
          AGENT_CASE(leases_run_on_while_the_agent_is_stopped),
          AGENT_CASE(a_hold_survives_though_its_images_were_due_for_thinning_when_it_was_made))
