"""When a mode was really listening. Silence is evidence only inside these spans."""

from bisect import bisect_right
from math import inf, sqrt

#: Spans kept for each mode. Older time counts as deaf, which makes it no evidence.
MOST_SPANS = 8192


def share_before(deviations: float) -> float:
    """How much of a window's chance lies before a point. Arrival errors have heavy tails: Student's t, 2 degrees."""
    return 0.5 + 0.5 * deviations / sqrt(2.0 + deviations * deviations)


class ListeningLog:
    __slots__ = ("_closed_s", "_ends", "_starts", "_totals_s", "since")

    def __init__(self) -> None:
        self._starts: list[float] = []
        self._ends: list[float] = []
        #: The listening done before each span, and in all the spans that have ended.
        self._totals_s: list[float] = []
        self._closed_s = 0.0
        #: When the present span began; infinite while deaf.
        self.since = inf

    def open(self, now: float) -> None:
        if self.since == inf:
            self.since = now
            self._starts.append(now)
            self._ends.append(inf)
            self._totals_s.append(self._closed_s)

    def close(self, now: float) -> None:
        if self.since == inf:
            return
        self._ends[-1] = now = max(now, self.since)
        self._closed_s += now - self.since
        self.since = inf
        if len(self._starts) > MOST_SPANS:
            for column in (self._starts, self._ends, self._totals_s):
                del column[: MOST_SPANS // 4]

    def total_s(self, now: float) -> float:
        """All the time spent listening so far."""
        return self._closed_s + now - self.since if now > self.since else self._closed_s

    def total_at(self, time: float) -> float:
        """All the time spent listening up to a moment in the past."""
        index = bisect_right(self._starts, time) - 1
        if index < 0:
            return self._totals_s[0] if self._totals_s else 0.0
        return self._totals_s[index] + min(time, self._ends[index]) - self._starts[index]

    def last_stay(self, least_s: float, now: float) -> float:
        """When the latest span of at least this length ended, looking a few spans back."""
        for start, end in zip(self._starts[:-9:-1], self._ends[:-9:-1], strict=True):
            if min(end, now) - start >= least_s:
                return min(end, now)
        return -inf

    def covered(self, centre: float, spread_s: float, airtime_s: float, now: float) -> float:
        """The chance that a packet expected to start at `centre` would have been heard by now."""
        starts, ends = self._starts, self._ends
        chance = 0.0
        last = centre + 8.0 * spread_s
        for index in range(bisect_right(ends, centre - 8.0 * spread_s), len(starts)):
            start = starts[index]
            if start > last:
                break
            end = (ends[index] if ends[index] < now else now) - airtime_s
            if end > start:
                chance += share_before((end - centre) / spread_s) - share_before((start - centre) / spread_s)
        return chance
