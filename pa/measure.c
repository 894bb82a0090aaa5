#include "pa/measure.h"

#define BEST_QUALITY 5

/* One end of a link. A missing neighbour has an empty span, and so adds nothing. */
struct end {
    struct span span;
    double seconds;
    double event_scale; /* from a count in this span to a count in the scoring period */
    double tick_bytes;
    bool is_adapter;
};

static const struct end nobody;

/* A sum that has a value only if one of its terms has. */
struct score {
    double sum;
    bool has_input;
};

static struct end end_of(const struct interval *interval, const struct scoring *scoring, enum bank bank,
                         uint32_t port)
{
    struct end end = {.span = interval_span(interval, bank, port)};

    if (end.span.grown == 0)
        return end;
    end.seconds = usec_to_seconds(end.span.duration);
    end.event_scale = (double)scoring->period / (double)end.span.duration;
    end.tick_bytes = (double)image_cell(interval->to, BANK_MAIN, COLUMN_TICK_BYTES, port);
    end.is_adapter = topology_node_of(interval->to->topology, port)->type != NODE_SWITCH;
    return end;
}

static inline bool has(const struct end *end, enum counter counter)
{
    return (end->span.grown & COUNTER_BIT(counter)) != 0;
}

static inline bool has_exact(const struct end *end, enum counter counter)
{
    return (end->span.exact & COUNTER_BIT(counter)) != 0;
}

static inline double growth(const struct end *end, enum counter counter)
{
    return (double)span_growth(&end->span, counter);
}

static inline void add(struct score *score, bool has_input, double term)
{
    score->has_input |= has_input;
    score->sum += has_input ? term : 0;
}

/* A counter that saturated counts with the growth that was seen: too little beats nothing. */
static inline void add_events(struct score *score, uint32_t weight, const struct end *end,
                              enum counter counter)
{
    const double events = growth(end, counter);

    add(score, has_exact(end, counter) || events > 0, weight * events * end->event_scale);
}

static inline double value_of(struct score score)
{
    return score.has_input ? score.sum : NAN;
}

static inline double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* The share of `ticks` in the time that the port spent waiting or moving the bytes of `data`. */
static double time_share(const struct end *end, double ticks, enum counter data)
{
    const double lost = ticks * end->tick_bytes;

    return ratio(lost, lost + growth(end, data));
}

static double integrity(const uint32_t *weights, const struct end *port, const struct end *peer)
{
    static const struct {
        enum integrity_weight weight;
        enum counter counter;
    } terms[] = {
        {WEIGHT_LOCAL_LINK_INTEGRITY, LOCAL_LINK_INTEGRITY_ERRORS},
        {WEIGHT_RCV_ERRORS, RCV_ERRORS},
        {WEIGHT_LINK_ERROR_RECOVERY, LINK_ERROR_RECOVERY},
        {WEIGHT_LINK_DOWNED, LINK_DOWNED},
        {WEIGHT_UNCORRECTABLE_ERRORS, UNCORRECTABLE_ERRORS},
        {WEIGHT_FM_CONFIG_ERRORS, FM_CONFIG_ERRORS},
        {WEIGHT_SYMBOL_ERRORS, SYMBOL_ERRORS},
    };
    const uint64_t quality = row_get(port->span.to, COLUMN_QUALITY);
    struct score score = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        add_events(&score, weights[terms[i].weight], port, terms[i].counter);
    /* The receiver overruns because the sender ignores its credits. */
    add_events(&score, weights[WEIGHT_BUFFER_OVERRUNS], peer, EXCESSIVE_BUFFER_OVERRUNS);
    if (quality != 0) {
        const unsigned steps_down = BEST_QUALITY - (unsigned)MIN(quality - 1, BEST_QUALITY);

        add(&score, true, (double)weights[WEIGHT_LINK_QUALITY] * ((1U << steps_down) - 1));
        add(&score, true,
            (double)weights[WEIGHT_LANES_DOWN] * (double)row_get(port->span.to, COLUMN_LANES_DOWN));
    }
    return value_of(score);
}

