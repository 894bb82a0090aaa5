"""Partitions that OpenSM sets, seen through PCP and compared with infiniband-diags."""

import os
import re

import pytest

from qa.e2e.lab import EVENTUALLY, MALFORMED, STEPPED, UNKNOWN, refused
from qa.rig.topology import fat_tree
from qa.rig.wait import wait_for

NAMES = {0x7FFF: "Default", 0x12: "storage"}
LEVELS = {"storage": 1}
QOS = {"qos": "TRUE", "qos_ca_sl2vl": "0,2" + ",0" * 14, "qos_swe_sl2vl": "0,3" + ",0" * 14}
A_ROUND = 12  # sweeps in which every port has a turn at the vl set


class Partitioned:
    """Storage has hosts 2 and 6, and an unnamed partition has 6 and 7."""

    def __init__(self, site, *commands):
        self.topology = fat_tree(leaves=2, spines=2, hosts_per_leaf=4)
        self.sim = site.fabricsim(self.topology, "overhead off", *commands, configured=False)
        self.partitions = site.directory / "partitions.conf"
        self.write_partitions({0x12: (2, 6), 0x34: (6, 7)})
        self.opensm = site.opensm(self.sim.environment,
                                  {**QOS, "partition_config_file": str(self.partitions)})
        self.oracles = site.oracles(self.sim.environment)
        self.ends = self.oracles.ibnetdiscover()
        config = site.directory / "fabric.xml"
        config.write_text('<Fabric><Pm><ProcessVLCounters>1</ProcessVLCounters></Pm>'
                          '<VirtualFabric Name="storage" PKey="0x8012" SL="1"/>'
                          f'<Administrators><User>{os.getuid()}</User></Administrators></Fabric>')
        self.agent = site.agent(self.sim.environment, [*STEPPED, "-c", config])
        self.agent.wait_for_sweep(1)
        self.agent.sweep(A_ROUND)

    def host(self, number):
        return self.topology[f"node{number:03} HCA-1"][1].key

    def write_partitions(self, members):
        """Only the first host of each is a full member. Port 1's GUID follows its node's."""
        lines = ["Default=0x7fff : ALL=full ;"]
        for pkey, hosts in members.items():
            first, *others = (hex(self.topology[f"node{host:03} HCA-1"].guid + 1) for host in hosts)
            lines.append(f"p{pkey}={pkey:#x} : {', '.join([f'{first}=full', *others])} ;")
        self.partitions.write_text("\n".join(lines) + "\n")

    def memberships(self):
        """Each port's partitions, from what smpquery reads of the adapters."""
        tables = {}
        for port, end in self.ends.items():
            if end.kind == "Ca":
                words = re.findall(r"0x(\w{4})", self.oracles.run("smpquery", "pkeys", end.lid))
                keys = {int(word, 16) & 0x7FFF for word in words} - {0}
                tables[port] = tables[end.peer] = {NAMES.get(key, f"pkey_{key:#06x}") for key in keys}
        every = set().union(*tables.values())
        return {port: tables.get(port, every) for port in self.ends}

    def lanes(self):
        """The partitions on each `GUID:PORT/VL` that has any, by smpquery's tables."""
        found = {}
        for port, names in self.memberships().items():
            end = self.ends[port]
            last_row = self.oracles.run("smpquery", "sl2vl", end.lid, end.number).splitlines()[-1]
            lanes = last_row.split("|")[1:]
            for name in names:
                found.setdefault(f"{port}/{int(lanes[LEVELS.get(name, 0)])}", set()).add(name)
        return found

    def sizes(self):
        memberships = self.memberships().values()
        return {name: sum(name in names for names in memberships) for name in set().union(*memberships)}


@pytest.fixture
def fabric(site):
    return Partitioned(site)


