"""Opens a versioned SQLite file, and migrates it forward."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

Row = tuple[Any, ...]


class DamageError(sqlite3.Error):
    """A row fails its checksum. SQLite itself notices only damage to its structure."""


class NewerFormatError(sqlite3.Error):
    """A later release wrote this file. It is left untouched."""


def open_database(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """The format's version is the number of migrations applied, kept in `user_version`. Never edit a released one."""
    database = sqlite3.connect(path)
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise NewerFormatError(
                f"it has format {version} and this release knows {len(migrations)}; upgrade modegate"
            )
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA journal_size_limit = 8388608")
        for number, script in enumerate(migrations[version:], version + 1):
            database.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
    except sqlite3.Error:
        database.close()
        raise
    return database


def set_aside(path: Path) -> Path:
    """Move a damaged database out of the way, in place of any earlier one."""
    aside = path.with_name(f"damaged-{path.name}")
    for suffix in ("-wal", "-shm", ""):
        Path(f"{aside}{suffix}").unlink(missing_ok=True)
        if (part := Path(f"{path}{suffix}")).exists():
            part.replace(f"{aside}{suffix}")
    return aside


def salvage(path: Path, select: str, is_sound: Callable[[Row], bool]) -> Iterator[Row]:
    """The sound rows of a damaged file. `select` gives those after an id, in its order and with it first."""
    after, leap = 0, 1
    with closing(sqlite3.connect(path)) as database:
        while leap < 2**40:
            try:
                for row in database.execute(select, (after,)):
                    if is_sound(row) and row[0] > after:
                        after, leap = row[0], 1
                        yield row
                return
            except sqlite3.Error:  # leap further each time, until past the bad pages
                after, leap = after + leap, leap * 2


def is_damage(error: BaseException) -> bool:
    return isinstance(error, DamageError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )
