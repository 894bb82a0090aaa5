"""pmdafabric under a private pmcd, seen through pminfo. Metric names here leave out `fabric.`."""

from typing import ContextManager, Optional, Sequence

from qa.rig import paths, pminfo
from qa.rig.pcp import PcpTree
from qa.rig.pminfo import Sample, Value
from qa.rig.process import Argument, Environment, User, end_process, paused, run, start_time
from qa.rig.wait import DEADLINE, wait_for

DOMAIN = 450


class Refused(Exception):
    """A store that failed. `error` is PCP's fixed text for the code, and `reason` the caller's last_error."""

    def __init__(self, error: str, reason: str) -> None:
        super().__init__(f"{error}: {reason}")
        self.error = error
        self.reason = reason


class Agent:
    """The environment decides which fabric the agent sees: pass a simulator's.

    A wrapper is a command that ends by becoming the agent, such as `strace -D`.
    """

    def __init__(self, pcp: PcpTree, environment: Environment, arguments: Sequence[Argument] = (),
                 wrapper: Sequence[Argument] = ()) -> None:
        self.pcp = pcp
        self.log = pcp.logs / "fabric.log"
        self.pid = 0
        self._started: Optional[str] = None
        pcp.add_agent("fabric", DOMAIN, [*wrapper, paths.AGENT, "-d", DOMAIN, "-l", self.log, *arguments],
                      environment, paths.SOURCE / "root")

    def start(self) -> None:
        """Returns once the agent answers, which may be before its first sweep."""
        self.pcp.start_pmcd()
        assert self.pcp.pmcd
        self.value("ok")
        self.pid = int(self.pcp.run("ps", "-o", "pid=", "--ppid", self.pcp.pmcd.pid))
        self._started = start_time(self.pid)

    def stop(self) -> None:
        self.pcp.stop_pmcd()
        end_process(self.pid, self._started)

    def restart(self) -> None:
        self.stop()
        self.start()

    def running(self) -> bool:
        """False once the process has ended, even if pmcd has started another."""
        return self._started is not None and start_time(self.pid) == self._started

    def paused(self) -> ContextManager[None]:
        """Makes a slow change to the fabric look instant. Fetch nothing meanwhile: pmcd would give up."""
        return paused(self.pid)

    def store(self, control: str, value: str, user: Optional[User] = None, host: str = "local:") -> None:
        done = run(["pmstore", "-h", host, f"fabric.control.{control}", value], self.pcp.environment,
                   self.pcp.directory, check=False, user=user)
        if done.returncode != 0:
            _, refused, error = done.stdout.rpartition("pmStore: ")
            if not refused:
                raise RuntimeError(f"pmstore stored nothing: {done.stdout}{done.stderr}")
            raise Refused(error.strip(), self.last_error(user))

    def last_error(self, user: Optional[User] = None) -> str:
        return str(self.samples("control.last_error", user=user)["control.last_error"][0].value)

    def sweep(self, times: int = 1) -> None:
        """Orders sweeps, one after the other. With a long interval these are the only ones."""
        for _ in range(times):
            count = self.sweep_count()
            self.store("sweep", "now")
            self.wait_for_sweep(count + 1)

    def samples(self, *metrics: str, user: Optional[User] = None) -> dict[str, list[Sample]]:
        """One fetch of the named metrics or subtrees."""
        output = self.pcp.run("pminfo", "-f", *(f"fabric.{metric}" for metric in metrics), user=user)
        return {name.removeprefix("fabric."): found for name, found in pminfo.parse(output).items()}

    def fetch(self, *metrics: str) -> dict[str, dict[str, Value]]:
        """One fetch, as values by metric and then by `GUID:PORT` (or "", where there are no instances)."""
        return {name: {sample.key: sample.value for sample in found}
                for name, found in self.samples(*metrics).items()}

    def values(self, metric: str) -> dict[str, Value]:
        return self.fetch(metric)[metric]

    def value(self, metric: str, port: str = "") -> Optional[Value]:
        return self.values(metric).get(port)

    def instances(self) -> dict[str, Sample]:
        """Each port's instance id and full name."""
        return {sample.key: sample for sample in self.samples("port.status")["port.status"]}

    def sweep_count(self) -> int:
        return int(self.value("sweep.count") or 0)

    def wait_for_sweep(self, count: int, timeout: float = DEADLINE) -> None:
        wait_for(f"sweep {count}", lambda: self.sweep_count() >= count, timeout)

    def wait_sweeps(self, more: int = 1, timeout: float = DEADLINE) -> None:
        """Waits for that many more sweeps to finish. The first of them may already be under way."""
        self.wait_for_sweep(self.sweep_count() + more, timeout)

    def wait_for_value(self, metric: str, expected: Optional[Value], port: str = "") -> None:
        try:
            wait_for(metric, lambda: self.value(metric, port) == expected)
        except TimeoutError:
            found = self.value(metric, port)
            raise TimeoutError(f"{metric}[{port}] is {found!r}, not {expected!r}") from None
