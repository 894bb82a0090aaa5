"""A hold keeps an image or an interval readable under its own name, for as long as its lease runs."""

import re
import time

import pytest

from qa.e2e.lab import FULL, RCV_ERRORS, SYMBOL_ERRORS, UNKNOWN, nonzero, refused
from qa.rig import pminfo
from qa.rig.agent import Refused
from qa.rig.process import run
from qa.rig.wait import wait_for

TOTALS = [1, 3, 7, 15, 31]


class History:
    """An agent whose last five images have TOTALS as one port's symbol errors."""

    def __init__(self, lab, **settings):
        self.agent = lab.start_configured(**settings)
        self.port = lab.host(20).peer
        for total in TOTALS:
            lab.sim.set_counters(self.port, {SYMBOL_ERRORS: total})
            self.agent.sweep()

    def errors(self, hold):
        """The port's total and delta in a hold."""
        return tuple(self.agent.value(f"frozen.{hold}.port.{kind}.symbol_errors", self.port.key)
                     for kind in ("total", "delta"))


@pytest.fixture
def history(lab):
    made = History(lab, TotalImages=6)
    yield made
    assert made.agent.running()


def holds(agent):
    names = {name.split(".")[2] for name in agent.pcp.run("pminfo", "fabric.frozen").split()} - {"count"}
    assert agent.value("frozen.count") == len(names)
    assert agent.values("hold.owner").keys() == names
    return names


def pmids(agent, hold):
    listing = agent.pcp.run("pminfo", "-m", f"fabric.frozen.{hold}")
    return dict(re.findall(r"^(\S+) PMID: (\S+)$", listing, re.MULTILINE))


def test_hold_equals_the_live_metrics_that_it_froze(history):
    agent = history.agent
    agent.store("freeze", "now")
    subtrees = ("port.delta", "port.rate", "port.score", "port.link", "port.total.symbol_errors", "node",
                "group", "focus.integrity", "focus.utilhigh")
    live = agent.samples(*subtrees)
    frozen = agent.samples(*(f"frozen.now.{subtree}" for subtree in subtrees))
    assert {name.removeprefix("frozen.now."): found for name, found in frozen.items()} == live
    assert nonzero(agent.values("frozen.now.port.delta.symbol_errors")) == {history.port.key: 16}
    assert agent.values("frozen.now.image.number") == {"0": agent.value("image.number", "0")}
    assert "Semantics: instant" in agent.pcp.run("pminfo", "-d", "fabric.frozen.now.port.total.xmit_bytes")


def test_hold_outlives_the_ring_and_the_fabric_that_it_saw(lab, history):
    agent, port = history.agent, history.port
    agent.store("freeze", "incident")
    before = agent.samples("frozen.incident")
    number = agent.value("frozen.incident.image.number", "0")

    late = lab.topology["leaf02"][19]
    lab.sim.console(f"Unlink {port.id}", f"Link {port.peer.id} {late.id}")
    lab.opensm.sweep()
    lab.sim.set_counters(port, {SYMBOL_ERRORS: 99})
    wait_for("the moved cable", lambda: agent.sweep() or late.key in agent.instances())
    agent.sweep(7)

    ring = agent.values("image.number")
    assert ring == {str(-back): ring["0"] - back for back in range(6)}, "a hold takes no place in the ring"
    assert number < min(ring.values())
    assert agent.samples("frozen.incident") == before
    assert agent.value("port.total.symbol_errors", port.key) == 99
    assert late.key not in agent.values("frozen.incident.port.status")
    shown = agent.pcp.run("pmval", "-r", "-s", 1, "-i", f"leaf02:{port.number}",
                          "fabric.frozen.incident.port.total.symbol_errors")
    assert shown.split()[-1] == "31"

    agent.store("move", "incident -1")
    assert history.errors("incident") == (15, 8)
    agent.store("move", "incident now")
    assert history.errors("incident") == (99, 0)


