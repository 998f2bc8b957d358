import asyncio

import pytest

from modegate.drivers.payloads.format import MisfitError
from modegate.drivers.radio import RadioError, RefusedError
from modegate.drivers.simulated.air import Transmission
from modegate.drivers.simulated.xbee import ZIGBEE
from modegate.drivers.xbee import Xbee
from support.payloads import build
from support.waiting import eventually
from support.zigbee import listening, module

NODE = "0013A20040522BAA"


@pytest.fixture
async def bench(tmp_path):
    async with module(tmp_path) as bench:
        await listening(bench)
        yield bench


@pytest.mark.parametrize("api_mode", [1, 2])
async def test_finds_the_api_mode_and_leaves_it_alone(tmp_path, api_mode):
    async with module(tmp_path, {"AP": api_mode}) as bench:
        await listening(bench)
        # One of these makes the checksum each of the bytes that mode 2 escapes.
        sent = [bytes([0x7E, 0x7D, last]) for last in range(256)]
        for count, data in enumerate(sent):
            bench.air.transmit(Transmission(ZIGBEE, data, NODE))
            assert (await bench.host.packet(count)).data == data
        await bench.radio.send(b"~}\x11\x13", NODE)
        assert bench.emulator.sent[-1].data == b"~}\x11\x13"
        assert (bench.emulator.stack.applied["AP"], bench.emulator.flash_writes) == (api_mode, 0)


@pytest.mark.parametrize("content", ["", "xbee:io", "zcl:0405", "zcl:0402/2"])
async def test_says_what_the_bytes_are(bench, content):
    bench.air.transmit(Transmission(ZIGBEE, b"\x18\x01\x0a", NODE, content))
    packet = await bench.host.packet(0)
    assert (packet.address, packet.content) == (NODE, content)


async def test_route_records_and_housekeeping_are_counted_and_passed_over(bench):
    await bench.emulator.inject("route_records")
    bench.air.transmit(Transmission(ZIGBEE, b"\x01\x01\x01\x00", NODE, "zcl:0019"))
    assert [await bench.hear()] == bench.host.packets
    assert bench.host.drops == {"unknown_frame": 2, "housekeeping": 1}


async def test_at_rest_nothing_is_handed_over_and_the_network_stays(bench):
    network = bench.emulator.stack.pan
    await bench.radio.rest()
    bench.transmit()
    await bench.host.until(lambda: bench.host.drops["not_listening"])
    for _ in range(10_000):
        await bench.radio.rest()
        await bench.listen()
    assert [await bench.hear()] == bench.host.packets
    assert (bench.emulator.stack.pan, bench.emulator.flash_writes) == (network, 0)


async def test_what_the_module_acknowledged_while_it_was_being_opened_is_not_lost(tmp_path):
    async with module(tmp_path, {"AO": 1}) as bench:
        radio = bench.new_radio()
        opening = asyncio.create_task(radio.open())
        await eventually(lambda: radio.codec.escaped)
        sent = bench.transmit()
        await opening
        await bench.radio.probe()
        await bench.listen()
        assert [packet.data for packet in bench.host.packets] == [sent.data]


async def test_a_report_that_the_module_does_not_label_cannot_pass_for_serial_data(bench):
    bench.emulator.stack.applied["AO"] = 0
    packet = await bench.hear()
    with pytest.raises(MisfitError, match="serial data"):
        build("{format: binary, byte_order: big, fields: [{name: ch4_percent, type: u64}]}").decode(packet)


async def test_a_power_cut_costs_neither_the_network_nor_flash(bench):
    network = bench.emulator.stack.pan
    await bench.radio.close()
    bench.emulator.power(False)
    bench.emulator.power(True)
    await listening(bench)
    await bench.arrival(bench.transmit())
    assert (bench.emulator.stack.pan, bench.emulator.flash_writes) == (network, 0)


async def test_a_slow_boot_is_not_taken_for_transparent_mode(tmp_path):
    async with module(tmp_path, {"AP": 1}) as bench:
        bench.emulator.boot_s, bench.emulator.guard_s = 2.4, 0.3
        await bench.emulator.inject("reboot")
        await listening(bench)
        await bench.hear()
        assert (bench.emulator.stack.applied["AP"], bench.emulator.flash_writes) == (1, 0)


async def test_a_reboot_is_reported(bench):
    await bench.emulator.inject("reboot")
    await bench.host.until(lambda: bench.host.failures)
    assert "rebooted" in str(bench.host.failures[0])


async def test_a_reboot_whose_status_was_lost_shows_in_a_probe(bench):
    bench.emulator.stack.boot()
    bench.emulator.stack.start_network()
    with pytest.raises(RadioError, match="restarted"):
        await bench.radio.probe()


async def test_a_downlink_that_does_not_arrive_says_why(bench):
    await bench.emulator.inject("unreachable")
    with pytest.raises(RefusedError, match="no node has this address"):
        await bench.radio.send(b"on", NODE)
    with pytest.raises(RefusedError, match="address"):
        await bench.radio.send(b"on", None)
    assert not bench.emulator.sent


def test_addresses():
    assert {Xbee.parse_address(text) for text in ("0x0013a20040522baa", "00:13:a2:00:40:52:2b:aa", NODE)} == {NODE}
    with pytest.raises(ValueError, match="16 hexadecimal digits"):
        Xbee.parse_address("7D84")
