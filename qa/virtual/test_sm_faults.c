/* The subnet manager among devices and cables that fail. */
#include "qa/virtual/support/managed.h"

#include <infiniband/umad_sm.h>

#define LIDS_IN_BLOCK 64

static void start_on_tree(void)
{
    virtual_command(BARE_TREE);
    managed_start();
    assert_up_within(0);
}

TEST(a_bare_fabric_comes_up_and_is_then_left_alone)
{
    start_on_tree();
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(managed_status()->state, MANAGER_MASTER);
    assert_at_rest();
}

TEST(a_restart_changes_no_route_and_bounces_no_port)
{
    start_on_tree();
    virtual_command("sent reset");
    agent_restart(SECONDS);
    agent_sweep(PROMPTLY);
    assert_int_equal(managed_status()->state, MANAGER_MASTER);
    assert_int_equal(writes_sent(UMAD_SM_ATTR_LINEAR_FT), 0);
    assert_int_equal(true_total("node002:1", LINK_DOWNED), 0);
    assert_up_within(0);
}

TEST(a_key_added_by_a_reload_is_set_on_running_ports)
{
    start_on_tree();
    config_unref(agent.config);
    agent.config = config_new();
    agent.config->manager.enabled = true;
    agent.config->m_key = 0x5ec2e7;
    sweeper_configure(agent.sweeper, agent.config);
    virtual_command("sent reset");
    agent_run(REPAIR_TIME);
    assert_int_equal(writes_sent(UMAD_SM_ATTR_PORT_INFO), 8 + 4);
    assert_at_rest();
    assert_healthy(SMALL_TREE_LINKS);
}

static void check_outage(const char *fault, const char *repair, usec_t recovery)
{
    start_on_tree();
    virtual_command("%s", fault);
    agent_sweep(PROMPTLY);
    const unsigned lines = agent_logged("\n");

    virtual_command("reboot leaf02\nmove leaf01:2 leaf02:7");
    agent_sweep(EVENTUALLY);
    assert_contains(agent_state(), "no device");
    assert_int_equal(agent_logged("\n"), lines);
    virtual_command("%s", repair);
    assert_up_within(recovery);
    assert_at_rest();
    assert_healthy(SMALL_TREE_LINKS);
}

TEST(what_changed_while_its_own_cable_was_out_is_repaired)
{
    check_outage("unplug node001", "plug node001", REPAIR_TIME);
}

TEST(its_own_cable_may_come_back_in_another_switch)
{
    check_outage("unplug node001", "move leaf01:1 leaf02:8", REPAIR_TIME);
}

TEST(what_changed_while_its_adapter_was_gone_is_repaired)
{
    check_outage("vanish node001", "return node001", agent.config->sweep_interval + REPAIR_TIME);
}

TEST(a_flap_of_its_own_cable_is_repaired)
{
    start_on_tree();
    virtual_command("flap node001");
    assert_up_within(REPAIR_TIME);
    assert_at_rest();
}

TEST(of_two_ports_with_one_lid_the_earlier_holder_keeps_it)
{
    start_on_tree();
    virtual_command("lid node002 %d force", (int)true_lid("node007"));
    assert_up_within(EVENTUALLY * agent.config->sweep_interval);
    virtual_command("unplug node008\nlid node008 %d force", (int)true_lid("node003"));
    agent_sweep(1);
    virtual_command("plug node008");
    assert_up_within(REPAIR_TIME);
    assert_at_rest();
}

TEST(lids_found_at_the_start_are_kept_except_a_duplicate)
{
    virtual_command(SMALL_TREE "\nlid node003 700\nmanager stop\nlid node006 700 force");
    const uint64_t other = true_lid("node004");

    managed_start();
    assert_up_within(0);
    assert_true(true_lid("node003") == 700 || true_lid("node006") == 700);
    assert_int_equal(true_lid("node004"), other);
}

static void check_twin(const char *kind, const char *ports, const char *original)
{
    start_on_tree();
    g_autofree char *guid = g_strndup(virtual_command("nodes %s", original), strlen("0x0123456789abcdef"));

    virtual_command("%s twin %s guid=%s\ncable twin:1 leaf02:7", kind, ports, guid);
    agent_run(REPAIR_TIME);
    assert_int_equal(managed_problem("leaf02:7"), PROBLEM_DUPLICATE_GUID);
    assert_at_rest();
    assert_int_equal(managed_status()->stuck_ports, 1);
    assert_int_equal(agent_logged("two nodes have the GUID"), 1);
    assert_false(truly_active("twin:1"));
    assert_true(truly_routed("node002", "node005"));
    virtual_command("unplug twin:1");
    agent_run(REPAIR_TIME);
    assert_int_equal(managed_status()->stuck_ports, 0);
    assert_up_within(0);
}

