"""Stock OpenSM and infiniband-diags run on the simulator, and decode what its commands set."""

import re

import pytest

from qa.rig import paths
from qa.rig.oracles import FIELD_LINE
from qa.rig.topology import Topology, fat_tree, port_key

RATES = ["1xSDR", "4xDDR", "12xQDR", "8xQDR", "4xFDR10", "4xFDR", "4xEDR", "2xHDR", "4xNDR"]
ERRORS = {"symbol_errors": "SymbolErrorCounter", "link_error_recovery": "LinkErrorRecoveryCounter",
          "link_downed": "LinkDownedCounter", "rcv_errors": "PortRcvErrors",
          "local_link_integrity_errors": "LocalLinkIntegrityErrors",
          "excessive_buffer_overruns": "ExcessiveBufferOverrunErrors",
          "rcv_remote_physical_errors": "PortRcvRemotePhysicalErrors",
          "rcv_switch_relay_errors": "PortRcvSwitchRelayErrors", "xmit_discards": "PortXmitDiscards",
          "xmit_constraint_errors": "PortXmitConstraintErrors",
          "rcv_constraint_errors": "PortRcvConstraintErrors", "vl15_dropped": "VL15Dropped"}
DATA = {"xmit_bytes": "PortXmitData", "rcv_bytes": "PortRcvData", "xmit_pkts": "PortXmitPkts",
        "rcv_pkts": "PortRcvPkts"}
CASTS = {"unicast_xmit_pkts": "PortUnicastXmitPkts", "unicast_rcv_pkts": "PortUnicastRcvPkts",
         "multicast_xmit_pkts": "PortMulticastXmitPkts", "multicast_rcv_pkts": "PortMulticastRcvPkts"}
WAIT = {"xmit_wait": "PortXmitWait"}
RECEIVE_DETAILS = {"local_physical_errors": "PortLocalPhysicalErrors",
                   "malformed_packets": "PortMalformedPktErrors",
                   "buffer_overruns": "PortBufferOverrunErrors",
                   "dlid_mapping_errors": "PortDLIDMappingErrors", "vl_mapping_errors": "PortVLMappingErrors",
                   "looping_errors": "PortLoopingErrors"}
DISCARD_DETAILS = {"inactive_discards": "PortInactiveDiscards",
                   "neighbor_mtu_discards": "PortNeighborMTUDiscards",
                   "switch_lifetime_discards": "PortSwLifetimeLimitDiscards",
                   "hoq_lifetime_discards": "PortSwHOQLifetimeLimitDiscards"}
FEC = {"fec_corrected_blocks": "PortFECCorrectableBlockCtr",
       "fec_uncorrectable_blocks": "PortFECUncorrectableBlockCtr",
       "fec_corrected_symbols": "PortFECCorrectedSymbolCtr"}


def three_levels():
    return fat_tree(leaves=3, spines=2, hosts_per_leaf=4, pods=3, cores_per_spine=2)


def every_rate():
    topology = Topology()
    first, switch = topology.host("first"), topology.switch("switch", 36)
    topology.cable(first[1], switch[36])
    for number, rate in enumerate(RATES, start=1):
        topology.host(f"at {rate}", switch[number], rate)
    topology.cable(switch[20], switch[21])
    return topology


def links_in(text):
    """Each cabled port's peer and rate, from ibnetdiscover's format."""
    links, guid = {}, None
    for line in text.split("\n"):
        if node := re.match(r'(?:Switch|Ca|Hca|Rt)\s+\d+\s+"\w-(\w+)"', line):
            guid = int(node[1], 16)
        elif port := re.match(r'\[(\d+)\][^"]*"\w-(\w+)"\[(\d+)\].*\s(\d+x\w+)', line):
            links[port_key(guid, int(port[1]))] = (port_key(int(port[2], 16), int(port[3])), port[4])
    return links


@pytest.mark.parametrize("topology", [
    *(pytest.param(make(), id=make.__name__) for make in (three_levels, every_rate)),
    *(pytest.param(path, id=path.stem) for path in paths.real_fabrics())])
def test_ibnetdiscover_finds_the_links_of_the_file(site, topology):
    file = topology.write(site.directory / "fabric.topo") if isinstance(topology, Topology) else topology
    expected = links_in(file.read_text("latin-1"))
    found = site.oracles(site.fabricsim(file).environment).ibnetdiscover()
    assert expected
    assert {port: (end.peer, f"{end.width}x{end.speed}") for port, end in found.items()} == expected


