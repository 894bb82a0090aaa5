/* Two failures that subnet managers are known for. */
#include "qa/virtual/support/managed.h"

#define MOVES 100
#define NARROW_MOVE 57

static void check_misbehaving_switches(uint32_t seed, const char *top)
{
    agent_reset(seed);
    agent_describe("Seed %u, with %s.", seed, top);
    managed_use_partitions();
    virtual_command("fattree leaves=4 spines=2 hosts=3 unconfigured");
    virtual_command("device leaf02 external_pkeys=reject\ndevice leaf03 %s=0xc000", top);
    virtual_command(
        "malform leaf04 drop 70%% sma attribute=0x11\nmalform node002 drop 70%% sma attribute=0x11");
    managed_start();
    assert_true(truly_routed("node004", "node007"));
    assert_up_within(MINUTES);
    /* Each flap takes the manager over those switches again. */
    for (int round = 0; round < 30; round++) {
        virtual_command("flap node%03d", 2 + round % 11);
        agent_sweep(1);
        assert_up_within(MINUTES);
    }
    assert_int_equal(agent_logged("has no P_Key tables on its ports (status 0x001c)"), 1);
    assert_int_equal(agent_logged("reports the LinearFDBTop 0xc000"), 1);
    /* NodeInfo requests are lost beyond three links: two to leaf04, and one to node002. */
    const unsigned silences = agent_logged("nothing answers beyond");

    assert_in_range(silences, 1, 3);
    assert_int_equal(agent_logged("\n"),
                     2 + silences + agent_logged("is now master") + agent_logged("state"));
    virtual_command("malform all off");
    assert_at_rest();
    assert_int_equal(managed_status()->stuck_ports, 0);
}

TEST(misbehaving_switches_forward_and_cost_one_line_each)
{
    for (uint32_t seed = 1; seed <= 3; seed++) {
        check_misbehaving_switches(seed, "fdbtop");
        check_misbehaving_switches(seed, "stuck_fdbtop");
    }
}

static void check_host_is_back(const char *socket, unsigned lanes, uint32_t id)
{
    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_id("node002:1"), id);
    assert_int_equal(agent_port("node002:1")->peer, agent_id(socket));
    assert_int_equal(agent_port("node002:1")->lanes, lanes);
    assert_int_equal(managed_status()->stuck_ports, 0);
    assert_totals_are_true();
}

TEST(a_cable_moved_a_hundred_times_comes_up_each_time_with_its_lid_and_counters)
{
    static const char *const sockets[] = {"leaf01:2", "leaf01:7", "leaf01:8", "leaf02:7", "leaf02:8"};
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    size_t at = 0;

    virtual_command(BARE_TREE "\ndevice all traploss=50%% latency=200us");
    managed_start();
    assert_up_within(0);
    const uint32_t id = agent_id("node002:1");

    for (int move = 1; move <= MOVES; move++) {
        const size_t to =
            (at + (size_t)g_rand_int_range(dice, 1, G_N_ELEMENTS(sockets))) % G_N_ELEMENTS(sockets);
        const uint64_t sent = true_total("node002:1", XMIT_BYTES);

        agent_describe("Move %d, from %s to %s.", move, sockets[at], sockets[to]);
        virtual_command("flow node002 node007 1G\nadd node002 symbol_errors 3");
        agent_run(g_rand_int_range(dice, 1, 3000) * USEC_PER_MSEC);
        assert_true(true_total("node002:1", XMIT_BYTES) > sent);
        if (g_rand_boolean(dice)) {
            virtual_command("unplug node002");
            agent_run(g_rand_int_range(dice, 1, g_rand_boolean(dice) ? 500 : 60000) * USEC_PER_MSEC);
        }
        virtual_command("move %s %s\nrate node002 %s", sockets[at], sockets[to],
                        move == NARROW_MOVE ? "1xHDR" : "4xHDR");
        at = to;
        assert_up_within(REPAIR_TIME);
        if (move == NARROW_MOVE || move % 4 == 0)
            check_host_is_back(sockets[at], move == NARROW_MOVE ? 1 : 4, id);
    }
    assert_int_equal(agent_total("node002:1", SYMBOL_ERRORS), 3 * MOVES);
    assert_int_equal(agent_total("node002:1", LINK_DOWNED), MOVES);
    assert_int_equal(agent_logged("two nodes"), 0);
}

RUN_TESTS(AGENT_CASE(misbehaving_switches_forward_and_cost_one_line_each),
          AGENT_CASE(a_cable_moved_a_hundred_times_comes_up_each_time_with_its_lid_and_counters))
