/* On random fabrics, every summary and list equals what plain loops and full sorts make of measure_port(). */
#include "qa/unit/support/unit.h"

#include "pa/summary.h"
#include "qa/unit/support/random_fabric.h"

#include <math.h>

#define SEEDS 24
#define FILTERS_PER_GROUP 6

struct world {
    GRand *random;
    struct random_fabric fabric;
    const struct topo_port *ports;
    struct measures *measures; /* by id */
    const struct summary *summary;
    /* The group being checked. */
    uint32_t group;
    GArray *members;
};

static void check_same(double actual, double expected, const char *file, int line)
{
    if (!isnan(actual) || !isnan(expected))
        check_near(actual, expected, 1e-11 * fabs(expected), file, line);
}

#define assert_same(actual, expected) check_same(actual, expected, __FILE__, __LINE__)

static bool is_member(const struct world *world, uint32_t port)
{
    return world->ports[port].linked && random_fabric_chooses(&world->fabric, world->group, port);
}

static int address(const struct world *world, uint32_t port)
{
    return world->ports[port].lid * 256 + world->ports[port].number;
}

static bool lists_link(const struct world *world, uint32_t port)
{
    const uint32_t peer = world->ports[port].peer;

    return !is_member(world, peer) || address(world, port) < address(world, peer);
}

static uint32_t member_at(const struct world *world, size_t index)
{
    return g_array_index(world->members, uint32_t, index);
}

static bool was_measured(const struct port_story *story)
{
    return story->read_before && (story->fate == FATE_ANSWERED || story->fate == FATE_CLEARED);
}

static int by_address(const void *a, const void *b, void *world)
{
    return address(world, *(const uint32_t *)a) - address(world, *(const uint32_t *)b);
}

static void check_each_group(struct world *world, void (*check)(struct world *))
{
    assert_int_equal(world->summary->groups->count, config_group_count(world->fabric.config));
    for (world->group = 0; world->group < world->summary->groups->count; world->group++) {
        world->members = g_array_new(false, false, sizeof(uint32_t));
        for (uint32_t id = 0; id < world->fabric.topology->port_span; id++)
            if (is_member(world, id))
                g_array_append_val(world->members, id);
        g_array_sort_with_data(world->members, by_address, world);
        check(world);
        g_array_unref(world->members);
    }
}

/* Every fourth fabric spans several chunks. */
static void for_each_group(void (*check)(struct world *))
{
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        struct world world = {.random = g_rand_new_with_seed(seed)};

        world.fabric = random_fabric_new(world.random, seed % 4 == 3 ? 45 : 1 + seed % 7);
        const struct topology *topology = world.fabric.topology;
        const struct groups *groups = groups_new(topology, world.fabric.config);
        struct summary *summary = summary_new(&world.fabric.interval, groups);

        world.summary = summary;
        world.ports = topology->ports;
        world.measures = g_new0(struct measures, topology->port_span);
        for (const uint32_t *id = topology->port_ids; id < topology->port_ids + topology->port_count; id++)
            world.measures[*id] = measure_port(&world.fabric.interval, &world.fabric.config->scoring, *id);
        check_each_group(&world, check);
        g_free(world.measures);
        summary_free(summary);
        groups_unref(groups);
        random_fabric_free(&world.fabric);
        g_rand_free(world.random);
    }
}

static void check_members(struct world *world)
{
    const struct topology *topology = world->fabric.topology;
    const struct group *group = &world->summary->groups->all[world->group];
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    uint32_t internal = 0;
    uint32_t links = 0;

    for (uint32_t id = 0; id < topology->port_span; id++)
        assert_int_equal(group_has(group, id), topology_port(topology, id) != NULL &&
                                                   random_fabric_chooses(&world->fabric, world->group, id));
    assert_int_equal(group->member_count, world->members->len);
    for (size_t i = 0; i < world->members->len; i++) {
        const uint32_t id = member_at(world, i);

        assert_int_equal(group->members[i].port, id);
        assert_int_equal(group->members[i].peer, world->ports[id].peer);
        assert_int_equal(group->members[i].internal, is_member(world, world->ports[id].peer));
        assert_int_equal(group->members[i].lists_link, lists_link(world, id));
        internal += is_member(world, world->ports[id].peer);
        links += lists_link(world, id);
        g_hash_table_add(nodes, &topology->nodes[world->ports[id].node]);
    }
    assert_int_equal(group->internal_count, internal);
    assert_int_equal(group_link_count(group), links);
    assert_int_equal(group->node_count, g_hash_table_size(nodes));
}

