"""Eddystone's unencrypted telemetry frame."""

import struct

from ..packet import Packet
from ..settings import NoSettings
from .format import Decoded, MisfitError, PayloadFormat
from .quantity import Quantity, record

_FRAME = struct.Struct(">2xHhII")
_QUANTITIES = (
    Quantity("battery", "V", 0.001, invalid=0),
    Quantity("temperature", "°C", 1 / 256, invalid=-0x8000),
    Quantity("advertisement_count"),
    Quantity("uptime", "s", 0.1),
)


class EddystoneTlm(PayloadFormat[NoSettings]):
    def decode(self, packet: Packet) -> Decoded:
        if packet.content != "service:feaa" or len(packet.data) != _FRAME.size or packet.data[:2] != b"\x20\x00":
            raise MisfitError("not unencrypted Eddystone-TLM")
        return record(_QUANTITIES, _FRAME.unpack(packet.data))
