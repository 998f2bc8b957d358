"""The firmware of a Microchip RN2483: its `radio` commands, and the two ways in which it is known to get stuck."""

import re

from ..lora import CODING_RATES, LoRaMode
from .air import Transmission
from .firmware import SerialEmulator
from .lora import LoRaEmulator

#: Each setting's power-on value, and what it accepts.
SETTINGS = {
    "mod": ("lora", "lora"),
    "freq": ("868100000", r"(43[34]|86[3-9])[0-9]{6}|870000000"),
    "sf": ("sf12", r"sf([7-9]|1[0-2])"),
    "bw": ("125", "125|250|500"),
    "cr": ("4/5", "4/[5-8]"),
    "prlen": ("8", "[0-9]{1,5}"),
    "pwr": ("1", "-[1-3]|[0-9]|1[0-5]"),
    "sync": ("34", "[0-9A-Fa-f]{2}"),
    "wdt": ("15000", "[0-9]{1,10}"),
}
NETWORKS = {"12": "private", "34": "public"}


class Rn2483Emulator(LoRaEmulator):
    #: The last two strike at the next send, and hold until a reset.
    faults = (*SerialEmulator.faults, "stuck_after_send", "send_never_ends")
    baud = 57600
    #: `radio rxstop` and `radio get rssi` came with 1.0.5.
    version = "1.0.5"
    _reception: object = None

    def reset(self) -> None:
        self._values = {name: default for name, (default, _) in SETTINGS.items()}
        self._signal = {"snr": "-128", "rssi": "-128"}
        self.paused = self._sending = self._stuck = False
        self._apply()
        self._end_reception()
        self.say(self._banner())

    def hear(self, transmission: Transmission) -> None:
        self._end_reception()
        self._signal = {"snr": f"{transmission.snr_db:.0f}", "rssi": f"{transmission.rssi_dbm:.0f}"}
        if self.paused:
            damaged = "bad_checksum" in self.active_faults
            self.say("radio_err" if damaged else f"radio_rx  {transmission.data.hex().upper()}")

    def command(self, line: str) -> None:
        if line == "sys reset":
            self.reboot()
        else:
            self.say("invalid_param" if self._stuck else self._answer(line.split(" ")))

    def _answer(self, words: list[str]) -> str:
        recent = self.version >= "1.0.5"
        match words:
            case ["sys", "get", "ver"]:
                return self._banner()
            case ["mac", "pause"]:
                self.paused = True
                return "4294967245"
            case ["mac", "save"]:
                self.flash_writes += 1
            case ["radio", "get", name] if name in self._values or name == "snr" or (name == "rssi" and recent):
                return (self._values | self._signal)[name]
            case ["radio", "set", name, value] if name in SETTINGS and re.fullmatch(SETTINGS[name][1], value):
                self._values[name] = value
            case ["radio", "rxstop"] if recent:
                self._end_reception()
            case ["radio", "rx" | "tx", _] if self._reception or self._sending:
                return "busy"
            case ["radio", "rx", "0"]:
                self._receive()
            case ["radio", "tx", digits] if re.fullmatch("([0-9A-Fa-f]{2}){1,255}", digits):
                self._sending = True
                self._apply()
                self.transmit(bytes.fromhex(digits), self._finish_sending)
            case _:
                return "invalid_param"
        return "ok"

    def _banner(self) -> str:
        return f"RN2483 {self.version} Oct 31 2018 15:06:52"

    def _apply(self) -> None:
        values = self._values
        self.network = NETWORKS.get(values["sync"], values["sync"])
        self.tuning = LoRaMode(
            frequency_mhz=int(values["freq"]) / 1e6,
            spreading_factor=int(values["sf"][2:]),
            bandwidth_khz=int(values["bw"]),
            coding_rate=CODING_RATES[int(values["cr"][2]) - 5],
            preamble=int(values["prlen"]),
        )

    def _receive(self) -> None:
        self._apply()
        self.tune(self.channel_for({}))
        self._reception = reception = object()
        if watchdog_ms := int(self._values["wdt"]):
            self.later(watchdog_ms / 1000, lambda: self._time_out(reception))

    def _time_out(self, reception: object) -> None:
        if reception is self._reception:
            self._end_reception()
            self.say("radio_err")

    def _end_reception(self) -> None:
        self._reception = None
        self.tune(None)

    def _finish_sending(self) -> None:
        if "send_never_ends" not in self.active_faults:
            self._sending = False
            self._stuck = "stuck_after_send" in self.active_faults
            self.say("radio_tx_ok")
