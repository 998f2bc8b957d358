import asyncio
from contextlib import suppress

import pytest

from modegate.agent.scheduling.trace import Packet, Trace
from modegate.agent.simulation.emulated_site import EmulatedSite
from modegate.agent.simulation.gateway_process import GatewayProcess
from modegate.agent.simulation.modules import plan_modules
from modegate.drivers.settings import SettingError
from support.waiting import eventually

MODES = {"瓦斯": "lora-sf9", "belt": "zigbee", "fan": "zigbee-ch20", "lamp": "rfid", "refuge": "ble"}


@pytest.mark.parametrize(
    ("drivers", "tag_value"), [({}, "epc"), ({"lora": "rylr", "rfid": "pn532"}, "uid"), ({"lora": "rn2483"}, "epc")]
)
async def test_the_daemon_decodes_every_sender_with_the_generated_yaml(
    tmp_path, broker, subscriber, drivers, tag_value
):
    trace = Trace(
        Packet(n / 2, sender, mode, 0.01, -71, counter=n) for n in range(60) for sender, mode in MODES.items()
    )
    mqtt = {"host": "127.0.0.1", "port": broker.port}

    def decoded():
        """Until it is set up, a new XBee does not say which cluster a report is of."""
        return [it for it in subscriber.readings() if "values" in it or not it["radio"].startswith("zigbee")]

    async with EmulatedSite(trace, tmp_path, drivers=drivers) as site:
        async with GatewayProcess(site, tmp_path, "test", mqtt=mqtt) as daemon:
            playing = asyncio.create_task(site.play())
            with suppress(TimeoutError):
                await eventually(lambda: len({each["sensor"] for each in decoded()}) == len(MODES))
            playing.cancel()
        assert not daemon.is_running
    readings = decoded()
    assert {reading["sensor"]: (reading["radio"], *reading["values"]) for reading in readings} == {
        "瓦斯": ("lora", "ch4_percent"),
        "belt": ("zigbee", "temperature_c"),
        "fan": ("zigbee-ch20", "temperature_c"),
        "lamp": ("rfid", tag_value),
        "refuge": ("ble", "temperature_c", "humidity_percent"),
    }, daemon.log()
    for reading in readings:
        packet = trace.packets[site.packet_of(reading)]
        assert packet.sender == reading["sensor"]
        assert reading.get("counter", packet.counter) == packet.counter


def test_lora_modes_share_a_module_and_so_do_reader_powers():
    lora, rfid = plan_modules(["lora-sf7", "lora-sf9-ch1", "rfid-18dbm", "rfid"], {})
    assert lora.modes["lora-sf9-ch1"] == ("sf9-ch1", {"frequency_mhz": 868.3, "spreading_factor": 9})
    assert [rfid.label(mode) for mode in rfid.modes] == ["rfid-18dbm", "rfid-usual"]


@pytest.mark.parametrize(
    ("modes", "drivers", "message"),
    [
        (["lora-sf12"], {"lora": "rylr"}, "cannot hear lora-sf12"),
        (["ble"], {"ble": "xbee"}, "not a ble module"),
        (["ble"], {"wifi": "xbee"}, "not a kind of radio"),
        (["ble", "ble-coded"], {}, "one adapter"),
        (["lora-near", "lora-far"], {}, "same parameters"),
        (["zigbee-/../x"], {}, "no module can emulate"),
    ],
)
def test_modes_that_no_module_can_serve_are_refused(modes, drivers, message):
    with pytest.raises(SettingError, match=message):
        plan_modules(modes, drivers)
