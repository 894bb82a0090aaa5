#include "qa/virtual/support/user.h"

#include <inttypes.h>

#define LOOK "look"
#define PATIENCE (60 * SECONDS)

static const struct owner user = {.uid = USER_UID};

static void refresh(void)
{
    snapshot_release(&agent.snapshot);
    agent.snapshot = admin_snapshot(agent.admin);
}

static void expect_no(const GError *error)
{
    if (error != NULL)
        fail_msg("%s\n", error->message);
}

static struct when parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    struct when when;

    when_parse(text, test_clock.wall(), &when, &error);
    expect_no(error);
    return when;
}

const struct holding *user_holding(const char *name)
{
    refresh();
    return holdings_find(agent.snapshot.holdings, name);
}

const struct interval *user_held(const char *name)
{
    const struct holding *hold = user_holding(name);
    const struct report *report = hold != NULL ? hold->report : NULL;

    if (report == NULL || report_summary(report, PATIENCE) == NULL)
        fail_msg("the hold %s has no values\n", name);
    return &report_extent(report)->images;
}

const struct interval *user_freeze(const char *name, const char *when)
{
    g_autoptr(GError) error = NULL;
    const struct when parsed = parse(when);

    admin_freeze(agent.admin, &user, name, &parsed, &error);
    expect_no(error);
    return user_held(name);
}

const struct interval *user_move(const char *name, const char *when)
{
    g_autoptr(GError) error = NULL;
    const struct when parsed = parse(when);

    admin_move(agent.admin, &user, name, &parsed, &error);
    expect_no(error);
    return user_held(name);
}

const struct interval *user_look(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *when = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    admin_release(agent.admin, &user, LOOK, NULL);
    return user_freeze(LOOK, when);
}

const char *user_refusal(const char *format, ...)
{
    static char reason[500];
    g_autoptr(GError) error = NULL;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *when = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const struct when parsed = parse(when);

    if (admin_freeze(agent.admin, &user, "refused", &parsed, &error))
        fail_msg("%s was not refused\n", when);
    g_strlcpy(reason, error != NULL ? error->message : "", sizeof reason);
    return reason;
}

void user_release(const char *name)
{
    assert_true(admin_release(agent.admin, &user, name, NULL));
}

void user_query(const char *name, const char *text)
{
    const struct query *query = query_parse(text, NULL);

    assert_non_null(query);
    assert_true(admin_add_query(agent.admin, &user, name, query, NULL));
    query_unref(query);
}

void user_clear(const char *port, enum counter counter)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct clear_target));
    const struct clear_target target = {agent_id(port), ALL_BANKS, COUNTER_BIT(counter)};

    g_array_append_val(targets, target);
    admin_clear(agent.admin, targets);
}

uint64_t user_count(const char *hold, const char *port, enum counter counter)
{
    const struct image *image = hold != NULL ? user_held(hold)->to : agent.image;
    uint64_t count = 0;

    refresh();
    const struct baselines *baselines =
        hold != NULL ? user_holding(hold)->baselines : agent.snapshot.baselines;

    return baselines_user_count(baselines, image, bank_of(counter), counter, agent_id(port), &count)
               ? count
               : NO_VALUE;
}

uint64_t interval_delta(const struct interval *interval, const char *port, enum counter counter)
{
    const struct span span = interval_span(interval, bank_of(counter), agent_id(port));
    uint64_t delta = 0;

    return span_delta(&span, counter, &delta) ? delta : NO_VALUE;
}

void check_interval(const struct interval *interval, uint64_t from, uint64_t to, const char *file, int line)
{
    const uint64_t found = interval->from != NULL ? interval->from->number : 0;

    if (found == from && interval->to->number == to)
        return;
    print_error("images %" PRIu64 " to %" PRIu64 ", not %" PRIu64 " to %" PRIu64 "\n", found,
                interval->to->number, from, to);
    _fail(file, line);
}
