#include "pa/admin.h"

#include "base/shared.h"
#include "mad/engine.h"
#include "pa/saved.h"

/* For the sweep's thread to be scheduled late. */
#define SCHEDULING_MARGIN (100 * USEC_PER_MSEC)

struct admin {
    const struct clock *clock;
    GThreadPool *summarizer; /* one thread, for the reports of new holds */
    struct history *history;
    GMutex lock;
    struct snapshot live;
    bool unsaved; /* holds, queries or clears have changed */
};

static void summarize(void *report, void *context)
{
    AUTO_SNAPSHOT snapshot = admin_snapshot(context);

    /* A hold that was moved on or released before its turn came needs no summary. */
    for (size_t i = 0; i < holdings_count(snapshot.holdings); i++)
        if (snapshot.holdings->all[i].report == report) {
            report_summarize(report, snapshot.report, admin_history(context));
            break;
        }
    report_unref(report);
}

struct admin *admin_new(const struct clock *clock, const struct config *config, const char *state_directory)
{
    struct admin *admin = g_new0(struct admin, 1);

    admin->clock = clock;
    admin->history = history_new(clock, state_directory, config);
    admin->live.config = config_ref(config);
    g_strlcpy(admin->live.status.state, "starting: the first sweep is under way", STATE_SIZE);
    g_mutex_init(&admin->lock);
    admin->summarizer = g_thread_pool_new(summarize, admin, 1, TRUE, NULL);
    return admin;
}

struct history *admin_history(struct admin *admin)
{
    return admin->history;
}

static void save(struct admin *admin)
{
    if (admin->unsaved)
        history_save_users(admin->history, saved_state_of(admin->live.holdings, admin->live.baselines));
    admin->unsaved = false;
}

void admin_free(struct admin *admin)
{
    g_thread_pool_free(admin->summarizer, FALSE, TRUE);
    save(admin);
    history_free(admin->history);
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
    admin->unsaved = true;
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
    history_configure(admin->history, config);
}

static void restore_holding(struct admin *admin, const struct stored_holding *stored, const GArray *on_disk)
{
    const struct snapshot *live = &admin->live;
    const bool is_hold = stored->query == NULL;
    struct holding holding;

    if (holdings_count_of(live->holdings, is_hold) >= (is_hold ? MAX_HOLDS : MAX_QUERIES) ||
        !saved_holding(stored, on_disk, live->config, &holding))
        return;
    put_holding(admin, holding.name, &holding);
    query_unref(holding.query);
    if (holding.report != NULL)
        g_thread_pool_push(admin->summarizer, unconst(holding.report), NULL);
}

const struct image *admin_resume(void *context)
{
    struct admin *admin = context;
    const struct image *newest = NULL;
    struct user_state *users = NULL;

    history_restore(admin->history, &newest, &users);
    g_autoptr(GMutexLocker) locker = enter(admin);

    /* It only gives the first new image its deltas. Its own values are too old to be live. */
    if (newest != NULL)
        admin->live.ring = ring_with(newest, NULL, 0, 1);
    if (users != NULL) {
        const GArray *on_disk = history_lock(admin->history);

        admin->live.baselines = baselines_ref(users->baselines);
        for (guint i = 0; i < users->holdings->len; i++)
            restore_holding(admin, &g_array_index(users->holdings, struct stored_holding, i), on_disk);
        history_unlock(admin->history);
    }
    user_state_free(users);
    admin->unsaved = true;
    save(admin);
    return newest;
}

static const struct report *report_newest(const struct snapshot *before, const struct image *image)
{
    const struct image *previous = ring_at(before->ring, 0);
    const struct extent extent = {previous != NULL ? previous->number : 0, image->number, {previous, image}};
    const struct report *report = report_new(&extent, before->config);

    report_summarize(report, before->report, NULL);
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
    history_add(admin->history, image);
    /* Renewals and expiries are saved only now. */
    save(admin);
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

size_t snapshot_image_count(const struct snapshot *snapshot)
{
    const struct ring *ring = snapshot->ring;
    const size_t with_deltas = ring != NULL ? ring->count - (ring_at(ring, ring->count - 1)->number > 1) : 0;

    return MIN(with_deltas, snapshot->config->total_images);
}

static void hold_report(struct admin *admin, struct holding hold, const struct report *report)
{
    const struct snapshot *live = &admin->live;

    hold.report = report;
    hold.baselines = live->baselines;
    hold.expires = live->now + live->config->lease;
    put_holding(admin, hold.name, &hold);
    save(admin);
    if (report != live->report)
        g_thread_pool_push(admin->summarizer, unconst(report_ref(report)), NULL);
}

static void hold_extent(struct admin *admin, struct holding hold, const struct extent *extent)
{
    const struct snapshot *live = &admin->live;
    const struct report *report =
        report_covers(live->report, extent) ? report_ref(live->report) : report_new(extent, live->config);

    hold_report(admin, hold, report);
    report_unref(report);
}

/* Points `hold`, which has its name and owner, at the images. Offsets count from `origin`, or the newest. */
static bool point_hold(struct admin *admin, struct holding hold, const struct when *when,
                       const struct report *origin, GError **error)
{
    const struct snapshot *live = &admin->live;
    struct extent extent;

    if (live->report == NULL)
        return fail(error, ERROR_NOT_READY, "there is no image yet: %s", live->status.state);
    const struct retained retained = {live->ring, history_lock(admin->history), live->wall_time};
    const bool found = lookup_extent(
        &retained, when, report_extent(origin != NULL ? origin : live->report)->to, &extent, error);

    if (found)
        hold_extent(admin, hold, &extent);
    history_unlock(admin->history);
    return found;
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

    return holdings_have_room(live->holdings, name, true, owner, live->config, error) &&
           point_hold(admin, new_holding(name, owner), when, NULL, error);
}

bool admin_freeze_report(struct admin *admin, const struct owner *owner, const struct report *report,
                         unsigned *number, GError **error)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct snapshot *live = &admin->live;
    char name[HOLDING_NAME_LENGTH + 1];

    *number = holdings_free_number(live->holdings, name);
    if (!holdings_have_room(live->holdings, name, true, owner, live->config, error))
        return false;
    hold_report(admin, new_holding(name, owner), report);
    return true;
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

bool admin_move_to_report(struct admin *admin, const struct owner *owner, const char *name,
                          const struct report *report, GError **error)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct holding *hold = own_hold(admin, owner, name, error);

    if (hold != NULL)
        hold_report(admin, *hold, report);
    return hold != NULL;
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
    save(admin);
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
    save(admin);
    return true;
}

void admin_clear(struct admin *admin, const GArray *targets)
{
    g_autoptr(GMutexLocker) locker = enter(admin);
    const struct baselines *old = admin->live.baselines;

    admin->live.baselines = baselines_clear(old, ring_at(admin->live.ring, 0), targets);
    baselines_unref(old);
    admin->unsaved = true;
    save(admin);
}
