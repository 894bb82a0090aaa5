/* A writer is killed at random moments. KILLS=N in the environment says how often. */
#include "qa/unit/support/story.h"
#include "qa/unit/support/synthetic.h"
#include "qa/unit/support/unit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOLD_EVERY 30
#define EVERY_SWEEP 6 /* images */

static const struct story story = {5, 20, 10 * USEC_PER_SEC};

/* Tells the number of each image once it is committed; first that of the image that it found. */
static _Noreturn void write_forever(const char *directory, const struct config *config, int progress)
{
    struct history *history = history_new(&test_clock, directory, config);
    const struct image *image;
    struct user_state *users;

    history_restore(history, &image, &users);
    if (users != NULL)
        history_save_users(history, users);
    for (;;) {
        const uint64_t number = image != NULL ? image->number : 0;
        const struct image *next = story_next(&story, image);

        if (strcmp(history_status(history).state, "ok") != 0 || write(progress, &number, sizeof number) < 0)
            _exit(EXIT_FAILURE);
        image_unref(image);
        image = next;
        history_add(history, image);
        history_save_users(history,
                           story_users(image->number, MAX(1, image->number / HOLD_EVERY * HOLD_EVERY)));
        history_flush(history);
    }
}

/* Returns the last image known to be committed. */
static uint64_t run_and_kill(const char *directory, const struct config *config, uint64_t committed,
                             GRand *random)
{
    int ends[2];
    int status;

    assert_int_equal(pipe(ends), 0);
    const pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        write_forever(directory, config, ends[1]);
    }
    close(ends[1]);
    /* With no report awaited, the kill falls into the opening of the file. */
    for (int reports = g_rand_int_range(random, 0, 6); reports > 0; reports--)
        assert_int_equal(read(ends[0], &committed, sizeof committed), sizeof committed);
    g_usleep((gulong)g_rand_int_range(random, 0, 8000));
    assert_int_equal(kill(child, SIGKILL), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    for (uint64_t number; read(ends[0], &number, sizeof number) > 0;)
        committed = number;
    close(ends[0]);
    return committed;
}

static void release_image(void *image)
{
    image_unref(image);
}

/* `truth` has the images by number. Those that are thinned leave it, and must not come back. */
static void check_images(struct store *store, const GArray *kept, GPtrArray *truth)
{
    uint64_t before = 0;

    for (guint i = 0; i < kept->len; i++) {
        const uint64_t number = g_array_index(kept, struct kept_image, i).number;
        const struct image *loaded = store_load(store, number, NULL, NULL);

        while (truth->len <= number)
            g_ptr_array_add(truth, story_next(&story, truth->pdata[truth->len - 1]));
        assert_non_null(truth->pdata[number]);
        assert_same_image(loaded, truth->pdata[number], 0);
        image_unref(loaded);
        if (kept->len - i < EVERY_SWEEP)
            assert_int_equal(number, before + 1);
        while (++before < number)
            image_unref(g_steal_pointer(&truth->pdata[before]));
    }
}

static void check_users(struct store *store, uint64_t committed, const GPtrArray *truth)
{
    struct user_state *users = store_load_users(store, NULL);

    assert_non_null(users);
    if (committed > 1) {
        const struct stored_holding *hold = &g_array_index(users->holdings, struct stored_holding, 0);

        assert_int_equal(users->holdings->len, 1);
        assert_story_clears(users->baselines);
        assert_story_clears(hold->baselines);
        assert_int_equal(hold->baselines->version, hold->to);
        assert_in_range(hold->to, 1, truth->len - 1);
        assert_non_null(truth->pdata[hold->to]);
    }
    user_state_free(users);
}

/* Returns the newest image's number. */
static uint64_t check_file(const char *path, uint64_t committed, GPtrArray *truth)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct kept_image));
    struct store *store = store_open(path, true, NULL);
    struct timeline timeline;

    assert_non_null(store);
    assert_true(store_find_timeline(store, &test_clock, &timeline, NULL));
    assert_true(store_list(store, kept, NULL));
    const uint64_t newest = kept->len > 0 ? g_array_index(kept, struct kept_image, kept->len - 1).number : 0;

    assert_in_range(newest, committed, committed + 1);
    check_images(store, kept, truth);
    check_users(store, committed, truth);
    /* Unchecked, it leaves the log as it is for the next writer. */
    store_close(store);
    return newest;
}

TEST(a_kill_loses_at_most_the_image_being_written)
{
    const uint64_t kills = g_ascii_strtoull(g_getenv("KILLS") != NULL ? g_getenv("KILLS") : "25", NULL, 10);
    g_autofree char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "history.db", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) truth = g_ptr_array_new_with_free_func(release_image);
    struct config *config = synthetic_config("");
    uint64_t newest = 0;

    config->history.every_sweep = EVERY_SWEEP * story.interval;
    config->history.every_minute = 20 * story.interval;
    test_now = 1000000 * story.interval;
    g_ptr_array_add(truth, NULL);
    for (uint64_t i = 0; i < kills; i++)
        newest = check_file(path, run_and_kill(directory, config, newest, random), truth);
    print_message("%u kills, %u images\n", (unsigned)kills, (unsigned)newest);
    assert_in_range(ask_database(path, "SELECT count(*) FROM image"), EVERY_SWEEP, newest - 1);
    assert_no_orphans(path);
    config_unref(config);
    remove_directory(directory);
}

RUN_TESTS(CASE(a_kill_loses_at_most_the_image_being_written))
