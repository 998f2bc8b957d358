import numpy as np
import pytest

from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.scheduling.state_vectors import FEATURES
from modegate.agent.scheduling.trace import Packet, Trace
from modegate.agent.simulation import training_sites
from modegate.agent.simulation.training_environment import SiteEnvironment
from modegate.agent.simulation.training_sites import own_scene, random_scene

VARIATIONS = ("WITH_SILENT_MODES", "WITH_FEW_SENDERS", "WITH_PERIODS", "WITH_TWO_RECEIVERS", "WITH_NEIGHBOUR")


@pytest.mark.parametrize("variation", VARIATIONS)
def test_every_variation_of_a_site_gives_usable_experience(monkeypatch, variation):
    monkeypatch.setattr(training_sites, "MOST_PACKETS", (300,))
    for name in VARIATIONS:
        monkeypatch.setattr(training_sites, name, float(name == variation))
    rows = SiteEnvironment().play("irregular", 0, load_network())
    assert all(len(column) == rows.size and np.isfinite(column).all() for column in rows)
    assert rows.worth.sum() > 0
    shared = rows.states[:, list(FEATURES).index("left_to_neighbours")] > -1
    assert shared.any() == (variation == "WITH_NEIGHBOUR")


def test_a_validation_site_is_always_the_same_and_is_not_the_training_site_of_its_number():
    first, again, training = (random_scene("irregular", 3, validation).trace for validation in (True, True, False))
    assert first.packets == again.packets != training.packets


def test_the_end_of_a_users_trace_is_never_trained_on():
    trace = Trace(Packet(float(n), "sensor", "lora", 0.1, counter=n) for n in range(400))

    def counters(validation):
        scenes = [own_scene([trace], number, validation) for number in range(20)]
        return {packet.counter for scene in scenes for packet in scene.trace.packets}

    assert max(counters(validation=False)) < min(counters(validation=True))


def test_visited_sites_can_be_built_whatever_senders_they_drop():
    kinds = training_sites.TASKS["mixed"]
    for number in range(kinds.index("visited"), 25 * len(kinds), len(kinds)):
        assert "rfid" in random_scene("mixed", number, validation=True).trace.modes


def test_only_the_settled_task_has_settled_rows_and_they_keep_the_trackers_worth(monkeypatch):
    monkeypatch.setattr(training_sites, "SETTLED_HOURS", (2.6,))
    young, old = (SiteEnvironment().play(task, 2, load_network()) for task in ("irregular", "settled"))
    settled = list(FEATURES).index("settled")
    assert (young.states[:, settled] < 0).all()
    assert (old.states[:, settled] > 0).mean() > 0.99
    assert old.worth == pytest.approx(old.prior * old.exposure)
