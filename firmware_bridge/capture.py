"""A record of the bytes on a wire and of the calls that caused them, as JSON lines."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .errors import LinkError

VERSION = 1
LARGEST_FILE = 16 * 2**20
Event = dict[str, Any]


class Capture:
    """Appends one opening of a port to `path`, and stops for good when the file is full or cannot be written."""

    def __init__(self, path: Path) -> None:
        try:
            # Private, since keys cross the wire of some modules.
            self._fd: int | None = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        except OSError as error:
            raise LinkError(f"{path} cannot be written: {error.strerror}. Choose another path for `capture`") from error
        self._room = LARGEST_FILE - os.fstat(self._fd).st_size
        self._began = time.monotonic()
        self.note(capture=VERSION)

    def note(self, **event: Any) -> bool:
        """Returns whether it was recorded."""
        if self._fd is None:
            return False
        line = json.dumps({"t": round(time.monotonic() - self._began, 4), **event}).encode() + b"\n"
        self._room -= len(line)
        with suppress(OSError):
            if self._room >= 0 and os.write(self._fd, line) == len(line):
                return True
        self.close()
        return False

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


def read_capture(path: Path) -> Iterator[list[Event]]:
    """The events of each opening of the port. Raises `ValueError` for any other file."""
    events: list[Event] | None = None
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        if not line.strip():
            continue
        try:
            event = json.loads(line)
        except ValueError:
            event = None
        if isinstance(event, dict) and event.get("capture") == VERSION:
            if events is not None:
                yield events
            events = []
        elif isinstance(event, dict) and events is not None and event.keys() & {"call", "rx", "tx"}:
            events.append(event)
        else:
            raise ValueError(f"{path}:{number}: this is no line of a version {VERSION} capture. Cut the file there")
    if events is not None:
        yield events