TEST(an_adapter_with_a_duplicate_guid_stays_out)
{
    check_twin("adapter", "1", "node002");
}

TEST(a_switch_with_a_duplicate_guid_stays_out)
{
    check_twin("switch", "8", "leaf01");
}

TEST(a_port_that_refuses_its_settings_is_listed_and_retried_ever_less_often)
{
    virtual_command(BARE_TREE "\nrefuse node006:1 on");
    managed_start();
    assert_int_equal(managed_problem("node006:1"), PROBLEM_REFUSED);
    assert_int_equal(managed_problem("leaf02:2"), PROBLEM_NEIGHBOUR);
    assert_int_equal(managed_status()->stuck_ports, 2);
    assert_true(truly_routed("node002", "node007"));
    agent_run(2 * MINUTES);
    virtual_command("sent reset");
    agent_run(10 * MINUTES);
    assert_in_range(writes_sent(ANY), 5, 12);
    assert_int_equal(agent_logged("refuses its PortInfo (status 0x001c)"), 1);
    virtual_command("refuse node006:1 off");
    assert_up_within(70 * SECONDS);
    assert_int_equal(managed_status()->stuck_ports, 0);
}

TEST(a_host_swapped_for_one_that_is_stuck_does_not_inherit_its_lid)
{
    start_on_tree();
    virtual_command("refuse node006:1 on\nflap node006");
    agent_run(2 * MINUTES);
    virtual_command("adapter spare\nmove leaf02:2 leaf02:8\nunplug node006\ncable spare:1 leaf02:2");
    assert_up_within(REPAIR_TIME);
    assert_int_not_equal(true_lid("spare"), true_lid("node006"));
    assert_int_equal(managed_status()->stuck_ports, 0);
}

TEST(a_twin_comes_up_once_the_original_has_gone)
{
    start_on_tree();
    virtual_command("adapter twin guid=0x0002c90400000020\ncable twin:1 leaf02:7");
    agent_run(REPAIR_TIME);
    assert_false(truly_active("twin:1"));
    virtual_command("unplug leaf01:2");
    agent_run(REPAIR_TIME);
    assert_true(truly_routed("node001", "twin:1"));
}

TEST(a_silent_neighbour_is_listed_until_it_answers)
{
    virtual_command(BARE_TREE "\ndead node006");
    managed_start();
    assert_int_equal(managed_problem("leaf02:2"), PROBLEM_SILENT_NEIGHBOUR);
    assert_at_rest();
    virtual_command("alive node006");
    assert_up_within(REPAIR_TIME);
    assert_int_equal(managed_status()->stuck_ports, 0);
}

TEST(hosts_stay_reachable_while_their_switch_forwards_but_does_not_answer)
{
    start_on_tree();
    virtual_command("dead leaf02 sma");
    agent_sweep(PROMPTLY);
    virtual_command("flap node002");
    assert_up_within(REPAIR_TIME);
    assert_at_rest();
    virtual_command("alive leaf02");
    agent_sweep(PROMPTLY);
    assert_up_within(0);
}

/* A switch repeats a trap every second until it is repressed. */
TEST(a_trap_is_repressed_and_hurries_the_repair)
{
    agent.config->manager.light_sweep_interval = HOURS;
    start_on_tree();
    agent_sweep(1);
    const uint64_t traps = managed_status()->traps;

    virtual_command("sent reset\nflap node006");
    assert_up_within(SECONDS / 2);
    agent_sweep(PROMPTLY);
    assert_in_range(managed_status()->traps - traps, 1, 2);
    assert_int_equal(packets_sent(ANY, UMAD_METHOD_TRAP_REPRESS, ANY), managed_status()->traps - traps);
}

/* For each switch and block of LIDs, a text that holds the port by which each of those LIDs leaves. */
static GPtrArray *true_blocks(void)
{
    g_auto(GStrv) switches = g_strsplit(virtual_command("nodes switches"), "\n", -1);
    g_auto(GStrv) nodes = g_strsplit(virtual_command("nodes"), "\n", -1);
    GPtrArray *blocks = g_ptr_array_new_with_free_func(g_free);

    for (char **from = switches; **from != '\0'; from++)
        for (uint64_t block = 0; block <= g_strv_length(nodes) / LIDS_IN_BLOCK; block++) {
            GString *exits = g_string_new(NULL);

            for (char **to = nodes; **to != '\0'; to++)
                if (answer_number(*to, "lid") / LIDS_IN_BLOCK == block) {
                    const char *path = virtual_command("route %.18s:1 %.18s:1", *from, *to);

                    g_string_append_len(exits, path, (gssize)strcspn(path, "\n"));
                }
            g_ptr_array_add(blocks, g_string_free(exits, FALSE));
        }
    return blocks;
}

