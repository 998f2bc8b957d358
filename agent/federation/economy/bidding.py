"""A gateway's side of budgets and contracts: its type, its choice from the menu, and what it makes of an order."""

import math
from bisect import bisect_right
from typing import NamedTuple

from ..differences import most_bytes
from ..messages import Order
from ..model import Model
from .settings import Limits
from .terms import Bid, Costs, Menu, Terms, Timings

#: The menu leaves each type indifferent to the item below its own, so rounding must not decide.
_INDIFFERENCE = 1e-9


class Duty(NamedTuple):
    steps: int
    speed: float
    transmit_w: float


def upload_bits(model: Model) -> float:
    return 8.0 * most_bytes(model.active.vector.size)


def type_of(types: tuple[float, ...], lowest_cross_entropy: float, cross_entropy: float) -> int:
    """Quality is 1 / ln(1 / e), where e is the mean chance that the model gave to what happened here.

    That is the inverse of its cross-entropy. It is scaled so that `lowest_cross_entropy` makes the lowest type.
    """
    quality = types[0] * lowest_cross_entropy / cross_entropy if cross_entropy > 0 else math.inf
    return max(bisect_right(types, quality) - 1, 0)


def steps_of(types: tuple[float, ...], type_: int, steps: int) -> int:
    return math.ceil(steps * types[0] / types[type_])


def utilities(menu: Menu, costs: Costs, steps: int, bits: float, price_per_j: float) -> list[float]:
    """What each item leaves after energy is paid for. Minus infinity is for one that this gateway cannot deliver."""
    work_s, upload_s = costs.work_s(steps), costs.upload_s(bits, costs.max_transmit_w)

    def utility(speed: float, reward: float) -> float:
        if speed > costs.max_speed or work_s / speed + upload_s > menu.deadline_s:
            return -math.inf
        return reward - price_per_j * (costs.work_j(work_s, speed) + costs.max_transmit_w * upload_s)

    return [utility(max(it, costs.min_speed), reward) for it, reward in zip(menu.speeds, menu.rewards, strict=True)]


class Bidder:
    def __init__(self, limits: Limits, sets_power: bool) -> None:
        self.limits = limits
        self.sets_power = sets_power
        #: By the last menu. It is never sent.
        self.type = 0
        self._menu: Menu | None = None

    def bid(self, terms: Terms, model: Model, timings: Timings, cross_entropy: float, able: bool = True) -> Bid:
        costs, menu = self.limits.costs(timings, self.sets_power), terms.menu
        self._menu = menu
        if not (menu and able):
            return Bid(costs, able)
        self.type = type_of(menu.types, menu.cross_entropy, cross_entropy)
        if (steps := steps_of(menu.types, self.type, menu.steps)) > self.limits.max_steps:
            return Bid(costs, able)
        price_per_j = menu.price_per_j if self.limits.price_per_j is None else self.limits.price_per_j
        gains = utilities(menu, costs, steps, upload_bits(model), price_per_j)
        good_enough = max(max(gains) - _INDIFFERENCE * max(menu.rewards), 0)
        return Bid(costs, able, max((item for item, gain in enumerate(gains) if gain >= good_enough), default=None))

    def duty(self, order: Order) -> Duty:
        """The gateway's own limits win."""
        limits, pace, menu = self.limits, order.pace, self._menu
        steps = min(steps_of(menu.types, self.type, order.steps) if menu and pace else order.steps, limits.max_steps)
        (slowest, fastest), (weakest, strongest) = limits.cpu_share, limits.transmit_w
        if not pace:
            return Duty(steps, fastest, strongest)
        return Duty(steps, min(max(pace.speed, slowest), fastest), min(max(pace.transmit_w, weakest), strongest))
