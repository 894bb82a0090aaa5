"""OpenSM's performance manager, sweeping on demand."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from qa.bench import usage
from qa.bench.samples import Cost
from qa.rig.opensm import OpenSM
from qa.rig.process import Daemon, Environment

OPTIONS = {
    "console": "local",
    "perfmgr": "TRUE",
    "perfmgr_sweep_time_s": "65535",
}
IBSIM_OPTIONS = {"perfmgr_max_outstanding_queries": "128"}  # the default of 500 deadlocks it
POLL_SECONDS = 0.002
IDLE_CPU_SECONDS = 0.0002  # what its timers may use within a poll
QUIET_SECONDS = 0.25


class Perfmgr(OpenSM):
    def __init__(self, directory: Path, environment: Environment,
                 count_requests: Callable[[int], int]) -> None:
        on_ibsim = "IBSIM_SOCKNAME" in environment
        super().__init__(directory, environment, OPTIONS | (IBSIM_OPTIONS if on_ibsim else {}))
        self._count_requests = count_requests
        self._console = directory / "console"
        os.mkfifo(self._console)

    def start(self) -> None:
        """Returns once the subnet is up and a first sweep, which only asks for capabilities, is over."""
        self.log.write_text("")
        with self._console.open("r+b", buffering=0) as console:
            self.daemon = Daemon("opensm", ["opensm", "-F", "opensm.conf"], self._environment, self.directory,
                                 stdin=console.fileno())
        self.daemon.wait_for("the subnet to come up", lambda: self._logged("SUBNET UP"), timeout=600)
        self._await_quiet(self.daemon.pid)
        self.measure_sweep()

    def measure_sweep(self) -> Cost:
        """Orders one sweep at the console, and times it from the order until OpenSM falls idle.

        OpenSM reports neither the end of a sweep nor its size.
        """
        assert self.daemon
        pid = self.daemon.pid
        requests, cpu = self._count_requests(pid), usage.worker_cpu(pid)
        start = time.monotonic()
        self._console.write_text("perfmgr sweep\n")
        end = self._await_quiet(pid)
        return Cost(end - start, usage.worker_cpu(pid) - cpu, self._count_requests(pid) - requests)

    @staticmethod
    def _await_quiet(pid: int) -> float:
        """Returns when it was last seen at work: midway through that poll."""
        cpu, last = usage.worker_cpu(pid), time.monotonic()
        while True:
            time.sleep(POLL_SECONDS)
            before, cpu = cpu, usage.worker_cpu(pid)
            if cpu - before > IDLE_CPU_SECONDS:
                last = time.monotonic() - POLL_SECONDS / 2
            elif time.monotonic() - last > QUIET_SECONDS:
                return last
