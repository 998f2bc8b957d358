"""The ZigBee measurement clusters that are decoded, and that a joining sensor is asked to report."""

from dataclasses import dataclass

from .format import Value
from .quantity import Flag, Quantity

BITMAP8, U8, U16, S16, FLOAT32 = 0x18, 0x20, 0x21, 0x29, 0x39
POWER_CLUSTER = 0x0001


class _Illuminance(Quantity):
    def value(self, raw: int) -> Value:
        if raw == 0xFFFF:
            return None
        return float(f"{10 ** ((raw - 1) / 10000):.5g}") if raw else 0


class _Occupancy(Flag):
    def value(self, raw: int) -> Value:
        return bool(raw & 1)


@dataclass(frozen=True)
class Attribute:
    type: int
    quantity: Quantity
    #: The change, as sent, that is worth a report. `None` for a type that is reported at any change.
    change: float | None
    #: A concentration from 0 to 1, published in ppm.
    is_fraction: bool = False


def _gas(name: str, change_ppm: float) -> dict[int, Attribute]:
    return {0: Attribute(FLOAT32, Quantity(name, "ppm"), change_ppm / 1e6, is_fraction=True)}


#: By cluster, then by attribute id.
CLUSTERS: dict[int, dict[int, Attribute]] = {
    POWER_CLUSTER: {
        0x20: Attribute(U8, Quantity("battery", "V", 0.1, invalid=0xFF), 1),
        0x21: Attribute(U8, Quantity("battery", "%", 0.5, invalid=0xFF), 2),
    },
    0x0400: {0: Attribute(U16, _Illuminance("illuminance", "lx"), 500)},
    0x0402: {0: Attribute(S16, Quantity("temperature", "°C", 0.01, invalid=-0x8000), 20)},
    0x0403: {0: Attribute(S16, Quantity("pressure", "hPa", invalid=-0x8000), 1)},
    0x0404: {0: Attribute(U16, Quantity("flow", "m³/h", 0.1, invalid=0xFFFF), 1)},
    0x0405: {0: Attribute(U16, Quantity("humidity", "%", 0.01, invalid=0xFFFF), 100)},
    0x0406: {0: Attribute(BITMAP8, _Occupancy("occupancy"), None)},
    0x0408: {0: Attribute(U16, Quantity("moisture", "%", 0.01, invalid=0xFFFF), 100)},
    0x040C: _gas("co", 1),
    0x040D: _gas("co2", 25),
    0x0411: _gas("h2s", 0.5),
    0x0413: _gas("no2", 0.1),
    0x0414: _gas("o2", 1000),
    0x042A: {0: Attribute(FLOAT32, Quantity("pm25", "µg/m³"), 2)},
}
