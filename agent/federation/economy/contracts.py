"""The menu of speeds and rewards that serves the aggregator best, among those that every type takes as meant.

Paying each type just enough not to prefer the item below meets every constraint of individual rationality and
incentive compatibility, so long as speeds rise with the type. What is left is concave, and separate for each type.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .planner import InfeasibleError
from .roots import crossing

#: Keeps a speed clear of the one that ends exactly at the deadline, where satisfaction is minus infinity.
_CLEAR = 1 + 1e-9


class Item(NamedTuple):
    speed: float
    reward: float


@dataclass(frozen=True, kw_only=True)
class Market:
    """Types are listed from the lowest, which has the most work."""

    #: How many gateways of each type are expected. None is zero.
    counts: Sequence[float]
    #: At speed 1.
    work_s: Sequence[float]
    #: A gateway's cost is `fixed_cost + cost_per_s * work_s * speed**2`.
    cost_per_s: float
    fixed_cost: float
    #: For computing, after the upload's time is taken off.
    deadline_s: float
    min_speed: float
    max_speed: float
    #: The worth of the logarithm of a gateway's time to spare.
    satisfaction: float
    budget: float = math.inf

    def cost(self, type_: int, speed: float) -> float:
        return self.fixed_cost + self.cost_per_s * self.work_s[type_] * speed**2

    def payment(self, items: Sequence[Item]) -> float:
        return sum(count * item.reward for count, item in zip(self.counts, items, strict=True))

    def profit(self, items: Sequence[Item]) -> float:
        spare = (self.deadline_s - work_s / item.speed for work_s, item in zip(self.work_s, items, strict=True))
        worth = sum(count * math.log(it) for count, it in zip(self.counts, spare, strict=True))
        return self.satisfaction * worth - self.payment(items)


def best_items(market: Market) -> list[Item]:
    """One for each type. Raises `InfeasibleError`."""
    if market.work_s[0] * _CLEAR >= market.max_speed * market.deadline_s:
        cause = "the lowest type cannot train and upload in time even at full speed"
        raise InfeasibleError(f"The deadline binds: {cause}. Raise `rounds.deadline_s`, or lower the steps.")
    least = sum(market.counts) * market.cost(0, _least_speed(market, 0))
    if least * _CLEAR >= market.budget:
        cause = f"the slowest speed that meets the deadline costs {least / market.budget:.3g} times what there is"
        raise InfeasibleError(f"Rewards bind: {cause}. Raise `contracts.rewards_per_round`.")

    def excess(log_price: float) -> float:
        return market.payment(_items_at(market, math.exp(log_price))) / market.budget - 1

    high = 0.0
    while excess(high) > 0:
        high += 2
    return _items_at(market, math.exp(crossing(excess, max(high - 2, 0), high)))


def _least_speed(market: Market, type_: int) -> float:
    return max(market.min_speed, _CLEAR * market.work_s[type_] / market.deadline_s)


def _items_at(market: Market, price: float) -> list[Item]:
    """`price` is what a unit of reward costs: 1, and more when the budget binds."""
    blocks: list[tuple[range, float]] = []
    for type_ in range(len(market.counts)):
        block = range(type_, type_ + 1)
        speed = _best_speed(market, block, price)
        while blocks and speed < blocks[-1][1]:  # types that would be out of order share one item
            block = range(blocks.pop()[0].start, block.stop)
            speed = _best_speed(market, block, price)
        blocks.append((block, speed))
    items: list[Item] = []
    for block, speed in blocks:
        rent = items[-1].reward - market.cost(block.start, items[-1].speed) if items else 0.0
        items += [Item(speed, market.cost(block.start, speed) + rent)] * len(block)
    return items


def _best_speed(market: Market, block: range, price: float) -> float:
    counts, work_s = market.counts, [*market.work_s, 0.0]
    # A type's speed costs its own energy, and the rent of all the types above it.
    paid_s = sum(counts[n] * work_s[n] + (work_s[n] - work_s[n + 1]) * sum(counts[n + 1 :]) for n in block)

    def gain_over_cost(speed: float) -> float:
        gain = sum(counts[n] * work_s[n] / (speed * (market.deadline_s * speed - work_s[n])) for n in block)
        return math.log(market.satisfaction * gain / (2 * price * market.cost_per_s * paid_s * speed))

    return crossing(gain_over_cost, _least_speed(market, block.start), market.max_speed)
