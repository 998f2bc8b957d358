import numpy as np
import pytest

from modegate.agent.learning.experience import Experience, Memory


def experience(worth):
    columns = dict.fromkeys(Experience._fields, np.ones(len(worth)))
    return Experience(**columns | {"states": np.zeros((len(worth), 3)), "worth": np.array(worth, float)})


def test_thinning_keeps_the_surprises_and_the_mean():
    rows = experience([2.0] * 49_950 + [200.0] * 50)
    thinned = rows.thinned(2000, np.random.default_rng(0))
    assert thinned.size <= 2000
    assert (thinned.worth == 200).sum() >= 45
    assert np.average(thinned.worth, weights=thinned.weight) == pytest.approx(rows.worth.mean(), rel=0.02)


def test_a_small_new_task_is_drawn_as_often_as_all_the_old_ones():
    memory = Memory(1010, inputs=3)
    memory.add(experience([1] * 1000))
    memory.begin_task()
    memory.add(experience([2] * 10))
    batch = memory.draw(2000, np.random.default_rng(0))
    assert batch.own.mean() == pytest.approx(0.5, abs=0.05)
    assert np.array_equal(batch.rows.worth, batch.own + 1)
