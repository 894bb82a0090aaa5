#include "pa/lookup.h"

#include "pm/thinning.h"

#include <inttypes.h>
#include <stdlib.h>

/* The disk's images that are older than the ring, and then the ring's: one list, the oldest first. */
struct list {
    const struct retained *retained;
    size_t on_disk, count;
    size_t first; /* that can end an interval; the oldest has no deltas, unless it is the very first */
};

struct entry {
    uint64_t number;
    usec_t wall_time;
    const struct image *image;
};

static struct entry entry_at(const struct list *list, size_t index)
{
    if (index < list->on_disk) {
        const struct kept_image *kept = &g_array_index(list->retained->on_disk, struct kept_image, index);

        return (struct entry){kept->number, kept->wall_time, NULL};
    }
    const struct image *image = ring_at(list->retained->ring, list->count - 1 - index);

    return (struct entry){image->number, image->wall_time, image};
}

static struct list list_of(const struct retained *retained)
{
    const uint64_t oldest_in_ring = ring_at(retained->ring, retained->ring->count - 1)->number;
    struct list list = {.retained = retained, .on_disk = retained->on_disk->len};

    while (list.on_disk > 0 &&
           g_array_index(retained->on_disk, struct kept_image, list.on_disk - 1).number >= oldest_in_ring)
        list.on_disk--;
    list.count = list.on_disk + retained->ring->count;
    list.first = entry_at(&list, 0).number > 1 && list.count > 1;
    return list;
}

G_GNUC_PRINTF(3, 4)
static bool not_kept(const struct list *list, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const struct entry oldest = entry_at(list, list->first);
    const uint64_t newest = entry_at(list, list->count - 1).number;
    g_autofree char *since = when_format(oldest.wall_time);

    return fail(error, ERROR_NOT_FOUND,
                "no image %s; those kept are 0x%" PRIx64 " to 0x%" PRIx64 ", offsets %" PRId64
                " to 0, since %s",
                what, oldest.number, newest, (int64_t)(oldest.number - newest), since);
}

/* The first that is not older than `number`. False if that lies outside the list. */
static bool find_from(const struct list *list, int64_t number, size_t *index)
{
    for (*index = list->first; *index < list->count; ++*index)
        if ((int64_t)entry_at(list, *index).number >= number)
            return *index > list->first || (int64_t)entry_at(list, *index).number == number;
    return false;
}

static bool find_offset(const struct list *list, uint64_t origin, int64_t offset, size_t *index,
                        GError **error)
{
    const int64_t number = (int64_t)origin + offset;

    if (!find_from(list, number, index))
        return not_kept(list, error, "at offset %+" PRId64 " from 0x%" PRIx64, offset, origin);
    *index -= offset < 0 && (int64_t)entry_at(list, *index).number > number;
    return true;
}

/* A number is exact, so a neighbour would be a wrong answer. */
static bool find_number(const struct list *list, int64_t number, size_t *index, GError **error)
{
    if (!find_from(list, number, index))
        return not_kept(list, error, "0x%" PRIx64, (uint64_t)number);
    return (int64_t)entry_at(list, *index).number == number ||
           fail(error, ERROR_NOT_FOUND,
                "image 0x%" PRIx64 " was thinned out; the nearest kept are 0x%" PRIx64 " and 0x%" PRIx64,
                (uint64_t)number, entry_at(list, *index - 1).number, entry_at(list, *index).number);
}

/* The nearest. After the clock was set back, times repeat and are out of order; then the newer wins. */
static bool find_time(const struct list *list, usec_t time, size_t *index, GError **error)
{
    const usec_t slack = MAX(ring_at(list->retained->ring, 0)->interval, USEC_PER_SEC);
    /* The history's span, as it is shown, begins with an image that may have no deltas. */
    usec_t earliest = list->on_disk > 0 ? entry_at(list, 0).wall_time : INT64_MAX;
    usec_t latest = list->retained->now;

    *index = list->first;
    for (size_t i = list->first; i < list->count; i++) {
        const usec_t wall_time = entry_at(list, i).wall_time;

        if (labs(wall_time - time) <= labs(entry_at(list, *index).wall_time - time))
            *index = i;
        earliest = MIN(earliest, wall_time);
        latest = MAX(latest, wall_time);
    }
    /* Times are written in whole seconds. */
    if (time >= earliest - slack && time <= latest + USEC_PER_SEC)
        return true;
    g_autofree char *text = when_format(time);

    return not_kept(list, error, "near %s", text);
}

static bool find(const struct list *list, struct moment moment, uint64_t origin, size_t *index,
                 GError **error)
{
    switch (moment.kind) {
    case MOMENT_OFFSET:
        return find_offset(list, origin, moment.value, index, error);
    case MOMENT_NUMBER:
        return find_number(list, moment.value, index, error);
    case MOMENT_TIME:
        return find_time(list, moment.value, index, error);
    default:
        *index = list->count - 1;
        return true;
    }
}

bool lookup_extent(const struct retained *retained, const struct when *when, uint64_t origin,
                   struct extent *extent, GError **error)
{
    struct list list = list_of(retained);
    struct entry from = {0};
    size_t index = 0;

    if (!find(&list, when->to, origin, &index, error))
        return false;
    const struct entry to = entry_at(&list, index);

    list.first = 0;
    if (when->is_interval && !find(&list, when->from, origin, &index, error))
        return false;
    if (when->is_interval || index > 0)
        from = entry_at(&list, index - !when->is_interval);
    *extent = (struct extent){from.number, to.number, {from.image, to.image}};
    return from.number < to.number ||
           fail(error, ERROR_INVALID,
                "an interval must begin at an earlier image than it ends at; this one is from 0x%" PRIx64
                " to 0x%" PRIx64,
                from.number, to.number);
}
