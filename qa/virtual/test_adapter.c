/* The agent's own adapter: choosing it, losing it, and the keys that let it into the fabric. */
#include "qa/virtual/support/agent.h"

#include <inttypes.h>

#define KEY "0x5ec2e7c0ffee1234"

static void start_on_host(const char *adapters)
{
    virtual_command(SMALL_TREE);
    virtual_command("host default %s", adapters);
    virtual_command("traffic all 1G");
    agent_start();
}

TEST(an_active_ethernet_port_is_passed_over)
{
    start_on_host("ethernet node001");
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_logged("Ethernet"), 0);
}

TEST(ethernet_alone_gives_one_message_that_names_the_link_layer)
{
    start_on_host("ethernet");
    agent_sweep(100);
    assert_contains(agent_state(), "no device: mlx5_0 port 1 is Ethernet");
    assert_int_equal(agent_logged("\n"), 1);
}

TEST(omni_path_is_never_an_empty_success)
{
    start_on_host("node001,opa");
    assert_contains(agent_state(), "Omni-Path, which is not supported");
    assert_null(agent.image);
}

TEST(no_device_for_a_thousand_intervals_is_one_line_and_ends_when_one_appears)
{
    virtual_command(SMALL_TREE);
    virtual_command("host default node002");
    virtual_command("vanish node002");
    agent_start();
    agent_sweep(1000);
    assert_contains(agent_state(), "no device");
    assert_int_equal(agent_logged("\n"), 1);
    virtual_command("return node002");
    agent_sweep(1);
    assert_healthy(SMALL_TREE_LINKS);
}

static void check_outage(const char *fault, const char *repair)
{
    const uint32_t id = agent_id("leaf02:5");

    virtual_command("%s", fault);
    agent_sweep(PROMPTLY);
    const unsigned lines = agent_logged("\n");

    agent_sweep(2 * EVENTUALLY);
    assert_contains(agent_state(), "no device");
    assert_int_equal(agent_logged("\n"), lines);
    assert_int_equal(agent_status("leaf02:5"), PORT_SILENT);
    assert_int_equal(agent_total("leaf02:5", XMIT_BYTES), NO_VALUE);
    virtual_command("%s", repair);
    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent_id("leaf02:5"), id);
    assert_int_equal(agent_total("leaf02:5", XMIT_BYTES), true_total("leaf02:5", XMIT_BYTES));
}

TEST(our_own_cable_pulled_makes_the_fabric_silent_and_not_down)
{
    start_on_host("node002");
    check_outage("unplug node002", "plug node002:1");
    assert_totals_are_true();
}

TEST(an_adapter_that_vanishes_and_returns_is_reopened)
{
    start_on_host("node002");
    check_outage("vanish node002", "return node002");
}

TEST(an_adapter_that_returns_between_two_sweeps_is_reopened)
{
    start_on_host("node002");
    virtual_command("vanish node002");
    virtual_command("return node002");
    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS);
}

TEST(an_adapter_that_ignores_port_info_for_a_while_is_asked_again)
{
    start_on_host("node002");
    virtual_command("malform node002 drop sma attribute=0x15");
    agent_sweep(PROMPTLY);
    assert_contains(agent_state(), "no answer");
    virtual_command("malform node002 off");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
}

TEST(ports_can_be_chosen_and_excluded)
{
    virtual_command(SMALL_TREE);
    virtual_command("fattree leaves=1 spines=1 hosts=2");
    virtual_command("host default node002 node009");
    agent.config->ports = g_strdup("mlx4_*, mlx5_?:1");
    agent.config->excluded_ports = g_strdup("mlx5_0");
    agent_start();
    assert_healthy(3);
}

TEST(a_second_adapter_takes_over_from_one_whose_cable_is_pulled)
{
    start_on_host("node002 node007");
    virtual_command("unplug node002");
    agent_sweep(1 + PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS - 1);
    assert_totals_are_true();
}

