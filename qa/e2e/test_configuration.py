"""The configuration file, its check and its reload, and the controls of the schedule."""

import re

import pytest

from qa.e2e.lab import FAST, SYMBOL_ERRORS
from qa.rig import paths
from qa.rig.agent import Refused
from qa.rig.process import run
from qa.rig.wait import wait_for

PAIR = '<Group Name="pair"><Hosts>node[002-003]</Hosts></Group>'

# What stands on line 3 of the file, and what the error must mention.
BAD_LINES = [
    ("<Pm><SweepIntervall>1</SweepIntervall></Pm>", "SweepIntervall"),
    ("<Pm><SweepInterval>soon</SweepInterval></Pm>", "soon"),
    ("<Pm><TotalImages>1</TotalImages></Pm>", "TotalImages"),
    ("<Pm><ErrorClear>8</ErrorClear></Pm>", "ErrorClear"),
    ("<Pm></Mp>", "Mp"),
    ('<Group Name="All"><Hosts>n1</Hosts></Group>', "All"),
    ('<Group Name="g"><Hosts>n[1-</Hosts></Group>', "[1-"),
    ('<Group Name="g"><NodeGUID>0xnope</NodeGUID></Group>', "0xnope"),
    ('<Group Name="g"><IncludeGroup>absent</IncludeGroup></Group>', "absent"),
    ('<Group Name="loop"><IncludeGroup>loop</IncludeGroup></Group>', "loop"),
    ("<NodeNameMap>absent.map</NodeNameMap>", "absent.map"),
    ("<Administrators><User>no_such_user</User></Administrators>", "no_such_user"),
]


def check(pcp, *arguments):
    return run([paths.AGENT, "-C", *arguments], pcp.environment, pcp.logs, check=False)


def test_check_names_file_line_and_cause(site):
    pcp, file = site.pcp(), site.directory / "site.xml"
    for line, cause in BAD_LINES:
        file.write_text(f"<Fabric>\n\n{line}\n</Fabric>\n")
        done = check(pcp, "-c", file)
        assert done.returncode > 0, line
        assert cause in done.stderr.partition(f"{file}:3: ")[2], (line, done.stderr)

    file.write_bytes(f"\ufeff<Fabric>\r\n{PAIR}\r\n</Fabric>\r\n".encode())
    assert check(pcp, "-c", file).returncode == 0
    missing = check(pcp, "-c", site.directory / "absent.xml")
    assert missing.returncode > 0 and "absent.xml" in missing.stderr


def test_external_entity_is_refused(site):
    (site.directory / "hosts").write_text("node002")
    file = site.directory / "site.xml"
    file.write_text(f'<!DOCTYPE Fabric [<!ENTITY hosts SYSTEM "{site.directory}/hosts">]>\n'
                    '<Fabric><Group Name="g"><Hosts>&hosts;</Hosts></Group></Fabric>\n')
    done = check(site.pcp(), "-c", file)
    assert done.returncode > 0 and f"{file}:" in done.stderr


def test_default_file_is_read_and_shown_as_metrics(lab):
    pcp = lab.site.pcp()
    lab.config = pcp.directory / "etc/pcp/fabric/fabric.xml"
    lab.config.parent.mkdir()
    lab.configure(PAIR, SweepInterval=0.1, TotalImages=3, Thresholds="<Security>77</Security>")
    agent = lab.site.agent(lab.sim.environment, pcp=pcp)
    agent.wait_for_sweep(4)
    assert agent.value("sweep.interval") == 100_000
    assert agent.values("image.number").keys() == {"0", "-1", "-2"}
    assert agent.value("group.ports", "pair") == 2
    expected = {"config.file": str(lab.config), "config.total_images": 3, "config.threshold.security": 77,
                "config.threshold.integrity": 100}
    assert {metric: agent.value(metric) for metric in expected} == expected


def test_node_name_map_renames_nodes_and_a_reload_keeps_their_ids(lab):
    names = lab.site.directory / "node-name-map"
    switch, host = lab.topology["leaf01"][17], lab.host(2)
    text = f'# racks\n\n{switch.node.guid:#018x} "rack A"\n  {host.node.guid:#x}\t"gpu01 mlx5_0"\n'
    names.write_text(text)
    listed = lab.oracles.run("ibnetdiscover", "--node-name-map", names)
    names.write_text(text, newline="\r\n")
    agent = lab.start_configured(f'<NodeNameMap>{names}</NodeNameMap>'
                                 '<Group Name="gpu"><Hosts>gpu01</Hosts></Group>')
    before = agent.instances()
    for port, name in ((switch, "rack A"), (host, "gpu01 mlx5_0"), (switch.peer, "spine01")):
        assert re.search(rf'{re.escape(port.id)}.*# "{name}" lid', listed)
        assert before[port.key].name == f"{port.key} {name}"
        assert agent.value("port.link.peer", port.peer.key) == f"{port.key} {name}"
    assert agent.value("group.ports", "gpu") == 1

    names.write_text(f'{switch.node.guid:#018x} "rackB"\n')
    agent.store("reload", "now")
    agent.sweep()
    after = agent.instances()
    assert [after[port.key].name.partition(" ")[2] for port in (switch, host)] == ["rackB", host.node.name]
    assert {key: each.id for key, each in after.items()} == {key: each.id for key, each in before.items()}
    assert agent.value("group.ports", "gpu") == 0


