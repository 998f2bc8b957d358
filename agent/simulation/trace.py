"""Packets on the air, a column a property, in order of time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
NO_COUNTER = -1


@dataclass(frozen=True, eq=False)
class Trace:
    senders: tuple[str, ...]
    modes: tuple[str, ...]
    start: Floats
    #: Indices into `senders` and `modes`.
    sender: Integers
    mode: Integers
    airtime_s: Floats
    #: NaN where unknown.
    rssi_dbm: Floats
    priority: Floats
    counter: Integers

    def __len__(self) -> int:
        return len(self.start)

    @property
    def duration_s(self) -> float:
        return float((self.start + self.airtime_s).max(initial=0.0))

    def select(self, rows: NDArray[np.bool_] | Integers) -> "Trace":
        columns = (self.start, self.sender, self.mode, self.airtime_s, self.rssi_dbm, self.priority, self.counter)
        return Trace(self.senders, self.modes, *(column[rows] for column in columns))

    def readings(self) -> Integers:
        """For each packet, the row of its reading's first copy. A copy repeats its sender's previous counter."""
        order = np.argsort(self.sender, kind="stable")
        sender, counter = self.sender[order], self.counter[order]
        first = np.ones(len(self), dtype=bool)
        first[1:] = (sender[1:] != sender[:-1]) | (counter[1:] != counter[:-1]) | (counter[1:] == NO_COUNTER)
        readings = np.empty(len(self), dtype=np.int64)
        readings[order] = order[first][np.cumsum(first) - 1]
        return readings
