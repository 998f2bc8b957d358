"""Which periods are likely on a mode, before and after a sender's first gap."""

from math import log

from .listening import ListeningLog
from .tuning import T

SHORTEST_S = 0.8
#: Periods that people type, and how often.
ROUND_S = {1: 1, 2: 1, 5: 2, 10: 3, 15: 2, 20: 2, 30: 4, 60: 6, 120: 3, 300: 4, 600: 4, 900: 2, 1800: 2, 3600: 2}
#: How far a cheap clock is from the period that was typed.
CLOCK_ERROR = 0.002
#: Any period at all: even in the logarithm, over this many powers of e.
LOG_RANGE = 7.0
MOST_DIVISIONS = 40
MOST_PEAKS = 24


class Periods:
    """Senders on one mode tend to be alike, so each one that locks makes its period and jitter likelier."""

    def __init__(self) -> None:
        self._peaks = {float(period): 1.5 * count / sum(ROUND_S.values()) for period, count in ROUND_S.items()}
        self._anything = 2.0
        self._jitters_s: list[float] = []

    def learn(self, period_s: float, jitter_s: float) -> None:
        self._jitters_s = [*self._jitters_s[-8:], jitter_s]
        known = next((peak for peak in self._peaks if abs(period_s / peak - 1.0) < 3 * CLOCK_ERROR), None)
        if known is None:
            self._anything += 0.5
            if len(self._peaks) >= MOST_PEAKS:
                del self._peaks[min(self._peaks, key=self._peaks.__getitem__)]
        peak = known or period_s
        self._peaks[peak] = self._peaks.get(peak, 0.0) + 1.0

    def jitter_s(self, period_s: float) -> float:
        usual = 0.03 + T.JIT * period_s
        if not self._jitters_s:
            return usual
        peers = sorted(self._jitters_s)[len(self._jitters_s) * 2 // 3]
        return min(float(peers**0.7 * usual**0.3), 0.08 * period_s)

    def likeliest(self, airtime_s: float, hinted_s: float | None) -> list[tuple[float, float]]:
        """A few periods worth probing, each with its chance."""
        total = self._anything + sum(self._peaks.values())
        ranked = sorted(self._peaks.items(), key=lambda peak: -peak[1] * (peak[0] > 20 * airtime_s))
        # A long round period is a multiple of most short ones, so it catches what the first few miss.
        peaks = ranked[: int(T.PROBES)] + [peak for peak in ranked[int(T.PROBES) :] if peak[0] in (600.0, 1800.0)]
        if hinted_s is None:
            return [(period, mass / total) for period, mass in peaks]
        return [(hinted_s, 0.8), *((period, 0.2 * mass / total) for period, mass in peaks[:1])]

    def density(self, period_s: float, error_s: float, hinted_s: float | None) -> float:
        """How likely a period is, relative to knowing nothing."""
        total = self._anything + sum(self._peaks.values())
        width = CLOCK_ERROR + error_s / period_s
        near = 0.0
        for peak, mass in [*self._peaks.items(), (hinted_s, 4 * total)] if hinted_s else self._peaks.items():
            if 0.9 * period_s < peak < 1.1 * period_s:
                near += mass * (2.0 + (log(period_s / peak) / width) ** 2) ** -1.5 / width
        return (self._anything + LOG_RANGE * near) / total

    def divisions(
        self, earlier: float, later: float, steps: int, log: ListeningLog, airtime_s: float, hinted_s: float | None
    ) -> list[tuple[float, int]]:
        """Scores each number of periods that a gap may hold, best first. `steps` is how far the counter moved, or
        zero. A division loses for each of its slots that we listened to in vain."""
        gap_s = later - earlier
        options = dict.fromkeys(range(steps, 0, -1)[:1]) | dict.fromkeys(range(1, 13 if steps else MOST_DIVISIONS + 1))
        scored: list[tuple[float, int]] = []
        best = 0.0
        for parts in options:
            period_s = gap_s / parts
            if period_s < SHORTEST_S:
                continue
            jitter_s = self.jitter_s(period_s)
            score = self.density(period_s, jitter_s / parts, hinted_s)
            if steps and parts != steps:  # the counter also counts events, or the sender skips slots
                score *= T.OFFC
            for slot in range(1, min(parts, MOST_DIVISIONS)):
                if score < 0.02 * best or parts == steps:
                    break
                score *= 1.0 - 0.85 * log.covered(earlier + slot * period_s, jitter_s, airtime_s, later)
            best = max(best, score)
            scored.append((score, parts))
        return sorted(scored, reverse=True)