def test_move_goes_back_and_forth_from_the_held_image(history):
    agent = history.agent
    agent.store("freeze", "walk -2")
    assert history.errors("walk") == (7, 4)
    for when, expected in [("-1", (3, 2)), ("-1", (1, 1)), ("+3", (15, 8)), ("0", (15, 8)), ("1", (31, 16)),
                           ("-2", (7, 4)), ("now", (31, 16))]:
        agent.store("move", f"walk {when}")
        assert history.errors("walk") == expected, when
    for when in ("+1", "-7", "0xffffff"):
        assert refused(agent, "move", f"walk {when}", UNKNOWN)
        assert history.errors("walk") == (31, 16)
    assert agent.value("port.total.symbol_errors", history.port.key) == 31


def test_freeze_by_number(history):
    agent = history.agent
    found = agent.fetch("image.id", "image.number")
    assert {offset: int(text, 16) for offset, text in found["image.id"].items()} == found["image.number"]
    agent.sweep()
    agent.store("freeze", f"numbered {found['image.id']['-3']}")
    assert history.errors("numbered") == (3, 2)


def test_freeze_by_time_takes_the_nearest_image(lab):
    """The clock's spellings have whole seconds, so the images here are made in different ones."""
    agent = lab.start_configured()
    seconds = []
    for _ in range(2):
        seconds.append(int(time.time()) + 1)
        wait_for("the next second", lambda: time.time() >= seconds[-1])
        agent.sweep()
    numbers, times = agent.fetch("image.number", "image.time").values()

    for second in seconds:
        nearest = min(times, key=lambda offset: abs(times[offset] - second))
        for spelling in ("%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%m/%d/%Y %H:%M:%S", "%d.%m.%Y %H:%M:%S"):
            agent.store("freeze", f"then {time.strftime(spelling, time.localtime(second))}")
            assert agent.value("frozen.then.image.number", "0") == numbers[nearest], spelling
            agent.store("release", "then")
    agent.store("freeze", "recent 0 seconds ago")
    assert agent.value("frozen.recent.image.number", "0") == agent.value("image.number", "0")
    for when in ("2 hours ago", "2001-01-02 14:40"):
        assert refused(agent, "freeze", f"old {when}", UNKNOWN)


def test_interval_covers_every_sweep_in_it(history):
    agent = history.agent
    agent.store("freeze", "span -4..-1")
    assert history.errors("span") == (15, 14)
    ids = agent.values("image.id")
    agent.store("move", f"span {ids['-2']}..now")
    assert history.errors("span") == (31, 24)


def test_interval_ranks_links_by_all_of_it(lab):
    agent = lab.start_configured()
    burst, lately = lab.host(3), lab.host(4)
    for port, errors in ((burst, 30), (lately, 10)):
        lab.sim.set_counters(port, {RCV_ERRORS: errors})
        agent.sweep()
    agent.store("freeze", "both -2..now")

    assert agent.value("focus.integrity.port", "All/1").startswith(lately.key)
    found = agent.fetch("frozen.both.focus.integrity.port", "frozen.both.focus.integrity.value")
    ports, values = found.values()
    assert [ports[f"All/{rank}"].split()[0] for rank in (1, 2)] == [burst.key, lately.key]
    assert values["All/1"] > values["All/2"] > values["All/3"] == 0


def test_release_ends_one_hold_and_a_name_is_held_once(history):
    agent = history.agent
    assert holds(agent) == set()
    agent.store("freeze", "one -1")
    agent.store("freeze", "two -1")
    with pytest.raises(Refused, match="one"):
        agent.store("freeze", "one now")
    assert holds(agent) == {"one", "two"}
    assert re.search(r"holds: one\S* two", agent.value("control.status"))

    agent.store("release", "one")
    assert holds(agent) == {"two"}
    assert history.errors("two") == (15, 8)
    with pytest.raises(RuntimeError, match="Unknown metric name"):
        agent.fetch("frozen.one.port.status")
    assert "one" in refused(agent, "release", "one", UNKNOWN)


