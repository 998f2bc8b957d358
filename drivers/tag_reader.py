"""What the RFID drivers share: tags as packets, and a search that is renewed whenever it may have ended."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from ..firmware_bridge.codec import FrameT
from .packet import Packet
from .radio import Host, ModeT
from .serial_radio import SerialRadio, SerialSettingsT


class TagReader(SerialRadio[SerialSettingsT, ModeT, FrameT]):
    kind = "rfid"
    repeats_extend_window = True
    #: Neither firmware says when its search ends or that it rebooted, so this much silence starts the search afresh.
    renew_s: ClassVar[float] = 2.0
    #: How long a resting reader stays awake, in case its next turn comes soon.
    sleep_after_s: ClassVar[float] = 1.0

    def __init__(self, settings: SerialSettingsT, modes: Sequence[ModeT], host: Host) -> None:
        super().__init__(settings, modes, host)
        self.searching = False
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None

    @classmethod
    def parse_address(cls, text: str) -> str:
        digits = re.sub(r"[\s:-]", "", text).upper().removeprefix("0X")
        if not re.fullmatch("([0-9A-F]{2})+", digits):
            raise ValueError("a tag's id is pairs of hex digits, such as E6:3A:E5:D5")
        return digits

    @abstractmethod
    async def begin_search(self) -> None:
        """Search in `self.mode`, whatever state the module is in."""

    @abstractmethod
    async def end_search(self) -> None:
        """Return once no more tags will be reported and the carrier is off."""

    @abstractmethod
    async def sleep(self) -> None: ...

    async def listen(self, mode: ModeT | None) -> None:
        async with self._turn:
            if self.searching and mode == self.mode:
                return
            if self.searching:
                await self.end_search()
            self.mode, self.searching = mode, True
            await self._renew()

    async def rest(self) -> None:
        async with self._turn:
            if self.searching:
                await self.end_search()
                self.searching = False
                self.tend_in(self.sleep_after_s)

    async def probe(self) -> None:
        async with self._turn:
            if self.searching:
                await self._renew()

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        await super().close()

    def found(self, tag_id: bytes, at: float, rssi_dbm: int | None = None) -> None:
        if self.searching:
            self.hand_over(Packet(tag_id, tag_id.hex().upper(), self.default_payloads[0], rssi_dbm), at)
        else:
            self.host.dropped("unknown_mode")

    def tend_in(self, delay_s: float) -> None:
        """Renew the search, or put a resting module to sleep, after this long and no sooner."""
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay_s, lambda: self.spawn(self._tend()))

    async def _tend(self) -> None:
        async with self._turn:
            await (self._renew() if self.searching else self.sleep())

    async def _renew(self) -> None:
        self.tend_in(self.renew_s)
        await self.begin_search()