TEST(the_management_p_key_is_looked_up)
{
    static const char *const tables[] = {"0x8001,0xffff", "0x7fff,0x8001,0xffff"};

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        agent_reset(1);
        virtual_command(SMALL_TREE);
        virtual_command("device node001 pkeys=%s", tables[i]);
        agent_start();
        assert_healthy(SMALL_TREE_LINKS);
        assert_int_equal(answer_number(virtual_command("show node006"), "pkey_violations"), 0);
    }
}

/* Two limited members cannot talk, so our own port is the one that cannot be read. */
TEST(limited_membership_of_the_management_partition_reaches_full_members)
{
    virtual_command(SMALL_TREE);
    virtual_command("device node001 pkeys=0x8001,0x8002,0x7fff");
    agent_start();
    assert_int_equal(agent_status("node006:1"), PORT_OK);
    assert_in_range(agent.image->census.silent_ports, 0, 1);
}

TEST(the_management_p_key_is_followed_when_its_index_moves)
{
    start_on_host("node001");
    virtual_command("device node001 pkeys=0x8001,0x8002,0xffff");
    agent_sweep(PROMPTLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_totals_are_true();
}

/* The last two are the texts of the files guid2mkey and neighbors. */
static void configure_keys(const char *elements, const char *key_file, const char *neighbors)
{
    g_autofree char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "fabric.xml", NULL);
    g_autofree char *key_path = g_build_filename(directory, "guid2mkey", NULL);
    g_autofree char *neighbors_path = g_build_filename(directory, "neighbors", NULL);
    g_autofree char *xml = g_strdup_printf("<Fabric><Subnet Name='ib0'>%s</Subnet></Fabric>", elements);
    g_autoptr(GError) error = NULL;

    assert_true(g_file_set_contents(path, xml, -1, NULL));
    assert_true(g_file_set_contents(key_path, key_file, -1, NULL));
    assert_true(g_file_set_contents(neighbors_path, neighbors, -1, NULL));
    struct config *config = config_load(path, &error);

    remove_directory(directory);
    if (config == NULL)
        fail_msg("%s\n", error->message);
    config_unref(agent.config);
    agent.config = config;
    if (agent.sweeper != NULL)
        sweeper_configure(agent.sweeper, config);
}

static uint64_t m_key_violations(const char *port)
{
    return answer_number(virtual_command("show %s", port), "mkey_violations");
}

TEST(one_m_key_opens_the_whole_fabric)
{
    virtual_command(SMALL_TREE);
    virtual_command("device all mkey=" KEY);
    virtual_command("traffic all 1G");
    configure_keys("<MKey>" KEY "</MKey>", "", "");
    agent_start();
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_totals_are_true();
    assert_int_equal(m_key_violations("node006"), 0);
}

/* Gives each node a key of its own, and returns them as guid2mkey would. */
static char *key_each_node(void)
{
    g_auto(GStrv) nodes = g_strsplit(virtual_command("nodes"), "\n", -1);
    GString *file = g_string_new(NULL);

    for (unsigned i = 0; nodes[i] != NULL && *nodes[i] != '\0'; i++) {
        const uint64_t guid = g_ascii_strtoull(nodes[i], NULL, 16);
        const uint64_t port_guid = guid + (strstr(nodes[i], " adapter ") != NULL);

        virtual_command("device 0x%016" PRIx64 " mkey=%#x", guid, 0xabc000 + i);
        g_string_append_printf(file, "0x%016" PRIx64 " 0x%016x\n\n", port_guid, 0xabc000 + i);
    }
    return g_string_free(file, FALSE);
}

TEST(each_port_may_have_its_own_m_key)
{
    virtual_command(SMALL_TREE);
    g_autofree char *key_file = key_each_node();

    configure_keys("<MKeyFile>guid2mkey</MKeyFile>", key_file, "");
    agent_start();
    assert_healthy(SMALL_TREE_LINKS);
    const uint64_t while_discovering = m_key_violations("node006");

    agent_sweep(2 * EVENTUALLY);
    assert_int_equal(m_key_violations("node006"), while_discovering);
    virtual_command("move leaf02:2 leaf01:8");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
}

