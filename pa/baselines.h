/* User clears. Each is the total at which a counter was last cleared, so a clear touches no image. */
#pragma once

#include "pm/store.h"

/* `old` with the targets, an array of struct clear_target, cleared as of `image`. */
const struct baselines *baselines_clear(const struct baselines *old, const struct image *image,
                                        const GArray *targets);

/* Growth since the last clear. False where the total has no value, or the image is older than the clear. */
static inline bool baselines_user_count(const struct baselines *baselines, const struct image *image,
                                        enum bank bank, enum counter counter, uint32_t port, uint64_t *count)
{
    const uint64_t baseline = table_get(baselines != NULL ? baselines->banks[bank] : NULL, counter, port);
    const bool known = image_total(image, bank, counter, port, count) && *count >= baseline;

    *count -= baseline;
    return known;
}
