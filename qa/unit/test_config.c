#include "qa/unit/support/unit.h"

#include "config/file.h"
#include "config/group.h"

#include <sys/stat.h>
#include <unistd.h>

#define FABRIC(body) "<Fabric>\n" body "\n</Fabric>\n"
#define PM(body) FABRIC("<Pm>" body "</Pm>")
#define GROUP(body) FABRIC("<Group Name='g'>" body "</Group>")
#define WITH_MAP FABRIC("<NodeNameMap>map</NodeNameMap>")

static char *folder, *path, *map_path;
static struct config *config; /* the last one loaded */

static int set_up(void **state G_GNUC_UNUSED)
{
    folder = scratch_directory();
    path = g_build_filename(folder, "my fabric.xml", NULL);
    map_path = g_build_filename(folder, "map", NULL);
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    config_unref(g_steal_pointer(&config));
    remove_directory(folder);
    g_free(folder);
    g_free(path);
    g_free(map_path);
    return 0;
}

static void save(const char *file, const char *bytes, gssize length)
{
    assert_true(g_file_set_contents_full(file, bytes, length, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
}

/* NULL loads the file as it is. */
static void load(const char *text)
{
    g_autoptr(GError) error = NULL;

    if (text != NULL)
        save(path, text, -1);
    config_unref(config);
    config = config_load(path, &error);
    assert_string_equal(error != NULL ? error->message : "", "");
}

static void refuse(const char *text, const char *message)
{
    g_autoptr(GError) error = NULL;

    if (text != NULL)
        save(path, text, -1);
    assert_null(config_load(path, &error));
    assert_true(g_str_has_prefix(error->message, folder));
    assert_contains(error->message, message);
}

static const struct group_spec *site_group(unsigned index)
{
    return &g_array_index(config->groups, struct group_spec, index);
}

/* The first group's choice among ports 0 to 63. */
static uint64_t chosen(uint64_t guid, const char *type, const char *description, const char *name,
                       const char *host)
{
    const struct group_candidate node = {guid, guid + 0x100, type, description, name, host};

    return group_choose_ports(site_group(0)->rules, &node).bits[0];
}

static const char *name_of(uint64_t guid)
{
    return g_hash_table_lookup(config->node_names, &guid);
}

TEST(sample_shows_every_setting_at_its_default)
{
    struct config *defaults = config_new();
    g_autofree char *sample = file_read_text("share/fabric.xml", 1, NULL);
    g_autofree char *schema = file_read_text("config/fabric.xsd", 1, NULL);
    g_autofree char *reference = file_read_text("docs/configuration.md", 1, NULL);
    g_auto(GStrv) elements = g_strsplit(schema, "<xs:element name=\"", -1);

    load(sample);
    /* All the plain values, on either side of the manager's pointers. */
    assert_memory_equal(&config->sweep_interval, &defaults->sweep_interval,
                        offsetof(struct config, manager.guid2lid) - offsetof(struct config, sweep_interval));
    assert_memory_equal(&config->manager.has_sl_to_vl, &defaults->manager.has_sl_to_vl,
                        offsetof(struct config, admin_uids) - offsetof(struct config, manager.has_sl_to_vl));
    assert_string_equal(config->subnet_name, defaults->subnet_name);
    assert_int_equal(config->admin_uids->len + config->admin_gids->len + config->groups->len, 0);
    assert_string_equal(config->path, path);
    assert_true(g_strv_length(elements) > 50);
    for (char **element = elements + 1; *element != NULL; element++) {
        *strchr(*element, '"') = '\0';
        assert_contains(sample, *element);
        assert_contains(reference, *element);
    }
    config_unref(defaults);
}

TEST(each_setting_reaches_its_field)
{
    load(PM("<ScorePeriod>60</ScorePeriod><SweepInterval>0.3</SweepInterval><TotalImages>010</TotalImages>"
            "<PortExpiry>9</PortExpiry><MaxAttempts>8</MaxAttempts><MinRespTimeout>11</MinRespTimeout>"
            "<RespTimeout>12</RespTimeout><MaxOutstanding>13</MaxOutstanding><PmaBatchSize>3</PmaBatchSize>"
            "<ProcessHFICounters>No</ProcessHFICounters><ProcessVLCounters>YES</ProcessVLCounters>"
            "<ProcessFECCounters>1</ProcessFECCounters><AutoEnable>0</AutoEnable><ErrorClear>7</ErrorClear>"
            "<FreezeFrameImages>14</FreezeFrameImages><FreezeFrameLease>1.5</FreezeFrameLease>"
            "<MaxHoldsPerUser>15</MaxHoldsPerUser><MaxQueries>16</MaxQueries>"
            "<MaxQueriesPerUser>17</MaxQueriesPerUser><FocusRanks>18</FocusRanks>"));

    const int64_t pairs[][2] = {
        {config->scoring.period, 60000000},
        {config->sweep_interval, 300000},
        {config->total_images, 10},
        {config->port_expiry, 9000000},
        {config->max_attempts, 8},
        {config->min_response_ms, 11},
        {config->response_ms, 12},
        {config->window, 13},
        {config->device_window, 3},
        {config->read_adapters, 0},
        {config->read_vls, 1},
        {config->read_details, 0},
        {config->read_fec, 1},
        {config->auto_enable, 0},
        {config->error_clear, 7},
        {config->max_holds, 14},
        {config->lease, 1500000},
        {config->max_holds_per_user, 15},
        {config->max_queries, 16},
        {config->max_queries_per_user, 17},
        {config->focus_ranks, 18},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_int_equal(pairs[i][0], pairs[i][1]);
}

/* The names are in the order of the array. */
static void load_numbered(const char *section, const char *names)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "<Fabric><Pm><%s>", section);
    for (int i = 0; list[i] != NULL; i++)
        g_string_append_printf(text, "<%s>%d</%s>", list[i], 200 + i, list[i]);
    g_string_append_printf(text, "</%s></Pm></Fabric>", section);
    load(text->str);
}

TEST(each_weight_and_threshold_reaches_its_place)
{
    static const uint32_t numbers[] = {200, 201, 202, 203, 204, 205, 206, 207, 208, 209};

    load_numbered("Thresholds", "Integrity Congestion SmaCongestion Bubble Security Routing");
    assert_memory_equal(config->scoring.thresholds, numbers, sizeof config->scoring.thresholds);
    load_numbered("IntegrityWeights",
                  "LocalLinkIntegrityErrors RcvErrors ExcessiveBufferOverruns LinkErrorRecovery LinkDowned "
                  "UncorrectableErrors FMConfigErrors LinkQualityIndicator LinkWidthDowngrade SymbolErrors");
    assert_memory_equal(config->scoring.integrity, numbers, sizeof config->scoring.integrity);
    load_numbered("CongestionWeights",
                  "XmitWaitPct CongDiscards RcvFECNPct RcvBECNPct XmitTimeCongPct MarkFECNPct XmitStallPct");
    assert_memory_equal(config->scoring.congestion, numbers, sizeof config->scoring.congestion);
}

TEST(schema_limits_are_those_of_the_code)
{
    g_autofree char *interval = g_strdup_printf("seconds from %g to %g,", usec_to_seconds(SWEEP_INTERVAL_MIN),
                                                usec_to_seconds(SWEEP_INTERVAL_MAX));

    refuse(PM("<SweepInterval>0.09</SweepInterval>"), interval);
    refuse(PM("<FocusRanks>0</FocusRanks>"), "to " G_STRINGIFY(MAX_FOCUS_RANKS) ",");
    refuse(PM("<FreezeFrameImages>-1</FreezeFrameImages>"), "to " G_STRINGIFY(MAX_HOLDS) ",");
    refuse(PM("<MaxQueries>99999999999999999999999999999</MaxQueries>"), "to " G_STRINGIFY(MAX_QUERIES) ",");
    refuse(FABRIC("<Group Name=''/>"), "1 to " G_STRINGIFY(GROUP_NAME_LENGTH) " letters");
}

TEST(files_load_however_they_were_saved)
{
    static const char text[] =
        "\xef\xbb\xbf\r\n  <?xml version='1.0' encoding='UTF-16'?>\r\n<FABRIC><!-- \xc3\xa9 -->\r\n"
        "<pm><totalimages>\r\n\t7 <!-- few --></totalimages></pm><subnet NAME=' Ib1 '> </subnet>"
        "<group name='Gpu'><nodetype> Sw </nodetype></group></FABRIC>\r\n";
    static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};

    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        size_t length = 0;
        g_autofree char *bytes = g_convert(text, -1, encodings[i], "UTF-8", NULL, &length, NULL);

        save(path, bytes, (gssize)length);
        load(NULL);
        assert_int_equal(config->total_images, 7);
        assert_int_equal(config_find_group(config, "Ib1"), GROUP_SUBNET);
        assert_int_equal(config_find_group(config, "Gpu"), BUILT_IN_GROUPS);
        assert_int_equal(config_find_group(config, "gpu"), -1);
        assert_int_equal(chosen(1, "switch", "a", "a", "a"), UINT64_MAX);
    }
    load("<?xml version='1.0' encoding='ISO-8859-1'?><!-- \xe9 -->" PM("<TotalImages>8</TotalImages>"));
    assert_int_equal(config->total_images, 8);
}

