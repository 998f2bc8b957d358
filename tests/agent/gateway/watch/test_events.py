import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.gateway.watch import events, silence
from modegate.agent.gateway.watch.senders import Senders
from modegate.agent.gateway.watch.silence import Search, missed_its_windows
from modegate.agent.scheduling.listening import ListeningLog
from modegate.drivers.packet import Packet
from support.field import HOSTILE, gas_site, hear
from support.gateway import gas, radio_state
from support.waiting import eventually


def listening(*spans):
    log = ListeningLog()
    for start, end in spans:
        log.open(start)
        log.close(end)
    return log


def search(period_s=30, modes=1):
    return Search(0, period_s, 0.05, modes, hops=False)


def test_a_mode_that_is_always_on_needs_three_missed_readings():
    log, looking = listening((0, 1000)), search()
    assert not looking.is_exhausted([log], 100)
    assert looking.is_exhausted([log], 106)


@given(dwell_s=st.integers(1, 30), modes=st.integers(2, 6), turns_a_period=st.integers(1, 20))
def test_a_rotation_in_step_with_the_sensor_proves_nothing(dwell_s, modes, turns_a_period):
    round_s = dwell_s * modes
    log = listening(*((turn * round_s, turn * round_s + dwell_s) for turn in range(1000)))
    assert not search(round_s * turns_a_period).is_exhausted([log], 1000 * round_s)


def test_a_rotation_that_sweeps_every_phase_does_prove_it():
    log = listening(*((turn * 17.3, turn * 17.3 + 5) for turn in range(200)))
    assert not search().is_exhausted([log], 700), "the true period may differ a little from the stated one"
    assert search().is_exhausted([log], 3000)


def test_a_sensor_of_unknown_mode_is_sought_on_all():
    assert not search(modes=2).is_exhausted([listening((0, 1000)), listening()], 1000)


def test_short_turns_at_the_right_moments_prove_it():
    on_time = listening(*((30 * slot - 0.3, 30 * slot + 0.4) for slot in range(1, 5)))
    between = listening(*((30 * slot + 2, 30 * slot + 28) for slot in range(9)))
    assert missed_its_windows(on_time, 0, 30, 0.02, 0.05, 140)
    assert not missed_its_windows(between, 0, 30, 0.02, 0.05, 300)


@pytest.fixture
def hurried(monkeypatch):
    for module, name in (
        (events, "EVERY_S"),
        (events, "RADIO_DOWN_S"),
        (events, "LEAST_CYCLE_S"),
        (silence, "LEAST_CYCLE_S"),
    ):
        monkeypatch.setattr(module, name, 0.05)


async def test_never_heard_back_and_silent_reach_the_broker_once_each(bench, broker, subscriber, hurried):
    await gas_site(bench, **{HOSTILE: {"period_s": 0.2}, "door": {}})
    bench.use_broker(broker)

    def raised():
        return [(it["event"], it["sensor"], it.get("cause")) for it in subscriber.json("modegate/face-3/events")]

    async with bench.gateway() as gateway:
        await eventually(raised)
        await hear(bench, gateway, 1, {"id": 13, "open": True})
        await eventually(lambda: len(raised()) == 3)
        assert gateway.status()["sensor_states"] == {"silent": 1, "ok": 1}
    assert raised() == [
        ("never_heard", HOSTILE, "not_heard"),
        ("back", HOSTILE, None),
        ("silent", HOSTILE, "not_heard"),
    ]


async def test_a_sensor_that_is_hardly_listened_for_is_overdue_and_not_silent(bench, hurried):
    await gas_site(bench, ch4={"period_s": 0.05, "mode": "second"})
    modes = {name: {"frequency_mhz": 868.1, "spreading_factor": 7 + n} for n, name in enumerate(("first", "second"))}
    bench.settings["radios"]["lora"]["modes"] = modes
    async with bench.gateway() as gateway:
        first = gateway.context.config.modes["lora-first"]
        await eventually(lambda: gateway.context.director.supervisors["lora"].available)
        raised = gateway.context.shared(events.Events).latest
        await gateway.context.director.borrow(first, first.power_mw, lambda _: eventually(lambda: raised))
    assert (raised[-1]["event"], raised[-1]["cause"]) == ("overdue", "listened_too_little")


async def test_a_period_is_learned_when_the_yaml_gives_none(bench, hurried):
    await gas_site(bench, ch4={})
    async with bench.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        for counter in range(12):
            packet = Packet(gas(counter), at=time.monotonic() - 30 * (11 - counter) - 1)
            gateway.context.director.supervisors["lora"].heard(packet)
        sensor = gateway.context.shared(Senders).named["ch4"]
        assert await eventually(lambda: sensor.period_s) == pytest.approx(30, abs=0.5)


async def test_a_failed_radio_is_named_as_the_cause(bench, hurried):
    await gas_site(bench, ch4={"period_s": 0.2})
    await bench.emulators["lora"].inject("unplug")
    async with bench.gateway() as gateway:
        (event,) = await eventually(lambda: gateway.context.shared(events.Events).latest)
    assert (event["event"], event["cause"]) == ("never_heard", "radio_failed")