def test_iblinkinfo_shows_states_and_rates(site):
    sim = site.fabricsim(every_rate(), "unplug switch:20", "rate switch:7 1xQDR")
    report = site.oracles(sim.environment).run("iblinkinfo", "--line", "--switches-only")
    ports = {int(number): " ".join(link.split())
             for number, link in re.findall(r"(\d+)\[ *\] ==\((.*?)\)==>", report)}
    assert [ports[number] for number in (1, 3, 6, 7, 8, 9, 20)] == [
        *(f"{rate} Gbps Active/ LinkUp" for rate in
          ("1X 2.5", "12X 10.0", "4X 14.0625", "1X 10.0", "2X 53.125", "4X 106.25")), "Down/ Polling"]


def test_smpquery_reads_what_was_set_by_lid_and_by_route(site):
    topology = three_levels()
    sim = site.fabricsim(topology, "device leaf01 devid=0xcb20 vendor=0x1234", "lid leaf01 900",
                         "rate leaf01:2 2xEDR", "device node002 pkeys=0x8001,0xffff", "lid node002 901",
                         "rename leaf01 'rack 7'")
    oracles = site.oracles(sim.environment)
    for address in ([900], ["-D", "0,1"]):
        node, port = oracles.smpquery("nodeinfo", *address), oracles.smpquery("portinfo", *address, 2)
        assert [int(node[field], 0) for field in ("Guid", "NumPorts", "DevId", "VendorId")] == [
            topology["leaf01"].guid, 6, 0xCB20, 0x1234]
        assert [port[field] for field in ("LinkState", "LinkWidthActive", "LinkSpeedExtActive")] == [
            "Active", "2X", "25.78125 Gbps"]
        assert oracles.run("smpquery", "nodedesc", *address).endswith(".rack 7\n")
        assert int(oracles.smpquery("switchinfo", *address)["LinearFdbTop"]) >= 901
    assert "0: 0x8001 0xffff 0x0000" in oracles.run("smpquery", "pkeys", 901)


def test_smpquery_needs_the_m_key(site):
    sim = site.fabricsim(three_levels(), "lid leaf02 900", "device leaf02 mkey=0x77")
    oracles = site.oracles(sim.environment)
    assert oracles.smpquery("nodeinfo", "-y", "0x77", 900)["NodeType"] == "Switch"
    with pytest.raises(RuntimeError, match="query failed"):
        oracles.smpquery("nodeinfo", "-t", 10, 900)


def test_ibstat_lists_the_hosts_adapters(site):
    topology = three_levels()
    sim = site.fabricsim(topology, "lid node005 77", "host two ethernet node005")
    oracles = site.oracles(sim.environment_at("two"))
    assert oracles.run("ibstat", "-l").split() == ["mlx5_0", "mlx5_1"]
    assert "Link layer: Ethernet" in oracles.run("ibstat", "mlx5_0")
    report = oracles.run("ibstat", "mlx5_1")
    guid = topology["node005 HCA-1"].guid
    for line in ("Base lid: 77", "State: Active", "Rate: 200", f"Port GUID: 0x{guid + 1:016x}"):
        assert line in report


class Subject:
    """Port 2 of a switch, which no management packet crosses."""

    def __init__(self, site, settings):
        self.sim = site.fabricsim(three_levels(), f"device leaf02 {settings}", "lid leaf02 900")
        self.oracles = site.oracles(self.sim.environment)

    def read(self, *options):
        output = self.oracles.run("perfquery", *options, 900, 2)
        return {name: int(value, 0) for name, value in FIELD_LINE.findall(output)}

    def check(self, options, fields, first, suffix=""):
        """Gives each counter a value of its own. Data registers count 4-byte words."""
        values = {counter: first + n for n, counter in enumerate(fields)}
        self.sim.command(*(f"set leaf02:2 {name} {value * (4 if name.endswith('bytes') else 1)} {suffix}"
                           for name, value in values.items()))
        found = self.read(*options)
        assert {counter: found[field] for counter, field in fields.items()} == values


@pytest.mark.parametrize("settings, narrow, wide", [
    ("profile=basic", {}, {}),
    ("profile=noietf", {}, DATA),
    ("profile=extended", WAIT, DATA | CASTS),
    ("profile=modern", WAIT, DATA | CASTS | ERRORS | WAIT | {"qp1_dropped": "QP1Dropped"}),
    ("profile=extended redirect=on", WAIT, DATA | CASTS),
    ("profile=extended redirect=on redirect_lid=new", WAIT, DATA | CASTS)])
