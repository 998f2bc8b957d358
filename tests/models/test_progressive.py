import numpy as np
import pytest

from modegate.models.fitting import MAX_COLUMNS, fit, gradient, with_new_column
from modegate.models.heads import GAIN, HEADS, MATCH, filtered
from support.networks import random_network, random_rows


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_gradients_agree_with_finite_differences(columns):
    network = random_network(columns)
    network = network.with_active(network.active.flat.astype(np.float64))
    rows = random_rows(5).astype(np.float64)
    rng = np.random.default_rng(2)
    wanted = rng.normal(size=(5, HEADS))
    analytic = network.active.with_parameters(gradient(network, rows, lambda heads: heads - wanted)).parameters

    def loss():
        return 0.5 * ((network.forward(rows)[-1].layers[-1] - wanted) ** 2).sum()

    for name, values in network.active.parameters.items():
        for position in rng.integers(values.size, size=12):
            values.flat[position] += 1e-6
            above = loss()
            values.flat[position] -= 2e-6
            below = loss()
            values.flat[position] += 1e-6
            assert analytic[name].flat[position] == pytest.approx((above - below) / 2e-6, abs=1e-5), name


def test_a_row_scores_the_same_whatever_is_beside_it():
    network, rows = random_network(3), random_rows(40)
    np.testing.assert_allclose(network.score(rows)[7:8], network.score(rows[7:8]), atol=1e-5)


def test_a_new_column_changes_no_answer_until_it_trains():
    network, rows = random_network(2), random_rows(100)
    assert np.array_equal(network.grown("new", np.random.default_rng(0)).score(rows), network.score(rows))


def test_training_moves_only_the_active_column():
    network, rows = random_network(3), random_rows(64)
    before = network.outputs(rows)
    fit(network, lambda: (rows, lambda heads: (heads - 1) / 64), steps=300)
    after = network.outputs(rows)
    assert np.array_equal(after[:, :2], before[:, :2])
    assert np.abs(after[:, 2] - 1).mean() < 0.1


@pytest.mark.parametrize(("claims", "chosen"), [((5, 1, 0.1), 2), ((5, 0.1, -1), 1), ((-3, -1, 0), 0), ((7, -1, 2), 2)])
def test_the_newest_column_that_claims_a_row_wins_however_loud_the_others(claims, chosen):
    outputs = np.zeros((1, 3, HEADS))
    outputs[0, :, MATCH] = claims
    outputs[0, :, GAIN] = range(3)
    assert filtered(outputs)[0, GAIN] == chosen


def test_growth_past_the_cap_distils_the_columns_into_one():
    rng = np.random.default_rng(0)
    network, rows = random_network(1), random_rows(4000)
    for task in range(1, MAX_COLUMNS):
        network = with_new_column(network, f"task-{task}", rows, rng)
        wanted = np.zeros((len(rows), HEADS), np.float32)
        wanted[:, GAIN], wanted[:, MATCH] = task, 4 * rows[:, task] - 2
        fit(network, lambda wanted=wanted: (rows[:500], lambda heads: (heads - wanted[:500]) / 500), steps=150)
    assert len(network.columns) == MAX_COLUMNS

    smaller = with_new_column(network, "one more", rows, rng)

    assert [column.task for column in smaller.columns] == ["task-0+task-1+task-2+task-3", "one more"]
    unseen = random_rows(1000, seed=9)
    answers = network.score(unseen)[:, GAIN]
    first_column_alone = np.abs(network.outputs(unseen)[:, 0, GAIN] - answers).mean()
    assert np.abs(smaller.score(unseen)[:, GAIN] - answers).mean() < first_column_alone / 3
