"""The frames of MagicRF M100 readers. Nothing is escaped, so they are cut by length and checksum."""

from binascii import crc_hqx
from dataclasses import dataclass

from .codec import Codec, Dropped

#: The M100 and JRD-4035 use the first head and tail, the R200 the second.
TAILS = {0xBB: 0x7E, 0xAA: 0xDD}
GET_VERSION, SET_REGION, GET_REGION, SLEEP = 0x03, 0x07, 0x08, 0x17
POLL_ONCE, POLL, STOP, SET_POWER, GET_POWER, ERROR = 0x22, 0x27, 0x28, 0xB6, 0xB7, 0xFF
_RESPONSE, _NOTIFICATION = 1, 2
_HEADER = 5


@dataclass(frozen=True, slots=True)
class Response:
    head: int
    command: int
    parameters: bytes


@dataclass(frozen=True, slots=True)
class Tag:
    epc: bytes
    rssi_dbm: int


Frame = Response | Tag


def encode(head: int, command: int, parameters: bytes = b"") -> bytes:
    body = bytes([0, command]) + len(parameters).to_bytes(2, "big") + parameters
    return bytes([head, *body, sum(body) & 0xFF, TAILS[head]])


class M100Codec(Codec[Frame]):
    longest_frame = 128

    def cut(self, buffer: bytearray) -> tuple[int, Frame | Dropped | None]:
        if buffer[0] not in TAILS:
            return 1, Dropped("noise")
        if len(buffer) < _HEADER:
            return 0, None
        head, kind, command = buffer[:3]
        end = _HEADER + int.from_bytes(buffer[3:_HEADER], "big")
        if kind not in (_RESPONSE, _NOTIFICATION) or end + 2 > self.longest_frame:
            return 1, Dropped("noise")
        if len(buffer) < end + 2:
            return 0, None
        if buffer[end] != sum(buffer[1:end]) & 0xFF or buffer[end + 1] != TAILS[head]:
            return 1, Dropped("bad_checksum")
        parameters = bytes(buffer[_HEADER:end])
        if kind == _RESPONSE:
            return end + 2, Response(head, command, parameters)
        return end + 2, _tag(parameters) if command in (POLL_ONCE, POLL) else Dropped("unknown_frame")


def _tag(parameters: bytes) -> Tag | Dropped:
    covered, crc = parameters[1:-2], int.from_bytes(parameters[-2:], "big")
    if len(covered) <= 2:
        return Dropped("empty_tag")
    if crc_hqx(covered, 0xFFFF) ^ 0xFFFF != crc:
        return Dropped("bad_checksum")
    return Tag(covered[2:], int.from_bytes(parameters[:1], signed=True))
