"""The lines that a REYAX RYLR module prints. A packet's data is not escaped, so it is cut by its length."""

import re
from dataclasses import dataclass

from .codec import Dropped
from .text import LineCodec

LONGEST_PACKET = 240
_MARK = b"+RCV="
_HEAD = re.compile(rb"\+RCV=(\d{1,5}),( ?)(\d{1,3}),")
_TAIL = re.compile(rb", ?(-?\d{1,3}), ?(-?\d{1,3})\r\n")
_LONGEST_TAIL = len(b", -128, -128\r\n")
_REPLY = re.compile(r"\+([A-Z]+)(?:=([ -*,-~]*))?$")
#: These tell of reception, and answer no command.
_RECEIVE_ERRORS = {"11": None, "12": Dropped("bad_checksum"), "19": Dropped("bad_header")}


@dataclass(frozen=True, slots=True)
class Received:
    sender: int
    data: bytes
    rssi_dbm: int
    snr_db: int


@dataclass(frozen=True, slots=True)
class Reply:
    """Such as `+OK`, `+READY`, `+ERR=4` or `+BAND=868500000`."""

    name: str
    value: str = ""


Frame = Received | Reply


class RylrCodec(LineCodec[Frame]):
    def cut(self, buffer: bytearray) -> tuple[int, Frame | Dropped | None]:
        start = buffer[: self.longest_frame].partition(b"\n")[0].find(_MARK)
        if start > 0:
            return start, Dropped("noise")
        head = _HEAD.match(buffer)
        if not head or int(head[3]) > LONGEST_PACKET:
            return super().cut(buffer)
        first = head.end() + len(head[2])  # the manual prints a space after each comma
        end = first + int(head[3])
        if tail := _TAIL.match(buffer, end):
            return tail.end(), Received(int(head[1]), bytes(buffer[first:end]), int(tail[1]), int(tail[2]))
        if len(buffer) >= end + _LONGEST_TAIL:
            return len(_MARK), Dropped("bad_length")
        return 0, None

    def parse(self, line: str) -> Frame | Dropped | None:
        match = _REPLY.search(line)
        if not match or match[1] == "RCV":
            return Dropped("unknown_line")
        if match[1] == "ERR" and match[2] in _RECEIVE_ERRORS:
            return _RECEIVE_ERRORS[match[2]]
        return Reply("NETWORKID" if match[1] == "NETWORK" else match[1], match[2] or "")
