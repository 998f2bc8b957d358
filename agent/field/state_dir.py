"""Finds a gateway's state folder, and so its control socket, even if the rest of its YAML is wrong."""

import json
import re
from pathlib import Path

import yaml

from ..service.errors import InputError
from ..service.yaml_tree import MAX_BYTES

DEFAULT_STATE_DIR = Path("/var/lib/modegate")

_OWN_LINE = re.compile(r"""^[ \t]*["']?state[_-]dir["']?[ \t]*:(.*)$""", re.IGNORECASE | re.MULTILINE)
_ANYWHERE = re.compile(r"^[^#\n]*state[_-]dir", re.IGNORECASE | re.MULTILINE)


def find_state_dir(config: Path) -> Path:
    try:
        with config.open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise InputError(f"{config}: {error.strerror}. Check the path, and that this user may read it.") from None
    text = content.decode(json.detect_encoding(content), "replace")
    if folder := _on_its_own_line(text):
        return config.absolute().parent / folder
    if _ANYWHERE.search(text):
        from ..service.yaml_file import open_document

        if entry := open_document(config).child("state_dir"):
            return entry.read(Path)
    return DEFAULT_STATE_DIR


def _on_its_own_line(text: str) -> str | None:
    line = _OWN_LINE.search(text)
    try:
        value = line and yaml.load(line[1].strip(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    return value if isinstance(value, str) and not value.endswith((",", "}")) else None
