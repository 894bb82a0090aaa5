"""Focus lists and queries rank links, and name both of their ends."""

import pytest

from qa.e2e.lab import FULL, RCV_ERRORS, SYMBOL_ERRORS, XMIT_DATA, refused
from qa.rig.agent import Refused
from qa.rig.archive import Archive
from qa.rig.wait import wait_for

RACK = '<Group Name="rack"><Hosts>node[001-016]</Hosts></Group>'
RELAY_ERRORS = "PortCounters.PortRcvSwitchRelayErrors"


def rows(agent, select, name="All"):
    """The list of a group or a query, best first. A row is its metrics by their last word."""
    found = {metric.rpartition(".")[2]: values for metric, values in agent.fetch(f"focus.{select}").items()}
    count = sum(instance.startswith(f"{name}/") for instance in found["port"])
    return [{field: values.get(f"{name}/{rank}") for field, values in found.items()}
            for rank in range(1, count + 1)]


def instance_name(port):
    return f"{port.key} {port.node.name}"


def ends(listed):
    return [(row["port"], row["peer"]) for row in listed]


def links(*ports):
    return [(instance_name(port), instance_name(port.peer)) for port in ports]


@pytest.mark.parametrize("select, counter, unit, metric", [
    ("integrity", RCV_ERRORS, 1, "port.score.integrity"),
    ("integrity", SYMBOL_ERRORS, 1, "port.score.integrity"),
    ("security", "PortCounters.PortXmitConstraintErrors", 1, "port.score.security"),
    ("routing", RELAY_ERRORS, 1, "port.score.routing"),
    ("utilhigh", XMIT_DATA, 10**5, "port.utilization"),
    ("pktrate", "PortCountersExtended.PortXmitPkts", 10**4, "port.rate.xmit_pkts"),
])
def test_list_ranks_the_worst_links(lab, select, counter, unit, metric):
    agent = lab.start_configured(RACK, FocusRanks=5)
    worst = [lab.topology["leaf02"][17], lab.topology["leaf01"][9], lab.topology["leaf02"][4]]
    for port, count in zip(worst, (200, 20, 2)):
        lab.sim.set_counters(port, {counter: count * unit})
    agent.sweep()

    listed, values = rows(agent, select), agent.values(metric)
    assert len(listed) == 5
    assert ends(listed[:3]) == links(*worst)
    for row, port in zip(listed, worst):
        assert row["value"] == pytest.approx(values[port.key]) and row["value"] > row["peer_value"]
        assert (row["guid"], row["port_number"]) == (port.node.guid, port.number)
    assert ends(rows(agent, select, "rack")[:1]) == links(worst[1]), "the end outside the group counts"
    counts = agent.values(f"focus.{select}.count")
    assert (counts["All"], counts["rack"]) == (len(lab.topology.cabled_ports()) // 2, 16)


def test_utillow_ends_with_the_busiest_link(lab):
    agent = lab.start_configured(RACK)
    busy = lab.host(7)
    for port in (busy, busy.peer):
        lab.sim.set_counters(port, {XMIT_DATA: 10**7})
    agent.sweep()
    listed = rows(agent, "utillow", "rack")
    values = [row["value"] for row in listed]
    assert values == sorted(values) and len(values) == 16
    assert set(ends(listed)[-1]) == set(links(busy)[0])


def test_weights_and_score_period_scale_the_score(lab):
    agent = lab.start_configured(ScorePeriod=20, IntegrityWeights="<RcvErrors>7</RcvErrors>"
                                                                  "<SymbolErrors>0</SymbolErrors>")
    weighed, ignored = lab.host(2), lab.host(3)
    lab.sim.set_counters(weighed, {RCV_ERRORS: 3})
    lab.sim.set_counters(ignored, {SYMBOL_ERRORS: 3})
    agent.sweep()
    found = agent.fetch("port.score.integrity", "port.rate.xmit_pkts", "port.delta.xmit_pkts")
    scores, rates, deltas = found.values()
    seconds = deltas[weighed.key] / rates[weighed.key]
    assert scores[weighed.key] == pytest.approx(3 * 7 * 20 / seconds, rel=1e-4)
    assert scores[ignored.key] == 0
    assert agent.values("port.score.bubble") == {} and rows(agent, "bubbles") == [], "ibsim has no inputs"


def test_status_lists_name_silent_and_cleared_ports(lab):
    silent, cleared = lab.host(5), lab.topology["leaf02"][17]
    lab.sim.set_counters(cleared, {SYMBOL_ERRORS: 9})
    agent = lab.start_configured(RACK)
    selects = ("norespport", "unexpclrport", "skippedport")
    assert [rows(agent, select) for select in selects] == [[], [], []]

    lab.oracles.clear_errors(lab.oracles.ibnetdiscover()[cleared.key])
    lab.sim.lose_packets(silent, 100)
    agent.sweep()
    assert [ends(rows(agent, select)) for select in selects] == [links(silent), links(cleared), []]
    assert [agent.value(f"focus.{select}.count", "rack") for select in selects] == [1, 0, 0]

    lab.sim.lose_packets(silent, 0)
    wait_for("both lists to empty", lambda: agent.sweep() or not any(rows(agent, name) for name in selects))


def test_skipped_adapters_are_listed_and_never_asked(tapped):
    agent = tapped.start_configured(ProcessHFICounters=0, FocusRanks=40)
    cabled = tapped.topology.cabled_ports()
    hosts = [port for port in cabled if not port.node.is_switch]
    assert agent.values("port.status") == {port.key: "skipped" if port in hosts else "ok" for port in cabled}
    assert agent.values("port.total.symbol_errors") == {port.key: 0 for port in cabled if port not in hosts}
    assert sorted(ends(rows(agent, "skippedport"))) == sorted(links(*hosts))
    assert rows(agent, "norespport") == []
    assert tapped.counter_requests(sweeps=1) == [2 * (len(cabled) - len(hosts))]


def test_queries_filter_links_and_follow_each_sweep(lab):
    agent = lab.start_configured(RACK)
    both, damaged, lost = (lab.topology[leaf][number] for leaf, number in
                           (("leaf01", 17), ("leaf02", 5), ("leaf02", 6)))
    in_rack = lab.host(4)
    queries = {
        "damaged": ("integrity>0", [damaged, both, in_rack]),
        "both": ("integrity>0 and routing>0", [both]),
        "either": ("routing>0 or integrity>0 and security>0", [lost, both]),
        "local": ("group=rack integrity>0", [in_rack]),
        "none": (" and ".join(["utilization>=0"] * 7 + ["utilization<0"]), []),
    }
    for name, (text, _) in queries.items():
        agent.store("query", f"{name} {text}")
    for port, errors, relay_errors in ((both, 20, 2), (damaged, 200, 0), (lost, 0, 50), (in_rack, 2, 0)):
        lab.sim.set_counters(port, {RCV_ERRORS: errors, RELAY_ERRORS: relay_errors})
    agent.sweep()

    for name, (_, ports) in queries.items():
        assert ends(rows(agent, "query", name)) == links(*ports), name
    assert agent.values("focus.query.count") == {name: len(ports) for name, (_, ports) in queries.items()}
    assert rows(agent, "query", "damaged")[0]["value"] == agent.value("port.score.integrity", damaged.key)

    agent.store("release", "both")
    agent.sweep()
    assert agent.values("focus.query.count") == dict.fromkeys(queries.keys() - {"both"}, 0)


def test_queries_have_a_quota_and_share_names_with_holds(lab):
    agent = lab.start_configured(MaxQueries=1)
    agent.store("freeze", "held")
    with pytest.raises(Refused, match="held"):
        agent.store("query", "held integrity>0")
    agent.store("query", "asked integrity>0")
    with pytest.raises(Refused, match="asked"):
        agent.store("freeze", "asked")
    assert "1" in refused(agent, "query", "more integrity>0", FULL)
    agent.store("release", "asked")
    agent.store("query", "more integrity>0")


def test_changes_of_rank_add_no_metadata_to_an_archive(lab):
    agent = lab.start_configured()
    archive = Archive(agent.pcp, lab.site.directory / "archive", ["fabric.focus.norespport.port",
                                                                  "fabric.focus.integrity"])
    metadata = []
    for port in (lab.host(2), lab.host(30), lab.topology["leaf01"][17]):
        lab.sim.set_counters(port, {RCV_ERRORS: 5})
        agent.sweep()
        archive.wait_for_value("fabric.focus.integrity.port", "All/1", instance_name(port))
        metadata.append(archive.metadata())

    silent = lab.host(9)
    lab.sim.lose_packets(silent, 100)
    agent.sweep()
    archive.wait_for_value("fabric.focus.norespport.port", "All/1", instance_name(silent))
    archive.close()
    assert b"All/20" in metadata[0]
    assert {*metadata, archive.metadata()} == {metadata[0]}
