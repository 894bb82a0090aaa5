/* Partitions: who is in them, which VLs they use, and what is kept of them. */
#include "pa/virtual_fabrics.h"
#include "qa/virtual/support/user.h"

#include <infiniband/umad_types.h>
#include <inttypes.h>

#define STORAGE "storage"
#define PKEY_TABLE "attribute=0x16"
#define A_ROUND 12    /* sweeps in which every port has a turn at the vl set */
#define TRUNK_PORTS 8 /* between the small tree's switches */
#define HDR_CAPACITY 25e9

static void name_vf(const char *name, uint16_t pkey, uint8_t sl)
{
    struct vf_spec spec = {.pkey = pkey, .sl = sl};

    g_strlcpy(spec.name, name, sizeof spec.name);
    g_array_append_val(agent.config->virtual_fabrics, spec);
}

/* Storage has VL 2 to itself. The unnamed partition shares VL 0 with the default one. */
static void build(void)
{
    virtual_command(SMALL_TREE);
    virtual_command("device all sl2vl=0,2");
    virtual_command("device node002 pkeys=0xffff,0x8012");
    virtual_command("device node006 pkeys=0xffff,0x0034,0x0012");
    name_vf(STORAGE, 0x12, 1);
}

static void start_with_lanes(void)
{
    agent.orders.sets = SET_BIT(SET_VL);
    agent_start();
    agent_sweep(A_ROUND);
}

static const struct groups *live(void)
{
    return report_summary(agent.snapshot.report, 0)->groups;
}

static const struct summary *look(uint64_t from, uint64_t to)
{
    if (from == to)
        user_look("0x%" PRIx64, to);
    else
        user_look("0x%" PRIx64 "..0x%" PRIx64, from, to);
    return report_summary(user_holding("look")->report, 0);
}

static const char *names_of(const struct groups *groups, uint64_t fabrics)
{
    static char names[MAX_VIRTUAL_FABRICS * (sizeof groups->vfs[0].name + 1)];

    *names = '\0';
    for (uint32_t vf = 0; vf < groups->vf_count; vf++)
        if (fabrics >> vf & 1) {
            g_strlcat(names, " ", sizeof names);
            g_strlcat(names, groups->vfs[vf].name, sizeof names);
        }
    return g_strchug(names);
}

static const char *fabrics_in(const struct groups *groups, const char *port)
{
    uint64_t fabrics = 0;

    for (uint32_t vf = 0; vf < groups->vf_count; vf++)
        fabrics |= (uint64_t)group_has(vf_group(groups, vf), agent_id(port)) << vf;
    return names_of(groups, fabrics);
}

static const char *fabrics_of(const char *port)
{
    return fabrics_in(live(), port);
}

static const char *on_lane(const char *port, unsigned vl)
{
    return names_of(live(), vf_on_lane(live(), agent.image, agent_id(port), vl));
}

static void give_keys(const char *nodes, unsigned first, unsigned count)
{
    g_autoptr(GString) keys = g_string_new("0xffff");

    for (unsigned key = first; key < first + count; key++)
        g_string_append_printf(keys, ",%u", 0x8000 | key);
    virtual_command("device %s pkeys=%s", nodes, keys->str);
}

TEST(an_adapter_and_its_peer_follow_the_table_and_trunks_carry_everything)
{
    build();
    name_vf("unused", 0x99, 0);
    virtual_command("device node007 pkeys=0x7fff,0,0x8034,0x0034");
    agent_launch();
    assert_string_equal(names_of(live(), UINT64_MAX), "Default storage pkey_0x0034");
    assert_string_equal(fabrics_of("node001:1"), "Default");
    assert_string_equal(fabrics_of("node002:1"), "Default storage");
    assert_string_equal(fabrics_of("leaf01:2"), "Default storage");
    assert_string_equal(fabrics_of("leaf01:3"), "Default");
    assert_string_equal(fabrics_of("node007:1"), "Default pkey_0x0034");
    assert_string_equal(fabrics_of("spine01:1"), "Default storage pkey_0x0034");
    assert_int_equal(vf_group(live(), 0)->member_count, 2 * SMALL_TREE_LINKS);
    assert_int_equal(vf_group(live(), 1)->member_count, TRUNK_PORTS + 4);
}

