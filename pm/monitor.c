#include "pm/monitor.h"

/* While probes are out the thread waits in libibumad, where nothing can wake it, so it waits in slices. */
#define PROBE_WAIT (20 * USEC_PER_MSEC)

struct monitor {
    const struct clock *clock;
    char *state_directory;
    struct monitor_listener listener;
    GThread *thread;

    GMutex lock; /* for all below */
    GCond wake;
    const struct config *config;
    struct sweep_orders orders; /* `sets` holds those that are on until disabled */
    usec_t auto_enable, automatic_until[SET_COUNT];
    usec_t last_start;
    bool sweep_wanted, stopping;
};

#define LOCKED(monitor) g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(monitor)->lock)

static unsigned configured_sets(const struct config *config)
{
    return (config->read_vls ? SET_BIT(SET_VL) : 0) | (config->read_details ? SET_BIT(SET_DETAIL) : 0) |
           (config->read_fec ? SET_BIT(SET_FEC) : 0);
}

static usec_t next_start(const struct monitor *monitor)
{
    return monitor->last_start + (monitor->sweep_wanted ? SWEEP_INTERVAL_MIN : monitor->orders.interval);
}

/* What the subnet manager does should not wait for the next sweep to show. */
static bool idle(struct monitor *monitor, struct sweeper *sweeper, usec_t span)
{
    const bool more = sweeper_idle(sweeper, span);

    if (sweeper_status(sweeper)->manager.managing)
        monitor->listener.publish(monitor->listener.context, NULL, sweeper_status(sweeper));
    return more;
}

/* Returns false when told to stop. */
static bool wait_for_turn(struct monitor *monitor, struct sweeper *sweeper)
{
    for (bool probing = true;;) {
        LOCKED(monitor);
        const usec_t left = next_start(monitor) - monitor->clock->steady();

        if (monitor->stopping || left <= 0)
            return !monitor->stopping;
        if (probing) {
            g_clear_pointer(&locker, g_mutex_locker_free);
            probing = idle(monitor, sweeper, MIN(left, PROBE_WAIT));
        } else {
            g_cond_wait_until(&monitor->wake, &monitor->lock, g_get_monotonic_time() + left);
        }
    }
}

static struct sweep_orders take_orders(struct monitor *monitor, struct sweeper *sweeper)
{
    LOCKED(monitor);
    struct sweep_orders orders = monitor->orders;
    const usec_t now = monitor->clock->steady();

    for (enum counter_set set = 0; set < SET_COUNT; set++)
        if (monitor->automatic_until[set] > now)
            orders.sets |= SET_BIT(set);
    /* Waking late must not shift the schedule, but sweeps that an overrun missed are not made up for. */
    monitor->last_start =
        now - next_start(monitor) < SWEEP_INTERVAL_MIN / 4 ? MIN(next_start(monitor), now) : now;
    monitor->sweep_wanted = monitor->orders.forget_refusals = false;
    monitor->orders.clears = NULL;
    sweeper_configure(sweeper, monitor->config);
    return orders;
}

static struct sweeper *new_sweeper(struct monitor *monitor)
{
    g_mutex_lock(&monitor->lock);
    const struct config *config = config_ref(monitor->config);
    g_mutex_unlock(&monitor->lock);
    struct sweeper *sweeper = sweeper_new(monitor->clock, config, monitor->state_directory);

    const struct image *earlier = monitor->listener.resume(monitor->listener.context);

    if (earlier != NULL)
        sweeper_resume(sweeper, earlier);
    image_unref(earlier);
    config_unref(config);
    return sweeper;
}

static void *run(void *argument)
{
    struct monitor *monitor = argument;
    struct sweeper *sweeper = new_sweeper(monitor);

    do {
        struct sweep_orders orders = take_orders(monitor, sweeper);
        const struct image *image = sweeper_sweep(sweeper, &orders);

        g_clear_pointer(&orders.clears, g_array_unref);
        monitor->listener.publish(monitor->listener.context, image, sweeper_status(sweeper));
    } while (wait_for_turn(monitor, sweeper));
    sweeper_free(sweeper);
    return NULL;
}

