"""For a given number of steps: the speeds and transmit powers at which a budget lasts for the most rounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .roots import crossing
from .terms import Costs

Numbers = NDArray[np.float64]
_NEWTON_STEPS = 30


class Amount(NamedTuple):
    time_s: float
    energy_j: float


@dataclass(frozen=True)
class Frame:
    """What a round is, apart from its gateways' training."""

    upload_bits: float
    #: Reports, averaging and the download.
    overhead: Amount
    #: A round lasts this long even if its work is done sooner.
    least_s: float = 0.0
    #: For training and upload.
    deadline_s: float = math.inf

    def round_s(self, training_s: float) -> float:
        return max(self.least_s, training_s + self.overhead.time_s)


class Allocation(NamedTuple):
    speeds: Numbers
    transmit_w: Numbers
    #: Of one round.
    cost: Amount

    def rounds(self, budget: Amount) -> float:
        return min(budget.time_s / self.cost.time_s, budget.energy_j / self.cost.energy_j)


class Team:
    """The gateways that train in a round."""

    def __init__(self, costs: Sequence[Costs], frame: Frame) -> None:
        def each(name: str) -> Numbers:
            return np.array([getattr(it, name) for it in costs], float)

        self.frame = frame
        self._step_s, self._setup_s, self._cpu_w = each("step_s"), each("setup_s"), each("cpu_w")
        self._min_speed, self._max_speed, self._gain = each("min_speed"), each("max_speed"), each("gain")
        self._nats = frame.upload_bits * math.log(2) / each("bandwidth_hz")
        self._min_w, self._max_w = each("min_transmit_w"), each("max_transmit_w")
        self._quickest_s = self._nats / np.log1p(self._max_w * self._gain)
        self._slowest_s = self._nats / np.log1p(self._min_w * self._gain)

    def most_steps(self) -> float:
        """That all can do by the deadline."""
        work_s = (self.frame.deadline_s - self._quickest_s) * self._max_speed
        return float(((work_s - self._setup_s) / self._step_s).min())

    def flat_out(self, steps: float) -> Allocation:
        return self._priced(self._work_s(steps), self._max_speed, self._quickest_s)

    def thriftiest(self, steps: float, within_s: float = math.inf) -> Allocation:
        """The least energy for a round of at most this length, or the quickest round if there is none."""
        work_s = self._work_s(steps)
        soonest, latest = self._span(work_s)
        return self._by(work_s, max(soonest, min(latest, within_s - self.frame.overhead.time_s)))

    def allocate(self, steps: float, budget: Amount) -> Allocation:
        """Slowing down saves energy and costs time, so the most rounds are where both budgets end together."""
        work_s = self._work_s(steps)

        def energy_excess(due_s: float) -> float:
            energy_j = self._by(work_s, due_s).cost.energy_j
            return math.log(energy_j / budget.energy_j * budget.time_s / self.frame.round_s(due_s))

        soonest, latest = self._span(work_s)
        soonest = min(max(soonest, self.frame.least_s - self.frame.overhead.time_s), latest)  # no use being early
        return self._by(work_s, crossing(energy_excess, soonest, latest))

    def _work_s(self, steps: float) -> Numbers:
        return self._setup_s + steps * self._step_s

    def _span(self, work_s: Numbers) -> tuple[float, float]:
        soonest = float((work_s / self._max_speed + self._quickest_s).max())
        latest = float((work_s / self._min_speed + self._slowest_s).max())
        return soonest, max(soonest, min(latest, self.frame.deadline_s))

    def _by(self, work_s: Numbers, due_s: float) -> Allocation:
        """Each gateway splits the time so that one more second saves as much in computing as in sending."""
        high = np.clip(due_s - work_s / self._max_speed, self._quickest_s, self._slowest_s)
        low = np.clip(due_s - work_s / self._min_speed, self._quickest_s, high)
        upload_s = (low + high) / 2
        for _ in range(_NEWTON_STEPS if (low < high).any() else 0):  # on log odds, where the balance is nearly linear
            compute_s, rate = due_s - upload_s, self._nats / upload_s
            rise = np.expm1(rate)
            sending = np.maximum(rate * rise + (rate - rise), rate**2 / 2)
            balance = np.log(2 * self._cpu_w * (work_s / compute_s) ** 3 * self._gain / sending)
            steepness = (3 * upload_s + rate**2 * (rise + 1) / sending * compute_s) / due_s
            odds = upload_s / compute_s * np.exp(-balance / steepness)
            before, upload_s = upload_s, np.clip(due_s * odds / (1 + odds), low, high)
            if np.abs(upload_s / before - 1).max() < 1e-7:
                break
        return self._priced(work_s, np.clip(work_s / (due_s - upload_s), self._min_speed, self._max_speed), upload_s)

    def _priced(self, work_s: Numbers, speeds: Numbers, upload_s: Numbers) -> Allocation:
        transmit_w = np.clip(np.expm1(self._nats / upload_s) / self._gain, self._min_w, self._max_w)
        energy_j = float((self._cpu_w * work_s * speeds**2 + transmit_w * upload_s).sum())
        time_s = self.frame.round_s(float((work_s / speeds + upload_s).max()))
        return Allocation(speeds, transmit_w, Amount(time_s, energy_j + self.frame.overhead.energy_j))
