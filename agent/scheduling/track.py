"""What is known of one sender on one mode: rival rhythms, and a random rate for the chance that none of them holds.

`evidence` changes a track as readings and silences come in, and `worth` turns it into rows."""

from __future__ import annotations

from .bursts import Bursts
from .copies import Copies
from .rhythm import Rhythm
from .rig import Hint, Sighting
from .rows import Row
from .traffic import Traffic

#: A rhythm with this weight is taken to be the true one.
SETTLED_WEIGHT = 0.6
#: A sender whose chance of being periodic is below this is treated as random.
RANDOM_BELOW = 0.3
#: A sender is half given up after this many of its usual intervals were listened to in vain.
PATIENCE = 8.0


class Track:
    __slots__ = (
        "airtime_s",
        "burst",
        "bursts",
        "copies",
        "counted_heard",
        "counted_sent",
        "counter",
        "duty",
        "first_heard",
        "hint",
        "interval_s",
        "last_copy",
        "last_heard",
        "listened_s",
        "loose",
        "newcomer",
        "pending",
        "priority",
        "readings",
        "remembered",
        "review_at",
        "rhythms",
        "rows",
        "rssi_dbm",
        "sender",
        "shared",
        "siblings",
        "summed",
        "surprises",
        "timed",
        "traffic",
        "vain",
        "verdict",
    )

    def __init__(self, sender: str, traffic: Traffic, hint: Hint | None, siblings: list[Track]) -> None:
        self.sender = sender
        self.traffic = traffic
        self.hint = hint
        #: The sender's tracks on all modes, this one included.
        self.siblings = siblings
        #: Packets not yet studied.
        self.pending: list[Sighting] = []
        #: Likeliest first.
        self.rhythms: list[Rhythm] = []
        #: The chance that no rhythm holds. With the rhythms' weights it sums to one.
        self.loose = 1.0
        #: The latest rhythm that was established. If the sender comes back out of step, it keeps this period.
        self.remembered: Rhythm | None = None
        #: Windows listened to in vain since the latest reading.
        self.vain = 0.0
        self.copies = Copies()
        self.bursts = Bursts()
        #: The present rate as a multiple of the long-run one, by the time since the latest reading.
        self.burst = 1.0
        self.readings = 0
        self.first_heard = 0.0
        #: When the latest reading was first heard, and last heard.
        self.last_heard = 0.0
        self.last_copy = 0.0
        self.counter: int | None = None
        #: Readings sent and heard, over the gaps that the counter could measure.
        self.counted_sent = 0
        self.counted_heard = 0
        self.airtime_s = traffic.airtime_s
        self.rssi_dbm: float | None = None
        self.priority = 1.0
        #: Listening time per reading heard: the interval of a sender that speaks at random.
        self.interval_s = traffic.habits.interval_s
        #: The mode's listening total when the latest reading was heard.
        self.listened_s = 0.0
        #: Readings in a row that no rhythm foresaw.
        self.surprises = 0
        #: "periodic" or "random", once the mode has counted the sender as one.
        self.verdict = ""
        #: Whether the mode has been told the sender's period.
        self.timed = False
        #: The chance that the sender came after the start; None if the search was not waiting for a stranger.
        self.newcomer: float | None = None
        #: Below one while a neighbouring gateway listens for this sender.
        self.duty = 1.0
        #: Whether a neighbour hears it too.
        self.shared = False
        self.rows: list[Row] = []
        #: What the track's RATE row has added to the mode's sums.
        self.summed = (0.0, 0.0, 0.0)
        self.review_at = 0.0

    @property
    def best(self) -> Rhythm | None:
        return self.rhythms[0] if self.rhythms else None

    @property
    def settled(self) -> Rhythm | None:
        """The best rhythm, if it is likely to be the true one."""
        best = self.best
        return best if best and best.hits and best.weight > SETTLED_WEIGHT else None

    @property
    def latest(self) -> Track:
        """The sender's track on the mode that it was last heard on."""
        if len(self.siblings) == 1:
            return self
        return max(self.siblings, key=lambda track: (track.readings > 0, track.last_heard))

    @property
    def periodic_chance(self) -> float:
        """That a rhythm is there to be found, if none of the present ones holds. Each surprise lowers it."""
        share = 0.9 if self.verdict == "periodic" else self.traffic.periodic_share
        odds = share / (1.0 - share) * 0.4 ** min(self.surprises, 20)
        return odds / (1.0 + odds)

    @property
    def tempo(self) -> float:
        """How much one reading counts towards the mode's activity, so that a chatty sender does not speak for all."""
        return min(self.interval_s / 30.0, 1.0)

    def silent_s(self, now: float) -> float:
        """How long we have listened on the mode since the latest reading."""
        return max(self.traffic.log.total_s(now) - self.listened_s, 0.0)

    def presence(self, now: float) -> float:
        """Falls from one as the silence grows long for a sender of this rate, and slower if the rate is a guess."""
        patience_s = PATIENCE * max(self.interval_s, 5.0) * (1.0 + 2.0 / (self.readings + 1))
        return 1.0 / (1.0 + (self.silent_s(now) / patience_s) ** 2)

    def share(self, now: float) -> float:
        """The part of the sender's readings that comes on this mode."""
        if len(self.siblings) == 1:
            return 1.0
        return self.rate_per_s(now) / sum(track.rate_per_s(now) for track in self.siblings)

    def rate_per_s(self, now: float) -> float:
        best = self.best
        on_rhythm = (1.0 - self.loose) * best.delivery / best.period_s if best else 0.0
        return on_rhythm + (self.readings > 0) * self.loose * self.presence(now) / max(self.interval_s, 1.0) + 1e-9

    def delays_s(self) -> tuple[float, ...]:
        """When further copies of a reading come: by the sender's own habit once that is known, else by its mode's."""
        return (self.copies if self.copies.watched > 1.5 else self.traffic.copies).delays_s()
