"""What a running process has used so far, as Linux accounts for it."""

import os
import time
from pathlib import Path

from qa.rig.process import start_time


def _field(path: Path, name: str) -> int:
    fields = dict(line.split(":", 1) for line in path.read_text().splitlines())
    return int(fields[name].split()[0])


def _workers(pid: int) -> list[Path]:
    return [task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]


def worker_cpu(pid: int, name: str = "") -> float:
    """CPU seconds of every thread but the main one, or only of those with that name.

    The main threads of the agent and of OpenSM only answer the benchmark's own questions.
    """
    tasks = [task for task in _workers(pid) if name in ("", (task / "comm").read_text().strip())]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def worker_writes(pid: int) -> int:
    """Calls of write(2) by every thread but the main one; libibumad makes one per request."""
    return sum(_field(task / "io", "syscw") for task in _workers(pid))


def resident_bytes(pid: int) -> int:
    return _field(Path(f"/proc/{pid}/status"), "VmRSS") * 1024


def age(pid: int) -> float:
    """Seconds since the process was created, which Linux rounds down to a clock tick."""
    ticks = start_time(pid)
    if ticks is None:
        raise ProcessLookupError(f"process {pid} has ended")
    return time.clock_gettime(time.CLOCK_BOOTTIME) - int(ticks) / os.sysconf("SC_CLK_TCK")
