#include "pm/ring.h"

#include "base/shared.h"

const struct ring *ring_with(const struct image *image, const struct ring *older, size_t first, size_t limit)
{
    const size_t count = MIN(older != NULL ? older->count - first + 1 : 1, limit);
    struct ring *ring = g_atomic_rc_box_alloc(sizeof *ring + count * sizeof(struct image *));

    ring->count = count;
    for (size_t age = 0; age < count; age++)
        ring->images[age] = image_ref(age == 0 ? image : ring_at(older, first + age - 1));
    return ring;
}

static void clear_ring(void *object)
{
    const struct ring *ring = object;

    for (size_t age = 0; age < ring->count; age++)
        image_unref(ring->images[age]);
}

DEFINE_SHARED(ring, clear_ring)
