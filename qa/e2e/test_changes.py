"""The agent follows cables and LIDs as they change, and each port keeps its identity."""

import contextlib

import pytest

from qa.e2e.lab import EVENTUALLY, PROMPTLY, SYMBOL_ERRORS, XMIT_DATA
from qa.rig.wait import wait_for


def ids(agent):
    return {port: sample.id for port, sample in agent.instances().items()}


def test_pulled_host_cable_leaves_a_down_port_with_its_last_peer(lab, agent):
    host = lab.host(20)
    port = host.peer
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 12})
    agent.wait_for_value("port.total.symbol_errors", 12, port.key)
    before, links, changes = ids(agent), agent.value("topology.links"), agent.value("topology.changes")

    lab.sim.unplug(port)
    lab.expect_within(PROMPTLY, {
        ("port.status", port): "down", ("port.status_code", port): 3, ("port.status", host): "down",
        ("port.link.state", port): "down", ("port.link.state_code", port): 1,
        ("port.link.peer", port): f"{host.key} {host.node.name}", ("port.total.symbol_errors", port): 12,
        ("port.link.capacity", port): None, ("port.utilization", port): None,
        ("topology.links", None): links - 1, ("topology.ports", None): 2 * (links - 1), ("ok", None): 1})
    assert agent.value("topology.changes") > changes
    assert lab.links() == lab.ibnetdiscover_links()

    lab.sim.plug(port, host)
    lab.opensm.sweep()
    lab.expect_within(EVENTUALLY, {
        ("port.status", port): "ok", ("port.status", host): "ok", ("port.link.state", host): "active",
        ("port.total.symbol_errors", port): 12, ("topology.links", None): links})
    assert ids(agent) == before


@pytest.mark.parametrize("leaf", ["leaf01", "leaf02"])
@pytest.mark.parametrize("uplink", [17, 18])
def test_pulled_uplink_costs_only_its_own_link(lab, agent, leaf, uplink):
    """Whichever cable the agent's directed routes ran over, it finds another way to what lies behind."""
    port = lab.topology[leaf][uplink]
    with agent.paused():
        lab.sim.unplug(port)
        lab.opensm.sweep()
    lab.expect_within(PROMPTLY, {
        ("port.status", each): "down" if each in (port, port.peer) else "ok"
        for each in lab.topology.cabled_ports()})
    assert lab.links() == lab.ibnetdiscover_links()


def test_moved_cable_keeps_the_hosts_identity(lab, agent):
    host, new = lab.host(2), lab.topology["leaf02"][19]
    lab.sim.set_counters(host, {SYMBOL_ERRORS: 9})
    agent.wait_for_value("port.total.symbol_errors", 9, host.key)
    before = ids(agent)
    lab.sim.console(f"Unlink {host.id}", f"Link {host.id} {new.id}")
    lab.opensm.sweep()
    lab.expect_within(EVENTUALLY, {
        ("port.link.peer", host): f"{new.key} leaf02", ("port.status", host): "ok",
        ("port.status", new): "ok", ("port.status", host.peer): "down",
        ("port.total.symbol_errors", host): 9, ("port.outside_clears", host): 0})
    assert lab.links() == lab.ibnetdiscover_links()
    assert before.items() < ids(agent).items()


def test_cables_crossed_between_two_sweeps(lab, agent):
    """No sweep sees a link down, and every LID still answers."""
    one, other = lab.host(2), lab.host(30)
    with agent.paused():
        lab.sim.console(f"Unlink {one.id}", f"Unlink {other.id}",
                        f"Link {one.id} {other.peer.id}", f"Link {other.id} {one.peer.id}")
        lab.opensm.sweep()
    lab.expect_within(EVENTUALLY, {("port.link.peer", one): f"{other.peer.key} leaf02",
                                   ("port.link.peer", other): f"{one.peer.key} leaf01"})
    assert lab.links() == lab.ibnetdiscover_links()


