"""Simulated fleets under a budget: planned steps beside fixed ones, and beside running flat out.

Fixed steps get the solver's speeds and powers too. Time and energy are added up at the gateways, apart from the
aggregator's own books.
"""

from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from budgets_digits import digit_gateways
from budgets_network import network_gateways

from modegate.agent.federation.economy.settings import BudgetSettings
from modegate.agent.federation.economy.spending import AGGREGATION_S
from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.rules import Rules

FIXED_STEPS = (1, 5, 20, 100)
#: Flat out is given this many times the planned run's energy with the best fixed steps, and with each of the others.
PATIENCE, OTHERS_PATIENCE = 200, 5
NO_NEW_TASK = {"witnesses": 5000, "selection": "random"}


class Result(NamedTuple):
    loss: float
    time_s: float
    energy_j: float
    steps: list[int]


def under_budget(gateways_of, count, rules, budget, seed):
    model, gateways, loss = gateways_of(count, seed)
    fleet, time_s, energy_j, steps = LocalFleet(rules, model, gateways, seed=seed, budget=budget), 0, 0, []
    while (record := fleet.round()).outcome != "over_budget":
        assert record.chosen, record.outcome
        working_s = max(it.reporting_s for it in gateways.values()) + max(
            gateways[it].training_s for it in record.chosen
        )
        time_s += max(rules.every_s, working_s + AGGREGATION_S)
        energy_j = sum(it.spent_j for it in gateways.values())
        steps.append(record.steps)
    return Result(loss(fleet.model), time_s, energy_j, steps)


def flat_out_j(gateways_of, count, rules, seed, wanted_loss, most_j):
    """What it takes to reach that loss, or `None` if more than `most_j`."""
    model, gateways, loss = gateways_of(count, seed, flat_out=True)
    fleet = LocalFleet(rules, model, gateways, seed=seed)
    while fleet.round() and (spent_j := sum(it.spent_j for it in gateways.values())) < most_j:
        if loss(fleet.model) <= wanted_loss:
            return spent_j
    return None


def compare(report, topic, gateways_of, count, rules, budget, seeds):
    def results(steps):
        return [under_budget(gateways_of, count, rules, replace(budget, steps=steps), seed) for seed in seeds]

    planned, fixed = results(budget.steps), {steps: results((steps, steps)) for steps in FIXED_STEPS}
    losses = {steps: fmean(it.loss for it in runs) for steps, runs in fixed.items()}
    loss, best, first = fmean(it.loss for it in planned), min(losses, key=losses.get), planned[0]
    print(
        f"{topic}, {count} gateways, {rules.gateways_per_round} a round, {budget.time_s:g} s and {budget.energy_j:g} J"
    )
    print(
        f"  loss {loss:.4f} in {len(first.steps)} rounds of {first.steps[0]} to {first.steps[-1]} steps; fixed:", end=""
    )
    print(",".join(f" {value:.4f} with {steps}" for steps, value in losses.items()))
    runs, name = [*planned, *(it for runs in fixed.values() for it in runs)], f"{topic}, {count}:"
    used = max(max(it.time_s / budget.time_s, it.energy_j / budget.energy_j) for it in runs)
    report.at_most(f"{name} largest share of a budget used", round(used, 9), 1)
    report.at_most(f"{name} loss, to that of the best fixed steps", loss / losses[best], 1)
    most_j = {it: first.energy_j * (PATIENCE if it == best else OTHERS_PATIENCE) for it in FIXED_STEPS}
    needed = [
        flat_out_j(gateways_of, count, replace(rules, steps=it), seeds[0], first.loss, most_j[it]) for it in most_j
    ]
    least_j = min(filter(None, needed), default=most_j[best])
    report.at_most(f"{name} energy for that loss, to flat out's", first.energy_j / least_j, 0.2)


def digits(report):
    for count, chosen, time_s, energy_j in (10, 5, 20_000, 1000), (50, 10, 10_000, 750), (200, 20, 2000, 500):
        rules = Rules(every_s=0.001, report_s=1, gateways_per_round=chosen, **NO_NEW_TASK)
        budget = BudgetSettings(time_s=time_s, energy_j=energy_j, steps=(1, 100))
        compare(report, "digits", digit_gateways, count, rules, budget, seeds=range(5))


def network(report):
    for count, time_s, energy_j in (10, 2000, 1000), (50, 5000, 750), (200, 20_000, 500):
        budget = BudgetSettings(time_s=time_s, energy_j=energy_j)
        compare(report, "network", network_gateways, count, Rules(**NO_NEW_TASK), budget, seeds=[0])
