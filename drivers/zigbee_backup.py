"""The file from which a ZigBee network is formed again on a replacement module."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

FILE_NAME = "zigbee-network.json"
_VERSION = 1
_MAX_BYTES = 4096
_RANGES = {
    "extended_pan_id": range(1, 1 << 64),
    "pan_id": range(1 << 16),
    "channel": range(11, 27),
    "stack_profile": range(3),
    "encryption_options": range(256),
}


class BackupError(Exception):
    """The message names the file, and never its content."""


@dataclass(frozen=True, kw_only=True)
class Network:
    extended_pan_id: int
    #: Both are `None` until the module has chosen them.
    pan_id: int | None = None
    channel: int | None = None
    stack_profile: int
    encrypted: bool
    encryption_options: int
    #: In hexadecimal. A module never tells its key, so it is known only for a network that was formed here.
    key: str | None = field(default=None, repr=False)

    @property
    def restorable(self) -> bool:
        return self.key is not None or not self.encrypted


def load(folder: Path) -> Network | None:
    return _read(folder / FILE_NAME)


def known_key(folder: Path, extended_pan_id: int) -> str | None:
    """The key of this network, from the present backup or from one that was kept."""
    backups = load(folder), _read(_kept_path(folder, extended_pan_id))
    return next((each.key for each in backups if each and each.extended_pan_id == extended_pan_id), None)


def _read(path: Path) -> Network | None:
    try:
        with path.open("rb") as file:
            stored = json.loads(file.read(_MAX_BYTES))
        if stored["version"] != _VERSION:
            raise BackupError(f"{path} was written by another version of modegate")
        return _checked(Network(**stored["network"]))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BackupError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, RecursionError):
        raise BackupError(f"{path} is damaged") from None


def _checked(network: Network) -> Network:
    for name, allowed in _RANGES.items():
        number = getattr(network, name)
        if not (number in allowed if isinstance(number, int) else number is None and name in ("pan_id", "channel")):
            raise ValueError(name)
    if network.key is not None and len(bytes.fromhex(network.key)) != 16:
        raise ValueError("key")
    return network


def save(folder: Path, network: Network) -> None:
    """The backup of another network is kept beside the new one, since it may hold the only copy of a key."""
    path, previous = folder / FILE_NAME, load(folder)
    if previous == network:
        return
    draft = path.with_suffix(".new")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            json.dump({"version": _VERSION, "network": asdict(network)}, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        if previous and previous.extended_pan_id != network.extended_pan_id:
            path.replace(_kept_path(folder, previous.extended_pan_id))
        draft.replace(path)
    except OSError as error:
        raise BackupError(f"{path} cannot be written: {error.strerror}") from None


def _kept_path(folder: Path, extended_pan_id: int) -> Path:
    return folder / f"zigbee-network-{extended_pan_id:016X}.json"
