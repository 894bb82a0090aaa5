"""The manager brings fabrics up on stock ibsim. Stock tools judge what the switches then hold."""

import random
import re

import pytest

from qa.rig import paths
from qa.rig.site import Site
from qa.rig.tables import Tables
from qa.rig.topology import dragonfly, fat_tree, torus, trunked_tree, worn

TRACED_PAIRS = 12
CHECKED_ADAPTERS = 600
LARGE = 1000  # hosts
ENGINES = ("ftree", "updn", "minhop")

FAT_TREES = [
    pytest.param(fat_tree(leaves=6, spines=4, hosts_per_leaf=8), id="two_levels"),
    pytest.param(fat_tree(leaves=4, spines=4, hosts_per_leaf=4, pods=4, cores_per_spine=4),
                 id="three_levels"),
    pytest.param(fat_tree(leaves=4, spines=3, hosts_per_leaf=7, pods=5, cores_per_spine=2), id="tapered"),
    pytest.param(trunked_tree(leaves=6, spines=2, hosts_per_leaf=8, trunk=3), id="trunks"),
    pytest.param(worn(fat_tree(4, 4, 4, 4, 4), hosts=7, cables=0, seed=1), id="hosts_missing"),
    pytest.param(worn(trunked_tree(8, 3, 6, 2), hosts=4, cables=2, seed=1), id="cables_missing"),
    *(pytest.param(path, id=path.stem) for path in paths.real_fabrics())]
MESHES = [pytest.param(torus(rows=5, columns=6, hosts_per_switch=2), id="torus"),
          pytest.param(dragonfly(group_size=4, hosts_per_switch=2), id="dragonfly")]


def assert_all_active(oracles, tables):
    states = re.findall(r"(\w+)/ *LinkUp\)", oracles.run("iblinkinfo", "-l", "-o", 32))
    assert states == ["Active"] * len(tables.ends)


def assert_traceable(oracles, tables):
    choose = random.Random(1)
    for _ in range(TRACED_PAIRS):
        source, target = choose.sample(tables.adapters, 2)
        last = oracles.run("ibtracert", source.lid, target.lid).splitlines()[-1]
        assert last.startswith("To ca") and f" lid {target.lid}-{target.lid} " in last


def assert_sound(report, tables):
    assert [line for line in report.splitlines() if "-E-" in line][:5] == []
    assert f"Scanned:{len(tables.adapters) * (len(tables.adapters) - 1)} CA to CA paths" in report
    assert "no credit loops found" in report


def bring_up(site, topology):
    sim = site.ibsim(topology)
    agent = site.agent(sim.environment, ["-m", "manage", "-t", "600", "-s", site.directory / "state"])
    agent.wait_for_sweep(1)
    oracles = site.oracles(sim.environment)
    tables = Tables(oracles)
    assert_all_active(oracles, tables)
    assert_traceable(oracles, tables)
    checked = tables.sampled(CHECKED_ADAPTERS)
    assert_sound(checked.ibdmchk(site.directory / "ibdmchk"), checked)
    assert agent.running()
    return tables


def routed_by_opensm(topology, engine):
    with Site() as site:
        sim = site.ibsim(topology)
        site.opensm(sim.environment, {"routing_engine": engine})
        return Tables(site.oracles(sim.environment))


@pytest.mark.parametrize("topology", FAT_TREES)
def test_a_fat_tree_comes_up_balanced_as_well_as_by_opensm(site, topology):
    tables = bring_up(site, topology)
    # Given a list, OpenSM takes the first engine that accepts the fabric: one run instead of three.
    engines = ENGINES if len(tables.hosts) < LARGE else [",".join(ENGINES)]
    theirs = {engine: routed_by_opensm(topology, engine).busiest_link() for engine in engines}
    ours = tables.busiest_link()
    print(f"host pairs on the busiest link: {ours}; with OpenSM: {theirs}")
    assert 0 < ours <= min(theirs.values())


@pytest.mark.parametrize("topology", MESHES)
def test_a_mesh_comes_up_without_the_credit_loop_of_shortest_paths(site, topology):
    bring_up(site, topology)
    shortest = routed_by_opensm(topology, "minhop")
    report = shortest.ibdmchk(site.directory / "minhop")
    assert "Found credit loop" in report
    with pytest.raises(AssertionError):
        assert_sound(report, shortest)


def test_the_checks_notice_a_missing_route(site):
    tables = routed_by_opensm(fat_tree(leaves=2, spines=1, hosts_per_leaf=3), "updn")
    assert sorted(tables.link_loads().values()) == [3 * 3] * 4
    assert_sound(tables.ibdmchk(site.directory / "whole"), tables)

    spine = next(end.guid for end in tables.ends.values() if end.name == "spine01")
    table = bytearray(tables.by_switch[spine])
    table[tables.hosts[0].lid] = 0xff
    tables.by_switch[spine] = bytes(table)
    with pytest.raises(AssertionError):
        assert_sound(tables.ibdmchk(site.directory / "broken"), tables)
    with pytest.raises(ValueError, match="ends at"):
        tables.link_loads()
