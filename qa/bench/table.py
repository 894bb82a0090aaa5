"""The results, and the Markdown table that shows them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One figure, lower being better, with a limit on it or on its ratio to the peer's."""

    work: str
    unit: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    max_ratio: float | None = None
    max_value: float | None = None


def _amount(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return f"{digits} {unit}".strip()


def _verdict(row: Row, ratio: float | None) -> tuple[str, str]:
    if row.max_value is not None:
        target, holds = f"≤ {_amount(row.max_value, row.unit)}", row.ours <= row.max_value
    elif row.max_ratio is not None:
        target, holds = f"ratio ≤ {row.max_ratio:.3g}", ratio is not None and ratio <= row.max_ratio
    else:
        return "", ""
    return target, "yes" if holds else "**no**"


def _cells(row: Row) -> list[str]:
    ratio = row.ours / row.peer if row.peer else None
    return [
        row.work,
        _amount(row.ours, row.unit),
        row.peer_name,
        "" if row.peer is None else _amount(row.peer, row.unit),
        "" if ratio is None else f"{ratio:#.3g}",
        *_verdict(row, ratio),
    ]


def markdown(results: Iterable[tuple[str, Row]]) -> str:
    """Lays out (fabric, row) pairs in columns that also line up in a terminal."""
    header = ["Fabric", "Work", "Ours", "Peer", "Peer's", "Ratio", "Target", "Holds"]
    body = [[fabric, *_cells(row)] for fabric, row in results]
    widths = [max(map(len, column)) for column in zip(header, *body)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
