"""The history on disk, as pminfo and pmstore show it: old images, restarts, and files not to be trusted."""

import contextlib
import os
import pwd
import re
import signal
import sqlite3
import stat
import time

import pytest

from qa.e2e.lab import FAST, STEPPED, UNKNOWN, needs_root, refused
from qa.rig import paths
from qa.rig.process import run
from qa.rig.wait import wait_for

RING = 2
COUNTERS = ("xmit_bytes", "rcv_bytes", "xmit_pkts", "rcv_pkts", "symbol_errors")
IMAGE = ("port.delta", "port.rate", "port.score", "port.link", "port.total.symbol_errors", "node", "group",
         "focus.integrity", "focus.utilhigh")


class Recorder:
    """An agent with a short ring, on a fabric where nothing moves but what a test stages."""

    def __init__(self, site):
        self.site = site
        self.sim = site.fabricsim(None, "fattree leaves=2 spines=2 hosts=3 spare=1", "overhead off")
        (self.port,) = self.sim.show("leaf02:1")
        self.state = site.directory / "state"
        self.file = self.state / "history.db"
        self.config = site.directory / "fabric.xml"
        self.agent = None
        self.configure()

    def configure(self, history=""):
        self.config.write_text(
            f"<Fabric><Pm><TotalImages>{RING}</TotalImages>"
            f"<ShortTermHistory>{history}</ShortTermHistory></Pm>"
            f"<Administrators><User>{os.getuid()}</User></Administrators></Fabric>")

    def start(self, schedule=STEPPED):
        self.agent = self.site.agent(self.sim.environment, [*schedule, "-c", self.config, "-s", self.state])
        self.agent.wait_for_sweep(1)
        return self.agent

    def resume(self):
        self.agent.start()
        self.agent.wait_for_sweep(1)

    def end(self, how):
        os.kill(self.agent.pid, how)
        wait_for("the agent to end", lambda: not self.agent.running())
        self.agent.stop()

    def step(self, errors):
        """One more image, after a burst of traffic and that many errors. Returns its number."""
        self.sim.command("busy 40%")
        self.sim.command("quiet", f"add leaf02:1 symbol_errors {errors}")
        self.agent.sweep()
        return self.agent.value("image.number", "0")

    def flush(self):
        """Waits until the newest image is on disk."""
        self.agent.wait_for_value("history.newest_time", self.agent.value("image.time", "0"))

    def ask(self, statement):
        with contextlib.closing(sqlite3.connect(f"file:{self.file}?mode=ro", uri=True)) as database:
            return [row[0] for row in database.execute(statement)]

    def truth(self):
        ports = self.sim.truth("all", *COUNTERS)
        return {counter: {port: found[counter] for port, found in ports.items()} for counter in COUNTERS}

    def held(self, hold, *subtrees):
        """A hold's samples under the names of the live metrics, once it has loaded."""
        prefix = f"frozen.{hold}."
        wait_for(f"{hold} to load", lambda: "inst [" in self.agent.pcp.run(
            "pminfo", "-f", f"fabric.{prefix}port.status"))
        found = self.agent.samples(*(prefix + subtree for subtree in subtrees))
        return {name.removeprefix(prefix): samples for name, samples in found.items()}

    def counts(self, when, kind):
        """The totals or deltas of an image or interval, in the form of truth()."""
        self.agent.store("freeze", f"counts {when}")
        found = self.held("counts", *(f"port.{kind}.{counter}" for counter in COUNTERS))
        self.agent.store("release", "counts")
        return {counter: {sample.key: sample.value for sample in found[f"port.{kind}.{counter}"]}
                for counter in COUNTERS}


@pytest.fixture
def recorder(site):
    return Recorder(site)


def growth(before, after):
    return {counter: {port: after[counter][port] - before[counter][port] for port in before[counter]}
            for counter in COUNTERS}


def next_second():
    """Times are spelt in whole seconds, so an image that is to be found by time starts one."""
    second = int(time.time()) + 1
    wait_for("the next second", lambda: time.time() >= second)


def clock(second):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(second))


