"""Polling with a deadline, in place of fixed sleeps."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")
DEADLINE = 30.0


def wait_for(what: str, probe: Callable[[], Optional[T]], timeout: float = DEADLINE) -> T:
    """Calls probe until it gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while True:
        result = probe()
        if result:
            return result
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {timeout:g} s waiting for {what}")
        time.sleep(pause)
        pause = min(2 * pause, 0.025)
