"""REYAX RYLR998 and RYLR896, and their low-band twins. They hear only other REYAX modules."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from ..firmware_bridge.rylr import LONGEST_PACKET, Frame, Received, Reply, RylrCodec
from .lora import CODING_RATES, Limits, LoRaMode, LoRaRadio
from .packet import Packet
from .radio import RadioError, RefusedError
from .serial_radio import RebootedError, SerialSettings
from .settings import About, SettingError

#: In the order of the firmware's index.
BANDWIDTHS_KHZ = (7.8, 10.4, 15.6, 20.8, 31.25, 41.7, 62.5, 125, 250, 500)
BANDS_MHZ = ((410, 530), (820, 960))
LIMITS = {
    "rylr998": Limits("RYLR998", BANDS_MHZ, {125: range(5, 10), 250: range(5, 11), 500: range(5, 12)}, range(4, 25)),
    "rylr896": Limits("RYLR896", BANDS_MHZ, dict.fromkeys(BANDWIDTHS_KHZ, range(7, 13)), range(4, 8)),
}


@dataclass(frozen=True, kw_only=True)
class RylrSettings(SerialSettings):
    model: Annotated[Literal["rylr998", "rylr896"], About("A RYLR498 is a rylr998, a RYLR406 a rylr896.")] = "rylr998"
    network_id: Annotated[
        int | None, About("As set on the sensors. Left out, the module keeps its own.", minimum=0, maximum=18)
    ] = None
    address: Annotated[
        int | None, About("The address that sensors send to. Left out, the module keeps its own.", 0, 65535)
    ] = None
    tx_power_dbm: Annotated[int, About("The power of a downlink.", minimum=0, maximum=22)] = 14


@dataclass(frozen=True, kw_only=True)
class RylrMode(LoRaMode):
    preamble: Annotated[int, About("The length of the preamble, as set on the sensors.", minimum=4, maximum=24)] = 12


class Rylr(LoRaRadio[RylrSettings, RylrMode, Frame]):
    settings_type = RylrSettings
    mode_type = RylrMode
    longest_packet = LONGEST_PACKET
    header_size = 8

    _asleep = True
    _started = False
    #: The module listens while it is retuned, so for a moment it may be in none of our modes.
    _in_mode = False

    @classmethod
    def check(cls, settings: RylrSettings, modes: Mapping[str, RylrMode]) -> None:
        limits = LIMITS[settings.model]
        if settings.model == "rylr896":
            if settings.network_id not in (None, *range(17)):
                raise SettingError("network_id", "the RYLR896 has no such network", "Use 0 to 16")
            if settings.tx_power_dbm > 15:
                raise SettingError("tx_power_dbm", "the RYLR896 cannot send that strongly", "Use 0 to 15")
        elif settings.network_id in range(3, 16):
            limits = replace(limits, module="RYLR998 outside network 18", preambles=range(12, 13))
        elif settings.network_id not in (None, 18):
            raise SettingError("network_id", "the RYLR998 has no such network", "Use 3 to 15, or 18")
        limits.check(modes)

    @classmethod
    def parse_address(cls, text: str) -> str:
        if not re.fullmatch(r"\s*[0-9]{1,8}\s*", text) or int(text) > 65535:
            raise ValueError("a REYAX address is a number from 0 to 65535")
        return str(int(text))

    @classmethod
    def power_mw(cls, settings: RylrSettings, mode: RylrMode | None) -> float:
        return 57.8

    @classmethod
    def send_power_mw(cls, settings: RylrSettings, mode: RylrMode | None) -> float:
        return 380 if settings.tx_power_dbm <= 14 else 462

    def new_codec(self) -> RylrCodec:
        return RylrCodec()

    async def start(self) -> str:
        await self._wake()
        version = await self._query("VER")
        if len({mode.frequency_hz for mode in self.modes}) > 1 and not _keeps_band_in_ram(version):
            raise RefusedError(
                f"firmware {version} may write its flash at each change of frequency, and switching modes would wear "
                "it out. Use a RYLR998 with firmware 1.2.0 or later, or give all modes one frequency"
            )
        await self._store("NETWORKID", self.settings.network_id)
        await self._store("ADDRESS", self.settings.address)
        self.tuning = await self._read_tuning()
        self._started = True
        await self.rest()
        return version

    async def listen(self, mode: RylrMode | None) -> None:
        wanted = mode or self.tuning

        def arrive(tuning: RylrMode) -> None:
            self.tuning, self._in_mode, self.mode = tuning, tuning == wanted, mode

        if wanted == self.tuning:
            arrive(wanted)
        await self._wake()
        moved = replace(self.tuning, frequency_mhz=wanted.frequency_mhz)
        if moved != self.tuning:
            await self._set(f"BAND={wanted.frequency_hz}", lambda: arrive(moved))
        if wanted != moved:
            bandwidth, rate = BANDWIDTHS_KHZ.index(wanted.bandwidth_khz), CODING_RATES.index(wanted.coding_rate) + 1
            fields = f"{wanted.spreading_factor},{bandwidth},{rate},{wanted.preamble}"
            await self._set(f"PARAMETER={fields}", lambda: arrive(wanted))

    async def rest(self) -> None:
        if not self._asleep:
            await self._set("MODE=1")
            self._asleep = True

    async def probe(self) -> None:
        if not self._asleep and await self._read_tuning() != self.tuning:
            raise RadioError("the module lost its settings, so it must have rebooted")

    async def send(self, data: bytes, address: str | None) -> None:
        _, airtime_s = await self.prepare_send(len(data))
        try:
            receiver = self.parse_address(address or "0")
        except ValueError as error:
            raise RefusedError(str(error)) from None
        await self._wake()
        await self._store("CRFOP", self.settings.tx_power_dbm)
        end = time.monotonic() + airtime_s
        line = f"AT+SEND={receiver},{len(data)},".encode() + data + b"\r\n"
        reply = await self.request(line, _named("OK", "ERR"), timeout_s=airtime_s + 1, attempts=1)
        if reply.name == "ERR":
            raise RefusedError(f"the module did not send: error {reply.value}")
        await asyncio.sleep(end - time.monotonic())  # its OK may come before the packet has left

    def received(self, frame: Frame, at: float) -> None:
        if isinstance(frame, Received) and self._in_mode:
            packet = Packet(frame.data, str(frame.sender), rssi_dbm=frame.rssi_dbm, snr_db=frame.snr_db)
            packet.airtime_s = self.airtime_s(len(frame.data))
            self.hand_over(packet, at)
        elif isinstance(frame, Received):
            self.host.dropped("unknown_mode")
        elif frame.name == "READY" and self._started:
            self.fail(RebootedError())

    async def _wake(self) -> None:
        """The waking command may be garbled, so it is one that can be repeated, with an answer unlike any other."""
        if self._asleep:
            reply = await self.request(b"AT+MODE?\r\n", _named("MODE"), timeout_s=0.1, attempts=20)
            if reply.value != "0":
                await self._set("MODE=0")
            self._asleep = False

    async def _store(self, name: str, value: int | None) -> None:
        """Set something that lives in flash, and so only if it differs."""
        if value is not None and await self._query(name) != str(value):
            await self._set(f"{name}={value}")

    async def _read_tuning(self) -> RylrMode:
        text = f"{await self._query('BAND')},{await self._query('PARAMETER')}"
        try:
            frequency_hz, factor, bandwidth, rate, preamble = map(int, text.split(","))
            return RylrMode(
                frequency_mhz=frequency_hz / 1e6,
                spreading_factor=factor,
                bandwidth_khz=BANDWIDTHS_KHZ[bandwidth],
                coding_rate=CODING_RATES[rate - 1],
                preamble=preamble,
            )
        except (ValueError, IndexError):
            raise RadioError(f"the module gave {text!r} as its settings") from None

    async def _set(self, command: str, then: Callable[[], None] | None = None) -> None:
        """`then` runs at the OK, before a packet in the same read is handed over."""

        def answer(frame: Frame) -> Reply | None:
            if then and frame == Reply("OK"):
                then()
            return _named("OK", "ERR")(frame)

        reply = await self.request(f"AT+{command}\r\n".encode(), answer)
        if reply.name == "ERR":
            # 1 and 2 say that the command was garbled on the wire.
            kind = RadioError if reply.value in ("1", "2") else RefusedError
            raise kind(f"the module answered error {reply.value} to AT+{command}. Check `model` and the module's band")

    async def _query(self, name: str) -> str:
        return (await self.request(f"AT+{name}?\r\n".encode(), _named(name))).value


def _named(*names: str) -> Callable[[Frame], Reply | None]:
    return lambda frame: frame if isinstance(frame, Reply) and frame.name in names else None


def _keeps_band_in_ram(version: str) -> bool:
    match = re.search(r"RYLR..8\w*_V(\d+)\.(\d+)", version)
    return match is not None and (int(match[1]), int(match[2])) >= (1, 2)
