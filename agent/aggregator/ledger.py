"""What each owner has earned. A row is one gateway's day, so the file grows with days and not with rounds."""

import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..service.errors import UserError

if TYPE_CHECKING:
    from ..federation.economy.accounts import Credit

FILE_NAME = "fleet.sqlite"
SCHEMA = """
    CREATE TABLE ledger (
        owner TEXT NOT NULL, gateway TEXT NOT NULL, day TEXT NOT NULL,
        updates INTEGER NOT NULL, reward REAL NOT NULL, bonus REAL NOT NULL, PRIMARY KEY (owner, gateway, day)
    ) WITHOUT ROWID
"""


class Entry(NamedTuple):
    owner: str
    gateway: str
    #: In UTC.
    day: str
    updates: int
    reward: float
    bonus: float


def credit(database: sqlite3.Connection, credits: Iterable["Credit"]) -> None:
    """Call this in the transaction that stores the state in which they are no longer owed, so they count once."""
    day = time.strftime("%Y-%m-%d", time.gmtime())
    database.executemany(
        "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "updates = updates + excluded.updates, reward = reward + excluded.reward, bonus = bonus + excluded.bonus",
        [(it.owner, it.gateway, day, it.reward > 0, it.reward, it.bonus) for it in credits],
    )


def entries(folder: Path, since: str = "", until: str = "9999") -> list[Entry]:
    """Whether or not the aggregator runs. Both days are included."""
    path = folder / FILE_NAME
    if not path.exists():
        raise UserError(f"{folder} holds no ledger. Has the aggregator run with this `state_dir`?")
    # Without a log nothing has the file open, and a reader must not leave one that the aggregator cannot write.
    mode = "mode=ro" if path.with_name(f"{FILE_NAME}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            rows = database.execute("SELECT * FROM ledger WHERE day BETWEEN ? AND ? ORDER BY 1, 2, 3", (since, until))
            return [Entry(*row) for row in rows]
    except sqlite3.Error as error:
        raise UserError(f"{path}: {error}. Run this as a user that may read it, or restore it from a backup.") from None
