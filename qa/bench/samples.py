"""Repeats measurements in turn, so that a change in the machine's load falls on all of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Cost:
    """What one piece of work took. CPU is that of the program alone, not the simulator's."""

    seconds: float
    cpu: float
    requests: float


def median_cost(costs: Iterable[Cost]) -> Cost:
    seconds, cpu, requests = zip(*((cost.seconds, cost.cpu, cost.requests) for cost in costs))
    return Cost(median(seconds), median(cpu), median(requests))


def medians(repeats: int, *measurements: Callable[[], float]) -> list[float]:
    """Takes each measurement once per round, and returns the median of each."""
    rounds = [[measure() for measure in measurements] for _ in range(repeats)]
    return [median(samples) for samples in zip(*rounds)]
