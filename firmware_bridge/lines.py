"""Power, reset and multiplexer lines: a GPIO pin, or the RTS or DTR pin of a serial port."""

import fcntl
import os
import struct
import termios
import threading
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal, Protocol

from .errors import LinkError, explain

Signal = Literal["rts", "dtr"]


class Line(Protocol):
    def set(self, active: bool) -> None:
        """Raises `LinkError`."""

    def close(self) -> None:
        """Never raises. The pin's level afterwards is up to the board."""


class GpioLine:
    """`line` is an offset on `chip`, such as gpiochip0, or a name that `gpioinfo` shows."""

    def __init__(self, chip: str, line: int | str, *, active_low: bool = False, active: bool = False) -> None:
        try:
            import gpiod
            from gpiod.line import Direction, Value
        except ImportError as error:
            raise LinkError("GPIO lines need gpiod. Install it with: pip install 'modegate[gpio]'") from error
        self._name = f"line {line} of {chip}"
        self._line = line
        self._values = {True: Value.ACTIVE, False: Value.INACTIVE}
        settings = gpiod.LineSettings(Direction.OUTPUT, active_low=active_low, output_value=self._values[active])
        try:
            self._request = gpiod.request_lines(str(Path("/dev", chip)), {line: settings}, consumer="modegate")
        except (OSError, ValueError) as error:
            raise LinkError(
                f"{self._name} cannot be claimed ({error}). See with gpioinfo that it exists and is unused, "
                "and add this user to the group that owns the chip, usually gpio"
            ) from error

    def set(self, active: bool) -> None:
        try:
            self._request.set_value(self._line, self._values[active])
        except OSError as error:
            raise LinkError(f"{self._name} cannot be set ({error}). Check that its chip is still there") from error

    def close(self) -> None:
        if self._request:
            self._request.release()


class ModemLine:
    """Active means asserted, which on a TTL adapter is 0 V. The port may be one that a radio has open."""

    _held: ClassVar[list["ModemLine"]] = []
    _lock = threading.RLock()  # ports are opened in threads

    def __init__(self, port: str, signal: Signal, *, active_low: bool = False, active: bool = False) -> None:
        self.port = port
        self.signal = signal
        self._active_low = active_low
        self._fd: int | None = None
        with self._lock:
            self.set(active)
            self._held.append(self)

    @classmethod
    def restore(cls, port: str) -> None:
        """Linux asserts both pins whenever a port is opened, so put back the ones that we hold."""
        with cls._lock:
            for line in cls._held:
                if os.path.realpath(line.port) == os.path.realpath(port):
                    with suppress(LinkError):  # its owner hears of it at the next `set`
                        line.set(line._active)

    def set(self, active: bool) -> None:
        with self._lock:
            self._active = active
            if self._fd is not None:
                with suppress(OSError):  # a replugged adapter needs opening again
                    self.drive(self._fd, active != self._active_low)
                    return
            self._reopen()

    def drive(self, fd: int, asserted: bool) -> None:
        """The one call that needs real hardware. `drivers.simulated.wiring` stands in for it."""
        pin = termios.TIOCM_RTS if self.signal == "rts" else termios.TIOCM_DTR
        fcntl.ioctl(fd, termios.TIOCMBIS if asserted else termios.TIOCMBIC, struct.pack("I", pin))

    def close(self) -> None:
        with self._lock:
            self._release()
            if self in self._held:
                self._held.remove(self)

    def _reopen(self) -> None:
        self._release()
        try:
            self._fd = os.open(self.port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        except OSError as error:
            raise explain(self.port, error) from error
        try:
            self.drive(self._fd, self._active != self._active_low)
        except OSError as error:
            self._release()
            raise LinkError(
                f"{self.port} has no {self.signal.upper()} pin to set ({error.strerror}). Use a GPIO line instead"
            ) from error
        self.restore(self.port)

    def _release(self) -> None:
        if self._fd is not None:
            with suppress(OSError):
                os.close(self._fd)
            self._fd = None
