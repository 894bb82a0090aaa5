#include "pm/monitor.h"

/* While probes are out the thread waits in libibumad, where nothing can wake it, so it waits in slices. */
#define PROBE_WAIT (20 * USEC_PER_MSEC)

struct monitor {
    const struct clock *clock;
    const struct config *config;
    char *state_directory;
    monitor_listener *listener;
    void *context;
    GThread *thread;

    GMutex lock;
    GCond wake;
    bool stopping;
};

/* Returns false when told to stop. */
static bool wait_until(struct monitor *monitor, struct sweeper *sweeper, usec_t due)
{
    for (bool probing = true;;) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&monitor->lock);
        const usec_t left = due - monitor->clock->steady();

        if (monitor->stopping || left <= 0)
            return !monitor->stopping;
        if (probing) {
            g_clear_pointer(&locker, g_mutex_locker_free);
            probing = sweeper_idle(sweeper, MIN(left, PROBE_WAIT));
        } else {
            g_cond_wait_until(&monitor->wake, &monitor->lock, g_get_monotonic_time() + left);
        }
    }
}

static void *run(void *argument)
{
    struct monitor *monitor = argument;
    struct sweeper *sweeper = sweeper_new(monitor->clock, monitor->config, monitor->state_directory);
    usec_t due = monitor->clock->steady();

    while (wait_until(monitor, sweeper, due)) {
        const struct image *image = sweeper_sweep(sweeper);

        monitor->listener(monitor->context, image, sweeper_status(sweeper));
        /* From start to start. After an overrun the next follows at once, but none is made up for. */
        due = MAX(due + monitor->config->sweep_interval, monitor->clock->steady());
    }
    sweeper_free(sweeper);
    return NULL;
}

struct monitor *monitor_start(const struct clock *clock, const struct config *config,
                              const char *state_directory, monitor_listener *listener, void *context)
{
    struct monitor *monitor = g_new0(struct monitor, 1);

    monitor->clock = clock;
    monitor->config = config_ref(config);
    monitor->state_directory = g_strdup(state_directory);
    monitor->listener = listener;
    monitor->context = context;
    g_mutex_init(&monitor->lock);
    g_cond_init(&monitor->wake);
    monitor->thread = g_thread_new("sweep", run, monitor);
    return monitor;
}

void monitor_stop(struct monitor *monitor)
{
    g_mutex_lock(&monitor->lock);
    monitor->stopping = true;
    g_cond_signal(&monitor->wake);
    g_mutex_unlock(&monitor->lock);
    g_thread_join(monitor->thread);
    g_cond_clear(&monitor->wake);
    g_mutex_clear(&monitor->lock);
    config_unref(monitor->config);
    g_free(monitor->state_directory);
    g_free(monitor);
}
