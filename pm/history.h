/*
 * The images on disk, and what users have made. A thread of its own writes them, so nobody else waits
 * for the disk. A fault of the disk costs only the history. Safe for any thread.
 */
#pragma once

#include "pm/store.h"

#define HISTORY_STATE_SIZE 512

struct history;

/* Touches nothing until history_restore(). With a NULL directory there is no history. */
struct history *history_new(const struct clock *clock, const char *directory, const struct config *config);
/* Writes what is waiting first. */
void history_free(struct history *history);
void history_configure(struct history *history, const struct config *config);

/* Opens the file and starts writing. Gives the caller the newest image and the users' state, or NULLs. */
void history_restore(struct history *history, const struct image **newest, struct user_state **users);

void history_add(struct history *history, const struct image *image);

/* Takes over `state`. From this moment its holds' images are not thinned. */
void history_save_users(struct history *history, struct user_state *state);

/* Waits until all that was handed over is written, or has failed. */
void history_flush(struct history *history);

/* The images on disk, as struct kept_image, the oldest first. None is thinned until the unlock. */
const GArray *history_lock(struct history *history);
void history_unlock(struct history *history);

/* Waits for the disk. It shares equal chunks with `similar`, which may be NULL. */
const struct image *history_load(struct history *history, uint64_t number, const struct image *similar,
                                 GError **error);

struct history_status {
    char state[HISTORY_STATE_SIZE]; /* "ok", "off", or what is wrong */
    uint64_t images, bytes;
    uint64_t written, skipped; /* images, since the agent started */
    uint64_t oldest_number;
    usec_t oldest_time, newest_time; /* Unix time */
    usec_t longest_gap;
};

struct history_status history_status(struct history *history);
