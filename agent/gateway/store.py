"""The outbox and the history on disk. Every call blocks, and all are made from one thread."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..service.database import DamageError, Row, is_damage, open_database, salvage, set_aside
from .reading import Reading, restamped
from .settings import StorageSettings

log = logging.getLogger(__name__)

FILE_NAME = "readings.db"
MIGRATIONS = (
    """
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY, sensor BLOB NOT NULL, time_ms INTEGER NOT NULL, priority REAL NOT NULL,
        body BLOB NOT NULL, crc32 INTEGER NOT NULL
    );
    CREATE INDEX outbox_by_priority ON outbox (priority, id);
    -- A row is many delivered readings: JSON lines, compressed with zlib.
    CREATE TABLE history (
        id INTEGER PRIMARY KEY, first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL, readings INTEGER NOT NULL,
        lines BLOB NOT NULL
    )
    """,
)
_INSERT = "INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?, ?, ?)"
_SELECT = "SELECT * FROM outbox WHERE id > ? ORDER BY id"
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
            rows = (_row(zero + key, reading) for key, reading in added.items())
            waiting = self.tally.waiting
            waiting += database.executemany(_INSERT, rows).rowcount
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
            rows = database.execute(f"{_SELECT} LIMIT ?", (0 if after_key is None else zero + after_key, count))
            return {row[0] - zero: _reading(row) for row in rows}

    def restamp(self, shift_ms: int, uncertain: bool) -> None:
        """Correct the times of this run's readings."""
        after_key = 0
        while batch := self.oldest(after_key, _RESTAMP_BATCH):
            after_key = max(batch)
            with self._transaction() as (database, zero):
                rows = (_row(zero + key, restamped(reading, shift_ms, uncertain)) for key, reading in batch.items())
                database.executemany("REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?)", rows)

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

    def sync(self) -> None:
        """Make the commits so far safe from a power cut; they already are from a crash.

        This alone is for another thread: an SD card can take a second over it, and must not hold up the next commit.
        """
        try:
            with Path(f"{self.path}-wal").open("rb") as journal:
                os.fdatasync(journal.fileno())
        except FileNotFoundError:  # closed meanwhile, which syncs
            pass
        except OSError as error:
            raise StoreError(f"{self.path}: {error.strerror}") from error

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
                self._replace_damaged()
            raise StoreError(f"{self.path}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._database = open_database(self.path, MIGRATIONS)
        self._database.execute("PRAGMA synchronous = NORMAL")  # see `sync`
        self.tally.waiting, last_id = self._database.execute("SELECT COUNT(*), MAX(id) FROM outbox").fetchone()
        if self._id_of_key_zero is None:
            self._id_of_key_zero = last_id or 0
        return self._database

    def _replace_damaged(self) -> None:
        """Start a new file with whatever is still sound in the old one, which is kept."""
        try:
            aside = set_aside(self.path)
            self.tally.damaged_files += 1
            with closing(open_database(self.path, MIGRATIONS)) as database, database:
                saved = database.executemany(_INSERT, salvage(aside, _SELECT, _is_sound)).rowcount
                history = salvage(aside, "SELECT * FROM history WHERE id > ? ORDER BY id", _is_sound_history)
                database.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?)", history)
        except (sqlite3.Error, OSError) as error:
            log.error("%s is damaged, and replacing it failed: %s", self.path, error)
            return
        log.error(
            "%s was damaged and is now %s. %d undelivered readings were sound and are kept", self.path, aside, saved
        )


def _row(number: int, reading: Reading) -> Row:
    fields = (number, reading.sensor.encode(errors="replace"), reading.time_ms, float(reading.priority), reading.body)
    return (*fields, _checksum(*fields))


def _checksum(number: int, sensor: bytes, time_ms: int, _priority: float, body: bytes) -> int:
    return zlib.crc32(b"%d %b %d %b" % (number, sensor, time_ms, body))


def _is_sound(row: Row) -> bool:
    try:
        return bool(_checksum(*row[:-1]) == row[-1])
    except TypeError:
        return False


def _is_sound_history(row: Row) -> bool:
    try:
        return bool(zlib.decompress(row[-1])) and None not in row
    except (zlib.error, TypeError):
        return False


def _reading(row: Row) -> Reading:
    if not _is_sound(row):
        raise DamageError("a stored reading fails its checksum")
    _, sensor, time_ms, priority, body, _ = row
    return Reading(sensor.decode(), time_ms, priority, body)


def stored_bodies(folder: Path, since_ms: int, until_ms: int, *, undelivered: bool) -> Iterator[bytes]:
    """The history, and optionally the outbox, read beside a running daemon. Batches may reach past the range."""
    with closing(sqlite3.connect(f"{(folder / FILE_NAME).absolute().as_uri()}?mode=ro", uri=True)) as database:
        span = (since_ms, until_ms)
        database.execute("BEGIN")
        for (lines,) in database.execute("SELECT lines FROM history WHERE last_ms >= ? AND first_ms <= ?", span):
            yield from zlib.decompress(lines).split(b"\n")
        if undelivered:
            for row in database.execute("SELECT * FROM outbox WHERE time_ms BETWEEN ? AND ?", span):
                yield _reading(row).body
