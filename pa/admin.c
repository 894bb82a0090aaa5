#include "pa/admin.h"

#include "base/shared.h"
#include "mad/engine.h"

/* For the sweep's thread to be scheduled late. */
#define SCHEDULING_MARGIN (100 * USEC_PER_MSEC)

struct admin {
    const struct clock *clock;
    GThreadPool *summarizer; /* one thread, for the reports of new holds */
    GMutex lock;
    struct snapshot live;
};

static void summarize(void *report, void *context)
{
    AUTO_SNAPSHOT snapshot = admin_snapshot(context);

    /* A hold that was moved on or released before its turn came needs no summary. */
    for (size_t i = 0; i < holdings_count(snapshot.holdings); i++)
        if (snapshot.holdings->all[i].report == report) {
            report_summarize(report, snapshot.report);
            break;
        }
    report_unref(report);
}

struct admin *admin_new(const struct clock *clock, const struct config *config)
{
    struct admin *admin = g_new0(struct admin, 1);

    admin->clock = clock;
    admin->live.config = config_ref(config);
    g_strlcpy(admin->live.status.state, "starting: the first sweep is under way", STATE_SIZE);
    g_mutex_init(&admin->lock);
    admin->summarizer = g_thread_pool_new(summarize, admin, 1, TRUE, NULL);
    return admin;
}

void admin_free(struct admin *admin)
{
    g_thread_pool_free(admin->summarizer, FALSE, TRUE);
    snapshot_release(&admin->live);
    g_mutex_clear(&admin->lock);
    g_free(admin);
}

static void put_holding(struct admin *admin, const char *name, const struct holding *holding)
{
    const struct holdings *old = admin->live.holdings;
    const struct holding *replaced = holdings_find(old, name);

    admin->live.names_version += replaced == NULL || holding == NULL ||
                                 (replaced->report == NULL) != (holding->report == NULL) ||
                                 (replaced->query == NULL) != (holding->query == NULL);
    admin->live.holdings = holdings_with(old, name, holding);
    holdings_unref(old);
}

/*
 * Every call starts here, so leases need no timer. The time is read under the lock, so that a later
 * time is never paired with an older state.
 */
static GMutexLocker *enter(struct admin *admin)
{
    GMutexLocker *locker = g_mutex_locker_new(&admin->lock);
    struct snapshot *live = &admin->live;

    live->now = admin->clock->steady();
    live->wall_time = admin->clock->wall();
    for (const struct holding *overdue; (overdue = holdings_overdue(live->holdings, live->now)) != NULL;) {
        struct holding expired = {.owner = overdue->owner};

        g_strlcpy(expired.name, overdue->name, sizeof expired.name);
        put_holding(admin, expired.name, &expired);
    }
    return locker;
}

void admin_configure(struct admin *admin, const struct config *config)
{
    g_autoptr(GMutexLocker) locker = enter(admin);

    config_unref(admin->live.config);
    admin->live.config = config_ref(config);
}

static const struct report *report_newest(const struct snapshot *before, const struct image *image)
{
    const struct report *report =
        report_new(&(struct interval){ring_at(before->ring, 0), image}, before->config);

    report_summarize(report, before->report);
    for (size_t i = 0; i < holdings_count(before->holdings); i++)
        if (before->holdings->all[i].query != NULL)
            report_answer(report, before->holdings->all[i].query);
    return report;
}

void admin_publish(void *context, const struct image *image, const struct sweep_status *status)
{
    struct admin *admin = context;
    /* Holding the old state also makes its images die after the unlock. */
    AUTO_SNAPSHOT before = admin_snapshot(admin);
    const struct report *report = image != NULL ? report_newest(&before, image) : NULL;
    g_autoptr(GMutexLocker) locker = enter(admin);
    struct snapshot *live = &admin->live;

    live->status = *status;
    if (image == NULL)
        return;
    report_unref(live->report);
    live->report = report;
    ring_unref(live->ring);
    live->ring = ring_with(image, before.ring, 0, live->config->total_images + 1);
    trail_add(&live->trail, image, live->now, engine_retry_budget(live->config) + SCHEDULING_MARGIN);
}

struct snapshot admin_snapshot(struct admin *admin)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct snapshot *live = &admin->live;

    config_ref(live->config);
    ring_ref(live->ring);
    report_ref(live->report);
    baselines_ref(live->baselines);
    holdings_ref(live->holdings);
    ring_ref(live->trail.images);
    return *live;
}

