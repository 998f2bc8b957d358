"""Reads sensors' AES keys from a text or CSV file: a row a sensor. No error repeats what the file holds."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from ..settings import SettingError
from .addresses import hex_digits

_MAX_BYTES = 4 << 20
_KEY_DIGITS = 32
_MISTYPED_KEY = re.compile(r"[0-9A-Za-z]{24}")
_SPACED_BYTES = re.compile(r"\b[0-9A-Fa-f]{2}(?: [0-9A-Fa-f]{2}\b){3,}")


def read_keys(path: Path, address_digits: int, key_names: Sequence[str]) -> dict[str, list[bytes]]:
    """Each address's keys in the order of `key_names`. A header that names them may put them in another order."""
    shape = f"an address of {address_digits} hexadecimal digits, then {' and '.join(key_names)} of {_KEY_DIGITS}"
    keys: dict[str, list[bytes]] = {}
    columns = list(key_names)
    for number, line in enumerate(_lines(path), start=1):
        words = re.findall(r"[^\s,;=|\"']+", _SPACED_BYTES.sub(_joined, line.partition("#")[0]))
        cells = [hex_digits(word) or "" for word in words]
        addresses = [cell for cell in cells if len(cell) == address_digits]
        found = [bytes.fromhex(cell) for cell in cells if len(cell) == _KEY_DIGITS]
        if not words:
            continue
        if not (keys or found or len(cells[0]) == address_digits or _MISTYPED_KEY.search(line)):
            columns = _header_order(line, key_names) or columns
            continue
        if len(addresses) != 1 or len(found) != len(key_names):
            raise SettingError("keys", f"line {number} of {path} is not a sensor's row", f"Write {shape}.")
        ordered = [found[columns.index(name)] for name in key_names]
        if keys.setdefault(addresses[0], ordered) != ordered:
            raise SettingError("keys", f"line {number} of {path} gives an address a second key", "Keep one row.")
    if not keys:
        raise SettingError("keys", f"{path} holds no keys", f"Save it as plain text, each row {shape}.")
    return keys


def _joined(found: re.Match[str]) -> str:
    return found[0].replace(" ", "")


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        # Someone may have pasted the key itself in place of the file's name.
        shown = "the file" if _MISTYPED_KEY.search(path.name) else path
        raise SettingError("keys", f"cannot read {shown}: {error.strerror}", "Name a readable key file.") from None
    if len(content) > _MAX_BYTES:
        raise SettingError("keys", f"{path} is larger than 4 MiB", "Name the key file.")
    return content.decode(json.detect_encoding(content), "replace").splitlines()


def _header_order(line: str, key_names: Sequence[str]) -> list[str] | None:
    letters = re.sub(r"[^a-z]", "", line.lower()).replace("network", "nwk").replace("application", "app")
    letters = letters.replace("session", "s")
    if all(name.lower() in letters for name in key_names):
        return sorted(key_names, key=lambda name: letters.index(name.lower()))
    return None
