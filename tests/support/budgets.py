"""Worked examples of both solvers, brute force to compare them with, and gateways that train under a budget."""

import itertools
import math

import numpy as np

from modegate.agent.federation.economy.allocation import Amount, Frame, Team
from modegate.agent.federation.economy.bidding import Bidder
from modegate.agent.federation.economy.contracts import Market, best_items
from modegate.agent.federation.economy.convergence import Estimates
from modegate.agent.federation.economy.planner import best_plan
from modegate.agent.federation.economy.settings import Limits
from modegate.agent.federation.economy.terms import Costs, Timings
from modegate.agent.simulation.metered import Metered

from .fleet_learners import Nudger, Puller

PHI, BITS, OVERHEAD_S = 0.025, 640_000, 0.5
TIMINGS = Timings(step_s=0.01, setup_s=0.2, score_s=0.1, loss_s=0.01)


def node(cycles, gain, setup_cycles=0):
    """1 to 10 GHz at an effective capacitance of 1e-28, and 0.2 to 1 W on 100 kHz."""
    return Costs(cycles / 1e10, setup_cycles / 1e10, 0, 0, 100, 0.1, 1, 0.2, 1, 1e5, gain, True)


def team_of(nodes, **frame):
    return Team(nodes, Frame(BITS, Amount(OVERHEAD_S, 0), **frame))


WORKED_NODES = [node(1.2e8, 100), node(1.6e8, 50), node(2e8, 20)]


def worked_plans():
    """Pairs of what the solver gives and what it should."""
    usual, team = Estimates(1, 5, 1, 0.01), team_of(WORKED_NODES)
    yield [usual.drift(2), usual.drift(10), usual.bound(10, 100, PHI)], [0.0005, 0.0257789, 5.808843]
    one_budget = ((usual.bound(it, (15 - 0.13 - 0.013) / (0.013 * it + 0.13), PHI), it) for it in range(1, 101))
    yield min(one_budget), [8.051250, 13]
    yield [team.flat_out(4).rounds(Amount(2000, 1000))], [43.96]
    for delta, time_s, wanted in (
        (1, 2000, [4, 2.765894, 609.649, 1, 1, 1.31273, 0.2, 0.2, 0.33577, 3.28058, 1.64029]),
        (0.05, 700, [15, 1.771420, 209.636, 1.30140, 1.69548, 2.19245, 0.20048, 0.43119, 0.97064, 3.33912, 4.77017]),
    ):
        plan = best_plan(team, Amount(time_s, 1000), usual._replace(delta=delta), PHI, (1, 100))
        speeds, transmit_w, cost = plan.allocation
        yield [plan.steps, plan.bound, plan.rounds, *10 * speeds, *transmit_w, *cost], wanted


def random_problem(rng):
    count = rng.integers(2, 11)
    nodes = [node(rng.uniform(1.2e8, 2e8), rng.uniform(20, 100), rng.uniform(0, 3e8)) for _ in range(count)]
    estimates = Estimates(rng.uniform(0.3, 3), rng.uniform(1, 10), 10 ** rng.uniform(-2, 0.3), 0.01)
    return nodes, Amount(10 ** rng.uniform(2.3, 4), rng.uniform(500, 1000)), estimates


def brute_force_bound(nodes, budget, estimates, most_steps, grid):
    """The least bound over all steps, and a grid of each node's speed and power."""
    speed, power = (it.ravel() for it in np.meshgrid(np.geomspace(0.1, 1, grid), np.linspace(0.2, 1, grid)))

    def rounds(steps):
        options = []
        for it in nodes:
            work_s, upload_s = it.setup_s + steps * it.step_s, BITS / (1e5 * np.log2(1 + power * it.gain))
            time_s, energy_j = work_s / speed + upload_s, it.cpu_w * work_s * speed**2 + power * upload_s
            order = time_s.argsort()
            options.append((time_s[order], np.append(np.inf, np.minimum.accumulate(energy_j[order]))))
        ends = np.concatenate([time_s[np.diff(least_j) < 0] for time_s, least_j in options])
        energy_j = sum(least_j[time_s.searchsorted(ends, "right")] for time_s, least_j in options)
        return np.minimum(budget.time_s / (ends + OVERHEAD_S), budget.energy_j / energy_j).max()

    return min(estimates.bound(it, count, PHI) for it in range(1, most_steps + 1) if (count := rounds(it)) >= 1)


def market(shares=(0.3, 0.4, 0.3), types=(1, 2, 4), **changes):
    usual = {"cost_per_s": 1, "fixed_cost": 0.5, "deadline_s": 4, "min_speed": 0.1, "max_speed": 3, "satisfaction": 10}
    return Market(counts=[10 * it for it in shares], work_s=[1 / it for it in types], **usual | changes)


def worked_menus():
    for example, wanted in (
        (market(), [0.92470, 1.35508, 1.01224, 1.43985, 1.09846, 1.48535, 14.28068, 107.86311]),
        (market(budget=12), [0.80694, 1.15115, 0.87367, 1.20722, 0.94408, 1.23922, 12, 107.27461]),
        (market((0.45, 0.1, 0.45)), [0.97698, 1.45449, 0.97698, 1.45449, 1.09846, 1.51752, 14.82852, 106.49521]),
    ):
        items = best_items(example)
        yield [*itertools.chain(*items), example.payment(items), example.profit(items)], wanted


def random_market(rng):
    types = np.cumsum([1, *rng.uniform(0.2, 3, 2)])
    return market(rng.dirichlet([1.5] * 3), types, satisfaction=rng.uniform(3, 30), budget=rng.uniform(7, 20))


def brute_force_profit(example, grid):
    """Over a grid of speeds, in any order, each with the least rewards that meet every IR and IC constraint."""
    counts, work_s = np.array(example.counts)[:, None], np.array(example.work_s)[:, None]
    speeds = np.array(np.meshgrid(*[np.geomspace(0.08, 2, grid)] * len(counts))).reshape(len(counts), -1)
    speeds = speeds[:, ((speeds * example.deadline_s > work_s) & (speeds >= example.min_speed)).all(axis=0)]
    costs = example.fixed_cost + example.cost_per_s * work_s[:, None] * speeds**2  # by type, item and candidate
    own = rewards = np.einsum("nnc->nc", costs)
    for _ in range(len(counts) + 1):
        before, rewards = rewards, own + np.maximum((rewards - costs).max(axis=1), 0)
    payment = (counts * rewards).sum(axis=0)
    profit = example.satisfaction * (counts * np.log(example.deadline_s - work_s / speeds)).sum(axis=0) - payment
    return profit[np.isclose(before, rewards, 1e-12, 0).all(axis=0) & (payment <= example.budget)].max(
        initial=-math.inf
    )


class Bowl(Puller):
    """Its loss is half the mean squared distance from its target."""

    def slope(self, weights):
        away = weights - self.target
        return float(away @ away) / (2 * away.size), away / away.size


class Hireling(Nudger):
    """For the progressive network, in a fleet that has a budget or contracts. It finds every update useful."""

    def __init__(self):
        super().__init__()
        self.bidder = Bidder(Limits(), sets_power=True)

    def bid(self, model, terms, assessment):
        return self.bidder.bid(terms, model, TIMINGS, assessment.cross_entropy)

    def judge(self, _model, shifts):
        return [1.0] * len(shifts)


def metered(learner, timings=TIMINGS, **limits):
    return Metered(learner, Limits(**limits), timings)
