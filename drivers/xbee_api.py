"""Talking to an XBee: finding its API mode, and its AT commands."""

import asyncio
import itertools
from collections.abc import Sequence
from typing import Generic

from ..firmware_bridge.xbee import Answer, AtReply, CommandModeCodec, Frame, XbeeCodec, at_command, framed
from .radio import Host, RadioError
from .serial_radio import NoAnswerError, SerialRadio, SerialSettingsT, only
from .settings import NoSettings

_UNKNOWN_COMMAND = 2
_FLASH_WRITE_S = 2.0


class UnknownCommandError(RadioError):
    """The firmware lacks an AT command."""


class XbeeApi(SerialRadio[SerialSettingsT, NoSettings, Frame], Generic[SerialSettingsT]):
    #: The silence that command mode needs on each side of `+++`: the factory's second, and a margin.
    guard_s = 1.1

    def __init__(self, settings: SerialSettingsT, modes: Sequence[NoSettings], host: Host) -> None:
        super().__init__(settings, modes, host)
        self._escaped = False
        self._frame_ids = itertools.cycle(range(2, 256))

    def new_codec(self) -> XbeeCodec:
        return XbeeCodec()

    async def find_api_mode(self) -> None:
        try:
            await self._ask_api_mode(attempts=8)
        except NoAnswerError:
            changed = await self._leave_transparent_mode()
            await self._ask_api_mode(attempts=3)
            if changed:
                await self.save_settings()

    def frame(self, body: bytes) -> bytes:
        return framed(body, escaped=self._escaped)

    def next_frame_id(self) -> int:
        return next(self._frame_ids)

    async def get(self, command: str) -> int:
        return int.from_bytes(await self._at(command))

    async def put(self, command: str, value: int | bytes, *, queued: bool = False) -> None:
        """Change a setting in RAM."""
        if isinstance(value, int):
            value = value.to_bytes(max(1, (value.bit_length() + 7) // 8))
        await self._at(command, value, queued=queued)

    async def save_settings(self) -> None:
        """Write flash. Nothing may be sent until it has answered."""
        await self._at("WR", timeout_s=_FLASH_WRITE_S)

    async def _at(self, command: str, value: bytes = b"", *, queued: bool = False, timeout_s: float = 0.5) -> bytes:
        frame_id = self.next_frame_id()

        def answer(frame: Frame) -> AtReply | None:
            is_ours = isinstance(frame, AtReply) and (frame.frame_id, frame.command) == (frame_id, command)
            return frame if isinstance(frame, AtReply) and is_ours else None

        body = at_command(frame_id, command, value, queued=queued)
        reply = await self.request(self.frame(body), answer, timeout_s=timeout_s)
        if reply.status == _UNKNOWN_COMMAND:
            raise UnknownCommandError(f"the module does not know AT{command}")
        if reply.status:
            raise RadioError(f"the module refused AT{command} with status {reply.status}")
        return reply.value

    async def _ask_api_mode(self, attempts: int) -> None:
        def answer(frame: Frame) -> bytes | None:
            return frame.value if isinstance(frame, AtReply) and frame.command == "AP" else None

        # With frame id 1, neither this question nor its answer has a byte that mode 2 escapes.
        mode = await self.request(framed(at_command(1, "AP"), escaped=False), answer, timeout_s=0.2, attempts=attempts)
        self._escaped = mode == b"\x02"
        if isinstance(self.codec, XbeeCodec):
            self.codec.escaped = self._escaped

    async def _leave_transparent_mode(self) -> bool:
        """False if the module was in API mode after all, and only slow to boot."""
        self.codec = CommandModeCodec()
        await asyncio.sleep(self.guard_s)
        await self.request(b"+++", _ok, timeout_s=self.guard_s + 0.5, attempts=1)
        changed = (await self.request(b"ATAP\r", only(Answer), attempts=1)).text not in ("1", "2")
        if changed:
            await self.request(b"ATAP2\r", _ok, attempts=1)
        await self.request(b"ATCN\r", _ok, attempts=1)
        self.codec = self.new_codec()
        return changed


def _ok(frame: Frame) -> bool | None:
    return frame == Answer("OK") or None
