"""Measures the agent beside its peers on simulated fabrics, and prints one Markdown table."""

import argparse
import signal
import sys
from collections.abc import Callable, Iterator

from qa.bench import fetch, listing, memory, start, summary, sweep
from qa.bench.simulators import SIMULATORS, Fabric
from qa.bench.table import Row, markdown
from qa.bench.testbed import Testbed, open_testbed
from qa.rig.paths import real_fabrics
from qa.rig.topology import fat_tree

MEASUREMENTS: dict[str, Callable[[Testbed], Iterator[Row]]] = {
    "start": start.measure,
    "sweep": sweep.measure,
    "summary": summary.measure,
    "memory": memory.measure,
    "pminfo": listing.measure,
    "fetch": fetch.measure,
}
DEFAULT_FABRICS = ("tree-2000", "tree-19200", "selene-compute-hdr")


def _fabrics() -> dict[str, Fabric]:
    """Generated trees, named by their linked ports, and the files in $FABRICS."""
    return {
        "tree-2000": fat_tree(leaves=25, spines=20, hosts_per_leaf=20),
        "tree-19200": fat_tree(leaves=16, spines=20, hosts_per_leaf=20, pods=10, cores_per_spine=16),
        **{path.stem: path for path in real_fabrics()},
    }


def _parse_arguments(fabrics: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m qa.bench", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--fabrics", nargs="+", choices=fabrics,
                        default=[name for name in DEFAULT_FABRICS if name in fabrics])
    parser.add_argument("--simulator", choices=SIMULATORS, default="ibsim")
    parser.add_argument("--repeats", type=int, default=3, help="samples behind each median (default 3)")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def _results(fabrics: dict[str, Fabric], arguments: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    for name in arguments.fabrics:
        print(f"{name}: bringing the subnet up", file=sys.stderr)
        with open_testbed(SIMULATORS[arguments.simulator], fabrics[name], arguments.repeats) as testbed:
            for measurement in arguments.rows:
                print(f"{name}: {measurement}", file=sys.stderr)
                yield from [(name, row) for row in MEASUREMENTS[measurement](testbed)]


def main() -> None:
    """A missed target is a result, not an error. After an error, what was measured is still printed."""
    # Unwind as on Ctrl-C, so that the programs in the background are ended.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    fabrics = _fabrics()
    arguments = _parse_arguments(list(fabrics))
    results = []
    try:
        for result in _results(fabrics, arguments):
            results.append(result)
    finally:
        print(markdown(results))


if __name__ == "__main__":
    main()
