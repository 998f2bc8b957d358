"""The module's end of a pseudo-terminal, found through a symlink as udev's by-id names are."""

import asyncio
import os
import termios
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_INPUT_SPEED, _OUTPUT_SPEED, _LOCAL_FLAGS = 4, 5, 3


class Terminal:
    def __init__(self, link: Path, on_data: Callable[[bytes], None]) -> None:
        self._link = link
        self._on_data = on_data
        # Holding the host's end open as well keeps ours readable between one program and the next.
        self._module_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(self._module_end, False)
        link.parent.mkdir(parents=True, exist_ok=True)
        if link.is_symlink():
            link.unlink()
        link.symlink_to(os.ttyname(self._host_end))
        asyncio.get_running_loop().add_reader(self._module_end, self._read)

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # as on a UART, what nobody reads is lost
            os.write(self._module_end, data)

    def runs_at(self, baud: int) -> bool:
        return bool(termios.tcgetattr(self._host_end)[_OUTPUT_SPEED] == getattr(termios, f"B{baud}"))

    def set_up_as_console(self) -> None:
        """Change the port under whoever has it open, as getty does."""
        attributes = termios.tcgetattr(self._host_end)
        attributes[_LOCAL_FLAGS] |= termios.ICANON
        attributes[_INPUT_SPEED] = attributes[_OUTPUT_SPEED] = termios.B38400
        termios.tcsetattr(self._host_end, termios.TCSANOW, attributes)

    def unplug(self) -> int:
        """Returns a descriptor that keeps this terminal's name from the next one until it is closed."""
        asyncio.get_running_loop().remove_reader(self._module_end)
        self._link.unlink(missing_ok=True)
        os.close(self._module_end)
        return self._host_end

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._on_data(os.read(self._module_end, 4096))
