"""Fits each round into what is left of the time and energy budgets, and charges it before it is ordered."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..rules import Rules
from .accounts import Accounts
from .allocation import Amount, Frame, Team
from .convergence import Estimates
from .menus import DEADLINE_SHARE
from .planner import best_plan, most_affordable
from .settings import BudgetSettings
from .terms import Costs, Pace

#: Allowed for averaging and for sending the result.
AGGREGATION_S = 0.5
LEAST_SHARE = 0.1


def frame_for(rules: Rules, bits: float, reporters: Sequence[Costs], waited_s: float = 0.0) -> Frame:
    """`waited_s` is how long the reports really took."""
    reporting_s = min(max(it.score_s / it.min_speed for it in reporters), rules.report_s)
    overhead = Amount(max(reporting_s, waited_s) + AGGREGATION_S, sum(it.report_j() for it in reporters))
    return Frame(bits, overhead, rules.every_s, DEADLINE_SHARE * rules.deadline_s)


def phi_with(left: Amount, settings: BudgetSettings) -> float:
    """Phi is one over the squared distance to the optimum, which is taken to shrink as the budget does.

    So rounds are long while there is far to go, and short at the end, where their drift would stay in the model."""
    return settings.phi / max(min(left.time_s / settings.time_s, left.energy_j / settings.energy_j), LEAST_SHARE) ** 2


def as_it_sends(costs: Costs) -> Costs:
    return costs if costs.sets_power else replace(costs, min_transmit_w=costs.max_transmit_w)


def spend(
    settings: BudgetSettings, accounts: Accounts, frame: Frame, costs: Mapping[str, Costs], agreed_steps: int | None
) -> None:
    """Put the round's steps and paces in `accounts`. Raises `InfeasibleError`, having charged nothing."""
    team, whole = Team([as_it_sends(it) for it in costs.values()], frame), Amount(settings.time_s, settings.energy_j)
    left = Amount(whole.time_s - accounts.spent_s, whole.energy_j - accounts.spent_j)
    # The steps suit the whole budget. Those that suit only its remainder would grow, and end training with drift.
    estimates, start = Estimates(*accounts.estimates), accounts.best_steps or 2
    best = best_plan(team, whole, estimates, phi_with(left, settings), settings.steps, start).steps
    accounts.best_steps = most_affordable(team, left, (settings.steps[0], best))
    # Under contract the menu has fixed the steps. Only the last round may ask for fewer, at the same pay.
    steps = most_affordable(team, left, (settings.steps[0], agreed_steps)) if agreed_steps else accounts.best_steps
    speeds, planned_w, cost = team.allocate(steps, left)
    advised_w = planned_w
    if not all(it.sets_power for it in costs.values()):
        advised_w = Team(list(costs.values()), frame).allocate(steps, left).transmit_w
    accounts.steps, accounts.paces = steps, {}
    for index, (name, it) in enumerate(costs.items()):
        accounts.paces[name] = Pace(float(speeds[index]), float((planned_w if it.sets_power else advised_w)[index]))
    accounts.charged_s, accounts.allowed_s = cost.time_s, left.time_s
    accounts.spent_s += cost.time_s
    accounts.spent_j += cost.energy_j
