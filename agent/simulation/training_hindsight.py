"""What each row was really worth, judged afterwards from the whole trace, heard or not.

A reading is worth its share of its sender's coverage, and a lesson besides. Had we heard a reading that we missed, all
that we learned from the next one heard would have come that much sooner: the lesson is the length of that wait, at the
share of the sender's readings that we go on to hear.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.heads import Floats
from ..learning.experience import Experience
from ..scheduling.rows import DISCOVERY, RATE, WINDOW
from ..scheduling.trace import Trace

Indices = NDArray[np.intp]
Schedule = Sequence[tuple[float, tuple[str, ...]]]

#: One reading of a sender that was passing by would otherwise outweigh hours of all others.
MOST_READING_S = 7200.0
#: A trace ends but a gateway runs on, so a sender that is still alive is given this much longer.
AFTERLIFE_S = 1800.0
#: The share of a punctual sender's readings that is heard once it has been found.
LOCKED_SHARE = 0.85
#: The share of a lesson that is left once its listening is paid for, if the sender speaks at random or keeps time.
NET_LESSON = (0.3, 0.75)
#: A packet this many spreads from a window's centre is half inside it.
WINDOW_REACH = 3.5
LONGEST_ROW_S = 600.0
#: By kind of row; `Experience` says what they mean.
TRIFLES = np.array([10.0, 1.0, 2.0])
USUAL_EXPOSURES = np.array([1.0, 15.0, 30.0])


class Appraisal(NamedTuple):
    """A row as it was when the network scored it. `sender` is from `sender_numbers`, or else -1."""

    time: float
    kind: int
    mode: int
    sender: int
    worth: float
    chance: float
    centre: float
    spread_s: float
    #: The tracker's belief in the window's rhythm.
    belief: float


def sender_numbers(trace: Trace) -> dict[str, int]:
    return {sender: number for number, sender in enumerate(dict.fromkeys(packet.sender for packet in trace.packets))}


def regularity(times: Floats) -> float:
    """From 0 to 1: how nearly the gaps between readings are whole numbers of one period."""
    gaps = np.diff(times) + 1e-3
    if len(gaps) < 2:
        return 0.5 * len(gaps)
    shorter, longer = np.minimum(gaps[1:], gaps[:-1]), np.maximum(gaps[1:], gaps[:-1])
    periods = np.rint(longer / shorter)
    error = np.abs(longer / periods - shorter) * np.sqrt(periods) / shorter
    return min(1.2 * float(np.mean((periods < 8) / (1 + (error / 0.05) ** 2))), 1.0)


class Listening:
    """How much each mode was on, by a replay's schedule."""

    def __init__(self, schedule: Schedule, modes: Sequence[str], end_s: float) -> None:
        self._times = np.array([*(time for time, _ in schedule), max(end_s, schedule[-1][0])])
        on = np.array([[mode in lineup for _, lineup in schedule] for mode in modes])
        self._totals = np.pad(np.cumsum(on * np.diff(self._times), axis=1), ((0, 0), (1, 0)))

    def share(self, mode: int, times: Floats, reach_s: float) -> Floats:
        edges = np.clip([times - reach_s, times + reach_s], 0, self._times[-1])
        before, after = np.interp(edges, self._times, self._totals[mode])
        return np.asarray((after - before) / (edges[1] - edges[0]))


