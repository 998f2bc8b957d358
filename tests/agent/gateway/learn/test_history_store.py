import numpy as np
import pytest

from modegate.agent.gateway.learn.errands import Situation
from modegate.agent.gateway.learn.jobs import Jobs
from modegate.agent.gateway.learn.store import HistoryStore
from modegate.agent.learning.history import MOST_EPISODES, MOST_EXEMPLARS, NO_ROWS, Episode
from modegate.models.files import SHIPPED
from support.histories import ROWS, familiar_episode


@pytest.fixture
def store(tmp_path):
    return HistoryStore(tmp_path)


def files(store):
    return sorted(store.folder.glob("episode-*"))


def test_the_store_is_bounded_even_if_the_trainer_never_runs(store):
    episode = familiar_episode()
    for number in range(3 * MOST_EPISODES):
        store.add(Episode(episode.rows[:3], episode.duration_s + number))
    assert len(files(store)) <= 2 * MOST_EPISODES + 1
    kept = [it.duration_s - episode.duration_s for it in store.load().episodes]
    assert kept == list(range(2 * MOST_EPISODES, 3 * MOST_EPISODES))


def test_old_episodes_become_exemplars(store, tmp_path):
    for seed in range(MOST_EPISODES + 4):
        store.add(familiar_episode(seed))
    Jobs(Situation(tmp_path, SHIPPED, SHIPPED, Episode(NO_ROWS, 0.0))).review(may_learn=False)
    exemplars = store.load().exemplars
    assert len(files(store)) == MOST_EPISODES
    assert ROWS < len(exemplars) <= MOST_EXEMPLARS
    oldest = np.concatenate([familiar_episode(seed).rows["state"] for seed in range(4)])
    assert set(map(bytes, exemplars)) <= set(map(bytes, oldest))


def test_restarts_push_no_history_out(store):
    store.add(familiar_episode())
    for _ in range(2 * MOST_EPISODES):
        store.add(Episode(familiar_episode().rows[:2], 10.0))
    assert [len(it.rows) for it in store.load().episodes] == [ROWS, 4 * MOST_EPISODES]


@pytest.mark.parametrize("keep", [0, 10, 500, -5])
def test_a_cut_file_costs_only_its_own_episode(store, keep, caplog):
    for seed in range(3):
        store.add(familiar_episode(seed))
    path = files(store)[1]
    path.write_bytes(path.read_bytes()[:keep])
    assert len(store.load().episodes) == 2
    assert path.name in caplog.text


def test_another_releases_state_vectors_are_left_unread(store, monkeypatch):
    store.add(familiar_episode())
    monkeypatch.setattr("modegate.agent.gateway.learn.store.LAYOUT", 999)
    assert not store.load().episodes
