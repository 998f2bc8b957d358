"""What the tracker expects to hear, in the form that the network rescales and the planner spends time on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from .lookback import Numbers
    from .rhythm import Rhythm
    from .track import Track
    from .traffic import Traffic

Amount = TypeVar("Amount", float, "Numbers")

#: However rarely a mode is visited, one reading is never credited with more later ones than this.
MOST_WON = 40.0


def readings_won(share: Amount, period_over_horizon: Amount) -> Amount:
    """The later readings won by learning a sender's timetable now: those until we would have come upon it anyway, given
    its mode's recent `share` of our time, or until the horizon."""
    return 1.0 / (0.5 * share + 1.0 / MOST_WON + period_over_horizon)


class Kind(IntEnum):
    #: One reading that is expected at about one time.
    WINDOW = 0
    #: A known sender that may speak at any moment.
    RATE = 1
    #: The senders on a mode that have not been heard yet.
    DISCOVERY = 2


WINDOW, RATE, DISCOVERY = Kind


@dataclass(slots=True, eq=False)
class Row:
    """Worth is in seconds of a sender's life, times its priority: a reading of a sender with a 30 s period is worth
    30. A window's worth is the whole; that of the other kinds is for each second of listening."""

    kind: Kind
    mode: int
    traffic: Traffic
    track: Track | None = None
    rhythm: Rhythm | None = None
    worth: float = 0.0
    #: That a window holds a reading, or that a sender is off every known rhythm.
    chance: float = 0.0
    airtime_s: float = 0.0
    centre: float = 0.0
    spread_s: float = 0.0
    #: A window matters between these times.
    start: float = 0.0
    end: float = 0.0
    #: How long after `centre` each further copy of the reading comes.
    copies_s: tuple[float, ...] = ()
    gain: float = 1.0
    live: bool = True


class Appraiser(Protocol):
    def gains(self, now: float, rows: list[Row]) -> Sequence[float]:
        """A factor for the worth of each row."""
