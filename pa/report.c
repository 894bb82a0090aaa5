#include "pa/report.h"

#include "base/shared.h"

struct report {
    struct extent extent;
    const struct config *config;
    GHashTable *answers; /* from a query, which it holds a reference to, to a struct focus */

    GMutex loading, summarizing; /* held for the whole work, so PCP's thread never takes them */
    GMutex lock;
    GCond summarized;
    struct summary *summary;
    atomic_bool failed;
};

static void free_answer(void *answer)
{
    focus_clear(answer);
    g_free(answer);
}

static void release_query(void *query)
{
    query_unref(query);
}

const struct report *report_new(const struct extent *extent, const struct config *config)
{
    struct report *report = g_atomic_rc_box_new0(struct report);

    report->extent = *extent;
    image_ref(extent->images.from);
    image_ref(extent->images.to);
    report->config = config_ref(config);
    report->answers = g_hash_table_new_full(NULL, NULL, release_query, free_answer);
    g_mutex_init(&report->loading);
    g_mutex_init(&report->summarizing);
    g_mutex_init(&report->lock);
    g_cond_init(&report->summarized);
    return report;
}

static void clear_report(void *object)
{
    struct report *report = object;

    g_cond_clear(&report->summarized);
    g_mutex_clear(&report->lock);
    g_mutex_clear(&report->summarizing);
    g_mutex_clear(&report->loading);
    g_hash_table_unref(report->answers);
    summary_free(report->summary);
    config_unref(report->config);
    image_unref(report->extent.images.from);
    image_unref(report->extent.images.to);
}

DEFINE_SHARED(report, clear_report)

const struct extent *report_extent(const struct report *report)
{
    return &report->extent;
}

bool report_covers(const struct report *report, const struct extent *extent)
{
    return report->extent.from == extent->from && report->extent.to == extent->to;
}

bool report_failed(const struct report *report)
{
    return report->failed;
}

const struct config *report_config(const struct report *report)
{
    return report->config;
}

static const struct groups *groups_for(const struct report *report, const struct report *similar)
{
    const struct summary *known = similar != NULL ? report_summary(similar, 0) : NULL;
    const struct topology *topology = report->extent.images.to->topology;

    if (known != NULL && known->groups->topology == topology && known->groups->config == report->config)
        return groups_ref(known->groups);
    return groups_new(topology, report->config);
}

static bool load_images(struct extent *extent, const struct image *similar, struct history *history)
{
    struct interval *images = &extent->images;
    g_autoptr(GError) error = NULL;

    if (images->to == NULL)
        images->to = history_load(history, extent->to, similar, &error);
    if (images->to != NULL && images->from == NULL && extent->from != 0)
        images->from = history_load(history, extent->from, images->to, &error);
    if (error != NULL)
        g_warning("a past image has no values: %s", error->message);
    return error == NULL;
}

static void conclude(struct report *report, struct summary *summary)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&report->lock);

    report->summary = summary;
    report->failed = summary == NULL;
    g_cond_broadcast(&report->summarized);
}

bool report_load(const struct report *report, const struct report *similar, struct history *history)
{
    struct report *filling = unconst(report);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&filling->loading);

    if (!report->failed &&
        !load_images(&filling->extent, similar != NULL ? similar->extent.images.to : NULL, history))
        conclude(filling, NULL);
    return !report->failed;
}

void report_summarize(const struct report *report, const struct report *similar, struct history *history)
{
    struct report *filling = unconst(report);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&filling->summarizing);

    if (report->summary != NULL || !report_load(report, similar, history))
        return;
    const struct groups *groups = groups_for(report, similar);

    conclude(filling, summary_new(&report->extent.images, groups));
    groups_unref(groups);
}

const struct summary *report_summary(const struct report *report, usec_t patience)
{
    struct report *waiting = unconst(report);
    const gint64 deadline = g_get_monotonic_time() + patience;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&waiting->lock);

    for (bool in_time = true; report->summary == NULL && !report->failed && in_time;)
        in_time = g_cond_wait_until(&waiting->summarized, &waiting->lock, deadline);
    return report->summary;
}

const struct focus *report_answer(const struct report *report, const struct query *query)
{
    const struct focus *known = g_hash_table_lookup(report->answers, query);

    if (known != NULL)
        return known;
    const int group = config_find_group(report->config, query->group);

    if (group < 0)
        return NULL;
    const struct focus answer = focus_filter(&report->summary->groups->all[group], report->summary->ports,
                                             report->config->focus_ranks, &query->filter);
    struct focus *kept = g_memdup2(&answer, sizeof answer);

    /* A long hold outlives many queries. */
    if (g_hash_table_size(report->answers) > MAX_QUERIES)
        g_hash_table_remove_all(report->answers);
    g_hash_table_insert(report->answers, unconst(query_ref(query)), kept);
    return kept;
}
