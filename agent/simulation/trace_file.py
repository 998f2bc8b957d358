"""Traces and schedules as CSV files."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ..scheduling.trace import Trace
from ..service.errors import InputError
from ..service.text import printable, quoted, spreadsheet_text
from .columns import MAX_PACKETS, NO_COUNTER, Columns, Floats, Integers

COLUMNS = ("time_s", "node", "mode", "airtime_ms", "rssi_dbm", "priority", "seq")
MAX_LINES = MAX_PACKETS + 100
MAX_DAYS = 31
MAX_NAMES = {"node": 100_000, "mode": 64}
MAX_LINE_CHARACTERS = 4096
_TOO_LONG = f"the file has more than {MAX_PACKETS:,} rows", "Split it by time."
_HEADER_WITHIN_LINES = 50
#: Few enough rows to stay in the processor's cache, and for the garbage collector to stay cheap.
_ROWS_AT_ONCE = 500
#: A comma that cannot be parting thousands.
_SURE_DECIMAL_COMMA = re.compile(r"(?:\b0|\d{4}),|,(?!\d{3}\b)")


class _Range(NamedTuple):
    low: float
    high: float
    advice: str
    may_be_empty: bool = False


_NUMBERS = {
    "time_s": _Range(0, MAX_DAYS * 86400, f"Write seconds since the start of the trace, up to {MAX_DAYS} days."),
    "airtime_ms": _Range(0, 60_000, "Write milliseconds, from 0 to 60000."),
    "rssi_dbm": _Range(-200, 200, "Write dBm, from -200 to 200, or leave it empty.", may_be_empty=True),
    "priority": _Range(1e-6, 1e6, "Write a number above 0 and up to a million, such as 1."),
    "seq": _Range(0, 2**53, "Write the sender's counter as a whole number, or leave it empty.", may_be_empty=True),
}


def read_trace(path: Path) -> Trace:
    """Raises `InputError` with file, line, cause and the way out."""
    with path.open("rb") as raw:
        if path.is_file():  # counting is far quicker than parsing, but a pipe can be read only once
            _check_length(path)
        text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="replace", newline="")
        return _Reader(path, iter(partial(text.readline, MAX_LINE_CHARACTERS + 1), "")).read()


def _check_length(path: Path) -> None:
    feeds = returns = 0
    with path.open("rb") as raw:
        while chunk := raw.read(1 << 18):
            codes = np.frombuffer(chunk, np.uint8)
            ends = int(np.count_nonzero(codes == ord("\n"))), int(np.count_nonzero(codes == ord("\r")))
            if not any(ends):
                return  # the reader refuses so long a line
            feeds, returns = feeds + ends[0], returns + ends[1]
            if max(feeds, returns) > MAX_LINES:
                raise _error(path, MAX_LINES + 1, *_TOO_LONG)


def _error(path: Path, line: int, cause: str, advice: str) -> InputError:
    return InputError(f"{printable(str(path))}:{max(line, 1)}: {cause}. {advice}")


def write_trace(path: Path, trace: Trace) -> None:
    text = cache(spreadsheet_text)
    rows = (
        (start, text(sender), text(mode), f"{airtime_s * 1000:.10g}", _short(rssi_dbm), _short(priority), counter)
        for start, sender, mode, airtime_s, rssi_dbm, priority, counter in trace.packets
    )
    write_csv(path, COLUMNS, rows)


def _short(number: float | None) -> str:
    return "" if number is None else f"{number:.10g}"


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


class _Reader:
    def __init__(self, path: Path, lines: Iterator[str]) -> None:
        self._path = path
        self._lines = self._checked(lines)
        self._line = 0
        self._indices: dict[str, dict[str, int]] = {column: {} for column in MAX_NAMES}
        #: The first line and number with each decimal mark.
        self._marks: dict[str, tuple[int, str]] = {}
        self._comma_is_decimal = False

    def read(self) -> Trace:
        delimiter, header = self._header()
        self._comma_is_decimal = delimiter == ";"
        rows = self._rows(delimiter, header)
        numbers: dict[str, list[Floats]] = {column: [] for column in _NUMBERS}
        names: dict[str, list[Integers]] = {column: [] for column in MAX_NAMES}
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            lines, cells = zip(*batch, strict=True)
            columns = dict(zip(header, zip(*cells, strict=False), strict=False))
            for column, parts in numbers.items():
                parts.append(self._numbers(column, columns.get(column) or [""] * len(lines), lines))
            for column, indices in names.items():
                indices.append(self._names(column, columns[column], lines))
        if not names["node"]:
            raise self._error(self._line, "there are no packets", "Add a row for each packet below the header.")
        if "," in self._marks and not self._comma_is_decimal:
            line, number = self._marks[","]
            cause = f"the comma in {quoted(number)} could mark decimals or thousands"
            raise self._error(line, cause, "Write numbers with a decimal point and no separator of thousands.")

        senders, sender = _alphabetical(self._indices["node"], names.pop("node"))
        modes, mode = _alphabetical(self._indices["mode"], names.pop("mode"))
        start, airtime_ms, rssi_dbm, priority, seq = (np.concatenate(numbers.pop(column)) for column in _NUMBERS)
        counter = np.nan_to_num(seq, nan=NO_COUNTER).astype(np.int64)
        table = Columns(start, sender, mode, airtime_ms / 1000, rssi_dbm, priority, counter)
        return table.to_trace(np.lexsort((sender, start)), senders, modes)

    def _error(self, line: int, cause: str, advice: str) -> InputError:
        return _error(self._path, line, cause, advice)

    def _checked(self, lines: Iterator[str]) -> Iterator[str]:
        for self._line, text in enumerate(lines, 1):
            if "\ufffd" in text or "\0" in text:
                raise self._error(self._line, "this is not UTF-8 or UTF-16 text", 'Save the file as "CSV UTF-8".')
            if len(text) > MAX_LINE_CHARACTERS:
                cause = f"the line is longer than {MAX_LINE_CHARACTERS} characters"
                raise self._error(self._line, cause, "Put each packet on a line of its own.")
            if self._line > MAX_LINES:
                raise self._error(self._line, *_TOO_LONG)
            yield text

    def _header(self) -> tuple[str, list[str]]:
        best: tuple[int, int, str, list[str]] = (0, 1, ",", [])
        for text in islice(self._lines, _HEADER_WITHIN_LINES):
            for delimiter in ",;\t|":
                cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
                header = ["_".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in cells]
                if (known := len(set(header) & set(COLUMNS))) > best[0]:
                    best = known, self._line, delimiter, header
            if best[0] >= 3:
                break
        _, line, delimiter, header = best
        advice = f"The header is {','.join(COLUMNS)}, in any order."
        if not header:
            raise self._error(1, "there is no header", advice)
        # Beside a column of another name, an absent one is more likely misspelt than left out.
        strict = bool(set(header) - {*COLUMNS, ""})
        for column in COLUMNS:
            if header.count(column) > 1:
                raise self._error(line, f"the header has {column} twice", "Remove or rename one of them.")
            if column not in header and (strict or column not in ("rssi_dbm", "seq")):
                raise self._error(line, f"the header has no {column}", advice)
        while not header[-1]:
            header.pop()
        return delimiter, header

    def _rows(self, delimiter: str, header: list[str]) -> Iterator[tuple[int, list[str]]]:
        width, time = len(header), header.index("time_s")
        try:
            for cells in csv.reader(self._lines, delimiter=delimiter, skipinitialspace=True):
                if len(cells) != width or not cells[time].strip():
                    if not "".join(cells).strip():
                        continue
                    if "".join(cells[width:]).strip():
                        advice = f"Put quotes around any value that has {delimiter!r} in it, or use decimal points."
                        raise self._error(self._line, f"{len(cells)} values under {width} headings", advice)
                    cells += [""] * (width - len(cells))
                yield self._line, cells
        except csv.Error:
            raise self._error(self._line, "a quotation mark above is never closed", "Close or remove it.") from None

    def _numbers(self, column: str, cells: Sequence[str], lines: Sequence[int]) -> Floats:
        allowed, joined = _NUMBERS[column], " ".join(cells)
        self._note_marks(joined, cells, lines)
        try:
            values = np.array([float(cell or "nan") for cell in cells])
        except ValueError:
            values = np.array([_number(cell) for cell in cells])
        good = (values >= allowed.low) & (values <= allowed.high)
        if column == "seq":
            good &= values == np.floor(values)
        for row in np.flatnonzero(~good).tolist():
            cell = cells[row].strip()
            if cell or not allowed.may_be_empty:
                cause = f"{column} cannot be {quoted(cell)}" if cell else f"{column} is empty"
                raise self._error(lines[row], cause, allowed.advice)
        return values

    def _note_marks(self, joined: str, cells: Sequence[str], lines: Sequence[int]) -> None:
        for mark in ".,":
            if mark in joined and mark not in self._marks:
                self._marks[mark] = next(pair for pair in zip(lines, cells, strict=True) if mark in pair[1])
        if len(self._marks) > 1:
            (first_line, first), (line, number) = sorted(self._marks.values())
            cause = f"numbers have both points and commas: {quoted(number)} here, {quoted(first)} on line {first_line}"
            raise self._error(line, cause, "Use one decimal mark throughout, and no separator of thousands.")
        if "," in joined and not self._comma_is_decimal:
            self._comma_is_decimal = bool(_SURE_DECIMAL_COMMA.search(joined))

    def _names(self, column: str, cells: Sequence[str], lines: Sequence[int]) -> Integers:
        known = self._indices[column]
        indices = [known.setdefault(cell.strip(), len(known)) for cell in cells]
        if "" in known:
            raise self._error(lines[indices.index(known[""])], f"{column} is empty", f"Name the {column}.")
        if len(known) > (most := MAX_NAMES[column]):
            cause = f"there are more than {most:,} different {column}s"
            raise self._error(lines[indices.index(most)], cause, "Check the order of the columns, or split the trace.")
        return np.array(indices)


def _alphabetical(known: dict[str, int], parts: list[Integers]) -> tuple[list[str], Integers]:
    """Number the names afresh, so that the order of the rows changes nothing.

    Spellings that differ only in letter case, Unicode form or a final full stop are one name, spelt the commonest way.
    """
    indices = np.concatenate(parts)
    uses = np.bincount(indices)
    plain = {name: normalize("NFKC", name).casefold().removesuffix(".") for name in known}
    usual = {plain[name]: name for name in sorted(known, key=lambda name: (uses[known[name]], name))}
    numbers = {name: number for number, name in enumerate(sorted(usual.values()))}
    return list(numbers), np.array([numbers[usual[plain[name]]] for name in known])[indices]


def _number(cell: str) -> float:
    try:
        return float(normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan
