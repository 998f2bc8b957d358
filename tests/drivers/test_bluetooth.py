import asyncio
import subprocess
import sys

import pytest
from dbus_fast import Variant

from modegate.drivers.bluetooth import Bluetooth
from modegate.drivers.radio import RadioError
from modegate.drivers.simulated.air import Transmission
from modegate.drivers.simulated.bench import Bench
from modegate.drivers.simulated.bluez import BLE, EXAMPLE_ADDRESS


@pytest.fixture
async def bench(tmp_path):
    async with Bench("bluetooth", tmp_path) as bench:
        assert await bench.open() == "BlueZ 5.66"
        await bench.listen()
        yield bench


async def test_each_kind_of_data_is_a_packet_and_a_steady_value_is_heard_again(bench):
    contents = ["manufacturer:0499", "service:fcd2", "service:6e400001-b5a3-f393-e0a9-e50e24dcca9e"] * 2
    for number, content in enumerate(contents):
        bench.air.transmit(Transmission(BLE, b"same", EXAMPLE_ADDRESS, content, rssi_dbm=-60 - number))
    await bench.hear()
    heard = [(packet.content, packet.rssi_dbm) for packet in bench.host.packets[:-1]]
    assert heard == [(content, -60 - number) for number, content in enumerate(contents)]


async def test_a_cached_payload_is_not_a_packet(bench):
    first = await bench.hear()
    bench.emulator.change_device(EXAMPLE_ADDRESS, {"RSSI": Variant("n", -50)})
    bench.emulator.change_device(EXAMPLE_ADDRESS, {"Name": Variant("s", "node")})
    bench.emulator.change_device(EXAMPLE_ADDRESS, {}, ("RSSI",))
    second = await bench.hear()
    assert bench.host.packets == [first, second]


async def test_nor_is_one_that_bluez_kept_from_before_the_radio_opened(bench):
    first = await bench.hear()
    await bench.radio.close()
    await bench.open()
    await bench.listen()
    bench.emulator.change_device(EXAMPLE_ADDRESS, {"RSSI": Variant("n", -50)})
    second = await bench.hear()
    assert bench.host.packets == [first, second]


async def test_off_is_off(bench):
    await bench.radio.rest()
    assert bench.emulator.channel is None
    await bench.listen()
    await bench.radio.close()
    assert bench.emulator.channel is None


@pytest.mark.parametrize(("fault", "resets"), [("in_progress", 0), ("stuck", 1)])
async def test_a_refused_stop_leaves_the_next_scan_hearing(bench, fault, resets):
    await bench.emulator.inject(fault)
    await bench.radio.rest()
    assert bench.emulator.channel is None
    await bench.listen()
    await bench.arrival(bench.transmit())
    assert (bench.emulator.adapter_resets, bench.host.failures) == (resets, [])


async def test_a_scan_that_a_mute_bluez_never_ended_is_cleared(bench):
    await bench.emulator.inject("silence")
    bench.radio.answer_s = 0.05
    with pytest.raises(RadioError, match="did not answer"):
        await bench.radio.rest()
    await bench.radio.close()
    await bench.emulator.clear("silence")
    await bench.open()
    await bench.listen()
    await bench.arrival(bench.transmit())


async def test_only_a_long_silence_restarts_the_scan(bench):
    await bench.emulator.inject("silent_scan")
    await bench.radio.probe()
    assert bench.emulator.channel is None
    bench.radio.silence_s = 0
    await bench.radio.probe()
    await bench.arrival(bench.transmit())


@pytest.mark.parametrize(
    ("fault", "noticed", "meanwhile"),
    [("bluez_dies", "BlueZ stopped", "not running"), ("bus_dies", "", "system bus"), ("unplug", "unplugged", "Plug")],
)
async def test_a_loss_is_noticed_at_once_and_explained(bench, fault, noticed, meanwhile):
    await bench.emulator.inject(fault)
    await bench.host.until(lambda: bench.host.failures)
    await bench.radio.close()
    with pytest.raises(RadioError, match=meanwhile):
        await bench.open()
    assert len(bench.host.failures) == 1
    assert noticed in str(bench.host.failures[0])


async def test_a_named_adapter(bench):
    for name in ("HCI0", "00:1a:7d:da:71:13"):
        bench.settings["adapter"] = name
        await bench.open()
    bench.settings["adapter"] = "hci7"
    with pytest.raises(RadioError, match=r"hci7 \(found: hci0\)"):
        await bench.open()


async def test_bleak_in_another_process_scans_it(bench):
    await bench.radio.close()
    program = """import asyncio, bleak
async def main():
    async with bleak.BleakScanner() as scanner:
        async for device, data in scanner.advertisement_data():
            return print(device.address, data.manufacturer_data)
asyncio.run(main())"""
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdout=subprocess.PIPE)
    output = asyncio.ensure_future(process.communicate())
    for number in range(600):
        bench.air.transmit(
            Transmission(BLE, b"hi", EXAMPLE_ADDRESS, "manufacturer:0499", rssi_dbm=-40 - number % 2 * 20)
        )
        if (await asyncio.wait([output], timeout=0.05))[0]:
            break
    assert (await output)[0].decode().strip() == f"{EXAMPLE_ADDRESS} {{1177: b'hi'}}"


def test_addresses():
    typed = ("a4c138000001", "a4-c1-38-00-00-01", EXAMPLE_ADDRESS)
    assert {Bluetooth.parse_address(text) for text in typed} == {EXAMPLE_ADDRESS}
    with pytest.raises(ValueError, match="12 hexadecimal digits"):
        Bluetooth.parse_address("a4:c1:38")


def test_checking_a_configuration_imports_nothing_heavy():
    program = """import sys
from modegate.drivers.registry import DRIVERS, FORMATS
for name in DRIVERS.load("bluetooth").default_payloads + DRIVERS.load("xbee").default_payloads:
    FORMATS.load(name)
print(sorted({"bleak", "dbus_fast", "cryptography"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
