/* The latest images, newest first. Immutable: adding one makes a new ring. */
#pragma once

#include "pm/image.h"

struct ring {
    size_t count;
    const struct image *images[];
};

/* `image` and then up to `limit` - 1 of `older`, which may be NULL, from index `first` on. */
const struct ring *ring_with(const struct image *image, const struct ring *older, size_t first, size_t limit);

const struct ring *ring_ref(const struct ring *ring);
void ring_unref(const struct ring *ring);

/* NULL past the oldest. */
static inline const struct image *ring_at(const struct ring *ring, size_t age)
{
    return ring != NULL && age < ring->count ? ring->images[age] : NULL;
}
