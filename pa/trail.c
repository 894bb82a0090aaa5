#include "pa/trail.h"

#include <stdlib.h>

/* The lag changes by this fraction of elapsed time at most, which is the error that it adds to a rate. */
#define DRIFT_DIVISOR 200
/* A long sweep is remembered for about this many. */
#define SPAN_MEMORY 32
/* Sweeps on demand can come much faster than the lag. No more than about twice this many are kept. */
#define IMAGES_PER_LAG 8

usec_t trail_lag(const struct trail *trail, usec_t now)
{
    const usec_t drift = (now - trail->since) / DRIFT_DIVISOR;

    return trail->lag + CLAMP(trail->target - trail->lag, -drift, drift);
}

usec_t trail_moment(const struct trail *trail, usec_t now)
{
    return trail->images != NULL && now >= trail->resumes ? now - trail_lag(trail, now) : 0;
}

/*
 * A port read at the start of one sweep has its next reading published at the end of the next: one
 * period and one sweep later.
 */
static void steer(struct trail *trail, const struct image *image, usec_t now, usec_t margin)
{
    const usec_t lag = trail_lag(trail, now);
    const usec_t span = MAX(image->reading_span + (now - image->finished),
                            trail->longest_span - trail->longest_span / SPAN_MEMORY);

    trail->longest_span = span;
    trail->target = MAX(image->interval, span) + span + span / 2 + margin;
    trail->since = now;
    trail->lag = image->interval == trail->interval ? lag : trail->target;
    /*
     * The moment jumps. If it jumps back, a gap as long as the jump keeps totals from falling. If forward,
     * a short one hides the step from those who sample at the new pace.
     */
    if (image->interval != trail->interval && trail->images != NULL)
        trail->resumes =
            MAX(now + MIN(labs(trail->lag - lag), trail->lag), trail->resumes + (trail->lag - lag));
    trail->interval = image->interval;
}

void trail_add(struct trail *trail, const struct image *image, usec_t now, usec_t margin)
{
    const struct ring *old = trail->images;

    steer(trail, image, now, margin);
    const usec_t moment = now - trail->lag;
    const struct image *second = ring_at(old, 1);
    /* Dropping an image moves the line between its neighbours, so both must still be in the future. */
    const size_t skipped = second != NULL && second->started > moment &&
                           image->started - second->started < trail->lag / IMAGES_PER_LAG;
    size_t needed = 1;

    for (size_t age = skipped; ring_at(old, age) != NULL; age++) {
        needed++;
        if (old->images[age]->finished <= moment)
            break;
    }
    trail->images = ring_with(image, old, skipped, needed);
    ring_unref(old);
}
