"""Fixed layouts of bytes and bits, described in the YAML."""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from ..packet import Packet
from ..settings import About, SettingError
from .addresses import numeric_sender, typed_integer
from .checksums import CHECKSUMS, ChecksumName
from .decimals import integer_scaler, scaled, short_float32
from .format import Decoded, MisfitError, Value
from .layout import COUNTER, SENDER, SKIP, Field, Layout, LinkMatch, check_fields

ByteOrder = Literal["big", "little"]
Step = Callable[[Any], Any]

_TYPE = re.compile(r"(u|uint|s|i|int|f|float)([0-9]{1,2})")
_KINDS = {"u": "unsigned", "s": "signed", "i": "signed", "f": "float"}
_STRUCT_CODES = {
    "unsigned": {8: "B", 16: "H", 32: "I", 64: "Q"},
    "signed": {8: "b", 16: "h", 32: "i", 64: "q"},
    "float": {32: "f", 64: "d"},
    "flag": {},
}


@dataclass(frozen=True, kw_only=True)
class BinaryField(Field):
    type: Annotated[str, About("u or s (unsigned, signed) and 1 to 64 bits, as in u16; f32; f64; or flag, one bit.")]

    def __post_init__(self) -> None:
        super().__post_init__()
        kind, _ = self.shape
        if self.name in (SENDER, COUNTER) and kind != "unsigned":
            raise SettingError("type", f"`{self.name}` must be unsigned", "Use a type such as u16.")
        if kind == "flag":
            self.refuse_scaling("a flag is true or false")
        self.invalid_codes()

    @cached_property
    def shape(self) -> tuple[str, int]:
        """The kind of number, and its width in bits."""
        if self.type.lower() == "flag":
            return "flag", 1
        if found := _TYPE.fullmatch(self.type.lower()):
            kind, bits = _KINDS[found[1][0]], int(found[2])
            if bits in ((32, 64) if kind == "float" else range(1, 65)):
                return kind, bits
        raise SettingError("type", "not a type", "Use u8, s16, u24, u3 or the like (up to 64 bits), f32, f64 or flag.")

    def invalid_codes(self) -> frozenset[float]:
        return frozenset(self._invalid_code(str(code)) for code in self.invalid)

    def _invalid_code(self, text: str) -> float:
        kind, bits = self.shape
        if kind == "float":
            try:
                code = _STRUCT_CODES[kind][bits]
                return float(struct.unpack(f"<{code}", struct.pack(f"<{code}", float(text)))[0])
            except (ValueError, OverflowError):
                raise SettingError("invalid", f"not an {self.type} number", "Write one such as -999.") from None
        number = typed_integer(text)
        if number is None or not (-(1 << bits - 1) if kind == "signed" else 0) <= number < 1 << bits:
            raise SettingError("invalid", f"{self.type} cannot hold this", "Write the number as sent, before `scale`.")
        return _signed(number, bits) if kind == "signed" and number > 0 else number  # datasheets write 0x8000


@dataclass(frozen=True, kw_only=True)
class BinaryMatch(LinkMatch):
    prefix: Annotated[bytes, About("Bytes that every packet begins with. The fields come after them.")] = b""


@dataclass(frozen=True, kw_only=True)
class BinarySettings:
    fields: Annotated[tuple[BinaryField, ...], About("The fields, in the order sent.")]
    byte_order: Annotated[
        ByteOrder | None, About("Which end of a number comes first. Needed unless every field is one byte.")
    ] = None
    match: Annotated[BinaryMatch, About("What else a packet must show.")] = BinaryMatch()
    checksum: Annotated[ChecksumName | None, About("The packet's last bytes, computed over all before them.")] = None

    def __post_init__(self) -> None:
        check_fields(self.fields)
        list(_groups(self.fields))
        wide_checksum = self.checksum not in (None, "crc16-modbus") and CHECKSUMS[self.checksum][0] > 1
        if self.byte_order is None and (wide_checksum or any(field.shape[1] != 8 for field in self.fields)):
            advice = "Add `byte_order: big` (high byte first) or `byte_order: little` (a C struct on most boards)."
            raise SettingError("byte_order", "missing, and a guess would give wrong values", advice)