static void add_to_spread(struct spread *spread, double value)
{
    if (!isnan(value))
        *spread =
            (struct spread){spread->count + 1, spread->total + value,
                            spread->count > 0 ? fmin(spread->min, value) : value, fmax(spread->max, value)};
}

static void check_spread(const struct spread *actual, const struct spread *expected)
{
    assert_int_equal(actual->count, expected->count);
    if (expected->count > 0) {
        assert_same(actual->total, expected->total);
        assert_same(actual->min, expected->min);
        assert_same(actual->max, expected->max);
    }
}

static void add_to_band(uint32_t *bands, size_t count, double width, double value)
{
    size_t band = 0;

    while (width > 0 && band + 1 < count && value >= width * (double)(band + 1))
        band++;
    bands[band] += isnan(value) ? 0 : 1;
}

static void check_load(const struct world *world, enum flow flow, const struct load *actual)
{
    struct load expected = {0};

    for (size_t i = 0; i < world->members->len; i++) {
        const uint32_t peer = world->ports[member_at(world, i)].peer;
        const uint32_t sampled = flow == FLOW_RECV ? peer : member_at(world, i);

        if (is_member(world, peer) != (flow == FLOW_INTERNAL))
            continue;
        add_to_spread(&expected.bytes, world->measures[sampled].of[MEASURE_BYTE_RATE]);
        add_to_spread(&expected.packets, world->measures[sampled].of[MEASURE_PACKET_RATE]);
        add_to_band(expected.bands, LOAD_BANDS, 10, world->measures[sampled].of[MEASURE_UTILIZATION]);
        expected.silent += !was_measured(&world->fabric.stories[sampled]);
    }
    check_spread(&actual->bytes, &expected.bytes);
    check_spread(&actual->packets, &expected.packets);
    assert_memory_equal(actual->bands, expected.bands, sizeof expected.bands);
    assert_int_equal(actual->silent, expected.silent);
}

static void check_health(const struct world *world, enum side side, unsigned measure,
                         const struct health *actual)
{
    struct spread capacity = {0};
    uint32_t bands[SCORE_BANDS] = {0};
    double max = NAN;

    for (size_t i = 0; i < world->members->len; i++) {
        const struct topo_port *port = &world->ports[member_at(world, i)];
        const double own = world->measures[member_at(world, i)].of[measure];
        const double value = side == SIDE_INTERNAL ? own : fmax(own, world->measures[port->peer].of[measure]);

        if (is_member(world, port->peer) != (side == SIDE_INTERNAL))
            continue;
        max = fmax(max, value);
        add_to_spread(&capacity, port->capacity != 0 ? (double)port->capacity : NAN);
        if (measure < CATEGORY_COUNT)
            add_to_band(bands, SCORE_BANDS, world->fabric.config->scoring.thresholds[measure] / 4.0, value);
    }
    assert_same(actual->max[measure], max);
    assert_same((double)actual->min_capacity, capacity.min);
    assert_same((double)actual->max_capacity, capacity.max);
    if (measure < CATEGORY_COUNT)
        assert_memory_equal(actual->bands[measure], bands, sizeof bands);
}

static void check_statistics(struct world *world)
{
    const struct group_statistics *actual = &world->summary->by_group[world->group]->statistics;

    for (enum flow flow = 0; flow < FLOW_COUNT; flow++)
        check_load(world, flow, &actual->load[flow]);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (unsigned measure = 0; measure < MEASURE_COUNT; measure++)
            check_health(world, side, measure, &actual->health[side]);
}

static double total_of(const struct spread *spread)
{
    return spread->count > 0 ? spread->total : NAN;
}

