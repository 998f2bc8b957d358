"""Budgets and contracts in whole rounds."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.federation.economy.settings import BudgetSettings, ContractSettings
from modegate.agent.federation.economy.terms import SKETCH_SIZE, Bid, Costs, Probe
from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.rules import Rules
from support.budgets import TIMINGS, Bowl, metered
from support.fleet_learners import SIZE, flat_model, grow

BUDGET = BudgetSettings(time_s=200, energy_j=8)
CONTRACTS = ContractSettings(rewards_per_round=5, bonus_per_round=1)


def fleet_of(count=5, budget=None, contracts=None, rules=(), **others):
    gateways = {f"g{index}": metered(Bowl(1 + index / 100)) for index in range(count)} | others
    rules = Rules(**{"every_s": 0.001, "report_s": 1, "gateways_per_round": len(gateways)} | dict(rules))
    return LocalFleet(rules, flat_model(), gateways, grow=grow, budget=budget, contracts=contracts)


def run(fleet, rounds):
    return [fleet.round() for _ in range(rounds)]


def earned(fleet, kind):
    totals = Counter()
    for credit in fleet.credits:
        totals[credit.gateway] += getattr(credit, kind)
    return +totals


def test_a_fleet_with_neither_asks_for_no_bids_and_pays_nothing():
    fleet = fleet_of()
    assert {record.steps for record in run(fleet, 3)} == {Rules().steps}
    assert not fleet.credits and not fleet.participants["g0"].call.terms


@pytest.mark.parametrize("contracts", [None, CONTRACTS])
@pytest.mark.parametrize(("time_s", "energy_j"), [(30, 1000), (10_000, 5), (40, 12)])
def test_training_uses_up_a_budget_and_never_exceeds_it(time_s, energy_j, contracts):
    fleet, took_s = fleet_of(budget=BudgetSettings(time_s=time_s, energy_j=energy_j), contracts=contracts), 0
    gateways, accounts = fleet.learners.values(), fleet.coordinator.state.accounts
    if contracts:
        assert fleet.round().outcome == "watched"  # the first menu needs the fleet's costs
    before_j = sum(it.spent_j for it in gateways)
    while (record := fleet.round()).outcome == "averaged":
        took_s += max(it.reporting_s for it in gateways) + max(it.training_s for it in gateways)
        spent_j = sum(it.spent_j for it in gateways) - before_j
        assert {it.learner.orders[-1].steps for it in gateways} == {record.steps}
    assert (record.outcome, " bind" in accounts.obstacle) == ("over_budget", True)
    assert took_s <= accounts.spent_s <= time_s and spent_j - 1e-9 <= accounts.spent_j <= energy_j
    assert max(accounts.spent_s / time_s, accounts.spent_j / energy_j) > 0.85


def test_less_time_makes_gateways_run_faster_and_send_louder():
    def pace(time_s):
        budget = BudgetSettings(time_s=time_s, energy_j=100, steps=(50, 50))
        slow_link = {name: metered(Bowl(), bandwidth_hz=2000) for name in "ab"}
        fleet = fleet_of(0, budget, **slow_link)
        fleet.round()
        return fleet.learners["a"].learner.orders[0].pace

    hurried, easy = pace(50), pace(50_000)
    assert hurried.speed > easy.speed == 0.25 and hurried.transmit_w > easy.transmit_w


def test_gateways_whose_data_differ_get_fewer_steps():
    def steps(spread):
        gateways = {str(it): metered(Bowl(1 + it * spread)) for it in (-1, 0, 1)}
        fleet = fleet_of(0, BudgetSettings(time_s=1e6, energy_j=1e4, phi=0.025), **gateways)
        return run(fleet, 6)[-1].steps

    assert steps(3) < steps(0)


def test_a_gateways_own_limits_win():
    careful = metered(Bowl(), max_steps=3, cpu_share=(0.1, 0.2), transmit_w=(0.001, 0.002))
    fleet = fleet_of(budget=BudgetSettings(time_s=30, energy_j=1000, steps=(20, 20)), careful=careful)
    assert "careful" in fleet.round().accepted
    (order,) = careful.learner.orders
    assert order.steps == 3 and order.pace.speed <= 0.2 and order.pace.transmit_w <= 0.002
    greedy = fleet.learners["g0"].learner.orders[0]
    assert careful.bidder.duty(greedy) == (3, 0.2, 0.002)


def test_a_new_task_gets_a_new_budget():
    fleet = fleet_of(budget=BUDGET)
    while fleet.round().outcome == "averaged":
        pass
    assert {record.outcome for record in run(fleet, 12)} == {"over_budget"}
    for gateway in fleet.learners.values():
        gateway.learner.entropy += 5
    records = run(fleet, 5)
    grew = [record.grew for record in records].index(True)
    assert records[grew + 1].outcome == "averaged"


@pytest.mark.parametrize("odd", [metered(Bowl(), cpu_w=1000), metered(Bowl(), TIMINGS._replace(setup_s=15))])
def test_a_gateway_that_is_too_dear_or_too_slow_is_left_out(odd):
    record = fleet_of(budget=BUDGET, rules={"deadline_s": 10}, odd=odd).round()
    assert len(record.accepted) == 5 and "odd" not in record.chosen


_ANY = st.sampled_from([1e-9, 1e-4, 1, 1e4, 1e12])
_RANGE = st.lists(st.sampled_from([1e-9, 0.01, 1]), min_size=2, max_size=2).map(sorted)


@pytest.mark.filterwarnings("error")
@given(st.tuples(*[_ANY] * 10), _RANGE, _RANGE, st.integers(0, 3), st.sampled_from([None, CONTRACTS]), st.booleans())
def test_no_claim_stops_the_rounds_or_breaks_the_budget(numbers, speeds, powers, honest, contracts, sets_power):
    costs = Costs(*numbers[:5], *speeds, *powers, *numbers[5:7], sets_power)
    liars = {name: metered(Bowl()) for name in "ab"}
    for liar in liars.values():
        liar.bid = lambda *_: Bid(costs, True, 0)
        probe = Probe(*numbers[7:], (numbers[0],) * SKETCH_SIZE)
        liar.train = lambda *given, liar=liar, probe=probe: liar.learner.train(*given)._replace(probe=probe)
    fleet = fleet_of(honest, BUDGET, contracts, **liars)
    run(fleet, 3)
    accounts = fleet.coordinator.state.accounts
    assert accounts.spent_s <= BUDGET.time_s * (1 + 1e-9) and accounts.spent_j <= BUDGET.energy_j * (1 + 1e-9)
    assert not any(participant.refused for participant in fleet.participants.values())


def test_a_silent_gateway_cannot_take_a_round_past_the_time_budget():
    fleet = fleet_of(budget=BudgetSettings(time_s=20, energy_j=1000))
    fleet.learners["g0"].train = lambda *_: fleet.away.add("g0")
    fleet.participants["g0"].update = lambda *_: None
    assert len(fleet.round().accepted) == 4
    assert 15 < fleet.coordinator.state.accounts.spent_s <= 20
    assert fleet.round().outcome == "over_budget"


def test_only_an_accepted_update_is_paid_and_a_gateway_may_decline():
    broken, dear, idle = metered(Bowl(lie=lambda it: it * np.nan)), metered(Bowl(), price_per_j=100), metered(Bowl())
    broken.train, idle.train = broken.learner.train, lambda *_: None
    fleet = fleet_of(3, contracts=CONTRACTS, broken=broken, dear=dear, idle=idle)
    records = run(fleet, 4)
    assert not dear.learner.orders and records[-1].refused == {"non_finite": 1} and records[-1].declined == ["idle"]
    rewards = [(it.round, it.gateway) for it in fleet.credits if it.reward]
    assert rewards == [(number, f"g{index}") for number in (2, 3, 4) for index in range(3)]


def test_an_update_after_the_deadline_earns_nothing():
    fleet, held = fleet_of(contracts=CONTRACTS), []
    run(fleet, 1)
    late = fleet.participants["g0"]
    update = late.update
    late.update = lambda *given: (update(*given), held.append(late.outgoing.pop()))
    assert "g0" in fleet.round().chosen
    fleet.coordinator.receive("g0", held[0])
    assert fleet.coordinator.state.refused == {"late": 1}
    late.update = update
    fleet.away.add("g0")
    run(fleet, 1)
    assert sorted(earned(fleet, "reward")) == ["g1", "g2", "g3", "g4"]


def test_a_fleet_that_all_declines_says_so():
    fleet = fleet_of(0, contracts=CONTRACTS, **{name: metered(Bowl(), price_per_j=100) for name in "abc"})
    assert [record.outcome for record in run(fleet, 2)] == ["watched", "no_takers"]


def test_no_round_pays_more_than_its_rewards_and_bonus():
    fleet = fleet_of(12, contracts=ContractSettings(rewards_per_round=3, bonus_per_round=1, haste=1000))
    for index, gateway in enumerate(fleet.learners.values()):
        gateway.learner.entropy = 0.1 / (1 + index)
    for record in run(fleet, 6)[1:]:
        credits = [it for it in fleet.credits if it.round == record.number]
        assert 2 < sum(it.reward for it in credits) <= 3 + 1e-9 and sum(it.bonus for it in credits) <= 1 + 1e-9
    assert len({it.reward for it in fleet.credits if it.round == 3 and it.reward}) > 1


def test_noise_earns_no_bonus_whatever_quality_it_declares():
    rng = np.random.default_rng(0)
    noisy = metered(Bowl(lie=lambda it: rng.normal(0, it.std() + abs(it.mean()), SIZE).astype(np.float32)))
    noisy.learner.entropy, noisy.judge = 1e-6, lambda _, shifts: [-1e6] * len(shifts)
    fleet = fleet_of(contracts=CONTRACTS, noisy=noisy)
    run(fleet, 5)
    assert sorted(earned(fleet, "bonus")) == [f"g{index}" for index in range(5)]


def test_all_zero_scores_pay_nothing():
    fleet = fleet_of(0, contracts=CONTRACTS, **{name: metered(Bowl(target=0)) for name in "abc"})
    run(fleet, 4)
    assert earned(fleet, "reward") and not earned(fleet, "bonus")


def test_no_owner_scores_its_own_updates():
    owners = {"north": ("g0", "g1", "g2"), "south": ("g3", "g4")}
    fleet = fleet_of(contracts=ContractSettings(rewards_per_round=5, bonus_per_round=1, owners=owners))
    seen = {}
    for name, gateway in fleet.learners.items():
        gateway.judge = lambda _, shifts, name=name: [seen.setdefault(name, len(shifts))] * len(shifts)
    run(fleet, 3)
    assert seen == {"g0": 2, "g1": 2, "g2": 2, "g3": 3, "g4": 3}
    assert {(it.gateway, it.owner) for it in fleet.credits} == {(it, key) for key in owners for it in owners[key]}
