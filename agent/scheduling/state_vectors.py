"""What the network is told about a row: its sender, its mode and the site, as numbers between -1 and 1."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import exp
from typing import TYPE_CHECKING

import numpy as np

from .rig import Hint, Rig
from .rows import DISCOVERY, RATE, WINDOW, Row
from .surroundings import SURROUNDINGS, UNKNOWN, surroundings

if TYPE_CHECKING:
    from ...models.heads import Floats
    from .rhythm import Rhythm
    from .track import Track
    from .traffic import Traffic

#: Raise this with any change to the features or their meaning: a model refuses state vectors of another layout.
LAYOUT = 3

# Each feature is a quantity of zero or more, listed with the value that maps to 0. Zero also stands for "unknown".
FLAG = 0.05
ROW = {
    "window": FLAG,
    "rate": FLAG,
    "discovery": FLAG,
    "worth": 3.0,
    "chance": 0.2,
    "spread_s": 0.2,
    "airtime_s": 0.03,
    "copies_s": 0.5,
    "age_s": 600.0,
    "settled": FLAG,
}
RHYTHM = {
    "period_s": 60.0,
    "odds": 1.0,
    "hits": 3.0,
    "misses": 1.0,
    "slot": 3.0,
    "loss_odds": 0.2,
    "stray_share": 0.05,
    "counted": FLAG,
}
SENDER = {
    "priority": 1.5,
    "later_readings": 5.0,
    "unheard_s": 60.0,
    "silence": 1.0,
    "interval_s": 40.0,
    "mean_gap_s": 80.0,
    "surprises": 2.0,
    "loose_odds": 0.3,
    "rivals": 2.0,
    "has_counter": FLAG,
    "sent_per_heard": 2.0,
    "other_modes": 1.0,
    "signal": 1.0,
    "left_to_neighbours": 0.3,
    "periodic_odds": 1.0,
    "burst": 1.0,
}
MODE = {
    "lora": FLAG,
    "zigbee": FLAG,
    "ble": FLAG,
    "rfid": FLAG,
    "listened_s": 150.0,
    "listened_lately": 0.2,
    "listened_of_late": 0.2,
    "listened_share": 0.2,
    "fruitless_s": 30.0,
    "quiet_s": 10.0,
    "activity": 1.0,
    "undiscovered": 1.0,
    "search_worth": 3.0,
    "found": 5.0,
    "periodic": 3.0,
    "random": 1.0,
    "usual_period_s": 60.0,
    "usual_spread_s": 0.1,
    "interference": 0.2,
    "mode_priority": 1.5,
    "named_unheard": 3.0,
    "named_unheard_here": 2.0,
    "unnamed_found": 2.0,
    "modes": 5.0,
    "found_per_mode": 5.0,
    "site_period_s": 60.0,
    "site_hopping": 0.1,
    "site_random": 2.0,
    "site_search_worth": 3.0,
}
FEATURES = {**ROW, **RHYTHM, **SENDER, **SURROUNDINGS, **MODE}
_MIDDLES = np.sqrt(np.array(list(FEATURES.values())))
_TWICE_MIDDLES = 2 * _MIDDLES
_NO_RHYTHM = (0.0,) * len(RHYTHM)
_NO_SENDER = (0.0,) * len(SENDER) + UNKNOWN

#: How long the two averages of a mode's share of listening remember.
LATELY_S, OF_LATE_S = 30.0, 200.0
#: Longer times count as this long. Training sites end and a gateway does not, so it must never feel the end coming.
LONGEST_S = 4 * 3600.0
#: By this age a gateway has found most of its senders.
SETTLED_S = 2 * 3600.0


def normalised(quantities: Sequence[float]) -> Floats:
    """Rows of `tanh(ln(quantity / middle) / 4)`: about five decades are told apart, and nothing is out of bounds."""
    roots = np.sqrt(np.fmax(np.array(quantities, float), 0.0)).reshape(-1, len(FEATURES))
    states: Floats = 1.0 - _TWICE_MIDDLES / (roots + _MIDDLES)
    return states


class _Average:
    """A mean that starts as the plain one and then follows the latest few dozen values."""

    def __init__(self) -> None:
        self.value = 0.0
        self._count = 0

    def add(self, value: float) -> None:
        self._count = min(self._count + 1, 30)
        self.value += (value - self.value) / self._count


class _ModeMemory:
    """What the rows of one mode have shown so far."""

    def __init__(self) -> None:
        self.period_s = _Average()
        self.spread_s = _Average()
        self.loss_odds = _Average()
        self.named_found = 0
        #: Priorities of the named senders that were never heard: all that may be on this mode, and a fair share.
        self.named_unheard = 0.0
        self.named_unheard_here = 0.0
        self.found = 0
        self.listened_at_find_s = 0.0
        self.listened_at_reading_s = 0.0
        self.listened_s = 0.0
        self.lately = 0.0
        self.of_late = 0.0
        self.updated = 0.0
        self.features: tuple[float, ...] = ()


class StateVectors:
    def __init__(self, rig: Rig, hints: Iterable[Hint]) -> None:
        self._unheard = {hint.sender: hint for hint in hints}
        self._surroundings = surroundings(self._unheard.values(), rig.position_m)
        self._modes = [_ModeMemory() for _ in rig.modes]
        self._by_name = {mode.name: memory for mode, memory in zip(rig.modes, self._modes, strict=True)}
        for hint in self._unheard.values():
            self._count_unheard(hint, hint.priority)
        self._period_s = _Average()
        self._hopping = _Average()
        self._started: float | None = None
        #: Features of the whole site, renewed with the discovery rows.
        self._site: tuple[float, ...] = (0.0,) * 6

    def encode(self, now: float, rows: Sequence[Row]) -> Floats:
        if self._started is None:
            self._started = now
        age_s = min(now - self._started, LONGEST_S)
        if surveyed := [row.traffic for row in rows if row.kind is DISCOVERY]:
            self._site = self._site_features(surveyed)
        quantities: list[float] = []
        for row in rows:
            kind, track, memory = row.kind, row.track, self._modes[row.mode]
            quantities += (
                kind is WINDOW,
                kind is RATE,
                kind is DISCOVERY,
                row.worth / ((track or row.traffic).priority or 1.0),
                row.chance,
                row.spread_s,
                row.airtime_s,
                row.copies_s[-1] if row.copies_s else row.traffic.copies.span_s,
                age_s,
                age_s > SETTLED_S,
            )
            if track:
                rhythm = row.rhythm or track.best
                self._remember(row, track, memory)
                quantities += _rhythm_features(rhythm) if rhythm else _NO_RHYTHM
                quantities += _sender_features(track, now)
                quantities += self._surroundings.get(track.sender, UNKNOWN)
            else:
                quantities += _NO_RHYTHM
                quantities += _NO_SENDER
            if not track or not memory.features or memory.found != row.traffic.found:
                memory.features = self._mode_features(row.traffic, memory, now)
            quantities += memory.features
        return normalised(quantities)

    def _remember(self, row: Row, track: Track, memory: _ModeMemory) -> None:
        if hint := self._unheard.pop(track.sender, None):
            self._count_unheard(hint, -hint.priority)
            memory.named_found += 1
        if track.listened_s > memory.listened_at_reading_s:
            memory.listened_at_reading_s = track.listened_s
        rhythm = row.rhythm
        if rhythm and rhythm.weight > 0.5 and rhythm.slot == 1:
            memory.loss_odds.add(1.0 / rhythm.delivery - 1.0)
            # Early windows only, so that each sender counts alike whatever its period.
            if rhythm.hits <= 3:
                memory.period_s.add(rhythm.period_s)
                memory.spread_s.add(row.spread_s)
                self._period_s.add(rhythm.period_s)
                self._hopping.add(len(track.siblings) > 1)

    def _count_unheard(self, hint: Hint, priority: float) -> None:
        for name in hint.modes:
            if memory := self._by_name.get(name):
                memory.named_unheard += priority
                memory.named_unheard_here += priority / len(hint.modes)

    def _mode_features(self, traffic: Traffic, memory: _ModeMemory, now: float) -> tuple[float, ...]:
        listened_s, elapsed_s = traffic.log.total_s(now), now - memory.updated
        if memory.features and elapsed_s > 0.0:
            share = (listened_s - memory.listened_s) / elapsed_s
            memory.lately = share + (memory.lately - share) * exp(-elapsed_s / LATELY_S)
            memory.of_late = share + (memory.of_late - share) * exp(-elapsed_s / OF_LATE_S)
        memory.listened_s, memory.updated = listened_s, now
        if memory.found != traffic.found:
            memory.found, memory.listened_at_find_s = traffic.found, listened_s
        kind = traffic.mode.kind
        return (
            kind == "lora",
            kind == "zigbee",
            kind == "ble",
            kind == "rfid",
            min(listened_s, LONGEST_S),
            memory.lately,
            memory.of_late,
            traffic.recent_share,
            min(listened_s - memory.listened_at_find_s, LONGEST_S),
            min(listened_s - memory.listened_at_reading_s, LONGEST_S),
            traffic.activity,
            traffic.undiscovered,
            traffic.discovery.worth,
            traffic.found,
            traffic.periodic,
            traffic.random,
            memory.period_s.value,
            memory.spread_s.value,
            memory.loss_odds.value,
            traffic.priority,
            memory.named_unheard,
            memory.named_unheard_here,
            traffic.found - memory.named_found,
            *self._site,
        )

    def _site_features(self, surveyed: list[Traffic]) -> tuple[float, ...]:
        return (
            len(surveyed),
            sum([traffic.found for traffic in surveyed]) / len(surveyed),
            self._period_s.value,
            self._hopping.value,
            sum([traffic.random for traffic in surveyed]),
            max([traffic.discovery.worth for traffic in surveyed]),
        )


def _rhythm_features(rhythm: Rhythm) -> tuple[float, ...]:
    return (
        rhythm.period_s,
        rhythm.weight / (1.001 - rhythm.weight),
        rhythm.hits,
        rhythm.misses,
        rhythm.slot - 1,
        1.0 / rhythm.delivery - 1.0,
        rhythm.stray_share,
        rhythm.counter_step > 0,
    )


def _sender_features(track: Track, now: float) -> tuple[float, ...]:
    periodic = track.periodic_chance
    return (
        track.priority,
        track.readings - 1,
        now - track.last_heard,
        track.silent_s(now) / track.interval_s,
        track.interval_s,
        (track.last_heard - track.first_heard) / (track.readings - 1 or 1),
        track.surprises,
        track.loose / (1.001 - track.loose),
        len(track.rhythms),
        track.counter is not None,
        track.counted_sent / (track.counted_heard or 1),
        len(track.siblings) - 1,
        0.0 if track.rssi_dbm is None else exp(min(track.rssi_dbm + 90.0, 90.0) / 8.0),
        1.0 - track.duty,
        periodic / (1.001 - periodic),
        track.burst,
    )
