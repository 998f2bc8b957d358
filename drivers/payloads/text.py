"""Lines of separated fields, described in the YAML."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..packet import Packet
from ..settings import About, SettingError
from .addresses import numeric_sender
from .checksums import CHECKSUMS, ChecksumName
from .decimals import scaled
from .format import Decoded, MisfitError, Value
from .layout import COUNTER, SENDER, SKIP, Field, Layout, LinkMatch, check_fields

_MAX_BYTES = 2048
_DIGITS = 18
_is_natural = re.compile(rf"[0-9]{{1,{_DIGITS}}}").fullmatch
_is_integer = re.compile(rf"[+-]?[0-9]{{1,{_DIGITS}}}").fullmatch
_is_decimal = re.compile(r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,2})?").fullmatch
_is_hex = re.compile(r"[0-9a-fA-F]+").fullmatch


@dataclass(frozen=True, kw_only=True)
class TextField(Field):
    type: Annotated[Literal["number", "integer", "text"], About("What the field must hold.")] = "number"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.type == "text":
            self.refuse_scaling("text cannot be scaled")
            if self.name == COUNTER:
                raise SettingError("type", "a counter is a whole number", "Remove `type`.")


@dataclass(frozen=True, kw_only=True)
class TextMatch(LinkMatch):
    prefix: Annotated[str, About("Text that every packet begins with. The fields come after it.")] = ""


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    fields: Annotated[tuple[TextField, ...], About("The fields, in the order sent.")]
    separator: Annotated[str, About("What stands between fields. A space means any run of blanks.")] = ","
    match: Annotated[TextMatch, About("What else a packet must show.")] = TextMatch()
    checksum: Annotated[
        ChecksumName | None, About("One more field, in hexadecimal, computed over all before its separator.")
    ] = None

    def __post_init__(self) -> None:
        check_fields(self.fields)
        if not self.separator or re.search(r"[0-9.]", self.separator):
            raise SettingError("separator", "cannot be told from a number", 'Use one such as "," or ";", in quotes.')


class Text(Layout[TextSettings]):
    settings_type = TextSettings

    def __init__(self, settings: TextSettings) -> None:
        self._prefix = settings.match.prefix
        super().__init__(settings, settings.fields, settings.match, marked=bool(self._prefix or settings.checksum))
        self._separator = None if settings.separator == " " else settings.separator
        self._readers = [(field.name, _reader(field)) for field in settings.fields]

    def decode(self, packet: Packet) -> Decoded:
        self._check_content(packet)
        if len(packet.data) > _MAX_BYTES:
            raise MisfitError(f"longer than {_MAX_BYTES} bytes")
        try:
            line = packet.data.decode().rstrip("\r\n\0")
        except UnicodeDecodeError:
            raise MisfitError("not text") from None
        if self.settings.checksum:
            line = self._verified(line, self.settings.checksum)
        if self._prefix:
            if not line.startswith(self._prefix):
                raise MisfitError("the prefix differs")
            line = line.removeprefix(self._prefix)
            if not self._prefix.endswith(self.settings.separator):
                line = line.removeprefix(self.settings.separator)
        parts = line.split(self._separator)
        if len(parts) != len(self._readers):
            raise MisfitError(f"{len(parts)} fields, where the layout has {len(self._readers)}")
        values = {name: read(part.strip(" \t")) for (name, read), part in zip(self._readers, parts, strict=True)}
        values.pop(SKIP, None)
        return Decoded(values, self._units, values.pop(SENDER, None), values.pop(COUNTER, None))

    def parse_sender(self, text: str) -> str | None:
        field = next((field for field in self.settings.fields if field.name == SENDER), None)
        if field is None:
            return None
        return text if field.type == "text" else numeric_sender(text, 10**_DIGITS - 1)

    def _verified(self, line: str, checksum: ChecksumName) -> str:
        body, _, digits = line.rpartition(self.settings.separator)
        if not _is_hex(digits.strip()) or int(digits.strip(), 16) != CHECKSUMS[checksum][1](body.encode()):
            raise MisfitError("the checksum is wrong")
        return body


def _reader(field: TextField) -> Callable[[str], Any]:
    name, is_scaled, whole = field.name, field.is_scaled, field.type == "integer"
    invalid_words = {str(code).lower() for code in field.invalid}
    invalid_numbers = {float(code) for code in invalid_words if _is_decimal(code)}

    def identifier(part: str) -> Value:
        if not _is_natural(part):
            raise MisfitError(f"{name} is not a whole number")
        return str(int(part)) if name == SENDER else int(part)

    def text(part: str) -> Value:
        if not part.isprintable() or (name == SENDER and not part):
            raise MisfitError(f"{name} is not printable text")
        return None if part.lower() in invalid_words else part

    def number(part: str) -> Value:
        value: float
        if _is_integer(part):
            value = int(part)
        elif not whole and _is_decimal(part):
            value = float(part)
        elif part.lower() in invalid_words:
            return None
        else:
            raise MisfitError(f"{name} is not a {'whole ' if whole else ''}number")
        if value in invalid_numbers:
            return None
        return scaled(value, field.scale, field.offset) if is_scaled else value

    if field.type == "text":
        return text
    return identifier if name in (SENDER, COUNTER) else number
