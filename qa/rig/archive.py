"""An archive that pmlogger is writing, read back with pmdumplog."""

import re
from pathlib import Path
from typing import Sequence

from qa.rig.pcp import PcpTree
from qa.rig.pminfo import Value, parse_value


class Archive:
    """Logs metrics twenty times a second, from now until close(). Names are given in full."""

    def __init__(self, pcp: PcpTree, path: Path, metrics: Sequence[str]) -> None:
        self.path = path
        self._pcp = pcp
        self._logger = pcp.start_logger(metrics, "50 msec", path)

    def series(self, metric: str, instance: str) -> list[Value]:
        """Every logged value of the instance whose name has that first word."""
        dump = self._pcp.run("pmdumplog", self.path, metric)
        line = rf'inst \[\d+ or "{re.escape(instance)}(?: [^"]*)?"\] value (.*)$'
        return [parse_value(text) for text in re.findall(line, dump, re.MULTILINE)]

    def wait_for_value(self, metric: str, instance: str, expected: Value) -> None:
        """Waits until that is the last value logged."""
        def logged() -> bool:
            try:
                return self.series(metric, instance)[-1:] == [expected]
            except RuntimeError:  # not begun yet, or caught halfway through a sample
                return False

        self._logger.wait_for(f"{metric}[{instance}] to be logged as {expected!r}", logged)

    def metadata(self) -> bytes:
        """Descriptors, instance domains, labels and help, as written so far."""
        return self.path.with_suffix(".meta").read_bytes()

    def close(self) -> None:
        self._logger.stop()
        self._pcp.run("pmlogcheck", self.path)
