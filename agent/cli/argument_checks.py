"""Checks on arguments that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from ..service.errors import InputError


def at_least(least: float) -> Callable[[str], float]:
    """An argparse type for numbers of the same type as `least`."""

    def number(text: str) -> float:
        value = type(least)(text)
        if not least <= value < math.inf:
            raise argparse.ArgumentTypeError(f"use {least:g} or more")
        return value

    return number


def check_output(output: Path, source: Path | None) -> None:
    """Before the work, so that none is wasted and no input is lost."""
    if not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}. Make it, or choose another.")
    if source and output.exists() and output.samefile(source):
        raise InputError(f"{output}: this would overwrite the input. Choose another name.")
