"""RUI3 firmware on a RAK3172(H): its point-to-point commands, and which of them write flash."""

import re

from ..lora import CODING_RATES, LoRaMode
from .air import Transmission
from .lora import LoRaEmulator

WIDTHS_KHZ = (125, 250, 500, 7.8, 10.4, 15.63, 20.83, 31.25, 41.67, 62.5)
NETWORKS = {"1424": "private", "3444": "public"}
WORK_MODES = ("LoRa P2P", "LoRaWAN", "FSK")
#: The commands that store one field of `AT+P2P`, in its order.
FIELDS = ("PFREQ", "PSF", "PBW", "PCR", "PPL", "PTP")
UNTIL_A_PACKET, CONTINUOUS, CONTINUOUS_WITH_SENDING = 65535, 65534, 65533


class Rak3172Emulator(LoRaEmulator):
    boot_s = 0.5
    #: Before 4.0.4 it cannot retune without writing flash.
    version = "4.1.1"
    echo = False
    # Kept in flash.
    work_mode = 0
    sync_word = "1424"
    stored: tuple[int, ...] = (868_000_000, 7, 0, 0, 8, 14)

    def reset(self) -> None:
        self._apply(self.stored)
        self.network = NETWORKS.get(self.sync_word, self.sync_word)
        self._receive(0)
        self._sending = False
        self.say("", "RAKwireless RAK3172", f"Current Work Mode: {WORK_MODES[self.work_mode]}.")

    def hear(self, transmission: Transmission) -> None:
        if "bad_checksum" in self.active_faults:
            self.say("+EVT:RXP2P RECEIVE ERROR")
        else:
            signal = f"{transmission.rssi_dbm:.0f}:{transmission.snr_db:.0f}"
            self.say(f"+EVT:RXP2P:{signal}:{transmission.data.hex().upper()}")
        if self._window not in (CONTINUOUS, CONTINUOUS_WITH_SENDING):
            self._receive(0)

    def command(self, line: str) -> None:
        if self.echo:
            self.say(line)
        name, _, argument = line.upper().removeprefix("AT+").partition("=")
        if name == "ATZ":
            self.reboot()
        elif name == "NWM" and argument in ("0", "1", "2"):
            self.work_mode = int(argument)
            self.flash_writes += 1
            self.write(b"OK")
            self.reboot()
        else:
            self.say(self._status(name, argument))

    def _status(self, name: str, argument: str) -> str:
        if name == "AT":
            return "OK"
        values = {
            "VER": f"RUI_{self.version}_RAK3172-E",
            "NWM": self.work_mode,
            "P2P": ":".join(map(str, self.fields)),
            "SYNCWORD": self.sync_word,
            **dict(zip(FIELDS, self.stored, strict=True)),
        }
        if name not in (*values, "PRECV", "PSEND"):
            return "AT_COMMAND_NOT_FOUND"
        if self.work_mode == 1 and name not in ("VER", "NWM"):
            return "AT_MODE_NO_SUPPORT"
        if argument == "?" and name != "PSEND":
            self.say(f"AT+{name}={values[name]}" if name in values else f"P2P_RX_{'ON' if self._window else 'OFF'}")
            return "OK"
        if self._sending:
            return "AT_BUSY_ERROR"
        allowed = (name, argument) == ("PRECV", "0") or (name, self._window) == ("PSEND", CONTINUOUS_WITH_SENDING)
        if self._window and not allowed:
            self.say("P2P_RX_ON already")
            return "AT_BUSY_ERROR"
        return "OK" if self._set(name, argument) else "AT_PARAM_ERROR"

    def _set(self, name: str, argument: str) -> bool:
        if name == "PRECV" and argument.isdecimal() and int(argument) <= UNTIL_A_PACKET:
            self._receive(int(argument))
        elif name == "PSEND" and re.fullmatch("([0-9A-F]{2}){1,255}", argument):
            self._sending = True
            self.transmit(bytes.fromhex(argument), self._finish_sending)
        elif name == "SYNCWORD" and re.fullmatch("[0-9A-F]{4}", argument):
            self.flash_writes += argument != self.sync_word
            self.sync_word, self.network = argument, NETWORKS.get(argument, argument)
        elif name in FIELDS and argument.isdecimal():
            return self._retune([int(argument) if n == name else v for n, v in zip(FIELDS, self.stored, strict=True)])
        elif name == "P2P" and re.fullmatch(r"[0-9]+(:[0-9]+){5}(:[01])?", argument):
            return self._retune([int(field) for field in argument.split(":")])
        else:
            return False
        return True

    def _retune(self, fields: list[int]) -> bool:
        if len(fields) == 7 and self.version < "4.0.4":
            return False
        in_ram = len(fields) == 7 and fields.pop() == 1
        if fields[2] in (125, 250, 500):
            fields[2] = WIDTHS_KHZ.index(fields[2])
        ranges = ((600_000_001, 960_000_000), (5, 12), (0, 9), (0, 3), (5, 65535), (5, 22))
        if not all(low <= field <= high for field, (low, high) in zip(fields, ranges, strict=True)):
            return False
        if not in_ram:
            self.flash_writes += sum(old != new for old, new in zip(self.stored, fields, strict=True))
            self.stored = tuple(fields)
        self._apply(tuple(fields))
        return True

    def _apply(self, fields: tuple[int, ...]) -> None:
        self.fields = fields
        self.tuning = LoRaMode(
            frequency_mhz=fields[0] / 1e6,
            spreading_factor=fields[1],
            bandwidth_khz=WIDTHS_KHZ[fields[2]],
            coding_rate=CODING_RATES[fields[3]],
            preamble=fields[4],
        )

    def _receive(self, window: int) -> None:
        self.tune(self.channel_for({}) if window else None)
        self._window = window
        self._reception = reception = object()
        if 0 < window < CONTINUOUS_WITH_SENDING:
            self.later(window / 1000, lambda: self._time_out(reception))

    def _time_out(self, reception: object) -> None:
        if reception is self._reception:
            self._receive(0)
            self.say("+EVT:RXP2P RECEIVE TIMEOUT")

    def _finish_sending(self) -> None:
        self._sending = False
        self._receive(self._window)
        self.say("+EVT:TXP2P DONE")
