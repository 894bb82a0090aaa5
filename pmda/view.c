#include "pmda/view.h"

/* A hold is loaded and summarized in the background. A request waits this long in all, and then says "try
 * again". */
#define PATIENCE (900 * USEC_PER_MSEC)

static void fill_in(struct view *view, const struct report *report)
{
    view->summary = report_summary(report, view->snapshot->now + PATIENCE - system_clock.steady());
    if (view->summary == NULL) {
        view->problem = report_failed(report) ? -EIO : PM_ERR_AGAIN;
        return;
    }
    agent_enrol_vfs(view->agent, view->summary->groups);
    view->report = report;
    view->interval = report_extent(report)->images;
    view->topology = view->interval.to->topology;
    view->config = report_config(report);
}

struct view view_of(pmdaExt *pmda, const struct snapshot *snapshot, unsigned scope)
{
    struct view view = {
        .agent = agent_of(pmda), .snapshot = snapshot, .context = pmda->e_context, .scope = scope};
    const char *name = scope != 0 ? roster_name(view.agent->holds, scope - 1) : NULL;

    const struct report *report = scope == 0 ? snapshot->report : NULL;

    if (scope == 0) {
        view.baselines = snapshot->baselines;
        view.moment = trail_moment(&snapshot->trail, snapshot->now);
    } else if (name != NULL && (view.hold = holdings_find(snapshot->holdings, name)) != NULL) {
        report = view.hold->report;
        view.baselines = view.hold->baselines;
    }
    if (report != NULL)
        fill_in(&view, report);
    return view;
}
