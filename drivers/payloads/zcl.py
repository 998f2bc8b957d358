"""ZigBee Cluster Library attribute reports and read responses."""

import re
import struct
from dataclasses import dataclass, field
from typing import Annotated

from ..packet import Packet
from ..settings import About, SettingError
from .decimals import scaled, short_float32
from .format import Decoded, MisfitError, PayloadFormat, Value
from .quantity import add
from .zcl_clusters import CLUSTERS, FLOAT32, Attribute

READ_RESPONSE, REPORT = 0x01, 0x0A
_CONTENT = re.compile(r"zcl:([0-9a-f]{4})(?:/([0-9]{1,3}))?")
_MAX_BYTES = 512
_BOOLEAN, _BYTES, _TEXT = 0x10, 0x41, 0x42
_SIGNED = range(0x28, 0x30)
_FLOATS = {0x38: "<e", FLOAT32: "<f", 0x3A: "<d"}
_SIZES = {
    # Plain data, bitmaps, unsigned and signed integers each come in sizes of one to eight bytes.
    **{first + extra: extra + 1 for first in (0x08, 0x18, 0x20, 0x28) for extra in range(8)},
    **{kind: struct.calcsize(code) for kind, code in _FLOATS.items()},
    **{_BOOLEAN: 1, 0x30: 1, 0x31: 2, 0xE2: 4},
}


@dataclass(frozen=True)
class Header:
    is_general: bool
    manufacturer: int | None
    sequence: int
    command: int
    wants_response: bool
    size: int


def read_header(data: bytes) -> Header | None:
    size = 5 if data and data[0] & 0x04 else 3
    if len(data) < size:
        return None
    manufacturer = int.from_bytes(data[1:3], "little") if size == 5 else None
    return Header(data[0] & 0x03 == 0, manufacturer, data[size - 2], data[size - 1], not data[0] & 0x10, size)


@dataclass(frozen=True, kw_only=True)
class ZclSettings:
    scale: Annotated[
        dict[str, float], About("A factor by value name, for a sensor that departs from the standard's unit.")
    ] = field(default_factory=dict)

    def __post_init__(self) -> None:
        known = [each for cluster in CLUSTERS.values() for each in cluster.values() if each.quantity.unit]
        names = sorted(attribute.quantity.name for attribute in known)
        for name, factor in self.scale.items():
            if name not in names:
                raise SettingError(("scale", name), "not a value's name", f"Choose from: {', '.join(names)}.")
            if factor <= 0:
                raise SettingError(("scale", name), "not above zero", "Use a factor such as 2 or 0.000001.")


class Zcl(PayloadFormat[ZclSettings]):
    """Gives no counter: some sensors never advance the sequence number, and their steady values would be dropped."""

    settings_type = ZclSettings

    def decode(self, packet: Packet) -> Decoded:
        data, content = packet.data, _CONTENT.fullmatch(packet.content)
        header = read_header(data)
        if not (content and header and header.is_general and header.command in (READ_RESPONSE, REPORT)):
            raise MisfitError("not a ZCL attribute report")
        if len(data) > _MAX_BYTES:
            raise MisfitError(f"longer than {_MAX_BYTES} bytes")
        cluster, suffix = int(content[1], 16), f"_{content[2]}" if content[2] else ""
        known = CLUSTERS.get(cluster, {}) if header.manufacturer is None else {}
        owner = "attribute" if header.manufacturer is None else f"manufacturer_{header.manufacturer:04x}"
        decoded, at = Decoded({}), header.size
        try:
            while at < len(data):
                number, at = int.from_bytes(_take(data, at, 2), "little"), at + 2
                if header.command == READ_RESPONSE:
                    status, at = _take(data, at, 1)[0], at + 1
                    if status:
                        continue
                kind = _take(data, at, 1)[0]
                raw, at = _read_value(data, at + 1, kind)
                if attribute := known.get(number):
                    quantity = attribute.quantity
                    add(decoded, quantity.name + suffix, self._measurement(attribute, kind, raw), quantity.unit)
                else:
                    add(decoded, f"{owner}_{cluster:04x}_{number:04x}{suffix}", raw)
        except MisfitError as error:
            decoded.error = str(error)
        if not decoded.values:
            raise MisfitError(decoded.error or "the ZCL report holds no value")
        return decoded

    def _measurement(self, attribute: Attribute, kind: int, raw: Value) -> Value:
        name = attribute.quantity.name
        if kind != attribute.type:
            raise MisfitError(f"{name} came as ZCL type {kind:#04x}, where the standard has {attribute.type:#04x}")
        value = attribute.quantity.value(raw) if isinstance(raw, int) else raw
        if name in self.settings.scale and isinstance(value, int | float):
            value = scaled(value, self.settings.scale[name])
        if attribute.is_fraction and isinstance(value, float):
            if not 0 <= value <= 1:
                raise MisfitError(f"not a fraction from 0 to 1; if the sensor sends ppm, set scale.{name} to 0.000001")
            return scaled(value, 1_000_000)
        return value


def _take(data: bytes, at: int, size: int) -> bytes:
    if at + size > len(data):
        raise MisfitError("the ZCL report is cut short")
    return data[at : at + size]


def _read_value(data: bytes, at: int, kind: int) -> tuple[Value, int]:
    """The value, and where the next record starts."""
    if kind in (_BYTES, _TEXT):
        size = _take(data, at, 1)[0]
        if size == 0xFF:
            return None, at + 1
        chunk = _take(data, at + 1, size)
        return chunk.hex() if kind == _BYTES else chunk.decode(errors="replace"), at + 1 + size
    if kind not in _SIZES:
        raise MisfitError(f"unknown ZCL type {kind:#04x}")
    chunk, end = _take(data, at, _SIZES[kind]), at + _SIZES[kind]
    if kind in _FLOATS:
        (number,) = struct.unpack(_FLOATS[kind], chunk)
        return scaled(short_float32(number) if kind == FLOAT32 else number, 1), end
    if kind == _BOOLEAN:
        return {0: False, 1: True}.get(chunk[0]), end
    return int.from_bytes(chunk, "little", signed=kind in _SIGNED), end
