"""Reads what `pminfo -f` prints."""

import re
from typing import NamedTuple, Union

Value = Union[int, float, str]

VALUE_LINE = re.compile(r' +(?:inst \[(\d+) or "(.*?)"\] )?value (.*)')


class Sample(NamedTuple):
    """One value. A metric without instances has id -1 and an empty name."""

    id: int
    name: str
    value: Value

    @property
    def key(self) -> str:
        """The part of the instance name that never changes: `GUID:PORT` for a port."""
        return self.name.partition(" ")[0]


def parse_value(text: str) -> Value:
    if text.startswith('"'):
        return text[1:-1]
    return int(text) if text.lstrip("-").isdigit() else float(text)


def parse(output: str) -> dict[str, list[Sample]]:
    """The samples of each metric. Having no values is fine; an error in place of them is not."""
    metrics: dict[str, list[Sample]] = {}
    for block in output.strip("\n").split("\n\n"):
        metric, *lines = block.split("\n")
        if not re.fullmatch(r"[\w.]+", metric):
            raise RuntimeError(f"pminfo: {metric}")
        metrics[metric] = []
        for line in lines:
            if match := VALUE_LINE.fullmatch(line):
                metrics[metric].append(Sample(int(match[1] or -1), match[2] or "", parse_value(match[3])))
            elif line != "No value(s) available!":
                raise RuntimeError(f"pminfo: {metric}: {line}")
    return metrics
