import numpy as np
import pytest

from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.model import Model
from modegate.agent.federation.participant import Participant
from modegate.agent.federation.rules import Rules
from support.fleet_learners import SIZE, Puller, column, flat_model, grow


def fleet_of(count, model=None, clip=True, seed=0, **rules):
    learners = {f"g{index}": Puller() for index in range(count)}
    rules = Rules(**{"gateways_per_round": 5, "quorum": 2, "witnesses": 2} | rules)
    return LocalFleet(rules, model or flat_model(), learners, grow=grow, clip=clip, seed=seed)


def run(fleet, rounds):
    return [fleet.round() for _ in range(rounds)]


def meet_new_task(fleet):
    for name in ("g0", "g1", "g2"):
        fleet.learners[name].entropy += 5
    return next(record for record in (fleet.round() for _ in range(10)) if record.grew)


def test_the_fleet_converges_and_every_gateway_holds_the_same_bits():
    fleet = fleet_of(8)
    records = run(fleet, 12)
    assert all(record.outcome == "averaged" and len(record.accepted) == 5 and not record.refused for record in records)
    assert np.allclose(fleet.model.active.vector, 1, atol=0.01)
    assert {participant.model.digests for participant in fleet.participants.values()} == {fleet.model.digests}


def test_a_shipped_column_never_trains_and_a_new_task_gets_its_own():
    fleet = fleet_of(8, Model(1, (column(3),), trainable=False))
    assert {record.outcome for record in run(fleet, 12)} == {"watched"}
    assert not any(learner.orders for learner in fleet.learners.values())
    assert meet_new_task(fleet).outcome == "averaged"
    assert not any(record.grew for record in run(fleet, 30))
    frozen, active = fleet.model.columns
    assert frozen.digest == column(3).digest
    assert np.allclose(active.vector, 1, atol=0.01)


def test_a_round_goes_on_without_those_who_are_away_but_not_below_its_quorum():
    fleet = fleet_of(4)
    run(fleet, 1)
    fleet.away = {"g0", "g1"}
    assert fleet.round().accepted == ["g2", "g3"]
    fleet.away.add("g2")
    version = fleet.model.version
    assert fleet.round().outcome == "no_quorum"
    assert fleet.model.version == version


def test_a_gateway_that_was_long_away_catches_up_across_a_new_column():
    fleet = fleet_of(5)
    run(fleet, 2)
    fleet.away = {"g4"}
    run(fleet, 12)
    meet_new_task(fleet)
    run(fleet, 50)
    fleet.away = set()
    assert "g4" in run(fleet, 2)[-1].accepted
    assert fleet.participants["g4"].model.digests == fleet.model.digests


def test_another_shipped_model_joins_in_and_another_layout_stands_aside():
    fleet = fleet_of(4)
    key = fleet.participants["g0"]._public_key
    fleet.participants["g0"] = Participant("g0", 1, key, [column(9)])
    fleet.participants["g1"] = Participant("g1", 2, key)
    record = run(fleet, 2)[-1]
    assert record.accepted == ["g0", "g2", "g3"]
    assert not record.refused
    assert fleet.participants["g1"].model is None
    assert fleet.coordinator.state.members["g1"].layout == 2


def test_a_pin_stops_training_until_it_is_lifted():
    fleet = fleet_of(3)
    first = fleet.model
    run(fleet, 3)
    fleet.coordinator.impose(first, "pinned", pinned=True)
    assert {record.outcome for record in run(fleet, 3)} == {"pinned"}
    held = fleet.participants["g0"]
    assert (held.model.digests, held.model.version, held.call.forced_version) == (first.digests, 5, 5)
    fleet.coordinator.unpin()
    assert fleet.round().outcome == "averaged"


LIES = {
    "garbage": lambda difference: np.random.default_rng(0).normal(0, 1000, SIZE).astype(np.float32),
    "scaled": lambda difference: difference * 1e30,
    "flipped": lambda difference: difference * -10,
}


@pytest.mark.parametrize("lie", LIES)
def test_a_fifth_of_liars_ruins_a_plain_mean_but_not_this_one(lie):
    def error(clip):
        fleet = fleet_of(20, Model(1, (column(0.5),)), clip=clip, selection="random")
        for learner in list(fleet.learners.values())[:4]:
            learner.lie, learner.samples = LIES[lie], 10**9
        with np.errstate(all="ignore"):
            run(fleet, 40)
        return np.abs(fleet.model.active.vector - 1).max()

    assert error(clip=True) < 0.02
    assert not error(clip=False) < 1


def test_an_absurdly_long_update_counts_for_nothing():
    fleet = fleet_of(5, Model(1, (column(0.5),)))
    fleet.learners["g0"].lie = LIES["garbage"]
    assert fleet.round().clipped == ["g0"]
    assert np.allclose(fleet.model.active.vector, 0.75)


def test_liars_who_are_most_of_one_round_move_the_model_little():
    fleet = fleet_of(5, Model(1, (column(0.9),)))
    run(fleet, 3)
    for name in ("g0", "g1", "g2"):
        fleet.learners[name].lie = LIES["garbage"]
    assert fleet.round().clipped == ["g0", "g1", "g2"]
    assert np.abs(fleet.model.active.vector - 1).mean() < 0.1
