#include "pm/history.h"

#include "base/shared.h"

/* When the disk falls further behind, images are skipped. That costs resolution, and no count. */
#define MAX_WAITING 8

struct history {
    const struct clock *clock;
    char *path;
    GThreadPool *writer; /* one thread; NULL until restored, and when the file must be left alone */

    /* The writer's. */
    struct store *store;
    bool given_up;

    GMutex reader_lock;
    struct store *reader;

    GRecMutex lock; /* for all below */
    struct history_settings settings;
    guint in_ring; /* how many of the newest images are also in memory */
    struct timeline timeline;
    GArray *kept;
    GHashTable *held, *held_in_file; /* image numbers */
    GQueue waiting;                  /* images, the oldest first */
    struct user_state *unsaved;
    bool woken; /* a task for the writer is queued */
    struct history_status status;
};

#define LOCKED(history) g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&(history)->lock)

static void set_state(struct history *history, const char *state)
{
    LOCKED(history);
    const bool was_fine =
        g_str_has_prefix(history->status.state, "starting") || strcmp(history->status.state, "ok") == 0;

    /* Once for each spell of trouble, though its wording may change from sweep to sweep. */
    if (was_fine != (strcmp(state, "ok") == 0))
        g_warning("history: %s", state);
    g_strlcpy(history->status.state, state, sizeof history->status.state);
}

struct history *history_new(const struct clock *clock, const char *directory, const struct config *config)
{
    struct history *history = g_new0(struct history, 1);

    history->clock = clock;
    if (directory != NULL && config->history.enabled)
        history->path = g_build_filename(directory, "history.db", NULL);
    history->kept = g_array_new(FALSE, FALSE, sizeof(struct kept_image));
    history->held = g_hash_table_new(NULL, NULL);
    history->held_in_file = g_hash_table_new(NULL, NULL);
    g_strlcpy(history->status.state, history->path != NULL ? "starting" : "off",
              sizeof history->status.state);
    g_mutex_init(&history->reader_lock);
    g_rec_mutex_init(&history->lock);
    history_configure(history, config);
    return history;
}

static void release_image(void *image)
{
    image_unref(image);
}

void history_free(struct history *history)
{
    if (history->writer != NULL)
        g_thread_pool_free(history->writer, FALSE, TRUE);
    store_close(history->reader);
    store_close(history->store);
    g_queue_clear_full(&history->waiting, release_image);
    user_state_free(history->unsaved);
    g_hash_table_unref(history->held);
    g_hash_table_unref(history->held_in_file);
    g_array_unref(history->kept);
    g_rec_mutex_clear(&history->lock);
    g_mutex_clear(&history->reader_lock);
    g_free(history->path);
    g_free(history);
}

void history_configure(struct history *history, const struct config *config)
{
    LOCKED(history);

    history->settings = config->history;
    history->in_ring = config->total_images + 1;
}

static bool is_held(const struct history *history, uint64_t number)
{
    return g_hash_table_contains(history->held, GSIZE_TO_POINTER(number));
}

static void list_held(GHashTable *numbers, const struct user_state *state)
{
    g_hash_table_remove_all(numbers);
    for (guint i = 0; i < state->holdings->len; i++) {
        const struct stored_holding *holding = &g_array_index(state->holdings, struct stored_holding, i);

        g_hash_table_add(numbers, GSIZE_TO_POINTER(holding->from));
        g_hash_table_add(numbers, GSIZE_TO_POINTER(holding->to));
    }
}

static struct kept_image *kept_at(const struct history *history, guint index)
{
    return &g_array_index(history->kept, struct kept_image, index);
}

static void update_status(struct history *history)
{
    const uint64_t bytes = store_used_bytes(history->store);
    LOCKED(history);
    struct history_status *status = &history->status;

    status->bytes = bytes;
    status->images = history->kept->len;
    status->longest_gap = 0;
    if (history->kept->len == 0)
        return;
    status->oldest_number = kept_at(history, 0)->number;
    status->oldest_time = kept_at(history, 0)->wall_time;
    status->newest_time = kept_at(history, history->kept->len - 1)->wall_time;
    for (guint i = 1; i < history->kept->len; i++)
        status->longest_gap =
            MAX(status->longest_gap, kept_at(history, i)->age_time - kept_at(history, i - 1)->age_time);
}

static bool list_kept(struct history *history, GError **error)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct kept_image));

    if (!store_list(history->store, kept, error))
        return false;
    LOCKED(history);

    g_array_append_vals(g_array_set_size(history->kept, 0), kept->data, kept->len);
    return true;
}