class Hindsight:
    """Judges the rows of one replay. `heard` indexes the packets that the gateway heard, and `taken` those that a
    neighbour did, whose readings are worth nothing more."""

    def __init__(
        self,
        trace: Trace,
        appraisals: Sequence[Appraisal],
        schedule: Schedule,
        heard: Sequence[int],
        taken: Sequence[int] = (),
    ) -> None:
        senders, packets = sender_numbers(trace), trace.packets
        self._modes = len(trace.modes)
        self._start = np.array([packet.start for packet in packets])
        self._priority = np.array([packet.priority for packet in packets])
        self._sender = np.array([senders[packet.sender] for packet in packets])
        self._mode = np.array([trace.modes.index(packet.mode) for packet in packets])
        self._end_s = self._start[-1]
        self._listening = Listening(schedule, trace.modes, self._end_s)
        # A reading is known by the index of its first copy, and the arrays below are filled at those indices.
        self._reading = np.array(trace.readings)
        self._first = self._reading == np.arange(len(packets))
        self._heard_at = np.full(len(packets), np.inf)
        np.minimum.at(self._heard_at, self._reading[list(heard)], self._start[list(heard)])
        sent = np.bincount(self._sender, self._first)[self._sender]
        self._value = self._first * self._priority * np.minimum(self._end_s / sent, MOST_READING_S)
        self._value[self._reading[list(taken)]] = 0

        self._rows = SimpleNamespace(**dict(zip(Appraisal._fields, np.array(appraisals).T, strict=True)))
        self._exposure, self._worth, self._readings = np.zeros((3, len(appraisals)))
        self._exposure[self._rows.kind == WINDOW] = self._rows.centre[self._rows.kind == WINDOW] < self._end_s
        self._judge()

    def experience(self, states: Floats, actions: Floats) -> Experience:
        kind = self._rows.kind.astype(int)
        return Experience(
            states=states,
            prior=self._rows.worth,
            exposure=self._exposure,
            worth=self._worth,
            readings=self._readings,
            window=kind == WINDOW,
            trifle=TRIFLES[kind],
            usual_exposure=USUAL_EXPOSURES[kind],
            action=actions,
            reward=self._rewards(),
            weight=np.ones(len(kind)),
        )

    def _judge(self) -> None:
        rows = self._rows
        undiscovered = np.zeros(len(self._start), bool)
        by_track = _grouped(rows.sender * self._modes + rows.mode)
        for track, packets in _grouped(self._sender * self._modes + self._mode).items():
            readings = packets[self._first[packets]]
            undiscovered[readings] = self._start[readings] <= self._heard_at[readings].min(initial=np.inf)
            if len(readings):
                self._judge_track(by_track.get(track, readings[:0]), packets, readings)
        for mode in range(self._modes):
            readings = np.flatnonzero(undiscovered & (self._mode == mode))
            own = np.flatnonzero((rows.kind == DISCOVERY) & (rows.mode == mode))
            self._judge_rates(own, readings, np.ones(len(readings)), np.empty(0))

    def _lessons(self, readings: Indices, held: Floats, foreseen: Floats) -> Floats:
        """Of one track's readings, as multiples of their own worth."""
        times, heard, count = self._start[readings], np.isfinite(self._heard_at[readings]), len(readings)
        interval_s, punctual = self._end_s / count, regularity(times)
        order = np.arange(count)
        life = count + AFTERLIFE_S / interval_s * (self._end_s - times[-1] < 4 * interval_s)
        # The trace shows the wait as far as the next reading heard. After its end, or had a heard reading been missed,
        # each reading's chance comes from the time that its mode got around then, and from how well it was foreseen.
        shown = np.minimum.accumulate(np.where(heard, order, count)[::-1])[::-1]
        unknown = heard | (shown == count)
        by_luck = self._listening.share(self._mode[readings[0]], times, max(2 * interval_s, 60.0))
        catch = np.maximum(by_luck, 0.55 * held + 0.4 * np.minimum(foreseen, 1)).clip(1e-3, 0.99)
        catch[~heard] = catch[-1]
        never = unknown * (1 - catch) ** (life - shown)
        wait = shown - order + (unknown - never) / catch

        later, trust = heard[heard.argmax() + 1 :] if heard.any() else heard[:0], 3 + 0.3 * count
        usual = punctual * LOCKED_SHARE + (1 - punctual) * by_luck.mean()
        share = (later.sum() + trust * usual) / (len(later) + trust)
        return np.asarray(np.interp(punctual, (0, 1), NET_LESSON) * (share * (wait - never) - (1 - never)))

    def _judge_track(self, its_rows: Indices, packets: Indices, readings: Indices) -> None:
        """Share one track's readings among the windows that held them, and give what is left to its rates."""
        rows, times = self._rows, self._start[packets]
        own, rates = (its_rows[rows.kind[its_rows] == kind] for kind in (WINDOW, RATE))
        centre, spread_s = rows.centre[own], rows.spread_s[own]
        nearest = packets[np.searchsorted((times[1:] + times[:-1]) / 2, centre)]
        reading = self._reading[nearest]
        inside = 1 / (1 + ((self._start[nearest] - centre) / (WINDOW_REACH * spread_s)) ** 4)
        inside *= self._heard_at[reading] >= rows.time[own]
        held, foreseen = np.zeros((2, len(self._start)))
        np.maximum.at(held, reading, inside)
        np.add.at(foreseen, reading, inside * rows.belief[own])
        self._value[readings] *= 1 + self._lessons(readings, held[readings], foreseen[readings])
        claim = inside * (rows.chance[own] + 1e-3) / spread_s + 1e-30
        share = held[reading] * claim / np.bincount(reading, claim)[reading]
        self._worth[own] = self._exposure[own] * share * self._value[reading]
        self._readings[own] = inside > 0.5
        self._judge_rates(rates, readings, 1 - held[readings], self._heard_at[readings])

    def _judge_rates(self, own: Indices, readings: Indices, shares: Floats, renewals: Floats) -> None:
        """Each of the rows stands until the next one, or the next of the times in `renewals`."""
        start, times = self._rows.time[own], self._start[readings]
        renewals = np.sort(np.append(renewals, self._end_s + LONGEST_ROW_S))
        end = np.minimum(np.append(start, self._end_s)[1:], start + LONGEST_ROW_S)
        end = np.maximum(np.minimum(end, renewals[np.searchsorted(renewals, start)]), start)
        self._exposure[own] = end - start
        self._worth[own] = _sums(times, shares * self._value[readings], start, end)
        self._readings[own] = _sums(times, shares, start, end)

    def _rewards(self) -> Floats:
        """The worth heard on all modes while each row mattered, so that a gain pays for what it pushed aside.

        The baseline, which no action can change, is the site's usual share of what was on the air in the same span."""
        rows = self._rows
        window = rows.kind == WINDOW
        reach_s = WINDOW_REACH * rows.spread_s + 0.3
        start = np.where(window, rows.centre - reach_s, rows.time)
        end = np.where(window, rows.centre + reach_s, rows.time + self._exposure)
        worth, heard = self._value, np.isfinite(self._heard_at)
        surplus = _sums(self._start, worth * (heard - worth[heard].sum() / (worth.sum() + 1.0)), start, end)
        usual = worth.sum() / self._end_s * (end - start + 1.0) + window * rows.worth + 1.0
        return np.asarray(np.clip(surplus / usual, -4, 4))


def _sums(times: Floats, values: Floats, start: Floats, end: Floats) -> Floats:
    """For each span, the sum of the values whose times lie in it."""
    running = np.append(0.0, np.cumsum(values))
    return np.asarray(running[np.searchsorted(times, end, side="right")] - running[np.searchsorted(times, start)])


def _grouped(keys: NDArray[Any]) -> dict[int, Indices]:
    order = np.argsort(keys, kind="stable")
    values, firsts = np.unique(keys[order], return_index=True)
    return dict(zip(values.astype(int).tolist(), np.split(order, firsts[1:]), strict=True))
