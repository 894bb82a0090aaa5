/*
 * The order grows from one leaf. Whenever a switch joins, so does everything above it; then the highest
 * neighbour comes next. On a fat tree that leaves every shortest path between hosts allowed, also when
 * cables are missing. On other shapes it is a breadth-first order.
 */
#include "sm/updown.h"

#define UNKNOWN UINT32_MAX
/* A spine may have a few hosts too, such as a manager or an aggregation node. */
#define LEAF_SHARE 4

struct standing {
    uint32_t hosts, links;
    uint32_t level; /* hops from the nearest leaf */
    uint32_t seen;  /* when a neighbour first joined the order */
};

struct ordering {
    const struct route_graph *graph;
    struct standing *standings;
    struct routing *routing;
    uint32_t sightings;
};

#define FOR_EACH_EXIT(exit, of)                                                                              \
    for (const struct route_exit *(exit) = (of)->exits + 1; (exit) <= (of)->exits + (of)->port_count;        \
         (exit)++)

/* Returns the most hosts on one switch. */
static uint32_t count_neighbours(const struct route_graph *graph, struct standing *standings)
{
    uint32_t most = 0;

    for (uint32_t i = 0; i < graph->count; i++) {
        standings[i] = (struct standing){.level = UNKNOWN, .seen = UNKNOWN};
        FOR_EACH_EXIT(exit, &graph->switches[i])
        {
            standings[i].hosts += exit->lid != 0;
            standings[i].links += exit->peer_switch != NO_SWITCH;
        }
        most = MAX(most, standings[i].hosts);
    }
    return most;
}

static void find_levels(const struct route_graph *graph, struct standing *standings)
{
    const uint32_t most = count_neighbours(graph, standings);
    g_autofree uint32_t *queue = g_new(uint32_t, graph->count + 1);
    uint32_t length = 0;

    for (uint32_t i = 0; i < graph->count; i++)
        if (standings[i].hosts * LEAF_SHARE >= most) {
            standings[i].level = 0;
            queue[length++] = i;
        }
    for (uint32_t next = 0; next < length; next++)
        FOR_EACH_EXIT(exit, &graph->switches[queue[next]])
    if (exit->peer_switch != NO_SWITCH && standings[exit->peer_switch].level == UNKNOWN) {
        standings[exit->peer_switch].level = standings[queue[next]].level + 1;
        queue[length++] = exit->peer_switch;
    }
}

static bool comes_before(const struct ordering *ordering, uint32_t first, uint32_t second)
{
    const struct standing *a = &ordering->standings[first];
    const struct standing *b = &ordering->standings[second];

    if (a->seen != UNKNOWN && b->seen != UNKNOWN && a->level != b->level)
        return a->level > b->level;
    if (a->seen != b->seen)
        return a->seen < b->seen;
    /* Neither touches the order: the root is a leaf that misses no cable. */
    if (a->level != b->level)
        return a->level < b->level;
    if (a->links != b->links)
        return a->links > b->links;
    return ordering->graph->switches[first].guid < ordering->graph->switches[second].guid;
}

static uint32_t best_outsider(const struct ordering *ordering)
{
    uint32_t best = UNKNOWN;

    for (uint32_t i = 0; i < ordering->graph->count; i++)
        if (ordering->routing->place_of[i] == UNKNOWN && (best == UNKNOWN || comes_before(ordering, i, best)))
            best = i;
    return best;
}

static void append(struct ordering *ordering, uint32_t index)
{
    struct routing *routing = ordering->routing;

    routing->place_of[index] = routing->count;
    routing->switches[routing->count++] = (struct ranked_switch){.of = &ordering->graph->switches[index],
                                                                 .hosts = ordering->standings[index].hosts};
    routing->hop_count += ordering->standings[index].links;
}

static void meet_neighbours(struct ordering *ordering, const struct route_switch *member)
{
    const uint32_t level = ordering->standings[member - ordering->graph->switches].level;

    FOR_EACH_EXIT(exit, member)
    {
        if (exit->peer_switch == NO_SWITCH || ordering->routing->place_of[exit->peer_switch] != UNKNOWN)
            continue;
        struct standing *neighbour = &ordering->standings[exit->peer_switch];

        if (neighbour->level > level)
            append(ordering, exit->peer_switch);
        else if (neighbour->seen == UNKNOWN)
            neighbour->seen = ordering->sightings++;
    }
}

static uint32_t list_hops(struct routing *routing, uint32_t place, uint32_t next, bool up)
{
    const struct route_switch *from = routing->switches[place].of;

    FOR_EACH_EXIT(exit, from)
    {
        const uint32_t to = exit->peer_switch != NO_SWITCH ? routing->place_of[exit->peer_switch] : place;

        if (up ? to < place : to > place)
            routing->hops[next++] = (struct hop){to, (uint8_t)(exit - from->exits)};
    }
    return next;
}

struct routing *updown_new(const struct route_graph *graph)
{
    g_autofree struct standing *standings = g_new0(struct standing, graph->count + 1);
    struct routing *routing = g_new0(struct routing, 1);
    struct ordering ordering = {graph, standings, routing, 0};

    routing->switches = g_new0(struct ranked_switch, graph->count + 1);
    routing->place_of = g_new(uint32_t, graph->count + 1);
    memset(routing->place_of, 0xff, graph->count * sizeof *routing->place_of);
    find_levels(graph, standings);
    for (uint32_t place = 0; place < graph->count; place++) {
        if (place == routing->count)
            append(&ordering, best_outsider(&ordering));
        meet_neighbours(&ordering, routing->switches[place].of);
    }
    routing->hops = g_new0(struct hop, routing->hop_count + 1);
    for (uint32_t place = 0, next = 0; place < routing->count; place++) {
        struct ranked_switch *ranked = &routing->switches[place];

        ranked->up = next;
        ranked->down = list_hops(routing, place, ranked->up, true);
        ranked->end = next = list_hops(routing, place, ranked->down, false);
    }
    return routing;
}

void routing_free(struct routing *routing)
{
    g_free(routing->hops);
    g_free(routing->place_of);
    g_free(routing->switches);
    g_free(routing);
}

/* NULL at the top. */
static const struct hop *way_up(const struct routing *routing, uint32_t place, unsigned variety)
{
    const struct ranked_switch *from = &routing->switches[place];

    return from->down > from->up ? &routing->hops[from->up + variety % (from->down - from->up)] : NULL;
}

/* Each switch has one way up in the tree, so no path in it goes down and then up. */
void routing_tree(const struct routing *routing, const struct tree_member *members, size_t count,
                  unsigned variety, void (*use)(void *context, uint32_t on_switch, uint8_t port),
                  void *context)
{
    g_autofree uint32_t *below = g_new0(uint32_t, routing->count + 1);

    for (size_t i = 0; i < count; i++) {
        below[routing->place_of[members[i].on_switch]]++;
        use(context, members[i].on_switch, members[i].port);
    }
    for (uint32_t place = routing->count; place-- > 0;) {
        const struct hop *hop = way_up(routing, place, variety);

        if (hop == NULL || below[place] == 0 || below[place] == count)
            continue;
        const struct route_exit *exit = &routing->switches[place].of->exits[hop->port];
        const struct route_exit *back = &routing->switches[hop->to].of->exits[exit->peer_port];

        below[hop->to] += below[place];
        use(context, back->peer_switch, hop->port);
        use(context, exit->peer_switch, exit->peer_port);
    }
}
