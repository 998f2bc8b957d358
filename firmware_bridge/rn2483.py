"""The lines that a Microchip RN2483 or RN2903 prints."""

import re
from dataclasses import dataclass

from .codec import Dropped
from .text import LineCodec

_RECEIVED = re.compile(r"radio_rx\s+((?:[0-9A-Fa-f]{2})+)$")
_BANNER = re.compile(r"(RN2\d{3})\w* (\d{1,3})\.(\d{1,3})\.(\d{1,3})[ -~]*$")
_STATUS = re.compile(r"(radio_tx_ok|ok|invalid_param|busy)$")
_VALUE = re.compile(r"(?:sf|4/|-)?[0-9]+$")


@dataclass(frozen=True, slots=True)
class Received:
    data: bytes


@dataclass(frozen=True, slots=True)
class Failed:
    """Receiving or sending ended badly."""


@dataclass(frozen=True, slots=True)
class Banner:
    text: str
    model: str
    version: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Reply:
    """A status, or the bare value that a getter prints."""

    text: str


Frame = Received | Failed | Banner | Reply


class Rn2483Codec(LineCodec[Frame]):
    def parse(self, line: str) -> Frame | Dropped:
        if match := _RECEIVED.search(line):
            return Received(bytes.fromhex(match[1]))
        if "radio_err" in line or "radio_rx" in line:  # a damaged packet ends reception just the same
            return Failed()
        if match := _BANNER.search(line):
            return Banner(match[0], match[1], tuple(map(int, match.groups()[1:])))
        match = _STATUS.search(line) or _VALUE.search(line[-12:])
        return Reply(match[0]) if match else Dropped("unknown_line")
