"""Per-VL counters and error details are read only when wanted, and within a budget."""

import pytest

from qa.e2e.lab import FAST, needs_root
from qa.rig.process import User
from qa.rig.wait import wait_for
from qa.rig.wiretap import PERFORMANCE_CLASS

# The agent's name, perfquery's option and its field.
DETAILS = {
    "local_physical_errors": ("-E", "PortLocalPhysicalErrors"),
    "malformed_packets": ("-E", "PortMalformedPktErrors"),
    "buffer_overruns": ("-E", "PortBufferOverrunErrors"),
    "dlid_mapping_errors": ("-E", "PortDLIDMappingErrors"),
    "vl_mapping_errors": ("-E", "PortVLMappingErrors"),
    "looping_errors": ("-E", "PortLoopingErrors"),
    "inactive_discards": ("-D", "PortInactiveDiscards"),
    "neighbor_mtu_discards": ("-D", "PortNeighborMTUDiscards"),
    "switch_lifetime_discards": ("-D", "PortSwLifetimeLimitDiscards"),
    "hoq_lifetime_discards": ("-D", "PortSwHOQLifetimeLimitDiscards"),
}
# The agent's name, ibsim's, perfquery's option and field, and the units in one count.
PER_VL = {
    "xmit_wait": ("PortVLXmitWaitCounters", "--vlxmitcounters", "PortVLXmitWait", 1),
    "rcv_pkts": ("PortVLOpPackets", "--vloppackets", "PortVLOpPackets", 1),
    "rcv_bytes": ("PortVLOpData", "--vlopdata", "PortVLOpData", 4),
}
DATA_VLS = range(8)
DETAIL_ATTRIBUTES, VL_WAIT_ATTRIBUTE = {0x15, 0x16}, 0x1C


def sweep_until(agent, what, probe):
    return wait_for(what, lambda: agent.sweep() or probe())


def sets_on_the_wire(lab):
    """The sets that the next few sweeps ask for."""
    start = len(lab.mads())
    lab.agent.sweep(4)
    asked = {mad.attribute for mad in lab.mads()[start:] if mad.management_class == PERFORMANCE_CLASS}
    return {name for name, attributes in (("detail", DETAIL_ATTRIBUTES), ("vl", {VL_WAIT_ATTRIBUTE}))
            if asked & attributes}


def test_details_equal_perfquery(lab):
    agent = lab.start_configured(ProcessErrorDetails=1)
    ends = lab.oracles.ibnetdiscover()

    def details(port, prefix="port.detail"):
        found = agent.fetch(*(f"{prefix}.{name}" for name in DETAILS))
        return {name: found[f"{prefix}.{name}"].get(port.key) for name in DETAILS}

    for port in (lab.host(7), lab.topology["leaf02"][17]):
        for scale in (1, 3):
            for n, (option, field) in enumerate(DETAILS.values(), start=1):
                attribute = "PortRcvErrorDetails" if option == "-E" else "PortXmitDiscardDetails"
                lab.sim.set_counters(port, {f"{attribute}.{field.replace('Pkt', 'Packet')}": scale * n})
            readings = {option: lab.oracles.perfquery_with(ends[port.key], option) for option in ("-E", "-D")}
            expected = {name: readings[option][field] for name, (option, field) in DETAILS.items()}
            assert len(set(expected.values())) == len(DETAILS)
            sweep_until(agent, f"details of {expected}", lambda: details(port) == expected)
            if scale == 1:
                agent.store("clear", port.key)
        assert list(details(port, "port.detail.user").values()) == list(range(2, 22, 2))


def test_vl_counters_equal_perfquery(lab):
    agent = lab.start_configured(ProcessVLCounters=1)
    port = lab.topology["leaf02"][17]
    end = lab.oracles.ibnetdiscover()[port.key]

    def totals():
        found = agent.fetch("vl.total")
        return {(name, vl): found[f"vl.total.{name}"].get(f"{port.key}/{vl}")
                for name in PER_VL for vl in DATA_VLS}

    for scale in (1, 3):
        expected = {}
        for n, (name, (attribute, option, field, unit)) in enumerate(PER_VL.items(), start=1):
            lab.sim.set_counters(port, {f"{attribute}.{attribute}{vl}": scale * (100 * n + vl)
                                        for vl in DATA_VLS})
            reading = lab.oracles.perfquery_with(end, option)
            expected |= {(name, vl): unit * reading[f"{field}{vl}"] for vl in DATA_VLS}
        assert len(set(expected.values())) == len(expected)
        sweep_until(agent, f"VL totals of {expected}", lambda: totals() == expected)
    assert f"{port.key}/3 leaf02" in {each.name for each in agent.samples("vl.total")["vl.total.xmit_wait"]}
    assert agent.values("vl.total.cong_discards") == {}, "ibsim lacks the attribute"


