#include "pm/thinning.h"

#define TIERS 3
#define MINUTE (60 * USEC_PER_SEC)
#define HOUR (60 * MINUTE)

/* Each divides the next, so the first image of a long step is also the first of every shorter one. */
static usec_t longer_step(usec_t step)
{
    static const usec_t ladder[] = {USEC_PER_SEC, 5 * USEC_PER_SEC, 15 * USEC_PER_SEC, 30 * USEC_PER_SEC,
                                    MINUTE,       5 * MINUTE,       15 * MINUTE,       30 * MINUTE,
                                    HOUR,         2 * HOUR,         6 * HOUR};

    for (size_t i = 0; i < G_N_ELEMENTS(ladder); i++)
        if (ladder[i] > step)
            return ladder[i];
    return 2 * step;
}

struct tier {
    usec_t span; /* it has the images younger than this that the tier before lacks */
    usec_t step; /* it keeps the first of each; 0 for all */
    size_t kept;
};

static bool starts_step(const struct kept_image *image, const struct kept_image *before, usec_t step)
{
    return step == 0 || before == NULL || image->age_time / step != before->age_time / step;
}

/* Returns the bytes of the doomed. */
static uint64_t mark(struct kept_image *images, size_t count, struct tier *tiers)
{
    const usec_t now = images[count - 1].age_time;
    const struct kept_image *before = NULL;
    uint64_t freed = 0;

    for (size_t tier = 0; tier < TIERS; tier++)
        tiers[tier].kept = 0;
    for (struct kept_image *image = images; image < images + count - 1; image++) {
        size_t tier = 0;

        while (tier < TIERS && now - image->age_time > tiers[tier].span)
            tier++;
        const bool wanted = tier < TIERS && starts_step(image, before, tiers[tier].step);

        image->doomed = !wanted && !image->held;
        freed += image->doomed ? image->bytes : 0;
        if (wanted) {
            tiers[tier].kept += !image->held;
            before = image;
        }
    }
    return freed;
}

/* NULL if none can give way: its step already exceeds its span. */
static struct tier *fullest(struct tier *tiers)
{
    struct tier *found = NULL;

    for (struct tier *tier = tiers; tier < tiers + TIERS; tier++)
        if (tier->kept > 0 && tier->step <= tiers[TIERS - 1].span &&
            (found == NULL || tier->kept > found->kept))
            found = tier;
    return found;
}

void thinning_choose(struct kept_image *images, size_t count, const struct history_settings *settings,
                     uint64_t excess)
{
    struct tier tiers[TIERS] = {{MIN(settings->every_sweep, settings->total), 0, 0},
                                {MIN(settings->every_minute, settings->total), MINUTE, 0},
                                {settings->total, HOUR, 0}};

    if (count == 0)
        return;
    uint64_t freed = mark(images, count, tiers);

    for (struct tier *tier; freed < excess && (tier = fullest(tiers)) != NULL;) {
        tier->step = longer_step(tier->step);
        freed = mark(images, count, tiers);
    }
    for (size_t i = 0; freed < excess && i + 1 < count; i++)
        if (!images[i].held && !images[i].doomed) {
            images[i].doomed = true;
            freed += images[i].bytes;
        }
}
