#include "qa/unit/support/unit.h"

#include "pm/table.h"

#define COLUMNS 3
#define ROWS (3 * CHUNK_ROWS)
#define GENERATIONS 20

TEST(every_generation_keeps_its_own_cells)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    static uint64_t expected[GENERATIONS][COLUMNS][ROWS];
    struct table *tables[GENERATIONS];

    for (int age = 0; age < GENERATIONS; age++) {
        tables[age] = table_fork(age > 0 ? tables[age - 1] : NULL, COLUMNS);
        if (age > 0)
            memcpy(expected[age], expected[age - 1], sizeof expected[age]);
        for (int writes = g_rand_int_range(random, 0, 6); writes > 0; writes--) {
            const uint32_t column = g_rand_int(random) % COLUMNS;
            const uint32_t row = g_rand_int(random) % ROWS;

            expected[age][column][row] = g_rand_int(random);
            table_set(tables[age], column, row, expected[age][column][row]);
        }
    }
    for (int age = 0; age < GENERATIONS; age++) {
        for (uint32_t column = 0; column < COLUMNS; column++)
            for (uint32_t row = 0; row < ROWS; row++)
                assert_int_equal(table_get(tables[age], column, row), expected[age][column][row]);
        table_unref(tables[age]);
    }
}

TEST(unchanged_chunks_are_shared_and_zeros_cost_nothing)
{
    struct table *old = table_fork(NULL, COLUMNS);

    table_set(old, 0, 5, 7);
    table_set(old, 1, 5, 7);
    table_set(old, 2, 5, 0);
    struct table *new = table_fork(old, COLUMNS);

    table_set(new, 0, 5, 7);
    table_set(new, 1, 5, 8);
    assert_ptr_equal(new->chunks[0], old->chunks[0]);
    assert_ptr_not_equal(new->chunks[1], old->chunks[1]);
    assert_null(new->chunks[2]);
    table_unref(old);
    table_unref(new);
}

RUN_TESTS(CASE(every_generation_keeps_its_own_cells),
          CASE(unchanged_chunks_are_shared_and_zeros_cost_nothing))