def test_enable_disable_and_reset(tapped):
    agent = tapped.start_configured(ProcessErrorDetails=1, AutoEnable=0)
    for control, value, expected in [
        ("reset", "all", {"detail"}), ("enable", "vl", {"detail", "vl"}), ("disable", "detail", {"vl"}),
        ("reset", "vl,detail", {"detail"}), ("disable", "all", set()),
        ("enable", "vl detail", {"detail", "vl"}), ("disable", "vl, detail", set()),
    ]:
        agent.store(control, value)
        assert sets_on_the_wire(tapped) == expected, (control, value)
        assert {name for name in ("detail", "vl") if name in agent.value("control.status")} == expected
    assert agent.values("vl.total.xmit_wait") == agent.values("port.detail.looping_errors") == {}


def test_fetch_turns_a_set_on_unless_auto_enable_is_off(tapped):
    agent = tapped.start_configured()
    assert agent.value("control.auto_enable") == "120"
    agent.pcp.run("pminfo", "-h", agent.pcp.tcp_host, "-f", "fabric.vl", "fabric.port.detail")
    assert sets_on_the_wire(tapped) == set()

    assert agent.values("port.detail.looping_errors") == {}
    assert sets_on_the_wire(tapped) == {"detail"}
    assert set(agent.values("port.detail.looping_errors").values()) == {0}

    agent.store("auto_enable", "0")
    agent.fetch("vl.total")
    assert "vl" not in sets_on_the_wire(tapped)


def test_set_that_a_fetch_turned_on_goes_off_by_itself(tapped):
    agent = tapped.start_configured()
    agent.store("auto_enable", "1")
    sweep_until(agent, "values", lambda: agent.values("vl.total.xmit_wait"))
    wait_for("the set to go off", lambda: "vl" not in agent.value("control.status"))
    assert sets_on_the_wire(tapped) == set()


@needs_root
def test_any_identified_user_turns_a_set_on(tapped):
    agent = tapped.start_configured()
    agent.samples("vl.total", user=User(61001, 61001))
    assert sets_on_the_wire(tapped) == {"vl"}


def test_all_sets_together_at_most_double_the_requests(tapped):
    agent = tapped.start_configured()
    ports = {port.key for port in tapped.topology.cabled_ports()}
    counter_requests, = set(tapped.counter_requests(sweeps=2))
    agent.store("enable", "all")

    def sweep_within_budget():
        """Returns the requests on the wire and as reported. Probes between sweeps count in the next."""
        start = len(tapped.mads())
        agent.sweep()
        mads, reported = tapped.mads()[start:], agent.value("sweep.requests")
        plain = counter_requests + sum(mad.management_class != PERFORMANCE_CLASS for mad in mads)
        assert reported <= 2 * plain
        return len(mads), reported

    def every_port_has_had_its_turn():
        sweep_within_budget()
        found = agent.fetch("port.detail.looping_errors", "port.detail.inactive_discards",
                            "vl.total.xmit_wait", "vl.total.rcv_bytes", "port.delta.symbol_errors")
        assert found["port.delta.symbol_errors"].keys() == ports, "the main set is read in every sweep"
        return all({key.partition("/")[0] for key in values} == ports for values in found.values())

    wait_for("values on every port", every_port_has_had_its_turn)
    wait_for("the probes to end", lambda: len(set(sweep_within_budget())) == 1)
    sent, reported = sweep_within_budget()
    assert sent == reported > 1.9 * counter_requests


@pytest.mark.parametrize("place", ["node001 HCA-1", "node020 HCA-1"], ids=["beside OpenSM", "elsewhere"])
def test_opensm_lives_through_every_set(lab, place):
    """On ibsim, a request that the manager's node does not model is handed to OpenSM, which dies of it."""
    lab.configure(ProcessVLCounters=1, ProcessErrorDetails=1, ProcessFECCounters=1)
    agent = lab.start_agent([*FAST, "-c", lab.config], at=lab.topology[place])
    agent.wait_for_value("vl.total.xmit_wait", 0, f"{lab.host(1).key}/0")
    agent.wait_sweeps(10)
    lab.opensm.sweep()
    assert "SMINFO_MASTER" in lab.oracles.run("sminfo")
    assert set(agent.values("port.status").values()) == {"ok"}
