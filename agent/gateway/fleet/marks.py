"""What a gateway must remember of its fleet across a restart."""

from contextlib import suppress
from pathlib import Path

from ...service.files import read_state, write_state
from ...service.threads import in_daemon_thread

FORMAT = 1


class Marks:
    """Those of another aggregator's key do not count."""

    def __init__(self, folder: Path, public_key: bytes) -> None:
        #: The signed call of the newest model seen, so that no older one is ever accepted.
        self.newest = b""
        #: The last version put to the promotion gate, so that one which was rolled back does not return.
        self.offered = 0
        self._path, self._key = folder / "fleet.json", public_key.hex()
        stored = read_state(self._path, FORMAT) or {}
        with suppress(KeyError, TypeError, ValueError):
            if stored["key"] == self._key:
                self.newest, self.offered = bytes.fromhex(stored["newest"]), int(stored["offered"])

    async def save(self) -> None:
        """Raises `OSError`."""
        state = {"key": self._key, "newest": self.newest.hex(), "offered": self.offered}
        await in_daemon_thread(lambda: write_state(self._path, FORMAT, state))
