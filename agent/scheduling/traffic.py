"""What is known of one mode as a whole: senders not yet found, and how busy its random senders are now."""

from math import exp

from .copies import Copies
from .listening import ListeningLog
from .periods import Periods
from .rig import Mode
from .rows import DISCOVERY, Row
from .tuning import T

#: Senders not yet heard are counted in classes, by the time between their readings.
INTERVALS_S = (8.0, 25.0, 70.0, 250.0, 700.0, 2000.0)
CLASS_SHARES = (0.12, 0.28, 0.28, 0.14, 0.12, 0.06)
USUAL_AIRTIME_S = {"lora": 0.2}


class Traffic:
    def __init__(self, index: int, mode: Mode, now: float, expected: float) -> None:
        self.index = index
        self.mode = mode
        self.log = ListeningLog()
        self.periods = Periods()
        self.copies = Copies()
        self.airtime_s = USUAL_AIRTIME_S.get(mode.kind, 0.005)
        self.priority = 1.0
        #: Senders found, and those of them that proved periodic or random.
        self.found = 0
        self.periodic = 0
        self.random = 0
        self.last_found = now
        #: Senders expected before any listening.
        self.expected = expected
        #: By class: the share of the first senders that is still unheard, and the number of unheard newcomers.
        self.unheard = list(CLASS_SHARES)
        self.newcomers = [0.0] * len(CLASS_SHARES)
        self.found_first = 0.0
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
        first = self._first_senders() * sum(n / s for n, s in zip(self.unheard, INTERVALS_S, strict=True))
        new = sum(n / s for n, s in zip(self.newcomers, INTERVALS_S, strict=True))
        newcomer = new / (first + new + 1e-12)
        self.found_first += 1.0 - newcomer
        # Sensors are installed, and crews arrive, several at a time.
        self.expect(T.COMPANY * newcomer)

    def expect(self, senders: float) -> None:
        self.newcomers = [min(n + senders * share, 20.0) for n, share in zip(self.newcomers, CLASS_SHARES, strict=True)]

    def update(self, now: float) -> None:
        """Takes in the listening done since the last call, and prices a second of further search."""
        listened_s = self.log.total_s(now)
        exposure_s, elapsed_s = listened_s - self._listened_s, now - self._updated
        self._listened_s, self._updated = listened_s, now
        first = self._first_senders()
        born = T.BIRTH * elapsed_s * (2.0 + 0.2 * min(self.found, 50))
        periodic = self.periodic_share
        unheard, newcomers = self.unheard, self.newcomers
        worth = self.undiscovered = 0.0
        for index, interval_s in enumerate(INTERVALS_S):
            escaped = exp(-exposure_s / interval_s)
            unheard[index] *= escaped
            newcomers[index] = min(newcomers[index] * escaped + born * CLASS_SHARES[index], 20.0)
            senders = first * unheard[index] + newcomers[index]
            self.undiscovered += senders
            # Finding a periodic sender wins its later readings too.
            worth += senders * (1.0 + periodic * T.DISC_H / (interval_s + T.DISC_H / T.DISC_K))
        self.discovery.worth = worth * self.priority
        self.discovery.airtime_s = self.airtime_s

        kept = exp(-elapsed_s / T.ACT_T)
        self.recent_readings *= kept
        self.recent_promised = self.recent_promised * kept + exposure_s * self.random_per_s
        self.activity = min((self.recent_readings + 2.0) / (self.recent_promised + 2.0), 2.0)

    def _first_senders(self) -> float:
        """How many senders the mode had at the start: the more were found, the more are likely to be left."""
        return (T.A0 * self.expected + min(self.found_first, 200.0)) / (T.A0 + 1.0 - sum(self.unheard))
