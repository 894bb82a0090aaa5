"""PCP's own clients get the right names, values, units and labels."""

import json
import re

import pytest

from qa.e2e.lab import SYMBOL_ERRORS, Lab, small_tree
from qa.rig import pminfo
from qa.rig.wait import wait_for

ERRORS = "fabric.port.total.symbol_errors"
OPENMETRICS_LABEL = r'(\w+)="((?:[ !#-\[\]-~]|\\["\\n])*)"'
OPENMETRICS_LINE = re.compile(rf"(\w+)\{{((?:{OPENMETRICS_LABEL},?)*)\}} (?P<value>[-+.\deE]+)")

# A node's description, and the name that it must be given.
HOSTILE_NAMES = {
    'x","admin":"1': 'x","admin":"1',
    "back\\slash\\": "back\\slash\\",
    "a} 1 fake_metric{b=c": "a} 1 fake_metric{b=c",
    "%s%s%n $(id) <b>": "%s%s%n $(id) <b>",
    "\x1b[31mred\x07\ttab": "?[31mred??tab",
    "caf\xc3\xa9 \xff": "caf?? ?",
    "  padded  ": "padded",
    "w" * 63: "w" * 63,
}


def labels(agent):
    output = agent.pcp.run("pminfo", "-f", "-l", ERRORS)
    found = re.findall(r'inst \[\d+ or "(\S+) .*"\] labels (\{.*\})$', output, re.MULTILINE)
    return {port: json.loads(text) for port, text in found}


def scrape(agent, names):
    """(metric, labels, value) for each line of /metrics, all of which must be well formed."""
    samples = []
    for line in agent.pcp.http_get(f"/metrics?names={names}").split("\n"):
        if line and not line.startswith("#"):
            match = OPENMETRICS_LINE.fullmatch(line)
            assert match, line
            found = {name: re.sub(r"\\(.)", r"\1", text)
                     for name, text in re.findall(OPENMETRICS_LABEL, match[2])}
            samples.append((match[1], found, float(match["value"])))
    return samples


@pytest.fixture
def uplink(lab, agent):
    """leaf01:17, with 42 symbol errors."""
    port = lab.topology["leaf01"][17]
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 42})
    agent.wait_for_value("port.total.symbol_errors", 42, port.key)
    return port


def test_pmval_takes_each_spelling_of_a_port(agent, uplink):
    def pmval(instances):
        output = agent.pcp.run("pmval", "-r", "-s", 1, "-i", instances, ERRORS)
        return output.splitlines()[-1].split()

    for spelling in ("leaf01:17", uplink.key, f'"{uplink.key} leaf01"'):
        assert pmval(spelling) == ["42"]
    assert sorted(pmval("leaf01:1,leaf01:17")) == ["0", "42"]
    for unknown in ("leaf01:19", "leaf01:0", "leaf0:17", "leaf01"):
        with pytest.raises(RuntimeError, match="not available"):
            pmval(unknown)


def test_short_name_that_two_nodes_share_is_refused(site):
    topology = small_tree()
    twins = [topology.host("twin", topology["leaf01"][number])[1] for number in (19, 20)]
    agent = Lab(site, topology).start_agent()
    assert {twin.key for twin in twins} <= agent.instances().keys()
    with pytest.raises(RuntimeError, match="not available"):
        agent.pcp.run("pmval", "-s", 1, "-i", "twin:1", ERRORS)


def test_every_metric_has_help_and_can_be_fetched(agent):
    names = agent.pcp.run("pminfo", "fabric").split()
    assert list(pminfo.parse(agent.pcp.run("pminfo", "-f", "fabric"))) == names
    summaries = dict(re.findall(r"^(\S+) \[(.+)\]$", agent.pcp.run("pminfo", "-t", "fabric"), re.MULTILINE))
    assert list(summaries) == names
    assert len(set(summaries.values())) == len(names)
    text = agent.pcp.run("pminfo", "-T", "fabric")
    assert len(re.findall(r"^Help:\n\S", text, re.MULTILINE)) == len(names)
    assert "sweep.lag" in agent.pcp.run("pminfo", "-T", "fabric.port.total.xmit_bytes")


