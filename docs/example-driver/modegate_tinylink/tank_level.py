from dataclasses import dataclass
from typing import Annotated

from modegate.drivers.packet import Packet
from modegate.drivers.payloads.format import Decoded, MisfitError, PayloadFormat
from modegate.drivers.settings import About


@dataclass(frozen=True, kw_only=True)
class Settings:
    height_mm: Annotated[int, About("From the sensor to the bottom of the tank.", minimum=1)]


class TankLevel(PayloadFormat[Settings]):
    """`T`, a counter, and the distance down to the surface in millimetres. FFFF means no echo."""

    settings_type = Settings

    def decode(self, packet: Packet) -> Decoded:
        if len(packet.data) != 4 or packet.data[:1] != b"T":
            raise MisfitError("not a tank level")
        distance_mm = int.from_bytes(packet.data[2:], "big")
        level_mm = None if distance_mm == 0xFFFF else self.settings.height_mm - distance_mm
        return Decoded({"level_mm": level_mm}, {"level_mm": "mm"}, counter=packet.data[1])
