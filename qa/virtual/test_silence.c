/* Devices that stop answering cost only themselves. */
#include "mad/engine.h"
#include "qa/virtual/support/agent.h"

#include <infiniband/umad_types.h>

#define HOSTS 144
#define LINKS (HOSTS + 12 * 6)

static void start_on_a_busy_fabric(void)
{
    virtual_command("fattree leaves=12 spines=6 hosts=12");
    virtual_command("device all latency=200us");
    virtual_command("busy 20%%");
    agent_start();
}

static usec_t sweep_duration(void)
{
    agent_sweep(1);
    return agent.image->finished - agent.image->started;
}

static void kill_twenty_hosts(const char *agents)
{
    for (int i = 0; i < 20; i++)
        virtual_command("dead node%03d %s", 2 + 7 * i, agents);
}

TEST(one_dead_host_is_silent_without_a_rate_and_the_rest_are_fresh)
{
    start_on_a_busy_fabric();
    virtual_command("dead node077");
    for (int sweep = 0; sweep < EVENTUALLY; sweep++) {
        agent_sweep(1);
        assert_int_equal(agent_status("node077:1"), PORT_SILENT);
        assert_int_equal(agent_total("node077:1", XMIT_BYTES), NO_VALUE);
        assert_int_equal(agent_delta("node077:1", XMIT_BYTES), NO_VALUE);
        assert_int_equal(agent.image->census.silent_ports, 1);
        assert_int_equal(agent.image->topology->links, LINKS);
    }
    assert_int_equal(agent_focus(SELECT_NORESPPORT)->matches, 1);
    assert_in_range(agent_logged("node077"), 1, 2);
    virtual_command("alive node077");
    agent_sweep(PROMPTLY);
    assert_healthy(LINKS);
    assert_totals_are_true();
}

TEST(growth_during_a_silence_is_spread_over_the_real_gap)
{
    virtual_command(SMALL_TREE);
    virtual_command("traffic node006 1G");
    agent_start();
    virtual_command("dead node006 pma");
    agent_sweep(5);
    virtual_command("alive node006");
    for (int sweep = 0; sweep < PROMPTLY && agent_status("node006:1") != PORT_OK; sweep++)
        agent_sweep(1);
    assert_in_range(agent_delta("node006:1", XMIT_BYTES), 59000000000, 71000000000);
    assert_near(agent_measure("node006:1", MEASURE_UTILIZATION), 4, 0.01);
}

TEST(errors_that_only_the_host_end_sees_are_reported)
{
    virtual_command(SMALL_TREE);
    agent_start();
    virtual_command("add node006 rcv_errors 3");
    agent_sweep(1);
    assert_int_equal(agent_focus(SELECT_INTEGRITY)->rows[0].port, agent_id("node006:1"));
    assert_near(agent_focus(SELECT_INTEGRITY)->rows[0].value, 300, 0.1);
    assert_int_equal(agent_total("leaf02:2", RCV_ERRORS), 0);
}

TEST(twenty_hosts_that_fall_silent_cost_about_one_retry_budget)
{
    start_on_a_busy_fabric();
    const usec_t usual = sweep_duration();

    kill_twenty_hosts("");
    assert_in_range(sweep_duration() - usual, 0, engine_retry_budget(agent.config) * 3 / 2);
    assert_int_equal(agent.image->census.silent_ports, 20);
}

static void check_known_silence(const char *agents)
{
    agent_reset(1);
    start_on_a_busy_fabric();
    kill_twenty_hosts(agents);
    agent_sweep(3);
    for (int sweep = 0; sweep < EVENTUALLY; sweep++) {
        const usec_t shortest_timeout = agent.config->min_response_ms * USEC_PER_MSEC;
        const uint64_t timeouts = agent.snapshot.status.timeouts;

        assert_in_range(sweep_duration(), 1, shortest_timeout - 1);
        assert_int_equal(agent.snapshot.status.timeouts - timeouts, 20);
        assert_int_equal(agent.image->census.silent_ports, 20);
    }
}

TEST(known_silent_devices_get_one_probe_a_sweep_and_never_delay_an_image)
{
    check_known_silence("");
    check_known_silence("pma");
}

TEST(a_first_final_timeout_cancels_the_devices_other_requests)
{
    start_on_a_busy_fabric();
    virtual_command("dead leaf05 pma");
    virtual_command("sent reset");
    agent_sweep(1);
    assert_int_equal(agent.image->census.silent_ports, 18);
    const uint64_t to_the_switch = packets_sent(UMAD_CLASS_PERF_MGMT, ANY, ANY) - (2 * LINKS - 18);

    assert_in_range(to_the_switch, agent.config->max_attempts,
                    (agent.config->max_attempts + 1) * agent.config->device_window);
}

