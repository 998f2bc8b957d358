"""One round, driven a message at a time."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.federation.coordinator import MAX_FAVOURS, Coordinator
from modegate.agent.federation.differences import compress
from modegate.agent.federation.local import work
from modegate.agent.federation.messages import Order, Report, Update, Wanted, WholeColumn
from modegate.agent.federation.participant import Participant
from modegate.agent.federation.rules import Rules
from modegate.agent.federation.signing import Signer
from modegate.agent.federation.state import State
from modegate.agent.federation.wire import encode
from support.fleet_learners import SIZE, Puller, column, flat_model

SIGNER = Signer(bytes(32))
RULES = Rules(gateways_per_round=3, quorum=2, report_s=10, deadline_s=10, every_s=100)
ONES = np.ones(SIZE, np.float32)


def new_coordinator(model=None, state=None, signer=SIGNER):
    return Coordinator(RULES, signer, model or flat_model(), state or State(), grow=None, seed=0, now=0)


def training(coordinator=None, now=0):
    coordinator = coordinator or new_coordinator()
    coordinator.tick(now)
    for name in "abc":
        report = Report(coordinator.state.round.number, coordinator.model.version, "1", 1, 0.1, 0.1, 0.1, 9)
        coordinator.receive(name, encode(report))
    coordinator.tick(now + 10)
    assert coordinator.state.phase == "training"
    return coordinator


def update(coordinator, difference=ONES, content=None, **changes):
    model = coordinator.model
    good = Update(coordinator.state.round.number, model.version, model.lineage, 9)
    return encode(replace(good, **changes), content or compress(difference))


def finish(coordinator, now=20):
    for name in "bc":
        coordinator.receive(name, update(coordinator))
    coordinator.tick(now)
    return coordinator.take_effects()


@pytest.mark.parametrize(
    ("reason", "changes"),
    [
        ("stale", {"version": 7}),
        ("stale", {"round": 5}),
        ("wrong_lineage", {"lineage": "other"}),
        ("oversized", {"content": bytes(100_000)}),
        ("non_finite", {"difference": ONES * np.nan}),
        ("non_finite", {"difference": ONES * np.inf}),
        ("malformed", {"difference": ONES[:10]}),
        ("malformed", {"content": b"\x80\x04K\x01."}),
        ("malformed", {"samples": -1}),
    ],
)
def test_a_bad_update_is_counted_and_changes_nothing(reason, changes):
    coordinator = training()
    coordinator.receive("a", update(coordinator, **{"difference": -ONES} | changes))
    (record,) = finish(coordinator).rounds
    assert (record.refused, record.accepted) == ({reason: 1}, ["b", "c"])
    assert coordinator.state.members["a"].last_refusal == reason
    assert np.allclose(coordinator.model.active.vector, 1)


def test_an_update_counts_once_and_only_in_its_round():
    coordinator = training()
    sent = update(coordinator)
    for name in ("b", "stranger"):
        coordinator.receive(name, sent)
    finish(coordinator)
    for name in "ab":
        coordinator.receive(name, sent)
    assert coordinator.state.refused == {"not_chosen": 1, "duplicate": 2, "late": 1}
    finish(training(coordinator, 100), 120)
    training(coordinator, 200).receive("a", sent)
    assert coordinator.state.refused["stale"] == 1
    assert [member.accepted for member in coordinator.state.members.values()] == [0, 2, 2]


def test_gateways_with_nothing_to_teach_end_a_round_at_once_and_are_no_fault():
    coordinator = training()
    for name, samples in (("a", 0), ("b", 0), ("c", 9)):
        coordinator.receive(name, update(coordinator, samples=samples))
    coordinator.tick(11)
    (record,) = coordinator.take_effects().rounds
    assert (record.outcome, record.declined, record.refused, record.version) == ("watched", ["a", "b"], {}, 1)


def test_a_report_that_is_not_finite_is_refused():
    coordinator = new_coordinator()
    coordinator.tick(0)
    coordinator.receive("a", encode(Report(1, 1, "1", 1, float("nan"), 0.1, 0.1, 9)))
    assert (coordinator.state.refused, coordinator.state.round.reports) == ({"non_finite": 1}, {})


def test_a_later_release_may_add_keys_but_not_change_the_protocol():
    coordinator = new_coordinator()
    coordinator.tick(0)
    fields = json.loads(encode(Report(1, 1, "9", 1, 0.1, 0.1, 0.1, 9)))
    for name, more in (("a", {"joules": 4}), ("b", {"protocol": 2})):
        coordinator.receive(name, json.dumps(fields | more).encode() + b"\n")
    assert (list(coordinator.state.round.reports), coordinator.state.refused) == (["a"], {"other_protocol": 1})


def test_asking_for_columns_without_end_is_refused():
    coordinator = new_coordinator()
    for _ in range(100):
        coordinator.receive("a", encode(Wanted(coordinator.model.digests)))
    assert len(coordinator.take_effects().letters) == MAX_FAVOURS


JSON = st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=4)


@given(st.data())
def test_no_message_raises_at_either_end(data):
    coordinator, participant = training(), Participant("a", 1, SIGNER.public_key)
    call = coordinator.take_effects().call
    genuine = [call, update(coordinator), encode(Wanted(("a",))), encode(WholeColumn("t"), column().to_bytes())]
    line, _, rest = data.draw(st.sampled_from(genuine)).partition(b"\n")
    fields = json.loads(line)
    fields |= data.draw(st.dictionaries(st.sampled_from(sorted(fields)), JSON, max_size=2))
    cut = data.draw(st.integers(0, len(rest)))
    payload = json.dumps(fields).encode() + b"\n" + rest[:cut] + data.draw(st.binary(max_size=4)) + rest[cut + 2 :]
    coordinator.receive("a", payload)
    participant.receive(payload)
    finish(coordinator)
    assert np.isfinite(coordinator.model.active.vector).all()
    assert participant.call is None


def joined(coordinator, **keys):
    participant = Participant("a", 1, SIGNER.public_key, flat_model().columns, **keys)
    coordinator.repeat(0)
    participant.receive(call := coordinator.take_effects().call)
    return participant, call


def test_a_model_signed_by_another_key_or_altered_on_the_way_is_refused():
    participant, _ = joined(new_coordinator(signer=Signer(bytes([1] * 32))))
    _, call = joined(new_coordinator())
    participant.receive(call.replace(b'"version":1', b'"version":9'))
    assert (participant.model, participant.refused) == (None, {"bad_signature": 2})


def test_weights_that_the_signed_call_does_not_name_are_never_used():
    coordinator = training()
    participant, _ = joined(coordinator)
    call = finish(coordinator).call
    participant.receive(call.replace(compress(ONES), compress(-ONES)))
    participant.receive(encode(WholeColumn("first"), column(-1).to_bytes()))
    assert (participant.model, participant.refused) == (None, {"unknown_column": 1})
    coordinator.receive("a", participant.outgoing.pop())
    participant.receive(coordinator.take_effects().letters[0][1])
    assert participant.model.digests == coordinator.model.digests


def test_an_old_model_is_not_replayed_even_after_a_restart():
    coordinator = training()
    participant, old = joined(coordinator)
    participant.receive(finish(coordinator).call)
    restarted = Participant("a", 1, SIGNER.public_key, flat_model().columns, participant.mark)
    for gateway in (participant, restarted):
        gateway.receive(old)
        assert gateway.refused == {"replayed": 1}
    assert (participant.model.version, restarted.model) == (2, None)


def test_an_order_is_for_one_gateway_and_trains_once():
    participant, _ = joined(training())
    learner = Puller()
    work(participant, learner)
    participant.receive(encode(Order("b", 1, 1, 5), signer=SIGNER))
    assert not work(participant, learner)
    answers = []
    for _ in range(2):
        participant.receive(encode(Order("a", 1, 1, 5), signer=SIGNER))
        answers += work(participant, learner)
    assert len(learner.orders) == 1
    assert answers == [answers[0]] * 2


def test_an_aggregator_that_lost_its_state_counts_on_from_what_it_signed():
    coordinator = training()
    participant, _ = joined(coordinator)
    participant.receive(finish(coordinator).call)
    blank = new_coordinator()
    blank.tick(0)
    participant.receive(blank.take_effects().call)
    blank.receive("a", proof := participant.outgoing.pop())
    participant.receive(blank.take_effects().call)
    assert participant.call.version == blank.model.version == 3
    for forged_or_old in (proof.replace(b'"version":2', b'"version":9'), proof):
        blank.receive("a", forged_or_old)
    assert (blank.model.version, blank.state.refused) == (3, {"bad_signature": 1})
