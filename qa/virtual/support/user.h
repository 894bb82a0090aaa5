/* What a user does with the agent: holds, queries and clears. WHEN is text, as it is stored in a control. */
#pragma once

#include "qa/virtual/support/agent.h"

#define SECONDS USEC_PER_SEC
#define MINUTES (60 * SECONDS)
#define HOURS (60 * MINUTES)

#define USER_UID 1000

/* A refusal fails the test. Each returns the hold's images, loaded; they last as long as the hold. */
const struct interval *user_freeze(const char *name, const char *when);
const struct interval *user_move(const char *name, const char *when);
const struct interval *user_held(const char *name);

/* Freezes a hold that the next look replaces. */
const struct interval *user_look(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Why a freeze is refused. It lasts until the next call. */
const char *user_refusal(const char *format, ...) G_GNUC_PRINTF(1, 2);

void user_release(const char *name);
void user_query(const char *name, const char *text);
void user_clear(const char *port, enum counter counter);

/* NULL if there is none. It lasts until the next call of any of these, or the next sweep. */
const struct holding *user_holding(const char *name);

/* Since the last clear: live, or in a hold. These may be NO_VALUE. */
uint64_t user_count(const char *hold, const char *port, enum counter counter);
uint64_t interval_delta(const struct interval *interval, const char *port, enum counter counter);

#define assert_interval(interval, from, to) check_interval(interval, from, to, __FILE__, __LINE__)
void check_interval(const struct interval *interval, uint64_t from, uint64_t to, const char *file, int line);