TEST(errors_name_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "my fabric.xml:1: not well-formed XML"},
        {"\r\n\r\n<Fabric>\r<Pm></Fabric>", ":4: not well-formed XML: Opening and ending tag mismatch"},
        {"\n\n<Config/>", "my fabric.xml:3: the outermost element must be <Fabric>"},
        {"<!DOCTYPE Fabric [<!ENTITY e SYSTEM 'map'>]>" GROUP("<Hosts>&e;</Hosts>"),
         ":1: <!DOCTYPE> is not allowed"},
        {"<!DOCTYPE Fabric SYSTEM 'map'><Fabric/>", ":1: <!DOCTYPE> is not allowed"},
        {PM("<TotalImages>1</TotalImages>\n<Bad/>"),
         ":2: <TotalImages> must be a whole number from 2 to 10000, not \"1\""},
        {PM("<SweepInterval>1,5</SweepInterval>"), ":2: <SweepInterval> must be a number of seconds"},
        {PM("<SweepInterval/>"), ":2: <SweepInterval> must be a number of seconds"},
        {PM("<ProcessVLCounters>\xc3\xa9</ProcessVLCounters>"),
         "one of true, false, yes, no, 1, 0, not \"??\""},
        {PM("<ErrorClear>1</ErrorClear>\n<errorclear>1</errorclear>"),
         ":3: <ErrorClear> is given twice; the first is on line 2"},
        {FABRIC("<Pm/>\n<Pm/>"), ":3: <Pm> is given twice"},
        {PM("<Start>1</Start>"), ":2: <Start> is not a setting of <Pm>"},
        {FABRIC("<TotalImages>5</TotalImages>"), ":2: <TotalImages> is not a setting of <Fabric>"},
        {PM("<RespTimeout>20</RespTimeout>"), ":2: <MinRespTimeout> (35) must not exceed <RespTimeout> (20)"},
        {GROUP("gpu01"), ":2: <Group> holds text outside its elements"},
        {FABRIC("<Group/>"), ":2: Element 'Group': The attribute 'Name' is required"},
        {FABRIC("<Group Name='a b'/>"), ":2: the Name of <Group> must be 1 to 63 letters"},
        {FABRIC("<Group Name='a'/>\n<Group Name='a'/>"), ":3: group \"a\" is already defined on line 2"},
        {FABRIC("<Group Name='SWs'/>"), ":2: \"SWs\" is the name of a built-in group"},
        {FABRIC("<Group Name='all'/>"), ":2: \"all\" is the name of a built-in group"},
        {FABRIC("<Subnet Name='All'/>"), ":2: \"All\" is the name of a built-in group"},
        {FABRIC("<Group Name='s'/>\n<Subnet Name='s'/>"), ":2: \"s\" is the subnet's name"},
        {GROUP("<IncludeGroup>G</IncludeGroup>"), ":2: there is no group \"G\""},
        {GROUP("<IncludeGroup>h</IncludeGroup></Group>\n<Group Name='h'><IncludeGroup>g</IncludeGroup>"),
         ":3: including \"g\" makes group \"h\" include itself"},
        {GROUP("<NodeGUID>1234</NodeGUID>"), ":2: <NodeGUID> must be 0x and up to 16 hex digits"},
        {GROUP("<NodeDesc/>"), ":2: <NodeDesc> must be a name or pattern"},
        {GROUP("<NodeDesc>n[a-z]</NodeDesc>"), ":2: \"[a-z]\" must hold numbers"},
        {GROUP("<NodeDesc>n1]</NodeDesc>"), ":2: a ] has no opening ["},
        {GROUP("<NodeDesc>n:[1-256]</NodeDesc>"), ":2: there is no port 256"},
        {GROUP("<Hosts>n[1-2</Hosts>"), ":2: \"[1-2\" has no closing ]"},
        {GROUP("<Hosts>n[2-1]</Hosts>"), "runs backwards"},
        {GROUP("<Hosts>n[1-010]</Hosts>"), "padded differently"},
        {GROUP("<Hosts>n*</Hosts>"), "for wildcards, use <NodeDesc>"},
        {GROUP("<Hosts>n[0-999999999][0-999999999][0-999999999]</Hosts>"),
         ":2: the host lists name more than 1000000"},
        {GROUP("<Hosts>a</Hosts>\n<Hosts>n[1-1000]x[1-1000]</Hosts>"),
         ":3: the host lists name more than 1000000"},
        {FABRIC("<Administrators><User>no such</User></Administrators>"), ":2: there is no user \"no such\""},
        {FABRIC("<Administrators><UnixGroup>no such</UnixGroup></Administrators>"),
         ":2: there is no Unix group"},
        {WITH_MAP, "/map: No such file or directory"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        refuse(cases[i][0], cases[i][1]);
}

