/* The thread that owns the local port and sweeps on schedule. Any thread may give it orders; none waits. */
#pragma once

#include "pm/sweeper.h"

struct monitor;

/* Called on the monitor's thread. */
struct monitor_listener {
    /* Before the first sweep. Returns a reference to the last image of an earlier run, or NULL. */
    const struct image *(*resume)(void *context);
    /* After each attempt to sweep. `image` is NULL if there is no new one. */
    void (*publish)(void *context, const struct image *image, const struct sweep_status *status);
    void *context;
};

struct monitor *monitor_start(const struct clock *clock, const struct config *config,
                              const char *state_directory, struct monitor_listener listener);

/* Waits for a sweep in progress. */
void monitor_stop(struct monitor *monitor);

/* What users may change while it runs. Sets are masks of SET_BIT(). */
struct monitor_settings {
    usec_t interval;
    usec_t auto_enable;               /* how long monitor_use_set() turns a set on for */
    unsigned enabled;                 /* on until disabled */
    usec_t automatic_left[SET_COUNT]; /* on for this much longer */
};

struct monitor_settings monitor_settings(struct monitor *monitor);

/* A setting that users changed stays so, unless the new configuration differs from the old in it. */
void monitor_configure(struct monitor *monitor, const struct config *config);

/* As soon as a sweep in progress ends, and the shortest interval allows. */
void monitor_sweep_now(struct monitor *monitor);

void monitor_set_interval(struct monitor *monitor, usec_t interval);
void monitor_set_auto_enable(struct monitor *monitor, usec_t span);
void monitor_use_set(struct monitor *monitor, enum counter_set set);

enum set_change {
    SETS_ENABLE,
    SETS_DISABLE,
    SETS_RESET
};

void monitor_change_sets(struct monitor *monitor, enum set_change change, unsigned sets);

/* `targets` is an array of struct clear_target, for ports of a published image. */
void monitor_clear_hardware(struct monitor *monitor, const GArray *targets);
