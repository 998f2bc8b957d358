import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from modegate.agent.aggregator.commands import Commands
from modegate.agent.aggregator.config import Config
from modegate.agent.aggregator.daemon import started
from modegate.agent.aggregator.rounds import Rounds
from modegate.agent.aggregator.settings import AggregatorSettings
from modegate.agent.aggregator.store import FILE_NAME, Store
from modegate.agent.federation.coordinator import Effects, Version
from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.model import Model
from modegate.agent.federation.rules import Rules
from modegate.agent.federation.signing import Signer
from modegate.agent.federation.state import RoundRecord, State
from modegate.agent.service.errors import UserError
from modegate.agent.service.mqtt_settings import BrokerSettings
from support.fleet_learners import Puller, column, flat_model


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path, keep_models=3, keep_rounds=4)) as store:
        yield store


@pytest.fixture
def config(tmp_path):
    settings = AggregatorSettings(mqtt=BrokerSettings(host="127.0.0.1"), signing_key=tmp_path, state_dir=tmp_path)
    return Config(settings, Signer(bytes(32)), Model(1, (column(),), trainable=False), None)


def add_models(store, versions, milestones=()):
    for number in versions:
        version = Version(Model(1, (column(), column(number)), number), "", number in milestones)
        store.save(State(), Effects(versions=[version], rounds=[RoundRecord(number)]))


def test_the_state_comes_back_as_it_was(store):
    fleet = LocalFleet(Rules(), flat_model(), {name: Puller() for name in "abcdef"})
    fleet.round()
    fleet.coordinator.receive("a", b"noise")
    store.save(fleet.coordinator.state, Effects())
    assert store.state() == fleet.coordinator.state


def test_history_is_bounded_but_keeps_both_sides_of_a_milestone(store, tmp_path):
    add_models(store, range(1, 31), milestones=[10])
    assert [model["version"] for model in store.models(99)] == [9, 10, 28, 29, 30]
    assert store.round_numbers(99) == [27, 28, 29, 30]
    assert store.model(9).digests == (column().digest, column(9).digest)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        assert database.execute("SELECT count(*) FROM columns").fetchone() == (6,)


async def test_a_second_rollback_goes_further_back(store, config):
    add_models(store, range(1, 4), milestones=[1])
    commands = Commands(Rounds(config, store))
    sources = [answer["from"] for _ in range(2) async for answer in commands.restore(None, pin=False)]
    assert sources == ["model 2", "model 1"]


@pytest.mark.parametrize(
    ("learned", "layout", "replaced"), [(False, 1, True), (True, 1, False), (False, 2, True), (True, 2, True)]
)
def test_an_upgrade_replaces_only_what_was_not_learned_or_cannot_run(store, config, learned, layout, replaced):
    Rounds(config, store)
    if learned:
        add_models(store, [2])
    upgraded = replace(config, base=Model(layout, (column(7),), trainable=False))
    model = Rounds(upgraded, store).coordinator.model
    assert (model.digests == upgraded.base.digests, model.version) == (replaced, 1 + learned + replaced)


def test_nothing_is_sent_that_could_not_be_stored(store, config):
    rounds = Rounds(config, store)
    rounds.coordinator.tick(float("inf"))
    store.close()
    with pytest.raises(sqlite3.Error):
        rounds.act()
    assert not rounds.session._notices


async def test_a_damaged_store_names_the_way_out(config, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="backup"):
        async with started(config):
            pass
