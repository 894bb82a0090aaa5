"""What the agent puts on the wire: only Gets, and few of them."""

import re
import time

import pytest

from qa.e2e.lab import FAST, SYMBOL_ERRORS, Lab, TappedLab, small_tree
from qa.rig.topology import fat_tree
from qa.rig.wait import wait_for
from qa.rig.wiretap import CLASS_PORT_INFO, GET, PERFORMANCE_CLASS, SET

# For each port in each sweep, on old devices in an idle fabric, which is what ibsim models.
COUNTER_REQUESTS, UPKEEP_REQUESTS = 2.0, 0.3


def test_agent_sends_nothing_but_gets(site):
    lab = TappedLab(site, small_tree())
    errored, stuck, pulled, dead = (lab.host(number) for number in (3, 4, 5, 6))
    lab.sim.set_counters(errored, {SYMBOL_ERRORS: 7})
    lab.sim.set_counters(stuck, {SYMBOL_ERRORS: 0xFFFF, "PortCounters.PortXmitData": 0xFFFFFFFF})
    agent = lab.start_agent()
    lab.sim.unplug(pulled)
    lab.sim.lose_packets(dead, 100)
    agent.wait_for_value("port.status", "down", pulled.key)
    lab.sim.plug(pulled, pulled.peer)
    agent.wait_for_value("port.status", "ok", pulled.key)
    lab.sim.lose_packets(dead, 0)
    agent.wait_sweeps(10)
    agent.stop()

    mads = lab.mads()
    assert len(mads) > 10 * len(lab.topology.cabled_ports())
    assert {mad.method for mad in mads} == {GET}
    end = lab.oracles.ibnetdiscover()[errored.key]
    assert lab.oracles.perfquery(end)["SymbolErrorCounter"] == 7
    lab.oracles.clear_errors(end)
    wait_for("the tap to show that it can see a Set", lambda: SET in {mad.method for mad in lab.mads()})


def test_master_lids_and_routes_are_left_alone(lab):
    home = lab.host(2)

    def subnet():
        ends = lab.oracles.ibnetdiscover()
        return {"links and LIDs": ends, "routes": lab.oracles.run("dump_fts"),
                "master": re.sub(r"activity count \d+", "", lab.oracles.run("sminfo")),
                "IsSM": lab.oracles.smpquery("portinfo", ends[home.key].lid)["CapMask"]}

    before = subnet()
    assert "SMINFO_MASTER" in before["master"]
    agent = lab.start_agent(at=home.node)
    agent.wait_sweeps(10)
    assert subnet() == before
    assert agent.value("port.total.symbol_errors", home.key) == 0


def test_requests_on_the_wire_are_within_budget_and_as_reported(site):
    lab = TappedLab(site, fat_tree(leaves=4, spines=2, hosts_per_leaf=8))
    ports = len(lab.topology.cabled_ports())
    agent = lab.start_agent()
    first, start = agent.sweep_count(), len(lab.mads())
    reported = requests_of_next_sweeps(agent, 30)
    mads = lab.mads()
    sweeps = agent.sweep_count() + 1 - first  # at most: one may be under way

    counters = [mad for mad in mads[start:] if mad.management_class == PERFORMANCE_CLASS]
    assert len(counters) <= COUNTER_REQUESTS * ports * sweeps
    assert len(mads) - start - len(counters) <= UPKEEP_REQUESTS * ports * sweeps
    assert COUNTER_REQUESTS * ports <= min(reported)
    assert sum(reported) / len(reported) <= (COUNTER_REQUESTS + UPKEEP_REQUESTS) * ports
    asked = [(mad.management_class, mad.attribute) for mad in mads]
    assert asked.count((PERFORMANCE_CLASS, CLASS_PORT_INFO)) == len(lab.topology.nodes)


def requests_of_next_sweeps(agent, count):
    requests = {}

    def enough():
        found = agent.fetch("sweep.count", "sweep.requests")
        requests[found["sweep.count"][""]] = found["sweep.requests"][""]
        return len(requests) >= count

    wait_for(f"{count} sweeps", enough)
    return list(requests.values())


def test_large_fabric_is_not_rediscovered_each_sweep(site):
    lab = Lab(site, fat_tree(leaves=16, spines=8, hosts_per_leaf=24, pods=6, cores_per_spine=4))
    ports = len(lab.topology.cabled_ports())
    assert ports > 6000
    agent = lab.start_agent(["-t", "0.5"])
    changes = agent.value("topology.changes")
    reported = requests_of_next_sweeps(agent, 4)
    assert sum(reported) / len(reported) <= (COUNTER_REQUESTS + UPKEEP_REQUESTS) * ports
    assert agent.value("topology.changes") == changes


@pytest.mark.parametrize("arguments, interval",
                         [(FAST, 100_000), (["-t", "2min"], 120_000_000), ([], 10_000_000)])
def test_sweep_metrics_describe_the_schedule(lab, arguments, interval):
    started = time.time()
    agent = lab.site.agent(lab.sim.environment, arguments)
    agent.wait_for_sweep(1)
    sweep = {metric.removeprefix("sweep."): values[""] for metric, values in agent.fetch("sweep").items()}
    assert sweep["interval"] == interval
    assert sweep["lag"] >= interval
    assert started <= sweep["time"] <= time.time()
    assert 0 < sweep["duration"] <= (time.time() - started) * 1e6
    assert sweep["silent_ports"] == 0
