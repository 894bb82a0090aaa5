"""CPU of the groups' statistics and focus lists, on synthetic images of a fabric too large to simulate."""

from collections.abc import Iterator
from statistics import median

from qa.bench.sweep import agent_sweep
from qa.bench.table import Row
from qa.bench.testbed import PROGRAMS, Testbed


def _round(testbed: Testbed) -> tuple[float, ...]:
    sweep = agent_sweep(testbed)
    return (sweep.cpu / sweep.requests, *map(float, testbed.run(PROGRAMS / "summarize").split()))


def measure(testbed: Testbed) -> Iterator[Row]:
    """The peer is a sweep of as many ports at one request each, by this fabric's CPU per request.

    Members are worked out only when the topology or the configuration changes, so that row has no target.
    """
    rounds = [_round(testbed) for _ in range(testbed.repeats)]
    per_request, ports, groups, grouping, summarizing = (float(median(figure)) for figure in zip(*rounds))
    size = f"{ports:,.0f} ports, {groups:.0f} groups"
    peer_name, peer = "own sweep, scaled", per_request * ports
    yield Row(f"summary CPU, {size}", "s", summarizing, peer_name, peer, max_ratio=1 / 5)
    yield Row(f"membership CPU, {size}", "s", grouping, peer_name, peer)
