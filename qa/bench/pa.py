"""Each of opapaquery's output types through paquery, and what 50 clients at once do to the agent."""

import subprocess
import time
from collections.abc import Iterator
from statistics import median

from qa.bench.subject import Subject, running_agent
from qa.bench.sweep import roomy_interval
from qa.bench.table import Row
from qa.bench.testbed import Testbed
from qa.rig import paths

CLIENTS = 50
WATCHED_SWEEPS = 5
FETCH_PERIOD = 0.02
PORT = "-l {lid} -P {port}"
QUERIES = ("classPortInfo", "groupList", "groupInfo -g All", "groupConfig -g All", "groupNodeInfo -g All",
           "groupLinkInfo -g All", f"portCounters {PORT} -d 1", "pmConfig", "imageInfo",
           "focusPorts -g All -f utilhigh -S 0 -r 20", "vfList", "vfInfo -V Default", "vfConfig -V Default",
           "vfFocusPorts -V Default -f utilhigh -S 0 -r 20", f"clrPortCounters {PORT} -s 0xC0000000",
           "clrAllPortCounters -s 0xC0000000", f"vfPortCounters {PORT} -d 0 -V Default",
           f"clrVfPortCounters {PORT} -s 0xC0000000 -V Default")
VL_ROUND = 14  # sweeps until every port has had its first turn at the vl set


def _command(subject: Subject, query: str) -> list[str]:
    return [str(paths.BUILD / "paquery"), "--socket", str(subject.state / "pa.socket"), "-o", *query.split()]


def _time(subject: Subject, query: str) -> float:
    start = time.monotonic()
    subprocess.run(_command(subject, query), stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def _hold_id(subject: Subject) -> str:
    return hex(1 << 48 | int(subject.agent.value("hold.image", "pa_1") or 0))


def _hold_cycle(subject: Subject) -> float:
    """The slowest of the four."""
    steps = ("freezeImage -n 0", "renewImage -n {}", "moveFreeze -n {} -m 0 -M -1", "releaseImage -n {}")
    return max(_time(subject, step.format(_hold_id(subject))) for step in steps)


def _start_clients(subject: Subject, program: list[str], queries: list[str]) -> "subprocess.Popen[bytes]":
    """CLIENTS at once of each query, at the lowest priority: real ones would not share the agent's cores."""
    listing = subject.state.parent / "queries"
    listing.write_text("".join(f"{query}\n" * CLIENTS for query in queries))
    # Linux may share the cores out by session first, so the session needs a low priority too.
    script = f'echo 19 >/proc/self/autogroup; exec nice -n 19 xargs -r -a "$0" -L 1 -P {CLIENTS} "$@"'
    return subprocess.Popen(["sh", "-c", script, listing, *program], stdout=subprocess.DEVNULL,
                            start_new_session=True)


def _watch(subject: Subject, program: list[str], queries: list[str]) -> tuple[float, float]:
    """The slowest fetch and the median sweep, while the clients go round the queries."""
    durations: dict[int, float] = {}
    slowest = 0.0
    while len(durations) <= WATCHED_SWEEPS:
        with _start_clients(subject, program, queries) as clients:
            while clients.poll() is None or (not queries and len(durations) <= WATCHED_SWEEPS):
                start = time.monotonic()
                count = subject.wait_for_sweep(0)
                slowest = max(slowest, time.monotonic() - start)
                durations[count] = subject.last_sweep("duration") / 1e6
                time.sleep(FETCH_PERIOD)
        if clients.returncode != 0:
            raise RuntimeError("a client failed")
    return slowest, median(list(durations.values())[1:])


def measure(testbed: Testbed) -> Iterator[Row]:
    """Whole runs of paquery, printing included."""
    end = next(iter(testbed.ports.values()))
    queries = [query.format(lid=end.lid, port=end.number) for query in QUERIES]
    with running_agent(testbed, 2 * roomy_interval(testbed)) as subject:
        subject.agent.store("enable", "vl")
        subject.wait_for_sweep(subject.wait_for_sweep(1) + VL_ROUND)
        calm = _watch(subject, ["true"], [])
        # What any 50 busy programs cost on these cores, without asking the agent anything.
        crowded = _watch(subject, ["sha256sum"], [str(paths.AGENT)])
        busy = _watch(subject, _command(subject, ""), [f"{query} --timeout 60000" for query in queries])
        for query in queries:
            seconds = median(_time(subject, query) for _ in range(testbed.repeats))
            yield Row(f"paquery -o {query.split()[0]}", "s", seconds)
        yield Row("paquery freeze, renew, move or release", "s", _hold_cycle(subject))
    yield Row(f"slowest fetch with {CLIENTS} PA clients", "s", busy[0], "with none", calm[0], max_value=0.1)
    yield Row(f"sweep time with {CLIENTS} PA clients", "s", busy[1], "with none", calm[1], max_ratio=1.15)
    yield Row(f"sweep time with {CLIENTS} PA clients", "s", busy[1], f"with {CLIENTS} others", crowded[1])
