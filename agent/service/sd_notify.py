"""Tells systemd how a daemon is doing. Outside a `Type=notify` unit, nothing is sent."""

import asyncio
import faulthandler
import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from .errors import UserError
from .text import printable

log = logging.getLogger(__name__)

STATUS_EVERY_S = 5.0
MAX_STATUS = 900  # characters: systemd drops a message of more than 4096 bytes whole


def ready(status: str) -> None:
    _send("READY=1", _status(status), patience_s=1)


def reloading() -> None:
    """Until the next `ready`."""
    _send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")


def stopping() -> None:
    _send("STOPPING=1", _status("Stopping"))


def set_status(status: str) -> None:
    _send(_status(status))


@contextmanager
def explaining_the_end() -> Iterator[None]:
    """Leave a failure's cause in `systemctl status`, and log where each thread was if the watchdog strikes."""
    if "WATCHDOG_USEC" in os.environ:
        faulthandler.enable()
    try:
        yield
    except UserError as error:
        set_status(str(error))
        raise


async def keep_informed(status: Callable[[], str], hang: Callable[[], str | None] = lambda: None) -> None:
    """Keep the line in `systemctl status` current, and feed the watchdog unless `hang` names something stuck."""
    if "NOTIFY_SOCKET" not in os.environ:
        return
    watchdog_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
    every_s = min(STATUS_EVERY_S, watchdog_s / 4) if watchdog_s else STATUS_EVERY_S
    was_stuck = False
    while True:
        if stuck := hang():
            if not was_stuck:
                log.critical("%s; the watchdog is no longer fed", stuck)
            set_status(f"Stuck: {stuck}")
        else:
            _send("WATCHDOG=1")
            set_status(status())
        was_stuck = bool(stuck)
        await asyncio.sleep(every_s)


def _status(text: str) -> str:
    return f"STATUS={printable(text)[:MAX_STATUS]}"


def _send(*assignments: str, patience_s: float = 0) -> None:
    """Waiting holds up the radios, so only a message that systemd cannot do without waits for room."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    # Trouble in systemd, as while it re-executes itself, must not become trouble here.
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.settimeout(patience_s)
        link.sendto("\n".join(assignments).encode(), address)
