#include "pmda/view.h"

struct view view_of(pmdaExt *pmda, const struct snapshot *snapshot, unsigned scope)
{
    struct view view = {
        .agent = agent_of(pmda), .snapshot = snapshot, .context = pmda->e_context, .scope = scope};
    const char *name = scope != 0 ? roster_name(view.agent->holds, scope - 1) : NULL;

    if (scope == 0) {
        view.report = snapshot->report;
        view.baselines = snapshot->baselines;
        view.moment = trail_moment(&snapshot->trail, snapshot->now);
    } else if (name != NULL && (view.hold = holdings_find(snapshot->holdings, name)) != NULL) {
        view.report = view.hold->report;
        view.baselines = view.hold->baselines;
    }
    if (view.report != NULL) {
        view.interval = *report_interval(view.report);
        view.topology = view.interval.to->topology;
        view.config = report_config(view.report);
    }
    return view;
}
