"""How values, ages and tables are written in a terminal."""

from collections.abc import Sequence
from unicodedata import east_asian_width

from ..service.text import printable

#: A longer cell pushes its own row along, not the whole column.
WIDEST_COLUMN = 32


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [min(max(map(_width, column)), WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    return [
        "  ".join([cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]).rstrip()
        for row in cells
    ]


def measure(name: str, value: object, unit: str | None) -> str:
    if value is None:
        return f"{name}=n/a"
    return f"{name}={shown(value)}{' ' + unit if unit else ''}"


def shown(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def duration(seconds: float) -> str:
    size, unit = next((it for it in ((86_400, "d"), (3600, "h"), (60, "min")) if seconds >= 2 * it[0]), (1, "s"))
    return f"{int(seconds // size)} {unit}"


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(2 if east_asian_width(char) in "WF" else 1 for char in text)
