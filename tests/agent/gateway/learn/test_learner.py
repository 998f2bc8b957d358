"""A real gateway and its trainer, with no aggregator. An hour takes a fraction of a second."""

import asyncio
import itertools
import os
from contextlib import asynccontextmanager

import pytest

from modegate.agent.gateway.learn import learner as learner_module
from modegate.agent.gateway.learn.errors import LearningError
from modegate.agent.gateway.learn.learner import Learner
from modegate.agent.gateway.learn.store import HistoryStore
from modegate.agent.learning.local import train
from modegate.agent.service.tasks import stop
from modegate.models.files import INT8_NAME
from support.gateway import gas
from support.histories import learned, surprising_episode
from support.waiting import eventually

MODES = {
    "near": {"frequency_mhz": 868.1, "spreading_factor": 7},
    "far": {"frequency_mhz": 868.1, "spreading_factor": 9},
}
STEADY = {"frequency_mhz": 868.5, "spreading_factor": 7}


@pytest.fixture(autouse=True)
async def radios(bench, monkeypatch):
    """The modes of `turns` give the scheduler something to decide. `steady` hears all that is sent to it."""
    monkeypatch.setattr("modegate.agent.gateway.learn.trainer.POLICY", os.SCHED_OTHER)  # or a busy machine starves it
    await bench.add_radio("turns", "rak3172", payload="gas-node", modes=MODES)
    await bench.add_radio("steady", "rak3172", payload="gas-node", modes={"only": STEADY})
    bench.settings["page"] = {"enabled": False}


def hurry(monkeypatch, check_s, episode_s):
    monkeypatch.setattr(learner_module, "CHECK_S", check_s)
    monkeypatch.setattr(learner_module, "EPISODE_S", episode_s)


class Air:
    def __init__(self):
        self.sent = 0
        #: The counter's step. Above one, the gateway takes the difference for missed readings.
        self.step = 1


@asynccontextmanager
async def traffic(bench):
    air = Air()

    async def send():
        for counter in itertools.accumulate(iter(lambda: air.step, None)):
            bench.transmit("steady", gas(air.sent, sender=1), "only")
            air.sent += 1
            for sender, mode in enumerate(MODES, 2):
                bench.transmit("turns", gas(counter, sender), mode)
            await asyncio.sleep(0.03)

    await bench.listening()
    sending = asyncio.create_task(send())
    try:
        yield air
    finally:
        await stop([sending])


def model(gateway):
    return gateway.status().get("model") or {}


async def test_alone_it_learns_swaps_without_losing_a_packet_and_remembers(bench, monkeypatch):
    hurry(monkeypatch, 0.3, 0.3)
    for seed in range(3):
        HistoryStore(bench.state_dir).add(surprising_episode(seed))
    async with bench.gateway() as gateway:
        await eventually(lambda: gateway.status()["radios"]["steady"]["state"] == "listening")
        async with traffic(bench) as air:
            await eventually(lambda: model(gateway).get("name") == "own", 100)
            promoted, sent_by_then = model(gateway), air.sent
            await eventually(lambda: air.sent > sent_by_then + 5)

        def counters():
            return [heard.counter for heard in gateway.heard if heard.mode.radio == "steady"]

        await eventually(lambda: air.sent - 1 in counters())
        assert counters() == list(range(air.sent))
        assert promoted["on_probation"]

    hurry(monkeypatch, 600, 3600)
    async with bench.gateway() as gateway:
        assert (await eventually(lambda: model(gateway)))["sha256"] == promoted["sha256"]

    file = bench.state_dir / "learning/models" / promoted["sha256"] / INT8_NAME
    file.write_bytes(file.read_bytes().replace(b"\x7f", b"\x7e", 1))
    async with bench.gateway() as gateway:
        assert (await eventually(lambda: model(gateway)))["last_event"] == "own is damaged, so shipped runs"

    bench.settings["learning"] = False
    async with bench.gateway() as gateway:
        assert (await eventually(lambda: model(gateway)))["name"] == "shipped"


async def test_a_model_that_lowers_coverage_is_rolled_back_and_its_successor_must_wait(bench, monkeypatch):
    hurry(monkeypatch, 0.3, 3600)
    async with bench.gateway() as gateway, traffic(bench) as air:
        learner = gateway.context.shared(Learner)
        await eventually(lambda: air.sent > 40)
        assert (await learner.offer(learned(), "fleet-2")).accepted
        assert model(gateway)["name"] == "fleet-2"
        air.step = 50
        await eventually(lambda: model(gateway)["name"] == "shipped")
        assert "fleet-2 lowered coverage by" in model(gateway)["last_event"]
        assert "none is tried for 24 h" in (await learner.offer(learned(), "fleet-3")).reason
        assert (await learner.offer(learned(), "fleet-4", force=True)).accepted
        assert (model(gateway)["name"], model(gateway)["on_probation"]) == ("fleet-4", False)


async def test_a_trainer_that_hangs_is_ended_and_readings_go_on(bench, monkeypatch):
    monkeypatch.setattr("modegate.agent.gateway.learn.trainer.LONGEST_JOB_S", 0.3)
    async with bench.gateway() as gateway:
        HistoryStore(bench.state_dir).add(surprising_episode())
        with pytest.raises(LearningError, match="had not finished"):
            await gateway.context.shared(Learner).call(train, learned(), 10**9, 0)
        async with traffic(bench):
            await eventually(lambda: gateway.heard)
        assert model(gateway)["name"] == "shipped"
