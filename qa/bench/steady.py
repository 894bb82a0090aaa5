"""How a steady flow reads in real pmval, at sampling intervals that do not fit the sweep's."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from qa.bench.table import Row
from qa.rig.agent import Agent
from qa.rig.site import Site
from qa.rig.wait import wait_for

BYTES_PER_SECOND = 10**10
SWEEP_SECONDS = 2
SAMPLING_SECONDS = (0.5, 1, 3, 7)
WATCH_SECONDS = 21


def _worst_error(agent: Agent, period: float) -> float:
    """In percent. A sample without a value counts as wholly wrong."""
    samples = round(WATCH_SECONDS / period)
    output = agent.pcp.run("pmval", "-t", str(period), "-s", samples + 1, "-f", 0, "-w", 20,
                           "-i", "node001:1", "fabric.port.total.xmit_bytes")
    rates = [float(rate) for rate in re.findall(r"^ +(\d+) *$", output, re.MULTILINE)]
    return max(abs(rate / BYTES_PER_SECOND - 1) * 100 for rate in rates + [0.0] * (samples - len(rates)))


def measure() -> Iterator[Row]:
    with Site() as site:
        sim = site.fabricsim(None, "fattree leaves=36 spines=18 hosts=18", "device all latency=200us",
                             f"flow node001 node648 {BYTES_PER_SECOND}")
        agent = site.agent(sim.environment, ["-t", SWEEP_SECONDS])
        wait_for("live totals", lambda: len(agent.values("port.total.xmit_bytes")) == 2592)
        with ThreadPoolExecutor(len(SAMPLING_SECONDS)) as pool:
            errors = list(pool.map(lambda period: _worst_error(agent, period), SAMPLING_SECONDS))
    for period, error in zip(SAMPLING_SECONDS, errors):
        yield Row(f"worst error of pmval -t {period}, {SWEEP_SECONDS} s sweep", "%", error, max_value=2)
