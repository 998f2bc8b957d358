"""Chooses a round's steps by successive convex approximation, as in algorithm 2 of Yang et al."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from .allocation import Allocation, Amount, Team
from .convergence import Estimates

_ITERATIONS = 100
_DIFFERENCE = 1e-4
_STATIONARY = 1e-3
_LEAST_STRIDE = 1e-4
_LEAST_CURVATURE = 0.02


class InfeasibleError(Exception):
    """Its text names the limit that binds, and the way out."""


class Plan(NamedTuple):
    steps: int
    allocation: Allocation
    #: Not a whole number.
    rounds: float
    bound: float


def fixed_plan(team: Team, budget: Amount, estimates: Estimates, phi: float, steps: int) -> Plan:
    allocation = team.allocate(steps, budget)
    rounds = allocation.rounds(budget)
    return Plan(steps, allocation, rounds, estimates.bound(steps, rounds, phi))


def best_plan(
    team: Team, budget: Amount, estimates: Estimates, phi: float, steps: tuple[int, int], start: int = 2
) -> Plan:
    """`steps` are the least and the most, and the search begins at `start`. Raises `InfeasibleError`."""
    least, most = steps[0], most_affordable(team, budget, steps)

    @cache
    def log_bound(log_steps: float) -> float:
        relaxed = math.exp(log_steps)
        return math.log(estimates.bound(relaxed, team.allocate(relaxed, budget).rounds(budget), phi))

    candidates = {least}
    if most > least:  # the bound has a corner at one step, which the search must stay clear of
        low, high = math.log(max(least, 2)), math.log(most)
        relaxed = math.exp(_descend(log_bound, min(max(math.log(start), low), high), low, high))
        candidates |= {max(math.floor(relaxed), least), min(math.ceil(relaxed), most)}
    return min((fixed_plan(team, budget, estimates, phi, it) for it in sorted(candidates)), key=lambda it: it.bound)


def most_affordable(team: Team, budget: Amount, steps: tuple[int, int]) -> int:
    """The most steps, within the range, at which the budget covers a round. Raises `InfeasibleError`."""
    least, most = steps
    if shortfall := _shortfall(team, budget, least):
        raise InfeasibleError(shortfall)
    if not _shortfall(team, budget, most):
        return most
    while most - least > 1:
        middle = (least + most) // 2
        least, most = (least, middle) if _shortfall(team, budget, middle) else (middle, most)
    return least


def _shortfall(team: Team, budget: Amount, steps: int) -> str | None:
    one = f"a round of {steps} step{'s' * (steps > 1)}"
    time_s, energy_j = max(budget.time_s, 0), max(budget.energy_j, 0)
    if team.most_steps() < steps:
        return f"The deadline binds: a gateway cannot finish {one} in time. Raise `rounds.deadline_s`."
    if (needed_s := team.flat_out(steps).cost.time_s) > time_s:
        way_out = "Raise `budget.time_s`" + ", or lower `rounds.every_s`" * (needed_s == team.frame.least_s)
        return f"Time binds: {one} takes at least {needed_s:.4g} s, and {time_s:.4g} s are left. {way_out}."
    if (needed_j := team.thriftiest(steps, time_s).cost.energy_j) <= energy_j:
        return None
    if (least_j := team.thriftiest(steps).cost.energy_j) > energy_j:
        cause = f"{one} takes at least {least_j:.4g} J, and {energy_j:.4g} J are left"
        return f"Energy binds: {cause}. Raise `budget.energy_j`, or lower `rounds.gateways_per_round`."
    cause = f"{one} within {time_s:.4g} s takes {needed_j:.4g} J, and {energy_j:.4g} J are left"
    return f"Time and energy bind together: {cause}. Raise `budget.time_s` or `budget.energy_j`."


def _descend(function: Callable[[float], float], point: float, low: float, high: float) -> float:
    """Minimise a convex quadratic that touches the function at the point, move towards its minimum, and repeat."""
    curvature, before = 1.0, None
    for _ in range(_ITERATIONS):
        slope = (function(point + _DIFFERENCE) - function(point - _DIFFERENCE)) / (2 * _DIFFERENCE)
        if before:
            curvature = max((slope - before[1]) / (point - before[0]), _LEAST_CURVATURE)
        move, stride = min(max(point - slope / curvature, low), high) - point, 1.0
        if abs(move) < _STATIONARY * min(1, 1 / curvature):
            break
        while function(point + stride * move) > function(point) + 0.1 * stride * slope * move:
            if (stride := stride / 2) < _LEAST_STRIDE:
                return point
        before, point = (point, slope), point + stride * move
    return point
