import numpy as np
import pytest

from modegate.agent.learning.a3c import Workers, quantised
from modegate.agent.learning.checkpoint import restore_progress, save_progress
from modegate.agent.learning.course import Course, Progress, Stage
from modegate.models.errors import ModelError
from modegate.models.heads import matching_columns
from modegate.models.progressive import ProgressiveNetwork
from support.toy_environment import ToyEnvironment, toy_rows

STAGES = (Stage("up", 6, (3, 3), validation_sites=1), Stage("down", 8, (3,), validation_sites=1))


@pytest.fixture(scope="module")
def workers():
    with Workers(ToyEnvironment(), 2) as workers:
        yield workers


def finish(stages, workers, progress=None):
    progress = progress or Progress.begin(stages)
    list(Course(stages, progress, workers).steps())
    return progress


@pytest.fixture(scope="module")
def trained(workers):
    return finish(STAGES, workers)


@pytest.mark.parametrize(("column", "task"), [(0, "up"), (1, "down")])
def test_each_task_is_learned_and_finds_its_column_with_no_label(trained, column, task):
    model = quantised(trained.finished)
    assert ToyEnvironment().coverage(task, 5, None) < 0.55
    assert ToyEnvironment().coverage(task, 5, model) > 0.9
    assert set(matching_columns(model.outputs(toy_rows(task, 200, 5)[0]))) == {column}


def test_the_progress_bar_knows_how_many_sites_there_will_be(trained):
    assert trained.played == sum(stage.sites for stage in STAGES)


def test_a3c_learns_from_reward_alone():
    with Workers(ToyEnvironment(hindsight=False), 2) as workers:
        curve = finish([Stage("up", 2, (30,), validation_sites=1)], workers).curve
    assert curve[0].coverage < 0.55
    assert curve[-1].coverage > 0.8


def test_a_column_that_must_improve_and_does_not_is_dropped(trained, workers):
    stages = [Stage("up", 1, (1,), validation_sites=1, must_improve=True)]

    class Unimpressed:
        play, improve = workers.play, workers.improve

        def coverages(self, network, task, sites):
            return [0.8 if network is trained.finished else 0.799]

    assert finish(stages, Unimpressed(), Progress.begin(stages, trained.finished)).finished is trained.finished


def test_the_best_checkpoint_is_kept_when_later_ones_are_worse(workers):
    seen = []

    class Declining:
        play, improve = workers.play, workers.improve

        def coverages(self, network, task, sites):
            if not network:
                return [0.5]
            seen.append(network.active.flat.copy())
            return [[0.6, 0.8, 0.7][len(seen) - 1]]

    kept = finish(STAGES[:1], Declining()).finished.active.flat
    assert [np.array_equal(kept, flat) for flat in seen] == [False, True, False]


def test_a_course_resumes_where_it_was_saved(workers, tmp_path):
    interrupted = Progress.begin(STAGES)
    steps = Course(STAGES, interrupted, workers).steps()
    for _ in range(4):
        next(steps)
    save_progress(interrupted, tmp_path / "checkpoint", "toy")

    resumed = Progress.begin(STAGES)
    restore_progress(resumed, tmp_path / "checkpoint", "toy")
    finish(STAGES, workers, resumed)

    assert resumed.curve[:-1] == interrupted.curve
    assert resumed.played == sum(stage.sites for stage in STAGES)
    rows = toy_rows("up", 50, 1)[0]
    old = ProgressiveNetwork(resumed.finished.columns[:1])
    assert np.array_equal(quantised(old).score(rows), quantised(interrupted.finished).score(rows))
    assert ToyEnvironment().coverage("down", 5, resumed.finished) > 0.9


def test_another_courses_checkpoint_is_refused(trained, tmp_path):
    save_progress(trained, tmp_path / "checkpoint", "toy")
    with pytest.raises(ModelError, match="other traces"):
        restore_progress(Progress.begin(STAGES), tmp_path / "checkpoint", "another")
