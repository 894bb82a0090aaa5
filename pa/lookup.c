#include "pa/lookup.h"

#include <inttypes.h>
#include <stdlib.h>

G_GNUC_PRINTF(3, 4)
static bool not_retained(const struct retained *retained, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const struct image *oldest = ring_at(retained->ring, retained->count - 1);
    g_autofree char *since = when_format(oldest->wall_time);

    return fail(error, ERROR_NOT_FOUND,
                "no image %s; those kept are 0x%" PRIx64 " to 0x%" PRIx64 ", offsets %d to 0, since %s", what,
                oldest->number, ring_at(retained->ring, 0)->number, 1 - (int)retained->count, since);
}

static bool find_number(const struct retained *retained, int64_t number, size_t *age)
{
    *age = (size_t)(ring_at(retained->ring, 0)->number - (uint64_t)number);
    return *age < retained->count;
}

/* The nearest, if the time is within an interval of the images and not in the future. */
static bool find_time(const struct retained *retained, usec_t time, size_t *age)
{
    const struct image *const *images = retained->ring->images;
    const struct image *oldest = images[retained->count - 1];

    *age = 0;
    for (size_t older = 1; older < retained->count; older++)
        if (labs(images[older]->wall_time - time) < labs(images[*age]->wall_time - time))
            *age = older;
    /* Times are written in whole seconds. */
    return time >= oldest->wall_time - MAX(oldest->interval, USEC_PER_SEC) &&
           time <= retained->now + USEC_PER_SEC;
}

static bool find(const struct retained *retained, struct moment moment, const struct image *origin,
                 size_t *age, GError **error)
{
    *age = 0;
    if (moment.kind == MOMENT_OFFSET && !find_number(retained, (int64_t)origin->number + moment.value, age))
        return not_retained(retained, error, "at offset %+" PRId64 " from 0x%" PRIx64, moment.value,
                            origin->number);
    if (moment.kind == MOMENT_NUMBER && !find_number(retained, moment.value, age))
        return not_retained(retained, error, "0x%" PRIx64, (uint64_t)moment.value);
    if (moment.kind != MOMENT_TIME || find_time(retained, moment.value, age))
        return true;
    g_autofree char *time = when_format(moment.value);

    return not_retained(retained, error, "near %s", time);
}

bool lookup_interval(const struct retained *retained, const struct when *when, const struct image *origin,
                     struct interval *interval, GError **error)
{
    size_t to = 0;

    if (!find(retained, when->to, origin, &to, error))
        return false;
    size_t from = to + 1;

    if (when->is_interval && !find(retained, when->from, origin, &from, error))
        return false;
    *interval = (struct interval){ring_at(retained->ring, from), ring_at(retained->ring, to)};
    return from > to ||
           fail(error, ERROR_INVALID,
                "an interval must begin at an earlier image than it ends at; this one is from 0x%" PRIx64
                " to 0x%" PRIx64,
                interval->from->number, interval->to->number);
}
