/* Holds, leases and quotas on the injected clock, and the numbers that their names keep. */
#include "qa/unit/support/unit.h"

#include "pa/admin.h"
#include "pmda/roster.h"

static const struct owner root = {0, true};
static const struct owner first_user = {1000, false};
static const struct owner second_user = {1001, false};

static struct {
    struct config *config;
    struct admin *admin;
    struct topology *topology;
    const struct image *newest;
    GError *error;
} fixture;

static void sweep(unsigned count)
{
    while (count-- > 0) {
        struct image *image = image_draft(fixture.newest);

        test_now += 10 * USEC_PER_SEC;
        image->started = image->finished = test_now;
        image->wall_time = test_clock.wall();
        image->interval = 10 * USEC_PER_SEC;
        image->topology = topology_ref(fixture.topology);
        admin_publish(fixture.admin, image, &(struct sweep_status){.state = "ok"});
        image_unref(fixture.newest);
        fixture.newest = image;
    }
}

typedef bool pointer(struct admin *, const struct owner *, const char *, const struct when *, GError **);

static bool point(pointer *action, const struct owner *owner, const char *name, const char *text)
{
    struct when when;

    g_clear_error(&fixture.error);
    assert_true(when_parse(text, test_clock.wall(), &when, NULL));
    return action(fixture.admin, owner, name, &when, &fixture.error);
}

static void assert_holds(const char *name, uint64_t from, uint64_t to)
{
    AUTO_SNAPSHOT snapshot = admin_snapshot(fixture.admin);
    const struct report *report = holdings_find(snapshot.holdings, name)->report;

    assert_int_equal(report_extent(report)->from, from);
    assert_int_equal(report_extent(report)->to, to);
    assert_non_null(report_summary(report, 60 * USEC_PER_SEC));
}

static int set_up(void **state G_GNUC_UNUSED)
{
    fixture.config = config_new();
    fixture.admin = admin_new(&test_clock, fixture.config, NULL);
    fixture.topology = topology_new("ib0", 0, 0);
    fixture.newest = NULL;
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    admin_free(fixture.admin);
    image_unref(fixture.newest);
    topology_unref(fixture.topology);
    config_unref(fixture.config);
    g_clear_error(&fixture.error);
    return 0;
}

TEST(each_way_of_naming_an_image)
{
    assert_false(point(admin_freeze, &root, "a", "now"));
    assert_int_equal(fixture.error->code, ERROR_NOT_READY);
    sweep(100);
    assert_true(point(admin_freeze, &root, "a", "-29"));
    assert_holds("a", 70, 71);
    assert_true(point(admin_move, &root, "a", "+4"));
    assert_holds("a", 74, 75);
    assert_true(point(admin_move, &root, "a", "0x60"));
    assert_holds("a", 95, 96);
    assert_true(point(admin_move, &root, "a", "24 seconds ago"));
    assert_holds("a", 97, 98);
    assert_true(point(admin_move, &root, "a", "1 minute ago..now"));
    assert_holds("a", 94, 100);
}

TEST(a_failed_move_leaves_the_hold)
{
    static const char *const outside[] = {"-29",           "+2",         "0x46",   "0x65",
                                          "6 minutes ago", "2030-01-01", "now..-1"};

    sweep(100);
    assert_true(point(admin_freeze, &root, "a", "-1"));
    for (size_t i = 0; i < G_N_ELEMENTS(outside); i++) {
        assert_false(point(admin_move, &root, "a", outside[i]));
        assert_holds("a", 98, 99);
    }
}

TEST(a_lease_runs_from_the_last_renewal)
{
    sweep(2);
    assert_true(point(admin_freeze, &first_user, "a", "now"));
    sweep(359);
    assert_true(admin_renew(fixture.admin, &first_user, "a", NULL));
    sweep(359);
    assert_holds("a", 1, 2);
    sweep(1);
    assert_false(admin_renew(fixture.admin, &first_user, "a", &fixture.error));
    assert_contains(fixture.error->message, "expired");
    assert_true(point(admin_freeze, &second_user, "a", "now"));
}

TEST(users_have_quotas_and_touch_only_their_own)
{
    char name[] = "a";

    sweep(2);
    while (point(admin_freeze, &first_user, name, "now"))
        name[0]++;
    assert_int_equal(name[0] - 'a', fixture.config->max_holds_per_user);
    assert_false(point(admin_move, &second_user, "a", "-1"));
    assert_int_equal(fixture.error->code, ERROR_PERMISSION);
    assert_false(admin_release(fixture.admin, &second_user, "a", NULL));
    while (point(admin_freeze, &root, name, "now"))
        name[0]++;
    assert_int_equal(name[0] - 'a', fixture.config->max_holds);
    assert_int_equal(fixture.error->code, ERROR_FULL);
    assert_true(admin_release(fixture.admin, &root, "a", NULL));
    assert_true(point(admin_freeze, &first_user, "again", "now"));
}

TEST(the_least_recently_used_number_is_reused_also_after_a_restart)
{
    g_autofree char *directory = scratch_directory();
    struct roster *roster = roster_open(directory, "names", 3);

    roster_enrol(roster, "a");
    roster_enrol(roster, "b");
    roster_enrol(roster, "c");
    assert_true(roster_touch(roster, "a"));
    roster_save(roster);
    roster_close(roster);
    roster = roster_open(directory, "names", 3);
    roster_enrol(roster, "d");
    assert_int_equal(roster_number(roster, "d"), 1);
    assert_int_equal(roster_number(roster, "b"), -1);
    assert_string_equal(roster_name(roster, 0), "a");
    assert_string_equal(roster_name(roster, 2), "c");
    roster_close(roster);
    remove_directory(directory);
}

#define WITH_ADMIN(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(WITH_ADMIN(each_way_of_naming_an_image), WITH_ADMIN(a_failed_move_leaves_the_hold),
          WITH_ADMIN(a_lease_runs_from_the_last_renewal),
          WITH_ADMIN(users_have_quotas_and_touch_only_their_own),
          CASE(the_least_recently_used_number_is_reused_also_after_a_restart))
