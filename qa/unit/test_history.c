/* The history under its limit, on bad files and disks, and with clocks that jump. */
#include "qa/unit/support/story.h"
#include "qa/unit/support/synthetic.h"
#include "qa/unit/support/unit.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define NOBODY 65534
#define HOUR (3600 * USEC_PER_SEC)

static struct {
    char *directory, *path;
    struct config *config;
    struct story story;
    struct history *history;
    const struct image *newest;
} rig;

static void start(void)
{
    struct user_state *users;

    rig.history = history_new(&test_clock, rig.directory, rig.config);
    history_restore(rig.history, &rig.newest, &users);
    user_state_free(users);
}

static void stop(void)
{
    if (rig.history != NULL)
        history_free(g_steal_pointer(&rig.history));
    image_unref(g_steal_pointer(&rig.newest));
}

static void hand_over(struct image *image)
{
    test_now = image->finished;
    image->wall_time = test_clock.wall();
    image_unref(rig.newest);
    rig.newest = image;
    history_add(rig.history, image);
}

static void sweep(unsigned count)
{
    while (count-- > 0) {
        hand_over(story_next(&rig.story, rig.newest));
        history_flush(rig.history);
    }
}

static void assert_state(const char *beginning)
{
    const struct history_status status = history_status(rig.history);

    if (!g_str_has_prefix(status.state, beginning))
        fail_msg("\"%s\" does not start with \"%s\"\n", status.state, beginning);
}

static void assert_stored(const struct image *image, usec_t shift)
{
    const struct image *loaded = history_load(rig.history, image->number, NULL, NULL);

    assert_same_image(loaded, image, shift);
    image_unref(loaded);
}

static void make_file(void)
{
    start();
    sweep(5);
    stop();
}

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;

    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void set_modes(mode_t of_directory, mode_t of_files)
{
    g_autoptr(GDir) directory = g_dir_open(rig.directory, 0, NULL);

    for (const char *name; (name = g_dir_read_name(directory)) != NULL;) {
        g_autofree char *file = g_build_filename(rig.directory, name, NULL);

        assert_int_equal(g_chmod(file, of_files), 0);
    }
    assert_int_equal(g_chmod(rig.directory, of_directory), 0);
}

static void ignore_message(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                           const char *message G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

static int set_up(void **state G_GNUC_UNUSED)
{
    g_log_set_default_handler(ignore_message, NULL);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    rig.config = synthetic_config("");
    /* Permissions do not stop root. */
    if (getuid() == 0)
        assert_int_equal(seteuid(NOBODY), 0);
    rig.directory = scratch_directory();
    rig.path = g_build_filename(rig.directory, "history.db", NULL);
    rig.story = (struct story){1, 30, 10 * USEC_PER_SEC};
    test_now = USEC_PER_SEC;
    test_wall_step = 0;
    test_boot = "first";
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    limit_file_size(RLIM_INFINITY);
    set_modes(0700, 0600);
    stop();
    remove_directory(rig.directory);
    g_free(rig.directory);
    g_free(rig.path);
    config_unref(rig.config);
    return seteuid(getuid());
}

static GBytes *file_bytes(void)
{
    char *bytes;
    size_t length;

    assert_true(g_file_get_contents(rig.path, &bytes, &length, NULL));
    return g_bytes_new_take(bytes, length);
}

static void assert_left_alone(const char *state)
{
    g_autoptr(GBytes) before = file_bytes();

    start();
    history_save_users(rig.history, story_users(1, 1));
    sweep(2);
    assert_state(state);
    assert_int_equal(history_status(rig.history).images, 0);
    stop();
    g_autoptr(GBytes) after = file_bytes();
    g_autofree char *log = g_strconcat(rig.path, "-wal", NULL);
    GStatBuf facts;

    assert_true(g_bytes_equal(before, after));
    assert_true(g_stat(log, &facts) != 0 || facts.st_size == 0);
}

TEST(a_newer_file_is_left_alone)
{
    make_file();
    ask_database(rig.path, "PRAGMA user_version = 2");
    assert_left_alone("too new");
}

TEST(foreign_files_are_left_alone)
{
    static const char *const texts[] = {"x", "These are somebody's notes, and no database.\n"};

    ask_database(rig.path, "CREATE TABLE recipes (name TEXT)");
    assert_left_alone("damaged");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_true(g_file_set_contents(rig.path, texts[i], -1, NULL));
        assert_left_alone("damaged");
    }
}