/* `before`, then `count` lines that have their number between `left` and `right`, then `after`. */
static void save_numbered(const char *before, const char *left, int count, const char *right,
                          const char *after)
{
    g_autoptr(GString) text = g_string_new(before);

    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%s%d%s\n", left, i, right);
    save(path, g_string_append(text, after)->str, -1);
}

TEST(limits_hold)
{
    save_numbered("<Fabric>", "<Group Name='g", 1020, "'/>", "</Fabric>");
    load(NULL);
    assert_string_equal(config_group_name(config, MAX_GROUPS - 1), "g1019");
    save_numbered("<Fabric>", "<Group Name='g", 1021, "'/>", "</Fabric>");
    refuse(NULL, ":1021: there are more than 1020 groups");
    save_numbered("<Fabric><Group Name='g'>", "<NodeDesc>", 4097, "*</NodeDesc>", "</Group></Fabric>");
    refuse(NULL, ":4097: more than 4096 <NodeDesc>");
    save_numbered("<Fabric>", "<!--", 70000, "-->", "<Bad/></Fabric>");
    refuse(NULL, ":70001: <Bad>");
    assert_int_equal(truncate(path, (off_t)(4 * MEBIBYTE)), 0);
    refuse(NULL, "not text");
    assert_int_equal(truncate(path, (off_t)(4 * MEBIBYTE + 1)), 0);
    refuse(NULL, "larger than the limit of 4 MiB");
    assert_int_equal(mkfifo(map_path, 0600), 0);
    refuse(WITH_MAP, "/map: not a regular file");
}

