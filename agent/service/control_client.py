"""Asks a running daemon something through the socket in its state folder. A message is a line of JSON."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import UserError

SOCKET_NAME = "control.sock"


class NotRunningError(UserError):
    pass


@contextmanager
def socket_path(folder: Path) -> Iterator[str]:
    """A path to the socket that fits in the kernel's 108 bytes, however deep the folder is."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)


def ask(folder: Path, command: str, *, timeout_s: float | None = 60, **arguments: Any) -> Iterator[dict[str, Any]]:
    """The daemon's answers, as they come. Its errors are raised as `UserError`."""
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(timeout_s)
        try:
            with socket_path(folder) as path:
                link.connect(path)
        except PermissionError:
            raise UserError(f"{folder}: permission denied. Run this with sudo.") from None
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunningError(f"No daemon is running with the state folder {folder}. Start it first.") from None
        link.sendall(json.dumps({"command": command, "arguments": arguments}).encode() + b"\n")
        try:
            for line in link.makefile("rb"):
                message = json.loads(line)
                if "error" in message:
                    raise UserError(message["error"])
                if "answer" not in message:
                    return
                yield message["answer"]
        except (TimeoutError, ConnectionError):
            pass
        raise UserError("The daemon stopped answering. See its log.")
