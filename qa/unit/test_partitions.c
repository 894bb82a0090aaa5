#include "qa/unit/support/unit.h"

#include "config/partitions.h"

#include <arpa/inet.h>

#define ROOM 8
#define ADAPTER(guid) ((struct partition_candidate){guid, "adapter", false})
#define SWITCH ((struct partition_candidate){0x5, "switch", false})
#define ROUTER ((struct partition_candidate){0x6, "router", false})
#define MANAGER ((struct partition_candidate){0x7, "adapter", true})

static char *folder, *path;
static struct partitions *partitions; /* the last ones loaded */
static GString *answer;

static int set_up(void **state G_GNUC_UNUSED)
{
    folder = scratch_directory();
    path = g_build_filename(folder, "partitions.conf", NULL);
    answer = g_string_new("");
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    partitions_free(g_steal_pointer(&partitions));
    remove_directory(folder);
    g_free(folder);
    g_free(path);
    g_string_free(answer, TRUE);
    return 0;
}

/* Returns the error, or "". */
static const char *try_loading(const char *text)
{
    g_autoptr(GError) error = NULL;

    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    partitions_free(partitions);
    partitions = partitions_load(path, &error);
    assert_true((partitions == NULL) == (error != NULL));
    return g_string_assign(answer, error != NULL ? error->message : "")->str;
}

#define load(text) assert_string_equal(try_loading(text), "")

static void refuse(const char *text, unsigned line, const char *cause)
{
    g_autofree char *place = g_strdup_printf("%s:%u: ", path, line);

    assert_contains(try_loading(text), place);
    assert_contains(answer->str, cause);
}

static const char *keys_within(struct partition_candidate port, size_t room)
{
    uint16_t table[ROOM];
    const size_t count = partitions_keys(partitions, &port, table, room);

    g_string_truncate(answer, 0);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(answer, "%s%04x", i > 0 ? " " : "", table[i]);
    return answer->str;
}

#define assert_keys(port, expected) assert_string_equal(keys_within(port, ROOM), expected)

/* A line each: MGID, P_Key, Q_Key, MTU, rate, SL, traffic class and flow label. */
static const char *groups(void)
{
    const GArray *all = partitions_groups(partitions);
    char mgid[INET6_ADDRSTRLEN];

    g_string_truncate(answer, 0);
    for (guint i = 0; i < all->len; i++) {
        const struct partition_group *group = &g_array_index(all, struct partition_group, i);

        g_string_append_printf(answer, "%s %x %x %u %u %u %u %u\n",
                               inet_ntop(AF_INET6, group->mgid, mgid, sizeof mgid), group->pkey, group->qkey,
                               group->mtu, group->rate, group->sl, group->traffic_class, group->flow_label);
    }
    return answer->str;
}

TEST(without_a_file_all_are_full_members_with_ipoib)
{
    partitions = partitions_load(NULL, NULL);
    assert_keys(ADAPTER(1), "ffff");
    assert_true(partitions_are_trivial(partitions));
    assert_string_equal(groups(), "ff12:401b:ffff::ffff:ffff ffff b1b 4 3 0 0 0\n");
    assert_contains(try_loading("# nothing yet\n\n"), "partitions.conf: there is no rule");
}

TEST(everyone_can_reach_the_manager)
{
    load("a=1: 0x10;");
    assert_keys(ADAPTER(0x11), "7fff");
    assert_keys(MANAGER, "ffff");
    assert_false(partitions_are_trivial(partitions));
    assert_string_equal(groups(), "");
    load("Default=0x7fff: ALL=limited, SELF=limited;");
    assert_keys(MANAGER, "ffff");
    load("Default=0x7fff: ALL=full, 0x10=limited;");
    assert_false(partitions_are_trivial(partitions));
}

TEST(keywords_choose_ports)
{
    load(
        "a=1: ALL; b=2: ALL_CAS=full; c=3: ALL_SWITCHES; d=4: ALL_ROUTERS=both; e=5: SELF; f=6: NONE; g=7:;");
    assert_keys(ADAPTER(1), "7fff 0001 8002");
    assert_keys(SWITCH, "7fff 0001 0003");
    assert_keys(ROUTER, "7fff 0001 8004 0004");
    assert_keys(MANAGER, "ffff 0001 8002 0005");
}

TEST(rules_for_one_key_merge_and_the_later_holds)
{
    load("io=0x80, defmember=full: 0x11, 0x12=limi, 0x13;\n"
         "other=0x8080: 0x13, 20=f, 025;\n"
         "late=0x81: 0x11=full, ALL, 0x12=full;");
    assert_keys(ADAPTER(0x11), "7fff 8080 0081");
    assert_keys(ADAPTER(0x12), "7fff 0080 8081");
    assert_keys(ADAPTER(0x13), "7fff 0080 0081");
    assert_keys(ADAPTER(0x14), "7fff 8080 0081");
    assert_keys(ADAPTER(0x15), "7fff 0080 0081");
}

