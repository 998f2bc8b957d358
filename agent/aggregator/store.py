"""The aggregator's memory. A round's end, its model and the state after it are one transaction."""

import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..federation.coordinator import Effects, Version
from ..federation.economy.accounts import Credit
from ..federation.model import Column, Model
from ..federation.state import RoundRecord, State
from ..service.database import open_database

FILE_NAME = "fleet.sqlite"
#: Their number is the version of the file, with its ledger and the JSON of `State` and `RoundRecord`.
MIGRATIONS = (
    """
    CREATE TABLE state (only INTEGER PRIMARY KEY CHECK (only = 1), json TEXT NOT NULL);
    CREATE TABLE rounds (number INTEGER PRIMARY KEY, time REAL NOT NULL, json TEXT NOT NULL);
    CREATE TABLE models (
        version INTEGER PRIMARY KEY, time REAL NOT NULL, reason TEXT NOT NULL, layout INTEGER NOT NULL,
        trainable INTEGER NOT NULL, milestone INTEGER NOT NULL
    );
    CREATE INDEX passing_models ON models (version) WHERE NOT milestone;
    CREATE TABLE columns (digest TEXT PRIMARY KEY, task TEXT NOT NULL, weights BLOB NOT NULL);
    CREATE TABLE model_columns (
        version INTEGER NOT NULL, position INTEGER NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (version, position)
    ) WITHOUT ROWID;
    CREATE INDEX column_users ON model_columns (digest);
    CREATE TABLE ledger (
        owner TEXT NOT NULL, gateway TEXT NOT NULL, day TEXT NOT NULL,
        updates INTEGER NOT NULL, reward REAL NOT NULL, bonus REAL NOT NULL, PRIMARY KEY (owner, gateway, day)
    ) WITHOUT ROWID
    """,
)


def _to_json(record: State | RoundRecord) -> str:
    return json.dumps(record, default=vars, separators=(",", ":"))


class Store:
    def __init__(self, folder: Path, keep_models: int, keep_rounds: int) -> None:
        self._database = open_database(folder / FILE_NAME, MIGRATIONS)
        self._keep_models = keep_models
        self._keep_rounds = keep_rounds

    def close(self) -> None:
        self._database.close()

    def save(self, state: State, effects: Effects) -> None:
        with self._database as database:
            database.execute("REPLACE INTO state VALUES (1, ?)", (_to_json(state),))
            self._credit(effects.credits)
            for version in effects.versions:
                self._add_model(version)
            for record in effects.rounds:
                database.execute("INSERT INTO rounds VALUES (?, ?, ?)", (record.number, time.time(), _to_json(record)))
                database.execute("DELETE FROM rounds WHERE number <= ?", (record.number - self._keep_rounds,))

    def state(self) -> State:
        row = self._database.execute("SELECT json FROM state").fetchone()
        return State.from_json(json.loads(row[0])) if row else State()

    def latest_version(self, below: int = 2**62) -> int:
        """0 if there is none."""
        (version,) = self._database.execute("SELECT max(version) FROM models WHERE version < ?", (below,)).fetchone()
        return int(version or 0)

    def first_version_like(self, version: int) -> int:
        """The earliest version on record with the same active column."""
        (first,) = self._database.execute(
            "SELECT min(version) FROM model_columns WHERE digest = "
            "(SELECT digest FROM model_columns WHERE version = ? ORDER BY position DESC)",
            (version,),
        ).fetchone()
        return int(first)

    def model(self, version: int) -> Model | None:
        row = self._database.execute("SELECT layout, trainable FROM models WHERE version = ?", (version,)).fetchone()
        columns = self._database.execute(
            "SELECT task, weights FROM model_columns JOIN columns USING (digest) WHERE version = ? ORDER BY position",
            (version,),
        )
        return Model(row[0], tuple(Column.from_bytes(*it) for it in columns), version, bool(row[1])) if row else None

    def models(self, count: int) -> list[dict[str, Any]]:
        """The latest, oldest first."""
        rows = self._database.execute(
            "SELECT version, time, reason, (SELECT count(*) FROM model_columns WHERE version = models.version) "
            "FROM models ORDER BY version DESC LIMIT ?",
            (count,),
        )
        return [dict(zip(("version", "time", "reason", "columns"), row, strict=True)) for row in rows][::-1]

    def round_numbers(self, count: int) -> list[int]:
        """The latest, oldest first."""
        rows = self._database.execute("SELECT number FROM rounds ORDER BY number DESC LIMIT ?", (count,))
        return [number for (number,) in rows][::-1]

    def round(self, number: int) -> tuple[float, RoundRecord] | None:
        """With the time at which it ended."""
        row = self._database.execute("SELECT time, json FROM rounds WHERE number = ?", (number,)).fetchone()
        return (row[0], RoundRecord.from_json(json.loads(row[1]))) if row else None

    def _credit(self, credits: Iterable[Credit]) -> None:
        """In the transaction that stores the state in which they are no longer owed, so they count once.

        A row is one gateway's day, so the ledger grows with days and not with rounds."""
        day = time.strftime("%Y-%m-%d", time.gmtime())
        self._database.executemany(
            "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "updates = updates + excluded.updates, reward = reward + excluded.reward, bonus = bonus + excluded.bonus",
            [(it.owner, it.gateway, day, it.reward > 0, it.reward, it.bonus) for it in credits],
        )

    def _add_model(self, version: Version) -> None:
        model, execute = version.model, self._database.execute
        if version.milestone:  # what came before a new task or an operator's choice is worth going back to
            execute("UPDATE models SET milestone = 1 WHERE version = ?", (self.latest_version(),))
        about = model.version, time.time(), version.reason, model.layout, model.trainable, version.milestone
        execute("INSERT INTO models VALUES (?, ?, ?, ?, ?, ?)", about)
        for position, column in enumerate(model.columns):
            execute("INSERT INTO model_columns VALUES (?, ?, ?)", (model.version, position, column.digest))
            if not execute("SELECT 1 FROM columns WHERE digest = ?", (column.digest,)).fetchone():
                execute("INSERT INTO columns VALUES (?, ?, ?)", (column.digest, column.task, column.to_bytes()))
        oldest = model.version - self._keep_models
        for old in execute("SELECT version FROM models WHERE NOT milestone AND version <= ?", (oldest,)).fetchall():
            self._forget_model(*old)

    def _forget_model(self, version: int) -> None:
        execute = self._database.execute
        digests = execute("SELECT digest FROM model_columns WHERE version = ?", (version,)).fetchall()
        execute("DELETE FROM models WHERE version = ?", (version,))
        execute("DELETE FROM model_columns WHERE version = ?", (version,))
        self._database.executemany(
            "DELETE FROM columns WHERE digest = ? "
            "AND NOT EXISTS (SELECT 1 FROM model_columns WHERE model_columns.digest = columns.digest)",
            digests,
        )
