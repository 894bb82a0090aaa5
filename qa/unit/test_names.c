/* Instance names, lookups, and the ids behind them. */
#include "qa/unit/support/unit.h"

#include "base/text.h"
#include "sm/names.h"

/* Node N has the GUID 0x10 + N and one port, with the id N. */
static struct name_index *index_of(const char *const *names, const uint8_t *numbers, uint32_t count)
{
    struct topology *topology = topology_new("ib0", count, count);

    for (uint32_t id = 0; id < count; id++) {
        topology->nodes[id] = (struct topo_node){.guid = 0x10 + id, .type = NODE_ADAPTER};
        g_strlcpy(topology->nodes[id].name, names[id], NODE_NAME_SIZE);
        topology->ports[id] = (struct topo_port){.node = id, .number = numbers[id]};
    }
    topology_index(topology);
    struct name_index *index = name_index_new(topology);

    topology_unref(topology);
    return index;
}

TEST(ports_are_found_by_any_spelling_that_is_unique)
{
    static const char *const names[] = {"MF0;leaf01:MQM8700/U1", "n1 HCA-1", "n1 HCA-2", "n2 mlx5_0",
                                        "0x0000000000000010",    ""};
    static const uint8_t numbers[] = {149, 1, 1, 1, 149, 10};
    struct name_index *index = index_of(names, numbers, G_N_ELEMENTS(names));
    g_autoptr(GError) error = NULL;
    char name[PORT_NAME_SIZE];

    name_port(name_index_topology(index), 0, name);
    assert_string_equal(name, "0x0000000000000010:149 MF0;leaf01:MQM8700/U1");
    assert_int_equal(name_find_port(index, name, NULL), 0);
    name_port(name_index_topology(index), 5, name);
    assert_string_equal(name, "0x0000000000000015:10");
    assert_int_equal(name_find_port(index, "0x0000000000000010:149", NULL), 0);
    assert_int_equal(name_find_port(index, "0X13:1 an old name", NULL), 3);
    assert_int_equal(name_find_port(index, "leaf01:149", NULL), 0);
    assert_int_equal(name_find_port(index, "n1 HCA-2:1", NULL), 2);
    assert_int_equal(name_find_port(index, "n2:1", NULL), 3);
    assert_int_equal(name_find_port(index, "n2:2", NULL), NO_ID);
    assert_int_equal(name_find_port(index, "n2", NULL), NO_ID);
    assert_int_equal(name_find_node(index, "n2", NULL), 3);
    assert_int_equal(name_find_port(index, "n1:1", &error), NO_ID);
    assert_contains(error->message, "2 ports");
    name_index_free(index);
}

TEST(descriptions_become_plain_ascii)
{
    char plain[16];

    text_make_plain(plain, "  a\033[2J\n\xc3\xa9 b  ", 15);
    assert_string_equal(plain, "a?[2J??? b");
    text_make_plain(plain, "no terminator here at all", 15);
    assert_string_equal(plain, "no terminator h");
}

TEST(ids_survive_and_damage_never_gives_one_to_two_ports)
{
    g_autofree char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "ids", NULL);
    struct ids *ids = ids_open(path);

    assert_int_equal(ids_assign(ids, 0xa, 1), 0);
    assert_int_equal(ids_assign(ids, 0xa, 0), 0);
    assert_int_equal(ids_assign(ids, 0xb, 1), 1);
    ids_save(ids);
    ids_close(ids);
    ids = ids_open(path);
    assert_int_equal(ids_assign(ids, 0xc, 1), 2);
    assert_int_equal(ids_assign(ids, 0xb, 1), 1);
    ids_close(ids);

    assert_true(g_file_set_contents(path, "0xa 1 4\r\n0xb 1 4\nrubbish\n0xc 1 1048575\n0xd 1", -1, NULL));
    ids = ids_open(path);
    assert_int_equal(ids_assign(ids, 0xa, 1), 4);
    assert_int_equal(ids_assign(ids, 0xc, 1), ID_LIMIT - 1);
    assert_int_equal(ids_assign(ids, 0xb, 1), NO_ID);
    ids_close(ids);
    remove_directory(directory);
}

RUN_TESTS(CASE(ports_are_found_by_any_spelling_that_is_unique), CASE(descriptions_become_plain_ascii),
          CASE(ids_survive_and_damage_never_gives_one_to_two_ports))
