"""Live coverage, estimated from counters and expected windows, and whether it fell after a promotion."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf, sqrt
from typing import NamedTuple

from ..scheduling.track import Track

CHECK_S = 600.0
#: A promoted model is compared with this many checks before it, and is on probation for this many.
CHECKS_BEFORE = 36
CHECKS_AFTER = 18
#: A fall counts if it is this large, and this many standard errors.
LEAST_FALL = 0.01
STANDARD_ERRORS = 2.0
#: However many readings a sender has, its coverage swings by about this much from hour to hour.
SWING = 0.05
#: A sender whose readings are on average this many periods apart comes in runs, and its silence is no loss.
STEADY_GAPS = 1.5


class Count(NamedTuple):
    heard: float
    sent: float
    priority: float


Counts = dict[str, Count]


class _Mark(NamedTuple):
    time: float
    last_heard: float
    readings: int
    counted_heard: int
    counted_sent: int


class CoverageMeter:
    def __init__(self) -> None:
        self._marks: dict[Track, _Mark] = {}
        self._recent: deque[Counts] = deque(maxlen=CHECKS_BEFORE)
        self._began = -inf

    def read(self, tracks: Iterable[Track], now: float) -> Counts:
        """Each sender's readings since the last call, where they can be told."""
        marks, self._marks = self._marks, {}
        counts: Counts = {}
        for track in tracks:
            self._marks[track] = _Mark(now, track.last_heard, track.readings, track.counted_heard, track.counted_sent)
            if track in marks and (count := self._since(marks[track], track, now)):
                _add(counts, {track.sender: count})
        self._recent.append(counts)
        return counts

    def start_anew(self, tracks: Iterable[Track], now: float) -> Counts:
        """The counts of the last few hours. Nothing that was missed before now is blamed on what comes after."""
        self.read(tracks, now)
        total: Counts = {}
        while self._recent:
            _add(total, self._recent.popleft())
        self._began = now
        return total

    def _since(self, mark: _Mark, track: Track, now: float) -> Count | None:
        rhythm, mean_gap_s = track.remembered, (track.last_heard - track.first_heard) / (track.counted_sent or inf)
        if rhythm and len(track.siblings) == 1 and mean_gap_s < STEADY_GAPS * rhythm.period_s:
            return Count(track.readings - mark.readings, (now - mark.time) / rhythm.period_s, track.priority)
        if track.counted_sent > mark.counted_sent and mark.last_heard >= self._began:
            heard, sent = track.counted_heard - mark.counted_heard, track.counted_sent - mark.counted_sent
            return Count(heard, sent, track.priority)
        return None


@dataclass
class Probation:
    before: Counts
    after: Counts = field(default_factory=dict)
    checks: int = 0

    @property
    def over(self) -> bool:
        return self.checks >= CHECKS_AFTER

    def check(self, counts: Counts) -> float:
        """Takes in the latest counts. Returns how far coverage has fallen, or zero if chance could explain it."""
        _add(self.after, {sender: count for sender, count in counts.items() if sender in self.before})
        self.checks += 1
        total = fall = variance = 0.0
        for sender, before in self.before.items():
            # A sender that has not been heard since has the benefit of the doubt, until the end.
            after = self.after.get(sender, Count(not self.over, 1, before.priority))
            if min(before.sent, after.sent) >= 1:
                old, new = min(before.heard / before.sent, 1.0), min(after.heard / after.sent, 1.0)
                by_chance = (old + new) / 2 * (1 - (old + new) / 2) * (1 / before.sent + 1 / after.sent)
                total += before.priority
                fall += before.priority * (old - new)
                variance += before.priority**2 * (SWING**2 + by_chance)
        return fall / total if fall > max(LEAST_FALL * total, STANDARD_ERRORS * sqrt(variance)) else 0.0


def _add(total: Counts, more: Mapping[str, Count]) -> None:
    for sender, count in more.items():
        earlier = total.get(sender, Count(0, 0, 0))
        total[sender] = Count(earlier.heard + count.heard, earlier.sent + count.sent, count.priority)
