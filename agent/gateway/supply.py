"""Holds the budget at every instant: a radio draws nothing more until the others have really let go."""

from collections.abc import Callable

from ..scheduling.rig import Mode, Rig
from ..scheduling.turns import within_limits


def load(radio: str, power_mw: float) -> Mode:
    return Mode(radio, radio, "", power_mw)


class Supply:
    def __init__(self, rig: Rig, on_release: Callable[[], None]) -> None:
        self.rig = rig
        self._on_release = on_release
        self._claims: dict[str, float] = {}

    def claim(self, radio: str, power_mw: float) -> bool:
        """Raise the radio's claim to at least `power_mw`, if there is room."""
        if self._claims.get(radio, -1.0) >= power_mw:
            return True
        claims = self._claims | {radio: power_mw}
        if not within_limits(self.rig, [load(*claim) for claim in claims.items()]):
            return False
        self._claims = claims
        return True

    def lower(self, radio: str, power_mw: float) -> None:
        if self._claims[radio] > power_mw:
            self._claims[radio] = power_mw
            self._on_release()

    def release(self, radio: str) -> None:
        if self._claims.pop(radio, None) is not None:
            self._on_release()
