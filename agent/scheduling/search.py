"""What listening to each mode now is worth, for finding senders that have never been heard.

A sender with period P that speaks now is still unheard only if we were elsewhere P ago, 2P ago and so on. So the search
keeps a record of past listening, and looks back along a set of likely periods."""

from collections.abc import Iterable, Sequence
from math import exp

import numpy as np

from .periods import CLOCK_ERROR, ROUND_S
from .rig import Hint
from .traffic import Traffic
from .tuning import T

CELL_S = 2.0
CELLS = 8192
LOOKS_BACK = 10
#: Each of these stands for a band of periods, and for random senders of that rate. The values are their shares.
BANDS_S = {4.0: 1.0, 12.0: 2.0, 27.0: 3.0, 50.0: 3.0, 95.0: 3.0, 190.0: 2.5, 380.0: 2.0, 760.0: 1.5, 1700.0: 1.0}
BAND_WIDTH = 0.3
#: Room for the site's own periods, where they are not round.
LEARNED = 8
MOST_SENDERS = 50.0


class Search:
    def __init__(self, traffic: Sequence[Traffic], hints: Iterable[Hint], now: float) -> None:
        self._traffic = traffic
        self._started = self._updated = now
        rounds = {period: count for period, count in ROUND_S.items() if period >= 10}
        self._periods_s = np.array([*BANDS_S, *rounds, *[1.0] * LEARNED])
        self._widths = np.array([BAND_WIDTH] * len(BANDS_S) + [CLOCK_ERROR] * (len(rounds) + LEARNED))
        shares = [np.array(list(part.values())) / sum(part.values()) / 2 for part in (BANDS_S, rounds)]
        tilts = np.array([[T.TILT if mode.mode.kind in ("ble", "zigbee") else T.TILTL] for mode in traffic])
        self._shares = np.concatenate([*shares, np.zeros(LEARNED)]) * np.minimum(self._periods_s, 600.0) ** tilts
        self._shares /= self._shares.sum(axis=1, keepdims=True)
        self._learned = 0
        self._arrivals = 0.0
        shape = (len(traffic), len(self._periods_s))
        # By mode and period: the share of the first senders that is still unheard, how many of them were found, and
        # the number of unheard senders that came later.
        self._unheard = np.ones(shape)
        self._found = np.zeros(shape)
        self._newcomers = np.zeros(shape)
        self._first = np.array([[mode.expected] for mode in traffic]) * self._shares
        self._found_first = np.zeros(len(traffic))
        self._hazard = np.ones(shape)
        self._listened_s = np.zeros(len(traffic))
        #: A ring of each mode's listening total, one cell every `CELL_S`.
        self._history = np.zeros((CELLS, len(traffic)))
        self._cell = 0
        self._lay_out()
        #: Senders that the configuration names and that are still to be found, and their sum by mode and period.
        self._wanted = {hint.sender: self._placed(hint) for hint in hints}
        self._named = np.zeros(shape)
        for modes, row in self._wanted.values():
            self._named[modes] += row

    def strike_off(self, sender: str) -> bool:
        """Ends the search for a named sender, if there was one."""
        if wanted := self._wanted.pop(sender, None):
            self._named[wanted[0]] -= wanted[1]
        return wanted is not None

    def sender_found(self, mode: int, sender: str) -> float | None:
        """Returns the chance that the sender came after the start; None if it was named, and so tells of no others."""
        if self.strike_off(sender):
            return None
        first = float((self._first[mode] * self._unheard[mode] / self._periods_s).sum())
        later = float((self._newcomers[mode] / self._periods_s).sum())
        newcomer = later / (first + later + 1e-12)
        self._found_first[mode] += 1.0 - newcomer
        self._arrivals = min(self._arrivals + newcomer, MOST_SENDERS)
        self.expect(mode, T.COMPANY * newcomer)
        return newcomer

    def expect(self, mode: int, senders: float) -> None:
        self._newcomers[mode] += senders * self._shares[mode]

    def period_found(self, mode: int, period_s: float, newcomer: float) -> None:
        """Sensors are installed several at a time, and set alike."""
        column = self._column(period_s)
        self._found[mode, column] += 1.0 - newcomer
        self._newcomers[mode, column] += T.COMPANY2 * newcomer

    def update(self, now: float, ahead_s: float) -> None:
        """Takes in the listening since the last call, and prices each mode's discovery row for the time ahead."""
        periods_s = self._periods_s
        listened_s = np.array([traffic.log.total_s(now) for traffic in self._traffic])
        turns = (listened_s - self._listened_s)[:, None] / periods_s
        self._record(now, listened_s)
        found = np.array([min(traffic.found, MOST_SENDERS) for traffic in self._traffic])
        # A site that has had no newcomers for long is less likely to have any now.
        age_s = min(now - self._started, 86_400.0)
        per_s = (T.BIRTH * T.BT0 + 0.1 * self._arrivals / len(found)) / (T.BT0 + age_s)
        self._arrivals *= exp((self._updated - now) / 86_400.0)
        born = per_s * (now - self._updated) * (2.0 + T.BFOUND * found[:, None]) * self._shares
        self._newcomers = np.minimum(self._newcomers * np.exp(-turns) + born, MOST_SENDERS)
        self._unheard *= np.exp(-turns * self._hazard)
        self._listened_s, self._updated = listened_s, now

        explored = 1.0 - self._unheard
        expected = np.array([traffic.expected for traffic in self._traffic])
        level = (T.A0 * expected + T.FOUNDW * np.minimum(self._found_first, MOST_SENDERS)) / (
            T.A0 + (explored * self._shares).sum(axis=1)
        )
        # Nobody configures a mode that has no senders: while none is found, they are probably just slow.
        left = (self._unheard * self._shares).sum(axis=1)
        level = np.where(found == 0, level / (1.0 - (1.0 - T.EMPTY) * np.exp(-level * left)), level)
        alike = T.GROUP * np.minimum(self._found, MOST_SENDERS) / (T.GB + explored)
        self._first = level[:, None] * self._shares + alike

        unheard_now, lately = self._unheard_now(now, ahead_s)
        self._hazard = np.minimum(unheard_now / (self._unheard + 1e-9), 4.0)
        senders = (self._first + self._named) * unheard_now + self._newcomers * lately
        # Finding a sender wins its later readings too, and the sooner they come the more is won.
        shares = np.array([traffic.recent_share for traffic in self._traffic])
        wins = 1.0 / (T.SW * shares[:, None] + 1.0 / T.DISC_K + periods_s / (T.DISC_H + T.HAGE * age_s))
        worths = (senders * (T.K0 + wins)).sum(axis=1)
        usual = max(traffic.priority for traffic in self._traffic) ** T.PRIO
        waiting = 0.0
        for traffic, worth, count in zip(self._traffic, worths.tolist(), senders.sum(axis=1).tolist(), strict=True):
            priority = (traffic.priority * usual) ** 0.5 if traffic.found else usual
            # A first look at a mode tells more than its senders alone are worth.
            worth *= 1.0 + T.FIRST / (traffic.log.total_s(now) + 2.0)
            traffic.discovery.worth = (
                worth * priority * traffic.duty * (T.RINFO if traffic.mode.kind == "rfid" else 1.0)
            )
            traffic.discovery.airtime_s = traffic.airtime_s
            traffic.undiscovered = count
            waiting += count * priority
        # The modes take turns in the search, so a second taken from it delays each unheard sender by about a second.
        # That bounds what the search may bid against a known sender, however promising one mode is.
        highest = max(traffic.discovery.worth for traffic in self._traffic)
        most = T.CAP * waiting + T.CAP2 * max(traffic.random_worth * traffic.activity for traffic in self._traffic)
        if highest > most:
            for traffic in self._traffic:
                traffic.discovery.worth *= most / highest

    def _unheard_now(self, now: float, ahead_s: float) -> tuple[np.ndarray, np.ndarray]:
        """By mode and period, for a sender that is about to speak: the chance that it has always escaped us, and how
        much likelier than usual it is to have escaped lately."""
        age = (now - self._started) / CELL_S
        cells = np.rint(self._lags + age + self._ahead * (ahead_s / CELL_S)).astype(np.intp)
        cells[1] = np.maximum(cells[1], cells[0] + 1)
        span_s = (cells[1] - cells[0]) * CELL_S
        totals = self._history[np.clip(cells, max(self._cell - CELLS + 1, 0), self._cell) % CELLS]
        escaped = 1.0 - T.QS * (totals[1] - totals[0]) / span_s[:, :, None]
        periods_s = self._periods_s[:, None]
        always = escaped.prod(axis=0) * np.exp(-T.QS * totals[0, -1] / periods_s)
        usually = 1.0 - T.QS * np.minimum((self._listened_s - totals[0, 1]) / (2 * periods_s), 1.0)
        lately = np.minimum(escaped[0] * escaped[1] / (usually * usually), 2.0)
        return always.T, lately.T

    def _record(self, now: float, listened_s: np.ndarray) -> None:
        last = int((now - self._started) / CELL_S)
        if last > self._cell:
            cells = np.arange(max(self._cell + 1, last - CELLS + 1), last + 1)
            part = (self._started + cells * CELL_S - self._updated) / (now - self._updated)
            self._history[cells % CELLS] = self._listened_s + part[:, None] * (listened_s - self._listened_s)
            self._cell = last

    def _placed(self, hint: Hint) -> tuple[list[int], np.ndarray]:
        """The modes that a named sender may be on, and its chance on each by period."""
        modes = [traffic.index for traffic in self._traffic if traffic.mode.name in hint.modes]
        row = self._shares[modes]
        if hint.period_s:
            row *= 0.1
            row[:, self._column(hint.period_s)] += 0.9
        return modes, row * hint.priority**0.5 / max(len(modes), 1)

    def _column(self, period_s: float) -> int:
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
        self._unheard[:, column] = np.exp(-self._listened_s / period_s)
        self._lay_out()
        return column

    def _lay_out(self) -> None:
        """Where in the history each look back begins and ends, in cells from now."""
        lags_s = np.outer(np.arange(1, LOOKS_BACK + 1), self._periods_s)
        blur_s = np.minimum(lags_s * self._widths, self._periods_s / 2)
        self._lags = np.stack([-lags_s - blur_s, -lags_s + blur_s]) / CELL_S
        self._ahead = np.stack([np.zeros_like(lags_s), np.minimum(lags_s / 30.0, 1.0)])
