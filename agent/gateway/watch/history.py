"""Picks stored readings by time and sensor, each once."""

import json
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...service.database import is_damage
from ...service.errors import UserError
from ..reading import iso_time
from ..store import FILE_NAME, stored_bodies

END_OF_TIME_MS = 253_402_300_799_000
_IDS_A_WORD = 4096


@dataclass(frozen=True)
class Selection:
    since_ms: int = 0
    #: The first time that is left out.
    until_ms: int = END_OF_TIME_MS
    #: All, if empty.
    sensors: Sequence[str] = ()


def stored_readings(
    folder: Path, selection: Selection, *, undelivered: bool
) -> Generator[tuple[dict[str, Any], bytes], None, None]:
    """Each reading and its JSON. One that was delivered twice, or just now, is on the disk twice."""
    since, until = iso_time(selection.since_ms), iso_time(selection.until_ms)
    sensors = {name.casefold() for name in selection.sensors}
    seen: dict[tuple[str, int], int] = defaultdict(int)  # a bit for each id
    try:
        for body in stored_bodies(folder, selection.since_ms, selection.until_ms, undelivered=undelivered):
            reading = json.loads(body)
            if not since <= reading["time"] < until or (sensors and reading["sensor"].casefold() not in sensors):
                continue
            start, _, number = reading["id"].rpartition("-")
            word, bit = divmod(int(number), _IDS_A_WORD)
            if not seen[start, word] >> bit & 1:
                seen[start, word] |= 1 << bit
                yield reading, body
    except (sqlite3.Error, zlib.error, ValueError) as error:
        damaged = is_damage(error) or not isinstance(error, sqlite3.Error)
        advice = "The file is damaged; keep a copy." if damaged else "Run this with sudo, and see `modegate doctor`."
        raise UserError(f"{folder / FILE_NAME}: {error}. {advice}") from None
