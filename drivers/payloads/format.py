"""The interface of a payload format."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from ..packet import Packet
from ..settings import NoSettings

SettingsT = TypeVar("SettingsT")

#: Numbers are finite. `None` is a sensor's "not available".
Value = float | int | bool | str | None


@dataclass(slots=True)
class Decoded:
    values: dict[str, Value]
    #: The unit of each value that has one.
    units: dict[str, str] = field(default_factory=dict)
    #: Who sent it, if the bytes say so. It takes the place of the packet's address.
    sender: str | None = None
    counter: int | None = None
    #: Why part of the packet was left undecoded, when the values before that point are still good.
    error: str | None = None


class MisfitError(ValueError):
    """The packet is not in this format. The message says why, and holds no key and no text from the air."""


class PayloadFormat(ABC, Generic[SettingsT]):
    """Turns a packet into values. The constructor reads any key file, and raises `SettingError` if it is bad."""

    settings_type: ClassVar[type[Any]] = NoSettings
    #: False if a phone may send this too, so that it does not mark a stranger as a sensor.
    marks_sensor: bool = True
    #: For an envelope whose settings have a `payload` field: the format so named, which the gateway fills in.
    inner: "PayloadFormat[Any] | None" = None

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def decode(self, packet: Packet) -> Decoded:
        """Raises `MisfitError`, and nothing else, whatever the bytes."""

    def parse_sender(self, text: str) -> str | None:
        """Turn a typed address into the form in `Decoded.sender`, or raise `ValueError`.

        `None` if this format does not name its sender.
        """
        return None