def test_perfquery_reads_each_profile(site, settings, narrow, wide):
    subject = Subject(site, settings)
    subject.check([], ERRORS, 1)
    subject.check([], DATA | narrow, 3 << 30)
    if wide:
        subject.check(["-x"], wide, 5 << 40)
        assert subject.read()["PortXmitData"] == 0xFFFFFFFF
    else:
        with pytest.raises(RuntimeError):
            subject.read("-x")


def test_perfquery_reads_each_optional_attribute(site):
    subject = Subject(site, "tick=12")
    subject.check(["-E"], RECEIVE_DETAILS, 100)
    subject.check(["-D"], DISCARD_DETAILS, 200)
    subject.check(["-T"], FEC, 300000)
    for option, counter, field in (("--vloppackets", "rcv_pkts", "PortVLOpPackets2"),
                                   ("--vlopdata", "rcv_bytes", "PortVLOpData2"),
                                   ("--vlxmitcounters", "xmit_wait", "PortVLXmitWait2"),
                                   ("--swportvlcong", "cong_discards", "SWPortVLCongestion2"),
                                   ("--vlxmittimecc", "xmit_time_cong", "PortVLXmitTimeCong2")):
        subject.check([option], {counter: field}, 400 + len(option), "vl=2")
    assert "Tick:" + "." * 28 + "0x0c\n" in subject.oracles.run("perfquery", "-c", 900, 2)


def test_perfquery_reads_fire_code_counters_by_lane(site):
    subject = Subject(site, "fecmode=firecode")
    subject.sim.command("set leaf02:2 fec_corrected_blocks 1003")
    found = subject.read("-T")
    assert sum(found[f"FECCorrectableBlockCtrLane{lane}"] for lane in range(4)) == 1003


@pytest.mark.parametrize("shared, left", [("off", 1000), ("on", 0)])
def test_perfquery_clears_registers_but_not_the_truth(site, shared, left):
    subject = Subject(site, f"profile=extended shared={shared}")
    subject.sim.command("add leaf02:2 xmit_pkts 1000")
    subject.read("-R")
    assert (subject.read()["PortXmitPkts"], subject.read("-x")["PortXmitPkts"]) == (0, left)
    assert list(subject.sim.truth("leaf02:2", "xmit_pkts").values()) == [{"xmit_pkts": 1000}]


def test_opensm_brings_a_fabric_up_answers_saquery_and_follows_traps(site):
    topology = three_levels()
    sim = site.fabricsim(topology, configured=False)

    def states():
        return {port["state"] for port in sim.show("all").values()}

    assert states() == {"init"}
    manager = site.opensm(sim.environment)
    assert states() == {"active"}
    oracles = site.oracles(sim.environment_at("node036"))
    ends = oracles.ibnetdiscover()
    assert len({end.lid for end in ends.values()} - {0}) == len(topology.nodes)
    assert all(oracles.perfquery(end)["PortSelect"] == end.number for end in list(ends.values())[::20])
    assert "SMINFO_MASTER" in oracles.run("sminfo")
    assert oracles.run("saquery", "NodeRecord").count("NodeRecord dump") == len(topology.nodes)
    assert oracles.run("saquery", "LinkRecord").count("LinkRecord dump") == len(ends)

    sim.command("flap leaf02:2")
    manager.daemon.wait_for("the link to be Active again", lambda: states() == {"active"})


def test_opensm_perfmgr_reads_the_counters(site):
    sim = site.fabricsim(three_levels(), "set leaf02:2 symbol_errors 4321", configured=False)
    manager = site.opensm(sim.environment, {"perfmgr": "TRUE", "perfmgr_sweep_time_s": "1",
                                            "perfmgr_log_errors": "TRUE"})

    def reported():
        return re.search(r'SymbolErrorCounter.*\b4321\b.*"leaf02".* port 2', manager.log.read_text("latin-1"))

    def read_every_port():
        extended_reads = sum(sent.packets for sent in sim.sent() if sent[2:5] == (0x04, 0x01, 0x1D))
        return extended_reads >= len(sim.show("all"))

    manager.daemon.wait_for("perfmgr to read every port", read_every_port)
    manager.daemon.wait_for("perfmgr to log the errors", reported)
