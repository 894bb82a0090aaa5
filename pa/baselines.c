#include "pa/baselines.h"

static const struct table *clear_bank(const struct table *old, const struct image *image, enum bank bank,
                                      const GArray *targets)
{
    struct table *table = table_fork(old, COUNTER_COUNT);

    for (guint i = 0; i < targets->len; i++) {
        const struct clear_target *target = &g_array_index(targets, struct clear_target, i);
        const counter_mask chosen = (target->banks >> bank & 1) != 0 ? target->counters : 0;
        const struct row row = image_row(image, bank, target->port);

        for (counter_mask left = chosen & row_get(row, COLUMN_KNOWN); left != 0;) {
            const enum counter counter = counter_take(&left);

            table_set(table, counter, target->port, row_get(row, COLUMN_TOTAL(counter)));
        }
    }
    return table;
}

const struct baselines *baselines_clear(const struct baselines *old, const struct image *image,
                                        const GArray *targets)
{
    struct baselines *baselines = g_atomic_rc_box_new0(struct baselines);

    baselines->version = old != NULL ? old->version + 1 : 1;
    for (enum bank bank = 0; bank < BANK_COUNT; bank++) {
        const struct table *before = old != NULL ? old->banks[bank] : NULL;

        baselines->banks[bank] =
            image->banks[bank] != NULL ? clear_bank(before, image, bank, targets) : table_ref(before);
    }
    return baselines;
}