TEST(rules_choose_ports)
{
    load(GROUP(
        "<NodeGUID>0XA00000001</NodeGUID><SystemImageGUID>0x102</SystemImageGUID><PortGUID>0x3</PortGUID>"
        "<NodeType>router</NodeType><Hosts>gpu[01-02]</Hosts><Hosts/><NodeDesc>leaf*:[1-2, 5]</NodeDesc>"
        "<NodeDesc>leaf1:[3]</NodeDesc><NodeDesc>leaf1:[4]</NodeDesc><NodeDesc>a:[1-2]b</NodeDesc>"));
    assert_int_equal(chosen(0xa00000001, "switch", "x", "x", "x"), UINT64_MAX);
    assert_int_equal(chosen(1, "switch", "x", "x", "x"), 0);
    assert_int_equal(chosen(2, "switch", "x", "x", "x"), UINT64_MAX);
    assert_int_equal(chosen(3, "adapter", "x", "x", "x"), 0);
    assert_true(group_has_port_guid(site_group(0)->rules, 3));
    assert_false(group_has_port_guid(site_group(0)->rules, 2));
    assert_int_equal(chosen(1, "router", "x", "x", "x"), UINT64_MAX);
    assert_int_equal(chosen(1, "adapter", "x", "gpu02 mlx5_0", "gpu02"), UINT64_MAX);
    assert_int_equal(chosen(1, "adapter", "gpu02", "x", "x"), 0);
    assert_int_equal(chosen(1, "switch", "leaf2", "x", "x"), 0x26);
    assert_int_equal(chosen(1, "switch", "x", "leaf2", "y"), 0x26);
    assert_int_equal(chosen(1, "switch", "x", "y", "leaf1"), 0x3e);
    assert_int_equal(chosen(1, "switch", "a:2b", "x", "x"), UINT64_MAX);
}

TEST(groups_include_built_in_and_later_ones)
{
    static const uint32_t expected[] = {BUILT_IN_GROUPS + 1, GROUP_SWS, GROUP_SUBNET};

    load(GROUP("<IncludeGroup>idle</IncludeGroup><IncludeGroup>SWs</IncludeGroup><IncludeGroup>ib0</"
               "IncludeGroup></Group><Group Name='idle'>"));
    assert_int_equal(site_group(0)->includes->len, 3);
    assert_memory_equal(site_group(0)->includes->data, expected, sizeof expected);
    assert_int_equal(site_group(1)->includes->len, 0);
}

