/* Who is who while LIDs, names and cables change, and how soon each change shows. */
#include "qa/virtual/support/agent.h"

#include <inttypes.h>

/* Rechecks go in rotation, so each change is tried at every point of it, on an idle and on a busy fabric. */
static void at_every_phase(void (*check)(void))
{
    for (unsigned phase = 0; phase < 2 * EVENTUALLY; phase++) {
        agent_reset(phase);
        agent_describe("phase %u", phase);
        virtual_command(SMALL_TREE);
        if (phase % 2 == 1) {
            virtual_command("overhead on");
            virtual_command("busy 20%%");
        }
        agent_start();
        agent_sweep(phase / 2);
        virtual_wait(USEC_PER_SEC);
        check();
    }
}

static void pull_host_cable(void)
{
    virtual_command("unplug node006");
    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS - 1);
    assert_int_equal(agent_status("leaf02:2"), PORT_DOWN);
    assert_int_equal(agent_port("leaf02:2")->peer, agent_id("node006:1"));
}

static void pull_uplink(void)
{
    virtual_command("unplug leaf02:5");
    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS - 1);
    assert_int_equal(agent_status("spine01:2"), PORT_DOWN);
}

/* No counter can tell of this one. */
static void pull_uplink_with_stuck_counters(void)
{
    virtual_command("device switches profile=extended");
    virtual_command("set switches link_downed 255");
    virtual_command("reassign");
    agent_sweep(EVENTUALLY);
    pull_uplink();
}

TEST(a_pulled_cable_shows_within_two_sweeps)
{
    at_every_phase(pull_host_cable);
    at_every_phase(pull_uplink);
    at_every_phase(pull_uplink_with_stuck_counters);
}

static void check_lids(void)
{
    const uint32_t id = agent_id("node006:1");

    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_id("node006:1"), id);
    for (uint32_t i = 0; i < agent.image->topology->port_count; i++) {
        g_autofree char *key = agent_key(agent.image->topology->port_ids[i]);

        assert_int_equal(agent_port(key)->lid, true_lid(key));
        assert_int_equal(agent_cell(key, COLUMN_OUTSIDE_CLEARS), 0);
    }
    assert_totals_are_true();
}

static void give_new_lids(void)
{
    virtual_command("lid node006 500");
    virtual_command("lid spine02 501");
    check_lids();
}

static void exchange_lids(void)
{
    virtual_command("swaplids node003 node006");
    check_lids();
}

static void reassign_lids(void)
{
    virtual_command("reassign");
    check_lids();
}

TEST(new_lids_show_within_two_sweeps)
{
    at_every_phase(give_new_lids);
    at_every_phase(exchange_lids);
    at_every_phase(reassign_lids);
}

TEST(hosts_that_exchange_lids_get_no_spike_and_none_of_the_others_counts)
{
    virtual_command(SMALL_TREE);
    virtual_command("traffic node003 1G");
    virtual_command("traffic node006 2G");
    virtual_command("add node003 symbol_errors 50");
    agent_start();
    virtual_command("swaplids node003 node006");
    for (int sweep = 0; sweep < 3; sweep++) {
        agent_sweep(1);
        assert_near((double)agent_delta("node003:1", XMIT_BYTES), 1e10, 1e8);
        assert_near((double)agent_delta("node006:1", XMIT_BYTES), 2e10, 2e8);
        assert_int_equal(agent_total("node006:1", SYMBOL_ERRORS), 0);
    }
}

static void rename_nodes(void)
{
    const uint32_t id = agent_id("node006:1");

    virtual_command("add node006 symbol_errors 5");
    virtual_command("rename node006 'gpu01 mlx5_0'");
    virtual_command("rename spine02 upper");
    agent_sweep(EVENTUALLY);
    assert_int_equal(agent_id("gpu01:1"), id);
    assert_int_equal(agent_find("node006:1"), NO_ID);
    assert_int_equal(agent_status("upper:1"), PORT_OK);
    assert_totals_are_true();
}

TEST(a_new_name_shows_within_thirty_sweeps_with_the_same_id_and_totals)
{
    at_every_phase(rename_nodes);
}

static void slow_a_link(void)
{
    virtual_command("rate leaf02:6 2xEDR");
    agent_sweep(EVENTUALLY);
    assert_int_equal(agent_port("leaf02:6")->capacity, 6250000000);
    assert_int_equal(agent_port("spine02:2")->capacity, 6250000000);
}

static void add_a_host(void)
{
    virtual_command("adapter late");
    virtual_command("cable late leaf02:7");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS + 1);
    assert_int_equal(agent_port("late:1")->peer, agent_id("leaf02:7"));
}

static void move_a_cable(void)
{
    const uint32_t id = agent_id("node006:1");

    virtual_command("move leaf02:2 leaf01:8");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_port("leaf01:8")->peer, id);
    assert_int_equal(agent_status("leaf02:2"), PORT_DOWN);
    assert_totals_are_true();
}

