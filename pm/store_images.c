/* Images in the file: adding, loading and dropping them. */
#include "base/shared.h"
#include "pm/flows.h"
#include "pm/store_private.h"

/* The columns of the table `image`. */
enum {
    AT_WALL_TIME = 1,
    AT_STARTED = 4,
    AT_FINISHED,
    AT_READING_SPAN,
    AT_INTERVAL,
    AT_REQUESTS,
    AT_PORT_SPAN,
    AT_NODE_SPAN,
    AT_MANAGERS,
    AT_CHANGES,
    AT_CENSUS,
    AT_BOOT = AT_CENSUS + 8,
    AT_SUBNET,
    AT_FLOWS,
};

/* It borrows the banks. `image` may be NULL. */
static struct layers banks_of(const struct image *image)
{
    struct layers layers = {0};

    if (image != NULL)
        memcpy(layers.of, image->banks, sizeof image->banks);
    return layers;
}

static struct layers next_layers(const struct store *store, const struct image *image)
{
    struct layers layers = banks_of(image);

    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        layers.of[layer] = table_ref(layer < LAYER_PORTS ? layers.of[layer] : store->written.of[layer]);
    if (image->topology != store->topology)
        layers_put_topology(&layers, image->topology);
    return layers;
}

/* Takes over `layers`. */
static void note_written(struct store *store, const struct image *image, const struct layers *layers)
{
    layers_clear(&store->written);
    store->written = *layers;
    topology_unref(store->topology);
    store->topology = topology_ref(image->topology);
}

void store_resume(struct store *store, const struct image *newest, const struct baselines *baselines)
{
    store->baselines = baselines_ref(baselines);
    if (newest == NULL)
        return;
    const struct layers banks = banks_of(newest);
    const struct layers layers = pieces_read(store, SPACE_IMAGES, newest->number, &banks);

    /* It was read a moment ago. If that fails now, so does the next write, which will say why. */
    store_outcome(store, NULL);
    note_written(store, newest, &layers);
}

static void insert_image(struct store *store, const struct image *image, struct kept_image *kept)
{
    const struct topology *topology = image->topology;
    const struct census *census = &image->census;
    const usec_t shift = store->timeline.shift;
    g_autofree uint64_t *residues = g_new(uint64_t, (size_t)FLOW_COLUMNS * topology->port_span + 1);
    g_autoptr(sqlite3_stmt) insert =
        store_prepare(store, "INSERT INTO image VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");

    flows_reduce(image, residues);
    const GByteArray *flows = packer_pack(store->packer, residues, FLOW_COLUMNS, topology->port_span);

    kept->bytes += flows->len;
    BIND(insert, (int64_t)image->number, image->wall_time, kept->age_time, (int64_t)kept->bytes,
         image->started + shift, image->finished + shift, image->reading_span, image->interval,
         image->requests, topology->port_span, topology->node_span, topology->manager_count,
         (int64_t)topology->changes, census->switch_ports, census->adapter_ports, census->silent_ports,
         census->skipped_ports, census->cleared_ports, census->silent_nodes, census->skipped_nodes, shift);
    sqlite3_bind_text(insert, AT_BOOT + 1, store->clock->boot(), -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, AT_SUBNET + 1, topology->subnet, -1, SQLITE_STATIC);
    sqlite3_bind_blob(insert, AT_FLOWS + 1, flows->data, (int)flows->len, SQLITE_STATIC);
    store_step(store, insert);
}

bool store_add(struct store *store, const struct image *image, struct kept_image *added, GError **error)
{
    struct layers layers = next_layers(store, image);

    *added =
        (struct kept_image){.number = image->number,
                            .wall_time = image->wall_time,
                            .age_time = image->started + store->timeline.shift - store->timeline.skipped};
    store_run(store, "BEGIN IMMEDIATE");
    added->bytes = pieces_write(store, SPACE_IMAGES, image->number, &store->written, &layers);
    insert_image(store, image, added);
    if (!store_outcome(store, error)) {
        layers_clear(&layers);
        return false;
    }
    note_written(store, image, &layers);
    return true;
}

bool store_list(struct store *store, GArray *images, GError **error)
{
    {
        g_autoptr(sqlite3_stmt) row = store_prepare(
            store,
            "SELECT number, wall_time, age_time, bytes FROM image INDEXED BY image_list ORDER BY number");

        while (store_step(store, row)) {
            const struct kept_image image = {.number = (uint64_t)sqlite3_column_int64(row, 0),
                                             .wall_time = sqlite3_column_int64(row, 1),
                                             .age_time = sqlite3_column_int64(row, 2),
                                             .bytes = (uint64_t)sqlite3_column_int64(row, 3)};

            g_array_append_val(images, image);
        }
    }
    return store_outcome(store, error);
}

static uint32_t count_at(sqlite3_stmt *row, int column)
{
    return (uint32_t)sqlite3_column_int64(row, column);
}

