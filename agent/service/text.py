"""Keeps text from users and from the air harmless in terminals, logs and spreadsheets."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_QUOTED = 60
_MAX_LISTED = 24


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and other control characters."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(text: str) -> str:
    return repr(text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "...")


def spreadsheet_text(text: str) -> str:
    """A CSV cell that a spreadsheet will not run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def suggest(typed: str, choices: Iterable[str]) -> str:
    """What to write in place of an unknown name."""
    names = list(choices)
    if close := get_close_matches(typed.lower(), names, n=1):
        return f"Did you mean {quoted(close[0])}?"
    if not names:
        return "Remove it."
    return f"Choose from: {', '.join(names[:_MAX_LISTED])}{', ...' if len(names) > _MAX_LISTED else ''}."
