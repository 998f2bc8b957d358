"""Microchip RN2483 and RN2903, with their LoRaWAN stack paused. All that is set here lives in RAM."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from ..firmware_bridge.rn2483 import Banner, Failed, Frame, Received, Reply, Rn2483Codec
from .lora import CODING_RATES, Limits, LoRaMode, LoRaRadio, SyncWord
from .packet import Packet
from .radio import Host, RadioError, RefusedError
from .serial_radio import Baud, RebootedError, SerialSettings, only
from .settings import About

LIMITS = Limits(
    "RN2483 or RN2903",
    [(433.05, 434.79), (863, 870), (902, 928)],
    dict.fromkeys((125, 250, 500), range(7, 13)),
    range(65536),
)
SYNC_WORDS = {"private": "12", "public": "34"}
#: A pause of the LoRaWAN stack runs out after 49 days, and packets then vanish into the stack.
RENEW_PAUSE_S = 86_400


@dataclass(frozen=True, kw_only=True)
class Rn2483Settings(SerialSettings):
    baud: Baud = 57600
    sync_word: SyncWord = None
    tx_power_dbm: Annotated[int, About("The power of a downlink. An RN2483 goes up to 15.", minimum=2, maximum=20)] = 14


class Rn2483(LoRaRadio[Rn2483Settings, LoRaMode, Frame]):
    settings_type = Rn2483Settings
    mode_type = LoRaMode
    switch_s = 0.03
    names_senders = False

    _banner: Banner

    def __init__(self, settings: Rn2483Settings, modes: Sequence[LoRaMode], host: Host) -> None:
        super().__init__(settings, modes, host)
        # Reception ends with each packet and is restarted between the gateway's calls, so the two take turns.
        self._turn = asyncio.Lock()
        self._unmeasured: Packet | None = None
        self._booted = self._listening = self._receiving = False
        self._paused_at = 0.0

    @classmethod
    def check(cls, settings: Rn2483Settings, modes: Mapping[str, LoRaMode]) -> None:
        LIMITS.check(modes)

    @classmethod
    def power_mw(cls, settings: Rn2483Settings, mode: LoRaMode | None) -> float:
        return 46.2

    @classmethod
    def send_power_mw(cls, settings: Rn2483Settings, mode: LoRaMode | None) -> float:
        return 129 if settings.tx_power_dbm <= 15 else 410

    def new_codec(self) -> Rn2483Codec:
        return Rn2483Codec()

    async def start(self) -> str:
        await self._reset()
        return self._banner.text

    async def listen(self, mode: LoRaMode | None) -> None:
        async with self._turn:
            if self._receiving and mode == self.mode:
                return
            wanted = mode or self.tuning
            await self._stop()
            await self._tune(wanted)
            self.mode, self._listening = mode, True
            await self._receive()

    async def rest(self) -> None:
        async with self._turn:
            self._listening = False
            await self._stop()

    async def probe(self) -> None:
        def still_works(frame: Frame) -> bool | None:
            if frame == Reply("ok") and not self._receiving:
                self._receiving = True  # a packet had just ended reception, and this began it again
                return True
            return frame == Reply("busy") if isinstance(frame, Reply) else None

        async with self._turn:
            if self._receiving and self._pause_is_old():
                await self._stop()
                await self._receive()
            elif self._receiving and not await self.request(b"radio rx 0\r\n", still_works, timeout_s=1, attempts=1):
                raise RadioError("the module stopped receiving by itself")

    async def send(self, data: bytes, address: str | None) -> None:
        _, airtime_s = await self.prepare_send(len(data))
        async with self._turn:
            await self._stop()
            line = f"radio tx {data.hex().upper()}\r\n".encode()
            outcome = await self.request(line, _end_of_send, timeout_s=airtime_s + 1, attempts=1)
            if isinstance(outcome, Reply) and outcome.text != "radio_tx_ok":
                raise RadioError(f"the module answered {outcome.text} to radio tx")
            self._listening = True
            await self._receive()
        if isinstance(outcome, Failed):
            raise RefusedError("the module reported that sending failed")

    async def close(self) -> None:
        self._release_packet()
        await super().close()

    def received(self, frame: Frame, at: float) -> None:
        if isinstance(frame, Banner) and self._booted:
            self.fail(RebootedError())
        elif isinstance(frame, Received | Failed):
            if isinstance(frame, Failed):
                self.host.dropped("bad_checksum")
            elif self._receiving:
                self._release_packet()
                airtime_s = self.airtime_s(len(frame.data))
                self._unmeasured = Packet(frame.data, airtime_s=airtime_s, at=at, mode=self.mode)
            else:
                self.host.dropped("unknown_mode")
            if self._receiving:
                self._receiving = False
                self.spawn(self._carry_on())

    async def _carry_on(self) -> None:
        async with self._turn:
            await self._measure()
            if self._listening and not self._receiving:
                await self._receive()

    async def _measure(self) -> None:
        """Hand over the latest packet with its signal, which has to be asked for before the next one comes."""
        if packet := self._unmeasured:
            packet.snr_db = _number(await self._ask("radio get snr"))
            if self._is_recent():
                packet.rssi_dbm = _number(await self._ask("radio get rssi"))
            self._release_packet()

    def _release_packet(self) -> None:
        packet, self._unmeasured = self._unmeasured, None
        if packet:
            self.host.heard(packet)

    async def _receive(self) -> None:
        if self._pause_is_old():
            await self._pause()
        self._receiving = True  # a packet may come in the same read as the ok
        await self._set("radio rx 0")

    async def _stop(self) -> None:
        if self._receiving and self._is_recent():
            await self._set("radio rxstop")
        elif self._receiving:
            tuning = self.tuning
            await self._reset()
            await self._tune(tuning)
        self._receiving = False
        await self._measure()

    async def _reset(self) -> None:
        """The one way out of a stuck state, and before firmware 1.0.5 of reception."""
        self._booted = False
        self._banner = await self.request(b"sys reset\r\n", only(Banner), timeout_s=0.7, attempts=3)
        self._receiving = False
        self._release_packet()
        await self._pause()
        self._booted = True
        await self._set("radio set wdt 0")
        await self._choose("pwr", self.settings.tx_power_dbm)
        if self.settings.sync_word:
            await self._choose("sync", SYNC_WORDS[self.settings.sync_word])
        self.tuning = await self._read_tuning()

    async def _pause(self) -> None:
        if not _number(granted := await self._ask("mac pause")):
            raise RadioError(f"the module answered {granted} to mac pause")
        self._paused_at = time.monotonic()

    async def _tune(self, mode: LoRaMode) -> None:
        present = _fields(self.tuning)
        for name, value in _fields(mode).items():
            if value != present[name]:
                await self._choose(name, value)
        self.tuning = mode

    async def _read_tuning(self) -> LoRaMode:
        values = [await self._ask(f"radio get {name}") for name in ("freq", "sf", "bw", "cr", "prlen")]
        try:
            return LoRaMode(
                frequency_mhz=int(values[0]) / 1e6,
                spreading_factor=int(values[1].removeprefix("sf")),
                bandwidth_khz=int(values[2]),
                coding_rate=CODING_RATES[CODING_RATES.index(values[3])],
                preamble=int(values[4]),
            )
        except ValueError:
            raise RadioError(f"the module gave {' '.join(values)} as its settings") from None

    async def _choose(self, name: str, value: object) -> None:
        reply = await self._ask(f"radio set {name} {value}")
        if reply != "ok":
            await self._pause()  # a stuck module refuses this too, and is then reset instead of given up on
            raise RefusedError(f"the {self._banner.model} refuses {name} {value}. Check its band and power range")

    async def _set(self, command: str) -> None:
        if (reply := await self._ask(command)) != "ok":
            raise RadioError(f"the module answered {reply} to {command}")

    async def _ask(self, command: str) -> str:
        # Replies do not name their command, so a second attempt could take the first one's and fall out of step.
        return (await self.request(f"{command}\r\n".encode(), only(Reply), timeout_s=1, attempts=1)).text

    def _is_recent(self) -> bool:
        return self._banner.version >= (1, 0, 5)

    def _pause_is_old(self) -> bool:
        return time.monotonic() - self._paused_at > RENEW_PAUSE_S


def _fields(mode: LoRaMode) -> dict[str, object]:
    return {
        "freq": mode.frequency_hz,
        "sf": f"sf{mode.spreading_factor}",
        "bw": round(mode.bandwidth_khz),
        "cr": mode.coding_rate,
        "prlen": mode.preamble,
    }


def _number(text: str) -> int | None:
    return int(text) if text.removeprefix("-").isdecimal() else None


def _end_of_send(frame: Frame) -> Frame | None:
    return frame if isinstance(frame, Reply | Failed) and frame != Reply("ok") else None
