/* Replies that make no sense may cost a reading, but leave no lasting trace. */
#include "qa/virtual/support/agent.h"

static void check_recovery(const char *kind, const char *extent, const char *profile, bool from_the_start)
{
    agent_reset(1);
    virtual_command(SMALL_TREE);
    virtual_command("device all profile=%s", profile);
    virtual_command("traffic all 1M");
    virtual_command("add all symbol_errors 3");
    if (!from_the_start)
        agent_start();
    virtual_command("malform leaf02 %s %s", kind, extent);
    virtual_command("malform node003 %s %s", kind, extent);
    if (from_the_start)
        agent_start();
    agent_sweep(EVENTUALLY);
    assert_int_equal(agent_total("node002:1", SYMBOL_ERRORS), 3);
    virtual_command("malform all off");
    agent_sweep(EVENTUALLY);
    assert_healthy(SMALL_TREE_LINKS);
    assert_int_equal(agent.image->topology->port_count, 2 * SMALL_TREE_LINKS);
    assert_int_equal(agent_total("leaf02:1", SYMBOL_ERRORS), 3);
    assert_int_equal(agent_total("node003:1", SYMBOL_ERRORS), 3);
    assert_totals_are_true();
}

static void check_kind(const char *kind)
{
    static const char *const extents[] = {"once pma", "once sma", "10% pma", "10% sma", "pma", "sma"};
    static const char *const profiles[] = {"modern", "extended", "basic"};

    for (size_t e = 0; e < G_N_ELEMENTS(extents); e++)
        for (size_t p = 0; p < G_N_ELEMENTS(profiles); p++)
            for (int from_the_start = 0; from_the_start <= 1; from_the_start++) {
                /* The kernel pads a short reply with zeros. Two in a row are just like a clear. */
                if (strcmp(kind, "short") == 0 && g_str_has_suffix(extents[e], "pma") &&
                    !g_str_has_prefix(extents[e], "once"))
                    continue;
                agent_describe("%s replies, %s, on %s devices%s", kind, extents[e], profiles[p],
                               from_the_start ? " from the start" : "");
                check_recovery(kind, extents[e], profiles[p], from_the_start);
            }
}

TEST(replies_that_are_cut_short)
{
    check_kind("short");
}

TEST(replies_about_another_attribute)
{
    check_kind("attribute");
}

TEST(replies_about_another_port)
{
    check_kind("port");
}

TEST(replies_of_random_bytes)
{
    check_kind("random");
}

TEST(replies_of_zeros)
{
    check_kind("zeros");
}

TEST(replies_that_say_busy)
{
    check_kind("busy");
}

TEST(replies_that_reject_the_request)
{
    check_kind("reject");
}

TEST(replies_that_never_come)
{
    check_kind("drop");
}

RUN_TESTS(AGENT_CASE(replies_that_are_cut_short), AGENT_CASE(replies_about_another_attribute),
          AGENT_CASE(replies_about_another_port), AGENT_CASE(replies_of_random_bytes),
          AGENT_CASE(replies_of_zeros), AGENT_CASE(replies_that_say_busy),
          AGENT_CASE(replies_that_reject_the_request), AGENT_CASE(replies_that_never_come))
