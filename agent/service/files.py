"""Small state files that a crash or a power cut leaves either old or new, never half written."""

import json
import logging
from pathlib import Path
from typing import Any

from ...models.files import replace_file

log = logging.getLogger(__name__)


def write_state(path: Path, version: int, state: dict[str, Any]) -> None:
    replace_file(path, json.dumps({"version": version, **state}).encode())


def read_state(path: Path, version: int) -> dict[str, Any] | None:
    """`None` if there is none, or if it is damaged or from a later release, which is logged."""
    try:
        state: dict[str, Any] = json.loads(path.read_bytes())
        if state["version"] == version:
            return state
        log.warning("%s has a format that this release does not know; starting without it", path)
    except FileNotFoundError:
        pass
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        log.warning("%s cannot be read (%s); starting without it", path, type(error).__name__)
    return None
