"""The agent under measurement, watched in a way that takes next to no CPU from it."""

import contextlib
import os
import pwd
import time
from collections.abc import Iterator
from pathlib import Path

from pcp import pmapi

from qa.bench.testbed import PATIENCE, Testbed
from qa.rig.agent import Agent
from qa.rig.site import Site
from qa.rig.wait import wait_for

POLL_SECONDS = 0.005


class Subject:
    """Polls over one open connection: a pminfo for each poll would compete with the sweep."""

    def __init__(self, agent: Agent, state: Path) -> None:
        self.agent = agent
        self.state = state
        self.pid = agent.pid
        self._group = pmapi.fetchgroup(target=f"unix:{agent.pcp.socket}")
        self._sweep = {name: self._group.extend_item(f"fabric.sweep.{name}", scale="instant")
                       for name in ("count", "duration", "requests")}

    def wait_for_sweep(self, count: int) -> int:
        """Returns the number of finished sweeps, once there are that many."""
        deadline = time.monotonic() + PATIENCE
        while True:
            self._group.fetch()
            if (finished := self.last_sweep("count")) >= count:
                return finished
            if time.monotonic() > deadline or not self.agent.running():
                raise RuntimeError(f"no sweep {count}; the agent's log:\n{self.agent.log.read_text()}")
            time.sleep(POLL_SECONDS)

    def last_sweep(self, metric: str) -> int:
        """A metric under fabric.sweep, as it was when wait_for_sweep returned."""
        return int(self._sweep[metric]())

    def value_counts(self, *metrics: str) -> dict[str, int]:
        """How many values each metric under those full names has."""
        lines = [line.split() for line in self.agent.pcp.run("pmprobe", *metrics).splitlines()]
        return {words[0]: int(words[1]) for words in lines}


@contextlib.contextmanager
def running_agent(testbed: Testbed, interval: float) -> Iterator[Subject]:
    """A new agent with no saved state, just started."""
    with Site() as site:
        state = site.directory / "state"
        state.mkdir()
        arguments = ["-t", f"{interval:.3f}", "-s", str(state), "-U", pwd.getpwuid(os.getuid()).pw_name]
        yield Subject(site.agent(testbed.environment, arguments), state)


@contextlib.contextmanager
def serving_agent(testbed: Testbed, metric: str) -> Iterator[Subject]:
    """An agent that is mostly idle, and whose live totals have begun: metric has a value on every port."""
    ports = len(testbed.ports)
    with running_agent(testbed, interval=max(1.0, min(ports * 200e-6, 5.0))) as subject:
        subject.wait_for_sweep(2)
        wait_for(f"{metric} on {ports} ports", lambda: subject.value_counts(metric)[metric] == ports)
        yield subject