TEST(a_failed_cable_costs_few_packets_and_only_the_blocks_that_change)
{
    virtual_command("fattree leaves=8 spines=4 hosts=16 unconfigured");
    managed_start();
    const uint64_t bring_up = packets_sent(UMAD_CLASS_SUBN_DIRECTED_ROUTE, ANY, ANY);
    g_autoptr(GPtrArray) before = true_blocks();
    uint64_t changed = 0;

    virtual_command("sent reset\nunplug leaf08:17");
    agent_run(SECONDS / 2);
    assert_in_range(packets_sent(UMAD_CLASS_SUBN_DIRECTED_ROUTE, ANY, ANY), 1, bring_up / 10);
    g_autoptr(GPtrArray) after = true_blocks();

    for (guint i = 0; i < before->len; i++)
        changed += strcmp(before->pdata[i], after->pdata[i]) != 0;
    assert_in_range(changed, 1, before->len * 2 / 3);
    assert_int_equal(writes_sent(UMAD_SM_ATTR_LINEAR_FT), changed);
    assert_int_equal(writes_sent(UMAD_SM_ATTR_PORT_INFO), 0);
    assert_up_within(0);
}

TEST(a_switch_is_not_blamed_for_a_failed_cable_on_the_way_to_it)
{
    start_on_tree();
    for (int round = 0; round < 20; round++) {
        virtual_command("flap leaf01:%d down=%dms", 5 + round % 2, 110 + 20 * round);
        agent_run(3 * SECONDS);
        assert_up_within(REPAIR_TIME);
    }
    assert_int_equal(agent_logged("SwitchInfo"), 0);
}

TEST(a_switch_that_never_gives_its_switch_info_is_logged_once)
{
    start_on_tree();
    virtual_command("malform spine02 drop sma attribute=0x12");
    agent_sweep(EVENTUALLY);
    assert_int_equal(agent_logged("does not answer about SwitchInfo"), 1);
    assert_up_within(0);
}

TEST(two_hosts_back_to_back_need_no_switch)
{
    virtual_command("subnet pair unconfigured\nadapter near\nadapter far\ncable near:1 far:1");
    managed_start();
    assert_up_within(0);
    assert_healthy(1);
    virtual_command("reboot far");
    assert_up_within(REPAIR_TIME);
    virtual_command("unplug far");
    agent_sweep(PROMPTLY);
    virtual_command("plug far");
    assert_up_within(REPAIR_TIME);
    assert_at_rest();
    assert_healthy(1);
}

RUN_TESTS(AGENT_CASE(a_bare_fabric_comes_up_and_is_then_left_alone),
          AGENT_CASE(a_restart_changes_no_route_and_bounces_no_port),
          AGENT_CASE(a_key_added_by_a_reload_is_set_on_running_ports),
          AGENT_CASE(what_changed_while_its_own_cable_was_out_is_repaired),
          AGENT_CASE(its_own_cable_may_come_back_in_another_switch),
          AGENT_CASE(what_changed_while_its_adapter_was_gone_is_repaired),
          AGENT_CASE(a_flap_of_its_own_cable_is_repaired),
          AGENT_CASE(of_two_ports_with_one_lid_the_earlier_holder_keeps_it),
          AGENT_CASE(lids_found_at_the_start_are_kept_except_a_duplicate),
          AGENT_CASE(an_adapter_with_a_duplicate_guid_stays_out),
          AGENT_CASE(a_switch_with_a_duplicate_guid_stays_out),
          AGENT_CASE(a_port_that_refuses_its_settings_is_listed_and_retried_ever_less_often),
          AGENT_CASE(a_host_swapped_for_one_that_is_stuck_does_not_inherit_its_lid),
          AGENT_CASE(a_twin_comes_up_once_the_original_has_gone),
          AGENT_CASE(a_silent_neighbour_is_listed_until_it_answers),
          AGENT_CASE(hosts_stay_reachable_while_their_switch_forwards_but_does_not_answer),
          AGENT_CASE(a_trap_is_repressed_and_hurries_the_repair),
          AGENT_CASE(a_failed_cable_costs_few_packets_and_only_the_blocks_that_change),
          AGENT_CASE(a_switch_is_not_blamed_for_a_failed_cable_on_the_way_to_it),
          AGENT_CASE(a_switch_that_never_gives_its_switch_info_is_logged_once),
          AGENT_CASE(two_hosts_back_to_back_need_no_switch))
