"""What the history costs, and how soon a past image can be read."""

import time
from collections.abc import Iterator
from statistics import median

from qa.bench import usage
from qa.bench.memory import RING_IMAGES
from qa.bench.subject import Subject, running_agent
from qa.bench.sweep import roomy_interval
from qa.bench.table import Row
from qa.bench.testbed import Testbed

MORE_IMAGES = 50


def _time_to_read(subject: Subject, when: str) -> float:
    """Whole runs of pmstore and pminfo. The list needs the summary of every port."""
    metric = "frozen.past.focus.utilhigh.port"
    start = time.monotonic()
    subject.agent.store("freeze", f"past {when}")
    while subject.value_counts(f"fabric.{metric}")[f"fabric.{metric}"] <= 0:
        if time.monotonic() - start > 60:
            raise RuntimeError(f"{when} did not become readable")
    seconds = time.monotonic() - start
    subject.agent.store("release", "past")
    return seconds


def _progress(subject: Subject) -> tuple[float, ...]:
    found = subject.agent.fetch("history.written", "history.bytes")
    return (float(found["history.written"][""]), float(found["history.bytes"][""]),
            usage.worker_cpu(subject.pid) - usage.worker_cpu(subject.pid, "sweep"),
            usage.resident_bytes(subject.pid))


def measure(testbed: Testbed) -> Iterator[Row]:
    """Growth is taken once the ring is full, so that only the history grows. Sweeps go on meanwhile."""
    ports = len(testbed.ports)
    with running_agent(testbed, roomy_interval(testbed)) as subject:
        first = subject.wait_for_sweep(RING_IMAGES + 5)
        before = _progress(subject)
        subject.wait_for_sweep(first + MORE_IMAGES)
        images, disk, cpu, memory = (late - early for early, late in zip(before, _progress(subject)))
        numbers = range(3, 3 + testbed.repeats)
        image = median(_time_to_read(subject, hex(number)) for number in numbers)
        interval = median(_time_to_read(subject, f"{number:#x}..{number + 15:#x}") for number in numbers)
    yield Row("disk per port per image", "B", disk / images / ports, max_value=40)
    yield Row("CPU to store an image", "s", cpu / images)
    yield Row("memory growth per port per stored image", "B", memory / images / ports, max_value=1)
    yield Row("freeze and read a past image", "s", image, max_value=1)
    yield Row("freeze and read a past interval", "s", interval, max_value=1)
