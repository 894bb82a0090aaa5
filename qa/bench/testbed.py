"""A simulated fabric with its subnet up, on which every measurement is taken."""

import contextlib
import re
import resource
import time
from collections.abc import Iterator

from qa.bench.perfmgr import Perfmgr
from qa.bench.samples import Cost
from qa.bench.simulators import Fabric
from qa.rig import paths
from qa.rig.process import Argument, run
from qa.rig.site import Site

PROGRAMS = paths.BUILD / "bench"
PATIENCE = 600  # seconds for any one step
ALL_COUNTERS_EXTENDED = 1 << 1  # in PerfMgt's CapabilityMask2


class Testbed:
    """OpenSM manages the subnet, and sends nothing unless a measurement asks it to."""

    def __init__(self, site: Site, fabric: Fabric, repeats: int) -> None:
        self.directory = site.directory
        self.fabric = fabric
        self.repeats = repeats
        running = fabric.start(site)
        self.environment = running.environment
        self.command = running.command
        self.perfmgr = Perfmgr(site.directory / "opensm", self.environment, running.count_requests)
        site.callback(self.perfmgr.stop)
        self.perfmgr.start()
        self.oracles = site.oracles(self.environment)
        self.ports = self.oracles.ibnetdiscover()
        self.modern = self._has_modern_devices()

    def run(self, *command: Argument) -> str:
        """Runs a program that sees the fabric, and returns what it printed."""
        return run(command, self.environment, self.directory, timeout=PATIENCE).stdout

    def cost_of(self, *command: Argument) -> Cost:
        """Time and CPU of a whole run of a program. Its requests are not counted."""
        start, start_cpu = time.monotonic(), _cpu_of_children()
        self.run(*command)
        return Cost(time.monotonic() - start, _cpu_of_children() - start_cpu, requests=0)

    def _has_modern_devices(self) -> bool:
        """Whether one request returns all of a port's counters. The local device speaks for all."""
        mask = re.findall(r"CapMask2: (0x\w+)", self.run("perfquery", "-x"))[0]
        return bool(int(mask, 16) & ALL_COUNTERS_EXTENDED)


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


@contextlib.contextmanager
def open_testbed(fabric: Fabric, repeats: int) -> Iterator[Testbed]:
    with Site() as site:
        yield Testbed(site, fabric, repeats)
