/* The promises about totals: they never fall, never exceed the truth, and flow steadily. */
#include "qa/virtual/support/agent.h"

#include <inttypes.h>

#define SEEDS 200
#define SWEEPS 25
#define HOSTS 8
#define PORTS (2 * SMALL_TREE_LINKS)

enum ingredient {
    TRAFFIC,
    ERRORS,
    LOSS,
    LID_CHANGES,
    CLEARS,
    REBOOTS,
    INGREDIENT_COUNT
};

struct trial {
    GRand *random;
    unsigned mix; /* a bit for each ingredient */
    unsigned next_lid;
    uint64_t highest[PORTS][COUNTER_COUNT];
};

static const char *const nodes[] = {"node001", "node002", "node003", "node004", "node005", "node006",
                                    "node007", "node008", "leaf01",  "leaf02",  "spine01", "spine02"};

static unsigned below(struct trial *trial, size_t limit)
{
    return (unsigned)g_rand_int_range(trial->random, 0, (gint32)limit);
}

static char *random_lid_change(struct trial *trial, unsigned node)
{
    const unsigned other = (node + 1 + below(trial, G_N_ELEMENTS(nodes) - 1)) % G_N_ELEMENTS(nodes);

    switch (below(trial, 4)) {
    case 0:
        return g_strdup("reassign");
    case 1:
        return g_strdup_printf("lid %s %u", nodes[node], trial->next_lid++);
    default:
        return g_strdup_printf("swaplids %s %s", nodes[node], nodes[other]);
    }
}

/* Amounts stay small enough for no narrow counter to fill. */
static char *random_event(struct trial *trial, enum ingredient ingredient)
{
    const unsigned node = below(trial, G_N_ELEMENTS(nodes));
    const unsigned host = below(trial, HOSTS);

    switch (ingredient) {
    case TRAFFIC:
        if (node >= HOSTS || node == host)
            return g_strdup_printf("traffic %s %uM", nodes[node], below(trial, 10));
        return g_strdup_printf("flow %s %s %uM", nodes[node], nodes[host], below(trial, 10));
    case ERRORS:
        return g_strdup_printf("add %s %s %u", nodes[node], below(trial, 2) ? "symbol_errors" : "rcv_errors",
                               1 + below(trial, 50));
    case LOSS:
        return g_strdup_printf("loss %s %u%%", nodes[node], below(trial, 40));
    case LID_CHANGES:
        return random_lid_change(trial, node);
    case CLEARS:
        return g_strdup_printf("clear %s %s", nodes[node], below(trial, 2) ? "xmit_bytes rcv_errors" : "");
    default:
        return g_strdup_printf("reboot %s", nodes[node]);
    }
}

/* Half of the events strike within the next sweep. */
static void schedule_events(struct trial *trial)
{
    for (unsigned left = below(trial, 5); left > 0; left--) {
        const enum ingredient ingredient = below(trial, INGREDIENT_COUNT);
        const usec_t until_sweep = MAX(agent.next_start - test_now, 1);
        const usec_t delay =
            below(trial, 2) ? until_sweep + below(trial, 3000) : below(trial, (size_t)until_sweep);
        g_autofree char *event = random_event(trial, ingredient);

        if (trial->mix & 1U << ingredient)
            virtual_command("at %" PRId64 "us %s", delay + 1, event);
    }
}

/* The kept totals, so that those of silent ports count too. */
static void check_bounds(struct trial *trial)
{
    assert_int_equal(agent.image->topology->port_count, PORTS);
    for (uint32_t i = 0; i < PORTS; i++) {
        const uint32_t id = agent.image->topology->port_ids[i];
        const struct row row = image_row(agent.image, BANK_MAIN, id);
        g_autofree char *key = agent_key(id);
        const char *truth = virtual_command("truth %s", key);

        for (counter_mask known = row_get(row, COLUMN_KNOWN); known != 0;) {
            const enum counter counter = counter_take(&known);
            const uint64_t total = row_get(row, COLUMN_TOTAL(counter));
            uint64_t *highest = &trial->highest[i][counter];

            if (total < *highest ||
                (total > *highest && total > answer_number(truth, counters[counter].name)))
                fail_msg("in sweep %" PRIu64 ", %s went from %" PRIu64 " to %" PRIu64 "; the truth is\n%s",
                         agent.snapshot.status.count, counters[counter].name, *highest, total, truth);
            *highest = total;
        }
    }
}

