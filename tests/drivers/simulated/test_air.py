import time
from dataclasses import replace

import pytest

from modegate.drivers.simulated.air import Air
from modegate.drivers.simulated.rak3172 import Rak3172Emulator
from support.waiting import eventually

NEAR, FAR = Rak3172Emulator.example_modes


@pytest.fixture
async def module(tmp_path):
    async with Rak3172Emulator(Air(), tmp_path / "port") as emulator:
        yield emulator


@pytest.mark.parametrize(
    "change", [{"frequency_mhz": 868.3}, {"spreading_factor": 8}, {"bandwidth_khz": 250}, {"sync_word": "public"}]
)
async def test_any_difference_in_tuning_makes_it_deaf(module, change):
    module.tune(module.channel_for(NEAR))
    wanted = module.example(NEAR, 1)
    module.air.transmit(module.example({**NEAR, **change}, 2))
    module.air.transmit(wanted)
    assert list(module.heard) == [wanted]


async def test_it_must_listen_for_the_whole_airtime(module):
    begun_before, left_during, whole = (replace(module.example(NEAR, n), airtime_s=0.2) for n in range(3))
    module.air.transmit(begun_before)
    module.tune(module.channel_for(NEAR))
    module.air.transmit(left_during)
    module.channel, tuned = None, module.channel
    module.tune(tuned)
    module.air.transmit(whole)
    await eventually(lambda: module.heard)
    assert list(module.heard) == [whole]


async def test_what_ended_before_a_retune_is_heard_though_the_loop_was_busy(module):
    module.tune(module.channel_for(NEAR))
    transmission = replace(module.example(NEAR, 1), airtime_s=0.001)
    module.air.transmit(transmission)
    time.sleep(0.002)
    module.tune(module.channel_for(FAR))
    assert list(module.heard) == [transmission]
