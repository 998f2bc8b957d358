import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest

from modegate.agent.gateway.duty_cycle import DutyCycle
from modegate.drivers.radio import RefusedError
from support.gateway import gas, radio_state
from support.waiting import eventually

FAST = {"frequency_mhz": 869.525, "spreading_factor": 7}
SLOW = {"frequency_mhz": 868.9, "spreading_factor": 9}


def command(identifier, age_s=0, **fields):
    return json.dumps({"id": identifier, "time": (datetime.now(UTC) - timedelta(seconds=age_s)).isoformat(), **fields})


@pytest.fixture
def site(lora, broker):
    lora.use_broker(broker)
    lora.settings["downlinks"] = {"enabled": True, "region": "eu868"}
    lora.settings["radios"]["lora"]["modes"] = {"fast": FAST, "slow": SLOW}
    lora.settings["sensors"] = {
        "fan": {"radio": "lora", "address": 1, "mode": "fast"},
        "pump": {"radio": "lora", "address": 2, "mode": "slow"},
        "unheard": {"radio": "lora", "address": 3},
    }
    return lora


@pytest.fixture
def results(subscriber):
    return lambda: subscriber.json("modegate/face-3/sent/+")


@pytest.fixture
def send(subscriber, results):
    async def send(sensor, payload, **options):
        before = len(results())
        subscriber.client.publish(f"modegate/face-3/send/{sensor}", payload, qos=1, **options)
        return (await eventually(lambda: results()[before:]))[0]

    return send


@asynccontextmanager
async def online(site, subscriber):
    """The status follows the subscriptions on the same connection."""
    async with site.gateway() as gateway:
        for radio in site.emulators:
            await eventually(lambda radio=radio: gateway.context.director.supervisors[radio].available)
        token = gateway.context.token
        await eventually(lambda: token in [status["token"] for status in subscriber.json("modegate/+/status")])
        yield gateway


async def test_a_command_goes_out_once_in_its_sensors_mode(site, subscriber, send):
    async with online(site, subscriber) as gateway:
        assert await send("pump", command("a", hex="01ff")) == {"id": "a", "sent": True}
        subscriber.client.publish("modegate/face-3/send/pump", command("a", hex="01ff"), qos=1)
        assert await send("fan", command("b", text="on")) == {"id": "b", "sent": True}
        await radio_state(gateway, "lora", "listening")
    sent = [(it.data, it.channel.spreading_factor) for it in site.emulators["lora"].sent]
    assert sent == [(b"\x01\xff", 9), (b"on", 7)]


async def test_a_command_goes_out_over_zigbee(site, subscriber, send):
    mesh = await site.add_radio("mesh", "xbee")
    site.settings["sensors"]["valve"] = {"radio": "mesh", "address": "0013a20040522baa"}
    async with online(site, subscriber) as gateway:
        await radio_state(gateway, "mesh", "listening")
        site.transmit("mesh", b"hello", address="0013A20040522BAA")
        await eventually(lambda: gateway.heard)
        assert (await send("valve", command(1, text="shut")))["sent"]
    assert (mesh.sent[-1].data, mesh.sent[-1].address) == (b"shut", "0013A20040522BAA")


async def test_what_must_not_be_sent_is_refused_with_the_reason(site, subscriber, send, results):
    subscriber.client.publish("modegate/face-3/send/fan", command(0, hex="00"), qos=1, retain=True).wait_for_publish()
    async with online(site, subscriber):
        assert "retained" in (await eventually(results))[0]["error"]
        assert "retained" in (await send("fan", command(1, hex="00"), retain=True))["error"]
        for sensor, payload, reason in [
            ("fan", command(2, age_s=60, hex="00"), "stale"),
            ("fan", command(3, age_s=-60, hex="00"), "stale"),
            ("fan", '{"hex": "00"}', "send JSON such as"),
            ("fan", command(4, hex="0"), "send JSON such as"),
            ("fan", "[" * 4000, "send JSON such as"),
            ("fan", command([5], hex="00"), "`id` must be"),
            ("fan", command(6, hex="00" * 300), "1 to 255 bytes"),
            ("nobody", command(7, hex="00"), "no sensor of this name"),
            ("unheard", command(8, hex="00"), "its mode is unknown"),
        ]:
            result = await send(sensor, payload)
            assert not result["sent"]
            assert reason in result["error"]
    assert not site.emulators["lora"].sent


async def test_the_duty_cycle_delays_or_refuses_and_outlives_a_restart(site, subscriber, send):
    async with online(site, subscriber):
        assert [(await send("fan", command(number, hex="00")))["sent"] for number in (1, 2)] == [True, True]
        assert (await send("pump", command(3, hex="00")))["sent"]
    async with online(site, subscriber):
        assert "duty cycle" in (await send("pump", command(4, hex="00")))["error"]
    assert len(site.emulators["lora"].sent) == 3


async def test_a_transmission_that_would_break_the_power_budget_is_refused(site, subscriber, send):
    site.settings["schedule"] = {"power_budget_mw": 100}
    async with online(site, subscriber):
        assert "power_budget_mw" in (await send("fan", command(1, hex="00")))["error"]


async def test_downlinks_are_off_by_default(site, broker, subscriber, results):
    del site.settings["downlinks"]
    site.settings["radios"]["lora"]["modes"] = {"fast": FAST}
    del site.settings["sensors"]["pump"]
    async with online(site, subscriber) as gateway:
        await radio_state(gateway, "lora", "listening")
        subscriber.client.publish("modegate/face-3/send/fan", command(1, hex="00"), qos=1).wait_for_publish()
        site.transmit("lora", gas(1), "fast")
        await eventually(lambda: gateway.status()["outbox"]["delivered"])
    assert not site.emulators["lora"].sent
    assert not results()


async def test_each_band_owes_its_own_silence(tmp_path):
    duty_cycle = DutyCycle("eu868", tmp_path / "duty.json")
    assert await duty_cycle.book(868.1, 1.0) == 0
    assert 90 < await duty_cycle.book(868.5, 1.0) <= 100
    assert await duty_cycle.book(869.525, 1.0) == 0
    with pytest.raises(RefusedError, match="outside the bands"):
        await duty_cycle.book(868.65, 0.1)
    with pytest.raises(RefusedError, match="the region allows"):
        await DutyCycle("us915", tmp_path / "us.json").book(903.9, 0.5)
