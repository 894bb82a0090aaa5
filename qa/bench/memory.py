"""Memory that the ring of images takes."""

from collections.abc import Iterator

from qa.bench import usage
from qa.bench.subject import running_agent
from qa.bench.table import Row
from qa.bench.testbed import Testbed

RING_IMAGES = 30


def measure(testbed: Testbed) -> Iterator[Row]:
    """Growth of the resident set from the second image until the ring is full, and its size then.

    Growth misses what an image takes from memory that discovery freed; the second row misses nothing.
    Its target is 1 GiB for 100,000 ports, shared out. On ibsim the only traffic is the sweep's own.
    """
    ports = len(testbed.ports)
    with running_agent(testbed, interval=0.1) as subject:
        first = subject.wait_for_sweep(2)
        before = usage.resident_bytes(subject.pid)
        if first > RING_IMAGES // 2:
            raise RuntimeError(f"the ring already held {first} images when first seen")
        subject.wait_for_sweep(RING_IMAGES)
        after = usage.resident_bytes(subject.pid)
    per_image = (after - before) / (RING_IMAGES - first)
    yield Row("memory per port per image", "B", per_image / ports, max_value=100)
    yield Row("all memory per port, ring full", "B", after / ports, max_value=2**30 / 100_000)
