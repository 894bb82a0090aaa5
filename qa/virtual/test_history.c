/* Naming past images, in memory and on disk, and what they say. */
#include "qa/virtual/support/user.h"

#include <inttypes.h>

#define LONG_RUN 1080 /* three hours of sweeps */
#define CLEAR_PERIOD UINT64_C(97)

static void prepare(void)
{
    agent_reset_to_midnight();
    virtual_command(SMALL_TREE);
    virtual_command("traffic node006 1M");
}

static GArray *kept_numbers(void)
{
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    const GArray *kept = history_lock(admin_history(agent.admin));

    for (guint i = 0; i < kept->len; i++)
        g_array_append_val(numbers, g_array_index(kept, struct kept_image, i).number);
    history_unlock(admin_history(agent.admin));
    return numbers;
}

static const struct {
    const char *port;
    enum counter counter;
} watched[] = {{"node006:1", XMIT_BYTES}, {"leaf02:2", RCV_BYTES},     {"leaf02:2", UNICAST_RCV_PKTS},
               {"leaf01:5", XMIT_WAIT},   {"leaf01:5", SYMBOL_ERRORS}, {"spine02:2", XMIT_PKTS}};

static uint64_t truths[LONG_RUN + 1][G_N_ELEMENTS(watched)];

/* A clear follows a sweep at once, since nobody can know what a register counted before it was cleared. */
static void run_with_clears_and_restarts(void)
{
    for (agent_launch();;) {
        const uint64_t number = agent.image->number;

        for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
            truths[number][i] = true_total(watched[i].port, watched[i].counter);
        if (number == LONG_RUN)
            return;
        if (number % CLEAR_PERIOD == 0)
            virtual_command(number % 2 == 0 ? "clear all" : "clear switches");
        if (number == 8 * CLEAR_PERIOD)
            agent_reboot_host();
        if (number % (4 * CLEAR_PERIOD) == 0)
            agent_restart(7 * MINUTES);
        else
            agent_sweep(1);
    }
}

static void check_counts(uint64_t from, uint64_t to)
{
    const struct interval *interval = user_look("%#" PRIx64 "..%#" PRIx64, from, to);

    agent_describe("images %" PRIu64 " to %" PRIu64, from, to);
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++) {
        assert_true(truths[to][i] > truths[from][i]);
        assert_int_equal(interval_delta(interval, watched[i].port, watched[i].counter),
                         truths[to][i] - truths[from][i]);
    }
}

TEST(intervals_equal_the_truth_across_thinning_outside_clears_and_restarts)
{
    prepare();
    agent.config->history.every_sweep = 10 * MINUTES;
    agent.config->history.every_minute = HOURS;
    virtual_command("busy 20%% vary=50%% stall=5%%\nerrors leaf01:5 symbol_errors 3");
    run_with_clears_and_restarts();
    g_autoptr(GArray) kept = kept_numbers();

    /* 10 minutes of sweeps, 50 minutes and 3 hours */
    assert_in_range(kept->len, 105, 115);
    assert_int_equal(agent_cell("leaf01:5", COLUMN_OUTSIDE_CLEARS), LONG_RUN / CLEAR_PERIOD);
    for (guint i = 1; i < kept->len; i++) {
        check_counts(g_array_index(kept, uint64_t, i - 1), g_array_index(kept, uint64_t, i));
        check_counts(g_array_index(kept, uint64_t, i - 1), LONG_RUN);
    }
}

/* It is 00:20:01. Images 111 to 121 are in memory, 61 to 121 on disk, and before them 1, 7, 13... */
static void run_twenty_minutes(void)
{
    prepare();
    agent.config->total_images = 10;
    agent.config->history.every_sweep = 10 * MINUTES;
    agent_start();
    agent_sweep_until(121);
}

