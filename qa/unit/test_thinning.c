/* Weeks of sweeps, thinned after each as the history does it. */
#include "pm/thinning.h"
#include "qa/unit/support/synthetic.h"
#include "qa/unit/support/unit.h"

#define MINUTE (60 * USEC_PER_SEC)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define SWEEP (30 * USEC_PER_SEC)
#define LARGE_IMAGE (UINT64_C(100000) * 40)

struct run {
    uint64_t image_bytes, limit; /* a limit of 0 stands for the default */
    uint64_t hold_every;         /* images; 0 for no holds */
    usec_t day_gap, month_gap;   /* the longest allowed */
};

static struct kept_image *at(const GArray *kept, guint index)
{
    return &g_array_index(kept, struct kept_image, index);
}

static usec_t age(const GArray *kept, guint index)
{
    return at(kept, kept->len - 1)->age_time - at(kept, index)->age_time;
}

static usec_t longest_gap(const GArray *kept, usec_t within)
{
    usec_t longest = 0;

    for (guint i = 1; i < kept->len; i++)
        if (age(kept, i - 1) <= within)
            longest = MAX(longest, age(kept, i - 1) - age(kept, i));
    return longest;
}

static void thin(GArray *kept, const struct history_settings *settings, uint64_t limit)
{
    const uint64_t needed = (kept->len + 2) * at(kept, 0)->bytes;
    guint survivors = 0;

    thinning_choose(at(kept, 0), kept->len, settings, needed > limit ? needed - limit : 0);
    assert_false(at(kept, kept->len - 1)->doomed);
    for (guint i = 0; i < kept->len; i++)
        if (!at(kept, i)->doomed)
            *at(kept, survivors++) = *at(kept, i);
    g_array_set_size(kept, survivors);
    assert_true((kept->len + 2) * at(kept, 0)->bytes <= limit);
}

/* The gaps and the span must hold all along, not only at the end. */
static GArray *forty_days(struct run run)
{
    const struct config *config = synthetic_config("");
    const uint64_t limit = run.limit != 0 ? run.limit : (uint64_t)config->history.max_mebibytes << 20;
    GArray *kept = g_array_new(FALSE, FALSE, sizeof(struct kept_image));

    for (usec_t time = 0; time < 40 * DAY; time += SWEEP) {
        const uint64_t number = (uint64_t)(time / SWEEP) + 1;
        const struct kept_image image = {.number = number,
                                         .age_time = TEST_EPOCH + 1234567 + time,
                                         .bytes = run.image_bytes,
                                         .held = run.hold_every != 0 && number % run.hold_every == 0};

        g_array_append_val(kept, image);
        /* Sweep by sweep where that is quick, and else as after a backlog. */
        if (kept->len > 1000 && number % 16 != 0)
            continue;
        thin(kept, &config->history, limit);
        if (number % 64 == 0) {
            assert_in_range(longest_gap(kept, DAY), 0, run.day_gap);
            assert_in_range(longest_gap(kept, 31 * DAY), 0, run.month_gap);
            assert_true(age(kept, 0) >= MIN(time, 31 * DAY - run.month_gap));
        }
    }
    config_unref(config);
    return kept;
}

TEST(the_default_tiers_keep_sweeps_then_minutes_then_hours)
{
    g_autoptr(GArray) kept = forty_days((struct run){1000, .day_gap = MINUTE, .month_gap = HOUR});

    assert_int_equal(longest_gap(kept, HOUR), SWEEP);
    assert_true(age(kept, 0) <= 31 * DAY);
    assert_near(kept->len, 120 + 23 * 60 + 30 * 24, 3);
}

TEST(a_large_fabric_keeps_quarter_hours_for_a_day_and_six_hours_for_a_month)
{
    g_array_unref(forty_days((struct run){LARGE_IMAGE, .day_gap = 15 * MINUTE, .month_gap = 6 * HOUR}));
}

TEST(a_tight_limit_costs_resolution_before_span)
{
    g_array_unref(forty_days((struct run){1000, 40000, .day_gap = 6 * HOUR, .month_gap = 4 * DAY}));
}

TEST(held_images_outlast_age_and_limit)
{
    g_autoptr(GArray) kept = forty_days((struct run){1000, 60000, 7001, DAY, 8 * DAY});
    unsigned held = 0;

    for (guint i = 0; i < kept->len; i++)
        held += at(kept, i)->held;
    assert_int_equal(held, 40 * DAY / SWEEP / 7001);
}

RUN_TESTS(CASE(the_default_tiers_keep_sweeps_then_minutes_then_hours),
          CASE(a_large_fabric_keeps_quarter_hours_for_a_day_and_six_hours_for_a_month),
          CASE(a_tight_limit_costs_resolution_before_span), CASE(held_images_outlast_age_and_limit))