class Binary(Layout[BinarySettings]):
    settings_type = BinarySettings

    def __init__(self, settings: BinarySettings) -> None:
        self._prefix = settings.match.prefix
        super().__init__(settings, settings.fields, settings.match, marked=bool(self._prefix or settings.checksum))
        order = settings.byte_order or "big"
        codes = f"{'>' if order == 'big' else '<'}{len(self._prefix)}x"
        self._steps: list[tuple[str, int, Step | None]] = []
        for index, group in enumerate(_groups(settings.fields)):
            code, extractors = _unpacking(group, order)
            codes += code
            for field, extract in zip(group, extractors, strict=True):
                if field.name != SKIP:
                    self._steps.append((field.name, index, _chain(extract, _meaning(field))))
        self._checksum_size = CHECKSUMS[settings.checksum][0] if settings.checksum else 0
        self._checksum = CHECKSUMS[settings.checksum][1] if settings.checksum else None
        self._checksum_order: ByteOrder = "little" if settings.checksum == "crc16-modbus" else order
        self._struct = struct.Struct(f"{codes}{self._checksum_size}x")

    def decode(self, packet: Packet) -> Decoded:
        data = packet.data
        self._check_content(packet)
        if len(data) != self._struct.size:
            raise MisfitError(f"{len(data)} bytes, where the layout has {self._struct.size}")
        if not data.startswith(self._prefix):
            raise MisfitError("the prefix differs")
        if self._checksum:
            end = -self._checksum_size
            if self._checksum(data[:end]) != int.from_bytes(data[end:], self._checksum_order):
                raise MisfitError("the checksum is wrong")
        raws = self._struct.unpack(data)
        values = {name: step(raws[index]) if step else raws[index] for name, index, step in self._steps}
        return Decoded(values, self._units, values.pop(SENDER, None), values.pop(COUNTER, None))

    def parse_sender(self, text: str) -> str | None:
        field = next((field for field in self.settings.fields if field.name == SENDER), None)
        return None if field is None else numeric_sender(text, (1 << field.shape[1]) - 1)


def _groups(fields: Sequence[BinaryField]) -> Iterator[list[BinaryField]]:
    """The shortest runs of fields that fill whole bytes."""
    group: list[BinaryField] = []
    bits = 0
    for index, field in enumerate(fields):
        if group and field.shape[0] == "float":
            raise SettingError(("fields", index, "type"), "a float must start on a byte", _padding_advice(bits))
        group.append(field)
        bits += field.shape[1]
        if bits % 8 == 0:
            yield group
            group = []
    if group:
        raise SettingError("fields", "the fields end inside a byte", _padding_advice(bits))


def _padding_advice(bits: int) -> str:
    return f"Add {{name: skip, type: u{-bits % 8}}} where the unused bits are."


def _unpacking(group: Sequence[BinaryField], order: ByteOrder) -> tuple[str, list[Step | None]]:
    """The group's `struct` code, and how to get each field out of what that gives."""
    kind, bits = group[0].shape
    if len(group) == 1 and bits in _STRUCT_CODES[kind]:
        return _STRUCT_CODES[kind][bits], [None]
    total, used = sum(field.shape[1] for field in group), 0
    extractors: list[Step | None] = []
    for field in group:
        kind, bits = field.shape
        extractors.append(_bit_reader(order, total - used - bits if order == "big" else used, bits, kind == "signed"))
        used += bits
    return f"{total // 8}s", extractors


def _bit_reader(order: ByteOrder, shift: int, bits: int, signed: bool) -> Step:
    mask = (1 << bits) - 1
    if signed:
        return lambda chunk: _signed(int.from_bytes(chunk, order) >> shift & mask, bits)
    return lambda chunk: int.from_bytes(chunk, order) >> shift & mask


def _signed(number: int, bits: int) -> int:
    return number - (1 << bits) if number >> bits - 1 else number


def _meaning(field: BinaryField) -> Step | None:
    """What turns the number sent into the value. `None` if they are the same."""
    kind, bits = field.shape
    convert: Callable[[Any], Value] | None = None
    if field.name == SENDER:
        convert = str
    elif kind == "flag":
        convert = bool
    elif kind == "float":
        convert = _chain(short_float32 if bits == 32 else None, lambda raw: scaled(raw, field.scale, field.offset))
    elif field.is_scaled:
        convert = integer_scaler(field.scale, field.offset)
    if not (invalid := field.invalid_codes()):
        return convert
    available = convert or int
    return lambda raw: None if raw in invalid else available(raw)


def _chain(first: Step | None, second: Step | None) -> Step | None:
    if first and second:
        return lambda raw: second(first(raw))
    return first or second