static void read_facts(const struct store *store, sqlite3_stmt *row, struct image *image)
{
    image->wall_time = sqlite3_column_int64(row, AT_WALL_TIME);
    image->started = sqlite3_column_int64(row, AT_STARTED) - store->timeline.shift;
    image->finished = sqlite3_column_int64(row, AT_FINISHED) - store->timeline.shift;
    image->reading_span = sqlite3_column_int64(row, AT_READING_SPAN);
    image->interval = sqlite3_column_int64(row, AT_INTERVAL);
    image->requests = count_at(row, AT_REQUESTS);
    image->census = (struct census){count_at(row, AT_CENSUS),     count_at(row, AT_CENSUS + 1),
                                    count_at(row, AT_CENSUS + 2), count_at(row, AT_CENSUS + 3),
                                    count_at(row, AT_CENSUS + 4), count_at(row, AT_CENSUS + 5),
                                    count_at(row, AT_CENSUS + 6)};
}

static bool read_topology(sqlite3_stmt *row, const struct layers *layers, struct image *image)
{
    const char *subnet = (const char *)sqlite3_column_text(row, AT_SUBNET);

    if (subnet == NULL || count_at(row, AT_PORT_SPAN) > ID_LIMIT || count_at(row, AT_NODE_SPAN) > ID_LIMIT ||
        count_at(row, AT_MANAGERS) > ID_LIMIT)
        return false;
    struct topology *topology =
        topology_new(subnet, count_at(row, AT_PORT_SPAN), count_at(row, AT_NODE_SPAN));

    image->topology = topology;
    topology->manager_count = count_at(row, AT_MANAGERS);
    topology->changes = (uint64_t)sqlite3_column_int64(row, AT_CHANGES);
    return layers_get_topology(layers, topology);
}

static bool read_flows(struct store *store, sqlite3_stmt *row, struct image *image)
{
    const uint32_t span = image->topology->port_span;
    g_autofree uint64_t *residues = g_new(uint64_t, (size_t)FLOW_COLUMNS * span + 1);
    const void *bytes = sqlite3_column_blob(row, AT_FLOWS);

    if (!packer_unpack(store->packer, bytes, (size_t)sqlite3_column_bytes(row, AT_FLOWS), residues,
                       FLOW_COLUMNS, span))
        return false;
    if (image->banks[BANK_MAIN] == NULL)
        image->banks[BANK_MAIN] = table_fork(NULL, COLUMN_COUNT);
    flows_restore(image, unconst(image->banks[BANK_MAIN]), residues);
    return true;
}

static void read_image(struct store *store, struct image *image, const struct image *similar)
{
    g_autoptr(sqlite3_stmt) row = store_prepare(store, "SELECT * FROM image WHERE number = ?");
    const struct layers similar_banks = banks_of(similar);

    BIND(row, (int64_t)image->number);
    if (!store_step(store, row)) {
        store_damaged(store, "an image is missing");
        return;
    }
    struct layers layers = pieces_read(store, SPACE_IMAGES, image->number, &similar_banks);

    for (enum bank bank = 0; bank < BANK_COUNT; bank++)
        image->banks[bank] = g_steal_pointer(&layers.of[bank]);
    read_facts(store, row, image);
    if (!read_topology(row, &layers, image) || !read_flows(store, row, image))
        store_damaged(store, "an image is unreadable");
    layers_clear(&layers);
}

const struct image *store_load(struct store *store, uint64_t number, const struct image *similar,
                               GError **error)
{
    struct image *image = image_draft(NULL);

    image->number = number;
    store_run(store, "BEGIN");
    read_image(store, image, similar);
    if (store_outcome(store, error))
        return image;
    image_unref(image);
    return NULL;
}

/* Drops all that lies strictly between two images that stay. */
static void drop_between(struct store *store, uint64_t before, uint64_t after)
{
    g_autoptr(sqlite3_stmt) images =
        store_prepare(store, "DELETE FROM image WHERE number > ? AND number < ?");
    g_autoptr(sqlite3_stmt) pieces = store_prepare(
        store, "DELETE FROM piece WHERE space = ?1 AND until > ?2 AND until < ?3 AND since > ?2");

    BIND(images, (int64_t)before, (int64_t)after);
    BIND(pieces, SPACE_IMAGES, (int64_t)before, (int64_t)after);
    store_step(store, images);
    store_step(store, pieces);
}

bool store_drop(struct store *store, const GArray *images, GError **error)
{
    uint64_t before = 0;
    bool gap = false;

    store_run(store, "BEGIN IMMEDIATE");
    for (guint i = 0; i < images->len; i++) {
        const struct kept_image *image = &g_array_index(images, struct kept_image, i);

        if (!image->doomed && gap)
            drop_between(store, before, image->number);
        before = image->doomed ? before : image->number;
        gap = image->doomed;
    }
    return store_outcome(store, error);
}

/* Free pages and the log are reused, so they go back to the file system only when the limit says so. */
bool store_shrink(struct store *store, uint64_t limit, GError **error)
{
    const uint64_t bytes =
        (uint64_t)(store_number(store, "PRAGMA page_count") * store_number(store, "PRAGMA page_size"));

    if (bytes > limit)
        store_run(store, "PRAGMA incremental_vacuum");
    if (bytes > limit / 2)
        store_run(store, "PRAGMA wal_checkpoint(TRUNCATE)");
    return store_outcome(store, error);
}
