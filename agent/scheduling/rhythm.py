"""One guess at a sender's timetable: a Kalman filter over phase and period, with jitter and delivery learned too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import sqrt

from .tuning import T

#: Errors past this many deviations are a shift of phase or a stray packet, not jitter.
OUTLIER = 4.0
#: Variance that each period adds to the period itself, as a share of the jitter's: crystals follow temperature.
DRIFT = 2e-4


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
    wander: float = T.RHO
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
    #: The share of recent slots in which a reading was heard, whether or not we listened.
    caught: float = 0.7
    last_error: float = 0.0
    #: When the latest reading that this rhythm foresaw was heard.
    last_fit: float = 0.0

    @classmethod
    def from_gap(cls, weight: float, time: float, gap_s: float, periods: int, jitter_s: float) -> Rhythm:
        noise = (1.0 - T.RHO) / 2
        variance = (2 * noise + periods * T.RHO) / periods**2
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
        return T.SCALE * self.jitter_s * sqrt(variance + (1.0 - self.wander) / 2)

    def miss(self, covered: float) -> None:
        """The next slot passed in silence, and we listened to this share of it."""
        self.weight *= 1.0 - min(self.delivered / self.tried, T.QMAX) * covered
        self.tried += covered
        self.misses += covered
        self.caught *= 0.7
        self.slot += 1

    def hit(self, slot: int, error_s: float) -> None:
        noise = (1.0 - self.wander) / 2
        covariance = self.covariance + slot * self.period_variance
        variance = self.phase_variance + slot * (self.covariance + covariance + self.wander)
        total = variance + noise
        self.anchor += slot * self.period_s + error_s * variance / total
        self.period_s += error_s * covariance / total
        self.period_variance += slot * DRIFT - covariance * covariance / total
        self.phase_variance = variance * noise / total
        self.covariance = covariance * noise / total
        deviations = error_s / (self.jitter_s * sqrt(total))
        # Errors that keep their sign mean that the filter follows too slowly, and the reverse.
        error = max(-2.0, min(2.0, deviations))
        self.wander = max(0.01, min(0.98, self.wander + 0.12 * error * self.last_error * (self.wander + 0.1)))
        self.last_error = error
        self._settle(deviations)

    def shifted(self, weight: float, time: float, deviations: float) -> Rhythm:
        """The same period, starting again from `time`."""
        rhythm = replace(self, weight=weight, anchor=time, phase_variance=0.5, covariance=0.0, last_error=0.0)
        rhythm._settle(deviations)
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

    def _settle(self, deviations: float) -> None:
        share = 1.0 / min(self.hits + 0.5, T.MEM)
        self.jitter_s = max(self.jitter_s * sqrt(1.0 + share * (deviations**2 - 1.0)), 0.002, 2e-5 * self.period_s)
        self.hits += 1
        self.tried = 0.96 * self.tried + 1.0
        self.delivered = 0.96 * self.delivered + 1.0
        self.strays *= 0.97
        self.caught = 0.7 * self.caught + 0.3
        self.misses = 0.0
        self.slot = 1
