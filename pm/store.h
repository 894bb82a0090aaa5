/* One connection to the history's file, for one thread at a time. docs/history.md has the format. */
#pragma once

#include "base/error.h"
#include "pm/layers.h"
#include "pm/thinning.h"

#define HOLDING_NAME_LENGTH 32
/* What the write-ahead log and its index take, beyond the last transaction. */
#define STORE_LOG_BYTES (320 << 10)

/* User clears: for each counter, the total at which it was last cleared. Immutable. NULL stands for none. */
struct baselines {
    uint64_t version;                      /* from 1, rising with each clear */
    const struct table *banks[BANK_COUNT]; /* a column for each counter */
};

const struct baselines *baselines_ref(const struct baselines *baselines);
void baselines_unref(const struct baselines *baselines);

/* A hold, or a query. */
struct stored_holding {
    char name[HOLDING_NAME_LENGTH + 1];
    uid_t owner;
    uint64_t from, to; /* a hold's images; `from` is 0 before the very first */
    usec_t expires;
    const struct baselines *baselines;
    char *query; /* NULL for a hold */
};

/* What users have made. */
struct user_state {
    GArray *holdings; /* of struct stored_holding */
    const struct baselines *baselines;
};

struct user_state *user_state_new(const struct baselines *baselines);
void user_state_free(struct user_state *state);

/* How this run's steady clock relates to the file's times. */
struct timeline {
    usec_t shift;   /* stored time less steady time */
    usec_t skipped; /* stored time less age time */
};

struct store;

/* Errors are ERROR_INVALID if the file is damaged or too new, and must be left alone; others may pass. */
struct store *store_open(const char *path, bool for_writing, GError **error);
void store_close(struct store *store);

/* A connection that found the file read-only stays so, until it is opened again. */
bool store_was_refused(const struct store *store);
bool store_reopen(struct store *store, GError **error);

/* Joins this run to the file's times. Every connection needs the result before it reads or writes. */
bool store_find_timeline(struct store *store, const struct clock *clock, struct timeline *timeline,
                         GError **error);
void store_use_timeline(struct store *store, const struct clock *clock, struct timeline timeline);

/* Looks at every page, which takes a while, unless it has passed before. */
bool store_check(struct store *store, GError **error);

/* Appends to an array of struct kept_image, the oldest first. */
bool store_list(struct store *store, GArray *images, GError **error);

/* It shares equal chunks with `similar`, which may be NULL. */
const struct image *store_load(struct store *store, uint64_t number, const struct image *similar,
                               GError **error);
struct user_state *store_load_users(struct store *store, GError **error);

/* Says what the file already holds, so that writes add only what differs. Either may be NULL. */
void store_resume(struct store *store, const struct image *newest, const struct baselines *baselines);

/* Each is one transaction. */
bool store_add(struct store *store, const struct image *image, struct kept_image *added, GError **error);
bool store_save_users(struct store *store, const struct user_state *state, GError **error);
/* Drops the doomed ones of `images`, which are all that there are. */
bool store_drop(struct store *store, const GArray *images, GError **error);

/* Gives back what room it can, if the file is near or above `limit` bytes. */
bool store_shrink(struct store *store, uint64_t limit, GError **error);

/* Without free pages. */
uint64_t store_used_bytes(struct store *store);
