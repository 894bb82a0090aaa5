/*
 * Among the shortest paths that sm/updown.h allows, each destination takes those that carry the fewest
 * pairs of hosts so far. On a regular fat tree that gives each host a way down of its own.
 */
#include "sm/updown.h"

#define UNREACHABLE (UINT32_MAX / 2)
#define NO_HOP UINT32_MAX
/* Moving traffic onto one idle link can, rarely, leave another idle. */
#define MAX_REVIVALS 4
#define MAX_RELIEFS 24
#define MAX_FRUITLESS_RELIEFS 2
/* Switches times LIDs. Beyond it, relief would delay the bring-up by seconds. */
#define MAX_RELIEVED_ENTRIES 8000000
/* A link is hot within this fraction of the busiest one's load. */
#define HOT_MARGIN 8
#define STRAIN_SQUARINGS 4

/* One switch's part in the routes to one destination. */
struct step {
    uint32_t distance;
    bool descends; /* packets may come down to it, so it must send them on down */
    bool uses_idle, moved;
    uint32_t first, end; /* its choices, in planner->choices */
    uint32_t hop;
    uint64_t cost, flow;
};

struct planner {
    const struct routing *routing;
    struct step *steps;      /* by place */
    uint32_t *nearest_first; /* the places that reach the destination, each after all of its choices */
    uint32_t reaching;
    uint32_t *choices; /* hops */
    uint64_t *load;    /* by hop: pairs of hosts */
    bool *idle;        /* by hop */
    uint32_t *hop_at;  /* by place and port */
    bool *kept;        /* by LID */
    uint64_t peak;     /* the highest load when the round began */
    bool changed;
};

/* A LID, which leaves `place` by `port`. */
struct destination {
    uint32_t place;
    uint16_t lid;
    uint8_t port;
};

static uint32_t distance_by(const struct planner *planner, uint32_t hop)
{
    return planner->steps[planner->routing->hops[hop].to].distance + 1;
}

static uint32_t shortest(const struct planner *planner, uint32_t hop, uint32_t end)
{
    uint32_t distance = UNREACHABLE;

    for (; hop < end; hop++)
        distance = MIN(distance, distance_by(planner, hop));
    return distance;
}

/* Earlier switches have their final distance by now, and later ones still that of going down alone. */
static uint32_t list_choices(struct planner *planner, uint32_t place, uint32_t next)
{
    const struct ranked_switch *from = &planner->routing->switches[place];
    struct step *step = &planner->steps[place];
    const uint32_t first = step->descends ? from->down : from->up;
    const uint32_t by_going_up = shortest(planner, first, from->down);
    const uint32_t end = step->distance <= by_going_up ? from->end : from->down;

    step->distance = MIN(step->distance, by_going_up);
    step->first = next;
    for (uint32_t hop = first; hop < end; hop++)
        if (distance_by(planner, hop) == step->distance) {
            planner->choices[next++] = hop;
            planner->steps[planner->routing->hops[hop].to].descends |= hop >= from->down;
        }
    return step->end = next;
}

static void aim_at(struct planner *planner, uint32_t target)
{
    const struct routing *routing = planner->routing;

    for (uint32_t place = 0; place < routing->count; place++)
        planner->steps[place] = (struct step){.distance = place == target ? 0 : UNREACHABLE, .hop = NO_HOP};
    for (uint32_t place = target; place-- > 0;)
        planner->steps[place].distance =
            shortest(planner, routing->switches[place].down, routing->switches[place].end);
    for (uint32_t place = 0, next = 0; place < routing->count; place++)
        next = list_choices(planner, place, next);
    planner->reaching = 0;
    for (uint32_t place = target; place-- > 0;)
        if (planner->steps[place].descends)
            planner->nearest_first[planner->reaching++] = place;
    for (uint32_t place = 0; place < routing->count; place++)
        if (!planner->steps[place].descends && planner->steps[place].end > planner->steps[place].first)
            planner->nearest_first[planner->reaching++] = place;
}

/* NO_HOP unless that port is one of the switch's choices. */
static uint32_t allowed_hop(const struct planner *planner, uint32_t place, uint8_t port)
{
    const struct step *step = &planner->steps[place];
    const uint32_t hop = planner->hop_at[(size_t)place << 8 | port];

    if (hop == NO_HOP)
        return NO_HOP;
    const uint32_t to = planner->routing->hops[hop].to;
    const bool right_way = to > place ? planner->steps[to].descends : !step->descends;

    return right_way && planner->steps[to].distance + 1 == step->distance ? hop : NO_HOP;
}

static uint8_t old_port(const struct route_switch *of, uint16_t lid)
{
    return of->old_table != NULL && lid < of->old_size ? of->old_table[lid] : NO_ROUTE;
}

/* Returns whether every switch has an allowed entry. */
static bool read_entries(struct planner *planner, uint16_t lid, bool old)
{
    bool complete = true;

    for (uint32_t i = 0; i < planner->reaching; i++) {
        const uint32_t place = planner->nearest_first[i];
        const struct route_switch *of = planner->routing->switches[place].of;

        planner->steps[place].hop = allowed_hop(planner, place, old ? old_port(of, lid) : of->table[lid]);
        complete &= planner->steps[place].hop != NO_HOP;
    }
    return complete;
}

