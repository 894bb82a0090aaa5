#include "sim/core/traffic.h"

#include "sim/core/counters.h"
#include "sim/core/paths.h"

struct flow {
    struct sim_port *from, *to;
    struct sim_stream stream;
};

struct sim_traffic {
    GArray *flows;
    GPtrArray *carriers; /* the ports that flows cross */
    bool flows_stale;
    struct sim_background background;
};

/* One stream as one end of a link counts it. */
struct crossing {
    struct sim_port *port;
    bool sends;
    enum sim_cause cause;
    usec_t now;
};

struct sim_traffic *sim_traffic_new(void)
{
    struct sim_traffic *traffic = g_new0(struct sim_traffic, 1);

    traffic->flows = g_array_new(false, false, sizeof(struct flow));
    traffic->carriers = g_ptr_array_new();
    return traffic;
}

void sim_traffic_free(struct sim_traffic *traffic)
{
    g_array_unref(traffic->flows);
    g_ptr_array_unref(traffic->carriers);
    g_free(traffic);
}

static void count_stream(struct crossing at, const struct sim_stream *stream, struct sim_pace bytes)
{
    const double packets = bytes.per_second / stream->packet_size;
    const struct {
        enum sim_counter counter;
        double per_second;
    } parts[] = {
        {at.sends ? C_XMIT_DATA : C_RCV_DATA, bytes.per_second / 4},
        {at.sends ? C_UNICAST_XMIT : C_UNICAST_RCV, packets * (1 - stream->multicast)},
        {at.sends ? C_MULTICAST_XMIT : C_MULTICAST_RCV, packets * stream->multicast},
    };

    /* Each part wanders in its own way, or one counter would predict the others. */
    for (unsigned i = 0; i < G_N_ELEMENTS(parts) && bytes.per_second > 0; i++)
        sim_meter_speed_up(at.port, at.cause, parts[i].counter, stream->vl,
                           (struct sim_pace){parts[i].per_second, bytes.vary, bytes.seed + i}, at.now);
}

static struct sim_pace steady_pace(const struct sim_stream *stream, const struct sim_port *sender)
{
    return (struct sim_pace){.per_second = stream->bytes + stream->share * sim_rate_capacity(sender->rate)};
}

static uint64_t port_seed(const struct sim_fabric *fabric, const struct sim_port *port, unsigned purpose)
{
    return sim_hash(sim_hash(port->node->guid ^ fabric->seed) + (port->number << 4U) + purpose);
}

/* From 0.5 to 1.5. */
static double spread(uint64_t seed)
{
    return 0.5 + (double)(seed >> 32) / (double)UINT32_MAX;
}

static struct sim_pace background_pace(const struct sim_fabric *fabric, uint64_t seed, double share,
                                       double whole)
{
    const double vary = fabric->traffic->background.vary;

    return (struct sim_pace){MIN(share * spread(seed), 1 / (1 + vary)) * whole, vary, (uint32_t)seed};
}

static void count_sender(const struct sim_fabric *fabric, struct crossing at, const struct sim_port *sender)
{
    const double share = fabric->traffic->background.share;

    if (sender->load != NULL)
        count_stream(at, &sender->load->stream, steady_pace(&sender->load->stream, sender));
    if (share > 0)
        count_stream(
            at, &(struct sim_stream){.packet_size = 2048 * spread(port_seed(fabric, sender, 0))},
            background_pace(fabric, port_seed(fabric, sender, 1), share, sim_rate_capacity(sender->rate)));
}

static void count_stalls(const struct sim_fabric *fabric, struct sim_port *port)
{
    const unsigned lanes = sim_node_is_quantum(port->node) ? 1 : port->rate.lanes;
    const double ticks = sim_rate_capacity(port->rate) / ((port->node->tick + 1U) * lanes);

    if (port->load != NULL)
        sim_meter_speed_up(port, CAUSE_LINK, C_XMIT_WAIT, port->load->stall_vl,
                           (struct sim_pace){.per_second = port->load->stall * ticks}, fabric->now);
    sim_meter_speed_up(
        port, CAUSE_LINK, C_XMIT_WAIT, 0,
        background_pace(fabric, port_seed(fabric, port, 2), fabric->traffic->background.stall, ticks),
        fabric->now);
}

