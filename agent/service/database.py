"""Opens a versioned SQLite file, and migrates it forward."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path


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


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
