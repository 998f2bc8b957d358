"""Packets as numpy columns, which is how they are simulated and parsed."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..scheduling.trace import Packet, Trace

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
NO_COUNTER = -1
MAX_PACKETS = 5_000_000
_ROWS_AT_ONCE = 50_000


class Columns(NamedTuple):
    start: Floats
    #: Indices into lists of names.
    sender: Integers
    mode: Integers
    airtime_s: Floats
    #: NaN where unknown.
    rssi_dbm: Floats
    priority: Floats
    counter: Integers

    def to_trace(self, rows: Integers, senders: Sequence[str], modes: Sequence[str]) -> Trace:
        # In slices, so that a long trace is not held several times over.
        slices = (rows[first : first + _ROWS_AT_ONCE] for first in range(0, len(rows), _ROWS_AT_ONCE))
        return Trace(chain.from_iterable(self._packets(part, senders, modes) for part in slices), modes)

    def _packets(self, rows: Integers, senders: Sequence[str], modes: Sequence[str]) -> Iterator[Packet]:
        fields = (
            self.start[rows].tolist(),
            [senders[index] for index in self.sender[rows].tolist()],
            [modes[index] for index in self.mode[rows].tolist()],
            _shared(self.airtime_s[rows]),
            _shared(self.rssi_dbm[rows]),
            _shared(self.priority[rows]),
            [None if counter == NO_COUNTER else counter for counter in self.counter[rows].tolist()],
        )
        return map(Packet._make, zip(*fields, strict=True))


def _shared(column: Floats) -> list[float | None]:
    """One object for each distinct value, which saves a third of a long trace's memory."""
    values, indices = np.unique(column, return_inverse=True)
    objects = values.astype(object)
    objects[np.isnan(values)] = None
    return list(objects[indices])
