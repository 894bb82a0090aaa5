"""Measures the agent beside its peers on simulated fabrics, and prints one Markdown table."""

import argparse
import signal
import sys
from collections.abc import Callable, Iterator

from qa.bench import fetch, history, listing, manager, memory, pa, start, steady, summary, sweep
from qa.bench.simulators import Fabric, fabrics
from qa.bench.table import Row, markdown
from qa.bench.testbed import Testbed, open_testbed

ON_EACH_FABRIC: dict[str, Callable[[Testbed], Iterator[Row]]] = {
    "start": start.measure,
    "sweep": sweep.measure,
    "summary": summary.measure,
    "memory": memory.measure,
    "history": history.measure,
    "pa": pa.measure,
    "pminfo": listing.measure,
    "fetch": fetch.measure,
}
ON_BARE_FABRICS: dict[str, Callable[[Fabric, int], Iterator[Row]]] = {
    "manager": manager.measure,
}
ON_THEIR_OWN: dict[str, Callable[[], Iterator[Row]]] = {
    "steady": steady.measure,
}
DEFAULT_FABRICS = ("modern-2600", "modern-19200", "modern-98000", "modern-selene-compute-hdr", "old-19200",
                   "ibsim-19200", "ibsim-selene-compute-hdr")


def _parse_arguments(names: list[str]) -> argparse.Namespace:
    rows = [*ON_EACH_FABRIC, *ON_BARE_FABRICS, *ON_THEIR_OWN]
    parser = argparse.ArgumentParser(prog="python3 -m qa.bench", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--fabrics", nargs="+", choices=names,
                        default=[name for name in DEFAULT_FABRICS if name in names])
    parser.add_argument("--repeats", type=int, default=3, help="samples behind each median (default 3)")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def _results(known: dict[str, Fabric], arguments: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    shared = [row for row in arguments.rows if row in ON_EACH_FABRIC]
    for name in arguments.fabrics if shared else []:
        print(f"{name}: bringing the subnet up", file=sys.stderr)
        with open_testbed(known[name], arguments.repeats) as testbed:
            for measurement in shared:
                print(f"{name}: {measurement}", file=sys.stderr)
                yield from [(name, row) for row in ON_EACH_FABRIC[measurement](testbed)]
    for measurement in (row for row in arguments.rows if row in ON_BARE_FABRICS):
        for name in arguments.fabrics:
            print(f"{name}: {measurement}", file=sys.stderr)
            yield from [(name, row) for row in ON_BARE_FABRICS[measurement](known[name], arguments.repeats)]
    for measurement in (row for row in arguments.rows if row in ON_THEIR_OWN):
        print(measurement, file=sys.stderr)
        yield from [(measurement, row) for row in ON_THEIR_OWN[measurement]()]


def main() -> None:
    """A missed target is a result, not an error. After an error, what was measured is still printed."""
    # Unwind as on Ctrl-C, so that the programs in the background are ended.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    known = fabrics()
    arguments = _parse_arguments(list(known))
    results = []
    try:
        for result in _results(known, arguments):
            results.append(result)
    finally:
        print(markdown(results))


if __name__ == "__main__":
    main()
