"""CPU of the agent's main thread in a fetch, beside an agent built on pmdaFetch and pmdaCache."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from qa.bench.samples import medians
from qa.bench.subject import Subject, serving_agent
from qa.bench.table import Row
from qa.bench.testbed import PROGRAMS, Testbed, open_testbed
from qa.rig.pcp import PcpTree
from qa.rig.site import Site

METRIC = "fabric.port.total.xmit_bytes"
PEER_DOMAIN = 451
PEER_NAME = "pmdaFetch + pmdaCache"
CHOSEN_PORTS = 4
VALUES_PER_SAMPLE = 2_000_000
CHOSEN_FETCHES = 20
SUMMARY_METRICS = ("fabric.group.internal.silent_ports", "fabric.focus.utilhigh.value")
SUMMARY_FETCHES = 500
# Enough links to fill every focus list, so that both fabrics return as many values.
TINY_NAME = "itself with 48 ports"
# A cost that followed the size of the fabric would differ by a factor of tens or hundreds.
SAME_COST = 2


class Source(NamedTuple):
    """An agent, and the metrics to fetch from it."""

    tree: PcpTree
    pid: int
    metrics: list[str]

    def first_metric(self) -> "Source":
        return self._replace(metrics=self.metrics[:1])


def _counters(subject: Subject) -> Source:
    """Every total and delta that has values, METRIC first."""
    counts = subject.value_counts("fabric.port.total", "fabric.port.delta")
    others = [name for name, values in counts.items() if values > 0 and name != METRIC]
    return Source(subject.agent.pcp, subject.pid, [METRIC, *others])


def _start_peer(site: Site, instances: int, metrics: int) -> Source:
    leaves = "".join(f"    m{item} {PEER_DOMAIN}:0:{item}\n" for item in range(metrics))
    namespace = site.directory / "root"
    namespace.write_text(f"root {{ cache }}\ncache {{\n{leaves}}}\n")
    tree = site.pcp()
    tree.add_agent("cache", PEER_DOMAIN, [PROGRAMS / "cache_pmda", "-d", PEER_DOMAIN, instances, metrics],
                   {}, namespace)
    tree.start_pmcd()
    assert tree.pmcd
    pid = int(tree.run("ps", "-o", "pid=", "--ppid", tree.pmcd.pid))
    return Source(tree, pid, [f"cache.m{item}" for item in range(metrics)])


def _cpu_per_value(source: Source, fetches: int, chosen: int) -> float:
    """In nanoseconds, by the values that really came back."""
    output = source.tree.run(PROGRAMS / "fetch_loop", source.pid, fetches, chosen, *source.metrics)
    seconds, values = map(float, output.split())
    return seconds / values * 1e9


def _compare(testbed: Testbed, sources: list[Source], fetches: int, chosen: int = 0) -> list[float]:
    measurements = [partial(_cpu_per_value, source, fetches, chosen) for source in sources]
    return medians(testbed.repeats, *measurements)


def _all_ports(testbed: Testbed, agent: Source, cache: Source) -> Row:
    metrics = len(agent.metrics)
    fetches = max(3, VALUES_PER_SAMPLE // (metrics * len(testbed.ports)))
    ours, peer = _compare(testbed, [agent, cache], fetches)
    return Row(f"fetch CPU per value, {metrics} × all ports", "ns", ours, PEER_NAME, peer, max_ratio=1 / 3)


def _chosen_ports(testbed: Testbed, agent: Source, cache: Source, tiny: Source) -> Iterator[Row]:
    ours, peer, on_tiny = _compare(testbed, [agent, cache, tiny], CHOSEN_FETCHES, CHOSEN_PORTS)
    work = f"fetch CPU per value, {len(agent.metrics)} × {CHOSEN_PORTS} ports"
    yield Row(work, "ns", ours, TINY_NAME, on_tiny, max_ratio=SAME_COST)
    yield Row(work, "ns", ours, PEER_NAME, peer)


def _summary(testbed: Testbed, metric: str, agent: Source, tiny: Source) -> Row:
    sources = [source._replace(metrics=[metric]) for source in (agent, tiny)]
    ours, on_tiny = _compare(testbed, sources, SUMMARY_FETCHES)
    return Row(f"fetch CPU per value, {metric}", "ns", ours, TINY_NAME, on_tiny, max_ratio=SAME_COST)


def _beside_tiny_fabric(testbed: Testbed, agent: Source, cache: Source) -> Iterator[Row]:
    """To show that the size of the fabric does not matter, one peer is the agent itself on a tiny one."""
    with (open_testbed(testbed.fabric.tiny(), testbed.repeats) as small,
          serving_agent(small, METRIC) as subject):
        tiny = _counters(subject)
        yield from _chosen_ports(testbed, agent, cache, tiny)
        for metric in SUMMARY_METRICS:
            yield _summary(testbed, metric, agent, tiny)


def measure(testbed: Testbed) -> Iterator[Row]:
    """Fetches one live total, then all counters, then all counters of a few ports; rows say metrics × ports.

    Last come a statistic of every group and a focus list.
    The peer has as many instances and metrics, and only copies 64-bit values from memory.
    """
    with serving_agent(testbed, METRIC) as subject, Site() as site:
        agent = _counters(subject)
        cache = _start_peer(site, len(testbed.ports), len(agent.metrics))
        yield _all_ports(testbed, agent.first_metric(), cache.first_metric())
        yield _all_ports(testbed, agent, cache)
        yield from _beside_tiny_fabric(testbed, agent, cache)
