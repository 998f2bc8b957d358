"""One guess at a sender's timetable: a Kalman filter over phase and period, with jitter and delivery learned too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import sqrt

#: A rhythm that has fitted this many gaps is established.
LOCKED_HITS = 4
#: A window is followed for this many spreads on each side.
REACH = 10.0
#: The scale of the heavy-tailed error that windows assume, as a share of the deviation that the filter measures.
SPREAD_PER_DEVIATION = 0.8
#: Until measured, this share of the jitter is taken to stay in the phase.
USUAL_WANDER = 0.6
#: One empty window never rules a rhythm out, however well the sender has delivered.
SUREST_DELIVERY = 0.85
#: The jitter follows this many of the latest gaps.
JITTER_MEMORY = 16.0
#: A counter that moves further than this has restarted or wrapped.
LONGEST_COUNT = 2000
#: Variance that each period adds to the period itself, as a share of the jitter's: crystals follow temperature.
DRIFT = 2e-4
#: A running mean with this memory errs, relative to the latest reading alone, by STEADY_RATIO + wander * WANDER_RATIO.
MEAN_MEMORY = 0.75
STEADY_RATIO = 1 / (1 + MEAN_MEMORY)
WANDER_RATIO = 1 / (1 - MEAN_MEMORY**2) - STEADY_RATIO


@dataclass(slots=True, eq=False)
class Rhythm:
    #: The chance that this guess is the true one.
    weight: float
    #: The estimated time of the latest reading that fitted.
    anchor: float
    period_s: float
    #: The deviation of one gap from the period. The three (co)variances are in units of its square.
    jitter_s: float
    phase_variance: float = 0.5
    covariance: float = 0.0
    period_variance: float = 0.0
    #: The share of the jitter that stays in the phase (a sleep timer), rather than being forgotten (a wall clock).
    wander: float = USUAL_WANDER
    #: Gaps that fitted. Zero marks a probe: a usual period, tried on a sender heard once.
    hits: int = 0
    #: Readings that fitted no slot.
    strays: float = 0.0
    #: Recent slots that we listened to, and those of them that held a reading.
    tried: float = 2.0
    delivered: float = 1.8
    #: Slots listened to in vain since the anchor.
    misses: float = 0.0
    #: The next slot to be listened for, in periods after the anchor.
    slot: int = 1
    counter: int | None = None
    #: How far the counter moves in one period; zero while unknown.
    counter_step: int = 0
    #: The share of recent slots that we listened to.
    attended: float = 0.9
    #: How far the latest reading was from the anchor, and from a running mean of the phase.
    off_anchor_s: float = 0.0
    off_mean_s: float = 0.0
    #: Recent squared errors of two forecasts: from the latest reading alone, and from that mean.
    latest_errors: float = 4.0
    mean_errors: float = 4.0 * (STEADY_RATIO + USUAL_WANDER * WANDER_RATIO)
    #: When the latest reading that this rhythm foresaw was heard.
    last_fit: float = 0.0

    @classmethod
    def from_gap(cls, weight: float, time: float, gap_s: float, periods: int, jitter_s: float) -> Rhythm:
        noise = (1.0 - USUAL_WANDER) / 2
        variance = (2 * noise + periods * USUAL_WANDER) / periods**2
        return cls(weight, time, gap_s / periods, jitter_s, noise, noise / periods, variance, hits=1)

    @property
    def delivery(self) -> float:
        return self.delivered / self.tried

    @property
    def stray_share(self) -> float:
        return (self.strays + 0.03) / (min(self.hits, 30) + self.strays + 1.0)

    def spread_s(self, slot: int) -> float:
        """The scale of the error in a slot's predicted time."""
        variance = self.phase_variance + slot * (2 * self.covariance + slot * self.period_variance + self.wander)
        # Few gaps leave the jitter itself in doubt, and each empty window makes it likelier that we look beside it.
        doubt = 1.0 + 0.8 / self.hits + 0.5 * min(max(self.misses - 0.7, 0.0), 8.0) if self.hits else 1.0
        return SPREAD_PER_DEVIATION * doubt * self.jitter_s * sqrt(variance + (1.0 - self.wander) / 2)

    def miss(self, covered: float) -> None:
        """The next slot passed in silence, and we listened to this share of it."""
        self.weight *= 1.0 - min(self.delivered / self.tried, SUREST_DELIVERY) * covered
        self.tried += covered
        self.misses += covered
        self.attended = 0.7 * self.attended + 0.3 * covered
        self.slot += 1

    def hit(self, slot: int, error_s: float) -> None:
        noise = (1.0 - self.wander) / 2
        covariance = self.covariance + slot * self.period_variance
        variance = self.phase_variance + slot * (self.covariance + covariance + self.wander)
        total = variance + noise
        self.anchor += slot * self.period_s + error_s * variance / total
        gap_error_s = error_s - self.off_anchor_s
        self.off_anchor_s = error_s * noise / total
        self.period_s += error_s * covariance / total
        self.period_variance += slot * DRIFT - covariance * covariance / total
        self.phase_variance = variance * noise / total
        self.covariance = covariance * noise / total
        deviations = error_s / (self.jitter_s * sqrt(total))
        self._settle(deviations)
        if slot <= 3 and self.hits > 4:
            self._learn_wander(gap_error_s)
        else:
            self.off_mean_s = self.off_anchor_s

    def shifted(self, weight: float, time: float, spreads: float) -> Rhythm:
        """The same period, starting again from `time`. A shift of many `spreads` is a sign of more jitter."""
        rhythm = replace(
            self, weight=weight, anchor=time, phase_variance=0.5, covariance=0.0, off_anchor_s=0.0, off_mean_s=0.0
        )
        rhythm._settle(min(max(SPREAD_PER_DEVIATION * spreads, 1.0), 8.0))
        return rhythm

    def divided(self, weight: float, parts: int) -> Rhythm:
        """The guess that the sender also speaks between our slots."""
        return replace(
            self,
            weight=weight,
            period_s=self.period_s / parts,
            covariance=self.covariance / parts,
            period_variance=self.period_variance / parts**2,
            tried=2.0,
            delivered=1.8,
        )

    def _learn_wander(self, gap_error_s: float) -> None:
        mean_error_s = gap_error_s + self.off_mean_s
        self.off_mean_s = MEAN_MEMORY * mean_error_s
        self.latest_errors = 0.98 * self.latest_errors + (gap_error_s / self.jitter_s) ** 2
        self.mean_errors = 0.98 * self.mean_errors + (mean_error_s / self.jitter_s) ** 2
        ratio = self.mean_errors / (self.latest_errors + 1e-9)
        self.wander = max(0.03, min(0.98, 1.2 * (ratio - STEADY_RATIO) / WANDER_RATIO))

    def _settle(self, deviations: float) -> None:
        share = 1.0 / min(self.hits + 0.5, JITTER_MEMORY)
        self.jitter_s = max(self.jitter_s * sqrt(1.0 + share * (deviations**2 - 1.0)), 0.002, 2e-5 * self.period_s)
        self.hits += 1
        self.tried = 0.96 * self.tried + 1.0
        self.delivered = 0.96 * self.delivered + 1.0
        self.strays *= 0.97
        self.attended = 0.7 * self.attended + 0.3
        self.misses = 0.0
        self.slot = 1


def counted(earlier: int | None, later: int | None) -> int:
    """How many readings a counter says were sent; zero if it cannot tell."""
    if earlier is None or later is None or not 0 < later - earlier <= LONGEST_COUNT:
        return 0
    return later - earlier