def test_metrics_describe_the_file(recorder):
    agent = recorder.start()
    times = [agent.value("image.time", "0")]
    first = agent.value("image.number", "0")
    for errors in (1, 2, 3):
        recorder.step(errors)
        times.append(agent.value("image.time", "0"))
    recorder.flush()

    found = {name.removeprefix("history."): values[""] for name, values in agent.fetch("history").items()}
    size = recorder.ask("PRAGMA page_count")[0] * recorder.ask("PRAGMA page_size")[0]
    assert 0 < found.pop("bytes") <= size
    longest_gap = max(later - earlier for earlier, later in zip(times, times[1:]))
    assert found == {
        "ok": 1, "state": "ok", "images": 4, "written": 4, "skipped": 0, "limit": 2 << 30,
        "oldest_number": first, "oldest_time": times[0], "newest_time": times[-1],
        "span": pytest.approx(times[-1] - times[0], abs=1e-4),
        "longest_gap": pytest.approx(longest_gap, abs=0.01)}
    assert recorder.ask("SELECT count(*) FROM image") == [4]
    assert recorder.ask("PRAGMA application_id") + recorder.ask("PRAGMA user_version") == [0x50464248, 1]


def test_image_and_interval_that_left_the_ring_equal_what_was_live(recorder):
    agent = recorder.start()
    seen = []
    for errors in (1, 2, 4, 8, 16, 32, 64):
        if errors in (2, 8):
            next_second()
        number = recorder.step(errors)
        seen.append((number, agent.value("image.time", "0"), agent.samples(*IMAGE), recorder.truth()))
    recorder.flush()
    times = {number: swept for number, swept, _, _ in seen}
    assert growth(seen[1][3], seen[3][3])["xmit_bytes"][recorder.port] > 0
    assert seen[3][0] not in agent.values("image.number").values()

    def by_time(index):
        second = int(seen[index][1])
        return clock(second), min(range(len(seen)), key=lambda other: abs(times[seen[other][0]] - second))

    for (begin, first), (end, last) in [(("-5", 1), ("-3", 3)), ((hex(seen[1][0]), 1), (hex(seen[3][0]), 3)),
                                        (by_time(1), by_time(3))]:
        agent.store("freeze", f"old {end}")
        assert recorder.held("old", *IMAGE) == seen[last][2], end
        assert agent.value("frozen.old.image.number", "0") == seen[last][0]
        agent.store("release", "old")
        assert recorder.counts(begin, "total") == seen[first][3]
        assert recorder.counts(f"{begin}..{end}", "delta") == growth(seen[first][3], seen[last][3])


def test_what_lies_outside_the_history_is_refused(recorder):
    agent = recorder.start()
    first = agent.value("image.number", "0")
    last = [recorder.step(1) for _ in range(4)][-1]
    recorder.flush()
    for when in ("-5", "+1", hex(last + 1), "-5..now"):
        assert f"{first:#x} to {last:#x}" in refused(agent, "freeze", f"lost {when}", UNKNOWN)
    for when in ("2 hours ago", "2001-01-02 14:40..now", clock(time.time() + 7200)):
        assert refused(agent, "freeze", f"lost {when}", UNKNOWN)
    assert agent.value("frozen.count") == 0
    agent.store("freeze", "oldest -4")
    assert agent.value("hold.image", "oldest") == first


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_restart_keeps_ids_totals_clears_holds_and_queries(recorder, how):
    agent, sim = recorder.start(), recorder.sim
    recorder.step(3)
    agent.store("clear", "leaf02:1 symbol_errors")
    recorder.step(5)
    agent.store("freeze", "one")
    agent.store("freeze", "span -2..now")
    agent.store("query", "faulty integrity>0")
    # Holds are written behind the image that is waiting, and so before the one after it.
    for _ in range(2):
        last = recorder.step(0)
        recorder.flush()

    def kept():
        return ([recorder.held(hold, *IMAGE, "port.total", "port.user", "image") for hold in ("one", "span")],
                agent.pcp.run("pminfo", "-m", "fabric.frozen.one", "fabric.frozen.span"),
                agent.samples("hold.owner", "hold.image"))

    before, ids, truth = kept(), agent.instances(), recorder.truth()
    recorder.end(how)
    sim.command("busy 40%", "adapter late guid=0x10", "cable late:1 leaf01:6")
    sim.command("quiet", "add leaf02:1 symbol_errors 7")
    recorder.resume()

    assert kept() == before
    assert agent.value("image.number", "0") == last + 1
    assert len(agent.instances()) == len(ids) + 2 and agent.instances().items() >= ids.items()
    assert recorder.counts("now", "total") == recorder.truth()
    assert growth(truth, recorder.truth())["xmit_bytes"][recorder.port] > 0
    assert agent.value("port.delta.symbol_errors", recorder.port) == 7
    assert agent.value("port.user.symbol_errors", recorder.port) == 5 + 7
    assert agent.value("focus.query.port", "faulty/1").startswith(recorder.port)
    assert recorder.counts(hex(last), "total") == truth


