"""The outbox and the history on disk. Every call blocks, and all are made from one thread."""

import logging
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..service.database import is_damage, open_database
from .reading import Reading, restamped
from .settings import StorageSettings

log = logging.getLogger(__name__)

FILE_NAME = "readings.db"
MIGRATIONS = (
    """
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY, sensor TEXT NOT NULL, time_ms INTEGER NOT NULL, priority REAL NOT NULL,
        body BLOB NOT NULL
    );
    CREATE INDEX outbox_by_priority ON outbox (priority, id);
    -- A row is many delivered readings: JSON lines, compressed with zlib.
    CREATE TABLE history (
        id INTEGER PRIMARY KEY, first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL, readings INTEGER NOT NULL,
        lines BLOB NOT NULL
    )
    """,
)
_DAY_MS = 86_400_000
_RESTAMP_BATCH = 5_000


class StoreError(Exception):
    """The disk or the file failed. The next call tries afresh."""


@dataclass
class Tally:
    waiting: int = 0
    shed: int = 0
    damaged_files: int = 0


class Store:
    """Readings are known by a key that counts up from 1 at each start. Those of earlier runs have keys below 1."""

    def __init__(self, folder: Path, settings: StorageSettings) -> None:
        self.path = folder / FILE_NAME
        self.settings = settings
        self.tally = Tally()
        self._database: sqlite3.Connection | None = None
        self._id_of_key_zero: int | None = None

    def write(self, added: Mapping[int, Reading], delivered: Sequence[int]) -> None:
        with self._transaction() as (database, zero):
            rows = ((zero + key, it.sensor, it.time_ms, it.priority, it.body) for key, it in added.items())
            waiting = self.tally.waiting
            waiting += database.executemany("INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?, ?)", rows).rowcount
            waiting -= database.executemany(
                "DELETE FROM outbox WHERE id = ?", ((zero + k,) for k in delivered)
            ).rowcount
            excess = max(0, waiting - self.settings.outbox_readings)
            if excess:
                lowest = "SELECT id FROM outbox ORDER BY priority, id LIMIT ?"
                database.execute(f"DELETE FROM outbox WHERE id IN ({lowest})", (excess,))
        self.tally.waiting = waiting - excess
        self.tally.shed += excess

    def oldest(self, after_key: int | None, count: int) -> dict[int, Reading]:
        with self._transaction() as (database, zero):
            rows = database.execute(
                "SELECT id, sensor, time_ms, priority, body FROM outbox WHERE id > ? ORDER BY id LIMIT ?",
                (0 if after_key is None else zero + after_key, count),
            )
            return {row[0] - zero: Reading(*row[1:]) for row in rows}

    def restamp(self, shift_ms: int, uncertain: bool) -> None:
        """Correct the times of this run's readings."""
        after_key = 0
        while batch := self.oldest(after_key, _RESTAMP_BATCH):
            after_key = max(batch)
            corrected = {key: restamped(reading, shift_ms, uncertain) for key, reading in batch.items()}
            with self._transaction() as (database, zero):
                rows = ((reading.time_ms, reading.body, zero + key) for key, reading in corrected.items())
                database.executemany("UPDATE outbox SET time_ms = ?, body = ? WHERE id = ?", rows)

    def archive(self, readings: Sequence[Reading], trust_times: bool) -> None:
        """Add to the history, and trim it to its size and age. A clock in doubt must not age it out."""
        times = [reading.time_ms for reading in readings]
        lines = zlib.compress(b"\n".join(reading.body for reading in readings), 3)
        with self._transaction() as (database, _):
            row = (min(times), max(times), len(readings), lines)
            database.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?)", row)
            oldest_kept_ms = max(times) - self.settings.history_days * _DAY_MS if trust_times else 0
            database.execute(
                """DELETE FROM history WHERE last_ms < ? OR id IN (
                    SELECT id FROM (SELECT id, SUM(LENGTH(lines)) OVER (ORDER BY id DESC) AS bytes FROM history)
                    WHERE bytes > ?)""",
                (oldest_kept_ms, self.settings.history_mib * 2**20),
            )

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    @contextmanager
    def _transaction(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        try:
            database = self._database or self._open()
            assert self._id_of_key_zero is not None
            with database:
                yield database, self._id_of_key_zero
        except (sqlite3.Error, OSError) as error:
            self.close()
            if is_damage(error):
                self._set_aside()
            raise StoreError(f"{self.path}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._database = open_database(self.path, MIGRATIONS)
        self.tally.waiting, last_id = self._database.execute("SELECT COUNT(*), MAX(id) FROM outbox").fetchone()
        if self._id_of_key_zero is None:
            self._id_of_key_zero = last_id or 0
        return self._database

    def _set_aside(self) -> None:
        """Keep the latest damaged file for a person to salvage, and start a new one."""
        aside = self.path.with_name(f"damaged-{FILE_NAME}")
        try:
            for suffix in ("-wal", "-shm", ""):
                Path(f"{aside}{suffix}").unlink(missing_ok=True)
                if (part := Path(f"{self.path}{suffix}")).exists():
                    part.replace(f"{aside}{suffix}")
        except OSError as error:
            log.error("%s is damaged and cannot be moved aside: %s", self.path, error.strerror)
            return
        self.tally.damaged_files += 1
        self.tally.waiting = 0
        log.error("%s is damaged: moved to %s, with any readings that it still held", self.path, aside)


def stored_bodies(folder: Path, since_ms: int, until_ms: int, *, undelivered: bool) -> Iterator[bytes]:
    """The history, and optionally the outbox, read beside a running daemon. Batches may reach past the range."""
    with closing(sqlite3.connect(f"{(folder / FILE_NAME).absolute().as_uri()}?mode=ro", uri=True)) as database:
        span = (since_ms, until_ms)
        database.execute("BEGIN")
        for (lines,) in database.execute("SELECT lines FROM history WHERE last_ms >= ? AND first_ms <= ?", span):
            yield from zlib.decompress(lines).split(b"\n")
        if undelivered:
            for (body,) in database.execute("SELECT body FROM outbox WHERE time_ms BETWEEN ? AND ?", span):
                yield body
