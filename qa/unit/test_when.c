/* The grammars of the controls: times and queries. */
#include "qa/unit/support/unit.h"

#include "pa/query.h"
#include "pa/when.h"

#include <time.h>

#define HOUR (3600 * USEC_PER_SEC)
/* 2027-01-02 15:00 in a zone one hour ahead of UTC. */
#define NOW (TEST_EPOCH + 38 * HOUR)

static struct when parsed(const char *text)
{
    struct when when;

    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    tzset();
    if (!when_parse(text, NOW, &when, NULL))
        fail_msg("refused: %s\n", text);
    return when;
}

TEST(every_spelling_of_a_moment)
{
    static const struct {
        const char *text;
        struct moment moment;
    } cases[] = {
        {"NOW", {MOMENT_NEWEST, 0}},
        {"-3", {MOMENT_OFFSET, -3}},
        {"+2", {MOMENT_OFFSET, 2}},
        {"2", {MOMENT_OFFSET, 2}},
        {"0X1f", {MOMENT_NUMBER, 31}},
        {"14:30", {MOMENT_TIME, NOW - HOUR / 2}},
        {"9:00:01", {MOMENT_TIME, NOW - 6 * HOUR + USEC_PER_SEC}},
        {"23:00", {MOMENT_TIME, NOW - 16 * HOUR}},
        {"2027-01-02", {MOMENT_TIME, NOW - 15 * HOUR}},
        {"2027-01-02  14:00", {MOMENT_TIME, NOW - HOUR}},
        {"2027-01-02T14:00:00", {MOMENT_TIME, NOW - HOUR}},
        {"01/02/2027 14:00", {MOMENT_TIME, NOW - HOUR}},
        {"02.01.2027 14:00", {MOMENT_TIME, NOW - HOUR}},
        {"1 second ago", {MOMENT_TIME, NOW - USEC_PER_SEC}},
        {"30 Minutes ago", {MOMENT_TIME, NOW - HOUR / 2}},
        {"1.5 hours ago", {MOMENT_TIME, NOW - 3 * HOUR / 2}},
        {"2 days ago", {MOMENT_TIME, NOW - 48 * HOUR}},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct when when = parsed(cases[i].text);

        assert_false(when.is_interval);
        assert_int_equal(when.to.kind, cases[i].moment.kind);
        assert_int_equal(when.to.value, cases[i].moment.value);
    }
}

TEST(an_interval_has_two_moments_and_a_formatted_time_reads_back)
{
    const struct when when = parsed("02.01.2027 14:00 .. -1");
    g_autofree char *text = when_format(NOW);

    assert_true(when.is_interval);
    assert_int_equal(when.from.value, NOW - HOUR);
    assert_int_equal(when.to.value, -1);
    assert_int_equal(parsed(text).to.value, NOW);
}

TEST(what_is_no_time_is_refused)
{
    static const char *const cases[] = {
        "",          "..",    "-1..",       "1..2..3",          "25:00",
        "14:40 pm",  "0x",    "2027-02-30", "2027-03-28 02:30", "1e99 days ago",
        "5 minutes", "later", "9999999999", "nan hours ago"};

    parsed("now");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        struct when when;

        assert_false(when_parse(cases[i], NOW, &when, &error));
        assert_contains(error->message, "names no image");
    }
}

TEST(a_query_has_a_group_and_tests)
{
    const struct query *query =
        query_parse(" Group = gpu.a utilization >= 50% AND bubbles<1e3 or integrity>0", NULL);
    const struct test *tests = query->filter.tests;

    assert_string_equal(query->group, "gpu.a");
    assert_int_equal(query->filter.count, 3);
    assert_true(tests[0].measure == MEASURE_UTILIZATION && tests[0].comparison == GREATER_OR_EQUAL);
    assert_near(tests[0].operand, 50, 0);
    assert_true(tests[1].measure == CATEGORY_BUBBLE && tests[1].comparison == LESS && !tests[1].after_or);
    assert_near(tests[1].operand, 1000, 0);
    assert_true(tests[2].measure == CATEGORY_INTEGRITY && tests[2].after_or);
    query_unref(query);
}

TEST(a_bad_query_names_its_fault)
{
    static const char *const cases[][2] = {
        {"speed>1", "expected a measure"},
        {"routing=1", "expected >"},
        {"routing>nan", "expected a number"},
        {"routing>1%", "expected \"and\""},
        {"routing>1 and", "expected a measure"},
        {"stall>1 or stall>2 or stall>3 or stall>4 or stall>5 or stall>6 or stall>7 or stall>8 or stall>9",
         "at most 8"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(query_parse(cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

RUN_TESTS(CASE(every_spelling_of_a_moment), CASE(an_interval_has_two_moments_and_a_formatted_time_reads_back),
          CASE(what_is_no_time_is_refused), CASE(a_query_has_a_group_and_tests),
          CASE(a_bad_query_names_its_fault))
