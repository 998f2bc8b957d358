"""Digi's own library against the emulator."""

import asyncio

import pytest
from digi.xbee.devices import RemoteZigBeeDevice, ZigBeeDevice
from digi.xbee.io import IOLine, IOValue
from digi.xbee.models.address import XBee64BitAddress

from modegate.drivers.simulated.air import Transmission
from modegate.drivers.simulated.xbee import ZIGBEE
from support.waiting import eventually
from support.zigbee import module

NODE = "0013A20040522BAA"


@pytest.mark.parametrize("api_mode", [1, 2])
async def test_digi_xbee_opens_it_and_reads_its_frames(tmp_path, api_mode):
    async with module(tmp_path, {"AP": api_mode}) as bench:
        device, data, samples, explicit = ZigBeeDevice(str(bench.emulator.path), 9600), [], [], []
        try:
            await asyncio.to_thread(device.open)
            assert str(device.get_64bit_addr()) == "0013A20041000001"
            device.add_data_received_callback(data.append)
            device.add_io_sample_received_callback(lambda sample, *_: samples.append(sample))
            device.add_expl_data_received_callback(explicit.append)

            bench.air.transmit(Transmission(ZIGBEE, b"~}\x11\x13", NODE))
            bench.air.transmit(Transmission(ZIGBEE, bytes.fromhex("01001C0200140225"), NODE, "xbee:io"))
            await eventually(lambda: data and samples)
            assert (data[0].data, str(data[0].remote_device.get_64bit_addr())) == (b"~}\x11\x13", NODE)
            assert samples[0].get_analog_value(IOLine.DIO1_AD1) == 549
            assert samples[0].get_digital_value(IOLine.DIO2_AD2) == IOValue.HIGH

            await asyncio.to_thread(device.set_parameter, "AO", b"\x01", apply=True)
            sent = bench.transmit()
            (report,) = await eventually(lambda: [each for each in explicit if each.profile_id == 0x0104])
            assert (report.cluster_id, report.source_endpoint, report.data) == (0x0402, 1, sent.data)

            await asyncio.to_thread(
                device.send_data, RemoteZigBeeDevice(device, XBee64BitAddress.from_hex_string(NODE)), "on"
            )
            assert bench.emulator.sent[-1] == Transmission(ZIGBEE, b"on", NODE)
        finally:
            await asyncio.to_thread(device.close)