TEST(a_name_or_a_key_may_be_left_out)
{
    load("=1: 0x10; 0x30: 0x10; a: 0x10; b: 0x11; a: 0x11=full; Default: 0x11=full");
    assert_keys(ADAPTER(0x10), "7fff 0001 0030 0002");
    assert_keys(ADAPTER(0x11), "ffff 8002 0003");
    refuse("a: 0x10;\nb=1: 0x11;", 2, "0x0001 went to \"a\"");
}

TEST(indx0_holds_for_the_members_of_its_rule)
{
    load("a=1, indx0: 0x10, 0x11; a=1: 0x12; b=2, indx0: 0x11=full;");
    assert_keys(ADAPTER(0x10), "0001 7fff");
    assert_keys(ADAPTER(0x11), "8002 7fff 0001");
    assert_keys(ADAPTER(0x12), "7fff 0001");
    assert_string_equal(keys_within(ADAPTER(0x11), 1), "7fff");
    assert_string_equal(keys_within(ADAPTER(0x11), 2), "7fff 0001");
}

TEST(groups_take_their_flags_from_the_partition)
{
    load("a=0x12, ipoib, mtu=5, rate=7, sl=3, TClass=9, FlowLabel=6:\n"
         "  mgid=ff12:601b::16 # routers\n"
         "  mgid=ff12:601b:8012::16, sl=1\n"
         "  mgid=ff12::1, sl=1, Q_Key=0xDEADBEEF, mtu=2, scope=5, scope=8\n"
         "  ALL=full;\n"
         "b=0x13, Q_Key=7, scope=4: mgid=ff12::2;");
    assert_string_equal(groups(), "ff12:401b:8012::ffff:ffff 8012 b1b 5 7 3 9 6\n"
                                  "ff12:601b:8012::16 8012 b1b 5 7 3 0 6\n"
                                  "ff15::1 8012 deadbeef 2 7 1 0 6\n"
                                  "ff18::1 8012 deadbeef 2 7 1 0 6\n"
                                  "ff14::2 8013 7 4 3 0 0 0\n");
    assert_keys(ADAPTER(1), "7fff 8012");
    assert_int_equal(partitions_sl(partitions, 0x8012), 3);
    assert_int_equal(partitions_sl(partitions, 0x99), 0);
}

TEST(files_load_however_they_were_saved)
{
    static const char *const texts[] = {
        "a=0x1a,ipoib:0xab=full,ALL_SWITCHES;",
        "\xef\xbb\xbf# title; with: marks\r\n\r\na=0x1a,ipoib:\r\n0xab=full,\r\nALL_SWITCHES;\r\n",
        "\tA = 0X1A , IPoIB\n :\n 0XAB = FULL # a host\n all_switches ,\n ;\n\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        load(texts[i]);
        assert_keys(ADAPTER(0xab), "7fff 801a");
        assert_keys(SWITCH, "7fff 001a");
        assert_int_equal(partitions_groups(partitions)->len, 1);
    }
}

TEST(errors_name_the_line_and_the_cause)
{
    refuse("# one\n\na=0x10000: ALL;", 3, "a P_Key must be a number");
    refuse("a=0x8000: ALL;", 1, "names no partition");
    refuse("a=1: ALL;\nb=2, ipob: ALL;", 2, "\"ipob\" is no flag");
    refuse("a=1, mtu=2048: ALL;", 1, "mtu must be a number from 1 to");
    refuse("a=1, sl: ALL;", 1, "sl must be a number");
    refuse("a=1;", 1, "expected a colon");
    refuse("a=1: # hosts\n 0x10, # first\n\n node7\n;", 4, "\"node7\" is no port GUID");
    refuse("a=1:\n0x10=ful1;", 2, "full, limited or both, not \"ful1\"");
    refuse("a=1: ALL\nb=2: ALL;", 2, "is a semicolon missing");
    refuse("a=1:\nmgid=fe80::1\n;", 2, "multicast GID");
    refuse("a=1:\nmgid=ff12:401b:8002::1\n;", 2, "must be 0 or 8001");
    refuse("a=1:\nmgid=ff12:401b::1, mtu=5\n;", 2, "the mtu and rate of its partition");
}

TEST(limits_hold)
{
    g_autoptr(GString) rules = g_string_new("");
    g_autoptr(GString) mgids = g_string_new("a=1:");

    for (unsigned i = 1; i <= 4097; i++) {
        g_string_append_printf(rules, "p=%u: ALL;\n", i);
        g_string_append_printf(mgids, "mgid=ff12::%x\n", i);
    }
    refuse(rules->str, 4096, "at most 4096 partitions");
    refuse(mgids->str, 4097, "at most 4096 multicast groups");
}

#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN_TESTS(IN_FOLDER(without_a_file_all_are_full_members_with_ipoib),
          IN_FOLDER(everyone_can_reach_the_manager), IN_FOLDER(keywords_choose_ports),
          IN_FOLDER(rules_for_one_key_merge_and_the_later_holds), IN_FOLDER(a_name_or_a_key_may_be_left_out),
          IN_FOLDER(indx0_holds_for_the_members_of_its_rule),
          IN_FOLDER(groups_take_their_flags_from_the_partition),
          IN_FOLDER(files_load_however_they_were_saved), IN_FOLDER(errors_name_the_line_and_the_cause),
          IN_FOLDER(limits_hold))
