#include "pa/recent.h"

/* Each keeps two images and a summary in memory. */
#define KEPT_REPORTS 4

struct recent {
    struct history *history;
    GMutex lock;
    const struct report *kept[KEPT_REPORTS]; /* the last used first, and then NULLs */
};

struct recent *recent_new(struct history *history)
{
    struct recent *recent = g_new0(struct recent, 1);

    recent->history = history;
    g_mutex_init(&recent->lock);
    return recent;
}

void recent_free(struct recent *recent)
{
    for (size_t i = 0; i < KEPT_REPORTS; i++)
        report_unref(recent->kept[i]);
    g_mutex_clear(&recent->lock);
    g_free(recent);
}

static bool serves(const struct report *report, const struct extent *extent, const struct config *config)
{
    return report != NULL && report_covers(report, extent) && report_config(report) == config &&
           !report_failed(report);
}

static const struct report *keep(struct recent *recent, const struct extent *extent,
                                 const struct config *config)
{
    size_t place = 0;

    g_mutex_lock(&recent->lock);
    while (place < KEPT_REPORTS - 1 && !serves(recent->kept[place], extent, config))
        place++;
    const struct report *old = recent->kept[place];
    const struct report *report = serves(old, extent, config) ? report_ref(old) : report_new(extent, config);

    for (; place > 0; place--)
        recent->kept[place] = recent->kept[place - 1];
    recent->kept[0] = report_ref(report);
    g_mutex_unlock(&recent->lock);
    report_unref(old);
    return report;
}

const struct report *recent_report(struct recent *recent, const struct snapshot *snapshot,
                                   struct moment moment, uint64_t origin, GError **error)
{
    const struct retained retained = {snapshot->ring, history_lock(recent->history), snapshot->wall_time};
    struct extent extent;
    const bool found = lookup_extent(&retained, &(struct when){.to = moment}, origin, &extent, error);

    history_unlock(recent->history);
    if (!found)
        return NULL;
    return report_covers(snapshot->report, &extent) ? report_ref(snapshot->report)
                                                    : keep(recent, &extent, snapshot->config);
}
