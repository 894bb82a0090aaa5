#include "pm/table.h"

#include "base/shared.h"

struct chunk *const table_no_chunks[MAX_COLUMNS];

static size_t chunk_count(const struct table *table)
{
    return (size_t)table->chunk_rows * table->columns;
}

static void release_chunk(struct chunk *chunk)
{
    if (chunk != NULL && atomic_fetch_sub(&chunk->holders, 1) == 1)
        g_free(chunk);
}

struct table *table_fork(const struct table *original, uint32_t columns)
{
    struct table *table = g_atomic_rc_box_new0(struct table);

    table->columns = columns;
    if (original == NULL)
        return table;
    table->chunk_rows = original->chunk_rows;
    table->chunks = g_memdup2(original->chunks, chunk_count(table) * sizeof(struct chunk *));
    for (size_t i = 0; i < chunk_count(table); i++)
        if (table->chunks[i] != NULL)
            atomic_fetch_add(&table->chunks[i]->holders, 1);
    return table;
}

static void clear_table(void *object)
{
    struct table *table = object;

    for (size_t i = 0; i < chunk_count(table); i++)
        release_chunk(table->chunks[i]);
    g_free(table->chunks);
}

DEFINE_SHARED(table, clear_table)

static void grow(struct table *table, uint32_t chunk_rows)
{
    const size_t old_count = chunk_count(table);

    table->chunk_rows = chunk_rows;
    table->chunks = g_renew(struct chunk *, table->chunks, chunk_count(table));
    memset(table->chunks + old_count, 0, (chunk_count(table) - old_count) * sizeof(struct chunk *));
}

static inline struct chunk **place_of(struct table *table, uint32_t column, uint32_t chunk_row)
{
    if (chunk_row >= table->chunk_rows)
        grow(table, chunk_row + 1);
    return &table->chunks[(size_t)chunk_row * table->columns + column];
}

static struct chunk *private_copy(struct chunk *shared)
{
    struct chunk *chunk = shared != NULL ? g_new(struct chunk, 1) : g_new0(struct chunk, 1);

    if (shared != NULL)
        memcpy(chunk->cells, shared->cells, sizeof chunk->cells);
    atomic_init(&chunk->holders, 1);
    release_chunk(shared);
    return chunk;
}

void table_write(struct table *table, uint32_t column, uint32_t row, uint64_t value)
{
    struct chunk **chunk = place_of(table, column, row / CHUNK_ROWS);

    /* With one holder the chunk is ours: nobody else can reach it to take another reference. */
    if (*chunk == NULL || atomic_load_explicit(&(*chunk)->holders, memory_order_acquire) > 1)
        *chunk = private_copy(*chunk);
    (*chunk)->cells[row % CHUNK_ROWS] = value;
}

const uint64_t *table_cells(const struct table *table, uint32_t column, uint32_t chunk_row)
{
    const struct chunk *chunk = table_row(table, chunk_row * CHUNK_ROWS).chunks[column];

    return chunk != NULL ? chunk->cells : NULL;
}

void table_put_cells(struct table *table, uint32_t column, uint32_t chunk_row, const uint64_t *cells,
                     const struct table *similar)
{
    struct chunk *chunk = table_row(similar, chunk_row * CHUNK_ROWS).chunks[column];

    if (chunk != NULL && memcmp(chunk->cells, cells, sizeof chunk->cells) == 0) {
        atomic_fetch_add(&chunk->holders, 1);
    } else {
        chunk = private_copy(NULL);
        memcpy(chunk->cells, cells, sizeof chunk->cells);
    }
    struct chunk **place = place_of(table, column, chunk_row);

    release_chunk(*place);
    *place = chunk;
}

void table_copy_row(struct table *table, const struct table *source, uint32_t row)
{
    for (uint32_t column = 0; column < table->columns; column++)
        table_set(table, column, row, table_get(source, column, row));
}