/* Sends one unit from every host along the chosen hops. `sign` is 1, -1 to take that back, or 0 to look. */
static void carry(struct planner *planner, int64_t sign)
{
    for (uint32_t i = 0; i < planner->reaching; i++)
        planner->steps[planner->nearest_first[i]].flow =
            planner->routing->switches[planner->nearest_first[i]].hosts;
    for (uint32_t i = planner->reaching; i-- > 0;) {
        const struct step *step = &planner->steps[planner->nearest_first[i]];

        planner->load[step->hop] += (uint64_t)sign * step->flow;
        planner->steps[planner->routing->hops[step->hop].to].flow += step->flow;
    }
}

/* Switches themselves receive next to nothing, so they add no load. */
static void settle(struct planner *planner, struct destination to)
{
    if (to.port != 0)
        carry(planner, 1);
    planner->routing->switches[to.place].of->table[to.lid] = to.port;
    for (uint32_t i = 0; i < planner->reaching; i++) {
        const uint32_t place = planner->nearest_first[i];

        planner->routing->switches[place].of->table[to.lid] =
            planner->routing->hops[planner->steps[place].hop].port;
    }
}

static uint64_t cost_by(const struct planner *planner, uint32_t hop)
{
    return planner->load[hop] + planner->steps[planner->routing->hops[hop].to].cost;
}

static void keep_old(struct planner *planner, struct destination to)
{
    planner->kept[to.lid] = read_entries(planner, to.lid, true);
    if (planner->kept[to.lid])
        settle(planner, to);
}

static void fill_in(struct planner *planner, struct destination to)
{
    read_entries(planner, to.lid, true);
    for (uint32_t i = 0; i < planner->reaching; i++) {
        struct step *step = &planner->steps[planner->nearest_first[i]];
        uint32_t best = step->hop != NO_HOP ? step->hop : planner->choices[step->first];
        uint64_t lowest = cost_by(planner, best);

        for (uint32_t choice = step->first + 1; step->hop == NO_HOP && choice < step->end; choice++) {
            const uint64_t cost = cost_by(planner, planner->choices[choice]);

            if (cost < lowest) {
                lowest = cost;
                best = planner->choices[choice];
            }
        }
        step->hop = best;
        step->cost = lowest;
    }
    settle(planner, to);
}

/* Adds to all that follows a hop, as far as the destination. */
static void add_flow(struct planner *planner, uint32_t hop, int64_t flow)
{
    for (struct step *next; hop != NO_HOP; hop = next->hop) {
        next = &planner->steps[planner->routing->hops[hop].to];
        planner->load[hop] += (uint64_t)flow;
        next->flow += (uint64_t)flow;
    }
}

/* So steep that the busiest link of a path outweighs the others. */
static double strain(const struct planner *planner, uint64_t load)
{
    double power = (double)load / (double)planner->peak;

    for (int i = 0; i < STRAIN_SQUARINGS; i++)
        power *= power;
    return power;
}

static double added_strain(const struct planner *planner, uint32_t hop, uint64_t flow)
{
    double sum = 0;

    for (; hop != NO_HOP; hop = planner->steps[planner->routing->hops[hop].to].hop)
        sum += strain(planner, planner->load[hop] + flow) - strain(planner, planner->load[hop]);
    return sum;
}

static bool leads_over_hot(const struct planner *planner, uint32_t hop)
{
    while (hop != NO_HOP && planner->load[hop] < planner->peak - planner->peak / HOT_MARGIN)
        hop = planner->steps[planner->routing->hops[hop].to].hop;
    return hop != NO_HOP;
}

static void take_easiest(struct planner *planner, struct step *step)
{
    add_flow(planner, step->hop, -(int64_t)step->flow);
    double lowest = added_strain(planner, step->hop, step->flow);

    for (uint32_t choice = step->first; choice < step->end; choice++) {
        const double added = added_strain(planner, planner->choices[choice], step->flow);

        if (added < lowest) {
            lowest = added;
            step->hop = planner->choices[choice];
            planner->changed = true;
        }
    }
    add_flow(planner, step->hop, (int64_t)step->flow);
}

/* Where leaves differ, filling in leaves lumps. This evens them out, with entries that are new anyway. */
static void relieve(struct planner *planner, struct destination to)
{
    if (to.port == 0)
        return;
    read_entries(planner, to.lid, false);
    carry(planner, 0);
    for (uint32_t i = planner->reaching; i-- > 0;) {
        const uint32_t place = planner->nearest_first[i];
        struct route_switch *of = planner->routing->switches[place].of;
        struct step *step = &planner->steps[place];

        if (step->flow == 0 || old_port(of, to.lid) == of->table[to.lid] ||
            !leads_over_hot(planner, step->hop))
            continue;
        take_easiest(planner, step);
        of->table[to.lid] = planner->routing->hops[step->hop].port;
    }
}

