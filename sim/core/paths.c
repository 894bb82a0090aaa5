#include "sim/core/paths.h"

static bool answers_to(const struct sim_port *port, uint16_t lid)
{
    return lid != 0 && (lid >> port->lmc == port->lid >> port->lmc || lid == port->alias_lid);
}

/* Returns the last port reached if that is the LID's. The path holds the links crossed either way. */
static struct sim_port *trace(struct sim_port *at, uint16_t lid, enum sim_state needed, struct sim_path *path)
{
    for (path->length = 0; path->length < SIM_MAX_HOPS; path->length++) {
        const struct sim_node *node = at->node;
        struct sim_port *exit = at;

        if (node->type == SIM_SWITCH) {
            const unsigned number =
                lid <= node->top_lid && lid < node->route_count ? node->routes[lid] : WIRE_NO_ROUTE;

            if ((number == 0 || path->length == 0) && answers_to(node->ports, lid))
                return at;
            if (number == 0 || number > node->port_count)
                return NULL;
            exit = &node->ports[number];
        } else if (answers_to(at, lid)) {
            return at;
        } else if (path->length > 0) {
            return NULL;
        }
        /* An Armed port takes data, but sends none. */
        if (exit->state < needed || exit->peer->state < MIN(needed, SIM_ARMED))
            return NULL;
        path->exits[path->length] = exit;
        at = exit->peer;
    }
    return NULL;
}

bool sim_path_between(struct sim_port *from, const struct sim_port *to, struct sim_path *path)
{
    const struct sim_port *end = trace(sim_end_port(from), sim_end_port(to)->lid, SIM_ACTIVE, path);

    return end != NULL && sim_end_port(end) == sim_end_port(to);
}

static bool cross(struct sim_fabric *fabric, struct sim_port *exit, unsigned packets)
{
    if (fabric->counts_overhead)
        exit->mads_sent += packets;
    if (sim_chance(fabric, exit->loss))
        return false;
    if (fabric->counts_overhead)
        exit->peer->mads_received += packets;
    return true;
}

struct sim_port *sim_carry_by_lid(struct sim_fabric *fabric, struct sim_port *from, uint16_t lid,
                                  enum sim_state needed, unsigned packets)
{
    struct sim_path path;
    struct sim_port *end = trace(from, lid, needed, &path);

    for (unsigned i = 0; i < path.length; i++)
        if (!cross(fabric, path.exits[i], packets))
            return NULL;
    return end;
}

/* Only a switch passes an SMP on; an adapter can send its own through the port that it was given to. */
static struct sim_port *hop(struct sim_fabric *fabric, struct sim_port *at, unsigned number, bool is_sender)
{
    const struct sim_node *node = at->node;

    if (number == 0 || number > node->port_count)
        return NULL;
    if (node->type != SIM_SWITCH && (!is_sender || number != at->number))
        return NULL;

    struct sim_port *exit = &node->ports[number];

    return exit->state != SIM_DOWN && cross(fabric, exit, 1) ? exit->peer : NULL;
}

struct sim_port *sim_carry_directed(struct sim_fabric *fabric, struct sim_port *from, uint8_t *smp,
                                    uint16_t *lid)
{
    const bool returning = (smp[AT_STATUS] & WIRE_RETURNING) != 0;
    const unsigned hops = smp[AT_HOP_COUNT];
    const uint16_t near_lid = wire_get16(smp, returning ? AT_DR_DLID : AT_DR_SLID);
    const uint16_t far_lid = wire_get16(smp, returning ? AT_DR_SLID : AT_DR_DLID);
    struct sim_port *at = hops < SIM_MAX_HOPS ? from : NULL;

    if (at != NULL && near_lid != WIRE_PERMISSIVE_LID && *lid != WIRE_PERMISSIVE_LID)
        at = sim_carry_by_lid(fabric, at, *lid, SIM_INIT, 1);
    for (unsigned i = 1; i <= hops && at != NULL; i++) {
        at = hop(fabric, at, returning ? smp[AT_RETURN_PATH + hops + 1 - i] : smp[AT_INITIAL_PATH + i],
                 at == from && i == 1);
        if (at != NULL && !returning)
            smp[AT_RETURN_PATH + i] = at->number;
    }
    smp[AT_HOP_POINTER] = returning ? 0 : (uint8_t)(hops + 1);
    *lid = WIRE_PERMISSIVE_LID;
    if (at == NULL || far_lid == WIRE_PERMISSIVE_LID)
        return at;
    *lid = sim_end_port(at)->lid;
    return sim_carry_by_lid(fabric, at, far_lid, SIM_INIT, 1);
}
