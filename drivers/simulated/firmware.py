"""The base of an emulated module on a UART: power, booting, delays, and the faults of a wire."""

import asyncio
import os
import random
import re
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from .air import Air
from .emulator import Emulator
from .terminal import Terminal

LONGEST_INPUT = 1024
SPLIT_GAP_S = 0.001
MERGE_HOLD_S = 0.02


class SerialEmulator(Emulator):
    """Firmware provides `reset`, `consume`, `hear` and `channel_for`, and looks for `bad_checksum` in `hear`."""

    faults: ClassVar[tuple[str, ...]] = (
        *("split", "merge", "noise", "bad_checksum", "silence"),
        *("reboot", "unplug", "wrong_baud", "console"),
    )
    baud = 115200
    #: From a command's arrival to its effect and its reply.
    reply_delay_s = 0.002
    #: How long the module is deaf after power-up or a reboot. `start` finds it already booted.
    boot_s = 0.1

    def __init__(self, air: Air, path: Path) -> None:
        super().__init__(air, path)
        self._terminal: Terminal | None = None
        self._old_name: int | None = None
        self._awake = False
        self._input = bytearray()
        self._arriving: deque[bytes] = deque()
        self._output = bytearray()
        self._life = 0
        self._random = random.Random(0)

    @abstractmethod
    def reset(self) -> None:
        """Come up as after power-on: RAM settings are gone, flash is kept, and any banner is printed."""

    @abstractmethod
    def consume(self, buffer: bytearray) -> int:
        """Act on the first command in `buffer`, and return how many bytes it took. Zero waits for more."""

    @property
    def settings(self) -> dict[str, Any]:
        return {"port": str(self.path)}

    async def start(self) -> None:
        await super().start()
        self._plug_in()
        if self.powered:
            self._wake()

    async def stop(self) -> None:
        self._halt()
        self._unplug()
        self._release_old_name()
        await super().stop()

    def power(self, on: bool) -> None:
        if on != self.powered:
            super().power(on)
            self.reboot()

    def reboot(self) -> None:
        self._halt()
        if self.powered and self._terminal:
            self.later(self.boot_s, self._wake)

    async def inject(self, fault: str) -> None:
        await super().inject(fault)
        if fault == "reboot":
            self.active_faults.remove(fault)
            self.reboot()
        elif fault == "unplug":
            self._halt()
            self._unplug()
        elif fault == "console" and self._terminal:
            self._terminal.set_up_as_console()

    async def clear(self, fault: str) -> None:
        await super().clear(fault)
        if fault == "unplug" and not self._terminal:
            self._plug_in()
            self.reboot()

    def later(self, delay_s: float, action: Callable[[], None]) -> None:
        """Run `action` after a while, unless the module has rebooted or lost power by then."""
        life = self._life
        asyncio.get_running_loop().call_later(delay_s, lambda: action() if life == self._life else None)

    def write(self, data: bytes) -> None:
        """Send one whole line or frame to the host, through whatever is wrong with the wire."""
        faults = self.active_faults
        if "silence" in faults or not self._terminal:
            return
        if self._baud_differs():
            data = bytes(byte | 0x80 for byte in self._random.randbytes(len(data) // 2 + 1))
        if "console" in faults:
            data = data[1:-1:2]  # the login prompt reads the rest
        if "noise" in faults:
            data = self._random.randbytes(self._random.randint(1, 8)) + data
        idle = not self._output
        self._output += data
        if idle and "merge" in faults:
            self.later(MERGE_HOLD_S, self._flush)
        elif idle:
            self._flush()

    def _flush(self) -> None:
        size = self._random.randint(1, 5) if "split" in self.active_faults else len(self._output)
        if self._terminal:
            self._terminal.write(bytes(self._output[:size]))
        del self._output[:size]
        if self._output:
            self.later(SPLIT_GAP_S, self._flush)

    def _arrive(self, data: bytes) -> None:
        if not self._awake or "silence" in self.active_faults or self._baud_differs():
            return
        self._arriving.append(data)
        self.later(self.reply_delay_s, self._work)

    def _work(self) -> None:
        self._input += self._arriving.popleft()
        while self._input and (used := self.consume(self._input)):
            del self._input[:used]
        del self._input[:-LONGEST_INPUT]

    def _baud_differs(self) -> bool:
        return "wrong_baud" in self.active_faults or not (self._terminal and self._terminal.runs_at(self.baud))

    def _wake(self) -> None:
        self._awake = True
        self.reset()

    def _halt(self) -> None:
        self.tune(None)
        self._life += 1
        self._awake = False
        self._input = bytearray()
        self._arriving.clear()
        self._output.clear()

    def _plug_in(self) -> None:
        self._terminal = Terminal(self.path, self._arrive)
        self._release_old_name()

    def _unplug(self) -> None:
        if self._terminal:
            self._old_name, self._terminal = self._terminal.unplug(), None

    def _release_old_name(self) -> None:
        if self._old_name is not None:
            os.close(self._old_name)
            self._old_name = None


class TextEmulator(SerialEmulator):
    """Firmware that takes its commands as lines."""

    @abstractmethod
    def command(self, line: str) -> None: ...

    def consume(self, buffer: bytearray) -> int:
        ending = re.search(rb"\r\n?|\n", buffer)
        if not ending:
            return 0
        if ending.start():
            self.command(buffer[: ending.start()].decode("latin-1"))
        return ending.end()

    def say(self, *lines: str) -> None:
        for line in lines:
            self.write(line.encode("latin-1") + b"\r\n")