TEST(node_name_map_is_read)
{
    g_autofree char *long_name = g_strdup_printf("0x1 %070d", 0);

    save(map_path,
         "\xef\xbb\xbf# title\r\n\r\n 0X0002C90400000010\t\"leaf #1\" # a\r\n0x10  plain name # b\r\n0x10 \" "
         "plain name \"\r\n0x3 \"\xc3\xa9\x1b\"",
         -1);
    load(WITH_MAP);
    assert_int_equal(g_hash_table_size(config->node_names), 3);
    assert_string_equal(name_of(0x0002c90400000010), "leaf #1");
    assert_string_equal(name_of(0x10), "plain name");
    assert_string_equal(name_of(3), "???");
    save(map_path, long_name, -1);
    load(NULL);
    assert_int_equal(strlen(name_of(1)), 64);
}

TEST(bad_map_lines_are_located)
{
    static const char *const cases[][2] = {
        {"0x1 a\n\n0x01 b", "/map:3: 0x0000000000000001 is named \"b\" here and \"a\" above"},
        {"#\nleaf 0x1", "/map:2: a line must start with a GUID"},
        {"0x12345678123456789 a", "/map:1: a line must start with a GUID"},
        {"0x12g4 a", "/map:1: a line must start with a GUID"},
        {"0x1 \"a", "/map:1: double quotes"},
        {"0x1 \"a\" b", "/map:1: double quotes"},
        {"0x1", "/map:1: nothing follows the GUID"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        save(map_path, cases[i][0], -1);
        refuse(WITH_MAP, cases[i][1]);
    }
}

TEST(administrators_are_resolved)
{
    load(FABRIC("<Administrators><User>54321</User><User>root</User><UnixGroup>54322</"
                "UnixGroup><UnixGroup>root</UnixGroup></Administrators>"));
    assert_int_equal(config->admin_gids->len, 2);
    assert_memory_equal(config->admin_uids->data, ((uid_t[]){54321, 0}), 2 * sizeof(uid_t));
    assert_memory_equal(config->admin_gids->data, ((gid_t[]){54322, 0}), 2 * sizeof(gid_t));
}

#define VF(attributes) "<VirtualFabric " attributes "/>"

TEST(virtual_fabrics_are_named_once)
{
    load(FABRIC(VF("Name='a' PKey='0x8012' SL='15'") VF("Name='b' PKey='0xffff'")));
    const struct vf_spec *vfs = (const struct vf_spec *)config->virtual_fabrics->data;

    assert_string_equal(vfs[0].name, "a");
    assert_int_equal(vfs[0].pkey, 0x12);
    assert_int_equal(vfs[0].sl, 15);
    assert_int_equal(vfs[1].pkey, DEFAULT_PKEY);
    assert_int_equal(vfs[1].sl, 0);
    refuse(FABRIC(VF("Name='a' PKey='0x8000'")), "names no partition");
    refuse(FABRIC(VF("Name='a' PKey='0x10001'")), "the PKey of <VirtualFabric> must be 0x and");
    refuse(FABRIC(VF("Name='a' PKey='0x1' SL='16'")), "from 0 to 15, not \"16\"");
    refuse(FABRIC(VF("Name='Default' PKey='0x1'")), "is taken");
    refuse(FABRIC(VF("Name='pkey_0x0002' PKey='0x1'")), "is taken");
    refuse(FABRIC(VF("Name='a' PKey='0x1'") VF("Name='b' PKey='0x8001'")), "same name or PKey");
    refuse(FABRIC(VF("Name='a' PKey='0x1'") VF("Name='a' PKey='0x2'")), "same name or PKey");
}

#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(IN_FOLDER(sample_shows_every_setting_at_its_default), IN_FOLDER(each_setting_reaches_its_field),
          IN_FOLDER(each_weight_and_threshold_reaches_its_place),
          IN_FOLDER(schema_limits_are_those_of_the_code), IN_FOLDER(files_load_however_they_were_saved),
          IN_FOLDER(errors_name_the_line_and_the_cause), IN_FOLDER(limits_hold),
          IN_FOLDER(rules_choose_ports), IN_FOLDER(groups_include_built_in_and_later_ones),
          IN_FOLDER(node_name_map_is_read), IN_FOLDER(bad_map_lines_are_located),
          IN_FOLDER(administrators_are_resolved), IN_FOLDER(virtual_fabrics_are_named_once))