static void add_time_share(struct score *score, double weight, const struct end *port, enum counter counter,
                           double ticks)
{
    if (weight > 0 && has(port, counter) && has_exact(port, XMIT_BYTES) && port->tick_bytes > 0)
        add(score, true, weight * time_share(port, ticks, XMIT_BYTES));
}

static void add_packet_ratio(struct score *score, double weight, const struct end *end, enum counter counter,
                             enum counter packets)
{
    if (has(end, counter) && has_exact(end, packets))
        add(score, true, weight * 1000 * ratio(growth(end, counter), growth(end, packets)));
}

/* Intel's six terms. They serve the whole port and the management VL alike. */
static struct score congestion_terms(const uint32_t *weights, const struct end *port, const struct end *peer,
                                     double wait)
{
    struct score score = {0};

    add_time_share(&score, weights[WEIGHT_XMIT_WAIT] * 10000.0, port, XMIT_WAIT, wait);
    add_time_share(&score, weights[WEIGHT_XMIT_TIME_CONG] * 1000.0, port, XMIT_TIME_CONG,
                   growth(port, XMIT_TIME_CONG));
    if (port->is_adapter)
        add_packet_ratio(&score, weights[WEIGHT_RCV_BECN], port, RCV_BECN, RCV_PKTS);
    add_packet_ratio(&score, weights[WEIGHT_MARK_FECN], port, MARK_FECN, XMIT_PKTS);
    add_packet_ratio(&score, weights[WEIGHT_RCV_FECN], peer, RCV_FECN, XMIT_PKTS);
    add_events(&score, weights[WEIGHT_CONG_DISCARDS], port, CONG_DISCARDS);
    return score;
}

/* Waiting that is spread over the VLs is less of a blockage than waiting on one. */
static double focused_wait(const struct interval *interval, uint32_t port, double whole)
{
    double worst = -1;

    for (unsigned vl = 0; vl < VL_COUNT && whole > 0; vl++) {
        const struct span span = interval_span(interval, BANK_VL0 + vl, port);
        uint64_t wait = 0;

        if (span_delta(&span, XMIT_WAIT, &wait))
            worst = MAX(worst, (double)wait);
    }
    return worst >= 0 ? MIN(worst * worst / whole, whole) : whole;
}

static double sma_congestion(const struct interval *interval, const struct scoring *scoring, uint32_t id,
                             const struct end *whole_port)
{
    const struct topo_port *link = &interval->to->topology->ports[id];
    struct score score = {0};

    if (interval->to->banks[BANK_VL0 + MANAGEMENT_VL] != NULL) {
        const struct end port = end_of(interval, scoring, BANK_VL0 + MANAGEMENT_VL, id);
        const struct end peer =
            link->linked ? end_of(interval, scoring, BANK_VL0 + MANAGEMENT_VL, link->peer) : nobody;

        score = congestion_terms(scoring->congestion, &port, &peer, growth(&port, XMIT_WAIT));
    }
    add_events(&score, scoring->congestion[WEIGHT_CONG_DISCARDS], whole_port, VL15_DROPPED);
    return value_of(score);
}

static double bubble(const struct end *port, const struct end *peer)
{
    const bool sends = has(port, XMIT_WASTED_BW) && has(port, XMIT_WAIT_DATA);
    const bool peer_receives = has(peer, RCV_BUBBLE);

    if (!sends && !peer_receives)
        return NAN;
    const double sent =
        time_share(port, growth(port, XMIT_WASTED_BW) + growth(port, XMIT_WAIT_DATA), XMIT_BYTES);
    const double received = time_share(peer, growth(peer, RCV_BUBBLE), RCV_BYTES);

    return 10000 * MAX(sent, received);
}

static double security(const struct end *port, const struct end *peer)
{
    struct score score = {0};

    add_events(&score, 1, port, XMIT_CONSTRAINT_ERRORS);
    add_events(&score, 1, peer, RCV_CONSTRAINT_ERRORS);
    return value_of(score);
}