TEST(a_host_outside_the_default_partition_is_no_member_of_it)
{
    build();
    virtual_command("device node003 pkeys=0x8012");
    agent_start();
    assert_string_equal(fabrics_of("node003:1"), STORAGE);
    assert_string_equal(fabrics_of("leaf01:3"), STORAGE);
}

TEST(changes_show_within_thirty_sweeps_whenever_they_come)
{
    build();
    virtual_command("traffic all 1M");
    agent_start();
    for (unsigned round = 0; round < 28; round++) {
        g_autofree char *expected = g_strdup_printf("Default pkey_0x%04x", 0x100 + round);

        give_keys("adapters", 0x100 + round, 1);
        agent_sweep(EVENTUALLY);
        assert_string_equal(names_of(live(), UINT64_MAX), expected);
        assert_int_equal(vf_group(live(), 1)->member_count, 2 * SMALL_TREE_LINKS);
        agent_sweep(1);
    }
}

TEST(later_blocks_of_a_table_are_read_and_watched)
{
    build();
    give_keys("node003", 0x100, 40);
    agent_start();
    assert_int_equal(live()->vf_count, 43);
    give_keys("node003", 0x100, 35);
    agent_sweep(EVENTUALLY);
    assert_int_equal(live()->vf_count, 38);
    give_keys("node003", 0x100, 0);
    agent_sweep(EVENTUALLY);
    assert_string_equal(names_of(live(), UINT64_MAX), "Default storage pkey_0x0034");
}

TEST(of_too_many_partitions_the_named_and_the_lowest_are_shown)
{
    virtual_command(SMALL_TREE);
    give_keys("node003", 1, 127);
    name_vf("last", 127, 0);
    start_with_lanes();
    assert_int_equal(live()->vf_count, MAX_VIRTUAL_FABRICS);
    assert_string_equal(live()->vfs[1].name, "last");
    assert_string_equal(live()->vfs[MAX_VIRTUAL_FABRICS - 1].name, "pkey_0x003e");
    assert_int_equal(vf_on_lane(live(), agent.image, agent_id("node003:1"), 0), UINT64_MAX);
    assert_string_equal(fabrics_of("node004:1"), "Default");
}

TEST(a_device_that_hides_its_table_is_read_as_usual_and_counts_as_default)
{
    static const char *const failures[] = {"reject", "drop", "busy"};

    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        agent_reset(1);
        agent_describe("%s", failures[i]);
        build();
        virtual_command("malform node002 %s sma " PKEY_TABLE, failures[i]);
        agent_start();
        for (int sweep = 0; sweep < EVENTUALLY; sweep++, agent_sweep(1))
            assert_healthy(SMALL_TREE_LINKS);
        assert_string_equal(fabrics_of("node002:1"), "Default");
        virtual_command("malform node002 off");
        agent_sweep(EVENTUALLY);
        assert_string_equal(fabrics_of("node002:1"), "Default storage");
        virtual_command("malform node002 %s sma " PKEY_TABLE, failures[i]);
        agent_sweep(EVENTUALLY);
        assert_string_equal(fabrics_of("node002:1"), "Default storage");
    }
}

/* Once a rotation, the look at an adapter stands in for the one at its idle link. */
TEST(a_pulled_or_slowed_idle_host_link_shows_promptly_in_every_phase)
{
    for (unsigned phase = 0; phase < 28; phase++) {
        agent_reset(1);
        agent_describe("phase %u", phase);
        virtual_command(SMALL_TREE);
        agent_start();
        agent_sweep(EVENTUALLY + phase);
        virtual_command("unplug node003");
        virtual_command("rate node004 1xHDR");
        agent_sweep(PROMPTLY);
        assert_false(agent_port("leaf01:3")->linked);
        assert_near((double)agent_port("leaf01:4")->capacity, HDR_CAPACITY / 4, 0);
    }
}

