#include "pa/baselines.h"

static const struct table *clear_bank(const struct table *old, const struct table *totals,
                                      const GArray *ports, counter_mask chosen)
{
    struct table *table = table_fork(old, COUNTER_COUNT);

    for (guint i = 0; i < ports->len; i++) {
        const uint32_t port = g_array_index(ports, uint32_t, i);
        const struct row row = table_row(totals, port);

        for (counter_mask left = chosen & row_get(row, COLUMN_KNOWN); left != 0;) {
            const enum counter counter = counter_take(&left);

            table_set(table, counter, port, row_get(row, COLUMN_TOTAL(counter)));
        }
    }
    return table;
}

const struct baselines *baselines_clear(const struct baselines *old, const struct image *image,
                                        const GArray *ports, counter_mask chosen)
{
    struct baselines *baselines = g_atomic_rc_box_new0(struct baselines);

    baselines->version = old != NULL ? old->version + 1 : 1;
    for (enum bank bank = 0; bank < BANK_COUNT; bank++) {
        const struct table *before = old != NULL ? old->banks[bank] : NULL;

        baselines->banks[bank] = image->banks[bank] != NULL
                                     ? clear_bank(before, image->banks[bank], ports, chosen)
                                     : table_ref(before);
    }
    return baselines;
}