/* OpenSM's file names both ends of each link by port GUID. */
static char *list_neighbors(const struct topology *topology)
{
    GString *file = g_string_new(NULL);

    for (uint32_t i = 0; i < topology->port_count; i++) {
        const struct topo_port *port = &topology->ports[topology->port_ids[i]];
        const struct topo_port *peer = &topology->ports[port->peer];

        g_string_append_printf(file, "0x%016" PRIx64 ":%u 0x%016" PRIx64 ":%u\n\n", port->guid, port->number,
                               peer->guid, peer->number);
    }
    return g_string_free(file, FALSE);
}

TEST(with_a_neighbors_file_any_number_of_keys_work_and_no_wrong_one_is_tried)
{
    static const char tree[] = "fattree leaves=4 spines=2 hosts=8";

    virtual_command(tree);
    agent_start();
    g_autofree char *neighbors = list_neighbors(agent.image->topology);

    agent_reset(1);
    virtual_command(tree);
    g_autofree char *key_file = key_each_node();

    configure_keys("<MKeyFile>guid2mkey</MKeyFile><NeighborsFile>neighbors</NeighborsFile>", key_file,
                   neighbors);
    agent_start();
    agent_sweep(EVENTUALLY);
    assert_healthy(4 * (8 + 2));
    assert_int_equal(m_key_violations("node030") + m_key_violations("spine02:1"), 0);
}

TEST(a_missing_or_wrong_m_key_is_a_clear_error_until_the_right_one_is_configured)
{
    static const char *const settings[] = {"", "<MKey>0xbadbadbad</MKey>"};
    static const char *const keyed[] = {"all", "switches"};

    for (size_t i = 0; i < G_N_ELEMENTS(settings) * G_N_ELEMENTS(keyed); i++) {
        agent_reset(1);
        virtual_command(SMALL_TREE);
        virtual_command("device %s mkey=" KEY, keyed[i / 2]);
        configure_keys(settings[i % 2], "", "");
        agent_start();
        agent_sweep(EVENTUALLY);
        assert_contains(agent_state(), "M_Key");
        assert_int_equal(agent_logged("state: "), 1);
        configure_keys("<MKey>" KEY "</MKey>", "", "");
        agent_sweep(PROMPTLY);
        assert_healthy(SMALL_TREE_LINKS);
        assert_int_equal(agent_logged("badbadbad") + agent_logged(&KEY[2]), 0);
    }
}

TEST(an_m_key_that_protects_only_writes_is_not_needed)
{
    virtual_command(SMALL_TREE);
    virtual_command("device all mkey=" KEY " protect=1");
    agent_start();
    assert_healthy(SMALL_TREE_LINKS);
}

RUN_TESTS(AGENT_CASE(an_active_ethernet_port_is_passed_over),
          AGENT_CASE(ethernet_alone_gives_one_message_that_names_the_link_layer),
          AGENT_CASE(omni_path_is_never_an_empty_success),
          AGENT_CASE(no_device_for_a_thousand_intervals_is_one_line_and_ends_when_one_appears),
          AGENT_CASE(our_own_cable_pulled_makes_the_fabric_silent_and_not_down),
          AGENT_CASE(an_adapter_that_vanishes_and_returns_is_reopened),
          AGENT_CASE(an_adapter_that_returns_between_two_sweeps_is_reopened),
          AGENT_CASE(an_adapter_that_ignores_port_info_for_a_while_is_asked_again),
          AGENT_CASE(ports_can_be_chosen_and_excluded),
          AGENT_CASE(a_second_adapter_takes_over_from_one_whose_cable_is_pulled),
          AGENT_CASE(the_management_p_key_is_looked_up),
          AGENT_CASE(limited_membership_of_the_management_partition_reaches_full_members),
          AGENT_CASE(the_management_p_key_is_followed_when_its_index_moves),
          AGENT_CASE(one_m_key_opens_the_whole_fabric), AGENT_CASE(each_port_may_have_its_own_m_key),
          AGENT_CASE(with_a_neighbors_file_any_number_of_keys_work_and_no_wrong_one_is_tried),
          AGENT_CASE(a_missing_or_wrong_m_key_is_a_clear_error_until_the_right_one_is_configured),
          AGENT_CASE(an_m_key_that_protects_only_writes_is_not_needed))
