"""Stored readings end up with their true time, or are marked."""

import json
import time
from datetime import datetime
from types import SimpleNamespace

import pytest

from modegate.agent.gateway import store, wall_clock
from support.gateway import gas, radio_state
from support.waiting import eventually

DAY = 86_400
IN_1970 = 60 - time.time()
TRUE, MARKED = "true", "marked"


@pytest.mark.parametrize(
    ("battery", "before", "after", "expected"),
    [
        pytest.param(False, (IN_1970, False), (0, True), TRUE, id="1970, then NTP"),
        pytest.param(False, (IN_1970, False), (0, False), TRUE, id="1970, then set by hand"),
        pytest.param(True, (IN_1970, False), (IN_1970, False), MARKED, id="1970 throughout"),
        pytest.param(False, (-DAY, False), (0, True), TRUE, id="where it stopped, then NTP"),
        pytest.param(False, (-DAY, False), (-DAY, False), MARKED, id="where it stopped, throughout"),
        pytest.param(True, (DAY, False), (0, True), TRUE, id="ahead, then NTP"),
        pytest.param(False, (0, True), (400 * DAY, False), TRUE, id="NTP, then a jump ahead"),
        pytest.param(True, (0, False), (IN_1970, False), TRUE, id="a jump to 1970"),
        pytest.param(True, (0, False), (-DAY, False), MARKED, id="a jump that nothing confirms"),
    ],
)
async def test_a_clock_that_jumps(lora, monkeypatch, battery, before, after, expected):
    error_s, synchronised = before
    monkeypatch.setattr(wall_clock, "time", SimpleNamespace(**vars(time) | {"time": lambda: time.time() + error_s}))
    monkeypatch.setattr(wall_clock, "is_synchronised", lambda: synchronised)
    monkeypatch.setattr(wall_clock, "has_battery_clock", lambda: battery)
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        lora.transmit("lora", gas(1))
        await eventually(lambda: gateway.context.outbox.store.tally.waiting)
        lora.transmit("lora", gas(2))
        await eventually(lambda: len(gateway.heard) == 2)
        error_s, synchronised = after
        lora.transmit("lora", gas(3))
        await eventually(lambda: len(gateway.heard) == 3)

    def verdict(reading):
        if reading.get("time_uncertain"):
            return MARKED
        return abs(datetime.fromisoformat(reading["time"]).timestamp() - time.time()) < 60 and TRUE

    bodies = store.stored_bodies(lora.state_dir, 0, 2**60, undelivered=True)
    assert [verdict(json.loads(body)) for body in bodies] == [expected] * 3
