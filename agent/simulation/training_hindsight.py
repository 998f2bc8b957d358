"""What each row was really worth, judged afterwards from the whole trace, heard or not.

A reading is worth its share of its sender's coverage. One that the tracker did not foresee also holds a lesson if its
sender keeps time: hearing it wins later readings too.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.heads import Floats
from ..learning.experience import Experience
from ..scheduling.rows import DISCOVERY, RATE, WINDOW
from ..scheduling.trace import Trace

Indices = NDArray[np.intp]

#: One reading of a sender that was passing by would otherwise outweigh hours of all others.
MOST_READING_S = 2000.0
#: A lesson is worth this many of its sender's readings, and at most this much of its life.
LESSON_READINGS = 6.0
LESSON_S = 1000.0
#: A packet this many spreads from a window's centre is half inside it.
WINDOW_REACH = 3.5
LONGEST_ROW_S = 600.0
#: By kind of row; `Experience` says what they mean.
TRIFLES = np.array([10.0, 1.0, 2.0])
USUAL_EXPOSURES = np.array([1.0, 15.0, 30.0])


class Appraisal(NamedTuple):
    """A row as it was when the network scored it. `sender` is a number from `sender_numbers`, or -1."""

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


class Hindsight:
    """Judges the rows of one replay, in which the packets with the indices `heard` were heard."""

    def __init__(self, trace: Trace, heard: Sequence[int], appraisals: Sequence[tuple[float, ...]]) -> None:
        senders, packets = sender_numbers(trace), trace.packets
        self._modes = len(trace.modes)
        self._start = np.array([packet.start for packet in packets])
        self._priority = np.array([packet.priority for packet in packets])
        self._sender = np.array([senders[packet.sender] for packet in packets])
        self._mode = np.array([trace.modes.index(packet.mode) for packet in packets])
        self._end_s = self._start[-1]
        # A reading is known by the index of its first copy, and the arrays below are filled at those indices.
        self._reading = np.array(trace.readings)
        self._first = self._reading == np.arange(len(packets))
        self._heard_at = np.full(len(packets), np.inf)
        np.minimum.at(self._heard_at, self._reading[list(heard)], self._start[list(heard)])
        self._own, self._lesson = np.zeros((2, len(packets)))

        self._rows: Any = Appraisal(*np.array(appraisals).T)
        self._exposure, self._worth, self._readings = np.zeros((3, len(appraisals)))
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
        for packets in _grouped(self._sender).values():
            self._price(packets[self._first[packets]])
        undiscovered = np.zeros(len(self._start), bool)
        by_track = _grouped(rows.sender * self._modes + rows.mode)
        for track, packets in _grouped(self._sender * self._modes + self._mode).items():
            readings = packets[self._first[packets]]
            undiscovered[readings] = self._start[readings] <= self._heard_at[readings].min(initial=np.inf)
            if track in by_track:
                own = by_track[track]
                held = self._judge_windows(own[rows.kind[own] == WINDOW], packets)
                self._judge_rates(own[rows.kind[own] == RATE], readings, 1 - held[readings], self._heard_at[readings])
        for mode in range(self._modes):
            readings = np.flatnonzero(undiscovered & (self._mode == mode))
            own = np.flatnonzero((rows.kind == DISCOVERY) & (rows.mode == mode))
            self._judge_rates(own, readings, np.ones(len(readings)), np.empty(0))

    def _price(self, readings: Indices) -> None:
        times, priority = self._start[readings], self._priority[readings]
        interval_s = min(self._end_s / len(readings), MOST_READING_S)
        self._own[readings] = priority * interval_s
        # The trace ends but a gateway runs on: only a sender that fell silent has nothing left to give.
        alive = self._end_s - times[-1] < 4 * interval_s
        left_s = np.inf if alive else interval_s * np.arange(len(readings))[::-1] + 1e-9
        lesson_s = 1 / (1 / (LESSON_READINGS * interval_s) + 1 / LESSON_S + 1 / left_s)
        self._lesson[readings] = priority * regularity(times) * lesson_s

    def _judge_windows(self, own: Indices, packets: Indices) -> Floats:
        """Share one track's readings among the windows that held them. Returns how far each reading was held."""
        rows, times = self._rows, self._start[packets]
        centre, spread_s = rows.centre[own], rows.spread_s[own]
        nearest = packets[np.searchsorted((times[1:] + times[:-1]) / 2, centre)]
        reading = self._reading[nearest]
        inside = 1 / (1 + ((self._start[nearest] - centre) / (WINDOW_REACH * spread_s)) ** 4)
        inside *= self._heard_at[reading] >= rows.time[own]
        held, foreseen = np.zeros((2, len(self._start)))
        np.maximum.at(held, reading, inside)
        np.add.at(foreseen, reading, inside * rows.belief[own])
        self._lesson[reading] *= 1 - np.minimum(foreseen[reading], 1)
        claim = inside * (rows.chance[own] + 1e-3) / spread_s + 1e-30
        share = held[reading] * claim / np.bincount(reading, claim)[reading]
        self._exposure[own] = centre < self._end_s
        self._worth[own] = self._exposure[own] * share * (self._own[reading] + self._lesson[reading])
        self._readings[own] = inside > 0.5
        return np.asarray(held)

    def _judge_rates(self, own: Indices, readings: Indices, shares: Floats, renewals: Floats) -> None:
        """Each of the rows stands until the next one, or the next of the times in `renewals`."""
        start, times = self._rows.time[own], self._start[readings]
        renewals = np.sort(np.append(renewals, self._end_s + LONGEST_ROW_S))
        end = np.minimum(np.append(start, self._end_s)[1:], start + LONGEST_ROW_S)
        end = np.maximum(np.minimum(end, renewals[np.searchsorted(renewals, start)]), start)
        self._exposure[own] = end - start
        self._worth[own] = _sums(times, shares * (self._own + self._lesson)[readings], start, end)
        self._readings[own] = _sums(times, shares, start, end)

    def _rewards(self) -> Floats:
        """The worth heard on all modes while each row mattered, so that a gain pays for what it pushed aside.

        The baseline, which no action can change, is the site's usual share of what was on the air in the same span."""
        rows = self._rows
        window = rows.kind == WINDOW
        reach_s = WINDOW_REACH * rows.spread_s + 0.3
        start = np.where(window, rows.centre - reach_s, rows.time)
        end = np.where(window, rows.centre + reach_s, rows.time + self._exposure)
        worth, heard = self._own + self._lesson, np.isfinite(self._heard_at)
        surplus = _sums(self._start, worth * (heard - worth[heard].sum() / worth.sum()), start, end)
        usual = worth.sum() / self._end_s * (end - start + 1.0) + window * rows.worth
        return np.asarray(np.clip(surplus / usual, -4, 4))


def _sums(times: Floats, values: Floats, start: Floats, end: Floats) -> Floats:
    """For each span, the sum of the values whose times lie in it."""
    running = np.append(0.0, np.cumsum(values))
    return np.asarray(running[np.searchsorted(times, end, side="right")] - running[np.searchsorted(times, start)])


def _grouped(keys: NDArray[Any]) -> dict[int, Indices]:
    order = np.argsort(keys, kind="stable")
    values, firsts = np.unique(keys[order], return_index=True)
    return dict(zip(values.astype(int).tolist(), np.split(order, firsts[1:]), strict=True))
