"""Refuses an authenticated packet that was recorded and sent again."""

from .format import MisfitError


class Replays:
    """Holds one packet for each sender that has a key."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[int, bytes]] = {}

    def latest_counter(self, sender: str) -> int | None:
        return self._latest[sender][0] if sender in self._latest else None

    def admit(self, sender: str, counter: int, data: bytes) -> None:
        """A copy of the latest packet passes: sensors repeat themselves, and the gateway drops that as a repeat."""
        latest = self._latest.get(sender)
        if latest is not None and counter <= latest[0] and data != latest[1]:
            raise MisfitError(
                f"counter {counter} is not above {latest[0]}: a replay, or the sensor began counting again "
                "(then restart the gateway)"
            )
        self._latest[sender] = counter, data
