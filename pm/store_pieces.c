/* Tables in the file. A chunk is written when it changes, and marked with the versions that it holds for. */
#include "pm/flows.h"
#include "pm/store_private.h"

#define STILL_OPEN INT64_MAX
#define ROW_OVERHEAD 64 /* about what a row and its index entries take */

struct place_in_file {
    enum space space;
    uint32_t layer, column, chunk_row;
};

/* Times are stored on the file's own timeline. 0 stays 0, for "never". */
static void shift_times(struct place_in_file place, uint64_t *cells, usec_t shift)
{
    if (place.space != SPACE_IMAGES || place.layer >= BANK_COUNT ||
        (place.column != COLUMN_TIME && place.column != COLUMN_FIRST_TIME))
        return;
    for (size_t i = 0; i < CHUNK_ROWS; i++)
        cells[i] += cells[i] != 0 ? (uint64_t)shift : 0;
}

struct writer {
    struct store *store;
    sqlite3_stmt *close, *insert;
    int64_t version;
    uint64_t bytes;
};

static void write_piece(struct writer *writer, struct place_in_file place, const uint64_t *old,
                        const uint64_t *new)
{
    uint64_t cells[CHUNK_ROWS];

    if (old == new || (old != NULL && new != NULL &&memcmp(old, new, sizeof cells) == 0))
        return;
    if (old != NULL) {
        BIND(writer->close, place.space, place.layer, place.column, place.chunk_row, STILL_OPEN,
             writer->version - 1);
        store_step(writer->store, writer->close);
    }
    if (new == NULL)
        return;
    memcpy(cells, new, sizeof cells);
    shift_times(place, cells, writer->store->timeline.shift);
    const GByteArray *packed = packer_pack(writer->store->packer, cells, 1, CHUNK_ROWS);

    BIND(writer->insert, place.space, place.layer, place.column, place.chunk_row, writer->version,
         STILL_OPEN);
    sqlite3_bind_blob(writer->insert, 7, packed->data, (int)packed->len, SQLITE_STATIC);
    store_step(writer->store, writer->insert);
    writer->bytes += packed->len + ROW_OVERHEAD;
}

static void write_layer(struct writer *writer, struct place_in_file place, const struct table *old,
                        const struct table *new)
{
    const uint32_t chunk_rows = MAX(old != NULL ? old->chunk_rows : 0, new != NULL ? new->chunk_rows : 0);
    const bool is_main = place.space == SPACE_IMAGES && place.layer == BANK_MAIN;

    for (place.column = 0; place.column < (new != NULL ? new : old)->columns; place.column++)
        for (place.chunk_row = 0; place.chunk_row < chunk_rows && !(is_main && flows_have(place.column));
             place.chunk_row++)
            write_piece(writer, place, table_cells(old, place.column, place.chunk_row),
                        table_cells(new, place.column, place.chunk_row));
}

uint64_t pieces_write(struct store *store, enum space space, uint64_t version, const struct layers *old,
                      const struct layers *new)
{
    g_autoptr(sqlite3_stmt) close =
        store_prepare(store, "UPDATE piece SET until = ?6 WHERE space = ?1 AND layer = ?2 AND col = ?3 AND "
                             "chunk = ?4 AND until = ?5");
    g_autoptr(sqlite3_stmt) insert = store_prepare(store, "INSERT INTO piece VALUES (?, ?, ?, ?, ?, ?, ?)");
    struct writer writer = {store, close, insert, (int64_t)version, 0};

    for (uint32_t layer = 0; layer < LAYER_COUNT; layer++)
        if (old->of[layer] != new->of[layer])
            write_layer(&writer, (struct place_in_file){.space = space, .layer = layer}, old->of[layer],
                        new->of[layer]);
    return writer.bytes;
}

static void read_piece(struct store *store, sqlite3_stmt *row, enum space space, struct table **tables,
                       const struct layers *similar)
{
    const struct place_in_file place = {space, (uint32_t)sqlite3_column_int(row, 0),
                                        (uint32_t)sqlite3_column_int(row, 1),
                                        (uint32_t)sqlite3_column_int(row, 2)};
    const uint32_t columns =
        space == SPACE_CLEARS && place.layer < BANK_COUNT ? COUNTER_COUNT : layer_columns(place.layer);
    const void *bytes = sqlite3_column_blob(row, 3);
    uint64_t cells[CHUNK_ROWS];

    if (place.column >= columns || place.chunk_row >= ID_LIMIT / CHUNK_ROWS ||
        !packer_unpack(store->packer, bytes, (size_t)sqlite3_column_bytes(row, 3), cells, 1, CHUNK_ROWS)) {
        store_damaged(store, "a piece of a column is unreadable");
        return;
    }
    shift_times(place, cells, -store->timeline.shift);
    if (tables[place.layer] == NULL)
        tables[place.layer] = table_fork(NULL, columns);
    table_put_cells(tables[place.layer], place.column, place.chunk_row, cells, similar->of[place.layer]);
}

struct layers pieces_read(struct store *store, enum space space, uint64_t version,
                          const struct layers *similar)
{
    g_autoptr(sqlite3_stmt) row =
        store_prepare(store, "SELECT layer, col, chunk, cells FROM piece INDEXED BY piece_by_version"
                             " WHERE space = ?1 AND until >= ?2 AND since <= ?2");
    struct table *tables[LAYER_COUNT] = {NULL};
    struct layers layers;

    BIND(row, space, (int64_t)version);
    while (store_step(store, row))
        read_piece(store, row, space, tables, similar);
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        layers.of[layer] = tables[layer];
    return layers;
}
