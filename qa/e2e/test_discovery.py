"""The agent's picture of a fabric equals ibnetdiscover's."""

from collections import Counter

import pytest

from qa.e2e.lab import Lab, small_tree
from qa.rig import paths
from qa.rig.topology import Topology, fat_tree

LANE_BITS_PER_SECOND = {"SDR": 2e9, "DDR": 4e9, "QDR": 8e9, "FDR10": 10e9, "FDR": 14.0625e9 * 64 / 66,
                        "EDR": 25e9, "HDR": 50e9, "NDR": 100e9}


def three_levels():
    return fat_tree(leaves=3, spines=2, hosts_per_leaf=4, pods=3, cores_per_spine=2)


def oddities():
    """Every rate, shared names, looped and parallel cables, and an adapter with both ports cabled."""
    topology = Topology()
    first = topology.host("n1 HCA-1")
    one, other = topology.switch("twin", 36), topology.switch("twin", 36)
    topology.cable(first[1], one[1])
    rates = ["1xSDR", "4xDDR", "12xQDR", "4xFDR10", "4xFDR", "4xEDR", "2xHDR", "8xQDR"]
    for number, rate in enumerate(rates, start=2):
        topology.host("MT4123 ConnectX6   Mellanox Technologies", one[number], rate)
    topology.host("n1 HCA-2", other[1])
    dual = topology.host(" dual ", one[20], ports=2)
    topology.cable(dual[2], other[20], "4xEDR")
    topology.cable(one[25], one[26], "4xFDR")
    for number in (35, 36):
        topology.cable(one[number], other[number])
    return topology


def split_switch():
    """Port 80 has no cable, though its PortInfo still shows a width and a speed."""
    topology = Topology()
    host = topology.host("gpu01 mlx5_0")
    switch = topology.switch("split", 81)
    topology.cable(host[1], switch[79], "2xHDR")
    topology.host("Mellanox Technologies Aggregation Node", switch[81])
    return topology


def back_to_back():
    topology = Topology()
    topology.host("right", topology.host("left")[1])
    return topology


FABRICS = [pytest.param(make(), id=make.__name__)
           for make in (small_tree, three_levels, oddities, split_switch, back_to_back)]
FABRICS += [pytest.param(path, id=path.stem) for path in paths.real_fabrics()]


@pytest.mark.parametrize("topology", FABRICS)
def test_fabric_equals_ibnetdiscover(site, topology):
    lab = Lab(site, topology)
    ends = lab.oracles.ibnetdiscover()
    agent = lab.start_agent(["-t", "0.1" if len(ends) < 2000 else "1"])

    def each(attribute):
        return {port: attribute(end) for port, end in ends.items()}

    instances = agent.instances()
    names = each(lambda end: end.name.strip())
    assert {port: sample.name for port, sample in instances.items()} == {
        port: f"{port} {name}" for port, name in names.items()}
    assert len({sample.id for sample in instances.values()}) == len(ends)

    found = agent.fetch("port.name", "port.lid", "port.status", "port.link", "port.total.symbol_errors")
    assert found["port.link.peer"] == each(lambda end: instances[end.peer].name)
    assert found["port.name"] == names
    assert found["port.lid"] == each(lambda end: end.lid)
    assert found["port.link.width"] == each(lambda end: end.width)
    assert found["port.link.speed"] == each(lambda end: end.speed)
    assert found["port.link.capacity"] == pytest.approx(
        each(lambda end: end.width * LANE_BITS_PER_SECOND[end.speed] / 8), rel=1e-4)
    assert found["port.link.state"] == each(lambda end: "active")
    assert found["port.link.state_code"] == each(lambda end: 4)
    assert found["port.status"] == each(lambda end: "ok")
    assert found["port.total.symbol_errors"] == each(lambda end: 0)

    kinds = Counter({end.guid: end.kind for end in ends.values()}.values())
    expected = {"ok": 1, "state": "ok", "topology.switches": kinds["Switch"],
                "topology.adapters": kinds["Ca"], "topology.routers": kinds["Rt"],
                "topology.ports": len(ends), "topology.links": len(ends) // 2}
    assert {metric: values[""] for metric, values in agent.fetch(*expected).items()} == expected

    last = instances[max(ends)]
    end = ends[last.key]
    node = f"{'S' if end.kind == 'Switch' else 'H'}-{end.guid:016x}"
    lab.sim.console(f'PerformanceSet "{node}"[{end.number}] PortCounters.SymbolErrorCounter=7')
    assert lab.oracles.perfquery(end)["SymbolErrorCounter"] == 7
    agent.wait_for_value("port.total.symbol_errors", 7, last.key)
    assert sum(agent.values("port.total.symbol_errors").values()) == 7


@pytest.mark.parametrize("place", ["node032 HCA-1", "spine02"])
def test_agents_in_two_places_name_ports_alike(lab, place):
    here, there = lab.start_agent(), lab.start_agent(at=lab.topology[place])
    assert here.values("port.link.peer") == there.values("port.link.peer")
    assert set(there.instances()) == {port.key for port in lab.topology.cabled_ports()}
