#include "qa/unit/support/story.h"

#include "qa/unit/support/synthetic.h"
#include "qa/unit/support/unit.h"

#include <inttypes.h>
#include <sqlite3.h>

#define NODES 8

static uint32_t below(GRand *random, uint32_t limit)
{
    return g_rand_int(random) % limit;
}

/* Of any magnitude. */
static uint64_t any_number(GRand *random)
{
    const uint64_t high = g_rand_int(random);
    const uint64_t whole = high << 32 | g_rand_int(random);

    return whole >> below(random, 64);
}

static void add_random_link(struct topology *topology, uint32_t id, GRand *random)
{
    const uint8_t number = (uint8_t)(1 + id % 250);

    synthetic_link(topology, (struct cable_end){id, id % NODES, (uint16_t)g_rand_int(random), number},
                   (struct cable_end){id + 1, (id + 1) % NODES, 7, number}, any_number(random));
    topology->ports[id].state = LINK_ACTIVE;
    topology->ports[id].speed = SPEED_XDR;
    topology->ports[id].mtu = (uint8_t)below(random, 6);
    topology->ports[id].hosts_manager = below(random, 9) == 0;
    if (below(random, 9) == 0) {
        synthetic_unplug(topology, id);
        topology->ports[id].down_since = TEST_EPOCH + id;
    }
}

static const struct topology *random_topology(uint32_t ports, GRand *random)
{
    struct topology *topology = topology_new("fe80", ports, NODES);

    for (uint32_t id = 0; id < NODES; id++)
        synthetic_node(topology, id, NODE_SWITCH, "%0*u", (int)below(random, 65), id);
    for (uint32_t id = 0; id + 1 < ports; id += 2)
        if (id == 0 || below(random, 12) != 0)
            add_random_link(topology, id, random);
    topology->manager_count = below(random, 3);
    topology->managers = g_new0(struct topo_manager, topology->manager_count);
    for (uint32_t i = 0; i < topology->manager_count; i++)
        topology->managers[i] = (struct topo_manager){i, (uint8_t)below(random, 16), 3};
    topology->changes = g_rand_int(random);
    topology_index(topology);
    return topology;
}

static void read_bank(struct image *draft, const struct image *previous, enum bank bank, GRand *random)
{
    for (uint32_t id = 0; id < draft->topology->port_span; id++) {
        struct synthetic_reading reading = {.delay = below(random, 1000),
                                            .offered = id % 3 ? INFINIBAND_COUNTERS : OMNI_PATH_COUNTERS};

        if (!draft->topology->ports[id].linked || below(random, 10) == 0)
            continue;
        for (enum counter counter = 0; counter <= XMIT_WAIT; counter++)
            reading.growth[counter] = any_number(random);
        if (below(random, 50) == 0) {
            reading.growth[LINK_DOWNED] = 1;
            reading.stuck = COUNTER_BIT(LINK_DOWNED);
        }
        synthetic_read(draft, previous, bank, id, &reading);
    }
}

struct image *story_next(const struct story *story, const struct image *previous)
{
    const uint32_t number = previous != NULL ? (uint32_t)previous->number + 1 : 1;
    g_autoptr(GRand) random = g_rand_new_with_seed_array((const guint32[]){story->seed, number}, 2);
    const struct topology *topology = previous == NULL || below(random, 5) == 0
                                          ? random_topology(story->ports + 2 * MIN(number, 20), random)
                                          : topology_ref(previous->topology);
    struct image *image = synthetic_image(previous, topology, number * story->interval);

    topology_unref(topology);
    read_bank(image, previous, BANK_MAIN, random);
    if (below(random, 6) == 0)
        read_bank(image, previous, below(random, 2) == 0 ? BANK_FEC : BANK_COUNT - 1, random);
    image->wall_time = TEST_EPOCH + image->started;
    image->interval = story->interval;
    image->reading_span = below(random, 1000);
    image->requests = g_rand_int(random);
    image->census = (struct census){number, number + 1, number + 2, number + 3, number + 4, number + 5, 6};
    return image;
}