TEST(a_truncated_file_is_left_alone)
{
    make_file();
    g_autoptr(GBytes) whole = file_bytes();

    for (size_t length = g_bytes_get_size(whole) - 4096; length > 0; length /= 3) {
        assert_int_equal(truncate(rig.path, (off_t)length), 0);
        assert_left_alone("damaged");
    }
}

#define SPOILED(blob) "CAST(substr(" blob ", 1, 20) || 'spoiled' || substr(" blob ", 28) AS BLOB)"

TEST(a_file_whose_newest_image_is_spoiled_is_left_alone)
{
    make_file();
    ask_database(rig.path, "UPDATE image SET flows = " SPOILED("flows") " WHERE number = 5");
    assert_left_alone("damaged");
}

TEST(a_file_with_spoiled_pieces_is_left_alone)
{
    make_file();
    ask_database(rig.path, "UPDATE piece SET cells = " SPOILED("cells") " WHERE layer = 32 AND col = 3");
    assert_left_alone("damaged");
}

TEST(a_spoiled_old_image_fails_alone)
{
    g_autoptr(GError) error = NULL;

    make_file();
    ask_database(rig.path, "UPDATE image SET flows = " SPOILED("flows") " WHERE number = 2");
    start();
    assert_null(history_load(rig.history, 2, NULL, &error));
    assert_contains(error->message, "damaged");
    assert_stored(rig.newest, 0);
}

static void assert_recovers(void)
{
    sweep(1);
    assert_state("ok");
    assert_stored(rig.newest, 0);
    assert_no_orphans(rig.path);
}

TEST(a_full_disk_costs_only_the_images_of_its_time)
{
    start();
    sweep(3);
    const struct image *before = image_ref(rig.newest);

    limit_file_size(0);
    sweep(3);
    history_save_users(rig.history, story_users(3, 3));
    history_flush(rig.history);
    limit_file_size(RLIM_INFINITY);
    assert_state("cannot use");
    assert_int_equal(history_status(rig.history).skipped, 3);
    assert_recovers();
    assert_stored(before, 0);
    assert_int_equal(ask_database(rig.path, "SELECT to_image FROM holding"), 3);
    image_unref(before);
}

TEST(a_read_only_directory_is_tried_again)
{
    set_modes(0500, 0400);
    start();
    sweep(2);
    assert_state("cannot use");
    set_modes(0700, 0600);
    assert_recovers();
}

TEST(a_read_only_file_is_tried_again)
{
    make_file();
    set_modes(0700, 0400);
    start();
    sweep(2);
    assert_state("cannot use");
    assert_int_equal(history_status(rig.history).images, 5);
    image_unref(history_load(rig.history, 1, NULL, NULL));
    set_modes(0700, 0600);
    assert_recovers();
}

TEST(a_file_that_was_unreadable_at_start_is_not_continued)
{
    make_file();
    g_autoptr(GBytes) before = file_bytes();

    set_modes(0500, 0);
    start();
    assert_state("cannot use");
    set_modes(0700, 0600);
    sweep(1);
    assert_state("not continued");
    stop();
    g_autoptr(GBytes) after = file_bytes();

    assert_true(g_bytes_equal(before, after));
}

static uint64_t bytes_on_disk(void)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    uint64_t bytes = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *path = g_strconcat(rig.path, endings[i], NULL);
        GStatBuf facts;

        assert_int_equal(g_stat(path, &facts), 0);
        bytes += (uint64_t)facts.st_size;
    }
    return bytes;
}

static void sweep_within(uint32_t mebibytes, unsigned count)
{
    rig.config->history.max_mebibytes = mebibytes;
    history_configure(rig.history, rig.config);
    while (count-- > 0) {
        sweep(1);
        assert_state("ok");
        assert_in_range(bytes_on_disk(), 0, mebibytes << 20);
    }
}

