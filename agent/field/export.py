"""Writes stored readings as CSV or JSON Lines."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from ..gateway.store import FILE_NAME
from ..gateway.watch.history import Selection, stored_readings
from ..service.control_client import NotRunningError, ask
from ..service.errors import UserError
from ..service.text import printable, quoted, spreadsheet_text, suggest

BEFORE_VALUES = ("time", "sensor")
AFTER_VALUES = (
    "other_values",
    "error",
    "rssi_dbm",
    "snr_db",
    "counter",
    "gateway",
    "radio",
    "mode",
    "id",
    "raw",
    "time_uncertain",
)
MAX_VALUE_COLUMNS = 250

Readings = Callable[[], Iterator[tuple[dict[str, Any], bytes]]]


def open_readings(state_dir: Path, selection: Selection) -> Readings:
    """Delivered or not, and whether or not the gateway runs."""
    with suppress(NotRunningError):
        list(ask(state_dir, "archive"))
    if not (state_dir / FILE_NAME).exists():
        raise UserError(f"{state_dir} holds no readings. If the gateway uses another YAML, name it with --config.")
    return partial(stored_readings, state_dir, selection, undelivered=True)


def unknown_sensors(state_dir: Path, wanted: Sequence[str]) -> list[str]:
    """What to say of each name that no stored reading has."""
    stored = stored_readings(state_dir, Selection(), undelivered=True)
    names = {reading["sensor"].casefold(): reading["sensor"] for reading, _ in stored}
    return [
        printable(f"No stored reading is from {quoted(name)}. {suggest(name, sorted(names.values()))}")
        for name in wanted
        if name.casefold() not in names
    ]


def write_json_lines(readings: Readings, file: TextIO) -> int:
    count = 0
    for _, body in readings():
        file.write(f"{body.decode()}\n")
        count += 1
    return count


def write_csv(readings: Readings, file: TextIO) -> int:
    """A row a reading and a column a value. The store is read twice, so that nothing is held in memory."""
    columns: dict[str, None] = {}
    for reading, _ in readings():
        for name in reading.get("values", ()):
            if len(columns) < MAX_VALUE_COLUMNS:
                columns[name] = None
    headings = [f"values.{name}" if name in BEFORE_VALUES + AFTER_VALUES else name for name in columns]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*BEFORE_VALUES, *map(_cell, headings), *AFTER_VALUES])
    count = 0
    for reading, _ in readings():
        values = reading.get("values", {})
        cells = [*map(reading.get, BEFORE_VALUES), *(values.pop(name, None) for name in columns)]
        if values:
            reading["other_values"] = json.dumps(values)
        writer.writerow(map(_cell, (*cells, *map(reading.get, AFTER_VALUES))))
        count += 1
    return count


def _cell(value: object) -> object:
    return spreadsheet_text(value) if isinstance(value, str) else value