TEST(offsets_numbers_and_times_name_the_same_image_in_memory_and_on_disk)
{
    run_twenty_minutes();
    for (uint64_t number = 62; number <= 121; number++) {
        const uint64_t second = 10 * number - 9;

        assert_interval(user_look("-%" PRIu64, 121 - number), number - 1, number);
        assert_interval(user_look("%#" PRIx64, number), number - 1, number);
        assert_interval(user_look("00:%" PRIu64 ":%" PRIu64, second / 60, second % 60), number - 1, number);
        assert_int_equal(
            interval_delta(user_look("-%" PRIu64 "..now", 122 - number), "node006:1", XMIT_BYTES),
            (122 - number) * 10000000);
    }
}

TEST(where_images_were_thinned_offsets_go_on_times_round_and_numbers_are_refused)
{
    run_twenty_minutes();
    assert_interval(user_look("-100"), 13, 19);
    assert_interval(user_look("00:03:25"), 13, 19);
    assert_interval(user_look("00:03:35"), 19, 25);
    assert_interval(user_look("00:02..00:19:40"), 13, 119);
    assert_interval(user_look("0x1"), 0, 1);
    assert_contains(user_refusal("0x15"), "0x15 was thinned out; the nearest kept are 0x13 and 0x19");
    assert_contains(user_refusal("0x15..now"), "thinned out");
    assert_contains(user_refusal("00:03:05..00:03:20"), "must begin at an earlier image");
}

TEST(a_hold_moves_through_every_kept_image_in_both_directions)
{
    run_twenty_minutes();
    g_autoptr(GArray) kept = kept_numbers();

    assert_int_equal(kept->len, 71);
    user_freeze("walk", "now");
    for (guint i = kept->len - 1; i-- > 0;)
        assert_int_equal(user_move("walk", "-1")->to->number, g_array_index(kept, uint64_t, i));
    for (guint i = 1; i < kept->len; i++)
        assert_interval(user_move("walk", "+1"), g_array_index(kept, uint64_t, i - 1),
                        g_array_index(kept, uint64_t, i));
}

TEST(what_lies_outside_the_history_is_refused)
{
    static const char *const outside[] = {
        "-121", "+1", "0x7a", "0x0", "2026-12-31 23:59", "2027-01-01 00:21", "1 day ago..now"};

    run_twenty_minutes();
    for (size_t i = 0; i < G_N_ELEMENTS(outside); i++)
        assert_contains(user_refusal("%s", outside[i]),
                        "those kept are 0x1 to 0x79, offsets -120 to 0, since 2027-01-01 00:00:01");
}

/* The oldest image has no deltas, so it can only begin an interval. */
TEST(every_time_within_the_span_that_is_shown_gives_an_image)
{
    run_twenty_minutes();
    agent.config->history.total = 15 * MINUTES;
    agent_restart(10 * SECONDS);
    const struct history_status status = history_status(admin_history(agent.admin));
    g_autofree char *oldest = when_format(status.oldest_time);

    assert_int_equal(status.oldest_number, 37);
    assert_interval(user_look("%s", oldest), 37, 43);
    assert_interval(user_look("%s..now", oldest), 37, 122);
    assert_contains(user_refusal("00:05:30"), "no image near 2027-01-01 00:05:30");
    assert_contains(user_refusal("0x1f..now"), "no image 0x1f; those kept are 0x25 to 0x7a");
}

TEST(held_images_are_not_thinned_until_they_are_released)
{
    run_twenty_minutes();
    user_freeze("kept", "0x40");
    agent_sweep_until(150);
    agent_restart(10 * SECONDS);
    assert_interval(user_held("kept"), 0x3f, 0x40);
    assert_interval(user_look("0x40"), 0x3f, 0x40);
    user_look("now");
    user_release("kept");
    agent_sweep(1);
    assert_contains(user_refusal("0x40"), "thinned out");
}

