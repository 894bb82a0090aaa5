/* Whatever happens to a fabric, in whatever order, the manager brings it back and then leaves it alone. */
#include "qa/virtual/support/managed.h"

#define SEEDS 80
#define EVENTS 20
#define LEAVES 3
#define HOSTS (LEAVES * 2)
#define LEAF_PORTS 7

/* Silent devices are asked ever less often, down to about once a minute. */
#define RECOVERY_TIME (70 * SECONDS)

static GRand *dice;

static int roll(int first, int last)
{
    return g_rand_int_range(dice, first, last + 1);
}

static char *any_port(void)
{
    const int leaf = roll(1, LEAVES);

    return g_strdup_printf("leaf%02d:%d", leaf, roll(1, LEAF_PORTS));
}

/* Never the agent's own host, since its agent would not survive that. */
static char *any_node(void)
{
    switch (roll(0, 2)) {
    case 0:
        return g_strdup_printf("leaf%02d", roll(1, LEAVES));
    case 1:
        return g_strdup_printf("spine%02d", roll(1, 2));
    default:
        return g_strdup_printf("node%03d", roll(2, HOSTS));
    }
}

static char *any_event(void)
{
    g_autofree char *port = any_port();
    g_autofree char *other = any_port();
    g_autofree char *node = any_node();
    const int milliseconds = roll(0, 1) != 0 ? 0 : roll(1, 15000);

    /* clang-format off */
    switch (roll(0, 10)) {
    case 0: return g_strdup_printf("unplug %s", port);
    case 1: return g_strdup_printf("plug %s", node);
    case 2: return g_strdup_printf("flap %s down=%dms", port, milliseconds);
    case 3: return g_strdup_printf("cable %s %s", port, other);
    case 4: return g_strdup_printf("move %s %s", port, other);
    case 5: return g_strdup_printf("loss %s %d%%", node, roll(5, 60));
    case 8: return g_strdup_printf("loss %s %d%%", port, roll(5, 60));
    case 6: return g_strdup_printf("dead %s", node);
    case 7: return g_strdup_printf("alive %s", node);
    default: return g_strdup_printf("reboot %s down=%dms", node, milliseconds);
    }
    /* clang-format on */
}

/* The story goes into the agent's log, which a failure prints. Some events land within the manager's work. */
static void disturb(void)
{
    for (int done = 0; done < EVENTS;) {
        g_autofree char *event = any_event();

        if (!virtual_accepts(event))
            continue;
        g_message("at %.3f: %s", (double)test_now / SECONDS, event);
        done++;
        if (agent.directory != NULL && roll(0, 9) == 0)
            agent_restart(roll(0, 5) * SECONDS);
        if (roll(0, 1) == 0) {
            g_autofree char *second = any_event();
            g_autofree char *later = g_strdup_printf("at %dus %s", roll(100000, 110000), second);

            g_message("%s", later);
            virtual_accepts(later);
        }
        agent_run(roll(0, 1) != 0 ? roll(0, 300) * USEC_PER_MSEC : roll(1, 20) * SECONDS);
    }
    virtual_command("cancel\nalive all\nloss all 0");
    for (int i = 0; i < LEAVES * LEAF_PORTS; i++) {
        g_autofree char *cure = g_strdup_printf("loss leaf%02d:%d 0", 1 + i / LEAF_PORTS, 1 + i % LEAF_PORTS);

        virtual_accepts(cure);
    }
    /* For those that are still rebooting. */
    agent_run(16 * SECONDS);
    virtual_command("plug node001");
}

/* Not LinkDowned, of which a reboot destroys the last count before anyone can read it. */
static void check_bytes_are_true(void)
{
    virtual_command("quiet");
    agent_sweep(1);
    const struct topology *topology = agent.image->topology;

    assert_int_not_equal(topology->links, 0);
    for (uint32_t i = 0; i < topology->port_count; i++) {
        g_autofree char *key = agent_key(topology->port_ids[i]);

        if (!topology->ports[topology->port_ids[i]].linked)
            continue;
        assert_int_equal(agent_total(key, XMIT_BYTES), true_total(key, XMIT_BYTES));
        assert_int_equal(agent_total(key, RCV_BYTES), true_total(key, RCV_BYTES));
    }
}

static void check_seed(uint32_t seed)
{
    agent_reset(seed);
    agent_describe("Seed %u.", seed);
    dice = g_rand_new_with_seed(seed);
    virtual_command("fattree leaves=%d spines=2 hosts=2 spare=3 unconfigured", LEAVES);
    virtual_command("device all latency=200us traploss=%d%%", roll(0, 2) * 50);
    if (seed % 2 == 0)
        managed_use_partitions();
    if (seed % 5 == 0)
        agent.directory = scratch_directory();
    managed_start();
    assert_up_within(0);
    virtual_command("traffic all 1G");
    agent_sweep(1);
    /* What a device counts between its last reading and a reboot is lost to any reader. */
    assert_totals_are_true();
    disturb();
    g_rand_free(dice);
    assert_up_within(RECOVERY_TIME);
    agent_run(RECOVERY_TIME);
    assert_at_rest();
    assert_up_within(0);
    assert_int_equal(managed_status()->stuck_ports, 0);
    assert_string_equal(agent_state(), "ok");
    virtual_command("traffic all 1G");
    agent_sweep(1);
    check_bytes_are_true();
}

TEST(any_mix_of_faults_ends_in_a_working_fabric_at_rest)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++)
        check_seed(seed);
}

RUN_TESTS(AGENT_CASE(any_mix_of_faults_ends_in_a_working_fabric_at_rest))
