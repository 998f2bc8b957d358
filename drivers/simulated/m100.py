"""The firmware of an M100 UHF reader. A transmission is one read of a tag, with its EPC as data."""

import struct
from typing import Any

from .air import Channel, Transmission
from .emulator import Keys
from .firmware import SerialEmulator

NO_TAG, UNKNOWN_COMMAND = b"\x15", b"\x17"
FACTORY_REGION, FACTORY_POWER = b"\x01", (2600).to_bytes(2, "big")


class M100Emulator(SerialEmulator):
    example_modes = ({"power_dbm": 18}, {"power_dbm": 26})
    #: Head and tail. An R200 has `b"\xaa\xdd"`.
    framing = b"\xbb\x7e"
    round_s = 0.05
    wake_s = 0.1
    _polling: object = None

    @property
    def settings(self) -> dict[str, Any]:
        return {**super().settings, "region": "eu"}

    def reset(self) -> None:
        self.region, self._power = FACTORY_REGION, FACTORY_POWER
        self.asleep = self._waking = False
        self._stop_polling()

    def channel_for(self, keys: Keys) -> Channel:
        return Channel("uhf", power_dbm=keys.get("power_dbm") or int.from_bytes(self._power, "big") / 100)

    def example(self, keys: Keys, number: int) -> Transmission:
        epc = bytes.fromhex("E2007EBBDDAA00000000") + number.to_bytes(2, "big")
        return Transmission(self.channel_for(keys), epc, epc.hex().upper(), "epc")

    def hear(self, transmission: Transmission) -> None:
        tag = struct.pack(">H", len(transmission.data) // 2 << 11) + transmission.data
        report = struct.pack(">b", max(round(transmission.rssi_dbm), -128)) + tag + _gen2_crc(tag)
        self._send(2, 0x22, report, damage=int("bad_checksum" in self.active_faults))

    def consume(self, buffer: bytearray) -> int:
        if self.asleep:
            if not self._waking:
                self._waking = True
                self.later(self.wake_s, self._finish_waking)
            return len(buffer)
        if buffer[0] != self.framing[0]:
            return 1
        if len(buffer) < 7:
            return 0
        kind, command, size = buffer[1], buffer[2], int.from_bytes(buffer[3:5], "big")
        if kind or size > 64:
            return 1
        if len(buffer) < size + 7:
            return 0
        if (sum(buffer[1 : size + 5]) % 256, self.framing[1]) != tuple(buffer[size + 5 : size + 7]):
            return 1
        self._obey(command, bytes(buffer[5 : size + 5]))
        return size + 7

    def _obey(self, command: int, parameters: bytes) -> None:
        reply = b"\x00"
        match command, len(parameters):
            case 0x03, 1 if parameters[0] < 3:
                reply = parameters + (b"M100 V1.00", b"V2.3.3", b"MagicRf")[parameters[0]]
            case 0x07, 1:
                self.region = parameters
            case 0x08, 0:
                reply = self.region
            case 0xB6, 2:
                self._power = parameters
            case 0xB7, 0:
                reply = self._power
            case (0x22, 0) | (0x27, 3):
                self._polling = polling = object()
                self.tune(self.channel_for({}))
                self._poll(polling, int.from_bytes(parameters[1:] or b"\x01", "big"))
                return
            case (0x28, 0) | (0x17, 0):
                self._stop_polling()
                self.asleep = command == 0x17
            case 0x1D, 1:
                pass
            case _:
                command, reply = 0xFF, UNKNOWN_COMMAND
        self._send(1, command, reply)

    def _poll(self, polling: object, rounds: int) -> None:
        if polling is self._polling and rounds:
            self._send(1, 0xFF, NO_TAG)
            self.later(self.round_s, lambda: self._poll(polling, rounds - 1))
        elif polling is self._polling:
            self._stop_polling()

    def _stop_polling(self) -> None:
        self._polling = None
        self.tune(None)

    def _finish_waking(self) -> None:
        self.asleep = self._waking = False

    def _send(self, kind: int, command: int, parameters: bytes, damage: int = 0) -> None:
        body = struct.pack(">BBH", kind, command, len(parameters)) + parameters
        self.write(self.framing[:1] + body + bytes([(sum(body) + damage) % 256]) + self.framing[1:])


def _gen2_crc(data: bytes) -> bytes:
    register = 0xFFFF
    for byte in data:
        register ^= byte << 8
        for _ in range(8):
            register = (register << 1 ^ (0x1021 if register & 0x8000 else 0)) & 0xFFFF
    return struct.pack(">H", register ^ 0xFFFF)