void snapshot_release(struct snapshot *snapshot)
{
    config_unref(snapshot->config);
    ring_unref(snapshot->ring);
    report_unref(snapshot->report);
    baselines_unref(snapshot->baselines);
    holdings_unref(snapshot->holdings);
    ring_unref(snapshot->trail.images);
    *snapshot = (struct snapshot){0};
}

struct retained snapshot_retained(const struct snapshot *snapshot)
{
    const struct ring *ring = snapshot->ring;
    /* The oldest is there only for the deltas of the next, unless it is the very first. */
    const size_t usable = ring != NULL ? ring->count - (ring_at(ring, ring->count - 1)->number > 1) : 0;

    return (struct retained){ring, MIN(usable, snapshot->config->total_images), snapshot->wall_time};
}

static bool same_interval(const struct interval *a, const struct interval *b)
{
    return a->from == b->from && a->to == b->to;
}

/* Points `hold`, which has its name and owner, at the images. Offsets count from `origin`. */
static bool point_hold(struct admin *admin, struct holding hold, const struct when *when,
                       const struct report *origin, GError **error)
{
    const struct snapshot *live = &admin->live;
    const struct retained retained = snapshot_retained(live);
    struct interval interval;

    if (!lookup_interval(&retained, when, report_interval(origin)->to, &interval, error))
        return false;
    const bool is_live = same_interval(&interval, report_interval(live->report));

    hold.report = is_live ? report_ref(live->report) : report_new(&interval, live->config);
    hold.baselines = live->baselines;
    hold.expires = live->now + live->config->lease;
    put_holding(admin, hold.name, &hold);
    if (is_live)
        report_unref(hold.report);
    else
        g_thread_pool_push(admin->summarizer, unconst(hold.report), NULL);
    return true;
}

static struct holding new_holding(const char *name, const struct owner *owner)
{
    struct holding holding = {.owner = owner->uid};

    g_strlcpy(holding.name, name, sizeof holding.name);
    return holding;
}

bool admin_freeze(struct admin *admin, const struct owner *owner, const char *name, const struct when *when,
                  GError **error)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct snapshot *live = &admin->live;

    if (!holdings_have_room(live->holdings, name, true, owner, live->config, error))
        return false;
    if (live->report == NULL)
        return fail(error, ERROR_NOT_READY, "there is no image yet: %s", live->status.state);
    return point_hold(admin, new_holding(name, owner), when, live->report, error);
}

static const struct holding *own_hold(const struct admin *admin, const struct owner *owner, const char *name,
                                      GError **error)
{
    const struct holding *hold = holdings_find_own(admin->live.holdings, name, owner, error);

    if (hold == NULL || hold->report != NULL)
        return hold;
    fail(error, ERROR_NOT_FOUND, "%s is a query, not a hold", name);
    return NULL;
}

bool admin_move(struct admin *admin, const struct owner *owner, const char *name, const struct when *when,
                GError **error)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct holding *hold = own_hold(admin, owner, name, error);

    return hold != NULL && point_hold(admin, *hold, when, hold->report, error);
}

bool admin_renew(struct admin *admin, const struct owner *owner, const char *name, GError **error)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct holding *hold = own_hold(admin, owner, name, error);

    if (hold == NULL)
        return false;
    struct holding renewed = *hold;

    renewed.expires = admin->live.now + admin->live.config->lease;
    put_holding(admin, renewed.name, &renewed);
    return true;
}

bool admin_release(struct admin *admin, const struct owner *owner, const char *name, GError **error)
{
    g_autoptr(GMutexLocker) locker = enter(admin);

    if (holdings_find_own(admin->live.holdings, name, owner, error) == NULL)
        return false;
    put_holding(admin, name, NULL);
    return true;
}

bool admin_add_query(struct admin *admin, const struct owner *owner, const char *name,
                     const struct query *query, GError **error)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct snapshot *live = &admin->live;
    const struct holding *old = holdings_find(live->holdings, name);

    if (!holdings_have_room(live->holdings, name, false, owner, live->config, error))
        return false;
    if (config_find_group(live->config, query->group) < 0)
        return fail(error, ERROR_NOT_FOUND, "there is no group called \"%s\"", query->group);
    struct holding holding = old != NULL && old->query != NULL ? *old : new_holding(name, owner);

    holding.query = query;
    put_holding(admin, name, &holding);
    return true;
}

void admin_clear(struct admin *admin, const GArray *ports, counter_mask chosen)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct baselines *old = admin->live.baselines;

    admin->live.baselines = baselines_clear(old, ring_at(admin->live.ring, 0), ports, chosen);
    baselines_unref(old);
}
