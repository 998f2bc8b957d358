"""What is known of one mode as a whole: senders not yet found, and how busy its random senders are now."""

from collections import deque
from math import exp

from .bursts import Bursts
from .copies import Copies
from .listening import ListeningLog
from .periods import Periods
from .rig import Mode
from .rows import DISCOVERY, Row
from .tuning import T

USUAL_AIRTIME_S = {"lora": 0.2}


class Traffic:
    def __init__(self, index: int, mode: Mode, now: float, expected: float) -> None:
        self.index = index
        self.mode = mode
        self.log = ListeningLog()
        self.periods = Periods()
        # A tag answers again and again while it is near the reader.
        self.copies = Copies(0.25, 2.5, 1.5, 1.5) if mode.kind == "rfid" else Copies()
        self.bursts = Bursts()
        self.strangers = deque(maxlen=24)
        self.airtime_s = mode.airtime_s or USUAL_AIRTIME_S.get(mode.kind, 0.005)
        self.priority = 1.0
        #: Senders found, and those of them that proved periodic or random.
        self.found = 0
        self.periodic = 0
        self.random = 0
        self.last_found = now
        #: Senders expected before any listening.
        self.expected = expected * (
            T.NRFID
            if mode.kind == "rfid"
            else (T.NLORA if mode.kind == "lora" else 1.0) * min(1.0, 0.06 / self.airtime_s) ** T.AIRP
        )
        self.undiscovered = expected
        self.discovery = Row(DISCOVERY, index, self)
        #: Sums over the RATE rows: of senders whose period is being sought, and of those that have none.
        self.seeking_worth = 0.0
        self.random_worth = 0.0
        self.random_per_s = 0.0
        #: Recent readings of random senders, and how many their long-run rates promised.
        self.recent_readings = 0.0
        self.recent_promised = 0.0
        self.activity = 1.0
        #: The share of the last few minutes spent on this mode.
        self.recent_share = 0.0
        #: Below one while a neighbouring gateway searches this mode.
        self.duty = 1.0
        self._updated = now
        self._listened_s = 0.0

    @property
    def periodic_share(self) -> float:
        usual = 0.05 if self.mode.kind == "rfid" else 0.85
        return (self.periodic + 3 * usual) / (self.periodic + self.random + 3)

    def sender_found(self, now: float, airtime_s: float, priority: float) -> None:
        self.found += 1
        self.last_found = now
        share = 1.0 / min(self.found, 10)
        self.airtime_s += share * (airtime_s - self.airtime_s)
        self.priority += share * (priority - self.priority)

    def random_reading(self, weight: float) -> None:
        kept = T.ACT_K**weight
        self.recent_readings = kept * self.recent_readings + weight
        # A reading after a long silence says that the shift has begun.
        self.recent_promised = kept * min(self.recent_promised, 2.5 * (self.recent_readings + T.ACT_A))

    def update(self, now: float) -> None:
        """Takes in the listening done since the last call."""
        listened_s = self.log.total_s(now)
        exposure_s, elapsed_s = listened_s - self._listened_s, now - self._updated
        self._listened_s, self._updated = listened_s, now
        self.recent_share = (listened_s - self.log.total_at(now - T.SH_T)) / T.SH_T
        kept = exp(-elapsed_s / T.ACT_T)
        self.recent_readings *= kept
        self.recent_promised = self.recent_promised * kept + exposure_s * self.random_per_s
        self.activity = min((self.recent_readings + T.ACT_A) / (self.recent_promised + T.ACT_A), 2.0) ** T.ACTP
