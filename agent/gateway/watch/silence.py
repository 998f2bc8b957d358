"""Tells a sensor that has stopped from one that spoke while the gateway listened elsewhere."""

from collections.abc import Sequence
from math import ceil, exp, sqrt

from ...scheduling.listening import ListeningLog

#: The chance of hearing a packet that is listened for. Three misses in a row then pass `DOUBT`.
DELIVERY = 0.8
DOUBT = 0.01
#: Spaced by the golden ratio, so that no rotation of modes can keep step with all of them.
PHASES = tuple(index * 0.6180339887 % 1 for index in range(48))
#: A stated period is seldom exact, so part of a cycle is also judged as a random sample, and counts this much.
#: About nine periods of such listening pass `DOUBT`.
PART_WEIGHT = 0.5
LEAST_CYCLE_S = 1.0
LEAST_AIRTIME_S = 0.01
MISSED_WINDOWS = 3.0
MOST_WINDOWS = 60


class Search:
    """The chance that a live sensor went unheard, whatever its phase and whichever of these modes it is on."""

    def __init__(self, since: float, period_s: float, airtime_s: float, modes: int, *, hops: bool) -> None:
        self._cycle_s = period_s * ceil(LEAST_CYCLE_S / period_s)
        self._airtime_s = max(airtime_s, LEAST_AIRTIME_S)
        self._next = since + self._cycle_s / 2
        self._loss = 1 - DELIVERY / (modes if hops else 1)
        #: For each mode, the cycles that were heard out whole, and the times that each phase was besides.
        self._whole = [0] * modes
        self._partly = [bytearray(len(PHASES)) for _ in range(modes)]
        self._parts = [0.0] * modes
        self._doubt = 1.0

    def is_exhausted(self, logs: Sequence[ListeningLog], now: float) -> bool:
        while self._doubt > DOUBT and self._next + self._cycle_s + self._airtime_s <= now:
            if sum(self._weigh(mode, log) for mode, log in enumerate(logs)):
                self._doubt = sum(map(self._doubt_on, range(len(logs)))) / len(logs)
            self._next += self._cycle_s
        return self._doubt <= DOUBT

    def _doubt_on(self, mode: int) -> float:
        in_step = sum([self._loss**times for times in self._partly[mode]]) / len(PHASES)
        drifting = exp(-PART_WEIGHT * self._parts[mode] * (1 - self._loss) / DELIVERY)
        return self._loss ** self._whole[mode] * max(in_step, drifting)

    def _weigh(self, mode: int, log: ListeningLog) -> bool:
        """Take in the next cycle. False if this mode was deaf throughout."""
        share = _share(log, self._next, self._cycle_s)
        if share > 0.999:
            self._whole[mode] += 1
        elif share:
            self._parts[mode] += share
            partly = self._partly[mode]
            for index, phase in enumerate(PHASES):
                if partly[index] < 255 and _share(log, self._next + phase * self._cycle_s, self._airtime_s) > 0.999:
                    partly[index] += 1
        return share > 0


def missed_its_windows(
    log: ListeningLog, last_start: float, period_s: float, jitter_s: float, airtime_s: float, now: float
) -> bool:
    """Whether the gateway has listened in vain, time after time, at the very moments when the sensor was due."""
    due = range(1, min(int((now - last_start) / period_s - 0.5), MOST_WINDOWS) + 1)
    spread_s = max(jitter_s, LEAST_AIRTIME_S)
    listened = sum(log.covered(last_start + slot * period_s, spread_s * sqrt(slot), airtime_s, now) for slot in due)
    return listened >= MISSED_WINDOWS


def _share(log: ListeningLog, start: float, length_s: float) -> float:
    return (log.total_at(start + length_s) - log.total_at(start)) / length_s
