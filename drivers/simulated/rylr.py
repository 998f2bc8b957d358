"""The firmware of a REYAX RYLR998."""

import re
from dataclasses import replace

from ..lora import CODING_RATES, LoRaMode
from .air import Channel, Transmission
from .emulator import Keys
from .lora import LoRaEmulator

WIDTHS_KHZ = {7: 125, 8: 250, 9: 500}


class RylrEmulator(LoRaEmulator):
    boot_s = 0.5
    #: Before 1.2.0 a change of frequency is taken to write flash.
    version = "1.2.2"
    # Kept in flash.
    address = 0
    network_id = 18
    stored_frequency_hz = 915_000_000

    def reset(self) -> None:
        self.tuning = LoRaMode(frequency_mhz=self.stored_frequency_hz / 1e6, spreading_factor=9, preamble=12)
        self.power_dbm = 22
        self._sending = self._asleep = False
        self._listen()
        self.say("+READY")

    def channel_for(self, keys: Keys) -> Channel:
        network_id = keys.get("network_id")
        return replace(super().channel_for(keys), network=f"reyax-{network_id or self.network_id}")

    def example(self, keys: Keys, number: int) -> Transmission:
        return replace(super().example(keys, number), address="50")

    def hear(self, transmission: Transmission) -> None:
        if "bad_checksum" in self.active_faults:
            self.say("+ERR=12")
            return
        data = transmission.data.decode("latin-1")
        signal = f"{transmission.rssi_dbm:.0f},{transmission.snr_db:.0f}"
        self.say(f"+RCV={transmission.address or 0},{len(data)},{data},{signal}")

    def consume(self, buffer: bytearray) -> int:
        if self._asleep:
            self._asleep = False
            self._listen()
        send = re.match(rb"AT\+SEND=(\d+),(\d+),", buffer)
        if not send:
            return super().consume(buffer)
        size = int(send[2])
        end = buffer.find(b"\r\n", send.end() + (size if size <= 240 else 0))
        if end < 0:
            return 0
        self.say(self._send(send[1].decode(), size, bytes(buffer[send.end() : end])))
        return end + 2

    def _send(self, receiver: str, size: int, data: bytes) -> str:
        if error := 17 if self._sending else 13 if size > 240 else 5 if len(data) != size else 0:
            return f"+ERR={error}"
        self._sending = True
        self.transmit(data, self._finish_sending, receiver, overhead=8)
        return "+OK"

    def _finish_sending(self) -> None:
        self._sending = False
        self._listen()

    def command(self, line: str) -> None:
        if line == "AT+RESET":
            self.say("+RESET")
            self.reboot()
        elif line == "AT":
            self.say("+OK")
        elif query := re.fullmatch(r"AT\+([A-Z]+)\?", line):
            self.say(self._query(query[1]))
        elif setting := re.fullmatch(r"AT\+([A-Z]+)=([0-9]+(?:,[0-9]+)*)(,M)?", line):
            self.say(self._set(setting[1], [int(field) for field in setting[2].split(",")], bool(setting[3])))
            self._listen()
        else:
            self.say("+ERR=4" if line.startswith("AT") else "+ERR=2")

    def _query(self, name: str) -> str:
        tuning = self.tuning
        bandwidth = next(index for index, width in WIDTHS_KHZ.items() if width == tuning.bandwidth_khz)
        rate = CODING_RATES.index(tuning.coding_rate) + 1
        values = {
            "VER": f"RYLRxx8_V{self.version}",
            "MODE": 0,
            "BAND": tuning.frequency_hz,
            "PARAMETER": f"{tuning.spreading_factor},{bandwidth},{rate},{tuning.preamble}",
            "ADDRESS": self.address,
            "NETWORKID": self.network_id,
            "CRFOP": self.power_dbm,
        }
        return f"+{name}={values[name]}" if name in values else "+ERR=4"

    def _set(self, name: str, fields: list[int], remember: bool) -> str:
        match name, fields:
            case "BAND", [frequency_hz] if 820e6 <= frequency_hz <= 960e6:
                self.tuning = replace(self.tuning, frequency_mhz=frequency_hz / 1e6)
                if remember or self.version < "1.2.0":
                    self.stored_frequency_hz = frequency_hz
                    self.flash_writes += 1
            case "PARAMETER", [factor, 7 | 8 | 9 as width, 1 | 2 | 3 | 4 as rate, preamble] if 5 <= factor <= width + 2:
                if preamble != 12 and not (self.network_id == 18 and 4 <= preamble <= 24):
                    return "+ERR=18"
                self.tuning = LoRaMode(
                    frequency_mhz=self.tuning.frequency_mhz,
                    spreading_factor=factor,
                    bandwidth_khz=WIDTHS_KHZ[width],
                    coding_rate=CODING_RATES[rate - 1],
                    preamble=preamble,
                )
            case "MODE", [0 | 1 as mode]:
                self._asleep = mode == 1
            case "CRFOP", [power_dbm] if power_dbm <= 22:
                self.power_dbm = power_dbm
            case "ADDRESS", [address] if address <= 65535:
                self.address = address
                self.flash_writes += 1
            case "NETWORKID", [network_id] if 3 <= network_id <= 15 or network_id == 18:
                self.network_id = network_id
                self.flash_writes += 1
            case _:
                return "+ERR=4"
        return "+OK"

    def _listen(self) -> None:
        self.tune(None if self._asleep or self._sending else self.channel_for({}))
