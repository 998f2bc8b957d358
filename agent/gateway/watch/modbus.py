"""A read-only Modbus TCP server. Registers are worked out as they are read, so that none can go stale."""

import asyncio
import logging
import math
import struct
import time
from enum import IntEnum

from ...service.tcp_server import MAX_CLIENTS, until_bound
from ..context import Context
from ..names import find_name
from .senders import Sender, Senders, old_after_s
from .settings import REGISTERS_A_VALUE

READ_HOLDING, READ_INPUT = 3, 4
ANY_UNIT = 0
IDLE_CLIENT_S = 600
MOST_AGE_S = 65_535
LARGEST_FLOAT32 = 3.4e38


class Quality(IntEnum):
    """Good is not zero, so that a master's empty table does not read as good."""

    MISSING = 0
    GOOD = 1
    OLD = 2
    INVALID = 3


def registers_of(sender: Sender, name: str, max_age_s: float, now: float) -> tuple[int, ...]:
    """A float32 with its high word first, the quality, and the age in seconds. Only a good value is not NaN."""
    value, quality, age_s = math.nan, Quality.MISSING, math.inf
    if series := sender.values.get(name):
        age_s = now - series.at
        if age_s > max_age_s:
            quality = Quality.OLD
        elif isinstance(series.value, int | float) and abs(series.value) < LARGEST_FLOAT32:
            value, quality = series.value, Quality.GOOD
        else:
            quality = Quality.INVALID
    return struct.unpack(">4H", struct.pack(">fHH", value, quality, int(min(age_s, MOST_AGE_S))))


async def serve_modbus(context: Context) -> None:
    if not (settings := context.config.watch.modbus):
        return
    from pymodbus.constants import ExcCodes
    from pymodbus.server import ModbusTcpServer
    from pymodbus.simulator import DataType, SimData, SimDevice

    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs each bad frame, and each try at a taken port
    named = context.shared(Senders).named
    points: dict[int, tuple[Sender, str, float]] = {}
    for typed, block in settings.sensors.items():
        sensor = context.config.sensors[find_name((), typed, named, "sensor")]
        max_age_s = block.max_age_s or old_after_s(sensor.settings.period_s)
        for address, name in zip(range(block.register, block.end, REGISTERS_A_VALUE), block.values, strict=True):
            points[address] = named[sensor.name], name, max_age_s

    async def refresh(
        function: int, first: int, address: int, count: int, registers: list[int], _written: object
    ) -> ExcCodes | None:
        if function not in (READ_HOLDING, READ_INPUT):
            return ExcCodes.ILLEGAL_FUNCTION
        now = time.monotonic()
        for start in points.keys() & range(address - REGISTERS_A_VALUE + 1, address + count):
            registers[start - first : start - first + REGISTERS_A_VALUE] = registers_of(*points[start], now)
        return None

    # Registers between the blocks are refused. As zeros, a sensor that was taken out would read as no gas.
    blocks = [SimData(start, count=REGISTERS_A_VALUE, datatype=DataType.REGISTERS) for start in sorted(points)]
    device = SimDevice(ANY_UNIT, blocks, action=refresh)
    place = settings.host, settings.port
    server = ModbusTcpServer(device, address=place, max_connections=MAX_CLIENTS, max_silence=IDLE_CLIENT_S)

    async def listen() -> None:
        if not await server.listen():
            raise OSError("the port is taken or not allowed, or the address is not this machine's")

    try:
        await until_bound("modbus", *place, listen)
        await asyncio.Future()
    finally:
        await server.shutdown()