def test_units_and_semantics(agent):
    expected = {
        "port.total.xmit_bytes": ("counter", "byte"), "port.total.rcv_pkts": ("counter", "count"),
        "port.total.symbol_errors": ("counter", "count"), "port.delta.rcv_bytes": ("instant", "byte"),
        "port.rate.xmit_bytes": ("instant", "byte / sec"), "port.rate.rcv_pkts": ("instant", "count / sec"),
        "port.utilization": ("instant", "none"), "port.outside_clears": ("counter", "count"),
        "sweep.count": ("counter", "count"), "sweep.timeouts": ("counter", "count"),
        "sweep.overruns": ("counter", "count"), "sweep.duration": ("instant", "microsec"),
        "topology.changes": ("counter", "count"),
    }
    output = agent.pcp.run("pminfo", "-d", *(f"fabric.{name}" for name in expected))
    assert dict(zip(expected, re.findall(r"Semantics: (\w+) +Units: (.*)", output))) == expected
    assert "Units: byte / sec" in agent.pcp.run("pminfo", "-d", "fabric.port.link.capacity")


def test_labels_name_both_ends(lab, agent):
    host = lab.host(3)
    found = labels(agent)
    assert found.keys() == agent.instances().keys()
    for port in (host, host.peer):
        expected = {"guid": port.key.partition(":")[0], "port": str(port.number), "node": port.node.name,
                    "peer": port.peer.node.name, "peer_port": str(port.peer.number)}
        assert {name: str(found[port.key][name]) for name in expected} == expected
    assert (found[host.key]["type"], found[host.peer.key]["type"]) == ("adapter", "switch")
    assert {each["subnet"] for each in found.values()} == {"ib0"}


def test_pmproxy_serves_every_port(lab, agent, uplink):
    agent.pcp.start_proxy()
    samples = scrape(agent, "fabric")
    errors = {(found["node"], int(found["port"])): value
              for metric, found, value in samples if metric == "fabric_port_total_symbol_errors"}
    assert errors == {(port.node.name, port.number): 42 if port == uplink else 0
                      for port in lab.topology.cabled_ports()}
    assert [value for metric, _, value in samples if metric == "fabric_ok"] == [1]


def test_hostile_node_descriptions_stay_text(site):
    topology = small_tree()
    switch = topology.switch("edge", len(HOSTILE_NAMES) + 1)
    topology.cable(switch[switch.ports], topology["leaf01"][19])
    hosts = {topology.host(description, switch[number])[1]: name
             for number, (description, name) in enumerate(HOSTILE_NAMES.items(), start=1)}
    agent = Lab(site, topology).start_agent()
    agent.pcp.start_proxy()

    names, found = agent.values("port.name"), labels(agent)
    scraped = {each["instname"]: each for _, each, _ in scrape(agent, ERRORS)}
    assert len(scraped) == len(topology.cabled_ports())
    for port, name in hosts.items():
        assert names[port.key] == found[port.key]["node"] == found[port.peer.key]["peer"] == name
        assert found[port.key].keys() == found[switch[switch.ports].key].keys()
        assert scraped[f"{port.key} {name}"].keys() == scraped[f"{switch[switch.ports].key} edge"].keys()


def test_archive_reads_back_and_names_a_late_host(lab):
    early, late = lab.host(2), lab.host(3)
    lab.sim.set_counters(early, {SYMBOL_ERRORS: 11})
    lab.sim.set_counters(late, {SYMBOL_ERRORS: 13})
    lab.sim.unplug(late)
    agent = lab.start_agent()
    archive = lab.site.directory / "archive"
    logger = agent.pcp.start_logger([ERRORS], "100 msec", archive)

    def archived(port, total):
        """pmlogger writes each sample out at once, but a reader may still catch it halfway."""
        try:
            dump = agent.pcp.run("pmdumplog", archive, ERRORS)
        except RuntimeError:
            return False
        return f'"{port.key} {port.node.name}"] value {total}\n' in dump

    logger.wait_for("the first sample", lambda: archived(early, 11))
    lab.sim.plug(late, late.peer)
    wait_for("the late host in the archive", lambda: archived(late, 13))
    logger.stop()

    agent.pcp.run("pmlogcheck", archive)
    first = pminfo.parse(agent.pcp.run("pminfo", "-a", archive, "-f", ERRORS))[ERRORS]
    assert {sample.key: sample.value for sample in first} == {
        port.key: 11 if port == early else 0 for port in lab.topology.cabled_ports()
        if port not in (late, late.peer)}