static bool leads_over_idle(const struct planner *planner, uint32_t hop)
{
    return planner->idle[hop] || planner->steps[planner->routing->hops[hop].to].uses_idle;
}

static void prefer_idle(struct planner *planner, struct step *step)
{
    step->cost = cost_by(planner, step->hop);
    step->moved = false;
    for (uint32_t choice = step->first; choice < step->end; choice++) {
        const uint32_t hop = planner->choices[choice];

        if (leads_over_idle(planner, hop) && cost_by(planner, hop) < step->cost) {
            step->cost = cost_by(planner, hop);
            step->hop = hop;
            step->moved = true;
        }
    }
    step->uses_idle = leads_over_idle(planner, step->hop);
}

/* Moves routes onto links that were idle, for as long as those are the less loaded. */
static void revive(struct planner *planner, struct destination to)
{
    if (to.port == 0)
        return;
    read_entries(planner, to.lid, false);
    carry(planner, -1);
    for (uint32_t i = 0; i < planner->reaching; i++)
        prefer_idle(planner, &planner->steps[planner->nearest_first[i]]);
    carry(planner, 1);
    for (uint32_t i = 0; i < planner->reaching; i++) {
        const struct step *step = &planner->steps[planner->nearest_first[i]];

        /* An entry that no host's traffic uses is not worth a write. */
        if (step->moved && step->flow > 0) {
            planner->routing->switches[planner->nearest_first[i]].of->table[to.lid] =
                planner->routing->hops[step->hop].port;
            planner->changed = true;
        }
    }
}

static void for_each_destination(struct planner *planner, void (*work)(struct planner *, struct destination))
{
    for (uint32_t place = 0; place < planner->routing->count; place++) {
        const struct route_switch *of = planner->routing->switches[place].of;
        bool aimed = false;

        for (unsigned port = 0; port <= of->port_count; port++) {
            const uint16_t lid = port == 0 ? of->lid : of->exits[port].lid;

            if (lid == 0 || ((work == fill_in || work == relieve) && planner->kept[lid]))
                continue;
            if (!aimed)
                aim_at(planner, place);
            aimed = true;
            work(planner, (struct destination){place, lid, (uint8_t)port});
        }
    }
}

static bool mark_idle(struct planner *planner)
{
    bool any = false;

    for (uint32_t hop = 0; hop < planner->routing->hop_count; hop++)
        any |= planner->idle[hop] = planner->load[hop] == 0;
    return any;
}

static uint64_t highest_load(const struct planner *planner)
{
    uint64_t highest = 1;

    for (uint32_t hop = 0; hop < planner->routing->hop_count; hop++)
        highest = MAX(highest, planner->load[hop]);
    return highest;
}

static void run_reliefs(struct planner *planner)
{
    planner->peak = highest_load(planner);
    for (int round = 0, fruitless = 0; round < MAX_RELIEFS && fruitless < MAX_FRUITLESS_RELIEFS; round++) {
        const uint64_t before = planner->peak;

        planner->changed = false;
        for_each_destination(planner, relieve);
        if (!planner->changed)
            return;
        planner->peak = highest_load(planner);
        fruitless = planner->peak < before ? 0 : fruitless + 1;
    }
}

static void run_revivals(struct planner *planner)
{
    planner->changed = true;
    for (int round = 0; round < MAX_REVIVALS && planner->changed && mark_idle(planner); round++) {
        planner->changed = false;
        for_each_destination(planner, revive);
    }
}

static uint32_t *index_hops(const struct routing *routing)
{
    const size_t size = ((size_t)routing->count + 1) << 8;
    uint32_t *hop_at = memset(g_new(uint32_t, size), 0xff, size * sizeof *hop_at);

    for (uint32_t place = 0; place < routing->count; place++)
        for (uint32_t hop = routing->switches[place].up; hop < routing->switches[place].end; hop++)
            hop_at[(size_t)place << 8 | routing->hops[hop].port] = hop;
    return hop_at;
}

struct routing *routing_new(struct route_graph *graph)
{
    struct routing *routing = updown_new(graph);
    g_autofree struct step *steps = g_new0(struct step, routing->count + 1);
    g_autofree uint32_t *nearest_first = g_new0(uint32_t, routing->count + 1);
    g_autofree uint32_t *choices = g_new0(uint32_t, routing->hop_count + 1);
    g_autofree uint64_t *load = g_new0(uint64_t, routing->hop_count + 1);
    g_autofree bool *idle = g_new0(bool, routing->hop_count + 1);
    g_autofree uint32_t *hop_at = index_hops(routing);
    g_autofree bool *kept = g_new0(bool, graph->top + 1U);
    struct planner planner = {routing, steps, nearest_first, 0, choices, load, idle, hop_at, kept, 0, false};

    for (uint32_t i = 0; i < graph->count; i++)
        memset(graph->switches[i].table, NO_ROUTE, graph->top + 1U);
    for_each_destination(&planner, keep_old);
    for_each_destination(&planner, fill_in);
    if ((uint64_t)graph->count * graph->top <= MAX_RELIEVED_ENTRIES)
        run_reliefs(&planner);
    run_revivals(&planner);
    return routing;
}