static void refresh_port(const struct sim_fabric *fabric, struct sim_port *port)
{
    sim_meters_stop(port, CAUSE_LINK, fabric->now);
    if (port->peer == NULL || port->state != SIM_ACTIVE || port->peer->state != SIM_ACTIVE)
        return;
    count_sender(fabric, (struct crossing){port, true, CAUSE_LINK, fabric->now}, port);
    count_sender(fabric, (struct crossing){port, false, CAUSE_LINK, fabric->now}, port->peer);
    count_stalls(fabric, port);
}

void sim_traffic_link_changed(struct sim_fabric *fabric, struct sim_port *port)
{
    refresh_port(fabric, port);
    if (port->peer != NULL)
        refresh_port(fabric, port->peer);
    sim_traffic_routes_changed(fabric);
}

void sim_traffic_routes_changed(struct sim_fabric *fabric)
{
    fabric->traffic->flows_stale = true;
}

struct sim_load *sim_traffic_load(struct sim_port *port)
{
    if (port->load == NULL)
        port->load = g_new0(struct sim_load, 1);
    return port->load;
}

void sim_traffic_set_background(struct sim_fabric *fabric, struct sim_background background)
{
    fabric->traffic->background = background;
    FOR_EACH_ELEMENT (struct sim_node, node, fabric->nodes)
        FOR_EACH_PORT (port, node)
            refresh_port(fabric, port);
}

void sim_traffic_set_flow(struct sim_fabric *fabric, struct sim_port *from, struct sim_port *to,
                          struct sim_stream stream)
{
    GArray *flows = fabric->traffic->flows;
    const struct flow flow = {from, to, stream};

    for (unsigned i = flows->len; i-- > 0;)
        if (g_array_index(flows, struct flow, i).from == from &&
            g_array_index(flows, struct flow, i).to == to)
            g_array_remove_index_fast(flows, i);
    if (stream.bytes > 0 || stream.share > 0)
        g_array_append_val(flows, flow);
    sim_traffic_routes_changed(fabric);
}

void sim_traffic_end_all(struct sim_fabric *fabric)
{
    FOR_EACH_ELEMENT (struct sim_node, node, fabric->nodes) {
        FOR_EACH_PORT (port, node) {
            g_clear_pointer(&port->load, g_free);
            sim_meters_stop(port, CAUSE_EVENTS, fabric->now);
        }
    }
    g_array_set_size(fabric->traffic->flows, 0);
    sim_traffic_set_background(fabric, (struct sim_background){0});
    sim_traffic_routes_changed(fabric);
}

/* A flow that cannot arrive carries nothing: its sender would have given up. */
static void lay_flow(struct sim_fabric *fabric, const struct flow *flow)
{
    struct sim_path path;

    if (!sim_path_between(flow->from, flow->to, &path))
        return;
    for (unsigned end = 0; end < 2 * path.length; end++) {
        const bool sends = end % 2 == 0;
        struct sim_port *port = sends ? path.exits[end / 2] : path.exits[end / 2]->peer;

        count_stream((struct crossing){port, sends, CAUSE_FLOWS, fabric->now}, &flow->stream,
                     steady_pace(&flow->stream, path.exits[0]));
        if (!port->carries_flows)
            g_ptr_array_add(fabric->traffic->carriers, port);
        port->carries_flows = true;
    }
}

void sim_traffic_settle(struct sim_fabric *fabric)
{
    struct sim_traffic *traffic = fabric->traffic;

    if (!traffic->flows_stale)
        return;
    traffic->flows_stale = false;
    FOR_EACH_ELEMENT (struct sim_port, port, traffic->carriers) {
        sim_meters_stop(port, CAUSE_FLOWS, fabric->now);
        port->carries_flows = false;
    }
    g_ptr_array_set_size(traffic->carriers, 0);
    for (unsigned i = 0; i < traffic->flows->len; i++)
        lay_flow(fabric, &g_array_index(traffic->flows, struct flow, i));
}
