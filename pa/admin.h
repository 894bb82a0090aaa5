/*
 * The performance administrator: where the sweep's thread leaves its images, and where users read,
 * hold and clear them. Safe for any thread, and no call waits for the fabric.
 */
#pragma once

#include "pa/holdings.h"
#include "pa/lookup.h"
#include "pa/trail.h"
#include "pm/sweeper.h"

struct admin;

/* Everything as of one moment. The holder releases it. */
struct snapshot {
    const struct config *config;
    const struct ring *ring;     /* NULL before the first image */
    const struct report *report; /* of the newest image, with its summary; likewise */
    const struct baselines *baselines;
    const struct holdings *holdings;
    uint64_t names_version; /* rises whenever a hold or query comes or goes */
    struct trail trail;
    struct sweep_status status;
    usec_t now, wall_time;
};

/* With a NULL directory nothing is kept on disk. */
struct admin *admin_new(const struct clock *clock, const struct config *config, const char *state_directory);
void admin_free(struct admin *admin);

/* It applies from the next image on. Holds keep the configuration that they were made under. */
void admin_configure(struct admin *admin, const struct config *config);

/* A monitor_listener's two functions. */
const struct image *admin_resume(void *context);
void admin_publish(void *context, const struct image *image, const struct sweep_status *status);

struct snapshot admin_snapshot(struct admin *admin);
void snapshot_release(struct snapshot *snapshot);

/* How many of the ring's images have deltas, and so are shown. */
size_t snapshot_image_count(const struct snapshot *snapshot);

struct history *admin_history(struct admin *admin);

/* Declares a snapshot that releases itself. */
#define AUTO_SNAPSHOT __attribute__((cleanup(snapshot_release))) struct snapshot

/* A refused call changes nothing. */
bool admin_freeze(struct admin *admin, const struct owner *owner, const char *name, const struct when *when,
                  GError **error);
bool admin_move(struct admin *admin, const struct owner *owner, const char *name, const struct when *when,
                GError **error);
/* The same with a report in hand. The new hold is a numbered one, and gets the lowest free number. */
bool admin_freeze_report(struct admin *admin, const struct owner *owner, const struct report *report,
                         unsigned *number, GError **error);
bool admin_move_to_report(struct admin *admin, const struct owner *owner, const char *name,
                          const struct report *report, GError **error);
bool admin_renew(struct admin *admin, const struct owner *owner, const char *name, GError **error);
bool admin_release(struct admin *admin, const struct owner *owner, const char *name, GError **error);
bool admin_add_query(struct admin *admin, const struct owner *owner, const char *name,
                     const struct query *query, GError **error);

/* Zeroes the user's view of those counters. `targets` is an array of struct clear_target; there must be an
 * image. */
void admin_clear(struct admin *admin, const GArray *targets);
