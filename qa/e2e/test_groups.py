"""Groups choose the right ports, and summaries of groups and nodes add up to their ports."""

import pytest

from qa.e2e.lab import RCV_ERRORS, SYMBOL_ERRORS, XMIT_DATA, nonzero


def group(name, *rules):
    return f'<Group Name="{name}">{"".join(rules)}</Group>'


def members(agent):
    found = {}
    for port, names in agent.values("port.groups").items():
        for name in names.split():
            found.setdefault(name, set()).add(port)
    return found


def test_each_kind_of_rule_chooses_its_ports(lab):
    cabled = lab.topology.cabled_ports()
    leaf, spine = lab.topology["leaf02"], lab.topology["spine01"]
    lid = lab.oracles.ibnetdiscover()[lab.host(9).key].lid
    node_info = lab.oracles.smpquery("nodeinfo", lid)

    def hosts(*numbers):
        return {lab.host(number) for number in numbers}

    def ports_of(*nodes):
        return {port for port in cabled if port.node in nodes}

    switches = {port for port in cabled if port.node.is_switch}
    rules = {
        "by_node": (f"<NodeGUID>{leaf.guid:#018x}</NodeGUID>", ports_of(leaf)),
        "by_port": (f"<PortGUID>{node_info['PortGuid']}</PortGUID>", hosts(9)),
        "by_system": (f"<SystemImageGUID>{node_info['SystemGuid']}</SystemImageGUID>", hosts(9)),
        "by_type": ("<NodeType>SW</NodeType>", switches),
        "by_pattern": ("<NodeDesc>spine*</NodeDesc>", ports_of(spine, lab.topology["spine02"])),
        "uplinks": ("<NodeDesc>leaf[01-02]:[17-18]</NodeDesc>", {p for p in cabled if p.number > 16}),
        "by_hosts": ("<Hosts>node[002-004,030],node017</Hosts>", hosts(2, 3, 4, 17, 30)),
        "union": ("<IncludeGroup>by_hosts</IncludeGroup><IncludeGroup>by_node</IncludeGroup>"
                  "<Hosts>node001</Hosts>", hosts(1, 2, 3, 4, 17, 30) | ports_of(leaf)),
        "nested": ("<IncludeGroup>union</IncludeGroup>", hosts(1, 2, 3, 4, 17, 30) | ports_of(leaf)),
        "empty": ("<Hosts>node[2-4]</Hosts>", set()),
    }
    agent = lab.start_configured('<Subnet Name="east"/>'
                                 + "".join(group(name, rule) for name, (rule, _) in rules.items()))
    expected = {"All": set(cabled), "east": set(cabled), "SWs": switches, "HFIs": set(cabled) - switches,
                **{name: ports for name, (_, ports) in rules.items()}}

    def each(measure):
        return {name: measure(ports) for name, ports in expected.items()}

    assert members(agent) == nonzero(each(lambda ports: {port.key for port in ports}))
    assert agent.fetch("group.ports", "group.nodes", "group.links", "group.internal.ports") == {
        "group.ports": each(len),
        "group.nodes": each(lambda ports: len({port.node for port in ports})),
        "group.links": each(lambda ports: len({frozenset((port, port.peer)) for port in ports})),
        "group.internal.ports": each(lambda ports: sum(port.peer in ports for port in ports))}


def test_port_whose_link_is_down_is_no_member(lab):
    agent = lab.start_configured(group("pair", "<Hosts>node[002-003]</Hosts>"))
    lab.sim.unplug(lab.host(3))
    agent.sweep(2)
    ports = agent.values("group.ports")
    assert (ports["pair"], ports["All"]) == (1, len(lab.topology.cabled_ports()) - 2)


def test_group_statistics_follow_from_the_ports(lab):
    leaf = lab.topology["leaf01"]
    agent = lab.start_configured(group("rack", "<NodeDesc>leaf01</NodeDesc><Hosts>node[001-008]</Hosts>"))
    inside = {leaf[number] for number in leaf.cables} | {lab.host(number) for number in range(1, 9)}
    external = {port for port in inside if port.peer not in inside}
    for n, port in enumerate((lab.host(2), leaf[17], leaf[18].peer, lab.host(12), lab.host(30)), start=1):
        lab.sim.set_counters(port, {XMIT_DATA: n * 10**6})
    for port, errors in ((lab.host(2), 1), (leaf[17].peer, 50), (lab.host(30), 900)):
        lab.sim.set_counters(port, {RCV_ERRORS: errors})
    agent.sweep()

    found = agent.fetch("group", "port.utilization", "port.link.capacity", "port.score.integrity")
    rack = {metric.removeprefix("group."): values.get("rack") for metric, values in found.items()}
    flows = {"internal": inside - external, "send": external, "recv": {port.peer for port in external}}
    for flow, ports in flows.items():
        sent = [found["port.utilization"][port.key] / 100 * found["port.link.capacity"][port.key]
                for port in ports]
        assert max(sent) > 10 * min(sent)
        assert [rack[f"{flow}.bytes.{figure}"] for figure in ("total", "min", "avg", "max")] == pytest.approx(
            [sum(sent), min(sent), sum(sent) / len(sent), max(sent)], rel=1e-4), flow

    scores = found["port.score.integrity"]
    assert 0 < rack["internal.integrity.max"] == scores[lab.host(2).key]
    assert rack["external.integrity.max"] == scores[leaf[17].peer.key] < scores[lab.host(30).key]


def test_nodes_sum_their_ports(lab):
    agent = lab.start_configured()
    leaf = lab.topology["leaf02"]
    for number, errors in ((3, 2), (17, 5)):
        lab.sim.set_counters(leaf[number], {XMIT_DATA: number * 10**5, SYMBOL_ERRORS: errors})
    agent.sweep()

    assert {sample.name for sample in agent.samples("node.ports")["node.ports"]} == {
        f"{node.guid:#018x} {node.name}" for node in lab.topology.nodes}
    found = agent.fetch("node", "port.rate.xmit_bytes", "port.utilization", "port.score.integrity")
    assert nonzero(found["node.errors"]) == {f"{leaf.guid:#018x}": 7}
    for node in lab.topology.nodes:
        def over_ports(metric):
            return [found[metric][node[number].key] for number in node.cables]

        expected = {"node.ports": len(node.cables),
                    "node.rate.xmit_bytes": sum(over_ports("port.rate.xmit_bytes")),
                    "node.utilization": max(over_ports("port.utilization")),
                    "node.score.integrity": max(over_ports("port.score.integrity"))}
        assert {metric: found[metric][f"{node.guid:#018x}"] for metric in expected} == pytest.approx(expected)


def test_instance_ids_survive_a_reload_that_inserts_a_group(lab):
    old, new = group("old", "<Hosts>node002</Hosts>"), group("new", "<Hosts>node[003-004]</Hosts>")
    agent = lab.start_configured(old)

    def ids():
        found = agent.samples("group.ports", "focus.utilhigh.value")
        return {sample.name: sample.id for samples in found.values() for sample in samples}

    before = ids()
    lab.configure(new + old)
    agent.store("reload", "now")
    agent.sweep()
    after = ids()
    assert before.items() < after.items() and "old/1" in before
    assert after["new"] not in {number for name, number in before.items() if "/" not in name}
    assert [agent.value("group.ports", name) for name in ("old", "new")] == [1, 2]
    assert agent.value("focus.utilhigh.port", "old/2") is None
