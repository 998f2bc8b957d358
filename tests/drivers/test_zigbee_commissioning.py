import pytest

from modegate.drivers.radio import RefusedError
from modegate.drivers.zigbee_commissioning import Commissioner
from support.waiting import eventually
from support.zigbee import BATTERY, CARBON_MONOXIDE, TEMPERATURE, blank, bought_sensor, listening


@pytest.fixture
async def bench(tmp_path):
    async with blank(tmp_path) as bench:
        bench.settings["report_every_s"] = 30
        await listening(bench)
        yield bench


async def reaches(bench, sensor, state):
    """The device's description, once it is in that state."""
    for _ in range(3000):
        device = (await bench.radio.command("network", {}))["devices"].get(f"{sensor.address:016X}", {})
        if device.get("state") == state:
            return device
        await bench.radio.probe()
    pytest.fail(f"still {device}")


async def test_a_bought_sensor_starts_reporting(bench):
    sensor = bought_sensor(endpoint=3)
    assert not bench.emulator.pair(sensor)
    assert (await bench.radio.command("join", {"seconds": 60}))["joining_s"] in range(50, 61)
    assert bench.emulator.pair(sensor)
    assert not sensor.measure(*TEMPERATURE, b"\xca\x09")
    device = await reaches(bench, sensor, "reporting")
    assert sorted(device["values"]) == ["battery_percent", "co_ppm", "occupancy", "temperature_c"]
    assert (sensor.intervals_s[CARBON_MONOXIDE], sensor.intervals_s[BATTERY]) == (30, 3600)
    assert sensor.measure(*TEMPERATURE, b"\xca\x09")
    packet = await bench.host.packet(0)
    assert (packet.address, packet.content, packet.data[-2:]) == ("00158D0001020304", "zcl:0402/3", b"\xca\x09")
    await eventually(lambda: sensor.acknowledged == 1)


async def test_joining_closes_by_itself_or_on_request_with_no_flash_write(bench):
    writes = bench.emulator.flash_writes
    for _ in range(2):
        await bench.radio.command("join", {"seconds": 1})
        await eventually(lambda: not bench.emulator.stack.joining_open)
    await bench.radio.command("join", {"seconds": 254})
    assert bench.emulator.stack.joining_open
    await bench.radio.command("join", {"seconds": 0})
    assert not bench.emulator.pair(bought_sensor())
    assert bench.emulator.flash_writes == writes


@pytest.mark.parametrize("seconds", [255, -1, 1.5, "60", True, None])
async def test_joining_never_opens_for_ever(bench, seconds):
    with pytest.raises(RefusedError, match="254"):
        await bench.radio.command("join", {"seconds": seconds})
    assert not bench.emulator.stack.joining_open


async def test_more_sensors_than_are_set_up_at_once(bench):
    await bench.radio.command("join", {"seconds": 60})
    sensors = [bought_sensor(0x00158D0000000100 + number) for number in range(20)]
    assert all(bench.emulator.pair(sensor) for sensor in sensors)
    await eventually(lambda: all(len(sensor.intervals_s) == 4 for sensor in sensors))


async def test_a_sensor_that_fell_asleep_is_finished_when_it_next_speaks(bench, monkeypatch):
    sensor = bought_sensor()
    await bench.radio.command("join", {"seconds": 60})
    bench.emulator.pair(sensor)
    await reaches(bench, sensor, "reporting")
    del sensor.intervals_s[CARBON_MONOXIDE]
    with monkeypatch.context() as patch:
        patch.setattr(Commissioner, "answer_s", 0)
        sensor.asleep = True
        bench.emulator.rejoin(sensor)
        await reaches(bench, sensor, "unanswered")
    sensor.asleep = False
    sensor.measure(*TEMPERATURE, b"\0\0")
    await eventually(lambda: CARBON_MONOXIDE in sensor.intervals_s)
    assert not bench.host.failures


async def test_a_sensor_that_rejoins_a_replacement_module_is_bound_to_it(tmp_path):
    sensor = bought_sensor()
    async with blank(tmp_path) as old:
        await (await listening(old)).command("join", {"seconds": 60})
        old.emulator.pair(sensor)
        await reaches(old, sensor, "reporting")
    async with blank(tmp_path, address=0x0013A20041000002) as new:
        await listening(new)
        assert new.emulator.rejoin(sensor)
        await reaches(new, sensor, "reporting")
        assert sensor.measure(*TEMPERATURE, b"\xca\x09")
        assert (await new.host.packet(0)).content == "zcl:0402"