def test_reload_keeps_holds_queries_and_user_counters(lab):
    agent = lab.start_configured(PAIR)
    port = lab.host(2)
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 5})
    agent.sweep()
    agent.store("freeze", "before")
    agent.store("query", "asked group=pair utilization>=0")
    agent.store("clear", "pair")
    held = agent.samples("frozen.before")

    lab.configure('<Group Name="first"><NodeType>switch</NodeType></Group>' + PAIR, TotalImages=2,
                  IntegrityWeights="<SymbolErrors>1</SymbolErrors>")
    agent.store("reload", "now")
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 7})
    agent.sweep()
    assert agent.value("sweep.interval") == 3600 * 10**6, "-t still overrides the file"
    assert agent.values("image.number").keys() == {"0", "-1"}
    assert agent.samples("frozen.before") == held
    assert agent.value("focus.query.count", "asked") == 2
    assert [agent.value(f"port.{kind}.symbol_errors", port.key) for kind in ("total", "user")] == [7, 2]

    lab.configure()
    agent.store("reload", "now")
    agent.sweep()
    assert "pair" not in agent.values("group.ports")
    assert agent.values("focus.query.port") == {}


def test_bad_reload_leaves_the_old_file_in_force(lab):
    agent = lab.start_configured(PAIR)
    for line, cause in BAD_LINES:
        lab.config.write_text(f"<Fabric>\n\n{line}\n</Fabric>\n")
        with pytest.raises(Refused) as caught:
            agent.store("reload", "now")
        assert cause in caught.value.reason.partition(f"{lab.config}:3: ")[2]
    agent.sweep()
    assert agent.value("group.ports", "pair") == 2
    assert agent.value("ok") == 1


def test_reloads_leave_no_gap_in_live_totals(lab):
    lab.configure()
    agent = lab.start_agent(["-t", "0.5", "-c", lab.config])
    port = lab.host(1)
    totals = [wait_for("a live total", lambda: agent.value("port.total.xmit_bytes", port.key))]
    last = agent.sweep_count() + 3

    def reloaded_through_three_sweeps():
        name = f"g{len(totals) % 2}"
        lab.configure(f'<Group Name="{name}"><NodeType>switch</NodeType></Group>')
        agent.store("reload", "now")
        totals.append(agent.value("port.total.xmit_bytes", port.key))
        return agent.sweep_count() >= last

    wait_for("three sweeps", reloaded_through_three_sweeps)
    assert None not in totals
    assert totals == sorted(totals) and totals[0] < totals[-1]
    assert agent.values("group.ports").keys() & {"g0", "g1"}
    assert agent.running()


def test_each_ordered_sweep_makes_one_image(lab):
    agent = lab.start_configured()
    agent.sweep(2)
    found = agent.fetch("sweep", "image")
    assert found["sweep.count"][""] == 4
    numbers, times = ([found[metric][str(offset)] for offset in range(-3, 1)]
                      for metric in ("image.number", "image.time"))
    assert numbers == list(range(numbers[0], numbers[0] + 4))
    assert times == sorted(set(times)) and times[-1] == found["sweep.time"][""]
    assert found["image.duration"]["0"] == found["sweep.duration"][""]
    assert set(found["image.links"].values()) == {len(lab.topology.cabled_ports()) // 2}


@pytest.mark.parametrize("value, microseconds", [("0.1", 100_000), ("200msec", 200_000)])
def test_interval_takes_effect_at_once(lab, value, microseconds):
    agent = lab.start_configured()
    agent.store("interval", value)
    agent.wait_sweeps(3)
    assert agent.value("sweep.interval") == microseconds


def test_change_of_interval_never_makes_a_total_fall(lab):
    agent = lab.start_configured(schedule=FAST)
    totals = []
    for interval in ("0.1", "0.4", "0.1"):
        agent.store("interval", interval)
        last = agent.sweep_count() + 3

        def sampled_through_three_sweeps():
            total = agent.value("port.total.xmit_bytes", lab.host(1).key)
            totals.extend([total] if total else [])
            return total and agent.sweep_count() >= last

        wait_for("a total after three sweeps", sampled_through_three_sweeps)
    assert totals == sorted(totals) and totals[0] < totals[-1]
