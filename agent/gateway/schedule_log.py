"""Writes the daemon's schedule in the form that a replay's has."""

import time
from typing import TextIO

from .director import Director


def log_schedule(director: Director, file: TextIO) -> None:
    """A row as each change begins. Modes that are on together are joined by `+`; the mode is empty if none is."""
    began = time.monotonic()
    print("time_s,mode,monotonic_s", file=file, flush=True)
    director.on_change.append(
        lambda now: print(f"{now - began:.6f},{'+'.join(director.wanted)},{now:.6f}", file=file, flush=True)
    )
