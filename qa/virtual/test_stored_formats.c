/*
 * A history that an earlier version wrote must give the same answers for ever. Run from the top of the source
 * tree.
 *
 * With WRITE_HISTORY_FIXTURE=FILE in the environment, the first test also leaves its store in FILE.
 * That is how a new version of the format gets its fixture. Never replace that of a released one.
 */
#include "qa/virtual/support/user.h"

#include <inttypes.h>

#define LAST_IMAGE 25

/* Since the start. The first test checks each against the simulator. */
static const struct {
    uint64_t image;
    const char *port;
    enum counter counter;
    uint64_t total;
} truths[] = {
    {7, "node006:1", XMIT_BYTES, 60000000},
    {7, "leaf02:2", RCV_BYTES, 60000000},
    {7, "leaf02:2", RCV_PKTS, 60000},
    {7, "leaf02:2", MULTICAST_RCV_PKTS, 15000},
    {7, "leaf02:2", UNICAST_RCV_PKTS, 45000},
    {7, "node006:1", SYMBOL_ERRORS, 50},
    {10, "node006:1", SYMBOL_ERRORS, 57},
    {13, "node006:1", XMIT_BYTES, 120000000},
    {13, "node006:1", FEC_CORRECTED_BLOCKS, 1009},
    {19, "node006:1", XMIT_BYTES, 180000000},
    {19, "node006:1", SYMBOL_ERRORS, 59},
    {19, "leaf02:5", LINK_DOWNED, 0},
    {19, "leaf02:3", LINK_DOWNED, 1},
    {24, "node006:1", XMIT_BYTES, 230000000},
    {25, "node006:1", XMIT_BYTES, 240000000},
    {25, "node006:1", FEC_CORRECTED_BLOCKS, 1020},
};

static void act_after(uint64_t image)
{
    if (image == 8) {
        user_clear("node006:1", SYMBOL_ERRORS);
        virtual_command("add node006 symbol_errors 7\nadd node006 fec_corrected_blocks 1009");
    } else if (image == 10) {
        user_freeze("incident", "0x7..now");
        user_query("hot", "group=HFIs byterate>500000");
    } else if (image == 14) {
        user_clear("node006:1", SYMBOL_ERRORS);
        virtual_command("clear node006\nadd node006 symbol_errors 2\nadd node006 fec_corrected_blocks 11");
        virtual_command("flap node007\nunplug node008");
    }
}

static void record_history(void)
{
    agent.config->total_images = 2;
    agent.config->history.every_sweep = 30 * SECONDS;
    agent.orders.sets = SET_BIT(SET_FEC);
    virtual_command(SMALL_TREE);
    virtual_command("traffic node006 1M size=1000 multicast=25%%\nadd node006 symbol_errors 50");
    for (agent_launch();; agent_sweep(1)) {
        for (size_t i = 0; i < G_N_ELEMENTS(truths); i++)
            if (truths[i].image == agent.image->number)
                assert_int_equal(true_total(truths[i].port, truths[i].counter), truths[i].total);
        if (agent.image->number == LAST_IMAGE)
            break;
        act_after(agent.image->number);
    }
    agent_stop();
}

static void check_totals(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(truths); i++) {
        const struct image *image = user_look("%#" PRIx64, truths[i].image)->to;
        uint64_t total = 0;

        assert_true(image_total(image, bank_of(truths[i].counter), truths[i].counter,
                                agent_id(truths[i].port), &total));
        assert_int_equal(total, truths[i].total);
    }
    assert_int_equal(agent.image->number, LAST_IMAGE + 1);
    assert_int_equal(agent_total("node006:1", XMIT_BYTES), 240000000);
    assert_int_equal(agent_total("node006:1", SYMBOL_ERRORS), 59);
}

static void check_times_and_topology(void)
{
    const uint32_t id = agent_id("leaf02:4");
    const struct interval *interval = user_look("00:02..00:03");

    assert_interval(interval, 13, 19);
    assert_int_equal(interval->to->wall_time / SECONDS, 1798761781);
    assert_near(measure_port(interval, &agent.config->scoring, agent_id("node006:1")).of[MEASURE_BYTE_RATE],
                1e6, 1);
    assert_int_equal(interval->from->topology->links, 12);
    assert_int_equal(interval->from->topology->ports[id].capacity, 25000000000);
    assert_int_equal(interval->to->topology->links, 11);
    assert_int_equal(image_port_status(interval->to, id), PORT_DOWN);
    const struct topology *topology = interval->to->topology;
    const struct topo_node *peer = topology_node_of(topology, topology->ports[id].peer);

    assert_string_equal(peer->name, "node008 HCA-1");
    assert_int_equal(peer->guid, 0x0002c90400000080);
    assert_contains(user_refusal("0xf"), "thinned out; the nearest kept are 0xd and 0x13");
}

static void check_users(void)
{
    assert_interval(user_held("incident"), 7, 10);
    assert_int_equal(user_holding("incident")->owner, USER_UID);
    assert_int_equal(user_count("incident", "node006:1", SYMBOL_ERRORS), 7);
    assert_int_equal(user_count(NULL, "node006:1", SYMBOL_ERRORS), 2);
    assert_string_equal(user_holding("hot")->query->group, "HFIs");
    assert_string_equal(user_holding("hot")->query->text, "byterate>500000");
}

/* On a fabric whose counters are all zero, so that every answer comes from the store. */
static void check_answers(GBytes *store)
{
    agent_reset_to_midnight();
    g_autofree char *path = g_build_filename(agent.directory, "history.db", NULL);

    assert_true(
        g_file_set_contents(path, g_bytes_get_data(store, NULL), (gssize)g_bytes_get_size(store), NULL));
    virtual_command(SMALL_TREE);
    virtual_wait(10 * MINUTES);
    agent_reboot_host();
    agent_launch();
    assert_string_equal(history_status(admin_history(agent.admin)).state, "ok");
    check_totals();
    check_times_and_topology();
    check_users();
}

static GBytes *read_file(const char *path)
{
    char *contents = NULL;
    gsize size = 0;

    if (!g_file_get_contents(path, &contents, &size, NULL))
        fail_msg("cannot read %s\n", path);
    return g_bytes_new_take(contents, size);
}

TEST(a_store_of_this_version_gives_the_simulators_truth)
{
    agent_reset_to_midnight();
    record_history();
    g_autofree char *path = g_build_filename(agent.directory, "history.db", NULL);
    g_autoptr(GBytes) store = read_file(path);
    const char *fixture = g_getenv("WRITE_HISTORY_FIXTURE");

    check_answers(store);
    if (fixture != NULL)
        assert_true(g_file_set_contents(fixture, g_bytes_get_data(store, NULL),
                                        (gssize)g_bytes_get_size(store), NULL));
}

TEST(a_store_of_format_1_gives_the_same_answers)
{
    g_autoptr(GBytes) store = read_file("qa/fixtures/history-1.db");

    check_answers(store);
}

RUN_TESTS(AGENT_CASE(a_store_of_this_version_gives_the_simulators_truth),
          AGENT_CASE(a_store_of_format_1_gives_the_same_answers))
