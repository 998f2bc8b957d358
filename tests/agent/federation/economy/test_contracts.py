from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from modegate.agent.federation.economy.bidding import Bidder, steps_of, upload_bits, utilities
from modegate.agent.federation.economy.contracts import best_items
from modegate.agent.federation.economy.menus import draw_up
from modegate.agent.federation.economy.planner import InfeasibleError
from modegate.agent.federation.economy.settings import ContractSettings, Limits
from modegate.agent.federation.economy.terms import Terms
from modegate.agent.federation.rules import Rules
from support.budgets import TIMINGS, brute_force_profit, market, random_market, worked_menus
from support.fleet_learners import flat_model

TYPES = st.lists(st.floats(0.01, 5), min_size=1, max_size=8).map(lambda gaps: tuple(accumulate(gaps, initial=1))[1:])


def test_the_worked_values():
    for found, wanted in worked_menus():
        assert found == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_menu_is_as_good_as_brute_force(seed):
    example = random_market(np.random.default_rng(seed))
    profit = example.profit(best_items(example))
    assert 0.98 * profit < brute_force_profit(example, grid=40) <= profit + 1e-9


@given(TYPES, st.integers(0, 999), st.floats(0.01, 1000), st.floats(5, 200), st.floats(0.2, 20))
def test_every_menu_meets_every_constraint(types, seed, satisfaction, budget, deadline_s):
    shares = np.random.default_rng(seed).dirichlet([0.5] * len(types)) + 1e-6
    example = market(shares, types, satisfaction=satisfaction, budget=budget, deadline_s=deadline_s)
    try:
        items = best_items(example)
    except InfeasibleError:
        reject()
    assert example.payment(items) <= budget * (1 + 1e-9)
    for type_, own in enumerate(items):
        gains = [item.reward - example.cost(type_, item.speed) for item in items]
        assert gains[type_] >= max(0, *gains) - 1e-9
        assert example.min_speed <= own.speed <= example.max_speed and example.work_s[type_] / own.speed < deadline_s


@given(TYPES, st.integers(1, 2000), st.floats(0.5, 500), st.floats(2, 240), st.lists(st.floats(0, 3), max_size=30))
def test_a_gateway_takes_the_published_item_of_its_own_type(types, steps, rewards, deadline_s, cross_entropies):
    settings, model = ContractSettings(rewards_per_round=rewards, types=types), flat_model()
    costs, bits = Limits().costs(TIMINGS, False), upload_bits(model)
    try:
        menu = draw_up(settings, Rules(deadline_s=deadline_s), costs, bits, steps, cross_entropies)
    except InfeasibleError:
        reject()
    for cross_entropy in [*cross_entropies, *(menu.cross_entropy * types[0] / it / 1.001 for it in types)]:
        bidder = Bidder(Limits(), False)
        item = bidder.bid(Terms(menu), model, TIMINGS, cross_entropy).item
        gains = utilities(menu, costs, steps_of(types, bidder.type, steps), bits, menu.price_per_j)
        assert item >= bidder.type
        assert gains[item] == pytest.approx(gains[bidder.type], abs=1e-6)
        assert gains[bidder.type] >= max(0, *gains) - 1e-6


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"budget": 5}, "Rewards bind.*`contracts.rewards_per_round`"), ({"deadline_s": 0.3}, "deadline binds")],
)
def test_an_infeasible_market_names_the_limit_that_binds(changes, message):
    with pytest.raises(InfeasibleError, match=message):
        best_items(market(**changes))