TEST(slow_new_and_moved_links_show_within_thirty_sweeps)
{
    at_every_phase(slow_a_link);
    at_every_phase(add_a_host);
    at_every_phase(move_a_cable);
}

TEST(nodes_that_share_a_name_or_its_first_word_are_distinct_instances)
{
    g_autoptr(GHashTable) first_words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    virtual_command(SMALL_TREE);
    virtual_command("rename node002 'n1 HCA-1'");
    virtual_command("rename node003 'n1 HCA-2'");
    for (int host = 4; host <= 8; host++)
        virtual_command("rename node%03d 'MT4129 ConnectX7   Mellanox Technologies'", host);
    virtual_command("busy 10%%");
    agent_start();
    for (uint32_t i = 0; i < agent.image->topology->port_count; i++)
        g_hash_table_add(first_words, agent_key(agent.image->topology->port_ids[i]));
    assert_int_equal(g_hash_table_size(first_words), 2 * SMALL_TREE_LINKS);
    assert_int_equal(agent_id("n1 HCA-1:1"), agent_port("leaf01:2")->peer);
    assert_int_equal(agent_id("n1 HCA-2:1"), agent_port("leaf01:3")->peer);
    assert_int_equal(agent_find("n1:1"), NO_ID);
    assert_totals_are_true();
}

TEST(of_two_nodes_with_one_guid_the_first_is_kept_and_the_clash_logged_once)
{
    virtual_command(SMALL_TREE);
    virtual_command("traffic node003 1G");
    agent_start();
    const uint32_t id = agent_id("node003:1");
    const uint64_t guid = topology_node_of(agent.image->topology, id)->guid;

    virtual_command("adapter twin guid=%#" PRIx64, guid);
    virtual_command("cable twin leaf02:7");
    virtual_command("add twin symbol_errors 99");
    for (int sweep = 0; sweep < 3 * EVENTUALLY; sweep++) {
        agent_sweep(1);
        assert_int_equal(agent_port("leaf01:3")->peer, id);
        assert_int_equal(agent_total("node003:1", SYMBOL_ERRORS), 0);
        assert_int_equal(agent_total("node003:1", XMIT_BYTES), true_total("node003:1", XMIT_BYTES));
    }
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_logged("GUID"), 1);
}

TEST(ports_that_share_a_lid_are_silent_until_it_is_put_right)
{
    virtual_command(SMALL_TREE);
    virtual_command("traffic node003 1G");
    virtual_command("traffic node006 2G");
    agent_start();
    virtual_command("lid node006 %" PRIu64 " force", true_lid("node003:1"));
    agent_sweep(PROMPTLY);
    assert_int_equal(agent_status("node003:1"), PORT_SILENT);
    assert_int_equal(agent_status("node006:1"), PORT_SILENT);
    assert_int_equal(agent.image->census.silent_ports, 2);
    virtual_command("lid node006 500");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_totals_are_true();
}

TEST(a_port_that_stays_down_expires_and_returns_with_its_id)
{
    virtual_command(SMALL_TREE);
    virtual_command("add node006 symbol_errors 5");
    agent.config->sweep_interval = 3600 * USEC_PER_SEC;
    agent_start();
    const uint32_t id = agent_id("node006:1");

    virtual_command("unplug node006");
    agent_sweep(7 * 24);
    assert_int_equal(agent_status("node006:1"), PORT_DOWN);
    assert_int_equal(agent_status("leaf02:2"), PORT_DOWN);
    agent_sweep(EVENTUALLY);
    assert_int_equal(agent_find("node006:1"), NO_ID);
    assert_int_equal(agent_find("leaf02:2"), NO_ID);
    assert_int_equal(agent.image->topology->port_count, 2 * (SMALL_TREE_LINKS - 1));
    virtual_command("plug node006:1");
    agent_sweep(EVENTUALLY);
    assert_int_equal(agent_id("node006:1"), id);
    assert_healthy(SMALL_TREE_LINKS);
    assert_totals_are_true();
}

RUN_TESTS(AGENT_CASE(a_pulled_cable_shows_within_two_sweeps), AGENT_CASE(new_lids_show_within_two_sweeps),
          AGENT_CASE(hosts_that_exchange_lids_get_no_spike_and_none_of_the_others_counts),
          AGENT_CASE(a_new_name_shows_within_thirty_sweeps_with_the_same_id_and_totals),
          AGENT_CASE(slow_new_and_moved_links_show_within_thirty_sweeps),
          AGENT_CASE(nodes_that_share_a_name_or_its_first_word_are_distinct_instances),
          AGENT_CASE(of_two_nodes_with_one_guid_the_first_is_kept_and_the_clash_logged_once),
          AGENT_CASE(ports_that_share_a_lid_are_silent_until_it_is_put_right),
          AGENT_CASE(a_port_that_stays_down_expires_and_returns_with_its_id))
