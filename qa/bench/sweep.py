"""Time, CPU and requests of one sweep of a fabric that is already known."""

from collections.abc import Iterator

from qa.bench import usage
from qa.bench.bare_loop import BareLoop
from qa.bench.samples import Cost, median_cost
from qa.bench.subject import running_agent
from qa.bench.table import Row
from qa.bench.testbed import Testbed

IDLE_UPKEEP, BUSY_UPKEEP = 0.3, 0.1  # requests per port


def roomy_interval(testbed: Testbed) -> float:
    """Long enough for each image to be stored before the next sweep starts."""
    return max(0.25, len(testbed.ports) * (15e-6 if testbed.modern else 50e-6))


def agent_sweep(testbed: Testbed) -> Cost:
    """The third sweep of a new agent, which is then stopped so that the peers have the fabric to themselves.

    Time and requests are the agent's own figures. CPU is that of the sweep's thread, summaries included,
    from the end of one sweep to the end of the next. Storing the image has its own row: no peer does that.
    """
    with running_agent(testbed, roomy_interval(testbed)) as subject:
        first = subject.wait_for_sweep(2)
        cpu = usage.worker_cpu(subject.pid, "sweep")
        sweeps = subject.wait_for_sweep(first + 1) - first
        cpu = usage.worker_cpu(subject.pid, "sweep") - cpu
        return Cost(subject.last_sweep("duration") / 1e6, cpu / sweeps, subject.last_sweep("requests"))


def _round(testbed: Testbed, bare_loop: BareLoop) -> tuple[Cost, ...]:
    ours = agent_sweep(testbed)
    return ours, bare_loop.measure(int(ours.requests)), testbed.perfmgr.measure_sweep()


def measure(testbed: Testbed) -> Iterator[Row]:
    """Perfmgr and ibqueryerrors also read uncabled ports, and ibqueryerrors discovers on each run."""
    bare_loop = BareLoop(testbed)
    rounds = [_round(testbed, bare_loop) for _ in range(testbed.repeats)]
    ours, bare, perfmgr = map(median_cost, zip(*rounds))
    queryerrors = testbed.cost_of("ibqueryerrors", "--counters")  # once, as it can take a minute

    ports = len(testbed.ports)
    upkeep = BUSY_UPKEEP if testbed.fabric.profile else IDLE_UPKEEP
    yield Row("requests per linked port", "", ours.requests / ports, "perfmgr", perfmgr.requests / ports,
              max_value=(1 if testbed.modern else 2) + upkeep)
    peers = [("bare loop", bare, 1.15), ("perfmgr", perfmgr, 0.5 if testbed.modern else 1),
             ("ibqueryerrors --counters", queryerrors, None)]
    for name, peer, max_ratio in peers:
        yield Row("sweep time", "s", ours.seconds, name, peer.seconds, max_ratio)
    for name, peer, max_ratio in peers:
        yield Row("sweep CPU", "s", ours.cpu, name, peer.cpu, max_ratio)
