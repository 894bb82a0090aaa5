/* The subnet's managers, and the work of the embedded one. */
#include "pmda/metric.h"

static const struct sm_status *status(const struct question *q)
{
    return &q->view->snapshot->status.manager;
}

static bool get_mode(struct question *q)
{
    return answer_text(q, status(q)->managing ? "manage" : "observe");
}

static bool get_state(struct question *q)
{
    return answer_text(q, status(q)->managing ? manager_state_name(status(q)->state) : "off");
}

static bool get_state_code(struct question *q)
{
    return status(q)->managing && answer_number(q, status(q)->state);
}

#define FIGURE(field) (int)offsetof(struct sm_status, field)

static bool get_figure(struct question *q)
{
    return status(q)->managing &&
           answer_number(q, *(const uint64_t *)(const void *)((const char *)status(q) + q->argument));
}

static bool get_manager_count(struct question *q)
{
    return q->view->topology != NULL && answer_number(q, q->view->topology->manager_count);
}

static const struct metric_row own_rows[] = {
    {0, "sm.mode", STRING, get_mode, .summary = "observe, or manage if the agent is a subnet manager itself"},
    {1, "sm.state", STRING, get_state,
     .summary = "the agent's own manager: off, inactive, discovering, standby or master"},
    {2, "sm.state_code", U32(NONE), get_state_code,
     .summary = "the agent's own manager: 0 inactive, 1 discovering, 2 standby, 3 master"},
    {3, "sm.managers", U32(COUNT), get_manager_count,
     .summary = "subnet managers that answer, the agent's own included"},
    {4, "sm.sweeps", COUNTER(COUNT), get_figure, FIGURE(sweeps),
     .summary = "times that it brought the subnet into line after a change"},
    {5, "sm.duration", U64(USEC), get_figure, FIGURE(duration),
     .summary = "how long that took the last time"},
    {6, "sm.reroutes", COUNTER(COUNT), get_figure, FIGURE(reroutes),
     .summary = "times that it computed routes"},
    {7, "sm.writes", COUNTER(COUNT), get_figure, FIGURE(writes),
     .summary = "Sets that it made to configure the subnet"},
    {8, "sm.traps", COUNTER(COUNT), get_figure, FIGURE(traps), .summary = "traps received"},
    {9, "sm.sa_requests", COUNTER(COUNT), get_figure, FIGURE(sa_requests),
     .summary = "requests to the subnet administrator"},
    {10, "sm.multicast_groups", U64(COUNT), get_figure, FIGURE(multicast_groups),
     .summary = "multicast groups that exist"},
    {11, "sm.stuck_ports", U64(COUNT), get_figure, FIGURE(stuck_ports),
     .summary = "ports with a link that it could not make active; fabric.sm.stuck says which and why"},
};

const struct family sm_family = {INDOM_NONE, ROWS(own_rows)};

enum fact {
    NAME,
    LID,
    GUID,
    PRIORITY,
    STATE,
    STATE_CODE
};

static bool get_fact(struct question *q)
{
    const struct topo_manager *manager = instance_manager(q->view, q->instance);
    const struct topo_port *port = &q->view->topology->ports[manager->port];
    const uint64_t numbers[] = {[LID] = port->lid,
                                [GUID] = port->guid,
                                [PRIORITY] = manager->priority,
                                [STATE_CODE] = manager->state};

    if (q->argument == NAME)
        return answer_text(q, q->view->topology->nodes[port->node].name);
    return q->argument == STATE ? answer_text(q, manager_state_name(manager->state))
                                : answer_number(q, numbers[q->argument]);
}

static const struct metric_row manager_rows[] = {
    {0, "sm.manager.name", STRING, get_fact, NAME, .summary = "the node that the manager runs on"},
    {1, "sm.manager.lid", U32(NONE), get_fact, LID, .summary = "the manager's LID"},
    {2, "sm.manager.guid", U64(NONE), get_fact, GUID, .summary = "the manager's port GUID"},
    {3, "sm.manager.priority", U32(NONE), get_fact, PRIORITY,
     .summary = "the manager's priority, from 0 to 15"},
    {4, "sm.manager.state", STRING, get_fact, STATE, .summary = "inactive, discovering, standby or master"},
    {5, "sm.manager.state_code", U32(NONE), get_fact, STATE_CODE,
     .summary = "0 inactive, 1 discovering, 2 standby, 3 master"},
};

const struct family manager_family = {INDOM_MANAGER, ROWS(manager_rows), .needs_image = true};

static bool get_stuck_port(struct question *q)
{
    const struct stuck_port *stuck = &status(q)->stuck[q->instance - 1];

    g_snprintf(q->text, sizeof q->text, "0x%016" G_GINT64_MODIFIER "x:%u %s", stuck->node_guid, stuck->number,
               stuck->description);
    return q->instance <= status(q)->stuck_ports && answer_text(q, q->text);
}

static bool get_reason(struct question *q)
{
    return q->instance <= status(q)->stuck_ports &&
           answer_text(q, port_problem_text(status(q)->stuck[q->instance - 1].problem));
}

static const struct metric_row stuck_rows[] = {
    {0, "sm.stuck.port", STRING, get_stuck_port,
     .summary = "a port with a link that would not become active"},
    {1, "sm.stuck.reason", STRING, get_reason, .summary = "why it would not"},
};

const struct family stuck_family = {INDOM_STUCK, ROWS(stuck_rows), .needs_image = true};
