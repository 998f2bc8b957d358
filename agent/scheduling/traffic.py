"""What is known of one mode as a whole: what its senders are like, and how busy the random ones are now."""

from math import exp

from .bursts import Bursts
from .copies import Copies
from .habits import habits_of
from .listening import ListeningLog
from .periods import Periods
from .rig import Mode
from .rows import DISCOVERY, Row

RECENT_S = 900.0
#: Activity forgets with time, and with each new reading.
ACTIVITY_MEMORY_S = 3000.0
ACTIVITY_KEPT = 0.96
#: It starts from this many readings at the long-run rate, so that a short lull says little.
ACTIVITY_PRIOR = 5.0


class Traffic:
    def __init__(self, index: int, mode: Mode, now: float, hunch: float) -> None:
        self.index = index
        self.mode = mode
        self.habits = habits_of(mode)
        self.log = ListeningLog()
        self.periods = Periods()
        self.copies = Copies(0.25, 2.5, 1.5, 1.5) if self.habits.lingers else Copies()
        self.bursts = Bursts()
        self.airtime_s = mode.airtime_s or self.habits.airtime_s
        self.priority = 1.0
        #: Senders found, and those of them that were heard again, proved periodic or proved random.
        self.found = 0
        self.returned = 0
        self.periodic = 0
        self.random = 0
        #: The chance that a sender heard once will be heard again. Phones and passing tags will not.
        self.loyalty = 1.0
        self._settled = 0
        #: Senders expected before any listening, and still.
        self.expected = self.undiscovered = hunch * self.habits.senders
        self.discovery = Row(DISCOVERY, index, self)
        #: Sums over the RATE rows: of senders whose period is being sought, and of those that have none.
        self.seeking_worth = 0.0
        self.random_worth = 0.0
        self.random_per_s = 0.0
        #: Recent readings of random senders, and how many their long-run rates promised.
        self._recent_readings = 0.0
        self._recent_promised = 0.0
        #: Their ratio, softened: high during a shift and low at night.
        self.activity = 1.0
        #: The share of the last `RECENT_S` spent on this mode.
        self.recent_share = 0.0
        #: Below one while a neighbouring gateway is on this mode.
        self.duty = 1.0
        #: All that neighbours have listened on it, and how many of the senders that returned they hear too.
        self.listened_nearby_s = 0.0
        self.shared = 0
        self._updated = now
        self._listened_s = 0.0

    @property
    def periodic_share(self) -> float:
        return (self.periodic + 3 * self.habits.periodic) / (self.periodic + self.random + 3)

    @property
    def overlap(self) -> float:
        """The chance that a sender in our range is in a neighbour's too. Never certain, so our search goes on."""
        return min((self.shared + 3 * self.habits.far_reaching) / (self.returned + 3.5), 0.95)

    def sender_found(self, airtime_s: float, priority: float) -> None:
        self.found += 1
        share = 1.0 / min(self.found, 10)
        self.airtime_s += share * (airtime_s - self.airtime_s)
        self.priority += share * (priority - self.priority)

    def stranger_settled(self, returned: bool) -> None:
        """A sender that was heard once has been heard again, or given up."""
        self.returned += returned
        self._settled += 1
        self.loyalty += (returned - self.loyalty) / min(self._settled + 4, 30)

    def random_reading(self, weight: float) -> None:
        kept = ACTIVITY_KEPT**weight
        self._recent_readings = kept * self._recent_readings + weight
        # A reading after a long silence says that the shift has begun.
        self._recent_promised = kept * min(self._recent_promised, 2.5 * (self._recent_readings + ACTIVITY_PRIOR))

    def update(self, now: float) -> None:
        """Takes in the listening done since the last call."""
        listened_s = self.log.total_s(now)
        exposure_s, elapsed_s = listened_s - self._listened_s, now - self._updated
        self._listened_s, self._updated = listened_s, now
        self.recent_share = (listened_s - self.log.total_at(now - RECENT_S)) / RECENT_S
        kept = exp(-elapsed_s / ACTIVITY_MEMORY_S)
        self._recent_readings *= kept
        self._recent_promised = self._recent_promised * kept + exposure_s * self.random_per_s
        ratio = (self._recent_readings + ACTIVITY_PRIOR) / (self._recent_promised + ACTIVITY_PRIOR)
        self.activity = min(ratio, 2.0) ** 0.8