const struct baselines *story_clears(uint64_t version)
{
    struct baselines *baselines = g_atomic_rc_box_new0(struct baselines);
    struct table *table = table_fork(NULL, COUNTER_COUNT);

    table_set(table, XMIT_BYTES, 1, version);
    table_set(table, LINK_DOWNED, CHUNK_ROWS, version / 7);
    baselines->version = version;
    baselines->banks[BANK_MAIN] = table;
    return baselines;
}

struct user_state *story_users(uint64_t version, uint64_t held)
{
    const struct baselines *clears = story_clears(version);
    struct user_state *state = user_state_new(clears);
    const struct stored_holding hold = {.name = "night", .to = held, .baselines = story_clears(held)};

    g_array_append_val(state->holdings, hold);
    baselines_unref(clears);
    return state;
}

static void assert_same_column(const struct table *actual, const struct table *expected, uint32_t column,
                               uint32_t rows, usec_t shift)
{
    for (uint32_t row = 0; row < rows; row++) {
        const uint64_t cell = table_get(expected, column, row);

        if (table_get(actual, column, row) != (cell != 0 ? cell + (uint64_t)shift : 0))
            fail_msg("column %u, row %u: %" PRIu64 " is not %" PRIu64 "\n", column, row,
                     table_get(actual, column, row), cell);
    }
}

void assert_story_clears(const struct baselines *actual)
{
    assert_non_null(actual);
    const struct baselines *expected = story_clears(actual->version);

    for (uint32_t column = 0; column < COUNTER_COUNT; column++)
        assert_same_column(actual->banks[BANK_MAIN], expected->banks[BANK_MAIN], column, CHUNK_ROWS + 1, 0);
    baselines_unref(expected);
}

#define SAME(member) assert_int_equal(actual->member, expected->member)

static void assert_same_port(const struct topo_port *actual, const struct topo_port *expected)
{
    assert_memory_equal(actual, expected, offsetof(struct topo_port, hosts_manager) + sizeof(bool));
}

static void assert_same_node(const struct topo_node *actual, const struct topo_node *expected)
{
    assert_memory_equal(actual, expected, offsetof(struct topo_node, name) + sizeof actual->name);
}

static void assert_same_topology(const struct topology *actual, const struct topology *expected)
{
    SAME(port_span);
    SAME(node_span);
    SAME(manager_count);
    SAME(links);
    SAME(changes);
    assert_string_equal(actual->subnet, expected->subnet);
    for (uint32_t id = 0; id < expected->port_span; id++)
        assert_same_port(&actual->ports[id], &expected->ports[id]);
    for (uint32_t id = 0; id < expected->node_span; id++)
        assert_same_node(&actual->nodes[id], &expected->nodes[id]);
    for (uint32_t i = 0; i < expected->manager_count; i++) {
        SAME(managers[i].port);
        SAME(managers[i].priority);
        SAME(managers[i].state);
    }
}

void assert_same_image(const struct image *actual, const struct image *expected, usec_t shift)
{
    assert_non_null(actual);
    SAME(number);
    SAME(wall_time);
    SAME(reading_span);
    SAME(interval);
    SAME(requests);
    assert_int_equal(actual->started, expected->started + shift);
    assert_int_equal(actual->finished, expected->finished + shift);
    assert_memory_equal(&actual->census, &expected->census, sizeof actual->census);
    assert_same_topology(actual->topology, expected->topology);
    for (enum bank bank = 0; bank < BANK_COUNT; bank++) {
        if (actual->banks[bank] == NULL && expected->banks[bank] == NULL)
            continue;
        for (uint32_t column = 0; column < COLUMN_COUNT; column++)
            assert_same_column(actual->banks[bank], expected->banks[bank], column,
                               expected->topology->port_span, column <= COLUMN_FIRST_TIME ? shift : 0);
    }
}

int64_t ask_database(const char *path, const char *sql)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;

    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &statement, NULL), SQLITE_OK);
    const int64_t answer = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;

    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    sqlite3_close(db);
    return answer;
}

void assert_no_orphans(const char *path)
{
    assert_int_equal(
        ask_database(path, "SELECT count(*) FROM piece WHERE NOT EXISTS (SELECT 1 FROM"
                           " (SELECT 0 AS kind, number FROM image UNION ALL SELECT 1, clears FROM holding"
                           " UNION ALL SELECT 1, version FROM clears)"
                           " WHERE kind = space AND number BETWEEN since AND until)"),
        0);
}
