"""What listening to each mode now is worth, for finding senders that have never been heard.

It keeps the expected number of unheard senders by mode and period, in three lots: those that were there at the start,
those that came later, and those that the configuration names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import exp, prod

import numpy as np

from .lookback import Lookback, Numbers
from .periods import CLOCK_ERROR, ROUND_S
from .rig import Hint
from .rows import readings_won
from .traffic import Traffic

#: Each of these stands for a band of periods, and for random senders of that rate. The values are their shares.
BANDS_S = {4.0: 1.0, 12.0: 2.0, 27.0: 3.0, 50.0: 3.0, 95.0: 3.0, 190.0: 2.5, 380.0: 2.0, 760.0: 1.5, 1700.0: 1.0}
BAND_WIDTH = 0.3
#: Room for the site's own periods, where they are not round.
LEARNED = 8
#: Counts stop here, so that a flood cannot outbid everything.
MOST_SENDERS = 50.0
DAY_S = 86_400.0

#: The usual number of senders on a mode counts as much as this many full searches of it.
PRIOR_SEARCHES = 2.0
#: Senders come in groups, so each one found counts as this much of a sign of other groups...
OTHER_GROUPS = 0.4
#: ...and as this many more with its own period, until the search of that period is well on.
SAME_GROUP, SAME_GROUP_SEARCHES = 2.2, 0.6
#: The chance that a configured mode has no sender, or that a named sender is not on the air.
ABSENT = 0.1
#: The odds that all of a site's senders are on one kind of radio, and the share of their search that the others keep.
ONE_KIND_ODDS, KEPT_SEARCH = 0.1, 0.02
#: Newcomers a second on a mode, as if seen for `ARRIVALS_PRIOR_S`, and the others that each one brings.
ARRIVALS_PER_S, ARRIVALS_PRIOR_S = 4e-5, 4000.0
COMPANY = 0.5
#: A named sender that is missing is taken to be switched on within about this time.
NAMED_DUE_S = 2400.0

#: A sender found now is taken to have been found this much sooner, at most.
HEAD_START_S = 1500.0
#: What the packet that reveals a sender is worth, in readings.
FIRST_READING = 0.7
#: The search bids at most this much for each sender that waits, and this multiple of what random senders bid.
BID_PER_SENDER, BID_OVER_RANDOM = 0.6, 1.5
#: A first look at a mode tells more than its senders alone are worth. The bonus is gone after about this long.
FIRST_LOOK_S = 3.0


class Search:
    def __init__(self, traffic: Sequence[Traffic], hints: Iterable[Hint], now: float) -> None:
        self._traffic = traffic
        self._started = self._updated = now
        rounds = {period: count for period, count in ROUND_S.items() if period >= 10}
        self._periods_s = np.array([*BANDS_S, *rounds, *[1.0] * LEARNED])
        self._widths = np.array([BAND_WIDTH] * len(BANDS_S) + [CLOCK_ERROR] * (len(rounds) + LEARNED))
        self._learned = 0
        self._lookback = Lookback(len(traffic), now)
        #: The same with the neighbours' listening added.
        self._together = Lookback(len(traffic), now)
        self._aim()
        halves = [np.array(list(part.values())) / sum(part.values()) / 2 for part in (BANDS_S, rounds)]
        tilts = np.array([[mode.habits.tilt] for mode in traffic])
        #: The prior, by mode and period, as are the arrays below.
        self._shares = np.concatenate([*halves, np.zeros(LEARNED)]) * np.minimum(self._periods_s, 600.0) ** tilts
        self._shares /= self._shares.sum(axis=1, keepdims=True)
        #: Senders that were there at the start: their number, the share that is still unheard, how fast listening now
        #: lowers that share, and how many were timed.
        self._first = np.array([[mode.expected] for mode in traffic]) * self._shares
        self._unheard = np.ones_like(self._shares)
        self._hazard = np.ones_like(self._shares)
        self._timed = np.zeros_like(self._shares)
        self._found_first = np.zeros(len(traffic))
        #: Unheard senders that came later, and how many such were found in the last day or so.
        self._newcomers = np.zeros_like(self._shares)
        self._arrivals = 0.0
        #: Named senders that are still to be found, and their sum.
        self._wanted = {hint.sender: hint for hint in hints}
        self._named = np.zeros_like(self._shares)
        named_modes = {name for hint in self._wanted.values() for name in hint.modes}
        self._named_kinds = {each.mode.kind for each in traffic if each.mode.name in named_modes}
        for hint in self._wanted.values():
            self._count_named(hint, 1.0)

    def strike_off(self, sender: str) -> bool:
        """Ends the search for a named sender, if there was one."""
        if hint := self._wanted.pop(sender, None):
            self._count_named(hint, -1.0)
        return hint is not None

    def sender_found(self, mode: int, sender: str) -> float | None:
        """Returns the chance that the sender came after the start; None if it was named, and so tells of no others."""
        if self.strike_off(sender):
            return None
        first = float((self._first[mode] * self._unheard[mode] / self._periods_s).sum())
        later = float((self._newcomers[mode] / self._periods_s).sum())
        newcomer = later / (first + later + 1e-12)
        loyalty = self._traffic[mode].loyalty
        self._found_first[mode] += loyalty * (1.0 - newcomer)
        self._arrivals = min(self._arrivals + loyalty * newcomer, MOST_SENDERS)
        self.expect(mode, COMPANY * loyalty * newcomer)
        return newcomer

    def expect(self, mode: int, senders: float) -> None:
        self._newcomers[mode] += senders * self._shares[mode]

    def period_found(self, mode: int, period_s: float, newcomer: float) -> None:
        """Sensors are installed several at a time, and set alike."""
        column = self._column(period_s)
        self._timed[mode, column] += 1.0 - newcomer
        self._newcomers[mode, column] += newcomer

    def update(self, now: float, ahead_s: float) -> None:
        """Takes in the listening since the last call, and prices each mode's discovery row for the time ahead."""
        listened_s = np.array([traffic.log.total_s(now) for traffic in self._traffic])
        turns = (listened_s - self._lookback.listened_s)[:, None] / self._periods_s
        self._lookback.record(now, listened_s)
        returned = np.array([min(traffic.returned, MOST_SENDERS) for traffic in self._traffic])
        self._newcomers = np.minimum(self._newcomers * np.exp(-turns) + self._arrived(now, returned), MOST_SENDERS)
        self._unheard *= np.exp(-turns * self._hazard)
        left = (self._unheard * self._shares).sum(axis=1)
        self._first = self._first_senders(left, returned)

        always, lately = self._lookback.escaped(ahead_s)
        self._hazard = np.minimum(always / (self._unheard + 1e-9), 4.0)
        if any(traffic.listened_nearby_s for traffic in self._traffic):
            always, lately = self._escaped_all(always, lately, now, ahead_s)
        # A named sender is known to exist, so each period that is ruled out makes the others likelier.
        named = self._named / (ABSENT + (1.0 - ABSENT) * left[:, None])
        self._price(self._in_use(left) * ((self._first + named) * always + self._newcomers * lately), now)

    def _in_use(self, left: Numbers) -> Numbers | float:
        """While only one kind of radio has senders, each silent kind makes it likelier that the rest are idle too."""
        heard = {traffic.mode.kind for traffic in self._traffic if traffic.found} | self._named_kinds
        if len(heard) != 1:
            return 1.0
        searched: dict[str, float] = defaultdict(float)
        for traffic, share in zip(self._traffic, left.tolist(), strict=True):
            if traffic.mode.kind not in heard:
                searched[traffic.mode.kind] += traffic.expected * (1.0 - share)
        silence = prod(ABSENT + (1.0 - ABSENT) * exp(-senders) for senders in searched.values())
        in_use = max(silence / (silence + ONE_KIND_ODDS), KEPT_SEARCH)
        return np.array([[1.0 if traffic.mode.kind in heard else in_use] for traffic in self._traffic])

    def _escaped_all(self, always: Numbers, lately: Numbers, now: float, ahead_s: float) -> tuple[Numbers, Numbers]:
        """A sender that a neighbour can hear is new to us only if it escaped the neighbour too."""
        nearby_s = np.array([traffic.listened_nearby_s for traffic in self._traffic])
        self._together.record(now, self._lookback.listened_s + nearby_s)
        overlap = np.array([[traffic.overlap] for traffic in self._traffic])
        always_all, lately_all = self._together.escaped(ahead_s)
        return always + overlap * (always_all - always), lately + overlap * (lately_all - lately)

    def _arrived(self, now: float, returned: Numbers) -> Numbers:
        """The newcomers since the last call. Busy modes get more, and a site that has had none for long gets fewer."""
        elapsed_s, self._updated = now - self._updated, now
        seen = ARRIVALS_PER_S * ARRIVALS_PRIOR_S + 0.1 * self._arrivals / len(returned)
        per_s = seen / (ARRIVALS_PRIOR_S + min(now - self._started, DAY_S))
        self._arrivals *= exp(-elapsed_s / DAY_S)
        arrived: Numbers = per_s * (2.0 + 0.2 * returned[:, None]) * self._shares + self._named / NAMED_DUE_S
        return elapsed_s * arrived

    def _first_senders(self, left: Numbers, returned: Numbers) -> Numbers:
        """How many senders there were at the start, given what was found and the share of the search that is left."""
        expected = np.array([traffic.expected for traffic in self._traffic])
        found = OTHER_GROUPS * np.minimum(self._found_first, MOST_SENDERS)
        level = (PRIOR_SEARCHES * expected + found) / (PRIOR_SEARCHES + 1.0 - left)
        # Modes are configured for a reason: while one has shown no sender, its senders are probably just slow.
        level = np.where(returned == 0, level / (1.0 - (1.0 - ABSENT) * np.exp(-level * left)), level)
        alike = SAME_GROUP * np.minimum(self._timed, MOST_SENDERS) / (SAME_GROUP_SEARCHES + 1.0 - self._unheard)
        first: Numbers = level[:, None] * self._shares + alike
        return first

    def _price(self, senders: Numbers, now: float) -> None:
        """Finding a sender wins its later readings too, and the sooner they come the more is won."""
        shares = np.array([[traffic.recent_share] for traffic in self._traffic])
        worths = (senders * (FIRST_READING + readings_won(shares, self._periods_s / HEAD_START_S))).sum(axis=1)
        # An unheard sender's priority is guessed from the site's highest, and from its mode's.
        usual = max(traffic.priority for traffic in self._traffic) ** 0.6
        waiting = 0.0
        for traffic, worth, count in zip(self._traffic, worths.tolist(), senders.sum(axis=1).tolist(), strict=True):
            priority = (traffic.priority * usual) ** 0.5 if traffic.found else usual
            worth *= 1.0 + FIRST_LOOK_S / (traffic.log.total_s(now) + 2.0)
            traffic.discovery.worth = worth * priority
            traffic.discovery.airtime_s = traffic.airtime_s
            traffic.undiscovered = count
            waiting += count * priority
        # The modes take turns in the search, so a second taken from it delays each unheard sender by about a second.
        # That bounds what the search may bid against a known sender, however promising one mode is.
        highest = max(traffic.discovery.worth for traffic in self._traffic)
        random_worth = max(traffic.random_worth * traffic.activity for traffic in self._traffic)
        most = BID_PER_SENDER * waiting + BID_OVER_RANDOM * random_worth
        if self._wanted:  # strangers must not keep us from a sensor that is known to exist
            most += max(traffic.seeking_worth for traffic in self._traffic)
        if highest > most:
            for traffic in self._traffic:
                traffic.discovery.worth *= most / highest

    def _count_named(self, hint: Hint, sign: float) -> None:
        """Spreads a named sender over the modes that it may be on, and over periods. A hinted one may be wrong."""
        modes = [traffic.index for traffic in self._traffic if traffic.mode.name in hint.modes]
        chances = self._shares[modes]
        if hint.period_s:
            chances *= 0.1
            chances[:, self._column(hint.period_s)] += 0.9
        self._named[modes] = np.maximum(self._named[modes] + sign * chances * hint.priority**0.5 / (len(modes) or 1), 0)

    def _column(self, period_s: float) -> int:
        """The period's own column, made if there is room; otherwise its band."""
        errors = np.abs(np.log(self._periods_s / period_s))
        bands = len(BANDS_S)
        column = bands + int(errors[bands:].argmin())
        if errors[column] < 4 * CLOCK_ERROR:
            return column
        if period_s < 10.0 or self._learned == LEARNED:
            return int(errors[:bands].argmin())
        self._learned += 1
        column = len(errors) - self._learned
        self._periods_s[column] = period_s
        self._unheard[:, column] = np.exp(-self._lookback.listened_s / period_s)
        self._aim()
        return column

    def _aim(self) -> None:
        for lookback in (self._lookback, self._together):
            lookback.aim(self._periods_s, self._widths)