TEST(upkeep_stays_within_a_tenth_with_partitions)
{
    virtual_command("fattree leaves=12 spines=8 hosts=12 spare=2");
    virtual_command("busy 30%%");
    give_keys("adapters", 1, 40);
    agent_start();
    agent_sweep(3);
    virtual_command("sent reset");
    agent_sweep(2 * EVENTUALLY);
    const double readings = (double)packets_sent(UMAD_CLASS_PERF_MGMT, ANY, ANY);

    assert_near((double)packets_sent(ANY, ANY, ANY) / readings, 1, 0.1);
}

TEST(a_fabrics_counters_are_those_of_its_lane)
{
    build();
    virtual_command("device leaf02 sl2vl=0,3");
    start_with_lanes();
    virtual_command("flow node002 node006 100K vl=2");
    virtual_command("flow node003 node006 7K");
    agent_sweep(3);
    virtual_command("quiet");
    agent_sweep(A_ROUND);
    const uint64_t truth = answer_number(virtual_command("truth node006 rcv_bytes vl=2"), "rcv_bytes");

    assert_in_range(truth, 1, agent_total("node006:1", RCV_BYTES) - 1);
    assert_int_equal(vf_lane_by_name(live(), agent.image, agent_id("node006:1"), STORAGE), 2);
    assert_int_equal(agent_vl_total("node006:1", 2, RCV_BYTES), truth);
    assert_string_equal(on_lane("node006:1", 2), STORAGE);
    assert_string_equal(on_lane("node006:1", 0), "Default pkey_0x0034");
    assert_string_equal(on_lane("node002:1", 0), "Default");
    assert_string_equal(on_lane("leaf02:1", 3), "");
    assert_string_equal(on_lane("leaf02:2", 3), STORAGE);
    assert_int_equal(vf_lane_by_name(live(), agent.image, agent_id("node003:1"), STORAGE), -1);
}

TEST(a_new_map_is_followed_and_a_discarded_level_has_no_lane)
{
    build();
    start_with_lanes();
    virtual_command("device node002 sl2vl=0,0");
    virtual_command("device node006 sl2vl=0,15");
    agent_sweep(EVENTUALLY + A_ROUND);
    assert_string_equal(on_lane("node002:1", 0), "Default storage");
    assert_string_equal(on_lane("node006:1", MANAGEMENT_VL), "");
    assert_int_equal(vf_lane_by_name(live(), agent.image, agent_id("node006:1"), STORAGE), -1);
}

TEST(the_vf_selects_rank_by_the_lane_alone)
{
    build();
    virtual_command("traffic node002 2M vl=2 size=16384");
    virtual_command("traffic node006 700K vl=2 size=4096");
    virtual_command("traffic leaf02:2 9M size=16384");
    virtual_command("errors spine01:1 cong_discards 5 vl=2");
    virtual_command("errors spine01:2 xmit_wait 100 vl=2");
    virtual_command("errors spine02:1 cong_discards 50");
    start_with_lanes();
    agent_sweep(A_ROUND);
    const struct summary *summary = look(agent.image->number - A_ROUND, agent.image->number);
    const struct focus *lists = summary->by_lane[vf_find(summary->groups, STORAGE)];

    assert_int_equal(lists[SELECT_UTILHIGH].matches, TRUNK_PORTS / 2 + 2);
    assert_int_equal(lists[SELECT_UTILHIGH].rows[0].port, agent_id("node002:1"));
    assert_near(lists[SELECT_UTILHIGH].rows[0].value, 100 * 2e6 / HDR_CAPACITY, 1e-6);
    assert_near(lists[SELECT_UTILLOW].rows[0].value, 0, 0);
    assert_int_equal(lists[SELECT_PKTRATE].rows[0].port, agent_id("node006:1"));
    assert_near(lists[SELECT_PKTRATE].rows[0].value, 7e5 / 4096, 0.1);
    assert_int_equal(lists[SELECT_CONGESTION].rows[0].port, agent_id("spine01:1"));
    assert_int_equal(lists[SELECT_CONGESTION].rows[1].port, agent_id("spine01:2"));
    assert_true(lists[SELECT_CONGESTION].rows[1].value > 0);
    assert_near(lists[SELECT_CONGESTION].rows[2].value, 0, 0);
    assert_int_equal(summary->by_lane[0][SELECT_UTILHIGH].rows[0].port, agent_id("leaf02:2"));
    assert_int_equal(summary->by_lane[0][SELECT_CONGESTION].rows[0].port, agent_id("spine02:1"));
}