static bool open_store(struct history *history, GError **error)
{
    struct timeline timeline;

    history->store = store_open(history->path, true, error);
    if (history->store != NULL && store_find_timeline(history->store, history->clock, &timeline, error) &&
        list_kept(history, error)) {
        LOCKED(history);

        history->timeline = timeline;
        return true;
    }
    store_close(g_steal_pointer(&history->store));
    return false;
}

/* A hold can yet name any image in memory, and needs it after a restart. Those count too, up to `room`. */
static void mark_held(struct history *history, uint64_t room)
{
    uint64_t bytes = 0;

    for (guint age = 0; age < history->kept->len; age++) {
        struct kept_image *image = kept_at(history, history->kept->len - 1 - age);
        const uint64_t sweeps_ago = kept_at(history, history->kept->len - 1)->number - image->number;

        bytes += image->bytes;
        image->held = (sweeps_ago < history->in_ring && bytes <= room) || is_held(history, image->number) ||
                      g_hash_table_contains(history->held_in_file, GSIZE_TO_POINTER(image->number));
    }
}

/* Returns all images with the doomed ones marked, or NULL if there are none. They leave the list at once. */
static GArray *choose_doomed(struct history *history, uint64_t used)
{
    LOCKED(history);
    const guint count = history->kept->len;
    const uint64_t limit = (uint64_t)history->settings.max_mebibytes << 20;
    /* The next image needs room in the file and in its write-ahead log. */
    const uint64_t needed = used + (count > 0 ? 2 * kept_at(history, count - 1)->bytes : 0) + STORE_LOG_BYTES;
    guint survivors = 0;

    mark_held(history, limit / 4);
    thinning_choose(kept_at(history, 0), count, &history->settings, needed > limit ? needed - limit : 0);
    g_autoptr(GArray) marked = g_array_copy(history->kept);

    for (guint i = 0; i < count; i++)
        if (!kept_at(history, i)->doomed)
            *kept_at(history, survivors++) = *kept_at(history, i);
    g_array_set_size(history->kept, survivors);
    return survivors < count ? g_steal_pointer(&marked) : NULL;
}

static uint64_t size_limit(struct history *history)
{
    LOCKED(history);

    return (uint64_t)history->settings.max_mebibytes << 20;
}

/* An image's size is a guess, since later ones may share its pieces. So this goes on until enough is free. */
static bool thin(struct history *history, GError **error)
{
    for (GArray *marked; (marked = choose_doomed(history, store_used_bytes(history->store))) != NULL;) {
        const bool dropped = store_drop(history->store, marked, error);

        g_array_unref(marked);
        if (!dropped) {
            list_kept(history, NULL);
            return false;
        }
    }
    return store_shrink(history->store, size_limit(history) - STORE_LOG_BYTES, error);
}

static bool check_limit(struct history *history, GError **error)
{
    return store_used_bytes(history->store) <= size_limit(history) ||
           fail(error, ERROR_FULL,
                "over the limit: the newest and the held images alone take more than MaxDiskSpace");
}

/* The reader shares the log's index with the writer, and would keep that read-only. */
static bool reopen(struct history *history, GError **error)
{
    g_autoptr(GMutexLocker) reading = g_mutex_locker_new(&history->reader_lock);

    store_close(g_steal_pointer(&history->reader));
    return store_reopen(history->store, error);
}

/* After a failed start only an empty file will do, because this run's totals do not continue any other. */
static bool make_ready(struct history *history, GError **error)
{
    if (history->store == NULL) {
        if (!open_store(history, error))
            return false;
        if (history->kept->len > 0)
            return fail(error, ERROR_INVALID,
                        "not continued: %s could not be read at start; restart the agent", history->path);
    }
    return (!store_was_refused(history->store) || reopen(history, error)) &&
           store_check(history->store, error);
}

static bool write_image(struct history *history, const struct image *image, GError **error)
{
    struct kept_image added;

    if (!store_add(history->store, image, &added, error))
        return false;
    LOCKED(history);

    g_array_append_val(history->kept, added);
    history->status.written++;
    return true;
}

/* Images go before their holds, so that a stored hold never lacks them. */
static struct user_state *take_unsaved(struct history *history)
{
    LOCKED(history);

    for (const GList *link = history->waiting.head; link != NULL; link = link->next)
        if (is_held(history, ((const struct image *)link->data)->number))
            return NULL;
    return g_steal_pointer(&history->unsaved);
}

static bool write_users(struct history *history, GError **error)
{
    struct user_state *state = take_unsaved(history);

    if (state == NULL)
        return true;
    const bool saved = store_save_users(history->store, state, error);
    LOCKED(history);

    if (saved)
        list_held(history->held_in_file, state);
    else if (history->unsaved == NULL)
        history->unsaved = g_steal_pointer(&state);
    user_state_free(state);
    return saved;
}

static const struct image *next_waiting(struct history *history)
{
    LOCKED(history);

    return g_queue_pop_head(&history->waiting);
}

