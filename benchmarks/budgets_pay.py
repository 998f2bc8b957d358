"""The menu beside simpler ways to pay, and what cheats earn in simulated rounds."""

from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
from budgets_digits import digit_gateways
from budgets_network import network_gateways
from budgets_rounds import NO_NEW_TASK

from modegate.agent.federation.economy.contracts import Item, best_items
from modegate.agent.federation.economy.settings import ContractSettings
from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.rules import Rules
from support import budgets

MARKETS = 100


def best_of(market, offers):
    def is_feasible(items):
        on_time = all(work_s < it.speed * market.deadline_s for work_s, it in zip(market.work_s, items, strict=True))
        return on_time and market.payment(items) <= market.budget

    return max(filter(is_feasible, offers), key=market.profit)


def flat_pay(market):
    """The best one speed and one reward that every type accepts."""
    speeds = np.geomspace(market.min_speed, market.max_speed, 2000)
    return best_of(market, ([Item(it, market.cost(0, it))] * len(market.counts) for it in speeds))


def linear_pay(market):
    """The best price for speed, with the least fee that makes every type join. Each picks its own speed."""

    def taken(price):
        speeds = np.clip(price / (2 * market.cost_per_s * np.array(market.work_s)), market.min_speed, market.max_speed)
        fee = max(0, *(market.cost(type_, it) - price * it for type_, it in enumerate(speeds)))
        return [Item(it, fee + price * it) for it in speeds]

    return best_of(market, map(taken, np.geomspace(0.1, 10, 2000)))


def schemes(report):
    example, rng = budgets.market(budget=12), np.random.default_rng(0)
    markets = [replace(budgets.random_market(rng), budget=rng.uniform(12, 20)) for _ in range(MARKETS)]
    for name, scheme in ("the menu", best_items), ("flat pay", flat_pay), ("linear pay", linear_pay):
        items = scheme(example)
        mean_s = np.average(np.divide(example.work_s, [it.speed for it in items]), weights=example.counts)
        print(
            f"{name}: profit {example.profit(items):.2f}, pays {example.payment(items):.2f}, trains in {mean_s:.3f} s"
        )
        if scheme is not best_items:
            leads = [it.profit(best_items(it)) - it.profit(scheme(it)) for it in (example, *markets)]
            report.at_least(f"the menu's least lead in profit over {name}", round(min(leads), 9), 0)
            report.note("and its mean lead", fmean(leads))


def left_after_energy(item):
    """For a gateway that always takes that item, or with `None` the one that its own type favours."""
    model, gateways, _ = digit_gateways(10, seed=0)
    bid, picker = gateways["g0"].bid, gateways["g0"]
    if item is not None:
        picker.bid = lambda *given: replace(bid(*given), item=item)
    rules = Rules(every_s=0.001, deadline_s=20, gateways_per_round=10, steps=20, **NO_NEW_TASK)
    contracts = ContractSettings(rewards_per_round=1000, types=(1, 1.25, 1.6))
    fleet = LocalFleet(rules, model, gateways, contracts=contracts)
    for _ in range(20):
        fleet.round()
    assert len(set(fleet.coordinator.state.accounts.menu.speeds)) > 1
    return sum(it.reward for it in fleet.credits if it.gateway == "g0") - contracts.price_per_j * picker.spent_j


def send_noise(gateway, scale, rng):
    """`scale` times as long as its honest update. It scores others at random too."""
    train = gateway.train

    def noisy(model, order):
        trained, weights = train(model, order), {}
        for name, before in model.active.weights.items():
            spread = scale * np.sqrt(np.mean((trained.weights[name] - before) ** 2))
            weights[name] = before + rng.normal(0, spread, before.shape).astype(np.float32)
        return trained._replace(weights=weights)

    gateway.train, gateway.judge = noisy, lambda _, shifts: rng.normal(size=len(shifts))


def bonuses(gateways_of, count, chosen, steps, rounds, seed):
    """The mean for a gateway that sends noise, and for an honest one."""
    model, gateways, _ = gateways_of(count, seed)
    noisy, earned = dict(zip(gateways, (1, 10), strict=False)), Counter()
    for name, scale in noisy.items():
        send_noise(gateways[name], scale, np.random.default_rng([seed, scale]))
    rules = Rules(gateways_per_round=chosen, steps=steps, **NO_NEW_TASK)
    contracts = ContractSettings(rewards_per_round=1000, bonus_per_round=1)
    fleet = LocalFleet(rules, model, gateways, seed=seed, contracts=contracts)
    accepted = {name for _ in range(rounds) for name in fleet.round().accepted}
    assert accepted >= set(noisy)
    for credit in fleet.credits:
        earned[credit.gateway] += credit.bonus
    return fmean(earned[it] for it in noisy), fmean(earned[it] for it in gateways if it not in noisy)


def pay(report):
    schemes(report)
    own, *others = map(left_after_energy, (None, 0, 1, 2))
    print(f"left after energy: {own:.2f} by its own choice; by always one item, {np.round(others, 2).tolist()}")
    report.at_most("most gained by taking another item", round(max(others) - own, 9), 0)
    for topic, runs in (
        ("digits", [bonuses(digit_gateways, 20, 10, 20, 30, seed) for seed in range(5)]),
        ("network", [bonuses(network_gateways, 10, 5, 100, 15, 0)]),
    ):
        noisy, honest = np.mean(runs, axis=0)
        report.at_most(f"{topic}: bonus for noise, of the mean honest one", 100 * noisy / honest, 5, "%")