static void build_mixed_fabric(struct trial *trial)
{
    static const char *const profiles[] = {"basic", "noietf", "extended", "modern"};

    virtual_command(SMALL_TREE);
    virtual_command("overhead %s", below(trial, 2) ? "on" : "off");
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++)
        virtual_command("device %s profile=%s latency=200us", nodes[i],
                        profiles[below(trial, G_N_ELEMENTS(profiles))]);
}

static void run_trial(uint32_t seed, unsigned allowed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct trial trial = {.random = random, .next_lid = 1000};

    for (unsigned ingredient = 0; ingredient < INGREDIENT_COUNT; ingredient++)
        if (below(&trial, 4) != 0)
            trial.mix |= 1U << ingredient & allowed;
    agent_reset(seed);
    agent_describe("seed %u", seed);
    build_mixed_fabric(&trial);
    agent.config->sweep_interval = 2 * USEC_PER_SEC;
    agent_start();
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        schedule_events(&trial);
        agent_sweep(1);
        check_bounds(&trial);
    }
    virtual_command("cancel");
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++)
        virtual_command("loss %s 0", nodes[i]);
    agent_sweep(EVENTUALLY);
    check_bounds(&trial);
    assert_healthy(SMALL_TREE_LINKS);
    if ((trial.mix & (1U << CLEARS | 1U << REBOOTS)) == 0)
        assert_totals_are_true();
}

TEST(under_any_mix_no_total_falls_or_exceeds_the_truth)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++)
        run_trial(seed, (1U << INGREDIENT_COUNT) - 1);
}

TEST(with_no_clear_or_reboot_totals_end_equal_to_the_truth)
{
    for (uint32_t seed = SEEDS + 1; seed <= 2 * SEEDS; seed++)
        run_trial(seed, (1U << CLEARS) - 1);
}

/* Samples a flow of 5 GB/s as pmval would, also while a sweep is under way. */
static void check_steady_rate(usec_t period, const char *disturbance)
{
    agent_reset(1);
    agent_describe("a sample every %g s, with \"%s\"", usec_to_seconds(period), disturbance);
    virtual_command(SMALL_TREE);
    virtual_command("device all latency=200us");
    virtual_command("flow node003 node006 5G");
    agent.config->sweep_interval = 2 * USEC_PER_SEC;
    agent_start();
    agent_sweep(2);
    virtual_command("%s", disturbance);
    const uint32_t id = agent_id("leaf02:2");
    usec_t sample_time = test_now + 137 * USEC_PER_MSEC;
    uint64_t previous = 0;

    for (int sweep = 0; sweep < 100; sweep++) {
        AUTO_SNAPSHOT served = admin_snapshot(agent.admin);

        agent_sweep(1);
        for (; sample_time < test_now; sample_time += period) {
            uint64_t total = 0;

            assert_true(
                trail_total(&served.trail, trail_moment(&served.trail, sample_time), XMIT_BYTES, id, &total));
            if (previous != 0)
                assert_near((double)(total - previous) / usec_to_seconds(period), 5e9, 0.02 * 5e9);
            previous = total;
        }
    }
    assert_int_not_equal(previous, 0);
}

TEST(a_steady_flow_reads_within_two_percent_at_any_sampling_interval)
{
    static const usec_t milliseconds[] = {500, 1000, 3000, 7000};
    static const char *const disturbances[] = {"overhead on", "loss all 1%", "at 30s dead node008",
                                               "every 21s reassign"};

    for (size_t i = 0; i < G_N_ELEMENTS(milliseconds); i++)
        for (size_t d = 0; d < G_N_ELEMENTS(disturbances); d++)
            check_steady_rate(milliseconds[i] * USEC_PER_MSEC, disturbances[d]);
}

RUN_TESTS(AGENT_CASE(under_any_mix_no_total_falls_or_exceeds_the_truth),
          AGENT_CASE(with_no_clear_or_reboot_totals_end_equal_to_the_truth),
          AGENT_CASE(a_steady_flow_reads_within_two_percent_at_any_sampling_interval))
