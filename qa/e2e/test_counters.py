"""Counters come out under their own names, in the right units, and never lie."""

import pytest

from qa.e2e.lab import SYMBOL_ERRORS, XMIT_DATA, Lab, small_tree
from qa.rig.wait import wait_for

# The agent's name, and perfquery's.
ERRORS = {
    "excessive_buffer_overruns": "ExcessiveBufferOverrunErrors",
    "local_link_integrity_errors": "LocalLinkIntegrityErrors",
    "symbol_errors": "SymbolErrorCounter",
    "link_error_recovery": "LinkErrorRecoveryCounter",
    "link_downed": "LinkDownedCounter",
    "rcv_errors": "PortRcvErrors",
    "rcv_remote_physical_errors": "PortRcvRemotePhysicalErrors",
    "rcv_switch_relay_errors": "PortRcvSwitchRelayErrors",
    "xmit_discards": "PortXmitDiscards",
    "xmit_constraint_errors": "PortXmitConstraintErrors",
    "rcv_constraint_errors": "PortRcvConstraintErrors",
    "vl15_dropped": "VL15Dropped",
    "xmit_wait": "PortXmitWait",
}
TRAFFIC = {
    "xmit_bytes": "PortXmitData",
    "rcv_bytes": "PortRcvData",
    "xmit_pkts": "PortXmitPkts",
    "rcv_pkts": "PortRcvPkts",
    "unicast_xmit_pkts": "PortUnicastXmitPkts",
    "unicast_rcv_pkts": "PortUnicastRcvPkts",
    "multicast_xmit_pkts": "PortMulticastXmitPkts",
    "multicast_rcv_pkts": "PortMulticastRcvPkts",  # always 0: ibsim ends its replies just before it
}
PRIMES = [n for n in range(2, 200) if all(n % divisor for divisor in range(2, n))]
MAD_WORDS = 72  # what each packet on ibsim adds to a data counter


def set_primes(lab, port, first):
    """Gives each counter its own prime. Traffic's are scaled past 32 bits, and past what polling adds."""
    primes = iter(PRIMES[first:])
    lab.sim.set_counters(port, {
        **{f"PortCounters.{field}": next(primes) for field in ERRORS.values()},
        **{f"PortCountersExtended.{field}": next(primes) << 33 for field in TRAFFIC.values()}})


def perfquery(lab, end):
    basic, extended = lab.oracles.perfquery(end), lab.oracles.perfquery(end, extended=True)
    return {**{name: basic[field] for name, field in ERRORS.items()},
            **{name: extended[field] * (4 if "bytes" in name else 1) for name, field in TRAFFIC.items()}}


def totals(agent, port):
    return {metric.removeprefix("port.total."): values[port.key]
            for metric, values in agent.fetch("port.total").items() if port.key in values}


def settled_totals(agent, port, floor):
    def caught_up():
        found = totals(agent, port)
        return all(found.get(name, -1) >= value for name, value in floor.items()) and found

    return wait_for(f"totals to reach {floor}", caught_up)


def test_each_counter_equals_perfquery(lab):
    """Polling moves bytes and packets, so they lie between two readings. For the rest, the two are equal."""
    ports = [lab.host(5), lab.topology["leaf02"][17]]
    ends = lab.oracles.ibnetdiscover()
    for first, port in enumerate(ports):
        set_primes(lab, port, first)
    agent = lab.start_agent()

    for step in ("first reading", "growth"):
        before = [perfquery(lab, ends[port.key]) for port in ports]
        for port, floor in zip(ports, before):
            assert len(set(floor.values())) == len(floor)
            found = settled_totals(agent, port, floor)
            ceiling = perfquery(lab, ends[port.key])
            assert found.keys() == floor.keys(), "counters that the device lacks have no value"
            for name, value in found.items():
                assert floor[name] <= value <= ceiling[name], (step, name)
        for first, port in enumerate(ports):
            set_primes(lab, port, first + 2)


def test_down_port_keeps_counters_that_equal_perfquery_exactly(lab, agent):
    port = lab.host(5).peer
    end = lab.oracles.ibnetdiscover()[port.key]
    lab.sim.unplug(port)
    agent.wait_for_value("port.status", "down", port.key)
    set_primes(lab, port, 0)
    expected = perfquery(lab, end)
    assert settled_totals(agent, port, expected) == expected


def test_healthy_ports_have_zeros_not_gaps(lab, agent):
    zeros = {port.key: 0 for port in lab.topology.cabled_ports()}
    agent.wait_for_value("port.total.xmit_wait", 0, lab.host(1).key)
    agent.wait_sweeps(2)
    metrics = [f"port.{kind}.{name}" for kind in ("total", "delta") for name in ERRORS]
    metrics += ["port.saturated", "port.outside_clears", "port.status_code"]
    assert agent.fetch(*metrics) == {metric: zeros for metric in metrics}


def test_a_data_word_is_four_bytes_at_every_width(site):
    topology = small_tree()
    switch = topology.switch("widths", 9)
    topology.cable(switch[9], topology["leaf01"][19])
    looped = {width: switch[2 * n + 1] for n, width in enumerate((1, 2, 4, 12))}
    for width, port in looped.items():
        topology.cable(port, switch[port.number + 1], f"{width}xQDR")
    lab = Lab(site, topology)
    agent = lab.start_agent()

    def bytes_beyond_polling():
        found = agent.fetch("port.total.xmit_bytes", "port.total.xmit_pkts")
        sent, packets = found["port.total.xmit_bytes"], found["port.total.xmit_pkts"]
        return [sent[port.key] - 4 * MAD_WORDS * packets[port.key]
                for port in looped.values() if port.key in sent]

    wait_for("no traffic but polling", lambda: bytes_beyond_polling() == [0] * 4)
    for width, port in looped.items():
        assert agent.value("port.link.width", port.key) == width
        lab.sim.set_counters(port, {"PortCountersExtended.PortXmitPkts": 9000,
                                    XMIT_DATA: 9000 * MAD_WORDS + 1000})
    wait_for("4,000 more bytes on each link", lambda: bytes_beyond_polling() == [4000] * 4)


