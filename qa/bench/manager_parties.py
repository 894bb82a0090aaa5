"""The two subnet managers behind one interface, and their work as the simulator sees it."""

import os
import pwd
import signal
import time
from typing import NamedTuple, Protocol

from pcp import pmapi

from qa.bench import usage
from qa.bench.testbed import PATIENCE
from qa.rig.fabricsim import Fabricsim
from qa.rig.opensm import OpenSM
from qa.rig.process import Daemon, Environment
from qa.rig.site import Site

SMP_CLASSES = (0x01, 0x81)
SET = 0x02
POLL_SECONDS = 0.005
PORT_INFO = 0x15
QUIET_SECONDS = 0.3
# The agent's first light sweep clears the change flags that bring-up left, and reads those ports again.
SETTLING_SECONDS = 2.5


class Manager(Protocol):
    pid: int

    def passes(self) -> int:
        """How often it has finished configuring the subnet."""


class Ours:
    """It sweeps counters only at its start, as OpenSM sweeps none."""

    def __init__(self, site: Site, environment: Environment) -> None:
        pcp = site.pcp()
        agent = site.agent(environment, ["-m", "manage", "-t", "1hour", "-s", pcp.directory / "state",
                                         "-U", pwd.getpwuid(os.getuid()).pw_name], pcp)
        self.pid = agent.pid
        self._group = pmapi.fetchgroup(target=f"unix:{pcp.socket}")
        self._sweeps = self._group.extend_item("fabric.sm.sweeps", scale="instant")

    def passes(self) -> int:
        self._group.fetch()
        try:
            return int(self._sweeps())
        except pmapi.pmErr:  # no value until it has a port
            return 0


class Peer(OpenSM):
    """OpenSM with its own defaults, but for the options given and for periodic sweeps."""

    def __init__(self, site: Site, environment: Environment, **options: str) -> None:
        directory = site.directory / f"opensm-{environment['FABRICSIM_HOST']}"
        super().__init__(directory, environment, {"max_wire_smps": "4", **options})
        self.log.write_text("")
        self.daemon = Daemon("opensm", ["opensm", "-F", "opensm.conf"], self._environment, directory)
        self.pid = self.daemon.pid
        site.callback(self._kill)

    def passes(self) -> int:
        return self._logged("SUBNET UP")

    def routed_with(self, engine: str) -> bool:
        """An engine that refuses the fabric leaves it to minhop."""
        return self._logged(f"{engine} tables configured on all switches") > 0

    def _kill(self) -> None:
        """Asked to end, it takes seconds."""
        if self.daemon and self.daemon.running():
            os.kill(self.pid, signal.SIGKILL)
        self.stop()


class Work(NamedTuple):
    seconds: float
    smps: int


def _until_last_write(sim: Fabricsim, manager: Manager, start: float, passes: int, attribute: int,
                      quiet: float) -> Work:
    """The time is that of the first poll to see the last Set, so it is up to a poll too long."""
    writes, last = 0, start
    while time.monotonic() - start < PATIENCE:
        finished = manager.passes() > passes
        smps = [row for row in sim.sent() if row.pid == manager.pid and row.mgmt_class in SMP_CLASSES]
        seen = sum(row.packets for row in smps if (row.method, row.attribute) == (SET, attribute))
        now = time.monotonic()
        if seen > writes:
            writes, last = seen, now
        elif finished and writes > 0 and now - last > quiet:
            return Work(last - start, sum(row.packets for row in smps))
        time.sleep(max(POLL_SECONDS, (now - start) / 50))  # polls take CPU from the manager
    raise TimeoutError(f"process {manager.pid} did not finish configuring the subnet")


def bring_up(sim: Fabricsim, manager: Manager) -> Work:
    """From the start of the process until it activates the last port. SMPs count until it has settled."""
    start = time.monotonic() - usage.age(manager.pid)
    work = _until_last_write(sim, manager, start, 0, PORT_INFO, SETTLING_SECONDS)
    if any(port["state"] != "active" for port in sim.show("all").values()):
        raise RuntimeError(f"process {manager.pid} left ports inactive")
    return work


def react(sim: Fabricsim, manager: Manager, command: str, attribute: int) -> Work:
    """From the simulator's command to the last Set of that attribute. SMPs after it count too."""
    passes, start = manager.passes(), time.monotonic()
    sim.command("sent reset", command)
    return _until_last_write(sim, manager, start, passes, attribute, QUIET_SECONDS)
