"""The medium that emulated modules share. It models who is tuned where and when, not range or collisions."""

import asyncio
import heapq
import itertools
import time
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Channel:
    """Where a transmission is, or a receiver listens. `Emulator.channel_for` gives the one of a mode."""

    #: `lora`, `zigbee`, `uhf`, `nfc` or `ble`.
    medium: str
    frequency_hz: int = 0
    spreading_factor: int = 0
    bandwidth_khz: float = 0
    #: What else keeps neighbours apart, such as a sync word or a network id.
    network: str = ""
    #: A reader's power, or the least that a tag needs.
    power_dbm: float = 0

    def hears(self, other: "Channel") -> bool:
        return self._tuning() == other._tuning() and self.power_dbm >= other.power_dbm

    def _tuning(self) -> tuple[object, ...]:
        return self.medium, self.frequency_hz, self.spreading_factor, self.bandwidth_khz, self.network


@dataclass(frozen=True, slots=True)
class Transmission:
    """`data`, `address` and `content` are as the driver's `Packet` will have them."""

    channel: Channel
    data: bytes
    address: str | None = None
    content: str = ""
    rssi_dbm: float = -70
    snr_db: float = 8
    airtime_s: float = 0.0


class Receiver(Protocol):
    def offer(self, transmission: Transmission, start: float) -> None:
        """A transmission that began at `start` has ended."""


class Air:
    def __init__(self) -> None:
        self.receivers: list[Receiver] = []
        self._flying: list[tuple[float, int, Transmission, float]] = []
        self._order = itertools.count()

    def transmit(self, transmission: Transmission, start: float | None = None) -> None:
        """Put it on air from `start`, a `time.monotonic()` that defaults to now. It arrives when its airtime ends."""
        start = time.monotonic() if start is None else start
        end = start + transmission.airtime_s
        heapq.heappush(self._flying, (end, next(self._order), transmission, start))
        if end > time.monotonic():
            asyncio.get_running_loop().call_at(end, self._deliver_until, end)
        else:
            self.settle()

    def settle(self) -> None:
        """Deliver what has ended though its timer is late, so that a busy loop costs a retuning receiver nothing."""
        self._deliver_until(time.monotonic())

    def _deliver_until(self, moment: float) -> None:
        while self._flying and self._flying[0][0] <= moment:
            _, _, transmission, start = heapq.heappop(self._flying)
            for receiver in self.receivers:
                receiver.offer(transmission, start)
