"""ZigBee and Bluetooth failures known from the field, from which the running gateway must recover by itself."""

import pytest

from modegate.agent.gateway import supervisor
from modegate.drivers.bluetooth import Bluetooth
from modegate.drivers.simulated.air import Transmission
from modegate.drivers.simulated.bluez import BLE
from support.gateway import radio_state
from support.waiting import eventually
from support.zigbee import TEMPERATURE, bought_sensor


@pytest.fixture(autouse=True)
def impatient_supervisor(monkeypatch):
    monkeypatch.setattr(supervisor, "PROBE_AFTER_S", 0.05)
    monkeypatch.setattr(supervisor, "LAST_RETRY_S", 0.2)


async def delivers(bench, gateway):
    """Until the example sensor's temperature is a reading."""
    emulator, before = bench.emulators["it"], len(gateway.heard)

    def arrived():
        bench.air.transmit(emulator.example({}, len(gateway.heard)))
        return [heard for heard in gateway.heard[before:] if heard.found.decoded]

    assert "temperature_c" in (await eventually(arrived))[0].found.decoded.values


def failures(gateway):
    return gateway.status()["radios"]["it"]["failures"]


@pytest.mark.parametrize(
    ("driver", "fault", "times"),
    [
        *(("xbee", "unplug", 3), ("xbee", "reboot", 1), ("xbee", "console", 1), ("xbee", "wrong_baud", 1)),
        *(("bluetooth", fault, 2) for fault in ("bluez_dies", "bus_dies", "unplug", "reboot")),
    ],
)
async def test_the_radio_comes_back(bench, driver, fault, times):
    emulator = await bench.add_radio("it", driver)
    async with bench.gateway() as gateway:
        await delivers(bench, gateway)
        for _ in range(times):
            before = failures(gateway)
            await emulator.inject(fault)
            await eventually(lambda before=before: failures(gateway) > before)
            await emulator.clear(fault)
            await radio_state(gateway, "it", "listening")
            await delivers(bench, gateway)
    assert emulator.flash_writes == 0


async def test_a_silent_scan_is_started_again(bench, monkeypatch):
    monkeypatch.setattr(Bluetooth, "silence_s", 0.2)
    emulator = await bench.add_radio("it", "bluetooth")
    async with bench.gateway() as gateway:
        await delivers(bench, gateway)
        await emulator.inject("silent_scan")
        await bench.listening()
        await delivers(bench, gateway)


@pytest.mark.parametrize("fault", ["in_progress", "stuck"])
async def test_a_refused_stop_is_mended(bench, monkeypatch, fault):
    monkeypatch.setattr(Bluetooth, "silence_s", 0.2)
    emulator = await bench.add_radio("it", "bluetooth")
    async with bench.gateway() as gateway:
        await delivers(bench, gateway)
        await emulator.inject(fault)
        await eventually(lambda: fault not in emulator.active_faults)
        await delivers(bench, gateway)


async def test_a_sensor_that_left_during_an_outage_reports_again_when_it_rejoins(bench):
    emulator, sensor = await bench.add_radio("it", "xbee"), bought_sensor()
    sensor.network = emulator.stack.pan
    async with bench.gateway() as gateway:
        await radio_state(gateway, "it", "listening")
        assert emulator.rejoin(sensor)
        await eventually(lambda: len(sensor.intervals_s) == len(sensor.attributes))
        await emulator.inject("unplug")
        await eventually(lambda: failures(gateway))
        assert not emulator.rejoin(sensor)
        await emulator.clear("unplug")
        await radio_state(gateway, "it", "listening")
        assert not emulator.stack.joining_open
        assert emulator.rejoin(sensor)
        assert sensor.measure(*TEMPERATURE, b"\xca\x09")
        heard = await eventually(lambda: gateway.heard)
        assert heard[0].found.decoded.values == {"temperature_c": 25.06}


async def test_a_phone_is_not_recorded(bench):
    await bench.add_radio("it", "bluetooth")
    async with bench.gateway() as gateway:
        await radio_state(gateway, "it", "listening")
        bench.air.transmit(Transmission(BLE, b"\x02\x15" + bytes(21), "5E:00:00:00:00:01", "manufacturer:004c"))
        await delivers(bench, gateway)
        assert {heard.packet.address for heard in gateway.heard} == {"A4:C1:38:00:00:01"}