/* What a link carries on a VL is counted by the receiver, on the VL that the sender chose. */
TEST(a_links_load_is_on_the_senders_lane_when_the_ends_map_differently)
{
    build();
    virtual_command("device leaf01 sl2vl=0,3");
    virtual_command("traffic node002 2M vl=2 size=16384");
    start_with_lanes();
    agent_sweep(A_ROUND);
    const struct summary *summary = look(agent.image->number - A_ROUND, agent.image->number);

    assert_near(summary->lanes[1][agent_id("node002:1")].measures.of[MEASURE_BYTE_RATE], 2e6, 100);
}

static GArray *targets_of(const char *port, const char *name, GError **error)
{
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(struct clear_target));
    const uint32_t id = agent_id(port);

    g_array_append_val(ports, id);
    vf_clear_targets(live(), agent.image, ports, name, EVERY_COUNTER, targets, error);
    return targets;
}

static int refusal_of(const char *port, const char *name)
{
    g_autoptr(GError) error = NULL;

    g_array_unref(targets_of(port, name, &error));
    return error != NULL ? error->code : -1;
}

TEST(without_per_vl_counters_there_are_members_but_no_lanes)
{
    build();
    virtual_command("device all vl=reject");
    virtual_command("traffic node002 1M vl=2");
    start_with_lanes();
    const struct summary *summary = look(agent.image->number - A_ROUND, agent.image->number);

    assert_string_equal(fabrics_of("node002:1"), "Default storage");
    assert_int_equal(agent_vl_total("leaf01:2", 2, RCV_BYTES), NO_VALUE);
    assert_int_equal(summary->by_lane[1][SELECT_UTILHIGH].matches, 0);
    assert_int_equal(refusal_of("node002:1", STORAGE), ERROR_NOT_READY);
    assert_int_equal(refusal_of("node003:1", STORAGE), ERROR_NOT_FOUND);
    assert_int_equal(refusal_of("node002:1", "nothing"), ERROR_NOT_FOUND);
}

static uint64_t users_waits(enum bank bank)
{
    AUTO_SNAPSHOT snapshot = admin_snapshot(agent.admin);
    uint64_t count = NO_VALUE;

    baselines_user_count(snapshot.baselines, agent.image, bank, XMIT_WAIT, agent_id("node006:1"), &count);
    return count;
}

static void start_with_waits(void)
{
    build();
    start_with_lanes();
    virtual_command("add node006 xmit_wait 100");
    virtual_command("add node006 xmit_wait 20 vl=2");
    agent_sweep(A_ROUND);
}

TEST(a_users_clear_touches_only_the_fabrics_lane)
{
    start_with_waits();
    g_autoptr(GArray) targets = targets_of("node006:1", STORAGE, NULL);

    admin_clear(agent.admin, targets);
    virtual_command("add node006 xmit_wait 3 vl=2");
    agent_sweep(A_ROUND);
    assert_int_equal(users_waits(BANK_VL0 + 2), 3);
    assert_int_equal(users_waits(BANK_VL0), 100);
    assert_int_equal(users_waits(BANK_MAIN), 123);
    assert_int_equal(agent_vl_total("node006:1", 2, XMIT_WAIT), 23);
}

