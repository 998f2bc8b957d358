"""A serial port, or a TCP serial server, read by the asyncio loop without polling."""

import asyncio
import errno
import os
import socket
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

CONNECT_TIMEOUT_S = 5.0
_MISSING = "does not exist. Plug the module in, or look for its name in /dev/serial/by-id"
_FORBIDDEN = "may not be opened by this user. Add the user to the group that owns the port, usually dialout"
_BUSY = "is in use. Stop the program that holds it, such as another modegate, ModemManager or a terminal"
_CAUSES = {
    errno.ENOENT: _MISSING,
    errno.ENODEV: _MISSING,
    errno.ENXIO: _MISSING,
    errno.EACCES: _FORBIDDEN,
    errno.EPERM: _FORBIDDEN,
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
}


class LinkError(Exception):
    """A port or a control line cannot be used. The message names the cause and the cure."""


class Wire(Protocol):
    def fileno(self) -> int: ...

    def close(self) -> None: ...


def tcp_address(port: str) -> tuple[str, int] | None:
    """The host and port of a serial server, or `None` for a device. Raises `ValueError` for any other URL."""
    if "://" not in port:
        return None
    url = urlsplit(port)
    if url.scheme not in ("tcp", "socket") or not url.hostname or not url.port or "@" in url.netloc:
        raise ValueError("not a serial server's address")
    return url.hostname, url.port


def explain(port: str, error: Exception) -> LinkError:
    """Why `port` did not open."""
    cause = _CAUSES.get(getattr(error, "errno", None) or 0)
    return LinkError(f"{port} {cause or f'does not work as a serial port ({error}). Check the port and its baud rate'}")


async def open_wire(port: str, baud: int) -> Wire:
    address = tcp_address(port)
    if address:
        return await asyncio.to_thread(_connect, port, address)
    return await asyncio.to_thread(_open_device, port, baud)


def _connect(port: str, address: tuple[str, int]) -> Wire:
    try:
        connection = socket.create_connection(address, CONNECT_TIMEOUT_S)
    except (OSError, UnicodeError) as error:
        raise LinkError(
            f"{port} cannot be reached ({error}). Check the address, and that the serial server is on and free"
        ) from error
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setblocking(False)
    return connection


def _open_device(port: str, baud: int) -> Wire:
    import serial

    try:
        return serial.Serial(port, baud, exclusive=True)
    except (OSError, ValueError, termios.error) as error:
        raise explain(port, error) from error


class Link:
    """Gives `on_data` each read with its `time.monotonic()`, and tells `on_lost` once if the wire goes away."""

    def __init__(
        self, port: str, wire: Wire, on_data: Callable[[bytes, float], None], on_lost: Callable[[LinkError], None]
    ) -> None:
        self._port = port
        self._wire = wire
        self._on_data = on_data
        self._on_lost = on_lost
        self._fd: int | None = wire.fileno()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._fd, self._read, self._fd)

    def write(self, data: bytes) -> None:
        if self._fd is None:
            return
        try:
            # Commands are far smaller than the kernel's buffer, so a full one means that nothing drains it.
            if os.write(self._fd, data) < len(data):
                self._lose("it takes no more bytes")
        except OSError as error:
            self._lose(str(error.strerror))

    async def close(self) -> None:
        self._stop_reading()
        await asyncio.to_thread(self._close_wire)

    def _close_wire(self) -> None:
        with suppress(OSError):
            self._wire.close()

    def _read(self, fd: int) -> None:
        try:
            data = os.read(fd, 4096)
        except BlockingIOError:
            return
        except OSError as error:
            self._lose(str(error.strerror))
            return
        if data:
            self._on_data(data, time.monotonic())
        else:
            self._lose("it was unplugged or closed, or another program reads it")

    def _lose(self, cause: str) -> None:
        self._stop_reading()
        self._on_lost(LinkError(f"{self._port} was lost: {cause}"))

    def _stop_reading(self) -> None:
        if self._fd is not None:
            self._loop.remove_reader(self._fd)
            self._fd = None
