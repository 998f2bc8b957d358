"""Both solvers, beside worked values and brute force."""

import time

import numpy as np

from modegate.agent.federation.economy.allocation import Amount
from modegate.agent.federation.economy.contracts import best_items
from modegate.agent.federation.economy.convergence import Estimates
from modegate.agent.federation.economy.planner import InfeasibleError, best_plan
from support import budgets

CASES = 30


def worst_error(pairs):
    return max(np.abs(np.divide(found, wanted) - 1).max() for found, wanted in pairs)


def plan_to_brute_force(rng):
    nodes, budget, estimates = budgets.random_problem(rng)
    plan = best_plan(budgets.team_of(nodes), budget, estimates, budgets.PHI, (1, 100))
    return plan.bound / budgets.brute_force_bound(nodes, budget, estimates, 100, grid=41)


def menu_to_brute_force(rng):
    """With the most that any type would gain by leaving, or by another's item."""
    market = budgets.random_market(rng)
    items = best_items(market)
    gains = np.array([[it.reward - market.cost(type_, it.speed) for it in items] for type_ in range(len(items))])
    temptation = (np.maximum(gains.max(axis=1), 0) - gains.diagonal()).max()
    return market.profit(items) / budgets.brute_force_profit(market, grid=70), temptation


def names_its_limit(budget, limit):
    try:
        best_plan(budgets.team_of(budgets.WORKED_NODES), budget, Estimates(), budgets.PHI, (1, 100))
    except InfeasibleError as error:
        print(f"  {error}")
        return str(error).startswith(limit)
    return False


def solvers(report):
    report.at_most("plans: largest relative error on the worked values", worst_error(budgets.worked_plans()), 1e-4)
    report.at_most("menus: largest relative error on the worked values", worst_error(budgets.worked_menus()), 1e-4)
    rng = np.random.default_rng(0)
    bounds = [plan_to_brute_force(rng) for _ in range(CASES)]
    report.at_most(f"plans: bound to brute force's, worst of {CASES} cases", round(max(bounds), 9), 1)
    report.at_least("plans: and the best", min(bounds), 0.99)
    profits, temptations = zip(*(menu_to_brute_force(rng) for _ in range(CASES)), strict=True)
    report.at_least(f"menus: profit to brute force's, worst of {CASES} cases", round(min(profits), 9), 1)
    report.at_most("menus: and the best", max(profits), 1.02)
    report.at_most("menus: largest breach of IR or IC", max(temptations), 1e-9)
    infeasible = {Amount(1, 1000): "Time binds", Amount(2000, 0.5): "Energy binds", Amount(2.1, 1.3): "Time and energy"}
    report.at_least(
        "infeasible budgets that name their limit", sum(map(names_its_limit, *zip(*infeasible.items(), strict=True))), 3
    )
    team, began = (
        budgets.team_of([budgets.node(*rng.uniform((1.2e8, 20), (2e8, 100))) for _ in range(200)]),
        time.process_time(),
    )
    best_plan(team, Amount(2000, 1000), Estimates(1, 5, 1, 0.01), budgets.PHI, (1, 100))
    report.note("a plan for 200 gateways", 1000 * (time.process_time() - began), "ms")
