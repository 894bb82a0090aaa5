/* The simulator's parser, generator, routing and truth. */
#include "qa/unit/support/unit.h"
#include "sim/core/routing.h"
#include "sim/core/topofile.h"

static struct sim_fabric *fabric;
static GString *answer;
static usec_t now;

static bool attempt(const char *line)
{
    g_string_truncate(answer, 0);
    sim_fabric_advance(fabric, now);
    return sim_fabric_command(fabric, line, now, answer, NULL);
}

static const char *run(const char *line)
{
    if (!attempt(line))
        fail_msg("refused: %s\n", line);
    return answer->str;
}

static uint64_t last_number(const char *line)
{
    return g_ascii_strtoull(strrchr(run(line), '=') + 1, NULL, 10);
}

static void start(const char *line)
{
    sim_fabric_free(fabric);
    fabric = sim_fabric_new(1);
    answer = answer != NULL ? answer : g_string_new(NULL);
    now = USEC_PER_SEC;
    run(line);
}

TEST(a_file_gives_each_cable_once)
{
    struct topofile *file = topofile_parse("f",
                                           "\xef\xbb\xbfswitchguid=0x20(20)\r\n"
                                           "Switch\t36 \"S\" # \"a # b\" enhanced port 0 lid 9 lmc 0\r\n"
                                           "[3]\t\"H\"[2](12) # \"n\" lid 5 4xFDR10\r\n\r\n"
                                           "Ca 2 \"H\" # say \"hi\" lid 0\r\n"
                                           "[2](12) \"S\"[3] # lid 5 lmc 0 \"a # b\" lid 9 4xFDR10\r\n",
                                           NULL);
    const struct topofile_node *nodes = (const void *)file->nodes->data;
    const struct topofile_cable *cable = (const void *)file->cables->data;

    assert_int_equal(file->cables->len, 1);
    assert_string_equal(nodes[0].description, "a # b");
    assert_string_equal(nodes[1].description, "say \"hi\"");
    assert_int_equal(nodes[0].guid, 0x20);
    assert_int_equal(nodes[0].lid, 9);
    assert_string_equal(cable->rate, "4xFDR10");
    assert_int_equal(cable->ends[1].lid, 5);
    assert_int_equal(cable->ends[1].port_guid, 0x12);
    topofile_free(file);
}

TEST(a_bad_file_is_refused_with_its_line)
{
    g_autoptr(GError) error = NULL;

    assert_null(topofile_parse("f", "Switch 2 \"S\"\n[1] \"gone\"[1]\n", &error));
    assert_string_equal(error->message, "f:2: node \"gone\" is not described");
}

TEST(trees_have_their_shape_and_limits)
{
    start("fattree pods=8 leaves=20 spines=20 hosts=20 cores=4 trunk=5");
    assert_false(attempt("fattree pods=60 leaves=32 spines=32 hosts=32 cores=32"));
    assert_string_equal(run("summary"),
                        "switches=400 adapters=3200 routers=0 links=9600 ports=19200 subnets=1\n");

    g_auto(GStrv) hops = g_strsplit(run("route node001 node3200"), ":", -1);

    assert_int_equal(g_strv_length(hops) - 1, 6);
}

static GBytes *all_tables(void)
{
    GByteArray *bytes = g_byte_array_new();

    FOR_EACH_ELEMENT (struct sim_node, node, fabric->current->switches)
        g_byte_array_append(bytes, node->routes, node->route_count);
    return g_byte_array_free_to_bytes(bytes);
}

TEST(mended_tables_equal_fresh_ones)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);

    start("fattree pods=3 leaves=3 spines=2 hosts=2 cores=2");
    for (int step = 0; step < 500; step++) {
        const bool leaf = g_rand_boolean(random);
        const int number = g_rand_int_range(random, 1, leaf ? 10 : 7);
        const int port = g_rand_int_range(random, 1, leaf ? 5 : 6);
        g_autofree char *line = g_strdup_printf("%s %s%02d:%d", g_rand_boolean(random) ? "plug" : "unplug",
                                                leaf ? "leaf" : "spine", number, port);

        run(line);
        g_autoptr(GBytes) mended = all_tables();
        sim_route_all(fabric->current);
        g_autoptr(GBytes) fresh = all_tables();
        assert_true(g_bytes_equal(mended, fresh));
    }
}

TEST(the_truth_is_exact_through_clears_reboots_and_outages)
{
    start("fattree leaves=2 spines=2 hosts=2");
    run("flow node001 node004 4M size=1000");
    run("at 1s clear all");
    run("at 2s reboot node004 down=3s");
    now += 10 * USEC_PER_SEC;
    assert_contains(run("truth node004 rcv_bytes rcv_pkts link_downed"),
                    " rcv_bytes=28000000 rcv_pkts=28000 link_downed=1\n");
    run("stall leaf01:1 10%");
    now += 10 * USEC_PER_SEC;
    assert_int_equal(last_number("truth leaf01:1 xmit_wait"), 3125000000);
}

TEST(a_varying_load_stays_in_bounds_and_both_ends_agree)
{
    uint64_t before = 0;
    uint64_t last_growth = 0;

    start("fattree leaves=2 spines=1 hosts=1");
    run("busy 20% vary=50%");
    for (int second = 0; second < 100; second++) {
        now += USEC_PER_SEC;

        const uint64_t sent = last_number("truth node001 xmit_bytes");

        assert_in_range(sent - before, 25e9 * 0.1 * 0.5, 25e9 * 0.3 * 1.5);
        assert_int_not_equal(sent - before, last_growth);
        assert_int_equal(last_number("truth leaf01:1 rcv_bytes"), sent);
        last_growth = sent - before;
        before = sent;
    }
}

RUN_TESTS(CASE(a_file_gives_each_cable_once), CASE(a_bad_file_is_refused_with_its_line),
          CASE(trees_have_their_shape_and_limits), CASE(mended_tables_equal_fresh_ones),
          CASE(the_truth_is_exact_through_clears_reboots_and_outages),
          CASE(a_varying_load_stays_in_bounds_and_both_ends_agree))
