"""What each release stored opens whole in this one. If a test here fails, write a migration."""

import json
import shutil
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from modegate import __version__
from modegate.agent.aggregator.ledger import entries
from modegate.agent.aggregator.store import Store
from modegate.agent.gateway.learn.store import HistoryStore
from modegate.agent.gateway.store import stored_bodies
from modegate.agent.scheduling.state_vectors import LAYOUT
from modegate.models.files import WEIGHTS_NAME
from modegate.models.weights import load_weights
from support.gateway import Bench, delivered
from support.mosquitto import Mosquitto, Subscriber
from support.stored import heads_of, set_up_gateway
from support.waiting import eventually

HERE = Path(__file__).parent


@pytest.fixture(params=sorted({__version__, *(path.name for path in HERE.glob("[0-9]*"))}))
def release(request, tmp_path):
    return shutil.copytree(HERE / request.param, tmp_path / "release")


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


async def test_a_gateway_delivers_its_outbox_and_runs_what_it_learned(release, expected, tmp_path):
    async with Bench(tmp_path / "bench") as bench:
        await set_up_gateway(bench, release)
        bench.settings["state_dir"] = str(release / "gateway")
        broker = bench.enter_context(Mosquitto(tmp_path / "broker"))
        subscriber = bench.enter_context(Subscriber(broker.port))
        bench.use_broker(broker)
        async with bench.gateway() as gateway:
            readings = await delivered(subscriber, len(expected["waiting"]))
            model = await eventually(lambda: gateway.status().get("model"))
            (track,) = gateway.context.director.scheduler.tracker.tracks(time.monotonic())
    assert readings == [reading | {"late": True} for reading in expected["waiting"]]
    assert (model["name"], model["sha256"]) == ("fleet-2", expected["learned"])
    assert track.remembered.period_s == pytest.approx(expected["period_s"], rel=0.01)


def test_the_history_and_the_experience_are_whole(release, expected):
    bodies = stored_bodies(release / "gateway", 0, 2**62, undelivered=False)
    assert list(map(json.loads, bodies)) == expected["delivered"]
    episodes = HistoryStore(release / "gateway").load().episodes
    assert sum(len(episode.rows) for episode in episodes) == expected["rows"] > 0


def test_a_model_gives_the_same_answers_and_can_be_trained_on(release, expected):
    assert np.array(heads_of(release / "model")) == pytest.approx(np.array(expected["heads"]), abs=0.2)
    learned = release / "gateway/learning/models" / expected["learned"]
    base, grown = (load_weights(folder / WEIGHTS_NAME, LAYOUT) for folder in (release / "model", learned))
    assert len(grown.columns) == len(base.columns) + 1


def test_the_aggregator_has_its_models_rounds_and_ledger(release, expected):
    with closing(Store(release / "aggregator", 10, 10)) as store:
        assert {key: list(store.model(int(key)).digests) for key in expected["models"]} == expected["models"]
        assert {str(it): store.round(it)[1].accepted for it in store.round_numbers(10)} == expected["accepted"]
        state = store.state()
    assert (list(state.members), state.accounts.spent_j) == (expected["members"], expected["spent_j"])
    assert sum(it.reward + it.bonus for it in entries(release / "aggregator")) == pytest.approx(expected["paid"])
    assert expected["paid"] > 0
