/*
 * Columns of 64-bit cells, indexed by port id, in chunks that tables share until one of them writes.
 * A cell that was never written is 0 and costs nothing.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define CHUNK_ROWS 1024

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

/* `table` may be NULL. */
static inline uint64_t table_get(const struct table *table, uint32_t column, uint32_t row)
{
    if (table == NULL || row / CHUNK_ROWS >= table->chunk_rows)
        return 0;
    const struct chunk *chunk = table->chunks[(size_t)(row / CHUNK_ROWS) * table->columns + column];

    return chunk != NULL ? chunk->cells[row % CHUNK_ROWS] : 0;
}

void table_write(struct table *table, uint32_t column, uint32_t row, uint64_t value);

/* Writing what is already there keeps the chunk shared. */
static inline void table_set(struct table *table, uint32_t column, uint32_t row, uint64_t value)
{
    if (table_get(table, column, row) != value)
        table_write(table, column, row, value);
}

/* Makes one row equal to that of `source`, which may be NULL. */
void table_copy_row(struct table *table, const struct table *source, uint32_t row);
