"""Claims a daemon's state folder."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError, UserError

log = logging.getLogger(__name__)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """A wrong path or owner stops the daemon. A full or read-only disk does not: publishing needs no disk."""
    try:
        folder.mkdir(mode=0o750, parents=True, exist_ok=True)
        descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"state_dir: {folder}: {error.strerror}. Name a folder that this user may write.") from None
    except OSError as error:
        log.error("state_dir: %s: %s", folder, error.strerror)
        yield
        return
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"state_dir: another modegate is using {folder}. Stop it, or name another.") from None
        yield
    finally:
        os.close(descriptor)
