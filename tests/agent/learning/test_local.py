"""Scoring, training and the gate, on one gateway's history."""

import numpy as np
import pytest

from modegate.agent.learning.alone import propose
from modegate.agent.learning.columns import learned_columns
from modegate.agent.learning.gate import judge
from modegate.agent.learning.history import History
from modegate.agent.learning.local import slope_of, train
from modegate.agent.learning.scoring import heads_of, score
from modegate.models.heads import GAIN, MATCH
from support.histories import BASE, familiar_episode, grown, learned, rows_of, surprising_episode

FAMILIAR, SURPRISING = History((familiar_episode(7),)), History((surprising_episode(7),))


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr("modegate.agent.learning.alone.STEPS", 200)


def gain_over_shipped(network, states):
    return heads_of(network, states)[:, GAIN] - heads_of(BASE.network, states)[:, GAIN]


def with_bias(network, head, change):
    changed = network.with_active(network.active.flat.copy())
    changed.active.parameters["bias2"][head] += change
    return changed


def test_only_undervalued_traffic_is_a_surprise_and_learning_ends_it():
    assert score(BASE.network, FAMILIAR).surprise == 0
    assert score(BASE.network, SURPRISING).surprise > 0.25
    assert score(learned(), SURPRISING).surprise == 0
    assert score(BASE.network, History()).rows == 0


def test_a_new_column_learns_the_new_task_and_leaves_the_old_ones():
    assert np.median(gain_over_shipped(learned(), rows_of(9, mark=1)["state"])) > 1.5
    assert np.mean(gain_over_shipped(learned(), BASE.anchors) == 0) > 0.98


def test_with_nothing_new_there_is_nothing_to_teach():
    network = grown()
    flat, samples = train(network, FAMILIAR, BASE.anchors, 50, 0)
    assert samples == 0 and np.array_equal(flat, network.active.flat)
    assert propose(BASE.network, FAMILIAR, BASE.anchors, 0) is None


def test_held_out_rows_never_train():
    spoilt = surprising_episode(7)
    spoilt.rows["state"][spoilt.rows["held_out"]] //= 2
    flats = [train(grown(), history, BASE.anchors, 5, 0).flat for history in (SURPRISING, History((spoilt,)))]
    assert np.array_equal(*flats) and not np.array_equal(flats[0], grown().active.flat)


def test_exemplars_keep_a_task_whose_episodes_are_gone():
    first, second = rows_of(3, mark=1)["state"], History((surprising_episode(4, mark=-1),))

    def drift(history):
        network = learned().with_active(train(learned(), history, BASE.anchors, 200, 0).flat)
        return np.mean(np.abs(heads_of(network, first)[:, GAIN] - heads_of(learned(), first)[:, GAIN]))

    assert drift(second._replace(exemplars=rows_of(5, mark=1)["state"])) < drift(second) / 2


def test_a_second_task_gets_a_second_column():
    candidate = propose(learned(), History((surprising_episode(4, mark=-1),)), BASE.anchors, 0)
    assert learned_columns(candidate) == 2
    assert np.array_equal(candidate.columns[-2].flat, learned().active.flat)


def test_the_gradient_is_that_of_the_loss():
    slope, flat = slope_of(learned(), SURPRISING, BASE.anchors), grown().active.flat.astype(float)
    gradient = slope(flat)[1]
    step = 1e-4 * gradient / np.linalg.norm(gradient)
    assert (slope(flat + step)[0] - slope(flat - step)[0]) / 2 == pytest.approx(gradient @ step, rel=0.02)


@pytest.mark.parametrize(
    ("history", "must_improve", "accepted"),
    [
        (SURPRISING, True, True),
        (FAMILIAR, True, False),
        (FAMILIAR, False, True),
        (History(), True, False),
        (History(), False, True),
    ],
)
def test_a_gateways_own_model_must_be_better_and_its_fleets_no_worse(history, must_improve, accepted):
    assert judge(learned(), BASE.network, history, BASE.anchors, must_improve=must_improve).accepted == accepted


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({GAIN: np.nan}, "not finite"),
        ({GAIN: 3, MATCH: 50}, "old tasks"),
        ({GAIN: -5}, "held-out history by +"),
    ],
)
def test_the_gate_refuses_a_harmful_model(changes, reason):
    candidate = learned()
    for head, change in changes.items():
        candidate = with_bias(candidate, head, change)
    verdict = judge(candidate, learned(), SURPRISING, BASE.anchors, must_improve=False)
    assert not verdict.accepted and reason in verdict.reason


def test_a_model_that_is_worse_than_the_shipped_one_is_refused_whatever_runs():
    poor = with_bias(learned(), GAIN, -5)
    assert not judge(poor, poor, SURPRISING, BASE.anchors, must_improve=False).accepted


@pytest.mark.parametrize(("weight", "accepted"), [(0.01, True), (1, False)], ids=["small lead", "large lead"])
def test_only_a_clear_lead_of_the_running_model_shuts_out_a_fleets(weight, accepted):
    episode = surprising_episode(7)
    episode.rows["weight"][len(episode.rows) // 2 :] = weight
    history = History((episode,))
    assert judge(learned(), BASE.network, history, BASE.anchors, must_improve=True).accepted
    assert judge(grown(), learned(), history, BASE.anchors, must_improve=False).accepted == accepted


def test_surprise_counts_in_full_only_after_two_hours():
    (episode,) = SURPRISING.episodes
    young, old, older = (score(BASE.network, History((episode._replace(duration_s=3600 * it),))) for it in (0.5, 2, 9))
    assert 4 * young.surprise == old.surprise == older.surprise