def test_delta_is_the_growth_in_one_image(lab, agent):
    port = lab.host(3)
    reading = 0

    def delta_of_a_step():
        """Nothing, if the image that held the step came and went between two fetches."""
        nonlocal reading
        reading += 5
        lab.sim.set_counters(port, {SYMBOL_ERRORS: reading})

        def image_with_step():
            found = agent.fetch("port.total.symbol_errors", "port.delta.symbol_errors")
            return found["port.total.symbol_errors"].get(port.key) == reading and found

        return wait_for("the step", image_with_step)["port.delta.symbol_errors"].get(port.key)

    assert [wait_for("a delta", delta_of_a_step) for _ in range(2)] == [5, 5]
    agent.wait_for_value("port.delta.symbol_errors", 0, port.key)


@pytest.mark.parametrize("rate, capacity", [("4xEDR", 12.5e9), ("1xSDR", 0.25e9)])
def test_rate_and_utilization_follow_the_delta(site, rate, capacity):
    topology = small_tree()
    port = topology.host("sender", topology["leaf01"][19], rate)[1]
    lab = Lab(site, topology)
    agent = lab.start_agent()
    words = 0

    def busy_image_on_schedule():
        nonlocal words
        words += 100_000
        lab.sim.set_counters(port, {XMIT_DATA: words})
        fetched = agent.fetch("port.delta.xmit_bytes", "port.rate.xmit_bytes", "port.utilization")
        found = {metric: values.get(port.key, 0) for metric, values in fetched.items()}
        delta, per_second = found["port.delta.xmit_bytes"], found["port.rate.xmit_bytes"]
        return delta > 100_000 and per_second == pytest.approx(delta / 0.1, rel=0.1) and found

    found = wait_for("a rate of one delta in 0.1 s", busy_image_on_schedule)
    percent = 100 * found["port.rate.xmit_bytes"] / capacity
    assert found["port.utilization"] == pytest.approx(percent, rel=1e-4)


def test_live_totals_move_between_sweeps_and_never_fall(lab):
    agent = lab.start_agent(["-t", "0.5"])
    seen = []

    def three_values_from_one_sweep():
        found = agent.fetch("sweep.count", "port.total.xmit_bytes")
        if total := found["port.total.xmit_bytes"].get(lab.host(1).key):
            seen.append((found["sweep.count"][""], total))
        counts = [count for count, _ in set(seen)]
        return len(set(counts)) > 2 and any(counts.count(count) >= 3 for count in counts)

    wait_for("interpolated totals", three_values_from_one_sweep)
    values = [total for _, total in seen]
    assert values == sorted(values)


def test_saturated_counters_are_flagged_and_have_no_value(lab, agent):
    port = lab.host(4).peer
    stuck = {"xmit_wait": 0xFFFFFFFF, "link_downed": 255, "excessive_buffer_overruns": 15}
    lab.sim.set_counters(port, {"PortCounters.LinkDownedCounter": 200, SYMBOL_ERRORS: 0xFFFE})
    agent.wait_for_value("port.total.link_downed", 200, port.key)
    lab.sim.set_counters(port, {f"PortCounters.{ERRORS[name]}": value for name, value in stuck.items()})
    lab.sim.set_counters(port, {"PortCounters.PortXmitData": 0xFFFFFFFF})  # unused beside its 64-bit twin
    agent.wait_for_value("port.saturated", len(stuck), port.key)
    agent.wait_sweeps(2)

    assert set(agent.value("port.saturated_counters", port.key).split()) == set(stuck)
    assert sum(agent.values("port.saturated").values()) == len(stuck)
    found = settled_totals(agent, port, {"xmit_bytes": 0, "symbol_errors": 0xFFFE})
    assert found.keys() == (ERRORS | TRAFFIC).keys() - stuck.keys()
    assert [agent.value(f"port.delta.{name}", port.key) for name in stuck] == [None] * len(stuck)

    lab.oracles.clear_errors(lab.oracles.ibnetdiscover()[port.key])
    agent.wait_for_value("port.saturated", 0, port.key)
    assert agent.value("port.total.link_downed", port.key) == 255


def test_outside_clear_is_counted_and_the_total_goes_on(lab, agent):
    port = lab.host(6)
    for reading in (100, 150):
        lab.sim.set_counters(port, {SYMBOL_ERRORS: reading})
        agent.wait_for_value("port.total.symbol_errors", reading, port.key)
    lab.oracles.clear_errors(lab.oracles.ibnetdiscover()[port.key])
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 20})

    def reached_170():
        total = agent.value("port.total.symbol_errors", port.key)
        assert total in (150, 170)
        return total == 170

    wait_for("the total to rise by 20", reached_170)
    agent.wait_sweeps(3)
    assert {key: n for key, n in agent.values("port.outside_clears").items() if n} == {port.key: 1}
    assert agent.value("port.total.symbol_errors", port.key) == 170
