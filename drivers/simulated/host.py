"""A stand-in for the gateway, for running a driver by itself."""

import asyncio
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..packet import Packet
from ..radio import RadioError

PATIENCE_S = 10.0


class RecordingHost:
    def __init__(self, state_dir: Path) -> None:
        self.state_dir = state_dir
        self.packets: list[Packet] = []
        self.drops: Counter[str] = Counter()
        self.failures: list[RadioError] = []
        self._news = asyncio.Event()

    def heard(self, packet: Packet) -> None:
        self.packets.append(packet)
        self._news.set()

    def dropped(self, reason: str) -> None:
        self.drops[reason] += 1
        self._news.set()

    def failed(self, error: RadioError) -> None:
        self.failures.append(error)
        self._news.set()

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait until a packet, a drop or a failure makes `condition` true."""
        async with asyncio.timeout(PATIENCE_S):
            while not condition():
                self._news.clear()
                await self._news.wait()

    async def packet(self, index: int) -> Packet:
        """The packet of that index, once it has come."""
        await self.until(lambda: len(self.packets) > index)
        return self.packets[index]