static bool write_waiting(struct history *history, GError **error)
{
    for (const struct image *image; (image = next_waiting(history)) != NULL;) {
        const bool written = write_image(history, image, error);

        image_unref(image);
        if (!written) {
            LOCKED(history);

            history->status.skipped++;
            return false;
        }
        if (!write_users(history, error) || !thin(history, error))
            return false;
    }
    return write_users(history, error);
}

static void stop_reading(struct history *history)
{
    LOCKED(history);

    g_array_set_size(history->kept, 0);
    history->status.images = 0;
}

static void note_outcome(struct history *history, const GError *error)
{
    set_state(history, error != NULL ? error->message : "ok");
    history->given_up = error != NULL && error->code == ERROR_INVALID;
    if (history->given_up)
        stop_reading(history);
    else if (history->store != NULL)
        update_status(history);
}

/* Returns whether images are waiting. */
static bool begin_task(struct history *history)
{
    LOCKED(history);

    history->woken = false;
    if (history->given_up)
        g_queue_clear_full(&history->waiting, release_image);
    return history->waiting.length > 0;
}

/* A task is this history, to write what waits, or a queue to tell when that is done. */
static void work(void *task, void *context)
{
    struct history *history = context;
    g_autoptr(GError) error = NULL;

    if (task != history) {
        g_async_queue_push(task, history);
        return;
    }
    const bool has_images = begin_task(history);

    if (history->given_up)
        return;
    if (make_ready(history, &error) && write_waiting(history, &error) && has_images)
        check_limit(history, &error);
    /* Only an image shows that a fault is over. */
    if (error != NULL || has_images)
        note_outcome(history, error);
    else
        update_status(history);
}

static bool load_latest(struct history *history, const struct image **newest, struct user_state **users,
                        GError **error)
{
    if (history->kept->len > 0) {
        *newest = store_load(history->store, kept_at(history, history->kept->len - 1)->number, NULL, error);
        if (*newest == NULL)
            return false;
    }
    *users = store_load_users(history->store, error);
    if (*users == NULL) {
        image_unref(g_steal_pointer(newest));
        return false;
    }
    store_resume(history->store, *newest, (*users)->baselines);
    return true;
}

void history_restore(struct history *history, const struct image **newest, struct user_state **users)
{
    g_autoptr(GError) error = NULL;

    *newest = NULL;
    *users = NULL;
    if (history->path == NULL)
        return;
    if (open_store(history, &error) && !load_latest(history, newest, users, &error)) {
        store_close(g_steal_pointer(&history->store));
        stop_reading(history);
    }
    note_outcome(history, error);
    LOCKED(history);

    history->writer = g_thread_pool_new(work, history, 1, TRUE, NULL);
}

static void wake_writer(struct history *history)
{
    if (!history->woken)
        g_thread_pool_push(history->writer, history, NULL);
    history->woken = true;
}

void history_add(struct history *history, const struct image *image)
{
    LOCKED(history);

    if (history->writer == NULL)
        return;
    for (GList *link = history->waiting.head; link != NULL && history->waiting.length >= MAX_WAITING;
         link = link->next)
        if (!is_held(history, ((const struct image *)link->data)->number)) {
            image_unref(link->data);
            g_queue_delete_link(&history->waiting, link);
            history->status.skipped++;
            break;
        }
    g_queue_push_tail(&history->waiting, unconst(image_ref(image)));
    wake_writer(history);
}

void history_save_users(struct history *history, struct user_state *state)
{
    LOCKED(history);

    list_held(history->held, state);
    user_state_free(history->unsaved);
    history->unsaved = state;
    if (history->writer != NULL)
        wake_writer(history);
}

void history_flush(struct history *history)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();

    if (history->writer == NULL)
        return;
    g_thread_pool_push(history->writer, done, NULL);
    g_async_queue_pop(done);
}

const GArray *history_lock(struct history *history)
{
    g_rec_mutex_lock(&history->lock);
    return history->kept;
}

void history_unlock(struct history *history)
{
    g_rec_mutex_unlock(&history->lock);
}

const struct image *history_load(struct history *history, uint64_t number, const struct image *similar,
                                 GError **error)
{
    g_autoptr(GMutexLocker) reading = g_mutex_locker_new(&history->reader_lock);

    if (history->reader == NULL)
        history->reader = store_open(history->path, false, error);
    if (history->reader == NULL)
        return NULL;
    g_rec_mutex_lock(&history->lock);
    store_use_timeline(history->reader, history->clock, history->timeline);
    g_rec_mutex_unlock(&history->lock);
    return store_load(history->reader, number, similar, error);
}

struct history_status history_status(struct history *history)
{
    LOCKED(history);

    return history->status;
}
