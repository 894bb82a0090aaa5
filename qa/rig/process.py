"""Running commands, and background processes that are only ever signalled by their own id."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from typing import Callable, Iterator, Mapping, NamedTuple, Optional, Sequence, TypeVar, Union

from qa.rig.wait import DEADLINE, wait_for

T = TypeVar("T")
Argument = Union[str, int, Path]
Environment = Mapping[str, str]

# Nothing is inherited: a PCP_* or LD_PRELOAD setting of the caller's would reach outside the scratch tree.
BASE_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}


class User(NamedTuple):
    """Whom root runs a command as. The numbers need no account."""

    uid: int
    gid: int


def run(command: Sequence[Argument], environment: Environment, cwd: Path, check: bool = True,
        timeout: float = 2 * DEADLINE, user: Optional[User] = None) -> "subprocess.CompletedProcess[str]":
    """Runs a command to its end. Output is decoded byte for byte, so that tests see what was printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env={**BASE_ENVIRONMENT, **environment}, cwd=cwd, timeout=timeout,
                          stdin=subprocess.DEVNULL, capture_output=True, encoding="latin-1",
                          user=user.uid if user else None, group=user.gid if user else None,
                          extra_groups=[] if user else None)
    if check and done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n"
                           f"{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def start_time(pid: int) -> Optional[str]:
    """What tells a live process from a later one with the same id; None once it has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == "Z" else fields[19]


def end_process(pid: int, started: Optional[str]) -> None:
    """Asks a process to end, then insists, and returns once it has gone."""
    for request in (signal.SIGTERM, signal.SIGKILL):
        if started is None or start_time(pid) != started:
            return
        with contextlib.suppress(ProcessLookupError, TimeoutError):
            os.kill(pid, request)
            wait_for(f"process {pid} to end", lambda: start_time(pid) != started, timeout=10)


@contextlib.contextmanager
def paused(pid: int) -> Iterator[None]:
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def end_recorded(directory: Path) -> None:
    """Ends, newest first, every Daemon that an earlier program left running below directory."""
    records = [path.read_text().split() for path in directory.rglob("*.daemon")]
    for pid, started in sorted(records, key=lambda record: int(record[1]), reverse=True):
        end_process(int(pid), started)


class Daemon:
    """A background process that runs in directory, and writes NAME.out and NAME.err there."""

    def __init__(self, name: str, command: Sequence[Argument], environment: Environment, directory: Path,
                 stdin: int = subprocess.DEVNULL) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.name = name
        self.output = directory / f"{name}.out"
        self.errors = directory / f"{name}.err"
        with self.output.open("wb") as output, self.errors.open("wb") as errors:
            self._process = subprocess.Popen(
                [str(word) for word in command], env={**BASE_ENVIRONMENT, **environment}, cwd=directory,
                stdin=stdin, stdout=output, stderr=errors, start_new_session=True)
        self.pid = self._process.pid
        self._started = start_time(self.pid)
        (directory / f"{name}.daemon").write_text(f"{self.pid} {self._started or 0}\n")

    def running(self) -> bool:
        return self._process.poll() is None

    def wait_for(self, what: str, probe: Callable[[], Optional[T]], timeout: float = DEADLINE) -> T:
        """Polls like wait_for, but fails at once if the process ends."""
        def probe_while_running() -> Optional[T]:
            ended = not self.running()
            result = probe()
            if ended and not result:
                said = self.output.read_text("latin-1")[-1000:] + self.errors.read_text("latin-1")[-1000:]
                raise RuntimeError(f"{self.name} ended before {what}:\n{said}")
            return result

        return wait_for(what, probe_while_running, timeout)

    def stop(self) -> None:
        end_process(self.pid, self._started)
        self._process.wait()
