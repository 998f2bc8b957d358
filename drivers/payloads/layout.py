"""What `binary` and `text` layouts share: their fields' meaning, and what they demand of the link."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from ..packet import Packet
from ..settings import About, SettingError
from .format import MisfitError, PayloadFormat

SettingsT = TypeVar("SettingsT")

SENDER, COUNTER, SKIP = "sender", "counter", "skip"
_LARGEST_FACTOR = 1e15
_MAX_FIELDS = 256


@dataclass(frozen=True, kw_only=True)
class Field:
    name: Annotated[
        str,
        About("The value's name, such as ch4_percent. `sender` and `counter` identify a reading; `skip` is padding."),
    ]
    scale: Annotated[float, About("What the number is multiplied by.", -_LARGEST_FACTOR, _LARGEST_FACTOR)] = 1
    offset: Annotated[float, About("What is then added.", -_LARGEST_FACTOR, _LARGEST_FACTOR)] = 0
    unit: Annotated[str | None, About("The unit, published with the value.")] = None
    invalid: Annotated[tuple[str, ...], About("What the sensor sends for 'not available'. It becomes null.")] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", self.name):
            raise SettingError("name", "not a value's name", "Use letters, digits and _, as in ch4_percent.")
        if self.name.lower() in (SENDER, COUNTER, SKIP):
            object.__setattr__(self, "name", self.name.lower())
        if self.scale == 0:
            raise SettingError("scale", "zero would erase the value", "Use the size of one step, such as 0.01.")
        if not self.is_value:
            self.refuse_scaling(f"`{self.name}` is not a value")
            if self.invalid:
                raise SettingError("invalid", f"`{self.name}` is not a value", "Remove it.")

    @property
    def is_value(self) -> bool:
        return self.name not in (SENDER, COUNTER, SKIP)

    @property
    def is_scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

    def refuse_scaling(self, cause: str) -> None:
        if self.is_scaled:
            raise SettingError("scale" if self.scale != 1 else "offset", cause, "Remove it.")


@dataclass(frozen=True, kw_only=True)
class LinkMatch:
    manufacturer_id: Annotated[str | None, About("Fit only this Bluetooth maker's data, such as 0x0499.")] = None
    service: Annotated[str | None, About("Fit only this Bluetooth service's data, such as 0x181a.")] = None

    def __post_init__(self) -> None:
        if self.manufacturer_id is not None and self.service is not None:
            raise SettingError("service", "a packet is a maker's data or a service's", "Keep one of the two.")
        self.content()

    def content(self) -> str | None:
        """The `Packet.content` demanded."""
        if self.manufacturer_id is not None:
            return f"manufacturer:{_bluetooth_id('manufacturer_id', self.manufacturer_id)}"
        if self.service is None:
            return None
        if re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", self.service):
            return service_content(self.service.lower())
        return f"service:{_bluetooth_id('service', self.service)}"


def service_content(uuid: str) -> str:
    is_short = uuid.startswith("0000") and uuid.endswith("-0000-1000-8000-00805f9b34fb")
    return f"service:{uuid[4:8] if is_short else uuid}"


def _bluetooth_id(key: str, text: str) -> str:
    # Without 0x, a leading zero or a letter, 1177 could as well be decimal.
    if not re.fullmatch(r"0x[0-9a-f]{1,4}|(?![1-9][0-9]{3})[0-9a-f]{4}", text.lower()):
        raise SettingError(key, "not plainly a 16-bit hexadecimal number", "Write it like 0x0499.")
    return f"{int(text, 16):04x}"


def check_fields(fields: Sequence[Field]) -> None:
    if not 0 < len(fields) <= _MAX_FIELDS:
        raise SettingError("fields", f"has {len(fields)} fields", f"List from 1 to {_MAX_FIELDS}.")
    names = [field.name for field in fields]
    for index, name in enumerate(names):
        if name != SKIP and name in names[:index]:
            raise SettingError(("fields", index, "name"), "another field has this name", "Rename one of them.")


class Layout(PayloadFormat[SettingsT]):
    def __init__(self, settings: SettingsT, fields: Sequence[Field], match: LinkMatch, *, marked: bool) -> None:
        super().__init__(settings)
        self._content = match.content()
        self._units = {field.name: field.unit for field in fields if field.is_value and field.unit}
        # Any phone can send an advertisement of the right length.
        self.marks_sensor = marked or self._content is not None

    def _check_content(self, packet: Packet) -> None:
        if self._content is not None:
            if packet.content != self._content:
                raise MisfitError(f"not {self._content} data")
        elif packet.content.startswith(("zcl:", "xbee:")):
            raise MisfitError("not known to be serial data")
