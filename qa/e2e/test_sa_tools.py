"""Stock osmtest and saquery, on another host, against the agent's subnet administrator."""

import re

import pytest

from qa.rig.osmtest import Osmtest
from qa.rig.process import run
from qa.rig.site import Site

HOSTS, SWITCHES, LINKS = 6, 4, 10


@pytest.fixture(scope="module")
def fabric():
    with Site() as site:
        sim = site.fabricsim(None, "fattree leaves=2 spines=2 hosts=3 unconfigured")
        agent = site.agent(sim.environment, ["-m", "manage", "-t", "1"])
        agent.wait_for_value("topology.links", LINKS)
        agent.wait_for_value("sm.multicast_groups", 1)
        yield site, sim
        assert agent.running()


def saquery(fabric, *arguments):
    site, sim = fabric
    return run(["saquery", *arguments], sim.environment_at("node004"), site.directory).stdout


def values(text, field):
    return re.findall(rf"^\s*{field}\.+(.*)$", text, re.MULTILINE)


def lid(fabric, node):
    return int(next(iter(fabric[1].show(node).values()))["lid"])


def test_osmtest_passes(fabric):
    site, sim = fabric
    osmtest = Osmtest(site.directory / "osmtest", sim.environment_at("node004"))
    osmtest.run("c")
    assert osmtest.inventory.read_text().count("DEFINE_PATH") == (HOSTS + SWITCHES) ** 2
    for flow in "vma":  # a includes s, and its sleep
        osmtest.run(flow)


def test_saquery_lists_every_node(fabric):
    nodes = [line.split(maxsplit=6) for line in fabric[1].command("nodes").splitlines()]
    listed = saquery(fabric, "NR")
    found = zip(values(listed, "node_guid"), values(listed, "lid"), values(listed, "NodeDescription"))
    assert len(nodes) == HOSTS + SWITCHES
    assert sorted(found) == sorted((node[0], node[3].removeprefix("lid="), node[6]) for node in nodes)


def test_saquery_lists_every_link_from_both_ends(fabric):
    ports = {name: port for name, port in fabric[1].show("all").items() if port["peer"] != "none"}
    cabled = [(port["lid"], name.split(":")[1], port["peer"].split(":")[1], ports[port["peer"]]["lid"])
              for name, port in ports.items()]
    listed = saquery(fabric, "LR")
    assert len(cabled) == 2 * LINKS
    assert sorted(zip(*(values(listed, name) for name in ("FromLID", "FromPort", "ToPort", "ToLID")))) \
        == sorted(cabled)


@pytest.mark.parametrize("arguments, field, count", [
    (["PIR"], "EndPortLid", 2 * LINKS + SWITCHES),
    (["SWIR"], "LID", SWITCHES),
    (["LFTR"], "Block", SWITCHES),
    (["GIR"], "Block", HOSTS + SWITCHES),
    (["-p"], "dlid", (HOSTS + SWITCHES) ** 2),
    (["-g"], "MGID", 1),
])
def test_saquery_lists_whole_tables(fabric, arguments, field, count):
    assert len(values(saquery(fabric, *arguments), field)) == count


def test_saquery_finds_the_manager(fabric):
    manager = lid(fabric, "node001")
    assert values(saquery(fabric, "-s"), "EndPortLid") == [str(manager)]
    assert values(saquery(fabric, "SMIR"), "SMState") == ["3"]


def test_forwarding_records_are_what_the_switch_holds(fabric):
    site, sim = fabric
    leaf = lid(fabric, "leaf02")
    held = run(["ibroute", "-n", leaf], sim.environment_at("node004"), site.directory).stdout
    routes = {int(to, 16): int(port) for to, port in re.findall(r"^0x(\w{4}) (\d+)", held, re.MULTILINE)}
    listed = re.findall(r"^\s*(\d+)\s+(\d+)$", saquery(fabric, "LFTR", leaf), re.MULTILINE)
    assert len(routes) == HOSTS + SWITCHES
    assert {int(to): int(port) for to, port in listed if port != "255"} == routes


def test_a_large_fabric_is_listed_but_not_all_its_pairs(site):
    sim = site.fabricsim(None, "fattree leaves=24 spines=2 hosts=24 unconfigured")
    site.agent(sim.environment, ["-m", "manage"]).wait_for_value("sm.multicast_groups", 1)
    assert len(values(saquery((site, sim), "NR"), "lid")) == 602
    assert len(values(saquery((site, sim), "PR", "--slid", 5), "dlid")) == 602
    with pytest.raises(RuntimeError, match="NO_RESOURCES"):
        saquery((site, sim), "PR")


def test_lane_records_are_what_the_switch_holds(site):
    sim = site.fabricsim(None, "fattree leaves=2 spines=2 hosts=3 unconfigured")
    config = site.directory / "fabric.xml"
    config.write_text("<Fabric><Sm><SLToVL>0,1,2,3,3,1</SLToVL></Sm></Fabric>")
    site.agent(sim.environment, ["-m", "manage", "-c", config]).wait_for_value("sm.multicast_groups", 1)
    leaf = lid((site, sim), "leaf02")

    def numbers(pattern, text):
        return [re.findall(r"\w+", row) for row in re.findall(pattern, text, re.MULTILINE)]

    def held(table):
        return run(["smpquery", table, leaf, 2], sim.environment_at("node004"), site.directory).stdout

    mapped = numbers(r"^\s*VL:(.*)", saquery((site, sim), "SL2VL", f"{leaf}/1/2"))
    assert mapped == numbers(r"^ports: in +1, out +2:(.*)", held("sl2vl")) == [list("0123310000000000")]
    (weights,) = numbers(r"^\s*Weight:(.*)", saquery((site, sim), "VLAR", f"{leaf}/2/1"))[:1]
    low = numbers(r"^WEIGHT:(.*)", held("vlarb"))[0]
    assert [int(weight) for weight in weights[:4]] == [int(weight, 16) for weight in low[:4]] == [64] * 4