TEST(the_files_stay_within_the_limit_and_keep_held_images)
{
    rig.story.ports = 300;
    start();
    sweep(2);
    const struct image *held = image_ref(rig.newest);

    history_save_users(rig.history, story_users(2, 2));
    sweep_within(2, 100);
    assert_in_range(history_status(rig.history).images, 10, 90);
    assert_int_equal(history_status(rig.history).oldest_number, 1);
    sweep_within(1, 30);
    assert_stored(held, 0);
    assert_stored(rig.newest, 0);
    assert_no_orphans(rig.path);
    image_unref(held);
}

TEST(large_images_leave_room_for_their_log)
{
    rig.story.ports = 7000;
    start();
    sweep_within(5, 16);
    sweep_within(4, 6);
}

TEST(over_the_limit_the_newest_image_is_still_written)
{
    rig.story.ports = 6000;
    rig.config->history.max_mebibytes = 1;
    start();
    sweep(1);
    history_save_users(rig.history, story_users(1, 1));
    /* The lock keeps the writer back, so that these wait together. */
    history_lock(rig.history);
    for (int i = 0; i < 4; i++)
        hand_over(story_next(&rig.story, rig.newest));
    history_unlock(rig.history);
    history_flush(rig.history);
    assert_int_equal(history_status(rig.history).images, 2);
    assert_stored(rig.newest, 0);
    history_save_users(rig.history, story_users(2, 1));
    history_flush(rig.history);
    assert_state("over the limit");
}

static void assert_complete_and_in_order(unsigned count)
{
    g_autoptr(GArray) kept = g_array_copy((GArray *)history_lock(rig.history));
    const struct kept_image *images = &g_array_index(kept, struct kept_image, 0);

    history_unlock(rig.history);
    assert_int_equal(kept->len, count);
    for (guint i = 0; i < count; i++) {
        assert_int_equal(images[i].number, i + 1);
        assert_true(i == 0 || images[i].age_time > images[i - 1].age_time);
    }
}

static const usec_t steps[] = {-HOUR, HOUR * 24 * 3650, -HOUR * 24 * 3650, 0};

TEST(a_stepped_clock_neither_reorders_nor_loses)
{
    make_file();
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        start();
        sweep(1);
        test_wall_step = steps[i];
        sweep(1);
        stop();
    }
    start();
    assert_complete_and_in_order(5 + 2 * G_N_ELEMENTS(steps));
}

TEST(a_reboot_neither_reorders_nor_loses)
{
    static const char *const boots[] = {"second", "third", "fourth", "fifth"};

    /* A reboot ages the images by less than a day, whatever the clock says. */
    rig.config->history.every_sweep = HOUR * 24 * (usec_t)G_N_ELEMENTS(steps);
    start();
    sweep(5);
    for (unsigned i = 0; i < G_N_ELEMENTS(steps); i++) {
        const struct image *last = image_ref(rig.newest);

        stop();
        test_boot = boots[i];
        test_now = USEC_PER_SEC;
        test_wall_step = steps[i] + 100 * USEC_PER_SEC * (i + 1);
        start();
        assert_true(rig.newest->finished <= 0);
        const usec_t shift = rig.newest->started - last->started;

        sweep(1);
        assert_stored(last, shift);
        assert_stored(rig.newest, 0);
        assert_complete_and_in_order(6 + i);
        image_unref(last);
    }
}

#define RIGGED(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(RIGGED(a_newer_file_is_left_alone), RIGGED(foreign_files_are_left_alone),
          RIGGED(a_truncated_file_is_left_alone), RIGGED(a_file_whose_newest_image_is_spoiled_is_left_alone),
          RIGGED(a_file_with_spoiled_pieces_is_left_alone), RIGGED(a_spoiled_old_image_fails_alone),
          RIGGED(a_full_disk_costs_only_the_images_of_its_time), RIGGED(a_read_only_directory_is_tried_again),
          RIGGED(a_read_only_file_is_tried_again),
          RIGGED(a_file_that_was_unreadable_at_start_is_not_continued),
          RIGGED(the_files_stay_within_the_limit_and_keep_held_images),
          RIGGED(large_images_leave_room_for_their_log),
          RIGGED(over_the_limit_the_newest_image_is_still_written),
          RIGGED(a_stepped_clock_neither_reorders_nor_loses), RIGGED(a_reboot_neither_reorders_nor_loses))
