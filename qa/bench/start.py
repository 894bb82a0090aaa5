"""From starting the agent to its first image."""

from collections.abc import Iterator

from qa.bench import usage
from qa.bench.samples import medians
from qa.bench.subject import running_agent
from qa.bench.table import Row
from qa.bench.testbed import Testbed


def _first_image(testbed: Testbed) -> float:
    """The age of the agent's process when a client first sees a finished sweep: up to 15 ms too long."""
    with running_agent(testbed, interval=10) as subject:
        subject.wait_for_sweep(1)
        seconds = usage.age(subject.pid)
        if (found := subject.agent.value("topology.ports")) != len(testbed.ports):
            raise RuntimeError(f"the first image has {found} ports, not {len(testbed.ports)}")
        return seconds


def measure(testbed: Testbed) -> Iterator[Row]:
    """The peer is a whole run of ibnetdiscover, plus one sweep of a perfmgr that knows the fabric already."""
    narrow = testbed.cost_of("ibnetdiscover").seconds  # once, as it can take a minute
    ours, wide, sweep = medians(
        testbed.repeats,
        lambda: _first_image(testbed),
        lambda: testbed.cost_of("ibnetdiscover", "-o", 64).seconds,
        lambda: testbed.perfmgr.measure_sweep().seconds)
    yield Row("start to first image", "s", ours, "ibnetdiscover -o 64 + perfmgr", wide + sweep, max_ratio=1)
    yield Row("start to first image", "s", ours, "ibnetdiscover + perfmgr", narrow + sweep)
