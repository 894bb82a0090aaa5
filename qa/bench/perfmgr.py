"""OpenSM's performance manager, sweeping on demand."""

import os
import time
from pathlib import Path

from qa.bench import usage
from qa.bench.samples import Cost
from qa.rig.opensm import OpenSM
from qa.rig.process import Daemon, Environment

OPTIONS = {
    "console": "local",
    "perfmgr": "TRUE",
    "perfmgr_max_outstanding_queries": "128",  # the default of 500 deadlocks ibsim
    "perfmgr_sweep_time_s": "65535",
}
POLL_SECONDS = 0.005
QUIET_SECONDS = 0.25


class Perfmgr(OpenSM):
    def __init__(self, directory: Path, environment: Environment) -> None:
        super().__init__(directory, environment, OPTIONS)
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
        """Orders one sweep at the console, and times it from the order to its last request.

        OpenSM reports neither the end of a sweep nor its size, so both come from its count of writes.
        The time leaves out the replies to the last window of requests.
        """
        assert self.daemon
        pid = self.daemon.pid
        writes, cpu = usage.worker_writes(pid), usage.worker_cpu(pid)
        start = time.monotonic()
        self._console.write_text("perfmgr sweep\n")
        self.daemon.wait_for("perfmgr's first request", lambda: usage.worker_writes(pid) > writes)
        end = self._await_quiet(pid)
        return Cost(end - start, usage.worker_cpu(pid) - cpu, usage.worker_writes(pid) - writes)

    @staticmethod
    def _await_quiet(pid: int) -> float:
        """Returns when the last write was seen."""
        writes, last = usage.worker_writes(pid), time.monotonic()
        while True:
            time.sleep(POLL_SECONDS)
            if (latest := usage.worker_writes(pid)) != writes:
                writes, last = latest, time.monotonic()
            elif time.monotonic() - last > QUIET_SECONDS:
                return last
