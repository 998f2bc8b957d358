"""Reads what each owner has earned, whether or not the aggregator runs."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ..service.errors import UserError
from .store import FILE_NAME, MIGRATIONS


class Entry(NamedTuple):
    owner: str
    gateway: str
    #: In UTC.
    day: str
    updates: int
    reward: float
    bonus: float


def entries(folder: Path, since: date = date.min, until: date = date.max) -> list[Entry]:
    """Both days are included."""
    path = folder / FILE_NAME
    if not path.exists():
        raise UserError(f"{folder} holds no ledger. Has the aggregator run with this `state_dir`?")
    # Without a log nothing has the file open, and a reader must not leave one that the aggregator cannot write.
    mode = "mode=ro" if path.with_name(f"{FILE_NAME}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > len(MIGRATIONS):
                raise UserError(f"{path}: a later release wrote it. Upgrade modegate.")
            days = since.isoformat(), until.isoformat()
            rows = database.execute("SELECT * FROM ledger WHERE day BETWEEN ? AND ? ORDER BY 1, 2, 3", days)
            return [Entry(*row) for row in rows]
    except sqlite3.Error as error:
        raise UserError(f"{path}: {error}. Run this as a user that may read it, or restore it from a backup.") from None
