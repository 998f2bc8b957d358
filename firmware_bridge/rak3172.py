"""The lines that a RAK3172 with RUI3 firmware prints."""

import re
from dataclasses import dataclass

from .codec import Dropped
from .text import LineCodec

# No pattern is tied to the start of a line: noise has no line ending, so it sticks to the front of the next one.
_RECEIVED = re.compile(r"\+EVT:RXP2P:(-?\d{1,3}):(-?\d{1,3}):((?:[0-9A-Fa-f]{2})*)$")
_STATUS = re.compile(r"(OK|AT_[A-Z_]+)$")
_VALUE = re.compile(r"AT\+([A-Z0-9]+)=([ -~]+)$")


@dataclass(frozen=True, slots=True)
class Received:
    data: bytes
    rssi_dbm: int
    snr_db: int


@dataclass(frozen=True, slots=True)
class Status:
    """The line that ends every command: `OK`, or an error such as `AT_PARAM_ERROR`."""

    text: str


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Booted:
    pass


@dataclass(frozen=True, slots=True)
class Sent:
    pass


Frame = Received | Status | Value | Booted | Sent


class Rak3172Codec(LineCodec[Frame]):
    def parse(self, line: str) -> Frame | Dropped | None:
        if match := _RECEIVED.search(line):
            return Received(bytes.fromhex(match[3]), int(match[1]), int(match[2]))
        if line.endswith("RECEIVE ERROR"):
            return Dropped("bad_checksum")
        if line.endswith("+EVT:TXP2P DONE"):
            return Sent()
        if "Current Work Mode" in line:
            return Booted()
        if match := _VALUE.search(line):
            return None if match[2] == "?" else Value(match[1], match[2])
        if match := _STATUS.search(line):
            return Status(match[1])
        return None if line.startswith(("AT", "RAKwireless", "P2P_RX_")) else Dropped("unknown_line")
