#include "pa/admin.h"

#include "mad/engine.h"

/* For the thread to be scheduled late. */
#define SCHEDULING_MARGIN (100 * USEC_PER_MSEC)

struct admin {
    const struct clock *clock;
    GMutex lock;
    struct snapshot live;
};

struct admin *admin_new(const struct clock *clock, const struct config *config)
{
    struct admin *admin = g_new0(struct admin, 1);

    admin->clock = clock;
    admin->live.config = config_ref(config);
    g_strlcpy(admin->live.status.state, "starting: the first sweep is under way", STATE_SIZE);
    g_mutex_init(&admin->lock);
    return admin;
}

void admin_free(struct admin *admin)
{
    snapshot_release(&admin->live);
    g_mutex_clear(&admin->lock);
    g_free(admin);
}

void admin_publish(void *context, const struct image *image, const struct sweep_status *status)
{
    struct admin *admin = context;
    /* Holding the old state makes its images die after the unlock. */
    struct snapshot old = admin_snapshot(admin);
    struct snapshot *live = &admin->live;

    g_mutex_lock(&admin->lock);
    live->status = *status;
    if (image != NULL) {
        ring_unref(live->ring);
        live->ring = ring_with(image, old.ring, 0, live->config->total_images);
        trail_add(&live->trail, image, admin->clock->steady(),
                  engine_retry_budget(live->config) + SCHEDULING_MARGIN);
    }
    g_mutex_unlock(&admin->lock);
    snapshot_release(&old);
}

struct snapshot admin_snapshot(struct admin *admin)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&admin->lock);
    struct snapshot snapshot = admin->live;

    /* Read under the lock, so that no snapshot pairs a time with an older state than an earlier time had. */
    snapshot.now = admin->clock->steady();
    config_ref(snapshot.config);
    ring_ref(snapshot.ring);
    ring_ref(snapshot.trail.images);
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    config_unref(snapshot->config);
    ring_unref(snapshot->ring);
    ring_unref(snapshot->trail.images);
    *snapshot = (struct snapshot){0};
}
