/* The rows of focus lists and of queries. */
#include "pmda/metric.h"

enum fact {
    FACT_VALUE,
    FACT_NAME,
    FACT_GUID,
    FACT_NUMBER,
    FACT_ID,
    FACT_LID,
    FACT_STATUS,
    FACT_CAPACITY
};

#define OF_PEER 0x100 /* added to a fact */

static bool answer_row(struct question *q, const struct focus *focus)
{
    const uint32_t rank = q->instance % RANK_STRIDE;

    if (focus == NULL || rank > focus->count)
        return false;
    const struct focus_row *row = &focus->rows[rank - 1];
    const bool of_peer = (q->argument & OF_PEER) != 0;
    const uint32_t id = of_peer ? row->peer : row->port;
    const struct topo_port *port = &q->view->topology->ports[id];

    switch ((enum fact)(q->argument & ~OF_PEER)) {
    case FACT_VALUE:
        return answer_real(q, of_peer ? row->peer_value : row->value);
    case FACT_NAME:
        name_port(q->view->topology, id, q->text);
        return answer_text(q, q->text);
    case FACT_GUID:
        return answer_number(q, q->view->topology->nodes[port->node].guid);
    case FACT_NUMBER:
        return answer_number(q, port->number);
    case FACT_ID:
        return answer_number(q, id);
    case FACT_LID:
        return answer_if_known(q, port->lid);
    case FACT_STATUS:
        return answer_number(q, image_port_status(q->view->interval.to, id));
    default:
        return answer_if_known(q, port->capacity);
    }
}

static bool get_focus(struct question *q)
{
    return answer_row(
        q, &q->view->summary->by_group[question_group(q, q->instance / RANK_STRIDE)]->lists[q->variant]);
}

static bool get_lane_focus(struct question *q)
{
    return answer_row(
        q,
        &q->view->summary->by_lane[instance_vf(q->view, q->instance / RANK_STRIDE)][vf_selects[q->variant]]);
}

static const struct focus *answer_of(const struct question *q, uint32_t id)
{
    return report_answer(q->view->report, instance_query(q->view, id)->query);
}

static bool get_query(struct question *q)
{
    return answer_row(q, answer_of(q, q->instance / RANK_STRIDE));
}

/* clang-format off */
#define LIST_ROWS(name, get, variants, link) \
    {0, name ".value", REAL(NONE), get, FACT_VALUE, variants, "the value that ranks " link, NULL}, \
    {64, name ".port", STRING, get, FACT_NAME, variants, "the end that has the value, of " link, NULL}, \
    {128, name ".peer", STRING, get, FACT_NAME | OF_PEER, variants, "the other end of " link, NULL}, \
    {192, name ".peer_value", REAL(NONE), get, FACT_VALUE | OF_PEER, variants, "the other end's value, of " link, NULL}, \
    {256, name ".guid", U64(NONE), get, FACT_GUID, variants, "the port's node GUID, of " link, NULL}, \
    {320, name ".port_number", U32(NONE), get, FACT_NUMBER, variants, "the port's number, of " link, NULL}, \
    {384, name ".port_id", U32(NONE), get, FACT_ID, variants, "the port's instance id, of " link, \
     "Prometheus rounds GUIDs. This joins exactly with the instid label of the port metrics."}, \
    {448, name ".lid", U32(NONE), get, FACT_LID, variants, "the port's LID, of " link, NULL}, \
    {512, name ".status_code", U32(NONE), get, FACT_STATUS, variants, "the port's status code, of " link, NULL}, \
    {576, name ".peer_guid", U64(NONE), get, FACT_GUID | OF_PEER, variants, "the peer's node GUID, of " link, NULL}, \
    {640, name ".peer_port_number", U32(NONE), get, FACT_NUMBER | OF_PEER, variants, \
     "the peer's port number, of " link, NULL}, \
    {704, name ".peer_lid", U32(NONE), get, FACT_LID | OF_PEER, variants, "the peer's LID, of " link, NULL}, \
    {768, name ".peer_status_code", U32(NONE), get, FACT_STATUS | OF_PEER, variants, \
     "the peer's status code, of " link, NULL}, \
    {832, name ".capacity", U64(BYTE_RATE), get, FACT_CAPACITY, variants, "the data rate of " link, NULL}
/* clang-format on */

static const struct metric_row focus_rows[] = {
    LIST_ROWS("focus.*", get_focus, select_variants, "a link with *")};
static const struct metric_row query_rank_rows[] = {
    LIST_ROWS("focus.query", get_query, NULL, "a link that matches")};

static const struct metric_row vf_rows[] = {
    LIST_ROWS("vf.focus.*", get_focus, select_variants, "a virtual fabric's link with *")};
static const struct metric_row lane_rows[] = {
    LIST_ROWS("focus.vf*", get_lane_focus, vf_select_variants, "a link whose VL has *")};

const struct family vf_focus_family = {INDOM_VF_RANK, ROWS(vf_rows), .needs_image = true, .freezes = true};
const struct family lane_focus_family = {INDOM_VF_RANK, ROWS(lane_rows), .needs_image = true,
                                         .freezes = true};
const struct family focus_family = {INDOM_GROUP_RANK, ROWS(focus_rows), .needs_image = true, .freezes = true};
const struct family query_rank_family = {INDOM_QUERY_RANK, ROWS(query_rank_rows), .needs_image = true,
                                         .freezes = true};

static bool get_matches(struct question *q)
{
    const struct focus *focus = answer_of(q, q->instance);

    return focus != NULL && answer_number(q, focus->matches);
}

static bool get_text(struct question *q)
{
    g_autofree char *text = query_format(instance_query(q->view, q->instance)->query);

    return answer_text(q, g_string_assign(q->list, text)->str);
}

static const struct metric_row query_rows[] = {
    {0, "focus.query.count", U32(COUNT), get_matches, .summary = "all links that match the query"},
    {1, "focus.query.text", STRING, get_text, .summary = "the query's group and tests"},
};

const struct family query_family = {INDOM_QUERY, ROWS(query_rows), .needs_image = true, .freezes = true};
