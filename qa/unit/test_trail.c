/* Live totals, as a client sampling at its own pace sees them. */
#include "qa/unit/support/unit.h"

#include "pa/trail.h"
#include "pm/ledger.h"

#define BYTES_PER_USEC 1000
#define MARGIN (600 * USEC_PER_MSEC)
#define TICK (10 * USEC_PER_MSEC)

/* One port with a steady flow, swept on schedule. */
struct world {
    GRand *random;
    struct trail trail;
    const struct image *newest;
    usec_t now, interval, duration, next_start;
    bool silent;
};

static void publish(struct world *world)
{
    struct image *image = image_draft(world->newest);
    struct table *bank = image_draft_bank(image, world->newest, BANK_MAIN);
    const usec_t read = world->next_start + g_rand_int_range(world->random, 0, (int)world->duration);

    image->started = world->next_start;
    image->finished = world->now;
    image->reading_span = world->duration;
    image->interval = world->interval;
    if (!world->silent) {
        table_set(bank, COLUMN_TOTAL(XMIT_BYTES), 0, (uint64_t)read * BYTES_PER_USEC);
        ledger_close(bank, 0, COUNTER_BIT(XMIT_BYTES), read, 1);
    }
    image_unref(world->newest);
    world->newest = image;
    trail_add(&world->trail, image, world->now, MARGIN);
    world->next_start += world->interval;
}

static bool sample_after(struct world *world, usec_t wait, uint64_t *total)
{
    for (const usec_t end = world->now + wait; world->now < end;) {
        world->now += TICK;
        if (world->now >= world->next_start + world->duration)
            publish(world);
    }
    return world->trail.images != NULL &&
           trail_total(&world->trail, trail_moment(&world->trail, world->now), XMIT_BYTES, 0, total);
}

static struct world new_world(usec_t interval, usec_t duration)
{
    const usec_t start = 1000 * USEC_PER_SEC;

    return (struct world){.random = g_rand_new_with_seed(3),
                          .now = start,
                          .next_start = start,
                          .interval = interval,
                          .duration = duration};
}

static void end_world(struct world *world)
{
    ring_unref(world->trail.images);
    image_unref(world->newest);
    g_rand_free(world->random);
}

TEST(a_steady_flow_reads_the_same_at_any_sampling_interval)
{
    static const usec_t periods[] = {100000, 500000, 1000000, 3000000, 7000000};

    for (size_t i = 0; i < G_N_ELEMENTS(periods); i++) {
        struct world world = new_world(2 * USEC_PER_SEC, 300 * USEC_PER_MSEC);
        uint64_t before = 0;
        uint64_t after = 0;

        assert_true(sample_after(&world, 4 * USEC_PER_SEC, &before));
        for (int samples = 0; samples < 200; samples++, before = after) {
            world.duration = g_rand_int_range(world.random, 10, 80) * TICK;
            assert_true(sample_after(&world, periods[i], &after));
            assert_near((double)(after - before) / (double)periods[i], BYTES_PER_USEC, BYTES_PER_USEC * 0.01);
            assert_true(trail_lag(&world.trail, world.now) >= world.interval + world.newest->reading_span);
        }
        end_world(&world);
    }
}

TEST(nothing_is_served_before_two_readings_enclose_the_moment)
{
    struct world world = new_world(10 * USEC_PER_SEC, TICK);
    uint64_t total = 0;

    assert_false(sample_after(&world, 9 * USEC_PER_SEC, &total));
    assert_true(sample_after(&world, 2 * USEC_PER_SEC, &total));
    world.silent = true;
    assert_false(sample_after(&world, 10 * USEC_PER_SEC, &total));
    end_world(&world);
}

TEST(a_shorter_interval_takes_effect_at_its_own_pace)
{
    struct world world = new_world(600 * USEC_PER_SEC, TICK);
    uint64_t total = 0;

    assert_true(sample_after(&world, 700 * USEC_PER_SEC, &total));
    world.interval = USEC_PER_SEC;
    world.next_start = world.now;
    assert_false(sample_after(&world, USEC_PER_SEC, &total));
    assert_true(sample_after(&world, USEC_PER_SEC, &total));
    assert_true(trail_lag(&world.trail, world.now) < 2 * USEC_PER_SEC);
    end_world(&world);
}

TEST(no_change_of_interval_silence_or_burst_of_sweeps_makes_a_total_fall_or_run_ahead)
{
    struct world world = new_world(USEC_PER_SEC, 2 * TICK);
    uint64_t highest = 0;
    int values = 0;

    for (int step = 0; step < 50000; step++) {
        const int dice = g_rand_int_range(world.random, 0, 1000);
        uint64_t total = 0;

        if (dice < 2)
            world.interval = g_rand_int_range(world.random, 10, 800) * TICK;
        else if (dice < 10)
            world.silent = dice < 4;
        else if (dice < 200)
            world.next_start = world.now + 1;
        if (!sample_after(&world, 5 * TICK, &total))
            continue;
        assert_true(total >= highest);
        assert_near((double)total, (double)trail_moment(&world.trail, world.now) * BYTES_PER_USEC, 2);
        assert_true(world.trail.images->count <= 100);
        highest = total;
        values++;
    }
    assert_true(values > 20000);
    end_world(&world);
}

RUN_TESTS(CASE(a_steady_flow_reads_the_same_at_any_sampling_interval),
          CASE(nothing_is_served_before_two_readings_enclose_the_moment),
          CASE(a_shorter_interval_takes_effect_at_its_own_pace),
          CASE(no_change_of_interval_silence_or_burst_of_sweeps_makes_a_total_fall_or_run_ahead))
