"""What a round's messages carry under a budget or a contract. A speed is a share of one core at its full clock."""

import math
from dataclasses import dataclass
from typing import NamedTuple

SKETCH_SIZE = 32
#: No real figure comes near these, and between them the solver's arithmetic stays finite.
_TINY, _HUGE = 1e-9, 1e12


class Timings(NamedTuple):
    """The first fields of `Costs`."""

    step_s: float
    setup_s: float
    score_s: float
    loss_s: float


@dataclass(frozen=True)
class Costs:
    """What work costs one gateway. The times are processor time at full speed, which it has measured."""

    step_s: float
    #: What training takes besides its steps.
    setup_s: float
    #: Computing the entropy for a report.
    score_s: float
    #: Scoring one model, as a judge does.
    loss_s: float
    cpu_w: float
    min_speed: float
    max_speed: float
    min_transmit_w: float
    max_transmit_w: float
    bandwidth_hz: float
    #: The uplink's ratio of signal to noise at 1 W.
    gain: float
    #: Without this it sends at `max_transmit_w`, whatever it is told.
    sets_power: bool

    def __post_init__(self) -> None:
        positive = self.step_s, self.cpu_w, self.min_speed, self.min_transmit_w, self.bandwidth_hz, self.gain
        if min(positive) < _TINY or min(vars(self).values()) < 0 or max(vars(self).values()) > _HUGE:
            raise ValueError("out of range")
        if not self.min_speed <= self.max_speed <= 1 or self.min_transmit_w > self.max_transmit_w:
            raise ValueError("limits out of order")

    def work_s(self, steps: float) -> float:
        return self.setup_s + steps * self.step_s

    def work_j(self, work_s: float, speed: float) -> float:
        """Voltage follows the clock, so a cycle costs the square of the speed."""
        return self.cpu_w * work_s * speed**2

    def upload_s(self, bits: float, transmit_w: float) -> float:
        return bits * math.log(2) / (self.bandwidth_hz * math.log1p(transmit_w * self.gain))

    def report_j(self) -> float:
        """Reports and judgements are computed at the lowest speed."""
        return self.work_j(self.score_s, self.min_speed)

    def judgement_j(self, updates: int) -> float:
        return self.work_j(self.setup_s + (updates + 1) * self.loss_s, self.min_speed)


@dataclass(frozen=True)
class Menu:
    """Item n is `speeds[n]` for `rewards[n]`, and is meant for `types[n]`."""

    #: What the lowest type runs. A type that is twice as high needs half.
    steps: int
    deadline_s: float
    price_per_j: float
    #: Of the model on data of the lowest type.
    cross_entropy: float
    types: tuple[float, ...]
    speeds: tuple[float, ...]
    rewards: tuple[float, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.types) == len(self.speeds) == len(self.rewards) or min(*self.types, *self.speeds) <= 0:
            raise ValueError("not a menu")


@dataclass(frozen=True)
class Terms:
    """In a call, this asks for bids."""

    menu: Menu | None = None


@dataclass(frozen=True)
class Bid:
    costs: Costs
    #: Whether it has anything to teach the active column.
    able: bool
    #: The chosen item of the menu. `None` declines.
    item: int | None = None


@dataclass(frozen=True)
class Pace:
    speed: float
    transmit_w: float


@dataclass(frozen=True)
class Probe:
    """What one gateway's training showed of its loss."""

    rho: float
    beta: float
    #: The step size of plain gradient descent, or the one that would have moved as far.
    eta: float
    #: Of its gradient at the fleet's weights. Distances between sketches estimate those between gradients.
    sketch: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.sketch) != SKETCH_SIZE or min(self.rho, self.beta, self.eta) < 0:
            raise ValueError("not a probe")
