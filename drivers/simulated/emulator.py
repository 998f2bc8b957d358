"""What every emulated module offers, whatever it is wired to."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from ..registry import Registry
from .air import Air, Channel, Transmission

Keys = Mapping[str, Any]
RECORD_LENGTH = 10_000


class Emulator(ABC):
    """One module on the running asyncio loop. `path` is its own to create: the port's symlink, or a folder."""

    #: What `inject` accepts.
    faults: ClassVar[tuple[str, ...]] = ()
    #: Modes, as YAML keys, for the contract suite to switch between. The first must not hear the second.
    example_modes: ClassVar[tuple[Keys, ...]] = ()

    def __init__(self, air: Air, path: Path) -> None:
        self.air = air
        self.path = path
        self.powered = True
        self.flash_writes = 0
        self.active_faults: set[str] = set()
        #: Where it listens now, or `None` while deaf.
        self.channel: Channel | None = None
        #: The latest transmissions that it heard, and that it made.
        self.heard: deque[Transmission] = deque(maxlen=RECORD_LENGTH)
        self.sent: deque[Transmission] = deque(maxlen=RECORD_LENGTH)
        self.on_heard: Callable[[Transmission], None] | None = None
        self._tuned_at = 0.0

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The YAML keys with which the driver reaches this emulator."""

    @property
    def environment(self) -> dict[str, str]:
        """Environment variables that the driver's process needs as well."""
        return {}

    @abstractmethod
    def channel_for(self, keys: Keys) -> Channel:
        """Where the module listens, given a radio's YAML keys merged with a mode's. Others keep their defaults."""

    @abstractmethod
    def hear(self, transmission: Transmission) -> None:
        """Pass on to the host what the module has just received."""

    def example(self, keys: Keys, number: int) -> Transmission:
        """Something that the module would hear with these keys, different for each `number`."""
        return Transmission(self.channel_for(keys), b"\x00,\r\n\x7e" + number.to_bytes(2, "big"))

    async def start(self) -> None:
        self.air.receivers.append(self)

    async def stop(self) -> None:
        self.air.receivers.remove(self)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def power(self, on: bool) -> None:
        self.powered = on
        if not on:
            self.tune(None)

    async def inject(self, fault: str) -> None:
        """Begin one of `faults`. It lasts until `clear`, unless it is an event such as `reboot`."""
        if fault not in self.faults:
            raise ValueError(f"there is no fault {fault!r}. Choose from {', '.join(self.faults)}")
        self.active_faults.add(fault)

    async def clear(self, fault: str) -> None:
        self.active_faults.discard(fault)

    def tune(self, channel: Channel | None) -> None:
        """Listen on `channel` from now on. A change loses whatever is still on air."""
        self.air.settle()
        if channel != self.channel:
            self.channel, self._tuned_at = channel, time.monotonic()

    def offer(self, transmission: Transmission, start: float) -> None:
        if self.channel and self.channel.hears(transmission.channel) and self._tuned_at <= start:
            self.heard.append(transmission)
            if self.on_heard:
                self.on_heard(transmission)
            self.hear(transmission)


EMULATORS: Registry[Emulator] = Registry(
    "modegate.emulators",
    {
        "bluetooth": "simulated.bluez:BlueZEmulator",
        "m100": "simulated.m100:M100Emulator",
        "pn532": "simulated.pn532:Pn532Emulator",
        "rak3172": "simulated.rak3172:Rak3172Emulator",
        "rn2483": "simulated.rn2483:Rn2483Emulator",
        "rylr": "simulated.rylr:RylrEmulator",
        "xbee": "simulated.xbee:XbeeEmulator",
    },
)
