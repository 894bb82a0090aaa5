/* M_Keys from the configuration and from OpenSM's files. */
#include "qa/unit/support/unit.h"

#include "config/keys.h"

#define FILES "<MKeyFile>keys</MKeyFile><NeighborsFile>links</NeighborsFile>"

static void write_file(const char *directory, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);

    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static struct config *load(const char *settings, const char *keys, const char *links, GError **error)
{
    g_autofree char *directory = scratch_directory();
    g_autofree char *path = g_build_filename(directory, "fabric.xml", NULL);
    g_autofree char *xml = g_strdup_printf("<Fabric><Subnet>%s</Subnet></Fabric>", settings);

    write_file(directory, "fabric.xml", xml);
    write_file(directory, "keys", keys);
    write_file(directory, "links", links);
    struct config *config = config_load(path, error);

    remove_directory(directory);
    return config;
}

TEST(a_port_has_its_own_key_or_the_default)
{
    const struct config *config = load("<MKey>0X77</MKey>" FILES,
                                       "\xef\xbb\xbf"
                                       "0x10 0xAB\r\n\r\n0x11\t0xcd\r\n",
                                       "0x0000000000000010:3 0x0000000000000011:1\n\n", NULL);
    uint64_t key = 0;

    assert_int_equal(keys_of_port(config, 0x10), 0xab);
    assert_int_equal(keys_of_port(config, 0x12), 0x77);
    assert_true(keys_beyond_port(config, 0x10, 3, &key));
    assert_int_equal(key, 0xcd);
    assert_false(keys_beyond_port(config, 0x10, 4, &key));
    assert_int_equal(config->distinct_keys->len, 2);
    assert_string_equal(config->subnet_name, "ib0");
    config_unref(config);
}

TEST(too_many_keys_are_never_tried_blindly)
{
    g_autoptr(GString) keys = g_string_new(NULL);

    for (int i = 1; i <= MAX_KEYS_TO_TRY + 1; i++)
        g_string_append_printf(keys, "0x%x 0x%x\n", i, i);
    const struct config *config = load(FILES, keys->str, "", NULL);

    assert_int_equal(config->distinct_keys->len, 0);
    config_unref(config);
}

TEST(errors_name_the_line_and_never_the_key)
{
    static const char *const cases[][4] = {
        {"<MKey>5ec2e7</MKey>", "", "", "fabric.xml:1: "},
        {FILES, "0x10 0x1\n0x11 5ec2e7\n", "", "keys:2: "},
        {FILES, "0x10 0x1\n0x10 0x5ec2e7\n", "", "keys:2: "},
        {FILES, "5ec2e7\n", "", "keys:1: "},
        {FILES, "", "0x10 0x5ec2e7\n", "links:1: "},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(load(cases[i][0], cases[i][1], cases[i][2], &error));
        assert_contains(error->message, cases[i][3]);
        assert_null(strstr(error->message, "5ec2e7"));
    }
}

RUN_TESTS(CASE(a_port_has_its_own_key_or_the_default), CASE(too_many_keys_are_never_tried_blindly),
          CASE(errors_name_the_line_and_never_the_key))