def test_added_switch_appears_with_its_hosts(lab):
    uplinks = [lab.topology["leaf02"][number] for number in (17, 18)]
    for port in uplinks:
        lab.sim.unplug(port)
    lab.opensm.sweep()
    agent = lab.start_agent()
    before = ids(agent)
    assert lab.host(32).key not in before

    for port in uplinks:
        lab.sim.plug(port, port.peer)
    lab.opensm.sweep()
    lab.expect_within(EVENTUALLY, {("port.status", port): "ok" for port in lab.topology.cabled_ports()})
    assert lab.links() == lab.ibnetdiscover_links()
    assert before.items() < ids(agent).items()


@pytest.mark.parametrize("name", ["node007 HCA-1", "leaf02"])
def test_node_given_a_new_lid_is_followed(lab, agent, name):
    port = lab.topology[name][1]
    with agent.paused():
        lab.opensm.reassign({lab.oracles.ibnetdiscover()[port.key].lid: 500})
    lab.expect_within(PROMPTLY, {("port.lid", port): 500, ("port.status", port): "ok"})


@pytest.mark.parametrize("when", ["while sweeping", "between sweeps", "unseen"])
@pytest.mark.parametrize("count, error_step", [(2, 1), (2, 0), (3, 0)],
                         ids=["swap", "swap that only traffic gives away", "rotation"])
def test_hosts_with_nearly_equal_counters_exchange_lids(lab, count, error_step, when):
    """Unseen, OpenSM has gone again before the next sweep, so the readings are the only sign."""
    hosts = [lab.host(number) for number in (2, 3, 20)[:count]]
    errors = {host.key: 100 + error_step * n for n, host in enumerate(hosts)}
    for n, host in enumerate(hosts):
        lab.sim.set_counters(host, {SYMBOL_ERRORS: errors[host.key], XMIT_DATA: 10**9 + 1000 * n})
    agent = lab.start_agent()
    before = ids(agent)

    # More than once, because the agent's routine recheck may come to one of the hosts by luck.
    for _ in range(3):
        old = [agent.value("port.lid", host.key) for host in hosts]
        new = old[1:] + old[:1]
        with contextlib.nullcontext() if when == "while sweeping" else agent.paused():
            lab.opensm.reassign(dict(zip(old, new)))
            if when == "unseen":
                lab.opensm.stop()
        ends = lab.oracles.ibnetdiscover()
        assert [ends[host.key].lid for host in hosts] == new
        lab.expect_within(PROMPTLY, {("port.lid", host): lid for host, lid in zip(hosts, new)})
        agent.wait_sweeps(2)

    # Totals never fall, so a reading credited to the wrong host at any moment would still show.
    assert {port: n for port, n in agent.values("port.total.symbol_errors").items() if n} == errors
    assert set(agent.values("port.outside_clears").values()) == {0}
    for host in hosts:
        floor = 4 * lab.oracles.perfquery(ends[host.key], extended=True)["PortXmitData"]
        wait_for("the live total", lambda: (agent.value("port.total.xmit_bytes", host.key) or 0) >= floor)
        total = agent.value("port.total.xmit_bytes", host.key)
        assert total <= 4 * lab.oracles.perfquery(ends[host.key], extended=True)["PortXmitData"]
    assert ids(agent) == before


def test_instance_ids_survive_a_restart_on_a_changed_fabric(lab):
    absent, late = lab.host(2), lab.host(3)
    lab.sim.unplug(late)
    agent = lab.start_agent()
    before = ids(agent)

    agent.stop()
    lab.sim.unplug(absent)
    lab.sim.plug(late, late.peer)
    lab.opensm.sweep()
    agent.start()
    agent.wait_for_value("port.status", "ok", late.key)
    lab.sim.plug(absent, absent.peer)
    agent.wait_for_value("port.status", "ok", absent.key)

    after = ids(agent)
    assert before.items() < after.items()
    assert len(set(after.values())) == len(lab.topology.cabled_ports())