static unsigned wrongly_silent_ports(void)
{
    const struct topology *topology = agent.image->topology;
    unsigned count = 0;

    for (uint32_t i = 0; i < topology->port_count; i++) {
        const uint32_t id = topology->port_ids[i];

        if (image_port_status(agent.image, id) != PORT_OK) {
            const char *node = virtual_command("nodes '%s'", topology_node_of(topology, id)->name);

            count += strstr(node, "pma=dead") == NULL;
        }
    }
    return count;
}

TEST(with_loss_and_dead_nodes_all_other_ports_stay_fresh)
{
    for (uint32_t seed = 1; seed <= 5; seed++) {
        agent_reset(seed);
        start_on_a_busy_fabric();
        virtual_command("loss all 1%%");
        virtual_command("dead 5%%");
        for (int sweep = 0; sweep < 2 * EVENTUALLY; sweep++) {
            agent_sweep(1);
            assert_int_equal(wrongly_silent_ports(), 0);
            assert_in_range(agent.image->census.silent_ports, HOSTS / 20, HOSTS / 20 + 1);
            assert_int_equal(agent.image->topology->links, LINKS);
        }
    }
}

TEST(a_slow_device_is_still_read)
{
    start_on_a_busy_fabric();
    virtual_command("slow leaf05 30ms");
    virtual_command("slow node100 100ms");
    for (int sweep = 0; sweep < EVENTUALLY; sweep++) {
        agent_sweep(1);
        assert_healthy(LINKS);
    }
    assert_totals_are_true();
}

/* It still forwards, so the hosts behind it answer by LID. */
TEST(a_switch_whose_management_hangs_costs_only_its_own_ports_and_returns)
{
    static const struct {
        const char *name;
        unsigned ports;
    } switches[] = {{"leaf05", 18}, {"spine01", 12}, {"spine04", 12}};

    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        agent_reset(1);
        agent_describe("%s", switches[i].name);
        start_on_a_busy_fabric();
        virtual_command("dead %s", switches[i].name);
        for (int sweep = 0; sweep < 2 * EVENTUALLY; sweep++) {
            agent_sweep(1);
            assert_int_equal(wrongly_silent_ports(), 0);
            assert_int_equal(agent.image->census.silent_ports, switches[i].ports);
        }
        virtual_command("alive %s", switches[i].name);
        agent_sweep(PROMPTLY);
        assert_healthy(LINKS);
        assert_totals_are_true();
    }
}

TEST(a_switch_that_is_powered_off_takes_its_links_down_and_returns)
{
    static const struct {
        const char *name, *port;
        unsigned links;
    } switches[] = {{"leaf05", "leaf05:13", 18}, {"spine01", "spine01:3", 12}};

    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        agent_reset(1);
        agent_describe("%s", switches[i].name);
        start_on_a_busy_fabric();
        const uint32_t id = agent_id(switches[i].port);
        const uint64_t total = agent_total(switches[i].port, XMIT_BYTES);

        virtual_command("reboot %s down=45s", switches[i].name);
        agent_sweep(PROMPTLY);
        assert_healthy(LINKS - switches[i].links);
        assert_int_equal(agent_status(switches[i].port), PORT_DOWN);
        agent_sweep(2 + PROMPTLY);
        assert_healthy(LINKS);
        assert_int_equal(agent_id(switches[i].port), id);
        assert_in_range(agent_total(switches[i].port, XMIT_BYTES), total + 1,
                        true_total(switches[i].port, XMIT_BYTES));
    }
}

RUN_TESTS(AGENT_CASE(one_dead_host_is_silent_without_a_rate_and_the_rest_are_fresh),
          AGENT_CASE(growth_during_a_silence_is_spread_over_the_real_gap),
          AGENT_CASE(errors_that_only_the_host_end_sees_are_reported),
          AGENT_CASE(twenty_hosts_that_fall_silent_cost_about_one_retry_budget),
          AGENT_CASE(known_silent_devices_get_one_probe_a_sweep_and_never_delay_an_image),
          AGENT_CASE(a_first_final_timeout_cancels_the_devices_other_requests),
          AGENT_CASE(with_loss_and_dead_nodes_all_other_ports_stay_fresh),
          AGENT_CASE(a_slow_device_is_still_read),
          AGENT_CASE(a_switch_whose_management_hangs_costs_only_its_own_ports_and_returns),
          AGENT_CASE(a_switch_that_is_powered_off_takes_its_links_down_and_returns))
