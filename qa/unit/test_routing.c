/* Properties of the routes on seeded fabrics, judged from the tables and the cables alone. */
#include "qa/unit/support/unit.h"
#include "sm/routing.h"

#define MAX_SWITCHES 48
#define PORTS 24
#define LIDS 256
#define SEEDS 160
#define GROUPS 4

enum shape {
    FAT_TREE,
    DAMAGED_TREE,
    TORUS,
    RANDOM,
    SHAPES
};

struct end {
    uint32_t on;
    uint8_t port;
};

/* A plain value, so that a copy keeps the state before a change. */
struct fabric {
    uint32_t count;
    uint16_t top;
    uint64_t guids[MAX_SWITCHES];
    uint16_t lids[MAX_SWITCHES];
    uint8_t used[MAX_SWITCHES];
    struct route_exit exits[MAX_SWITCHES][PORTS + 1];
    uint8_t tables[MAX_SWITCHES][LIDS];
    struct end homes[LIDS];
    bool in_tree[GROUPS][MAX_SWITCHES][PORTS + 1];
};

#define FOR_EACH_ENTRY(on, lid, fabric)                                                                      \
    for (uint32_t on = 0; (on) < (fabric)->count; (on)++)                                                    \
        for (uint16_t lid = 1; (lid) <= (fabric)->top; (lid)++)

static uint32_t between(GRand *random, uint32_t low, uint32_t high)
{
    return (uint32_t)g_rand_int_range(random, (gint32)low, (gint32)high + 1);
}

static uint32_t add_switch(struct fabric *fabric, GRand *random, uint32_t hosts)
{
    const uint32_t on = fabric->count++;

    fabric->guids[on] = (uint64_t)g_rand_int(random) << 8 | on;
    fabric->lids[on] = (uint16_t)(fabric->top + 1);
    fabric->used[on] = (uint8_t)hosts;
    for (uint8_t port = 0; port <= PORTS; port++)
        fabric->exits[on][port] = (struct route_exit){.peer_switch = NO_SWITCH};
    for (uint32_t port = 0; port <= hosts; port++) {
        fabric->homes[++fabric->top] = (struct end){on, (uint8_t)port};
        fabric->exits[on][port].lid = port > 0 ? fabric->top : 0;
    }
    return on;
}

static void add_cable(struct fabric *fabric, uint32_t one, uint32_t other)
{
    const uint8_t near = ++fabric->used[one];
    const uint8_t far = ++fabric->used[other];

    assert_in_range(MAX(near, far), 1, PORTS);
    fabric->exits[one][near] = (struct route_exit){other, far, 0};
    fabric->exits[other][far] = (struct route_exit){one, near, 0};
}

static void cut(struct fabric *fabric, struct end end)
{
    struct route_exit *exit = &fabric->exits[end.on][end.port];

    fabric->exits[exit->peer_switch][exit->peer_port].peer_switch = NO_SWITCH;
    exit->peer_switch = NO_SWITCH;
}

static struct end any_cable(const struct fabric *fabric, GRand *random)
{
    struct end end;

    do {
        end.on = between(random, 0, fabric->count - 1);
        end.port = (uint8_t)between(random, 1, PORTS);
    } while (fabric->exits[end.on][end.port].peer_switch == NO_SWITCH);
    return end;
}

static void build_tree(struct fabric *fabric, GRand *random)
{
    const uint32_t pods = between(random, 1, 3);
    const uint32_t width = between(random, 2, 3);
    const uint32_t leaves = between(random, 3, 5);
    const uint32_t trunk = pods == 1 ? between(random, 1, 2) : 1;
    const uint32_t cores = pods > 1 ? width * 2 : 0;

    for (uint32_t i = 0; i < cores + pods * width; i++)
        add_switch(fabric, random, 0);
    for (uint32_t i = 0; i < pods * cores; i++)
        add_cable(fabric, i % cores, cores + i / 2);
    for (uint32_t i = 0; i < pods * leaves; i++) {
        const uint32_t leaf = add_switch(fabric, random, between(random, 6, 8));

        for (uint32_t link = 0; link < width * trunk; link++)
            add_cable(fabric, leaf, cores + i / leaves * width + link % width);
    }
}

static void build_torus(struct fabric *fabric, GRand *random)
{
    const uint32_t columns = between(random, 3, 6);
    const uint32_t count = columns * between(random, 3, 6);

    for (uint32_t i = 0; i < count; i++)
        add_switch(fabric, random, 2);
    for (uint32_t i = 0; i < count; i++) {
        add_cable(fabric, i, i - i % columns + (i + 1) % columns);
        add_cable(fabric, i, (i + columns) % count);
    }
}

