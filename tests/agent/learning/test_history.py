import numpy as np
import pytest

from modegate.agent.learning.herding import exemplars_of, herded
from modegate.agent.learning.history import MOST_EXEMPLARS, ROW, Episode, History, states_of, thinning
from modegate.models.heads import matching_columns
from support.histories import BASE, learned, rows_of


def test_thinning_keeps_the_totals_and_the_rare_outcome():
    totals = []
    for seed in range(20):
        rng, rows = np.random.default_rng(seed), np.zeros(5000, ROW)
        rows["weight"], rows["sender"], rows["worth"] = 1, np.arange(5000) % 7, np.arange(5000) % 7
        rows["readings"][1234] = 1
        kept = thinning(rows, 300, rng)
        assert len(kept) == 300 and 1234 in kept
        totals.append(rows["weight"][kept] @ rows["worth"][kept])
    assert np.mean(totals) == pytest.approx(rows["worth"].sum(), rel=0.04)


def test_the_latest_rows_reach_back_as_far_as_asked():
    history = History(tuple(Episode(np.zeros(count, ROW), 100.0) for count in (1, 10, 100)))
    assert [len(history.latest(duration_s)) for duration_s in (50, 100, 150, 9999)] == [100, 100, 110, 111]
    assert not len(History().latest(100))


def test_any_first_few_herded_rows_are_nearer_the_mean_than_random_ones():
    rng = np.random.default_rng(0)
    features = rng.gamma(1.0, size=(500, 16))
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    order = herded(features, 40)

    def distance(rows):
        return np.linalg.norm(unit[rows].mean(axis=0) - unit.mean(axis=0))

    assert len(set(order)) == 40
    for count in (5, 20, 40):
        assert distance(order[:count]) < min(distance(rng.choice(500, count, replace=False)) for _ in range(30))
    assert sorted(herded(features[:3], 40)) == [0, 1, 2]


def test_a_rare_task_keeps_its_exemplars_among_many_of_the_others():
    network, rare = learned(), rows_of(5, mark=1)["state"][:100]
    kept = exemplars_of(network, np.concatenate([BASE.anchors, rare]))
    assert len(kept) <= MOST_EXEMPLARS
    assert np.count_nonzero(matching_columns(network.outputs(states_of(kept))) == len(network.columns) - 1) >= 95
