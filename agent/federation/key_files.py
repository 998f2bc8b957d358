"""The signing key and its public half as one line of text each. A label keeps the two from being confused."""

import re
from pathlib import Path
from typing import Literal

from ...drivers.settings import SettingError

KEY_BYTES = 32
Half = Literal["secret", "public"]


def key_text(half: Half, key: bytes) -> str:
    return f"modegate-ed25519-{half}-1 {key.hex()}\n"


def read_key(setting: str | tuple[str, ...], path: Path, half: Half) -> bytes:
    """Raises `SettingError`, which never quotes the file."""
    try:
        with path.open("rb") as file:
            content = file.read(1024)
    except OSError as error:
        raise SettingError(setting, f"{path}: {error.strerror}", "Check the path, and who may read it.") from None
    if not (found := re.search(rf"modegate-ed25519-{half}-1 ([0-9a-f]{{64}})\b".encode(), content)):
        wanted = "signing.key" if half == "secret" else "aggregator.pub"
        advice = f"Name the {wanted} that `modegate fleet init` wrote."
        raise SettingError(setting, f"{path} is not the aggregator's {half} key", advice)
    return bytes.fromhex(found[1].decode())