def test_members_and_lanes_equal_smpquery_and_follow_opensm(fabric):
    agent = fabric.agent
    found = agent.fetch("vf.ports", "vf.pkey", "vf.sl", "vl.fabrics", "vl.shared")
    assert found["vf.ports"] == fabric.sizes() == {"Default": 24, "storage": 12, "pkey_0x0034": 12}
    assert found["vf.pkey"] == {"Default": 0x7FFF, "storage": 0x12, "pkey_0x0034": 0x34}
    assert found["vf.sl"] == {"Default": 0, "storage": 1, "pkey_0x0034": 0}
    lanes = fabric.lanes()
    assert {lane.rpartition("/")[2] for lane in lanes} == {"0", "2", "3"}
    assert {lane: set(names.split()) for lane, names in found["vl.fabrics"].items() if names} == lanes
    assert ({lane for lane, shared in found["vl.shared"].items() if shared}
            == {lane for lane, names in lanes.items() if len(names) > 1})

    ids = {each.name: each.id for each in agent.samples("vf.ports")["vf.ports"]}
    agent.store("freeze", "before now")
    fabric.write_partitions({0x01: (3,), 0x34: (1, 6, 7)})
    fabric.opensm.sweep()
    agent.sweep(EVENTUALLY)
    assert agent.values("vf.ports") == fabric.sizes() == {"Default": 24, "pkey_0x0001": 10, "pkey_0x0034": 14}
    assert agent.values("frozen.before.vf.ports") == found["vf.ports"]

    agent.restart()
    wait_for("the first image", lambda: agent.value("sweep.count"))
    after = {each.name: each.id for each in agent.samples("vf.ports")["vf.ports"]}
    assert after["pkey_0x0034"] == ids["pkey_0x0034"] and after["pkey_0x0001"] not in ids.values()


def test_lists_rank_by_the_lane_and_summaries_by_whole_ports(site):
    fabric = Partitioned(site, "device node007 vl=reject", "traffic node002 2M vl=2 size=16384",
                         "traffic node006 90M size=16384")
    agent = fabric.agent
    last = agent.value("sweep.count") + A_ROUND
    agent.sweep(A_ROUND)
    agent.store("freeze", f"round {last - A_ROUND:#x}..{last:#x}")
    found = agent.fetch("frozen.round.focus.vfutilhigh", "frozen.round.vf.focus.utilhigh.port")
    first = {name.removeprefix("frozen.round."): values.get("storage/1") for name, values in found.items()}
    assert first["focus.vfutilhigh.port"].split()[0] == fabric.host(2)
    assert first["vf.focus.utilhigh.port"].split()[0] == fabric.host(6)
    assert found["frozen.round.focus.vfutilhigh.count"]["storage"] == 6
    assert found["frozen.round.focus.vfutilhigh.port"]["Default/1"].split()[0] == fabric.host(6)
    with_lanes = {lane.rpartition("/")[0] for lane in agent.values("vl.fabrics")}
    assert set(fabric.ends) - with_lanes == {fabric.host(7)}


def test_clears_reach_only_the_fabrics_lane_on_its_members(site):
    fabric = Partitioned(site, "add adapters xmit_wait 100", "add adapters xmit_wait 20 vl=2")
    agent = fabric.agent

    def users(host):
        found = agent.values("vl.user.xmit_wait")
        return found[f"{fabric.host(host)}/0"], found[f"{fabric.host(host)}/2"]

    def registers(host):
        found = fabric.oracles.perfquery_with(fabric.ends[fabric.host(host)], "--vlxmitcounters")
        return found["PortVLXmitWait0"], found["PortVLXmitWait2"]

    agent.store("clear", "node002:1 rcv_bytes vf=storage")
    assert users(2) == (100, 20)
    agent.store("clear", "node002:1 0x80000000 vf=storage")
    assert users(2) == (100, 20)
    agent.store("clear", "node002:1 0xffffffff vf=storage")
    assert [users(host) for host in (2, 6)] == [(100, 0), (100, 20)]
    agent.store("clear", "all vf=storage")
    assert [users(host) for host in (2, 3, 6)] == [(100, 0), (100, 20), (100, 0)]
    assert agent.value("port.user.xmit_wait", fabric.host(2)) == 120
    assert registers(2) == (100, 20)

    agent.store("clear_hardware", "HFIs xmit_wait vf=pkey_0x0034")
    agent.sweep(2)
    assert [registers(host) for host in (2, 6, 7)] == [(100, 20), (0, 20), (0, 20)]
    assert fabric.oracles.perfquery(fabric.ends[fabric.host(6)])["PortXmitWait"] == 120
    assert agent.value("vl.total.xmit_wait", f"{fabric.host(6)}/0") == 100

    for control in ("clear", "clear_hardware"):
        assert '"nothing"' in refused(agent, control, "all vf=nothing", UNKNOWN)
        assert '"storage"' in refused(agent, control, "node003:1 vf=storage", UNKNOWN)
        assert "not counted by VL" in refused(agent, control, "all symbol_errors vf=storage", MALFORMED)
