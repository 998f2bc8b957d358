"""Digi XBee API frames, with and without escaping, and the text of its command mode."""

import re
import struct
from dataclasses import dataclass

from .codec import Codec, Dropped

_START = 0x7E
_LONGEST_BODY = 400
_NEEDS_ESCAPE = re.compile(rb"[\x7e\x7d\x11\x13]")
_ESCAPE = re.compile(rb"\x7d(.?)", re.DOTALL)
_ANSWER = re.compile(rb"(OK|[0-9])\r")
_EXPLICIT = struct.Struct(">QHBBHHB")
_PLAIN = struct.Struct(">QHB")

DIGI_PROFILE, SERIAL_CLUSTER, IO_CLUSTER = 0xC105, 0x0011, 0x0092
_DIGI_ENDPOINT = 0xE8
UNKNOWN_SHORT_ADDRESS = 0xFFFE


@dataclass(frozen=True, slots=True)
class AtReply:
    frame_id: int
    command: str
    status: int
    value: bytes


@dataclass(frozen=True, slots=True)
class ModemStatus:
    status: int


@dataclass(frozen=True, slots=True)
class Delivery:
    frame_id: int
    status: int


@dataclass(frozen=True, slots=True)
class Message:
    """Data from or for another node. `address`, `short_address` and `endpoint` are always that node's."""

    address: int
    short_address: int
    endpoint: int
    local_endpoint: int
    #: `None` if the module did not say (AO=0): the bytes may be serial data or a ZCL frame.
    cluster: int | None
    profile: int
    data: bytes


@dataclass(frozen=True, slots=True)
class Answer:
    """What command mode says: `OK`, or the last digit of a number."""

    text: str


Frame = AtReply | ModemStatus | Delivery | Message | Answer


def at_command(frame_id: int, command: str, value: bytes = b"", *, queued: bool = False) -> bytes:
    """A queued setting takes effect with the next command that is not queued."""
    return bytes([0x09 if queued else 0x08, frame_id]) + command.encode() + value


def transmit(frame_id: int, address: int, data: bytes) -> bytes:
    return struct.pack(">BBQH2x", 0x10, frame_id, address, UNKNOWN_SHORT_ADDRESS) + data


def transmit_explicit(message: Message) -> bytes:
    """With frame id 0, which asks for no delivery status."""
    route = message.address, message.short_address, message.local_endpoint, message.endpoint
    return struct.pack(">BxQHBBHH2x", 0x11, *route, message.cluster, message.profile) + message.data


def framed(body: bytes, *, escaped: bool) -> bytes:
    rest = len(body).to_bytes(2) + body + bytes([~sum(body) & 0xFF])
    if escaped:
        rest = _NEEDS_ESCAPE.sub(lambda found: bytes([0x7D, found[0][0] ^ 0x20]), rest)
    return bytes([_START]) + rest


class XbeeCodec(Codec[Frame]):
    """`escaped` is API mode 2."""

    longest_frame = 1 + 2 * (_LONGEST_BODY + 3)

    def __init__(self, *, escaped: bool = False) -> None:
        super().__init__()
        self.escaped = escaped

    def cut(self, buffer: bytearray) -> tuple[int, Frame | Dropped | None]:
        if buffer[0] != _START:
            start = buffer.find(_START)
            return len(buffer) if start < 0 else start, Dropped("noise")
        next_start = buffer.find(_START, 1, self.longest_frame) if self.escaped else -1
        wire = bytes(buffer[1 : self.longest_frame if next_start < 0 else next_start])
        plain = _ESCAPE.sub(_unescape, wire) if self.escaped else wire
        length = int.from_bytes(plain[:2])
        if len(plain) >= 2 and not 0 < length <= _LONGEST_BODY:
            return 1, Dropped("bad_length")
        if len(plain) < length + 3:
            return (0, None) if next_start < 0 else (next_start, Dropped("partial_frame"))
        # Without escaping, the real frame may begin inside a false one.
        if sum(plain[2 : length + 3]) & 0xFF != 0xFF:
            return 1, Dropped("bad_checksum")
        used = length + 3
        if self.escaped:
            for escape in _ESCAPE.finditer(wire):
                used += escape.start() < used
        return 1 + used, _parse(plain[2], plain[3 : length + 2])


class CommandModeCodec(Codec[Frame]):
    """A module in transparent mode prints whatever it receives, so everything but an answer is passed over."""

    longest_frame = 3

    def cut(self, buffer: bytearray) -> tuple[int, Frame | None]:
        found = _ANSWER.search(buffer)
        return (found.end(), Answer(found[1].decode())) if found else (max(len(buffer) - 2, 0), None)


def _unescape(found: re.Match[bytes]) -> bytes:
    return bytes(byte ^ 0x20 for byte in found[1])


def _parse(kind: int, body: bytes) -> Frame | Dropped:
    if kind == 0x91 and len(body) >= _EXPLICIT.size:
        address, short, endpoint, local_endpoint, cluster, profile, _ = _EXPLICIT.unpack_from(body)
        return Message(address, short, endpoint, local_endpoint, cluster, profile, body[_EXPLICIT.size :])
    if kind in (0x90, 0x92) and len(body) >= _PLAIN.size:
        address, short, _ = _PLAIN.unpack_from(body)
        cluster = None if kind == 0x90 else IO_CLUSTER
        return Message(address, short, _DIGI_ENDPOINT, _DIGI_ENDPOINT, cluster, DIGI_PROFILE, body[_PLAIN.size :])
    if kind == 0x88 and len(body) >= 4:
        return AtReply(body[0], body[1:3].decode("latin-1"), body[3], body[4:])
    if kind == 0x8A and body:
        return ModemStatus(body[0])
    if kind == 0x8B and len(body) >= 6:
        return Delivery(body[0], body[4])
    return Dropped("unknown_frame")
