"""What a given one-receiver schedule would hear of a trace, by the rules of replay."""

from collections.abc import Sequence

import numpy as np

from ..scheduling.replay import SLACK_S
from ..scheduling.trace import Trace
from .columns import Floats, Integers

SWITCH_S = 0.05
#: None divides a round period, which would lock a sender out for good.
ROTATION_DWELLS_S = (0.13, 0.23, 0.37, 0.53, 0.97, 1.9, 3.1, 4.7, 9.7, 29.0, 61.0)


class Judge:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._numbers = {mode: number for number, mode in enumerate(trace.modes)}
        self._start = np.array([packet.start for packet in trace.packets])
        self._end = self._start + [packet.airtime_s for packet in trace.packets]
        self._mode = np.array([self._numbers.get(packet.mode, -1) for packet in trace.packets])

    def heard_by(self, schedule: Sequence[tuple[float, str]]) -> list[int]:
        """`schedule` holds the time of each change and the mode from then on. A mode that is not listed is deaf."""
        times = np.array([-np.inf, *(time for time, _ in schedule), np.inf])
        modes = np.array([-2, *(self._numbers.get(mode, -2) for _, mode in schedule)])
        turn = np.searchsorted(times, self._start, side="right") - 1
        return self._heard(modes[turn], times[turn], times[turn + 1])

    def _heard_by_rotation(self, dwell_s: float) -> list[int]:
        turn = (self._start // dwell_s).astype(np.int64)
        return self._heard(turn % len(self._numbers), turn * dwell_s, (turn + 1) * dwell_s)

    def heard_by_best_rotation(self) -> list[int]:
        """Rotation on a timer, its dwell time chosen with hindsight."""
        each = map(self._heard_by_rotation, ROTATION_DWELLS_S)
        return max(each, key=lambda heard: self._trace.coverage(heard).overall)

    def _heard(self, mode: Integers, since: Floats, until: Floats) -> list[int]:
        throughout = (since + SWITCH_S - SLACK_S <= self._start) & (self._end - SLACK_S <= until)
        return list(map(int, np.flatnonzero((mode == self._mode) & throughout)))
