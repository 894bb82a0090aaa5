/* Runs of random images for the history's tests. The seed and the image before decide each one. */
#pragma once

#include "pm/history.h"

struct story {
    uint32_t seed;
    uint32_t ports; /* at first; more come */
    usec_t interval;
};

/* `previous` may be NULL. Image N starts at N intervals. */
struct image *story_next(const struct story *story, const struct image *previous);

/* User clears that their version decides. */
const struct baselines *story_clears(uint64_t version);

/* Those clears, and a hold on one image with the clears of that number. */
struct user_state *story_users(uint64_t version, uint64_t held);

/* `shift` is how much later the steady times of `actual` must be. */
void assert_same_image(const struct image *actual, const struct image *expected, usec_t shift);
void assert_story_clears(const struct baselines *actual);

/* Runs SQL on a connection of its own. Returns the first number that it gives, or 0. */
int64_t ask_database(const char *path, const char *sql);
void assert_no_orphans(const char *path);
