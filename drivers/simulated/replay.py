"""Runs a driver against a capture: the recorded calls are made, and the module's recorded bytes answer them."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...firmware_bridge.capture import Event, read_capture
from ...firmware_bridge.link import OnData, OnLost
from ..radio import RadioError
from ..serial_radio import SerialRadio, SerialSettings
from .host import RecordingHost

#: Longer than any pause after which a driver speaks by itself.
PATIENCE_S = 12.0


class DivergedError(AssertionError):
    """The driver no longer sends what it sent when the capture was made."""


async def replay(
    path: Path,
    driver: type[SerialRadio[Any, Any, Any]],
    settings: SerialSettings,
    modes: Sequence[Any],
    host: RecordingHost,
) -> None:
    """`settings` and `modes` are those of the recording. Packets, drops and errors end up in `host`."""
    for events in read_capture(path):
        await _Script(driver(replace(settings, capture=None), modes, host)).play(events)


class _Script:
    def __init__(self, radio: SerialRadio[Any, Any, Any]) -> None:
        self._radio = radio
        radio.open_link = self._open_link
        self._opened: asyncio.Future[OnData] = asyncio.get_running_loop().create_future()
        self._written: asyncio.Queue[bytes] = asyncio.Queue()

    async def _open_link(self, port: str, baud: int, on_data: OnData, on_lost: OnLost) -> "_Script":
        self._opened.set_result(on_data)
        return self

    def write(self, data: bytes) -> None:
        self._written.put_nowait(data)

    async def close(self) -> None:
        pass

    async def play(self, events: list[Event]) -> None:
        call = asyncio.create_task(self._call("open", []))
        try:
            on_data = await self._opened
            for event in events:
                if "rx" in event:
                    on_data(bytes.fromhex(event["rx"]), time.monotonic())
                elif "tx" in event:
                    await self._expect(bytes.fromhex(event["tx"]), event["t"])
                else:
                    if event["call"] != "close":  # which may have cut the last call short
                        await call
                    call.cancel()
                    call = asyncio.create_task(self._call(event["call"], event["arguments"]))
                await asyncio.sleep(0)
        finally:
            call.cancel()
            await self._radio.close()

    async def _expect(self, data: bytes, at_s: float) -> None:
        """Other writes are passed over, as a retry may fall differently this time."""
        others: list[str] = []
        try:
            async with asyncio.timeout(PATIENCE_S):
                while (written := await self._written.get()) != data:
                    others.append(written.hex())
        except TimeoutError:
            raise DivergedError(f"at {at_s} s the capture has {data.hex()}, but the driver sent {others}") from None

    async def _call(self, name: str, arguments: list[Any]) -> None:
        radio = self._radio
        try:
            match name, arguments:
                case "listen", [index]:
                    await radio.listen(None if index is None else radio.modes[index])
                case "send", [digits, address]:
                    await radio.send(bytes.fromhex(digits), address)
                case (("open" | "rest" | "probe" | "command" | "close"), _):
                    await getattr(radio, name)(*arguments)
        except RadioError as error:
            radio.host.failed(error)
