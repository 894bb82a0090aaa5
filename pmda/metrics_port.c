/* What each port is, and the state of its link. */
#include "pmda/metric.h"

static const struct topo_port *port(const struct question *q)
{
    return &q->view->topology->ports[q->instance];
}

static uint64_t cell(const struct question *q, enum bank bank, enum column column)
{
    return image_cell(q->view->interval.to, bank, column, q->instance);
}

static bool get_name(struct question *q)
{
    return answer_text(q, topology_node_of(q->view->topology, q->instance)->name);
}

static bool get_lid(struct question *q)
{
    return answer_if_known(q, port(q)->lid);
}

static bool get_status_code(struct question *q)
{
    return answer_number(q, image_port_status(q->view->interval.to, q->instance));
}

static bool get_status(struct question *q)
{
    return answer_text(q, port_status_name(image_port_status(q->view->interval.to, q->instance)));
}

static counter_mask stuck_counters(const struct question *q)
{
    counter_mask stuck = 0;

    for (enum bank bank = BANK_MAIN; bank < BANK_VL0; bank++)
        stuck |= cell(q, bank, COLUMN_STUCK);
    return stuck;
}

static bool get_saturated(struct question *q)
{
    return image_port_answered(q->view->interval.to, q->instance) &&
           answer_number(q, (uint64_t)__builtin_popcountll(stuck_counters(q)));
}

static bool get_saturated_counters(struct question *q)
{
    g_string_truncate(q->list, 0);
    for (counter_mask stuck = stuck_counters(q); stuck != 0;)
        answer_append(q, counters[counter_take(&stuck)].name);
    return image_port_answered(q->view->interval.to, q->instance) && answer_text(q, q->list->str);
}

static bool get_groups(struct question *q)
{
    return answer_groups(q, &q->instance, 1);
}

static bool get_mtu(struct question *q)
{
    return port(q)->mtu != 0 && answer_number(q, 128U << port(q)->mtu);
}

static bool get_outside_clears(struct question *q)
{
    return answer_number(q, cell(q, BANK_MAIN, COLUMN_OUTSIDE_CLEARS));
}

static bool get_state(struct question *q)
{
    return answer_text(q, link_state_name(port(q)->state));
}

static bool get_state_code(struct question *q)
{
    return answer_number(q, port(q)->state);
}

static bool get_width(struct question *q)
{
    return answer_if_known(q, port(q)->lanes);
}

static bool get_speed(struct question *q)
{
    return port(q)->linked && answer_text(q, rate_speed_name(port(q)->speed));
}

static bool get_capacity(struct question *q)
{
    return answer_if_known(q, port(q)->capacity);
}

static bool get_peer(struct question *q)
{
    if (topology_port(q->view->topology, port(q)->peer) == NULL)
        return false;
    name_port(q->view->topology, port(q)->peer, q->text);
    return answer_text(q, q->text);
}

static bool get_measure(struct question *q)
{
    return answer_real(q,
                       q->view->summary->ports[q->instance].measures.of[(unsigned)q->argument + q->variant]);
}

static const struct metric_row rows[] = {
    {0, "port.name", STRING, get_name, .summary = "the name of the port's node",
     .help = "It is current also in an archive, where instance names and labels stay as they began."},
    {1, "port.lid", U32(NONE), get_lid, .summary = "the port's LID, or its switch's"},
    {2, "port.status", STRING, get_status, .summary = "ok, silent, skipped or down",
     .help = "A silent port has a link but did not answer in this sweep, and its counters have no value. "
             "A skipped one is not asked. A down port that still answers keeps its values."},
    {3, "port.status_code", U32(NONE), get_status_code, .summary = "0 ok, 1 silent, 2 skipped, 3 down"},
    {4, "port.saturated", U32(COUNT), get_saturated,
     .summary = "how many counters are stuck at their maximum",
     .help = "Such a counter has no value until somebody clears it in the device."},
    {5, "port.saturated_counters", STRING, get_saturated_counters,
     .summary = "the names of the stuck counters, separated by spaces"},
    {6, "port.outside_clears", COUNTER(COUNT), get_outside_clears,
     .summary = "sweeps that found a counter cleared by another tool or a reboot",
     .help = "The totals go on rising, but lack what was counted between the previous sweep and the clear."},
    {7, "port.utilization", REAL(NONE), get_measure, MEASURE_UTILIZATION,
     .summary = "bytes sent, as a percentage of the link's data rate",
     .help = "It takes what the port sent or what its peer received, whichever is more."},
    {8, "port.stall", REAL(NONE), get_measure, MEASURE_STALL,
     .summary = "the percentage of time with data to send and none sent",
     .help = "It is xmit_wait scaled by the chip's tick, so it compares across chips. It has no value if the "
             "port waited and the device does not tell its tick."},
    {9, "port.groups", STRING, get_groups, .summary = "the groups that choose the port, separated by spaces"},
    {16, "port.score.*", REAL(NONE), get_measure, .variants = category_variants, .summary = "the * score",
     .help = "Counts of events are scaled to fabric.config.score_period, and fabric.config.threshold says "
             "what is bad. It has no value on a device with none of its inputs."},
    {32, "port.link.state", STRING, get_state, .summary = "down, init, armed or active"},
    {33, "port.link.state_code", U32(NONE), get_state_code, .summary = "1 down, 2 init, 3 armed, 4 active"},
    {34, "port.link.width", U32(COUNT), get_width, .summary = "lanes in use"},
    {35, "port.link.speed", STRING, get_speed,
     .summary = "the speed of each lane, from SDR to XDR, or unknown"},
    {36, "port.link.capacity", U64(BYTE_RATE), get_capacity,
     .summary = "data bytes a second that the link can carry each way"},
    {37, "port.link.peer", STRING, get_peer, .summary = "the port at the other end, or the last one if down"},
    {38, "port.link.mtu", U32(BYTES), get_mtu, .summary = "the largest payload of a packet"},
};

const struct family port_family = {INDOM_PORT, ROWS(rows), .needs_image = true, .freezes = true};
