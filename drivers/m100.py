"""MagicRF M100 UHF readers, sold as the R200 and the JRD-4035 too."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from ..firmware_bridge import m100
from ..firmware_bridge.m100 import Frame, M100Codec, Response, Tag
from .radio import Host, RadioError, RefusedError
from .serial_radio import SerialSettings
from .settings import About
from .tag_reader import TagReader

REGIONS = {"china-900": 1, "us": 2, "eu": 3, "china-800": 4, "korea": 6}
MOST_POWER_DBM = 26
MOST_ROUNDS = b"\x22\xff\xff"
ROUND_S = 0.1


@dataclass(frozen=True, kw_only=True)
class M100Settings(SerialSettings):
    region: Annotated[
        Literal["eu", "us", "china-900", "china-800", "korea"], About("Whose frequencies the reader transmits on.")
    ]


@dataclass(frozen=True, kw_only=True)
class M100Mode:
    power_dbm: Annotated[float, About("More power reaches further tags.", minimum=5, maximum=MOST_POWER_DBM)]


class M100(TagReader[M100Settings, M100Mode, Frame]):
    settings_type = M100Settings
    mode_type = M100Mode
    default_payloads = ("epc",)
    sleep_after_s = 10.0

    _head: int

    def __init__(self, settings: M100Settings, modes: Sequence[M100Mode], host: Host) -> None:
        super().__init__(settings, modes, host)
        self._round_ended = asyncio.Event()

    @classmethod
    def power_mw(cls, settings: M100Settings, mode: M100Mode | None) -> float:
        """The datasheet's peaks at 5 V are 180 mA at 20 dBm and 380 mA at 26. Below 20 dBm it gives none."""
        power_dbm = max(mode.power_dbm, 20) if mode else MOST_POWER_DBM
        return 5 * (180 + 200 * (power_dbm - 20) / 6)

    def new_codec(self) -> M100Codec:
        return M100Codec()

    async def start(self) -> str:
        self._head = (await self._stop(*m100.TAILS)).head
        hardware, software = [(await self._ask(m100.GET_VERSION, part))[1:] for part in (b"\x00", b"\x01")]
        self.tend_in(self.sleep_after_s)
        return re.sub(rb"[^ -~]", b"", hardware + b", " + software).decode()

    async def begin_search(self) -> None:
        await self.end_search()
        # Read every time: after an unnoticed reboot it would transmit in its factory region.
        region = self.settings.region
        await self._ensure(m100.GET_REGION, m100.SET_REGION, bytes([REGIONS[region]]), f"region {region}")
        if self.mode:
            power = round(self.mode.power_dbm * 100).to_bytes(2, "big")
            await self._ensure(m100.GET_POWER, m100.SET_POWER, power, f"power_dbm {self.mode.power_dbm:g}")
        self._round_ended.clear()
        self.write(m100.encode(self._head, m100.POLL, MOST_ROUNDS))
        with suppress(TimeoutError):  # polling has no reply of its own, and an empty round need not be reported
            async with asyncio.timeout(ROUND_S):
                await self._round_ended.wait()

    async def end_search(self) -> None:
        await self._stop(self._head)

    async def sleep(self) -> None:
        await self._ask(m100.SLEEP)

    async def close(self) -> None:
        if self.searching:
            with suppress(RadioError):  # left alone it would go on transmitting for most of an hour
                self.write(m100.encode(self._head, m100.STOP))
        await super().close()

    def received(self, frame: Frame, at: float) -> None:
        if isinstance(frame, Tag):
            self.found(frame.epc, at, frame.rssi_dbm)
        if self.searching and (isinstance(frame, Tag) or frame.command == m100.ERROR):
            self._round_ended.set()
            self.tend_in(self.renew_s)

    async def _stop(self, *heads: int) -> Response:
        """Repeats until it is awake: a sleeping or booting module loses what it is sent."""
        frames = b"".join(m100.encode(head, m100.STOP) for head in heads)
        return await self.request(frames, _response_to(m100.STOP), timeout_s=0.06, attempts=30)

    async def _ensure(self, getter: int, setter: int, value: bytes, what: str) -> None:
        if await self._ask(getter) != value:
            await self._ask(setter, value)
            if await self._ask(getter) != value:
                raise RefusedError(f"the reader does not take {what}. Choose another that its datasheet lists")

    async def _ask(self, command: int, parameters: bytes = b"") -> bytes:
        return (await self.request(m100.encode(self._head, command, parameters), _response_to(command))).parameters


def _response_to(command: int) -> Callable[[Frame], Response | None]:
    return lambda frame: frame if isinstance(frame, Response) and frame.command == command else None
