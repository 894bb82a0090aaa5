#include "pmda/view.h"

struct view view_open(struct admin *admin)
{
    struct view view = {.snapshot = admin_snapshot(admin)};

    view.interval = snapshot_interval(&view.snapshot);
    view.topology = view.interval.to != NULL ? view.interval.to->topology : NULL;
    view.moment = trail_moment(&view.snapshot.trail, view.snapshot.now);
    return view;
}

void view_close(struct view *view)
{
    snapshot_release(&view->snapshot);
}