/* Connected, with parallel cables and cables from a switch to itself. */
static void build_random(struct fabric *fabric, GRand *random)
{
    const uint32_t count = between(random, 2, 30);

    for (uint32_t i = 0; i < count; i++) {
        add_switch(fabric, random, between(random, 0, 5));
        if (i > 0)
            add_cable(fabric, i, between(random, 0, i - 1));
    }
    for (uint32_t more = between(random, 0, count); more > 0; more--) {
        const uint32_t one = between(random, 0, count - 1);

        add_cable(fabric, one, between(random, 0, count - 1));
    }
}

static void mark_tree_port(void *context, uint32_t on_switch, uint8_t port)
{
    bool(*in_tree)[PORTS + 1] = context;

    in_tree[on_switch][port] = true;
}

/* Group 0 has every LID, group 1 every second, and so on. */
static void plant_trees(struct fabric *fabric, const struct routing *routing)
{
    memset(fabric->in_tree, 0, sizeof fabric->in_tree);
    for (unsigned group = 0; group < GROUPS; group++) {
        struct tree_member members[LIDS];
        size_t count = 0;

        for (unsigned lid = 1; lid <= fabric->top; lid += group + 1)
            members[count++] = (struct tree_member){fabric->homes[lid].on, fabric->homes[lid].port};
        routing_tree(routing, members, count, group, mark_tree_port, fabric->in_tree[group]);
    }
}

static void route(struct fabric *fabric, const struct fabric *old)
{
    struct route_switch switches[MAX_SWITCHES];
    struct route_graph graph = {switches, fabric->count, fabric->top};

    for (uint32_t on = 0; on < fabric->count; on++)
        switches[on] = (struct route_switch){.guid = fabric->guids[on],
                                             .lid = fabric->lids[on],
                                             .port_count = PORTS,
                                             .exits = fabric->exits[on],
                                             .old_table = old != NULL ? old->tables[on] : NULL,
                                             .old_size = LIDS,
                                             .table = fabric->tables[on]};
    struct routing *routing = routing_new(&graph);

    plant_trees(fabric, routing);
    routing_free(routing);
}

static struct fabric *routed_fabric(GRand *random, enum shape shape)
{
    static void (*const builders[SHAPES])(struct fabric *, GRand *) = {build_tree, build_tree, build_torus,
                                                                       build_random};
    struct fabric *fabric = g_new0(struct fabric, 1);

    builders[shape](fabric, random);
    for (uint32_t cuts = shape == DAMAGED_TREE ? between(random, 1, 4) : 0; cuts > 0; cuts--)
        cut(fabric, any_cable(fabric, random));
    route(fabric, NULL);
    return fabric;
}

/* Whether the tables lead from a switch to a LID, over the cables of `cabled`. */
static bool arrives(const struct fabric *routed, const struct fabric *cabled, uint32_t on, uint16_t lid)
{
    for (uint32_t hops = 0; hops < routed->count && on != NO_SWITCH; hops++) {
        const uint8_t port = routed->tables[on][lid];

        if (on == routed->homes[lid].on || port > PORTS)
            return port == routed->homes[lid].port;
        on = cabled->exits[on][port].peer_switch;
    }
    return false;
}

static void flood(const struct fabric *fabric, const bool (*only)[PORTS + 1], uint32_t from, bool *reached)
{
    uint32_t queue[MAX_SWITCHES] = {from};

    reached[from] = true;
    for (uint32_t next = 0, length = 1; next < length; next++)
        for (uint8_t port = 1; port <= PORTS; port++) {
            const uint32_t peer = fabric->exits[queue[next]][port].peer_switch;

            if (peer != NO_SWITCH && !reached[peer] && (only == NULL || only[queue[next]][port])) {
                reached[peer] = true;
                queue[length++] = peer;
            }
        }
}

/* Returns how many entries are for a LID that no cables lead to. */
static unsigned assert_all_reached(const struct fabric *fabric)
{
    bool connected[MAX_SWITCHES][MAX_SWITCHES] = {0};
    unsigned apart = 0;

    for (uint32_t on = 0; on < fabric->count; on++)
        flood(fabric, NULL, on, connected[on]);
    FOR_EACH_ENTRY(on, lid, fabric)
    {
        const bool joined = connected[on][fabric->homes[lid].on];

        assert_true(joined ? arrives(fabric, fabric, on, lid) : fabric->tables[on][lid] == NO_ROUTE);
        apart += !joined;
    }
    return apart;
}

/* By switch and port: the next switch's ports, as bits, that a packet sent there may wait for. */
struct dependencies {
    uint32_t waits[MAX_SWITCHES][PORTS + 1];
};

