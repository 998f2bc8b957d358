"""The frames of a PN532 on its high-speed UART."""

from dataclasses import dataclass

from .codec import Codec, Dropped

GET_VERSION, CONFIGURE_SAM, POWER_DOWN, CONFIGURE_RF, LIST_TARGETS = 0x02, 0x14, 0x16, 0x32, 0x4A
#: Sent to the chip, an acknowledgement aborts the command that it is working on.
ABORT = b"\x00\x00\xff\x00\xff\x00"
WAKE = b"\x55\x55" + bytes(14)
_TO_CHIP, _TO_HOST = 0xD4, 0xD5


@dataclass(frozen=True, slots=True)
class Acknowledged:
    pass


@dataclass(frozen=True, slots=True)
class Response:
    #: The command that this answers.
    command: int
    data: bytes


@dataclass(frozen=True, slots=True)
class Card:
    uid: bytes


Frame = Acknowledged | Response | Card


def encode(command: int, data: bytes = b"") -> bytes:
    body = bytes([_TO_CHIP, command]) + data
    return bytes([0, 0, 0xFF, len(body), -len(body) & 0xFF, *body, -sum(body) & 0xFF, 0])


class Pn532Codec(Codec[Frame]):
    longest_frame = 262

    def cut(self, buffer: bytearray) -> tuple[int, Frame | Dropped | None]:
        if buffer[0]:
            return 1, Dropped("noise")
        if len(buffer) > 1 and buffer[1] != 0xFF:
            return 1, None  # zeros pad both ends of a frame
        if len(buffer) < 4:
            return 0, None
        size, check = buffer[2:4]
        if (size, check) == (0, 0xFF):
            return 4, Acknowledged()
        if not size or (size + check) & 0xFF:
            return 2, Dropped("bad_length")
        if len(buffer) < size + 5:
            return 0, None
        if sum(buffer[4 : size + 5]) & 0xFF:
            return 2, Dropped("bad_checksum")
        return size + 5, _parse(bytes(buffer[4 : size + 4]))


def _parse(body: bytes) -> Frame | Dropped:
    if len(body) < 2 or body[0] != _TO_HOST:
        return Dropped("error_frame")
    command, data = body[1] - 1, body[2:]
    if command != LIST_TARGETS or data == b"\x00":
        return Response(command, data)
    # The count of cards, this one's number, ATQA (2) and SAK come before the UID's length.
    uid = data[6 : 6 + data[5]] if len(data) > 6 else b""
    return Card(uid) if uid and len(uid) == data[5] else Dropped("bad_length")
