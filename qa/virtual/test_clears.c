/* Registers that go back to zero: by someone else, by a reboot, by order, or by ErrorClear. */
#include "qa/virtual/support/agent.h"

#include <infiniband/umad_types.h>

static const char *const profiles[] = {"basic", "noietf", "extended", "modern"};

/* What the device held at the last sweep. */
static uint64_t register_of(const char *port, enum counter counter)
{
    return agent_cell(port, COLUMN_TOTAL(counter)) - agent_cell(port, COLUMN_CLEARED(counter));
}

TEST(an_outside_clear_is_counted_and_the_total_goes_on)
{
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        agent_reset(1);
        virtual_command(SMALL_TREE);
        virtual_command("device all profile=%s", profiles[i]);
        virtual_command("add node006 rcv_errors 100");
        agent_start();
        virtual_command("add node006 rcv_errors 50");
        agent_sweep(1);
        assert_int_equal(agent_delta("node006:1", RCV_ERRORS), 50);
        virtual_command("clear node006");
        virtual_command("add node006 rcv_errors 20");
        agent_sweep(1);
        assert_int_equal(agent_delta("node006:1", RCV_ERRORS), 20);
        assert_int_equal(agent.image->census.cleared_ports, 1);
        agent_sweep(1);
        assert_int_equal(agent_total("node006:1", RCV_ERRORS), 170);
        assert_int_equal(agent_cell("node006:1", COLUMN_OUTSIDE_CLEARS), 1);
    }
}

TEST(a_rebooted_host_keeps_its_total)
{
    virtual_command(SMALL_TREE);
    virtual_command("add node006 xmit_bytes 4000");
    agent_start();
    virtual_command("reboot node006 down=25s");
    agent_sweep(PROMPTLY);
    assert_int_equal(agent_status("node006:1"), PORT_DOWN);
    virtual_command("at 6s add node006 xmit_bytes 400");
    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_total("node006:1", XMIT_BYTES), 4400);
}

TEST(error_clear_spares_data_counters_that_share_their_registers)
{
    virtual_command(SMALL_TREE);
    virtual_command("device all profile=extended shared=on latency=200us");
    virtual_command("traffic all 50%%");
    agent.config->error_clear = 7;
    agent_start();
    for (int round = 0; round < 3; round++) {
        virtual_command("add leaf02:1 symbol_errors 60000");
        agent_sweep(2);
        assert_int_equal(register_of("leaf02:1", SYMBOL_ERRORS), 0);
    }
    assert_int_equal(packets_sent(UMAD_CLASS_PERF_MGMT, UMAD_METHOD_SET, ANY), 3);
    assert_totals_are_true();
    assert_int_equal(agent_total("leaf02:1", SYMBOL_ERRORS), 180000);
    assert_int_equal(register_of("leaf02:1", XMIT_BYTES), true_total("leaf02:1", XMIT_BYTES));
    assert_int_equal(agent_cell("leaf02:1", COLUMN_OUTSIDE_CLEARS), 0);
}

TEST(error_clear_keeps_narrow_data_counters_going)
{
    virtual_command(SMALL_TREE);
    virtual_command("device all profile=basic");
    virtual_command("traffic leaf02:1 500M");
    agent.config->error_clear = 4;
    agent_start();
    agent_sweep(20);
    assert_totals_are_true();
    assert_true(agent_total("leaf02:1", XMIT_BYTES) > 5 * (UINT64_C(4) << 32));
}

static void check_ordered_clear(const char *profile, const char *shared)
{
    agent_reset(1);
    agent_describe("%s, shared=%s", profile, shared);
    virtual_command(SMALL_TREE);
    virtual_command("device all profile=%s shared=%s", profile, shared);
    virtual_command("traffic all 1M");
    virtual_command("add leaf02 symbol_errors 9");
    virtual_command("add leaf02 rcv_errors 5");
    agent_start();
    agent_order_clear("leaf02:1", COUNTER_BIT(XMIT_BYTES) | COUNTER_BIT(SYMBOL_ERRORS));
    agent_sweep(1);
    assert_int_equal(register_of("leaf02:1", XMIT_BYTES), 0);
    assert_int_equal(register_of("leaf02:1", SYMBOL_ERRORS), 0);
    assert_int_equal(register_of("leaf02:1", RCV_ERRORS), 5);
    agent_sweep(3);
    assert_totals_are_true();
    assert_int_equal(register_of("leaf02:1", RCV_BYTES), true_total("leaf02:1", RCV_BYTES));
    assert_int_equal(register_of("leaf02:2", SYMBOL_ERRORS), 9);
    assert_int_equal(agent_cell("leaf02:1", COLUMN_OUTSIDE_CLEARS), 0);
}

TEST(clear_hardware_resets_only_what_was_chosen_and_totals_stay_true)
{
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        check_ordered_clear(profiles[i], "off");
        check_ordered_clear(profiles[i], "on");
    }
}

TEST(clear_hardware_follows_redirection)
{
    virtual_command(SMALL_TREE);
    virtual_command("device leaf02 redirect=on");
    virtual_command("add leaf02:1 symbol_errors 9");
    agent_start();
    agent_order_clear("leaf02:1", COUNTER_BIT(SYMBOL_ERRORS));
    agent_sweep(2);
    assert_int_equal(register_of("leaf02:1", SYMBOL_ERRORS), 0);
    assert_int_equal(agent_total("leaf02:1", SYMBOL_ERRORS), 9);
}

/* Their counters are equal, so no reading betrays the exchange. */
TEST(clear_hardware_never_hits_the_new_holder_of_a_lid)
{
    virtual_command(SMALL_TREE);
    virtual_command("add adapters symbol_errors 9");
    agent_start();
    virtual_command("swaplids node003 node007");
    agent_order_clear("node003:1", COUNTER_BIT(SYMBOL_ERRORS));
    agent_sweep(1 + PROMPTLY);
    assert_int_equal(register_of("node007:1", SYMBOL_ERRORS), 9);
    assert_totals_are_true();
}

RUN_TESTS(AGENT_CASE(an_outside_clear_is_counted_and_the_total_goes_on),
          AGENT_CASE(a_rebooted_host_keeps_its_total),
          AGENT_CASE(error_clear_spares_data_counters_that_share_their_registers),
          AGENT_CASE(error_clear_keeps_narrow_data_counters_going),
          AGENT_CASE(clear_hardware_resets_only_what_was_chosen_and_totals_stay_true),
          AGENT_CASE(clear_hardware_follows_redirection),
          AGENT_CASE(clear_hardware_never_hits_the_new_holder_of_a_lid))
