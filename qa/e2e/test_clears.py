"""clear zeroes a view and clear_hardware a device's counters. Neither makes a total fall."""

import pytest

from qa.e2e.lab import FAST, RCV_ERRORS, SYMBOL_ERRORS, XMIT_DATA, nonzero
from qa.rig.archive import Archive
from qa.rig.wait import wait_for
from qa.rig.wiretap import GET

# The agent's name, perfquery's, and the growth that each port is given.
COUNTERS = {"symbol_errors": ("SymbolErrorCounter", 3), "rcv_errors": ("PortRcvErrors", 5),
            "xmit_discards": ("PortXmitDiscards", 7)}
PAIR = '<Group Name="pair"><Hosts>node[002-003]</Hosts></Group>'

# What is stored, and the ports and counters that it chooses. The mask has RcvErrors and XmitDiscards.
CHOICES = [
    ("{switch.key}", ["switch"], COUNTERS),
    ("leaf01:17 symbol_errors", ["switch"], ["symbol_errors"]),
    ("pair rcv_errors,symbol_errors", ["two", "three"], ["rcv_errors", "symbol_errors"]),
    ("HFIs 0x4400", ["two", "three", "far"], ["rcv_errors", "xmit_discards"]),
    ("all", ["two", "three", "far", "switch"], COUNTERS),
]
each_choice = pytest.mark.parametrize("value, chosen_ports, chosen_counters", CHOICES,
                                      ids=[value for value, *_ in CHOICES])


def start_with_errors(lab):
    agent = lab.start_configured(PAIR)
    ports = {"two": lab.host(2), "three": lab.host(3), "far": lab.host(30),
             "switch": lab.topology["leaf01"][17]}
    for port in ports.values():
        lab.sim.set_counters(port, {f"PortCounters.{field}": count for field, count in COUNTERS.values()})
    agent.sweep()
    return agent, ports


def view(agent, kind, ports):
    found = agent.fetch(*(f"port.{kind}.{name}" for name in COUNTERS))
    return {(role, name): found[f"port.{kind}.{name}"][port.key]
            for role, port in ports.items() for name in COUNTERS}


def devices(lab, ports):
    ends = lab.oracles.ibnetdiscover()
    readings = {role: lab.oracles.perfquery(ends[port.key]) for role, port in ports.items()}
    return {(role, name): readings[role][field] for role in ports for name, (field, _) in COUNTERS.items()}


def expected(ports, chosen_ports=(), chosen_counters=()):
    return {(role, name): 0 if role in chosen_ports and name in chosen_counters else count
            for role in ports for name, (_, count) in COUNTERS.items()}


@each_choice
def test_clear_zeroes_only_the_chosen_user_counters(lab, value, chosen_ports, chosen_counters):
    agent, ports = start_with_errors(lab)
    assert view(agent, "user", ports) == expected(ports)
    agent.store("clear", value.format(**ports))
    assert view(agent, "user", ports) == expected(ports, chosen_ports, chosen_counters)
    assert view(agent, "delta", ports) == expected(ports)
    agent.sweep()
    assert view(agent, "user", ports) == expected(ports, chosen_ports, chosen_counters)
    assert view(agent, "total", ports) == devices(lab, ports) == expected(ports)


def test_clear_sends_nothing(tapped):
    agent, _ = start_with_errors(tapped)
    before = len(tapped.mads())
    agent.store("clear", "all")
    assert nonzero(agent.values("port.user.xmit_pkts")) == {}
    assert len(tapped.mads()) == before
    agent.sweep(2)
    assert {mad.method for mad in tapped.mads()} == {GET}


@each_choice
def test_clear_hardware_resets_only_the_chosen_registers(lab, value, chosen_ports, chosen_counters):
    agent, ports = start_with_errors(lab)
    agent.store("clear_hardware", value.format(**ports))
    agent.sweep(2)
    assert devices(lab, ports) == expected(ports, chosen_ports, chosen_counters)
    assert view(agent, "total", ports) == expected(ports)
    assert nonzero(agent.values("port.outside_clears")) == {}


def test_clear_hardware_loses_no_count_on_either_side_of_it(lab):
    agent = lab.start_configured()
    port = lab.host(5)
    end = lab.oracles.ibnetdiscover()[port.key]
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 10, XMIT_DATA: 10**9})  # not yet swept
    agent.store("clear_hardware", port.key)
    agent.sweep(2)
    assert lab.oracles.perfquery(end)["SymbolErrorCounter"] == 0
    assert lab.oracles.perfquery(end, extended=True)["PortXmitData"] < 10**6

    lab.sim.set_counters(port, {SYMBOL_ERRORS: 25})  # past the old reading, so no fall gives the clear away
    agent.sweep()
    agent.store("freeze", "exact")
    assert agent.value("port.total.symbol_errors", port.key) == 35
    assert 4 * 10**9 <= agent.value("frozen.exact.port.total.xmit_bytes", port.key) < 4 * (10**9 + 10**6)
    assert agent.value("port.outside_clears", port.key) == 0


def test_clear_hardware_frees_a_stuck_counter(lab):
    port = lab.host(5)
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 0xFFFF})
    agent = lab.start_configured()
    assert agent.value("port.saturated", port.key) == 1
    agent.store("clear_hardware", f"{port.key} symbol_errors")
    agent.sweep(2)
    assert agent.value("port.saturated", port.key) == 0
    assert agent.value("port.total.symbol_errors", port.key) == 0xFFFF


def test_logged_totals_never_fall(lab):
    agent = lab.start_configured(schedule=FAST)
    port = lab.host(5)
    errors, user, sent = (f"fabric.port.{name}"
                          for name in ("total.rcv_errors", "user.rcv_errors", "total.xmit_bytes"))
    archive = Archive(agent.pcp, lab.site.directory / "archive", [errors, user, sent])
    end = lab.oracles.ibnetdiscover()[port.key]

    lab.sim.set_counters(port, {RCV_ERRORS: 40})
    archive.wait_for_value(user, port.key, 40)
    agent.store("clear", "all")
    archive.wait_for_value(user, port.key, 0)
    lab.sim.set_counters(port, {RCV_ERRORS: 42})
    archive.wait_for_value(user, port.key, 2)
    agent.store("clear_hardware", "all")
    wait_for("the device to be cleared", lambda: lab.oracles.perfquery(end)["PortRcvErrors"] == 0)
    agent.wait_sweeps(5)  # byte totals lag
    lab.sim.set_counters(port, {RCV_ERRORS: 1})
    archive.wait_for_value(errors, port.key, 43)
    archive.close()

    for metric in (errors, sent):
        series = archive.series(metric, port.key)
        assert series == sorted(series) and series[0] < series[-1], metric


def test_error_clear_empties_narrow_counters_before_they_stick(lab):
    agent = lab.start_configured(ErrorClear=4)
    port = lab.host(5).peer
    end = lab.oracles.ibnetdiscover()[port.key]
    for _ in range(3):
        lab.sim.set_counters(port, {"PortCounters.LinkErrorRecoveryCounter": 200, SYMBOL_ERRORS: 30_000,
                                    "PortCounters.PortXmitData": 0xF0000000})
        agent.sweep(2)
        reading = lab.oracles.perfquery(end)
        assert (reading["LinkErrorRecoveryCounter"], reading["SymbolErrorCounter"]) == (0, 30_000)
        assert reading["PortXmitData"] >= 0xF0000000, "on real devices this one shares the 64-bit register"
    found = agent.fetch("port.total.link_error_recovery", "port.total.symbol_errors", "port.outside_clears")
    assert [values[port.key] for values in found.values()] == [600, 30_000, 0]
