"""A driver wired to its emulator, with no gateway around them."""

import asyncio
import itertools
import os
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from ..packet import Packet
from ..radio import Radio
from ..registry import DRIVERS
from .air import Air, Transmission
from .emulator import EMULATORS, Keys
from .host import PATIENCE_S, RecordingHost


class Bench:
    """`modes` default to the emulator's examples. Set the emulator's attributes before `async with` starts it.

    `settings` and `modes` go to the driver's types as they are, so a key of type `Path` needs a `Path`.
    """

    radio: Radio[Any, Any]

    def __init__(self, driver: str, folder: Path, modes: Sequence[Keys] | None = None, **settings: Any) -> None:
        driver_type, emulator_type = DRIVERS.load(driver), EMULATORS.load(driver)
        if not (driver_type and emulator_type):
            group = (EMULATORS if driver_type else DRIVERS).entry_point_group
            raise LookupError(f"no entry point {driver!r} is in the group {group}. Declare it and install the package")
        self.driver = driver_type
        self.air = Air()
        self.emulator = emulator_type(self.air, folder / "module")
        self.host = RecordingHost(folder / "state")
        self.settings = settings
        self.mode_keys = list(emulator_type.example_modes if modes is None else modes)
        self.modes = [driver_type.mode_type(**keys) for keys in self.mode_keys]
        self._numbers = itertools.count(1)
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._stack.enter_async_context(self.emulator)
        if self.emulator.environment:
            self._stack.enter_context(patch.dict(os.environ, self.emulator.environment))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def new_radio(self) -> Radio[Any, Any]:
        settings = self.driver.settings_type(**self.emulator.settings | self.settings)
        self.driver.check(settings, {str(index): mode for index, mode in enumerate(self.modes)})
        self.radio = self.driver(settings, self.modes, self.host)
        self._stack.push_async_callback(self.radio.close)
        return self.radio

    async def open(self) -> str:
        """Open a new instance of the driver, as the gateway does after closing a failed one."""
        return await self.new_radio().open()

    def mode(self, index: int) -> Any:
        return self.modes[index] if self.modes else None

    async def listen(self, index: int = 0) -> None:
        await self.radio.listen(self.mode(index))

    def transmit(self, index: int = 0) -> Transmission:
        """Put something new on air, on the channel of a mode."""
        keys = {**self.settings, **(self.mode_keys[index] if self.modes else {})}
        transmission = self.emulator.example(keys, next(self._numbers))
        self.air.transmit(transmission)
        return transmission

    async def receiving(self) -> None:
        """Wait until the module listens, since some are deaf for a moment after each packet."""
        async with asyncio.timeout(PATIENCE_S):
            while not self.emulator.channel:
                await asyncio.sleep(0.002)

    async def arrival(self, transmission: Transmission) -> Packet:
        def found() -> list[Packet]:
            return [packet for packet in self.host.packets if packet.data == transmission.data]

        await self.host.until(found)
        return found()[0]

    async def hear(self, index: int = 0) -> Packet:
        """Transmit, and return the packet that the driver makes of it."""
        await self.receiving()
        return await self.arrival(self.transmit(index))