/* Sums come from what the ports were made to count, not from the images. */
static void check_node(const struct world *world, uint32_t node)
{
    const struct node_statistics *actual = &world->summary->nodes[node];
    const usec_t between_sweeps = world->fabric.interval.to->started - world->fabric.interval.from->started;
    struct spread rates[NODE_RATES] = {0};
    struct spread measures[MEASURE_COUNT] = {0};
    struct spread errors = {0};

    for (uint32_t id = 0; id < world->fabric.topology->port_span; id++) {
        const struct port_story *story = &world->fabric.stories[id];
        const double seconds = usec_to_seconds(between_sweeps + story->reading.delay - story->first_delay);

        if (world->ports[id].node != node || !was_measured(story))
            continue;
        for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
            add_to_spread(&measures[measure], world->measures[id].of[measure]);
        for (counter_mask left = story->reading.offered; left != 0;) {
            const enum counter counter = counter_take(&left);

            if (counters[counter].kind == KIND_ERRORS)
                add_to_spread(&errors, (double)story->reading.growth[counter]);
            if (counter < NODE_RATES && (story->reading.stuck & COUNTER_BIT(counter)) == 0)
                add_to_spread(&rates[counter], (double)story->reading.growth[counter] / seconds);
        }
    }
    for (size_t counter = 0; counter < NODE_RATES; counter++)
        assert_same(actual->rate[counter], total_of(&rates[counter]));
    for (size_t measure = 0; measure < MEASURE_COUNT; measure++)
        assert_same(actual->max[measure], measures[measure].count > 0 ? measures[measure].max : NAN);
    assert_same(actual->errors, total_of(&errors));
}

static void check_nodes(struct world *world)
{
    for (uint32_t i = 0; world->group == GROUP_ALL && i < world->fabric.topology->node_count; i++)
        check_node(world, world->fabric.topology->node_ids[i]);
}

static bool outranks(double a, double b, bool ascending)
{
    return !isnan(a) && (isnan(b) || (ascending ? a < b : a > b));
}

static int by_rank(const void *a, const void *b, void *ascending)
{
    const double first = ((const struct focus_row *)a)->value;
    const double second = ((const struct focus_row *)b)->value;

    return outranks(second, first, *(bool *)ascending) - outranks(first, second, *(bool *)ascending);
}

/* GLib's sort is stable, so ties stay in the members' order. */
static void check_list(const struct world *world, const struct focus *actual, GArray *matches, bool ascending)
{
    g_array_sort_with_data(matches, by_rank, &ascending);
    assert_int_equal(actual->matches, matches->len);
    assert_int_equal(actual->count, MIN(matches->len, world->fabric.config->focus_ranks));
    for (size_t i = 0; i < actual->count; i++) {
        const struct focus_row *expected = &g_array_index(matches, struct focus_row, i);

        assert_int_equal(actual->rows[i].port, expected->port);
        assert_int_equal(actual->rows[i].peer, expected->peer);
        assert_same(actual->rows[i].value, expected->value);
        assert_same(actual->rows[i].peer_value, expected->peer_value);
    }
}

static void check_select(const struct world *world, enum select select, GArray *matches)
{
    struct focus alone = focus_select(&world->summary->groups->all[world->group], world->summary->ports,
                                      world->fabric.config->focus_ranks, select);

    check_list(world, &world->summary->by_group[world->group]->lists[select], matches,
               select == SELECT_UTILLOW);
    check_list(world, &alone, matches, select == SELECT_UTILLOW);
    focus_clear(&alone);
}

static struct focus_row row_of(const struct world *world, uint32_t port, unsigned measure)
{
    const uint32_t peer = world->ports[port].peer;

    return (struct focus_row){port, peer, world->measures[port].of[measure],
                              world->measures[peer].of[measure]};
}

static void check_ranked(const struct world *world, enum select select, unsigned measure)
{
    g_autoptr(GArray) matches = g_array_new(false, false, sizeof(struct focus_row));
    const bool ascending = select == SELECT_UTILLOW;

    for (size_t i = 0; i < world->members->len; i++) {
        struct focus_row row = row_of(world, member_at(world, i), measure);

        if (outranks(row.peer_value, row.value, ascending))
            row = row_of(world, row.peer, measure);
        if (lists_link(world, member_at(world, i)) && !isnan(row.value))
            g_array_append_val(matches, row);
    }
    check_select(world, select, matches);
}

static void check_status(const struct world *world, enum select select, enum fate fate)
{
    g_autoptr(GArray) matches = g_array_new(false, false, sizeof(struct focus_row));

    for (size_t i = 0; i < world->members->len; i++) {
        const uint32_t id = member_at(world, i);
        const bool peer_too = world->fabric.stories[world->ports[id].peer].fate == fate;
        const struct focus_row row = {id, world->ports[id].peer, 1, peer_too};

        if (world->fabric.stories[id].fate == fate && (!peer_too || lists_link(world, id)))
            g_array_append_val(matches, row);
    }
    check_select(world, select, matches);
}

