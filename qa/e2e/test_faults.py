"""A fault costs only its own part, says what it is, is logged once, and ends by itself."""

from qa.e2e.lab import FAST, PROMPTLY, SYMBOL_ERRORS, Lab, small_tree
from qa.rig.process import paused
from qa.rig.topology import fat_tree
from qa.rig.wait import wait_for


def wait_for_state(agent, fault):
    wait_for(f"the state {fault!r}", lambda: agent.value("state").startswith(fault))
    assert agent.value("ok") == 0


def test_dead_host_is_silent_and_the_rest_stay_fresh(site):
    lab = Lab(site, fat_tree(leaves=8, spines=2, hosts_per_leaf=18))
    dead, neighbour = lab.host(77), lab.host(78)
    lab.sim.set_counters(dead, {SYMBOL_ERRORS: 30})
    agent = lab.start_agent()
    sent = wait_for("a live total", lambda: agent.value("port.total.xmit_bytes", dead.key))

    lab.sim.lose_packets(dead, 100)
    lab.sim.set_counters(neighbour, {SYMBOL_ERRORS: 5})
    lab.expect_within(PROMPTLY, {
        **{("port.status", port): "ok" for port in lab.topology.cabled_ports()},
        ("port.status", dead): "silent", ("port.status_code", dead): 1, ("sweep.silent_ports", None): 1,
        ("port.total.symbol_errors", neighbour): 5, ("ok", None): 1})
    found = agent.fetch("port.total", "port.delta", "port.rate", "port.utilization")
    assert [metric for metric, values in found.items() if dead.key in values] == []
    assert len(found["port.rate.xmit_bytes"]) == len(lab.topology.cabled_ports()) - 1
    assert agent.value("sweep.timeouts") > 0

    agent.wait_sweeps(2)
    logged = agent.log.read_text()
    agent.wait_sweeps(10)
    assert agent.log.read_text() == logged

    lab.sim.set_counters(dead, {SYMBOL_ERRORS: 33})
    lab.sim.lose_packets(dead, 0)
    agent.wait_for_value("port.total.symbol_errors", 33, dead.key)
    assert wait_for("the live total", lambda: agent.value("port.total.xmit_bytes", dead.key)) >= sent
    assert agent.value("sweep.silent_ports") == 0
    assert agent.value("port.outside_clears", dead.key) == 0


def test_dead_switch_costs_only_what_is_behind_it(lab, agent):
    leaf = lab.topology["leaf02"]
    lost = {port.key for port in lab.topology.cabled_ports()
            if port.node is leaf or (port.peer.node is leaf and not port.node.is_switch)}
    everything = set(agent.instances())

    lab.sim.console(f'Error "{leaf.id}" 100')
    wait_for("its ports to lose their values",
             lambda: set(agent.values("port.total.symbol_errors")) == everything - lost)
    assert {port for port, status in agent.values("port.status").items() if status != "ok"} == lost
    assert agent.value("ok") == 1

    lab.sim.console(f'Error "{leaf.id}" 0')
    wait_for("recovery", lambda: agent.values("port.status") == dict.fromkeys(everything, "ok"))


def test_host_that_is_dead_at_start_is_found_when_it_answers(lab):
    dead = lab.host(9)
    lab.sim.lose_packets(dead, 100)
    agent = lab.start_agent()
    assert agent.value("topology.adapters") == 31
    assert agent.value("ok") == 1
    lab.sim.lose_packets(dead, 0)
    agent.wait_for_value("port.status", "ok", dead.key)
    assert lab.links() == lab.ibnetdiscover_links()


def test_fetches_are_answered_while_the_whole_fabric_hangs(site):
    lab = Lab(site, fat_tree(leaves=1, spines=1, hosts_per_leaf=2))
    lab.sim.set_counters(lab.host(2), {SYMBOL_ERRORS: 8})
    agent = lab.start_agent()
    overruns, links = agent.value("sweep.overruns"), lab.links()
    with paused(lab.sim.daemon.pid):
        wait_for("a sweep to overrun", lambda: agent.value("sweep.overruns") > overruns)
        wait_for("every value to go", lambda: agent.values("port.total.symbol_errors") == {})
        assert agent.value("sweep.timeouts") > 0

    # The replies that now arrive are all too late, and must be taken for nothing else.
    expected = {port: 8 if port == lab.host(2).key else 0 for port in links}
    wait_for("recovery", lambda: agent.values("port.total.symbol_errors") == expected)
    agent.wait_for_value("state", "ok")
    assert lab.links() == links
    assert set(agent.values("port.outside_clears").values()) == {0}
    assert agent.running()


def test_no_subnet_manager_until_one_starts(site):
    topology = small_tree()
    sim = site.ibsim(topology)
    agent = site.agent(sim.environment, FAST)
    wait_for_state(agent, "no subnet manager")
    assert agent.values("port.total.symbol_errors") == {}

    site.opensm(sim.environment)
    agent.wait_for_value("state", "ok")
    zeros = {port.key: 0 for port in topology.cabled_ports()}
    wait_for("every port's counters", lambda: agent.values("port.total.symbol_errors") == zeros)
    assert agent.running()


def test_counters_are_still_served_when_the_subnet_manager_dies(lab, agent):
    lab.opensm.stop()
    wait_for_state(agent, "no subnet manager")
    lab.sim.set_counters(lab.host(30), {SYMBOL_ERRORS: 3})
    agent.wait_for_value("port.total.symbol_errors", 3, lab.host(30).key)
    lab.opensm.start()
    agent.wait_for_value("ok", 1)


def test_no_device_is_a_state_and_is_logged_once(site):
    # strace hides any adapter that this host really has, and records each time that the agent looks for one.
    looks = site.directory / "looks"
    hide_adapters = ["strace", "-D", "-f", "-o", looks, "--trace=openat", "--inject=openat:error=ENOENT",
                     "-P", "/sys/class/infiniband", "-P", "/sys/class/infiniband_mad/abi_version"]
    agent = site.agent({}, FAST, wrapper=hide_adapters)
    wait_for_state(agent, "no device")

    def look_again(times):
        target = looks.read_text().count("INJECTED") + times
        wait_for("the agent to look again", lambda: looks.read_text().count("INJECTED") >= target)

    look_again(2)
    logged = agent.log.read_text()
    look_again(10)
    assert agent.log.read_text() == logged
    assert logged.count("no device") == 1
    assert not any(agent.fetch("port").values())
    assert agent.running()