/* Only a register that was cleared has room for what follows. */
TEST(a_hardware_clear_empties_only_the_fabrics_lane_and_no_total_falls)
{
    start_with_waits();
    agent.orders.clears = targets_of("node006:1", STORAGE, NULL);
    agent_sweep(1);
    virtual_command("add node006 xmit_wait 65530");
    virtual_command("add node006 xmit_wait 65530 vl=2");
    agent_sweep(A_ROUND);
    assert_int_equal(agent_vl_total("node006:1", 2, XMIT_WAIT), 65550);
    assert_int_equal(agent_vl_total("node006:1", 0, XMIT_WAIT), NO_VALUE);
    assert_int_equal(agent_cell("node006:1", COLUMN_OUTSIDE_CLEARS), 0);
    assert_totals_are_true();
}

TEST(past_images_keep_their_members_and_lanes_over_a_restart)
{
    agent.directory = scratch_directory();
    build();
    start_with_lanes();
    const uint64_t before = agent.image->number;

    give_keys("adapters", 0, 0);
    agent_sweep(EVENTUALLY);
    const uint64_t without = agent.image->number;

    give_keys("node003", 0x56, 1);
    agent_restart(MINUTES);
    assert_string_equal(fabrics_of("node003:1"), "Default pkey_0x0056");
    assert_string_equal(names_of(look(without, without)->groups, UINT64_MAX), "Default");
    const struct groups *past = look(before, before)->groups;

    assert_string_equal(fabrics_in(past, "node006:1"), "Default storage pkey_0x0034");
    assert_string_equal(fabrics_in(past, "node003:1"), "Default");
    assert_int_equal(vf_lane_by_name(past, user_held("look")->to, agent_id("node006:1"), STORAGE), 2);
}

TEST(a_host_that_is_down_keeps_its_partitions_over_a_restart)
{
    agent.directory = scratch_directory();
    build();
    agent_start();
    virtual_command("unplug node006");
    agent_sweep(PROMPTLY);
    agent_restart(MINUTES);
    assert_string_equal(fabrics_of("node006:1"), "Default storage pkey_0x0034");
    give_keys("node006", 0x56, 1);
    virtual_command("plug node006");
    agent_sweep(EVENTUALLY);
    assert_string_equal(fabrics_of("node006:1"), "Default pkey_0x0056");
}

RUN_TESTS(AGENT_CASE(an_adapter_and_its_peer_follow_the_table_and_trunks_carry_everything),
          AGENT_CASE(a_host_outside_the_default_partition_is_no_member_of_it),
          AGENT_CASE(changes_show_within_thirty_sweeps_whenever_they_come),
          AGENT_CASE(later_blocks_of_a_table_are_read_and_watched),
          AGENT_CASE(of_too_many_partitions_the_named_and_the_lowest_are_shown),
          AGENT_CASE(a_device_that_hides_its_table_is_read_as_usual_and_counts_as_default),
          AGENT_CASE(a_pulled_or_slowed_idle_host_link_shows_promptly_in_every_phase),
          AGENT_CASE(upkeep_stays_within_a_tenth_with_partitions),
          AGENT_CASE(a_fabrics_counters_are_those_of_its_lane),
          AGENT_CASE(a_new_map_is_followed_and_a_discarded_level_has_no_lane),
          AGENT_CASE(the_vf_selects_rank_by_the_lane_alone),
          AGENT_CASE(a_links_load_is_on_the_senders_lane_when_the_ends_map_differently),
          AGENT_CASE(without_per_vl_counters_there_are_members_but_no_lanes),
          AGENT_CASE(a_users_clear_touches_only_the_fabrics_lane),
          AGENT_CASE(a_hardware_clear_empties_only_the_fabrics_lane_and_no_total_falls),
          AGENT_CASE(past_images_keep_their_members_and_lanes_over_a_restart),
          AGENT_CASE(a_host_that_is_down_keeps_its_partitions_over_a_restart))
