"""A PN532 on its UART. A transmission is a card, with its UID as data, held to the reader until it has been read."""

import re
from collections import deque
from pathlib import Path

from .air import Air, Channel, Transmission
from .emulator import Keys
from .firmware import SerialEmulator

ACK = bytes.fromhex("0000FF00FF00")
ERROR = bytes.fromhex("0000FF01FF7F8100")


class Pn532Emulator(SerialEmulator):
    #: After `latch_up` it stays mute until its power is cut.
    faults = (*SerialEmulator.faults, "latch_up")
    boot_s = 0.01

    def __init__(self, air: Air, path: Path) -> None:
        super().__init__(air, path)
        self._cards: deque[bytes] = deque(maxlen=8)

    def reset(self) -> None:
        self.asleep = True
        self._searching = False
        self._retries = 0xFF
        self._cards.clear()

    def power(self, on: bool) -> None:
        super().power(on)
        if not on:
            self.active_faults.discard("latch_up")

    def channel_for(self, keys: Keys) -> Channel:
        return Channel("nfc")

    def example(self, keys: Keys, number: int) -> Transmission:
        uid = b"\x00\xff" + number.to_bytes(2, "big")
        return Transmission(self.channel_for(keys), uid, uid.hex().upper(), "uid")

    def hear(self, transmission: Transmission) -> None:
        self._cards.append(transmission.data)
        self._report()

    def write(self, data: bytes) -> None:
        if "latch_up" not in self.active_faults:
            super().write(data)

    def consume(self, buffer: bytearray) -> int:
        start = re.search(rb"\x00\xff(.)(.)", buffer, re.DOTALL)
        if not start:
            return 0
        # Waking takes a few bytes' time, so a command with no long preamble is lost.
        lost, self.asleep = self.asleep and start.start() < 8, False
        size, check = start[1][0], start[2][0]
        if (size, check) == (0, 0xFF):
            self._searching = False
        if lost or (size + check) % 256:
            return start.end()
        counted = bytes(buffer[start.end() : start.end() + size + 1])
        if len(counted) <= size:
            return 0
        if size >= 2 and counted[0] == 0xD4 and sum(counted) % 256 == 0:
            self.write(ACK)
            self._obey(counted[1:-1])
        return start.end() + len(counted)

    def _obey(self, request: bytes) -> None:
        self._searching = False
        match list(request):
            case [0x02]:
                self._reply(b"\x03\x32\x01\x06\x07")
            case [0x14, 1, *_]:
                self._reply(b"\x15")
            case [0x16, _, *_]:
                self._switch_field_off()
                self._reply(b"\x17\x00")
                self.asleep = True
            case [0x32, 1, field]:
                if not field & 1:
                    self._switch_field_off()
                self._reply(b"\x33")
            case [0x32, 5, _, _, _]:
                self._retries = request[-1]
                self._reply(b"\x33")
            case [0x4A, 1, 0]:
                self.tune(self.channel_for({}))
                self._searching = bool(self._cards) or self._retries == 0xFF
                if not self._searching:
                    self._reply(b"\x4b\x00")
                self._report()
            case _:
                self.write(ERROR)

    def _switch_field_off(self) -> None:
        self.tune(None)
        self._cards.clear()

    def _report(self) -> None:
        if self._searching and self._cards:
            self._searching = False
            uid = self._cards.popleft()
            found = b"\x4b\x01\x01\x00\x04\x08" + bytes([len(uid)]) + uid
            self._reply(found, damage=int("bad_checksum" in self.active_faults))

    def _reply(self, data: bytes, damage: int = 0) -> None:
        counted = b"\xd5" + data
        sizes = bytes([len(counted), 256 - len(counted)])
        self.write(b"\x00\x00\xff" + sizes + counted + bytes([(damage - sum(counted)) % 256, 0]))