static void check_lists(struct world *world)
{
    check_ranked(world, SELECT_UTILHIGH, MEASURE_UTILIZATION);
    check_ranked(world, SELECT_UTILLOW, MEASURE_UTILIZATION);
    check_ranked(world, SELECT_PKTRATE, MEASURE_PACKET_RATE);
    for (unsigned category = 0; category < CATEGORY_COUNT; category++)
        check_ranked(world, SELECT_INTEGRITY + category, category);
    check_status(world, SELECT_UNEXPCLRPORT, FATE_CLEARED);
    check_status(world, SELECT_NORESPPORT, FATE_SILENT);
    check_status(world, SELECT_SKIPPEDPORT, FATE_SKIPPED);
}

/* Operands are values that ports have, so that it matters whether a test includes its edge. */
static struct filter random_filter(const struct world *world)
{
    const struct topology *topology = world->fabric.topology;
    struct filter filter = {.count = 1 + g_rand_int(world->random) % MAX_TESTS};

    for (size_t i = 0; i < filter.count; i++) {
        const unsigned measure = g_rand_int(world->random) % MEASURE_COUNT;
        const uint32_t port = topology->port_ids[g_rand_int(world->random) % topology->port_count];

        filter.tests[i] =
            (struct test){measure, g_rand_int(world->random) % 4, fmax(world->measures[port].of[measure], 0),
                          i > 0 && g_rand_boolean(world->random)};
    }
    return filter;
}

static bool passes(const struct world *world, const struct filter *filter, uint32_t port)
{
    unsigned alternatives = 0;
    unsigned failed = 0;

    for (const struct test *test = filter->tests; test < filter->tests + filter->count; test++) {
        const double value = world->measures[port].of[test->measure];
        const bool holds[] = {[GREATER] = value > test->operand,
                              [LESS] = value < test->operand,
                              [GREATER_OR_EQUAL] = value >= test->operand,
                              [LESS_OR_EQUAL] = value <= test->operand};

        alternatives += test->after_or;
        failed |= holds[test->comparison] ? 0 : 1U << alternatives;
    }
    return is_member(world, port) && failed != (2U << alternatives) - 1;
}

static void check_filter(const struct world *world, const struct filter *filter)
{
    g_autoptr(GArray) matches = g_array_new(false, false, sizeof(struct focus_row));
    const bool ascending =
        filter->tests[0].comparison == LESS || filter->tests[0].comparison == LESS_OR_EQUAL;
    struct focus actual = focus_filter(&world->summary->groups->all[world->group], world->summary->ports,
                                       world->fabric.config->focus_ranks, filter);

    for (size_t i = 0; i < world->members->len; i++) {
        struct focus_row row = row_of(world, member_at(world, i), filter->tests[0].measure);

        if (!passes(world, filter, row.port) ||
            (passes(world, filter, row.peer) && outranks(row.peer_value, row.value, ascending)))
            row = row_of(world, row.peer, filter->tests[0].measure);
        if (lists_link(world, member_at(world, i)) && passes(world, filter, row.port))
            g_array_append_val(matches, row);
    }
    check_list(world, &actual, matches, ascending);
    focus_clear(&actual);
}

static void check_filters(struct world *world)
{
    for (int i = 0; i < FILTERS_PER_GROUP; i++) {
        const struct filter filter = random_filter(world);

        check_filter(world, &filter);
    }
}

TEST(groups_hold_the_ports_that_their_rules_choose)
{
    for_each_group(check_members);
}

TEST(group_statistics_equal_plain_sums)
{
    for_each_group(check_statistics);
}

TEST(node_statistics_equal_plain_sums)
{
    for_each_group(check_nodes);
}

TEST(focus_lists_equal_full_sorts)
{
    for_each_group(check_lists);
}

TEST(filters_equal_full_sorts)
{
    for_each_group(check_filters);
}

RUN_TESTS(CASE(groups_hold_the_ports_that_their_rules_choose), CASE(group_statistics_equal_plain_sums),
          CASE(node_statistics_equal_plain_sums), CASE(focus_lists_equal_full_sorts),
          CASE(filters_equal_full_sorts))
