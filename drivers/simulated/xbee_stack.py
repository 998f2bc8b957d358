"""An emulated XBee's settings, its flash, and the ZigBee network that they make it form, resume or leave."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

OK, ERROR, UNKNOWN_COMMAND, BAD_VALUE = range(4)
WELL_KNOWN_LINK_KEY = int.from_bytes(b"ZigBeeAlliance09")
#: The factory's value, the size in bytes, and the largest value.
SETTINGS = {
    "AP": (0, 1, 2),
    "AO": (0, 1, 0x3F),
    "CE": (0, 1, 1),
    "ID": (0, 8, 2**64 - 1),
    "II": (0xFFFF, 2, 0xFFFF),
    "SC": (0x7FFF, 2, 0xFFFF),
    "ZS": (0, 1, 2),
    "EE": (0, 1, 1),
    "EO": (2, 1, 0x1F),
    "NK": (0, 0, 2**128 - 1),
    "KY": (0, 0, 2**128 - 1),
    "NJ": (0xFE, 1, 0xFF),
    "SM": (0, 1, 0),
    "SP": (0x20, 2, 0xAF0),
    "SN": (1, 2, 0xFFFF),
}
_DEFINE_THE_NETWORK = ("CE", "ID", "II", "SC", "ZS", "EE", "EO", "KY")


@dataclass(frozen=True)
class Pan:
    extended_id: int
    short_id: int
    channel: int
    key: int | None


class Stack:
    def __init__(self, changed: Callable[[], None], wrote_flash: Callable[[], None]) -> None:
        self._changed = changed
        self._wrote_flash = wrote_flash
        self.flash = {name: default for name, (default, _, _) in SETTINGS.items()}
        self.applied = dict(self.flash)
        self._typed = dict(self.flash)
        #: The network that the module remembers through a power cut.
        self.pan: Pan | None = None
        self.is_up = False
        self._searching = False
        self._joining_until = 0.0

    @property
    def joining_open(self) -> bool:
        return self.is_up and (self.applied["NJ"] == 0xFF or time.monotonic() < self._joining_until)

    def boot(self) -> None:
        if any(self.applied[name] != self.flash[name] for name in _DEFINE_THE_NETWORK if name != "II"):
            self.pan = None  # it was formed with settings that were never saved
        self.applied, self._typed = dict(self.flash), dict(self.flash)
        self.is_up, self._searching = False, True

    def start_network(self) -> None:
        if self.applied["CE"] and not self.pan:
            self.pan = self._new_pan()
            self._wrote_flash()
        self.is_up, self._searching = self.pan is not None, False
        self._joining_until = time.monotonic() + self.applied["NJ"]

    def command(self, name: str, value: bytes) -> tuple[int, bytes]:
        if name in SETTINGS:
            _, size, largest = SETTINGS[name]
            if not value:
                return OK, self._typed[name].to_bytes(size) if size else b""
            if int.from_bytes(value) > largest:
                return BAD_VALUE, b""
            self._typed[name] = int.from_bytes(value)
        elif name == "WR":
            self.flash = self._typed | {"II": 0xFFFF}
            self._wrote_flash()
        elif name == "RE":
            self._typed = {name: default for name, (default, _, _) in SETTINGS.items()}
        elif name == "NR":
            self._leave()
        elif name in (state := self._state()):
            return (ERROR, b"") if value else (OK, state[name])
        elif name != "AC":
            return UNKNOWN_COMMAND, b""
        return OK, b""

    def apply(self) -> None:
        before, self.applied = self.applied, dict(self._typed)
        if before["NJ"] != self.applied["NJ"]:
            self._joining_until = time.monotonic() + self.applied["NJ"]
        if any(before[name] != self.applied[name] for name in _DEFINE_THE_NETWORK):
            self._leave()

    def _leave(self) -> None:
        self.pan, self.is_up, self._searching = None, False, True
        self._changed()

    def _new_pan(self) -> Pan:
        settings = self.applied
        channels = [11 + bit for bit in range(16) if settings["SC"] >> bit & 1] or [11]
        return Pan(
            settings["ID"] or random.getrandbits(63) + 1,
            random.randrange(0xFFFF) if settings["II"] == 0xFFFF else settings["II"],
            random.choice(channels),
            (settings["NK"] or random.getrandbits(128)) if settings["EE"] else None,
        )

    def _state(self) -> dict[str, bytes]:
        pan = self.pan if self.pan and self.is_up else Pan(0, 0xFFFF, 0, None)
        short_address = 0xFFFE if not self.is_up else 0 if self.applied["CE"] else 0x5A31
        return {
            "AI": bytes([0x00 if self.is_up else 0xFF if self._searching else 0x21]),
            "OP": pan.extended_id.to_bytes(8),
            "OI": pan.short_id.to_bytes(2),
            "CH": bytes([pan.channel]),
            "MY": short_address.to_bytes(2),
        }