struct monitor *monitor_start(const struct clock *clock, const struct config *config,
                              const char *state_directory, struct monitor_listener listener)
{
    struct monitor *monitor = g_new0(struct monitor, 1);

    monitor->clock = clock;
    monitor->state_directory = g_strdup(state_directory);
    monitor->listener = listener;

    monitor->config = config_ref(config);
    monitor->orders =
        (struct sweep_orders){.interval = config->sweep_interval, .sets = configured_sets(config)};
    monitor->auto_enable = config->auto_enable;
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
    g_clear_pointer(&monitor->orders.clears, g_array_unref);
    config_unref(monitor->config);
    g_free(monitor->state_directory);
    g_free(monitor);
}

struct monitor_settings monitor_settings(struct monitor *monitor)
{
    LOCKED(monitor);
    struct monitor_settings settings = {
        monitor->orders.interval, monitor->auto_enable, monitor->orders.sets, {0}};
    const usec_t now = monitor->clock->steady();

    for (enum counter_set set = 0; set < SET_COUNT; set++)
        settings.automatic_left[set] = MAX(monitor->automatic_until[set] - now, 0);
    return settings;
}

static void want_sweep(struct monitor *monitor)
{
    monitor->sweep_wanted = true;
    g_cond_signal(&monitor->wake);
}

void monitor_configure(struct monitor *monitor, const struct config *config)
{
    LOCKED(monitor);
    const struct config *old = monitor->config;
    const unsigned changed_sets = configured_sets(old) ^ configured_sets(config);

    if (config->sweep_interval != old->sweep_interval)
        monitor->orders.interval = config->sweep_interval;
    if (config->auto_enable != old->auto_enable)
        monitor->auto_enable = config->auto_enable;
    monitor->orders.sets = (monitor->orders.sets & ~changed_sets) | (configured_sets(config) & changed_sets);
    monitor->config = config_ref(config);
    config_unref(old);
    want_sweep(monitor);
}

void monitor_sweep_now(struct monitor *monitor)
{
    LOCKED(monitor);

    want_sweep(monitor);
}

void monitor_set_interval(struct monitor *monitor, usec_t interval)
{
    LOCKED(monitor);

    monitor->orders.interval = interval;
    want_sweep(monitor);
}

void monitor_set_auto_enable(struct monitor *monitor, usec_t span)
{
    LOCKED(monitor);
    const usec_t latest = monitor->clock->steady() + span;

    monitor->auto_enable = span;
    for (enum counter_set set = 0; set < SET_COUNT; set++)
        monitor->automatic_until[set] = MIN(monitor->automatic_until[set], latest);
}

void monitor_use_set(struct monitor *monitor, enum counter_set set)
{
    LOCKED(monitor);

    monitor->automatic_until[set] = monitor->clock->steady() + monitor->auto_enable;
}

void monitor_change_sets(struct monitor *monitor, enum set_change change, unsigned sets)
{
    LOCKED(monitor);
    const unsigned turned_on[] = {
        [SETS_ENABLE] = sets, [SETS_DISABLE] = 0, [SETS_RESET] = sets & configured_sets(monitor->config)};

    monitor->orders.sets = (monitor->orders.sets & ~sets) | turned_on[change];
    monitor->orders.forget_refusals |= change == SETS_RESET;
    for (enum counter_set set = 0; set < SET_COUNT; set++)
        if (sets & SET_BIT(set))
            monitor->automatic_until[set] = 0;
}

void monitor_clear_hardware(struct monitor *monitor, const GArray *targets)
{
    LOCKED(monitor);

    if (monitor->orders.clears == NULL)
        monitor->orders.clears = g_array_new(FALSE, FALSE, sizeof(struct clear_target));
    g_array_append_vals(monitor->orders.clears, targets->data, targets->len);
    want_sweep(monitor);
}
