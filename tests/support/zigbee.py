"""Emulated XBees in each state that one may be found in."""

from contextlib import asynccontextmanager

from modegate.drivers.simulated.bench import Bench
from modegate.drivers.simulated.xbee import XbeeEmulator
from modegate.drivers.simulated.zigbee_sensor import ZigbeeSensor

TEMPERATURE, CARBON_MONOXIDE, BATTERY = (0x0402, 0), (0x040C, 0), (0x0001, 0x21)


@asynccontextmanager
async def module(folder, flash=(), **keywords):
    """A bench whose module has these settings in flash. Benches in one folder share the gateway's state."""
    bench = Bench("xbee", folder)
    bench.emulator = XbeeEmulator(bench.air, folder / "module", **keywords)
    bench.emulator.stack.flash.update(flash)
    bench.emulator.stack.applied.update(flash)
    async with bench:
        yield bench


def blank(folder, **keywords):
    """With no network, but in API mode already, which saves the seconds of command mode."""
    return module(folder, {"AP": 1}, factory=True, **keywords)


async def listening(bench):
    await bench.open()
    await bench.listen()
    return bench.radio


def bought_sensor(address=0x00158D0001020304, endpoint=1):
    return ZigbeeSensor(address, {TEMPERATURE: 0x29, CARBON_MONOXIDE: 0x39, BATTERY: 0x20, (0x0406, 0): 0x18}, endpoint)