static void add_multicast(const struct fabric *fabric, struct end from, struct dependencies *found)
{
    const struct route_exit *exit = &fabric->exits[from.on][from.port];

    for (unsigned group = 0; group < GROUPS && exit->peer_switch != NO_SWITCH; group++)
        for (uint8_t port = 1; port <= PORTS && fabric->in_tree[group][from.on][from.port]; port++)
            if (port != exit->peer_port && fabric->in_tree[group][exit->peer_switch][port])
                found->waits[from.on][from.port] |= 1U << port;
}

static struct dependencies find_dependencies(const struct fabric *fabric)
{
    struct dependencies found = {0};

    FOR_EACH_ENTRY(on, lid, fabric)
    {
        const uint8_t port = fabric->tables[on][lid];

        if (port != NO_ROUTE && on != fabric->homes[lid].on)
            found.waits[on][port] |= 1U << fabric->tables[fabric->exits[on][port].peer_switch][lid];
    }
    for (uint32_t channel = 0; channel < fabric->count * PORTS; channel++)
        add_multicast(fabric, (struct end){channel / PORTS, (uint8_t)(channel % PORTS + 1)}, &found);
    return found;
}

/* Drains every channel that waits only for drained ones. Any that is left is stuck behind a loop. */
static bool has_credit_loop(const struct fabric *fabric)
{
    const struct dependencies found = find_dependencies(fabric);
    uint32_t drained[MAX_SWITCHES] = {0};
    uint32_t left = fabric->count * (PORTS + 1);

    for (uint32_t before = 0; left != before;) {
        before = left;
        for (uint32_t on = 0; on < fabric->count; on++)
            for (uint8_t port = 0; port <= PORTS; port++) {
                const uint32_t peer = fabric->exits[on][port].peer_switch;

                if ((drained[on] >> port & 1) == 0 &&
                    (peer == NO_SWITCH || (found.waits[on][port] & ~drained[peer]) == 0)) {
                    drained[on] |= 1U << port;
                    left--;
                }
            }
    }
    return left > 0;
}

static bool is_host_pair(const struct fabric *fabric, uint32_t on, uint16_t lid)
{
    return fabric->exits[on][1].lid != 0 && fabric->homes[lid].port != 0 &&
           fabric->tables[on][lid] != NO_ROUTE;
}

static bool carries_hosts(const struct fabric *fabric, struct end link)
{
    FOR_EACH_ENTRY(from, lid, fabric)
    {
        for (uint32_t on = from; is_host_pair(fabric, from, lid) && on != NO_SWITCH;
             on = fabric->exits[on][fabric->tables[on][lid]].peer_switch)
            if (on == link.on && fabric->tables[on][lid] == link.port)
                return true;
    }
    return false;
}

static struct fabric *copy(const struct fabric *fabric)
{
    return g_memdup2(fabric, sizeof *fabric);
}

TEST(every_lid_is_reached_without_a_credit_loop)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct fabric *fabric = routed_fabric(random, seed % SHAPES);

        assert_all_reached(fabric);
        assert_false(has_credit_loop(fabric));
    }
}

TEST(a_ring_routed_one_way_round_has_a_credit_loop)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree struct fabric *ring = g_new0(struct fabric, 1);

    for (uint32_t on = 0; on < 4; on++)
        add_switch(ring, random, 0);
    for (uint32_t on = 0; on < 4; on++) {
        add_cable(ring, on, (on + 1) % 4);
        memset(ring->tables[on], ring->used[on], LIDS);
        ring->tables[on][ring->lids[on]] = 0;
    }
    assert_all_reached(ring);
    assert_true(has_credit_loop(ring));
}

TEST(a_multicast_tree_joins_its_members)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct fabric *fabric = routed_fabric(random, seed % SHAPES);

        const struct fabric *routed = fabric;
        const unsigned group = between(random, 0, GROUPS - 1);
        bool by_cable[MAX_SWITCHES] = {0};
        bool by_tree[MAX_SWITCHES] = {0};

        flood(routed, NULL, 0, by_cable);
        flood(routed, routed->in_tree[group], 0, by_tree);
        for (unsigned lid = 1; lid <= routed->top; lid += group + 1) {
            const struct end home = routed->homes[lid];

            assert_true(routed->in_tree[group][home.on][home.port]);
            assert_int_equal(by_tree[home.on], by_cable[home.on]);
        }
    }
}

static struct fabric *renumbered(const struct fabric *fabric, const uint32_t *index)
{
    struct fabric *moved = copy(fabric);

