"""Which periods are likely on a mode, before and after a sender's first gap."""

from dataclasses import dataclass
from math import log, sqrt

from .listening import ListeningLog

SHORTEST_S = 0.8
#: Periods that people type, and how often.
ROUND_S = {1: 1, 2: 1, 5: 2, 10: 3, 15: 2, 20: 2, 30: 4, 45: 1, 60: 6, 90: 1, 120: 3, 180: 1.5}
ROUND_S |= {300: 4, 600: 4, 900: 2, 1800: 2, 3600: 2}
#: How far a cheap clock is from the period that was typed.
CLOCK_ERROR = 0.002
#: How far two such clocks are from each other.
PEER_ERROR = 2 * CLOCK_ERROR
#: What is usual counts as much as this many timed senders, of which this share has a round period.
PRIOR_SENDERS, ROUND_SHARE = 1.0, 0.5
#: The chance that a period in the configuration is right.
HINT_TRUST = 0.8
#: Any period at all: even in the logarithm, over this many powers of e.
LOG_RANGE = 7.0
MOST_DIVISIONS = 40
MOST_PEAKS = 12
#: Senders whose periods differ by less than this were set alike.
ALIKE = 0.035
#: Between them these are multiples of most round periods, so a few windows try them all.
ROUND_PROBES_S = (30, 60, 120, 180, 300, 600, 900, 1800)


@dataclass(slots=True)
class Peak:
    """A period that several senders may share."""

    period_s: float
    #: The senders that have it.
    mass: float
    #: Their squared relative distances from it, summed.
    scatter: float = 0.0

    @property
    def width(self) -> float:
        return sqrt((PEER_ERROR**2 + self.scatter) / max(self.mass, 1.0))


class Periods:
    """Senders on one mode tend to be alike, so each one that is timed makes its period and jitter likelier."""

    def __init__(self) -> None:
        share = PRIOR_SENDERS * ROUND_SHARE / sum(ROUND_S.values())
        self._rounds = [Peak(period_s, count * share) for period_s, count in ROUND_S.items()]
        self._learned: list[Peak] = []
        self._anything = PRIOR_SENDERS * (1.0 - ROUND_SHARE)
        self._total = PRIOR_SENDERS
        self._jitters_s: list[float] = []

    def learn(self, period_s: float, weight: float) -> None:
        """Counts a sender that has this period with the chance `weight`."""
        self._total += weight
        for peak in self._learned:
            error = period_s / peak.period_s - 1.0
            if abs(error) < ALIKE:
                peak.mass += weight
                peak.scatter += weight * error * error * (1.0 - weight / peak.mass)
                peak.period_s *= 1.0 + error * weight / peak.mass
                return
        if self._learned:  # where periods differ, the next one is likelier to be new as well
            self._anything += 0.3 * weight
            self._total += 0.3 * weight
        if len(self._learned) == MOST_PEAKS:
            rarest = min(self._learned, key=lambda peak: peak.mass)
            self._learned.remove(rarest)
            self._anything += rarest.mass
        self._learned.append(Peak(period_s, weight))

    def learn_jitter(self, jitter_s: float) -> None:
        self._jitters_s = [*self._jitters_s[-8:], jitter_s]

    def jitter_s(self, period_s: float) -> float:
        """A first guess for a new rhythm: a cheap clock's, drawn towards that of the sloppier peers."""
        usual = 0.03 + CLOCK_ERROR * period_s
        if not self._jitters_s:
            return usual
        peers = sorted(self._jitters_s)[len(self._jitters_s) * 2 // 3]
        return min(float(peers**0.7 * usual**0.3), 0.08 * period_s)

    def likeliest(self, hinted_s: float | None) -> list[tuple[float, float, float]]:
        """The periods worth probing on a sender that was heard once, each with its chance and its relative doubt."""
        known = sorted(self._learned, key=lambda peak: -peak.mass)[:4]
        rounds = [
            peak
            for peak in self._rounds
            if peak.period_s in ROUND_PROBES_S
            and all(abs(peak.period_s / other.period_s - 1.0) > other.width for other in known)
        ]
        share = (1.0 - HINT_TRUST if hinted_s else 1.0) / self._total
        probes = [(peak.period_s, share * peak.mass, peak.width) for peak in (*known, *rounds)]
        return [(hinted_s, HINT_TRUST, PEER_ERROR), *probes] if hinted_s else probes

    def density(self, period_s: float, error_s: float, hinted_s: float | None) -> float:
        """How likely a period is, relative to knowing nothing."""
        near = 0.0
        hinted = [Peak(hinted_s, self._total * HINT_TRUST / (1.0 - HINT_TRUST))] if hinted_s else []
        for peak in (*self._rounds, *self._learned, *hinted):
            if 0.9 * period_s < peak.period_s < 1.1 * period_s:
                width = 0.5 * (CLOCK_ERROR + peak.width) + error_s / period_s
                near += peak.mass * (2.0 + (log(period_s / peak.period_s) / width) ** 2) ** -1.5 / width
        return (self._anything + LOG_RANGE * near) / self._total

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
                score *= 0.03
            for slot in range(1, min(parts, MOST_DIVISIONS)):
                if score < 0.02 * best or parts == steps:
                    break
                score *= 1.0 - 0.85 * log.covered(earlier + slot * period_s, jitter_s, airtime_s, later)
            best = max(best, score)
            scored.append((score, parts))
        return sorted(scored, reverse=True)
