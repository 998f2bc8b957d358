"""RAKwireless RAK3172 with RUI3 firmware, in LoRa point-to-point mode."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from ..firmware_bridge.rak3172 import Booted, Frame, Rak3172Codec, Received, Sent, Status, Value
from .lora import CODING_RATES, Limits, LoRaMode, LoRaRadio, SyncWord
from .packet import Packet
from .radio import RadioError, RefusedError
from .serial_radio import RebootedError, SerialSettings, only
from .settings import About

#: In the order of the firmware's index.
BANDWIDTHS_KHZ = (125, 250, 500, 7.8, 10.4, 15.63, 20.83, 31.25, 41.67, 62.5)
LIMITS = Limits("RAK3172", [(150, 960)], dict.fromkeys(BANDWIDTHS_KHZ, range(5, 13)), range(5, 65536))
SYNC_WORDS = {"private": "1424", "public": "3444"}
BOOT_S = 3.0


@dataclass(frozen=True, kw_only=True)
class Rak3172Settings(SerialSettings):
    sync_word: SyncWord = None
    tx_power_dbm: Annotated[int, About("The power of a downlink.", minimum=5, maximum=22)] = 14


class Rak3172(LoRaRadio[Rak3172Settings, LoRaMode, Frame]):
    settings_type = Rak3172Settings
    mode_type = LoRaMode
    names_senders = False

    _power_dbm: int
    _tunes_in_ram = False
    _receiving = False
    _started = False

    @classmethod
    def check(cls, settings: Rak3172Settings, modes: Mapping[str, LoRaMode]) -> None:
        LIMITS.check(modes)

    @classmethod
    def power_mw(cls, settings: Rak3172Settings, mode: LoRaMode | None) -> float:
        return 17.2

    @classmethod
    def send_power_mw(cls, settings: Rak3172Settings, mode: LoRaMode | None) -> float:
        return 287

    def new_codec(self) -> Rak3172Codec:
        return Rak3172Codec()

    async def start(self) -> str:
        await self._greet()
        if await self._query("NWM") != "0":
            # This reboots the module even when it changes nothing, so it is asked first.
            await self.request(b"AT+NWM=0\r\n", only(Booted), timeout_s=BOOT_S, attempts=1)
            await self._greet()
        await self._set("PRECV=0")  # it keeps listening while the host restarts
        version = await self._query("VER")
        self.tuning, self._power_dbm = await self._read_tuning()
        self._tunes_in_ram = await self._command(f"P2P={self._fields(self.tuning)}:1") == "OK"
        if self._tunes_in_ram:
            self._power_dbm = self.settings.tx_power_dbm
        elif len(set(self.modes)) > 1:
            raise RefusedError(
                f"firmware {version} writes its flash at each retune, and switching modes would wear it out in days. "
                "Update it to RUI 4.0.4 or later, or give this radio one mode"
            )
        word = SYNC_WORDS.get(self.settings.sync_word or "")
        if word and await self._query("SYNCWORD") != word:
            await self._set(f"SYNCWORD={word}")
        self._started = True
        return version

    async def listen(self, mode: LoRaMode | None) -> None:
        if self._receiving and mode in (None, self.tuning):
            self.mode = mode
            return
        await self.rest()
        if mode and mode != self.tuning:
            await self._tune(mode)
        self.mode = mode
        await self._set("PRECV=65534")
        self._receiving = True

    async def rest(self) -> None:
        if self._receiving:
            await self._set("PRECV=0")
            self._receiving = False

    async def probe(self) -> None:
        # A reboot whose banner was lost shows here, as the receiver is then off.
        if self._receiving and await self._command("PRECV=65534") != "AT_BUSY_ERROR":
            raise RadioError("the module stopped receiving by itself")

    async def send(self, data: bytes, address: str | None) -> None:
        _, airtime_s = await self.prepare_send(len(data))
        await self.rest()
        if self._power_dbm != self.settings.tx_power_dbm:
            await self._tune(self.tuning)
        line = f"AT+PSEND={data.hex().upper()}\r\n".encode()
        outcome = await self.request(line, _end_of_send, timeout_s=airtime_s + 1, attempts=1)
        await self.listen(self.mode)
        if isinstance(outcome, Status):
            raise RefusedError(f"the module did not send: {outcome.text}")

    def received(self, frame: Frame, at: float) -> None:
        if isinstance(frame, Received):
            if not self._started:
                self.host.dropped("unknown_mode")
                return
            airtime_s = self.airtime_s(len(frame.data))
            self.hand_over(Packet(frame.data, rssi_dbm=frame.rssi_dbm, snr_db=frame.snr_db, airtime_s=airtime_s), at)
        elif isinstance(frame, Booted) and self._started:
            self.fail(RebootedError())

    async def _greet(self) -> None:
        """Ask until it answers: it is deaf for half a second or more after power-up."""
        await self.request(b"AT\r\n", lambda frame: frame == Status("OK") or None, timeout_s=0.1, attempts=20)

    async def _tune(self, mode: LoRaMode) -> None:
        status = await self._command(f"P2P={self._fields(mode)}{':1' if self._tunes_in_ram else ''}")
        if status == "AT_PARAM_ERROR":
            raise RefusedError(
                f"the module refuses {mode.frequency_mhz:g} MHz. The RAK3172(H) tunes above 600 MHz and the (L) below"
            )
        if status != "OK":
            raise RadioError(f"the module answered {status} to AT+P2P")
        self.tuning, self._power_dbm = mode, self.settings.tx_power_dbm

    def _fields(self, mode: LoRaMode) -> str:
        bandwidth, rate = BANDWIDTHS_KHZ.index(mode.bandwidth_khz), CODING_RATES.index(mode.coding_rate)
        power_dbm = self.settings.tx_power_dbm
        return f"{mode.frequency_hz}:{mode.spreading_factor}:{bandwidth}:{rate}:{mode.preamble}:{power_dbm}"

    async def _read_tuning(self) -> tuple[LoRaMode, int]:
        text = await self._query("P2P")
        try:
            frequency_hz, factor, bandwidth, rate, preamble, power_dbm = map(int, text.split(":"))
            mode = LoRaMode(
                frequency_mhz=frequency_hz / 1e6,
                spreading_factor=factor,
                bandwidth_khz=bandwidth if bandwidth in BANDWIDTHS_KHZ else BANDWIDTHS_KHZ[bandwidth],
                coding_rate=CODING_RATES[rate],
                preamble=preamble,
            )
        except (ValueError, IndexError):
            raise RadioError(f"the module gave {text!r} as its settings") from None
        return mode, power_dbm

    async def _command(self, command: str) -> str:
        status = await self.request(f"AT+{command}\r\n".encode(), only(Status))
        return status.text

    async def _set(self, command: str) -> None:
        if (status := await self._command(command)) != "OK":
            raise RadioError(f"the module answered {status} to AT+{command}")

    async def _query(self, name: str) -> str:
        values: list[str] = []

        def answer(frame: Frame) -> Status | None:
            if isinstance(frame, Value) and frame.name == name:
                values.append(frame.text)
            # An OK with no value before it is the late answer to a greeting.
            return frame if isinstance(frame, Status) and (values or frame.text != "OK") else None

        status = await self.request(f"AT+{name}=?\r\n".encode(), answer)
        if status.text != "OK":
            raise RadioError(f"the module answered {status.text} to AT+{name}=?. It needs RUI3 firmware")
        return values[-1]


def _end_of_send(frame: Frame) -> Frame | None:
    return frame if isinstance(frame, Sent | Status) and frame != Status("OK") else None