    for (uint32_t on = 0; on < fabric->count; on++) {
        moved->guids[index[on]] = fabric->guids[on];
        moved->lids[index[on]] = fabric->lids[on];
        for (uint8_t port = 0; port <= PORTS; port++) {
            struct route_exit exit = fabric->exits[on][port];

            exit.peer_switch = exit.peer_switch != NO_SWITCH ? index[exit.peer_switch] : NO_SWITCH;
            moved->exits[index[on]][port] = exit;
        }
    }
    for (uint16_t lid = 1; lid <= fabric->top; lid++)
        moved->homes[lid].on = index[fabric->homes[lid].on];
    return moved;
}

TEST(the_order_of_the_switches_means_nothing)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct fabric *fabric = routed_fabric(random, seed % SHAPES);

        uint32_t index[MAX_SWITCHES] = {0};

        for (uint32_t on = 0; on < fabric->count; on++) {
            const uint32_t other = between(random, 0, on);

            index[on] = index[other];
            index[other] = on;
        }
        g_autofree struct fabric *moved = renumbered(fabric, index);

        route(moved, NULL);
        for (uint32_t on = 0; on < fabric->count; on++) {
            assert_memory_equal(moved->tables[index[on]], fabric->tables[on], LIDS);
            assert_memory_equal(moved->in_tree[1][index[on]], fabric->in_tree[1][on], PORTS + 1);
        }
    }
}

static void assert_settled(const struct fabric *fabric)
{
    g_autofree struct fabric *again = copy(fabric);

    route(again, fabric);
    assert_memory_equal(again->tables, fabric->tables, sizeof fabric->tables);
}

TEST(routing_again_changes_nothing)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct fabric *fabric = routed_fabric(random, seed % SHAPES);

        assert_settled(fabric);
    }
}

TEST(tables_left_by_another_manager_are_put_right)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct fabric *fabric = routed_fabric(random, seed % SHAPES);

        g_autofree struct fabric *old = copy(fabric);

        FOR_EACH_ENTRY(on, lid, old)
        {
            old->tables[on][lid] = (uint8_t)between(random, 0, old->used[on] + 1U);
        }
        route(fabric, old);
        assert_all_reached(fabric);
        assert_false(has_credit_loop(fabric));
        assert_settled(fabric);
    }
}

TEST(parts_that_fall_apart_are_each_routed)
{
    unsigned apart = 0;

    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct fabric *fabric = routed_fabric(random, seed % SHAPES);

        for (uint32_t cuts = fabric->count / 3; cuts > 0; cuts--) {
            g_autofree struct fabric *old = copy(fabric);

            cut(fabric, any_cable(fabric, random));
            route(fabric, old);
        }
        apart += assert_all_reached(fabric) > 0;
        assert_false(has_credit_loop(fabric));
        assert_settled(fabric);
    }
    assert_true(apart >= SEEDS / SHAPES);
}

TEST(a_failed_cable_in_a_fat_tree_moves_only_the_hosts_routes_that_crossed_it)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree struct fabric *old = routed_fabric(random, FAT_TREE);

        g_autofree struct fabric *fabric = copy(old);

        cut(fabric, any_cable(fabric, random));
        route(fabric, old);
        assert_int_equal(assert_all_reached(fabric), 0);
        FOR_EACH_ENTRY(from, lid, fabric)
        {
            if (!is_host_pair(old, from, lid) || !arrives(old, fabric, from, lid))
                continue;
            for (uint32_t on = from; on != NO_SWITCH; on = old->exits[on][old->tables[on][lid]].peer_switch)
                assert_int_equal(fabric->tables[on][lid], old->tables[on][lid]);
        }
    }
}

/* On irregular fabrics a cable may rightly stay idle, when it leads only to busier ones. */
TEST(a_repaired_cable_is_used_again)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const enum shape shape = seed % SHAPES;
        g_autofree struct fabric *whole = routed_fabric(random, shape);

        g_autofree struct fabric *broken = copy(whole);
        const struct end cable = any_cable(whole, random);
        const bool was_used = carries_hosts(whole, cable);

        cut(broken, cable);
        route(broken, whole);
        route(whole, broken);
        assert_all_reached(whole);
        assert_false(has_credit_loop(whole));
        assert_true(carries_hosts(whole, cable) || !was_used || shape == DAMAGED_TREE || shape == RANDOM);
        assert_settled(whole);
    }
}

RUN_TESTS(CASE(every_lid_is_reached_without_a_credit_loop),
          CASE(a_ring_routed_one_way_round_has_a_credit_loop), CASE(a_multicast_tree_joins_its_members),
          CASE(the_order_of_the_switches_means_nothing), CASE(routing_again_changes_nothing),
          CASE(tables_left_by_another_manager_are_put_right), CASE(parts_that_fall_apart_are_each_routed),
          CASE(a_failed_cable_in_a_fat_tree_moves_only_the_hosts_routes_that_crossed_it),
          CASE(a_repaired_cable_is_used_again))
