/* Opening the history's file, and running SQL on it. */
#include "pm/store_private.h"

#include <inttypes.h>
#include <sys/stat.h>

#define APPLICATION_ID 0x50464248 /* "PFBH" */
#define FORMAT_VERSION 1
#define BUSY_TIMEOUT_MS 5000
#define DAY (86400 * USEC_PER_SEC)

static const char schema[] =
    "CREATE TABLE image (number INTEGER PRIMARY KEY, wall_time INT, age_time INT, bytes INT, started INT,"
    " finished INT, reading_span INT, interval INT, requests INT, port_span INT, node_span INT, managers INT,"
    " changes INT, switch_ports INT, adapter_ports INT, silent_ports INT, skipped_ports INT, cleared_ports "
    "INT,"
    " silent_nodes INT, skipped_nodes INT, shift INT, boot TEXT, subnet TEXT, flows BLOB);"
    "CREATE INDEX image_list ON image (number, wall_time, age_time, bytes);"
    "CREATE TABLE piece (space INT, layer INT, col INT, chunk INT, since INT, until INT, cells BLOB);"
    "CREATE INDEX piece_by_version ON piece (space, until, since);"
    "CREATE UNIQUE INDEX piece_by_place ON piece (space, layer, col, chunk, until);"
    "CREATE TABLE holding (owner INT, from_image INT, to_image INT, expires INT, clears INT, name TEXT,"
    " query TEXT);"
    "CREATE TABLE clears (version INT);"
    "INSERT INTO clears VALUES (0);"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) "; PRAGMA user_version = " G_STRINGIFY(
        FORMAT_VERSION);

void store_damaged(struct store *store, const char *what)
{
    if (store->failure == NULL)
        fail(&store->failure, ERROR_INVALID, "damaged: %s: %s", store->path, what);
}

static bool check(struct store *store, int result)
{
    const int kind = result & 0xff;

    if (kind == SQLITE_OK || kind == SQLITE_ROW || kind == SQLITE_DONE || store->failure != NULL)
        return store->failure == NULL;
    store->refused = store->refused || kind == SQLITE_READONLY;
    /* Our own SQL fails plainly only where tables are missing, and breaks a constraint only on bad rows. */
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR || kind == SQLITE_CONSTRAINT)
        store_damaged(store, sqlite3_errmsg(store->db));
    else
        fail(&store->failure, ERROR_SYSTEM, "%s: %s: %s", kind == SQLITE_FULL ? "disk full" : "cannot use",
             store->path, sqlite3_errmsg(store->db));
    return false;
}

void store_run(struct store *store, const char *sql)
{
    if (store->failure == NULL)
        check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

sqlite3_stmt *store_prepare(struct store *store, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (store->failure == NULL)
        check(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL));
    return statement;
}

void store_bind(sqlite3_stmt *statement, size_t count, const int64_t *values)
{
    sqlite3_reset(statement);
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_int64(statement, (int)i + 1, values[i]);
}

bool store_step(struct store *store, sqlite3_stmt *statement)
{
    const int result = store->failure == NULL ? sqlite3_step(statement) : SQLITE_DONE;

    return check(store, result) && result == SQLITE_ROW;
}

int64_t store_number(struct store *store, const char *sql)
{
    g_autoptr(sqlite3_stmt) statement = store_prepare(store, sql);

    return store_step(store, statement) ? sqlite3_column_int64(statement, 0) : 0;
}

bool store_outcome(struct store *store, GError **error)
{
    if (sqlite3_get_autocommit(store->db) == 0)
        store_run(store, "COMMIT");
    if (store->failure == NULL)
        return true;
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&store->failure));
    return false;
}

/* SQLite takes such a file for an empty one. */
static bool has_one_byte(const char *path)
{
    struct stat facts;

    return stat(path, &facts) == 0 && facts.st_size == 1;
}

/* Returns whether the file is still empty. */
static bool check_format(struct store *store)
{
    const int64_t application = store_number(store, "PRAGMA application_id");
    const int64_t version = store_number(store, "PRAGMA user_version");
    const bool empty = application == 0 && version == 0 &&
                       store_number(store, "SELECT count(*) FROM sqlite_schema") == 0 &&
                       !has_one_byte(store->path);

    if (!empty && (application != APPLICATION_ID || version < 1))
        store_damaged(store, "it is no history of this agent");
    if (version > FORMAT_VERSION && store->failure == NULL)
        fail(&store->failure, ERROR_INVALID,
             "too new: %s has format %" PRId64 ", and this agent knows up to %d", store->path, version,
             FORMAT_VERSION);
    return empty;
}