TEST(a_frozen_image_has_the_topology_of_its_time)
{
    run_twenty_minutes();
    const uint32_t host = agent_id("node006:1");
    const uint32_t old_peer = agent_id("leaf02:2");
    const uint64_t old_lid = true_lid("node006:1");

    virtual_command("rename node006 gpu01\nmove leaf02:2 leaf01:8\nlid gpu01 500");
    agent_sweep_until(250);
    agent_restart(MINUTES);
    const struct topology *then = user_look("00:20")->to->topology;

    assert_string_equal(topology_node_of(then, host)->name, "node006 HCA-1");
    assert_int_equal(then->ports[host].peer, old_peer);
    assert_int_equal(then->ports[host].lid, old_lid);
    assert_null(topology_port(then, agent_id("leaf01:8")));
    const struct topology *later = user_look("00:30")->to->topology;

    assert_string_equal(topology_node_of(later, host)->name, "gpu01");
    assert_int_equal(later->ports[host].peer, agent_id("leaf01:8"));
    assert_int_equal(later->ports[host].lid, 500);
    assert_false(later->ports[old_peer].linked);
}

static void check_step(usec_t step, bool restart)
{
    prepare();
    agent_describe("a step of %" PRId64 " s, restart %d", step / SECONDS, restart);
    agent.config->total_images = 2;
    agent_start();
    agent_sweep_until(10);
    test_wall_step = step;
    if (restart)
        agent_restart(10 * SECONDS);
    agent_sweep_until(20);
    for (uint64_t number = 2; number <= 20; number++) {
        const struct interval *interval = user_look("-%" PRIu64, 20 - number);

        assert_interval(interval, number - 1, number);
        assert_near(
            measure_port(interval, &agent.config->scoring, agent_id("node006:1")).of[MEASURE_BYTE_RATE], 1e6,
            1e3);
    }
    assert_interval(user_look("2027-01-01 00:00:41"), 4, 5);
    assert_interval(user_look("50 seconds ago"), 14, 15);
}

TEST(a_stepped_clock_loses_and_reorders_nothing)
{
    static const usec_t steps[] = {-HOURS, HOURS, -HOURS * 24 * 400, HOURS * 24 * 400};

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        check_step(steps[i], false);
        check_step(steps[i], true);
    }
}

TEST(a_host_that_boots_with_a_wrong_clock_loses_no_image_and_shows_no_spike)
{
    static const usec_t steps[] = {-HOURS * 24 * 400, -HOURS, HOURS * 24 * 400};

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        run_twenty_minutes();
        agent_describe("a step of %" PRId64 " s", steps[i] / SECONDS);
        virtual_command("device all latency=100us");
        agent_sweep(1);
        virtual_wait(10 * MINUTES);
        agent_reboot_host();
        test_wall_step = steps[i];
        virtual_wait(MINUTES);
        agent_launch();
        assert_near((double)agent_delta("node006:1", XMIT_BYTES), 6.6e8, 1e6);
        assert_false(agent_measure("node006:1", MEASURE_BYTE_RATE) > 2e6);
        agent_sweep(2);
        assert_near(agent_measure("node006:1", MEASURE_BYTE_RATE), 1e6, 1e3);
        assert_interval(user_look("0x1..now"), 1, 125);
    }
}

RUN_TESTS(AGENT_CASE(intervals_equal_the_truth_across_thinning_outside_clears_and_restarts),
          AGENT_CASE(offsets_numbers_and_times_name_the_same_image_in_memory_and_on_disk),
          AGENT_CASE(where_images_were_thinned_offsets_go_on_times_round_and_numbers_are_refused),
          AGENT_CASE(a_hold_moves_through_every_kept_image_in_both_directions),
          AGENT_CASE(what_lies_outside_the_history_is_refused),
          AGENT_CASE(every_time_within_the_span_that_is_shown_gives_an_image),
          AGENT_CASE(held_images_are_not_thinned_until_they_are_released),
          AGENT_CASE(a_frozen_image_has_the_topology_of_its_time),
          AGENT_CASE(a_stepped_clock_loses_and_reorders_nothing),
          AGENT_CASE(a_host_that_boots_with_a_wrong_clock_loses_no_image_and_shows_no_spike))