def test_kills_among_running_sweeps_lose_no_count(recorder):
    agent = recorder.start(FAST)
    ids, start = agent.instances(), recorder.truth()
    first = agent.value("image.number", "0")
    recorder.sim.command("busy 40%", "errors leaf02:1 symbol_errors 50")
    for sweeps in (2, 3, 4):
        wait_for("images to be written", lambda: agent.value("history.written") >= sweeps)
        stored = agent.value("history.images")
        recorder.end(signal.SIGKILL)
        recorder.resume()
        agent.wait_for_value("history.state", "ok")
        assert agent.value("history.images") >= stored
    recorder.sim.command("quiet")
    agent.wait_sweeps(2)

    assert agent.instances() == ids
    assert recorder.counts(f"{first:#x}..now", "delta") == growth(start, recorder.truth())
    assert recorder.ask("PRAGMA integrity_check") == ["ok"]


def write_garbage(file):
    file.write_bytes(b"not a database\n" * 1000)


def cut_short(file):
    os.truncate(file, file.stat().st_size // 2)


def raise_version(file):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize("spoil, state", [(write_garbage, "damaged"), (cut_short, "damaged"),
                                          (raise_version, "too new")])
def test_file_that_cannot_be_trusted_is_left_alone(recorder, spoil, state):
    agent = recorder.start()
    recorder.flush()
    agent.stop()
    with contextlib.closing(sqlite3.connect(recorder.file)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    spoil(recorder.file)
    content = recorder.file.read_bytes()

    recorder.resume()
    recorder.step(9)
    agent.store("freeze", "live")
    assert agent.value("port.total.symbol_errors", recorder.port) == 9
    assert recorder.counts("now", "total") == recorder.truth()
    assert agent.value("history.state").startswith(state)
    assert agent.value("history.ok") == agent.value("history.images") == 0
    agent.stop()
    assert len(re.findall(f"history: {state}", agent.log.read_text())) == 1
    assert recorder.file.read_bytes() == content


def test_disabled_history_writes_nothing_and_keeps_only_the_ring(recorder):
    recorder.configure("<Enable>0</Enable>")
    agent = recorder.start()
    for errors in (1, 2, 4, 8):
        recorder.step(errors)
    found = [agent.value(f"history.{name}") for name in ("state", "ok", "images", "span")]
    assert found == ["off", 0, 0, None]
    assert recorder.counts("-1", "total")["symbol_errors"][recorder.port] == 7
    assert refused(agent, "freeze", "old -4", UNKNOWN)
    agent.store("freeze", "brief")
    agent.restart()
    agent.wait_for_sweep(1)
    assert agent.value("frozen.count") == 0
    assert not list(recorder.state.glob("history*"))


def test_second_agent_on_the_directory_is_refused(recorder):
    agent = recorder.start()
    pcp = recorder.site.pcp()
    log = pcp.logs / "second.log"
    second = run([paths.AGENT, "-s", recorder.state, "-l", log],
                 {**pcp.environment, **recorder.sim.environment}, pcp.logs, check=False)
    assert second.returncode == 1
    assert f"another agent is using the state directory {recorder.state}" in log.read_text()
    recorder.step(1)
    recorder.flush()
    assert agent.value("history.images") == 2


@needs_root
def test_files_belong_to_the_agents_user_whatever_the_umask(recorder):
    agent = recorder.agent = recorder.site.agent(
        recorder.sim.environment, [*FAST, "-U", "nobody", "-s", recorder.state],
        wrapper=["sh", "-c", "umask 0; exec $0 $@"])
    wait_for("an image to be written", lambda: agent.value("history.written"))
    agent.store("freeze", "named")
    assert agent.value("frozen.count") == 1
    wait_for("the name to be saved", (recorder.state / "hold-names").exists)
    recorder.end(signal.SIGKILL)  # which leaves the write-ahead log to be seen

    files = {path.name: path.stat() for path in (recorder.state, *recorder.state.iterdir())}
    files.pop("pa.socket", None)  # which every user may connect to
    assert files.keys() >= {"history.db", "history.db-wal", "hold-names"}
    assert {found.st_uid for found in files.values()} == {pwd.getpwnam("nobody").pw_uid}
    assert [name for name, found in files.items() if found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)] == []


def test_a_hold_made_just_before_a_termination_is_written(recorder):
    agent = recorder.start()
    recorder.step(3)
    agent.store("freeze", "last")
    recorder.end(signal.SIGTERM)
    assert not (recorder.state / "history.db-wal").exists(), "only a clean stop leaves one file"
    recorder.resume()
    assert list(agent.values("hold.image")) == ["last"]