/* With a write-ahead log a crash loses at most the transaction in progress, and reading never waits. */
static void prepare_for_writing(struct store *store, bool empty)
{
    if (empty)
        store_run(store, "PRAGMA auto_vacuum = INCREMENTAL");
    store_run(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
                     "PRAGMA wal_autocheckpoint = 32; PRAGMA journal_size_limit = 262144");
    if (empty) {
        store_run(store, "BEGIN");
        store_run(store, schema);
    }
}

static void connect_to_file(struct store *store, bool for_writing)
{
    const int mode = for_writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;

    if (!check(store, sqlite3_open_v2(store->path, &store->db, mode | SQLITE_OPEN_NOMUTEX, NULL)))
        return;
    /* Even closing would write to a file that turns out not to be ours to change. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !store->checked, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    const bool empty = check_format(store);

    /* In KiB. Only the indexes are read twice. */
    store_run(store, "PRAGMA cache_size = -512");

    if (for_writing)
        prepare_for_writing(store, empty);
}

struct store *store_open(const char *path, bool for_writing, GError **error)
{
    struct store *store = g_new0(struct store, 1);

    store->path = g_strdup(path);
    store->packer = packer_new();
    connect_to_file(store, for_writing);
    if (store_outcome(store, error))
        return store;
    store_close(store);
    return NULL;
}

bool store_was_refused(const struct store *store)
{
    return store->refused;
}

bool store_reopen(struct store *store, GError **error)
{
    sqlite3_close(g_steal_pointer(&store->db));
    connect_to_file(store, true);
    store->refused = store->failure != NULL;
    return store_outcome(store, error);
}

void store_close(struct store *store)
{
    if (store == NULL)
        return;
    sqlite3_close(store->db);
    packer_free(store->packer);
    layers_clear(&store->written);
    topology_unref(store->topology);
    baselines_unref(store->baselines);
    g_free(store->path);
    g_free(store);
}

bool store_check(struct store *store, GError **error)
{
    if (store->checked)
        return true;
    {
        g_autoptr(sqlite3_stmt) statement = store_prepare(store, "PRAGMA quick_check(1)");

        if (store_step(store, statement) &&
            g_strcmp0((const char *)sqlite3_column_text(statement, 0), "ok") != 0)
            store_damaged(store, "SQLite's check of it fails");
    }
    if (!store_outcome(store, error))
        return false;
    store->checked = true;
    /* It is ours, so a clean stop may leave it as one file. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return true;
}

/*
 * Within one boot the steady clock simply goes on. Across a reboot only the wall clock says how long
 * the agent was away. If it says less than the host has been up, it is wrong. Then a long pause is
 * assumed, because too short a one would make rates spike.
 */
static struct timeline continue_timeline(sqlite3_stmt *newest, const struct clock *clock)
{
    const usec_t started = sqlite3_column_int64(newest, 0);
    const usec_t finished = sqlite3_column_int64(newest, 1);
    const usec_t now = clock->steady();
    struct timeline timeline = {sqlite3_column_int64(newest, 2), started - sqlite3_column_int64(newest, 3)};

    if (g_strcmp0((const char *)sqlite3_column_text(newest, 5), clock->boot()) == 0 &&
        now + timeline.shift >= finished)
        return timeline;
    const usec_t by_wall = clock->wall() - sqlite3_column_int64(newest, 4);
    const usec_t at_least = finished - started + now;
    const usec_t away = by_wall > at_least ? by_wall : at_least + DAY;

    timeline.shift = started + away - now;
    /* A clock that came up years ahead must not age the whole history away. */
    timeline.skipped += away / DAY * DAY;
    return timeline;
}

bool store_find_timeline(struct store *store, const struct clock *clock, struct timeline *timeline,
                         GError **error)
{
    {
        g_autoptr(sqlite3_stmt) newest =
            store_prepare(store, "SELECT started, finished, shift, age_time, wall_time, boot FROM image "
                                 "ORDER BY number DESC LIMIT 1");

        /* Starting from Unix time makes thinning keep images near the full minute and hour. */
        *timeline = store_step(store, newest) ? continue_timeline(newest, clock)
                                              : (struct timeline){.shift = clock->wall() - clock->steady()};
    }
    store_use_timeline(store, clock, *timeline);
    return store_outcome(store, error);
}

void store_use_timeline(struct store *store, const struct clock *clock, struct timeline timeline)
{
    store->clock = clock;
    store->timeline = timeline;
}

uint64_t store_used_bytes(struct store *store)
{
    const int64_t pages =
        store_number(store, "PRAGMA page_count") - store_number(store, "PRAGMA freelist_count");
    const int64_t bytes = pages * store_number(store, "PRAGMA page_size");

    store_outcome(store, NULL);
    return (uint64_t)bytes;
}