static double routing(const struct end *port)
{
    struct score score = {0};

    add_events(&score, 1, port, RCV_SWITCH_RELAY_ERRORS);
    return value_of(score);
}

static double flow(const struct end *port, enum counter sent, const struct end *peer, enum counter received)
{
    return larger(has_exact(port, sent) ? growth(port, sent) / port->seconds : NAN,
                  has_exact(peer, received) ? growth(peer, received) / peer->seconds : NAN);
}

static double discards(const struct end *port)
{
    const double dropped = growth(port, XMIT_DISCARDS);

    if (!has_exact(port, XMIT_DISCARDS) || !has_exact(port, XMIT_PKTS))
        return NAN;
    return 100 * ratio(dropped, dropped + growth(port, XMIT_PKTS));
}

static double stall(const struct end *port, double capacity)
{
    const double ticks = growth(port, XMIT_WAIT);

    if (!has_exact(port, XMIT_WAIT) || capacity == 0 || (ticks > 0 && port->tick_bytes == 0))
        return NAN;
    return 100 * ticks * port->tick_bytes / (capacity * port->seconds);
}

/* What a whole port and one of its VLs have in common. */
static struct measures measure_traffic(const uint32_t *weights, const struct end *own, const struct end *peer,
                                       double capacity, double wait)
{
    struct measures measures = no_measures();
    struct score congestion = congestion_terms(weights, own, peer, wait);
    double *of = measures.of;

    of[MEASURE_BYTE_RATE] = flow(own, XMIT_BYTES, peer, RCV_BYTES);
    of[MEASURE_PACKET_RATE] = flow(own, XMIT_PKTS, peer, RCV_PKTS);
    of[MEASURE_UTILIZATION] = capacity > 0 ? 100 * of[MEASURE_BYTE_RATE] / capacity : NAN;
    of[MEASURE_DISCARDS] = discards(own);
    of[MEASURE_STALL] = stall(own, capacity);
    add(&congestion, !isnan(of[MEASURE_STALL]), weights[WEIGHT_STALL] * of[MEASURE_STALL]);
    of[CATEGORY_CONGESTION] = value_of(congestion);
    of[CATEGORY_BUBBLE] = bubble(own, peer);
    return measures;
}

struct measures measure_port(const struct interval *interval, const struct scoring *scoring, uint32_t port)
{
    const struct topo_port *link = &interval->to->topology->ports[port];
    const struct end own = end_of(interval, scoring, BANK_MAIN, port);

    if (own.span.grown == 0)
        return no_measures();
    const struct end peer = link->linked ? end_of(interval, scoring, BANK_MAIN, link->peer) : nobody;
    const double wait =
        scoring->congestion[WEIGHT_XMIT_WAIT] > 0 ? focused_wait(interval, port, growth(&own, XMIT_WAIT)) : 0;
    struct measures measures =
        measure_traffic(scoring->congestion, &own, &peer, (double)link->capacity, wait);

    measures.of[CATEGORY_INTEGRITY] = integrity(scoring->integrity, &own, &peer);
    measures.of[CATEGORY_SMA_CONGESTION] = sma_congestion(interval, scoring, port, &own);
    measures.of[CATEGORY_SECURITY] = security(&own, &peer);
    measures.of[CATEGORY_ROUTING] = routing(&own);
    return measures;
}

struct measures measure_lane(const struct interval *interval, const struct scoring *scoring, uint32_t port,
                             unsigned vl)
{
    const struct topo_port *link = &interval->to->topology->ports[port];
    const struct end own = end_of(interval, scoring, BANK_VL0 + vl, port);
    const struct end peer = end_of(interval, scoring, BANK_VL0 + vl, link->peer);

    return measure_traffic(scoring->congestion, &own, &peer, (double)link->capacity, growth(&own, XMIT_WAIT));
}

const char *measure_name(unsigned measure)
{
    static const char *const names[MEASURE_COUNT] = {"integrity", "congestion", "sma_congestion", "bubble",
                                                     "security",  "routing",    "utilization",    "byterate",
                                                     "pktrate",   "discards",   "stall"};

    return names[measure];
}
