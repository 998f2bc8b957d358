"""Sensors as they are sold, from the air to the broker."""

from modegate.agent.gateway.radio_commands import radio_command
from support.gateway import delivered, radio_state
from support.payloads import BTHOME_ADDRESS, BTHOME_KEYS, LORAWAN_KEYS
from support.waiting import eventually
from support.zigbee import TEMPERATURE, bought_sensor


async def test_lorawan_encrypted_bthome_and_a_paired_zigbee_sensor(bench, broker, subscriber):
    bench.use_broker(broker)
    await bench.add_radio("lora", "rak3172", sync_word="public", payload="abp")
    await bench.add_radio("beacons", "bluetooth", payload="keyed")
    mesh = await bench.add_radio("mesh", "xbee")
    (bench.folder / "lorawan.csv").write_text(LORAWAN_KEYS)
    (bench.folder / "bthome.csv").write_text(BTHOME_KEYS)
    bench.settings["payloads"] = {
        "abp": {"format": "lorawan", "keys": "lorawan.csv", "payload": "word"},
        "word": {"format": "text", "fields": [{"name": "state", "type": "text"}]},
        "keyed": {"format": "bthome", "keys": "bthome.csv"},
    }
    bench.settings["sensors"] = {
        "sump": {"radio": "lora", "address": "49be7df1"},
        "refuge": {"radio": "beacons", "address": "5448e68f80a5"},
        "pump": {"radio": "mesh", "address": "00:15:8d:00:01:02:03:04"},
    }
    async with bench.gateway() as gateway:
        for radio in bench.emulators:
            await radio_state(gateway, radio, "listening")
        advertisement = bytes.fromhex("41e445f3c9962b332211006c7c4519")
        for _ in range(2):
            bench.transmit("lora", bytes.fromhex("40f17dbe4900020001954378762b11ff0d"))
            bench.transmit("beacons", advertisement, address=BTHOME_ADDRESS, content="service:fcd2")
        async for network in radio_command(gateway.context, "mesh", "join", {"seconds": 60}):
            assert network["joining_s"]
        sensor = bought_sensor()
        assert mesh.pair(sensor)
        await eventually(lambda: sensor.measure(*TEMPERATURE, b"\0\0"))
        await eventually(lambda: len(gateway.heard) == 5)
        assert sum(heard.reading is not None for heard in gateway.heard) == 3
        readings = await delivered(subscriber, 3)
    assert {reading["sensor"]: reading["values"] for reading in readings} == {
        "sump": {"state": "test"},
        "refuge": {"temperature_c": 25.06, "humidity_percent": 50.55},
        "pump": {"temperature_c": 0},
    }
