/* Random images come back from the file as they went in, whatever else is dropped. */
#include "pm/store_private.h"
#include "qa/unit/support/story.h"
#include "qa/unit/support/unit.h"

#define IMAGES 20

static struct store *open_resumed(const char *path, const struct image *newest)
{
    struct store *store = store_open(path, true, NULL);
    struct timeline timeline;

    assert_non_null(store);
    assert_true(store_find_timeline(store, &test_clock, &timeline, NULL));
    store_resume(store, newest, NULL);
    return store;
}

static void assert_all_read_back(struct store *store, const GArray *kept, const struct image *const *images)
{
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(struct kept_image));

    assert_true(store_list(store, listed, NULL));
    assert_int_equal(listed->len, kept->len);
    for (guint i = 0; i < kept->len; i++) {
        const uint64_t number = g_array_index(kept, struct kept_image, i).number;
        const struct image *loaded = store_load(store, number, i % 2 ? images[IMAGES] : NULL, NULL);

        assert_int_equal(g_array_index(listed, struct kept_image, i).number, number);
        assert_same_image(loaded, images[number], 0);
        image_unref(loaded);
    }
}

static void drop_some(struct store *store, GArray *kept, GRand *random)
{
    for (guint i = 0; i + 1 < kept->len; i++)
        g_array_index(kept, struct kept_image, i).doomed = g_rand_boolean(random);
    assert_true(store_drop(store, kept, NULL));
    assert_true(store_shrink(store, 0, NULL));
    for (guint i = kept->len; i-- > 0;)
        if (g_array_index(kept, struct kept_image, i).doomed)
            g_array_remove_index(kept, i);
}

static void check_story(const struct story *story)
{
    g_autofree char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "history.db", NULL);
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct kept_image));
    g_autoptr(GRand) random = g_rand_new_with_seed(story->seed);
    const struct image *images[IMAGES + 1] = {NULL};
    struct store *store = open_resumed(path, NULL);

    test_now = (IMAGES + 1) * story->interval;
    for (size_t number = 1; number <= IMAGES; number++) {
        struct kept_image added;

        images[number] = story_next(story, images[number - 1]);
        if (number % 7 == 0) /* as when the disk falls behind */
            continue;
        assert_true(store_add(store, images[number], &added, NULL));
        g_array_append_val(kept, added);
        if (number == IMAGES / 2) {
            store_close(store);
            store = open_resumed(path, images[number]);
        }
    }
    assert_all_read_back(store, kept, images);
    while (kept->len > 1) {
        drop_some(store, kept, random);
        assert_all_read_back(store, kept, images);
        assert_no_orphans(path);
    }
    store_close(store);
    for (size_t number = 1; number <= IMAGES; number++)
        image_unref(images[number]);
    remove_directory(directory);
}

TEST(small_fabrics_read_back)
{
    for (uint32_t seed = 1; seed <= 5; seed++)
        check_story(&(struct story){seed, 10 * seed, USEC_PER_SEC});
}

TEST(a_fabric_that_outgrows_a_chunk_reads_back)
{
    check_story(&(struct story){6, CHUNK_ROWS - 10, USEC_PER_SEC});
}

/* SQLite answers at its page limit as it does on a full disk. */
TEST(an_image_that_does_not_fit_leaves_no_trace)
{
    g_autofree char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "history.db", NULL);
    g_autoptr(GError) error = NULL;
    struct store *store = open_resumed(path, NULL);
    const struct image *image = story_next(&(struct story){1, 500, USEC_PER_SEC}, NULL);
    struct kept_image added;

    store_run(store, "PRAGMA max_page_count = 12");
    assert_false(store_add(store, image, &added, &error));
    assert_contains(error->message, "disk full");
    assert_int_equal(ask_database(path, "SELECT count(*) FROM piece"), 0);
    store_run(store, "PRAGMA max_page_count = 100000");
    assert_true(store_add(store, image, &added, NULL));
    const struct image *loaded = store_load(store, 1, NULL, NULL);

    assert_same_image(loaded, image, 0);
    image_unref(loaded);
    image_unref(image);
    store_close(store);
    remove_directory(directory);
}

RUN_TESTS(CASE(an_image_that_does_not_fit_leaves_no_trace), CASE(small_fabrics_read_back),
          CASE(a_fabric_that_outgrows_a_chunk_reads_back))