def test_owners_reads_and_renew_extend_the_lease(history):
    agent = history.agent
    agent.store("freeze", "kept")
    agent.store("freeze", "unread")

    def lead():
        left = agent.values("hold.lease_left")
        return left["kept"] - left["unread"]

    first = lead()
    agent.fetch("port.status", "frozen.count")
    assert lead() == pytest.approx(first, abs=1e-5)
    agent.fetch("frozen.kept.port.status")
    second = lead()
    agent.store("renew", "kept")
    assert first < 0 < second < lead()


def test_expired_lease_frees_the_hold_and_says_so(lab):
    agent = lab.start_configured(FreezeFrameLease=0.1, FreezeFrameImages=1)
    agent.store("freeze", "brief")
    agent.wait_for_value("frozen.count", 0)
    assert holds(agent) == set()
    for control, value in (("renew", "brief"), ("move", "brief now"), ("release", "brief")):
        assert re.search("brief.*expired|expired.*brief", refused(agent, control, value, UNKNOWN))
    agent.store("freeze", "next")


def test_full_table_refuses_until_a_release(lab):
    agent = lab.start_configured(FreezeFrameImages=2)
    agent.store("freeze", "a")
    agent.store("freeze", "b")
    assert "2" in refused(agent, "freeze", "c", FULL)
    agent.store("move", "a -1")
    assert holds(agent) == {"a", "b"}
    agent.store("release", "a")
    agent.store("freeze", "c")
    assert holds(agent) == {"b", "c"}


def test_name_keeps_its_pmids_through_release_and_restart(lab):
    agent = lab.start_configured()
    before = {}
    for name in ("first", "second"):
        agent.store("freeze", name)
        before[name] = pmids(agent, name)
        agent.store("release", name)

    agent.restart()
    agent.wait_for_sweep(1)
    for name in ("newcomer", "second", "first"):
        agent.store("freeze", name)
    assert {name: pmids(agent, name) for name in before} == before
    everything = re.findall(r"PMID: (\S+)", agent.pcp.run("pminfo", "-m", "fabric"))
    assert len(set(everything)) == len(everything) > 3 * len(before["first"]) > 0


def assert_tree_fetches_cleanly(agent):
    """Install counts a warning for each line of pmprobe's that is not a metric with a count."""
    names = agent.pcp.run("pminfo", "fabric").split()
    fetched, probed = (run(command, agent.pcp.environment, agent.pcp.directory)
                       for command in (["pminfo", "-f", "fabric"], ["pmprobe", "-i", "fabric"]))
    assert fetched.stderr == probed.stderr == ""
    assert list(pminfo.parse(fetched.stdout)) == names
    assert [re.sub(r" \d+( .*)?$", "", line) for line in probed.stdout.splitlines()] == names
    return names


def test_whole_tree_fetches_cleanly_with_and_without_holds(history):
    agent = history.agent
    plain = assert_tree_fetches_cleanly(agent)
    for control, value in (("freeze", "image"), ("freeze", "span -3..now"), ("freeze", "oldest -5"),
                           ("query", "bad integrity>0"), ("enable", "all")):
        agent.store(control, value)
    held = [name for name in assert_tree_fetches_cleanly(agent) if name.startswith("fabric.frozen.span.")]
    assert "fabric.frozen.span.focus.integrity.port" in held
    described = agent.pcp.run("pminfo", "-dtT", "fabric.frozen.span")
    assert re.findall(r"^(\S+) \[.+\]$", described, re.MULTILINE) == held
    assert len(re.findall(r"^Help:\n\S", described, re.MULTILINE)) == len(held)

    for name in ("image", "span", "oldest", "bad"):
        agent.store("release", name)
    assert assert_tree_fetches_cleanly(agent) == plain
