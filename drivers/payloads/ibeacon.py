"""Apple's iBeacon advertisement."""

import struct
from uuid import UUID

from ..packet import Packet
from ..settings import NoSettings
from .format import Decoded, MisfitError, PayloadFormat

_FRAME = struct.Struct(">2x16sHHb")


class IBeacon(PayloadFormat[NoSettings]):
    marks_sensor = False

    def decode(self, packet: Packet) -> Decoded:
        if packet.content != "manufacturer:004c" or len(packet.data) != _FRAME.size or packet.data[:2] != b"\x02\x15":
            raise MisfitError("not an iBeacon")
        uuid, major, minor, rssi = _FRAME.unpack(packet.data)
        return Decoded(
            {"uuid": str(UUID(bytes=uuid)), "major": major, "minor": minor, "rssi_at_1m_dbm": rssi},
            {"rssi_at_1m_dbm": "dBm"},
        )
