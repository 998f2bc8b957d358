"""Cayenne Low Power Payload, with the common extra types. Each name ends in its channel."""

from ..packet import Packet
from ..settings import NoSettings
from .format import Decoded, MisfitError, PayloadFormat
from .quantity import Quantity

_MAX_BYTES = 255
_TYPES: dict[int, list[Quantity]] = {
    0x00: [Quantity("digital_input", size=1)],
    0x01: [Quantity("digital_output", size=1)],
    0x02: [Quantity("analog_input", scale=0.01, signed=True)],
    0x03: [Quantity("analog_output", scale=0.01, signed=True)],
    0x64: [Quantity("generic", size=4)],
    0x65: [Quantity("illuminance", "lx")],
    0x66: [Quantity("presence", size=1)],
    0x67: [Quantity("temperature", "°C", 0.1, signed=True)],
    0x68: [Quantity("humidity", "%", 0.5, size=1)],
    0x71: [Quantity(f"acceleration_{axis}", "g", 0.001, signed=True) for axis in "xyz"],
    0x73: [Quantity("pressure", "hPa", 0.1)],
    0x74: [Quantity("voltage", "V", 0.01)],
    0x75: [Quantity("current", "A", 0.001)],
    0x76: [Quantity("frequency", "Hz", size=4)],
    0x78: [Quantity("level", "%", size=1)],
    0x79: [Quantity("altitude", "m", signed=True)],
    0x7A: [Quantity("load", "kg", 0.001, size=3, signed=True)],
    0x7D: [Quantity("concentration", "ppm")],
    0x80: [Quantity("power", "W")],
    0x82: [Quantity("distance", "m", 0.001, size=4)],
    0x83: [Quantity("energy", "kWh", 0.001, size=4)],
    0x84: [Quantity("direction", "°")],
    0x85: [Quantity("unix_time", "s", size=4)],
    0x86: [Quantity(f"gyroscope_{axis}", "°/s", 0.01, signed=True) for axis in "xyz"],
    0x87: [Quantity(colour, size=1) for colour in ("red", "green", "blue")],
    0x88: [
        Quantity("latitude", "°", 0.0001, size=3, signed=True),
        Quantity("longitude", "°", 0.0001, size=3, signed=True),
        Quantity("altitude", "m", 0.01, size=3, signed=True),
    ],
    0x8E: [Quantity("switch", size=1)],
}


class CayenneLpp(PayloadFormat[NoSettings]):
    """Nothing marks a packet as LPP but that all of it parses, so a part is never kept."""

    marks_sensor = False

    def decode(self, packet: Packet) -> Decoded:
        data = packet.data
        if packet.content.startswith(("zcl:", "xbee:")) or not 0 < len(data) <= _MAX_BYTES:
            raise MisfitError("not Cayenne LPP")
        decoded, at = Decoded({}), 0
        while at + 2 < len(data):
            channel, kind = data[at : at + 2]
            if kind not in _TYPES:
                raise MisfitError(f"unknown Cayenne LPP type {kind:#04x}")
            at += 2
            for quantity in _TYPES[kind]:
                raw = int.from_bytes(data[at : at + quantity.size], signed=quantity.signed)
                quantity.add(decoded, raw, f"_{channel}")
                at += quantity.size
        if at != len(data):
            raise MisfitError("ends inside a Cayenne LPP value")
        return decoded
