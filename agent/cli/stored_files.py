"""Arguments of the commands that take something out of a gateway."""

import re
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime
from pathlib import Path
from typing import Any

from ..service.errors import InputError
from ..service.text import quoted
from .argument_checks import check_output

_AGO = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) *(s|m|min|h|d)(?: ago)?")
_UNIT_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_LATEST_S = 2**37


def add_selection(parser: ArgumentParser, *, since_required: bool) -> None:
    times = "so long ago (90m, 12h, 7d), or a time (2027-01-04, '2027-01-04 06:30'): local, unless it ends in Z"
    parser.add_argument("--since", type=moment_ms, required=since_required, metavar="WHEN", help=times)
    parser.add_argument("--until", type=moment_ms, metavar="WHEN", help="leave out readings from then on")
    parser.add_argument("--sensor", action="append", metavar="NAME", help="only this one; may be repeated")


def selection(arguments: Namespace) -> dict[str, Any]:
    """The keywords of a `history.Selection`."""
    if arguments.until is not None and (arguments.since or 0) >= arguments.until:
        raise InputError("--until is not later than --since. Swap them.")
    given = {"since_ms": arguments.since, "until_ms": arguments.until, "sensors": arguments.sensor}
    return {key: value for key, value in given.items() if value is not None}


def moment_ms(text: str) -> int:
    try:
        if ago := _AGO.fullmatch(text.strip().lower()):
            seconds = time.time() - float(ago[1]) * _UNIT_S[ago[2]]
        else:
            seconds = datetime.fromisoformat(text.strip().upper()).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{quoted(text)} is no time. Write 90m, 12h, 7d or '2027-01-04 06:30'") from None
    return round(min(max(seconds, 0), _LATEST_S) * 1000)


def check_export(output: Path, config: Path, state_dir: Path) -> None:
    check_output(output, config if config.exists() else None)
    if output.resolve().is_relative_to(state_dir.resolve()):
        raise InputError(f"{output}: that folder is the gateway's own. Write the file somewhere else.")
