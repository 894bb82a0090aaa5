/*
 * Columns of 64-bit cells, indexed by port id, in chunks that tables share until one of them writes.
 * A cell that was never written is 0 and costs nothing.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHUNK_ROWS 1024
#define MAX_COLUMNS 256

struct chunk {
    atomic_uint holders;
    uint64_t cells[CHUNK_ROWS];
};

struct table {
    uint32_t columns, chunk_rows;
    struct chunk **chunks; /* [chunk row][column] */
};

/* A writable table with the cells of `original`, which may be NULL. Share it only after the last write. */
struct table *table_fork(const struct table *original, uint32_t columns);

const struct table *table_ref(const struct table *table);
void table_unref(const struct table *table);

/* One port's cells, for reading several cheaply. It sees later writes, unless they add rows to the table. */
struct row {
    struct chunk *const *chunks; /* by column */
    size_t offset;
};

extern struct chunk *const table_no_chunks[MAX_COLUMNS];

/* `table` may be NULL. */
static inline struct row table_row(const struct table *table, uint32_t row)
{
    const bool exists = table != NULL && row / CHUNK_ROWS < table->chunk_rows;

    return (struct row){exists ? &table->chunks[(size_t)(row / CHUNK_ROWS) * table->columns]
                               : table_no_chunks,
                        row % CHUNK_ROWS};
}

static inline uint64_t row_get(struct row row, size_t column)
{
    return row.chunks[column] != NULL ? row.chunks[column]->cells[row.offset] : 0;
}

static inline uint64_t table_get(const struct table *table, uint32_t column, uint32_t row)
{
    return row_get(table_row(table, row), column);
}

void table_write(struct table *table, uint32_t column, uint32_t row, uint64_t value);

/* Writing what is already there keeps the chunk shared. */
static inline void table_set(struct table *table, uint32_t column, uint32_t row, uint64_t value)
{
    if (table_get(table, column, row) != value)
        table_write(table, column, row, value);
}

/* One chunk's cells; NULL if none was ever written. `table` may be NULL. */
const uint64_t *table_cells(const struct table *table, uint32_t column, uint32_t chunk_row);

/* Sets a whole chunk. It shares that of `similar`, which may be NULL, if they are equal. */
void table_put_cells(struct table *table, uint32_t column, uint32_t chunk_row, const uint64_t *cells,
                     const struct table *similar);

/* Makes one row equal to that of `source`, which may be NULL. */
void table_copy_row(struct table *table, const struct table *source, uint32_t row);
