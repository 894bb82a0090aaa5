/* The agent's own health, its sweeps, and the size of the fabric. */
#include "pmda/metric.h"

static bool get_state(struct question *q)
{
    return answer_text(q, q->view->snapshot->status.state);
}

static bool get_ok(struct question *q)
{
    return answer_number(q, strcmp(q->view->snapshot->status.state, "ok") == 0);
}

static bool get_count(struct question *q)
{
    return answer_number(q, q->view->snapshot->status.count);
}

static bool get_timeouts(struct question *q)
{
    return answer_number(q, q->view->snapshot->status.timeouts);
}

static bool get_overruns(struct question *q)
{
    return answer_number(q, q->view->snapshot->status.overruns);
}

static bool get_interval(struct question *q)
{
    return answer_number(q, (uint64_t)monitor_settings(q->view->agent->monitor).interval);
}

static bool get_pa_state(struct question *q)
{
    return answer_text(q, server_status(q->view->agent->server).state);
}

static bool get_pa_clients(struct question *q)
{
    return answer_number(q, server_status(q->view->agent->server).clients);
}

static bool get_pa_requests(struct question *q)
{
    return answer_number(q, server_status(q->view->agent->server).requests);
}

static bool get_pa_refused(struct question *q)
{
    return answer_number(q, server_status(q->view->agent->server).refused);
}

static const struct metric_row agent_rows[] = {
    {0, "ok", U32(NONE), get_ok, .summary = "1 if the agent can watch the fabric, otherwise 0",
     .help =
         "fabric.state says what is wrong. Silent ports do not change it; see fabric.sweep.silent_ports."},
    {1, "state", STRING, get_state, .summary = "\"ok\", or in plain words what is wrong"},
    {2, "sweep.count", COUNTER(COUNT), get_count, .summary = "sweeps finished since the agent started"},
    {3, "sweep.timeouts", COUNTER(COUNT), get_timeouts, .summary = "requests that got no usable answer",
     .help = "Each attempt counts, also one whose retry succeeded."},
    {4, "sweep.overruns", COUNTER(COUNT), get_overruns,
     .summary = "sweeps that took longer than the interval"},
    {5, "sweep.interval", U64(USEC), get_interval, .summary = "time from the start of one sweep to the next"},
    {16, "pa.state", STRING, get_pa_state,
     .summary = "\"ok\", or why the PA server lacks its socket or its port"},
    {17, "pa.clients", U32(COUNT), get_pa_clients, .summary = "connections to the PA server",
     .help = "Unfinished TLS handshakes do not count."},
    {18, "pa.requests", COUNTER(COUNT), get_pa_requests,
     .summary = "requests that the PA server has answered",
     .help = "Answers with an error status count too."},
    {19, "pa.refused", COUNTER(COUNT), get_pa_refused,
     .summary = "connections that the PA server has refused or cut off",
     .help = "The causes are a bad certificate, a malformed, oversized or slow frame, and a limit on "
             "clients. The log names each cause at most once a minute."},
};

const struct family agent_family = {INDOM_NONE, ROWS(agent_rows)};

static bool get_time(struct question *q)
{
    return answer_real(q, usec_to_seconds(q->view->interval.to->wall_time));
}

static bool get_duration(struct question *q)
{
    return answer_number(q, (uint64_t)(q->view->interval.to->finished - q->view->interval.to->started));
}

static bool get_lag(struct question *q)
{
    return answer_number(q, (uint64_t)trail_lag(&q->view->snapshot->trail, q->view->snapshot->now));
}

static bool get_requests(struct question *q)
{
    return answer_number(q, q->view->interval.to->requests);
}

static bool get_silent_ports(struct question *q)
{
    return answer_number(q, q->view->interval.to->census.silent_ports);
}

static bool get_nodes(struct question *q)
{
    return answer_number(q, q->view->topology->connected[q->argument]);
}

/* The argument is 1 for links and 2 for their ends. */
static bool get_links(struct question *q)
{
    return answer_number(q, (uint64_t)q->argument * q->view->topology->links);
}

static bool get_changes(struct question *q)
{
    return answer_number(q, q->view->topology->changes);
}

static const struct metric_row topology_rows[] = {
    {0, "sweep.time", REAL(SEC), get_time, .summary = "when the last sweep started, as Unix time"},
    {1, "sweep.duration", U64(USEC), get_duration, .summary = "how long the last sweep took",
     .help = "It includes following the topology, and for the first sweep discovering it."},
    {2, "sweep.lag", U64(USEC), get_lag, .summary = "how old the live byte, packet and wait totals are",
     .help = "It is the interval, the longest recent sweep and a margin for retries. It drifts by at most "
             "0.5% of elapsed time, and jumps only when the interval is changed."},
    {3, "sweep.requests", U32(COUNT), get_requests, .summary = "management packets sent for the last sweep",
     .help = "Retries, probes of silent devices and checks of the topology all count."},
    {4, "sweep.silent_ports", U32(COUNT), get_silent_ports,
     .summary = "linked ports that did not answer in the last sweep"},
    {16, "topology.switches", U32(COUNT), get_nodes, NODE_SWITCH, .summary = "switches in the fabric"},
    {17, "topology.adapters", U32(COUNT), get_nodes, NODE_ADAPTER,
     .summary = "channel adapters in the fabric",
     .help = "An adapter with two cabled ports counts once. Aggregation nodes inside switches count too."},
    {18, "topology.routers", U32(COUNT), get_nodes, NODE_ROUTER, .summary = "routers in the fabric"},
    {19, "topology.links", U32(COUNT), get_links, 1, .summary = "cables whose link is up"},
    {20, "topology.ports", U32(COUNT), get_links, 2, .summary = "linked ports, two for each link"},
    {21, "topology.changes", COUNTER(COUNT), get_changes, .summary = "changes seen since discovery",
     .help = "A link that came or went, and a port's new rate or LID, or a node's new name, each count one."},
};

const struct family topology_family = {INDOM_NONE, ROWS(topology_rows), .needs_image = true};
