/* What users have made, in the file: clears, holds and queries. */
#include "base/shared.h"
#include "pm/store_private.h"

static void clear_baselines(void *object)
{
    const struct baselines *baselines = object;

    for (enum bank bank = 0; bank < BANK_COUNT; bank++)
        table_unref(baselines->banks[bank]);
}

DEFINE_SHARED(baselines, clear_baselines)

static void clear_holding(void *object)
{
    struct stored_holding *holding = object;

    baselines_unref(holding->baselines);
    g_free(holding->query);
}

struct user_state *user_state_new(const struct baselines *baselines)
{
    struct user_state *state = g_new(struct user_state, 1);

    state->holdings = g_array_new(FALSE, FALSE, sizeof(struct stored_holding));
    state->baselines = baselines_ref(baselines);
    g_array_set_clear_func(state->holdings, clear_holding);
    return state;
}

void user_state_free(struct user_state *state)
{
    if (state == NULL)
        return;
    g_array_unref(state->holdings);
    baselines_unref(state->baselines);
    g_free(state);
}

static int64_t version_of(const struct baselines *baselines)
{
    return baselines != NULL ? (int64_t)baselines->version : 0;
}

/* It borrows the banks. */
static struct layers layers_of(const struct baselines *baselines)
{
    struct layers layers = {0};

    if (baselines != NULL)
        memcpy(layers.of, baselines->banks, sizeof baselines->banks);
    return layers;
}

/* The oldest of the state's clears that is newer than `written`, or NULL. */
static const struct baselines *next_unwritten(const struct user_state *state, const struct baselines *written)
{
    const struct baselines *next = state->baselines;

    for (guint i = 0; i < state->holdings->len; i++) {
        const struct baselines *held = g_array_index(state->holdings, struct stored_holding, i).baselines;

        if (version_of(held) > version_of(written) && version_of(held) < version_of(next))
            next = held;
    }
    return version_of(next) > version_of(written) ? next : NULL;
}

static void write_clears(struct store *store, const struct user_state *state)
{
    g_autoptr(sqlite3_stmt) update = store_prepare(store, "UPDATE clears SET version = ?");
    const struct baselines *written = store->baselines;

    for (const struct baselines *next; (next = next_unwritten(state, written)) != NULL; written = next) {
        const struct layers old = layers_of(written);
        const struct layers new = layers_of(next);

        pieces_write(store, SPACE_CLEARS, next->version, &old, &new);
    }
    BIND(update, version_of(state->baselines));
    store_step(store, update);
}

static void write_holdings(struct store *store, const GArray *holdings)
{
    g_autoptr(sqlite3_stmt) insert = store_prepare(store, "INSERT INTO holding VALUES (?, ?, ?, ?, ?, ?, ?)");

    store_run(store, "DELETE FROM holding");
    for (guint i = 0; i < holdings->len; i++) {
        const struct stored_holding *holding = &g_array_index(holdings, struct stored_holding, i);

        BIND(insert, holding->owner, (int64_t)holding->from, (int64_t)holding->to,
             holding->expires + store->timeline.shift, version_of(holding->baselines));
        sqlite3_bind_text(insert, 6, holding->name, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 7, holding->query, -1, SQLITE_STATIC);
        store_step(store, insert);
    }
}

bool store_save_users(struct store *store, const struct user_state *state, GError **error)
{
    store_run(store, "BEGIN IMMEDIATE");
    write_clears(store, state);
    write_holdings(store, state->holdings);
    store_run(store, "DELETE FROM piece WHERE space = 1 AND until < (SELECT version FROM clears)"
                     " AND NOT EXISTS (SELECT 1 FROM holding WHERE clears BETWEEN since AND until)");
    if (!store_outcome(store, error))
        return false;
    baselines_unref(store->baselines);
    store->baselines = baselines_ref(state->baselines);
    return true;
}

static const struct baselines *read_clears(struct store *store, int64_t version,
                                           const struct baselines *similar)
{
    if (version <= 0 || version == version_of(similar))
        return version <= 0 ? NULL : baselines_ref(similar);
    const struct layers similar_layers = layers_of(similar);
    struct layers layers = pieces_read(store, SPACE_CLEARS, (uint64_t)version, &similar_layers);
    struct baselines *baselines = g_atomic_rc_box_new0(struct baselines);

    baselines->version = (uint64_t)version;
    for (enum bank bank = 0; bank < BANK_COUNT; bank++)
        baselines->banks[bank] = g_steal_pointer(&layers.of[bank]);
    layers_clear(&layers);
    return baselines;
}

static void read_holdings(struct store *store, struct user_state *state)
{
    g_autoptr(sqlite3_stmt) row =
        store_prepare(store, "SELECT * FROM holding WHERE name IS NOT NULL ORDER BY rowid");

    while (store_step(store, row)) {
        struct stored_holding holding = {
            .owner = (uid_t)sqlite3_column_int64(row, 0),
            .from = (uint64_t)sqlite3_column_int64(row, 1),
            .to = (uint64_t)sqlite3_column_int64(row, 2),
            .expires = sqlite3_column_int64(row, 3) - store->timeline.shift,
            .baselines = read_clears(store, sqlite3_column_int64(row, 4), state->baselines),
            .query = g_strdup((const char *)sqlite3_column_text(row, 6)),
        };

        g_strlcpy(holding.name, (const char *)sqlite3_column_text(row, 5), sizeof holding.name);
        g_array_append_val(state->holdings, holding);
    }
}

struct user_state *store_load_users(struct store *store, GError **error)
{
    struct user_state *state = user_state_new(NULL);

    store_run(store, "BEGIN");
    state->baselines = read_clears(store, store_number(store, "SELECT version FROM clears"), NULL);
    read_holdings(store, state);
    if (store_outcome(store, error))
        return state;
    user_state_free(state);
    return NULL;
}
