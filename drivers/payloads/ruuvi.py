"""RuuviTag advertisements in data format 5, RAWv2."""

import struct

from ..packet import Packet
from ..settings import NoSettings
from .format import Decoded, MisfitError, PayloadFormat
from .quantity import Quantity, record

_FRAME = struct.Struct(">xhHHhhhHBH6x")
_QUANTITIES = (
    Quantity("temperature", "°C", 0.005, invalid=-0x8000),
    Quantity("humidity", "%", 0.0025, invalid=0xFFFF),
    Quantity("pressure", "hPa", 0.01, offset=500, invalid=0xFFFF),
    *(Quantity(f"acceleration_{axis}", "g", 0.001, invalid=-0x8000) for axis in "xyz"),
    Quantity("battery", "V", 0.001, offset=1.6, invalid=2047),
    Quantity("tx_power", "dBm", 2, offset=-40, invalid=31),
    Quantity("movement_count", invalid=0xFF),
)


class Ruuvi(PayloadFormat[NoSettings]):
    def decode(self, packet: Packet) -> Decoded:
        if packet.content != "manufacturer:0499" or len(packet.data) != _FRAME.size or packet.data[0] != 5:
            raise MisfitError("not Ruuvi RAWv2")
        *measured, power, movements, sequence = _FRAME.unpack(packet.data)
        decoded = record(_QUANTITIES, (*measured, power >> 5, power & 0x1F, movements))
        decoded.counter = None if sequence == 0xFFFF else sequence
        return decoded
