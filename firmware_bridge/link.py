"""A serial port, or a TCP serial server, read by the asyncio loop without polling."""

import asyncio
import os
import socket
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

from .errors import LinkError as LinkError
from .errors import explain
from .lines import ModemLine

CONNECT_TIMEOUT_S = 5.0
#: Fewer packets than a broker takes at once, so that in a flood the uplink gets turns enough to keep up.
READ_BYTES = 256


OnData = Callable[[bytes, float], None]
OnLost = Callable[[LinkError], None]


class Link(Protocol):
    def write(self, data: bytes) -> None: ...

    async def close(self) -> None: ...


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


async def open_link(port: str, baud: int, on_data: OnData, on_lost: OnLost) -> Link:
    """`on_data` gets each read with its `time.monotonic()`. `on_lost` is told once if the wire goes away."""
    address = tcp_address(port)
    opening = asyncio.to_thread(_connect, port, address) if address else asyncio.to_thread(_open_device, port, baud)
    return _LoopLink(port, await opening, on_data, on_lost)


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
    finally:
        ModemLine.restore(port)


class _LoopLink:
    def __init__(self, port: str, wire: Wire, on_data: OnData, on_lost: OnLost) -> None:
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
            data = os.read(fd, READ_BYTES)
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
