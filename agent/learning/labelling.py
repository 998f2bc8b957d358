"""Labels the rows that the network scores with what the gateway then heard. It knows nothing that was not heard.

A window is labelled only if we listened to most of it, and a rate only with the seconds that we listened.
"""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..scheduling.listening import share_before
from ..scheduling.network_policy import Network, NetworkAppraiser
from ..scheduling.rig import Hint, Rig
from ..scheduling.rows import RATE, WINDOW, Row
from ..scheduling.track import Track
from .history import EPISODE_ROWS, ROW, Episode, quantised, thinning

MOST_TRACKS = 256
#: Rows gathered before they are thinned, which takes about a millisecond.
OPEN_ROWS = 2 * EPISODE_ROWS
#: A packet within this many spreads of a window's centre is inside it.
WINDOW_REACH = 3.5
LEAST_COVERED = 0.6
LEAST_LISTENED_S = 0.05
#: A reading that ends a silence of this length also earns those that follow within it, which we heard thanks to it.
RUN_S = 15.0
MOST_READING_S = 2000.0
#: Every fourth stretch of this length is held out. Single rows would not do: neighbours share their outcome.
STRETCH_S = 293.0


class _Open(NamedTuple):
    """A row whose outcome is not known yet."""

    row: Row
    state: NDArray[np.int8]
    prior: float
    opened: float
    #: The track's readings, and the mode's listening total, at that time.
    readings: int
    listened_s: float


class _Label(NamedTuple):
    entry: _Open
    exposure: float
    readings: int


@dataclass(slots=True)
class _Run:
    """A reading that ended a silence, until those that follow it have been counted."""

    label: _Label
    ends: float
    #: The track's readings, with that one.
    readings: int
    following: int = 0


@dataclass(slots=True)
class _Followed:
    #: Checksums of the sender's name and of the mode's.
    names: tuple[int, ...]
    last_heard: float
    open: list[_Open] = field(default_factory=list)
    run: _Run | None = None


class Labeller(NetworkAppraiser):
    """The gateway's appraiser, with a memory."""

    def __init__(self, network: Network, rig: Rig, hints: Iterable[Hint], now: float, seed: int = 0) -> None:
        super().__init__(network, rig, hints)
        self._rng = np.random.default_rng(seed)
        self._followed: OrderedDict[Track, _Followed] = OrderedDict()
        self._began = now
        self._rows = np.zeros(OPEN_ROWS, ROW)
        #: The readings that followed from each row, and its track. They are priced when the episode is read.
        self._following = np.zeros(OPEN_ROWS, np.float32)
        self._owners: list[Track] = []

    @property
    def tracks(self) -> list[Track]:
        return list(self._followed)

    def gains(self, now: float, rows: list[Row]) -> Sequence[float]:
        gains = super().gains(now, rows)
        previous = None
        for row, state in zip(rows, quantised(self.states), strict=True):
            if (track := row.track) and (followed := self._follow(track, now)):
                if track is not previous:
                    self._settle(track, followed, now)
                followed.open.append(_Open(row, state, row.worth, now, track.readings, row.traffic.log.total_s(now)))
            previous = track
        return gains

    def episode(self, now: float) -> Episode:
        """What has been labelled since the episode began."""
        self._thin()
        count = len(self._owners)
        rows, following = self._rows[:count].copy(), self._following[:count]
        prices = {track: (track.priority, _interval_s(track, now)) for track in set(self._owners)}
        priority, interval_s = np.array([prices[track] for track in self._owners]).reshape(-1, 2).T
        rows["worth"] = priority * (rows["readings"] * interval_s + np.maximum(following * interval_s - RUN_S, 0.0))
        return Episode(rows, now - self._began)

    def end_episode(self, now: float) -> Episode:
        episode = self.episode(now)
        self._began, self._owners = now, []
        return episode

    def _follow(self, track: Track, now: float) -> _Followed | None:
        """Of too many tracks, the ones already followed stay, so that a flood of new addresses costs nothing."""
        if followed := self._followed.get(track):
            self._followed.move_to_end(track)
            return followed
        if track.readings < 2:
            return None
        if len(self._followed) >= MOST_TRACKS:
            idlest = next(iter(self._followed))
            if now - idlest.last_heard < MOST_READING_S:
                return None
            del self._followed[idlest]
        names = tuple(crc32(name.encode(errors="replace")) for name in (track.sender, track.traffic.mode.name))
        followed = self._followed[track] = _Followed(names, track.last_heard)
        return followed

    def _settle(self, track: Track, followed: _Followed, now: float) -> None:
        """Label the track's rows that have ended."""
        if run := followed.run:
            if track.last_heard <= run.ends:
                run.following = track.readings - run.readings
            if now > run.ends:
                self._keep(track, followed.names, run.label, run.following)
                followed.run = None
        ended = [entry for entry in followed.open if not entry.row.live]
        if not ended:
            return
        followed.open = [entry for entry in followed.open if entry.row.live]
        holder = _holder(ended, track)
        for entry in ended:
            label = (_window if entry.row.kind is WINDOW else _rate)(entry, track, entry is holder, now)
            if label and label.readings and track.last_heard - followed.last_heard > RUN_S and not followed.run:
                followed.run = _Run(label, track.last_heard + RUN_S, track.readings)
            elif label:
                self._keep(track, followed.names, label, 0.0)
        followed.last_heard = track.last_heard

    def _keep(self, track: Track, names: tuple[int, ...], label: _Label, following: float) -> None:
        if len(self._owners) == OPEN_ROWS:
            self._thin()
        (row, state, prior, opened, *_), exposure, readings = label
        index, held_out = len(self._owners), opened // STRETCH_S % 4 == 0
        self._rows[index] = (state, row.kind, *names, prior, exposure, 0, readings, 1, held_out)
        self._following[index] = following
        self._owners.append(track)

    def _thin(self) -> None:
        kept = thinning(self._rows[: len(self._owners)], EPISODE_ROWS, self._rng)
        self._rows[: len(kept)], self._following[: len(kept)] = self._rows[kept], self._following[kept]
        self._owners = [self._owners[index] for index in kept.tolist()]


def _lateness(row: Row, time: float) -> float:
    """In spreads, from the nearest of the times at which the window expects a copy."""
    late_s = time - row.centre
    return min([late_s, *[late_s - delay_s for delay_s in row.copies_s]], key=abs) / row.spread_s


def _holder(ended: list[_Open], track: Track) -> _Open | None:
    """The row that gets the track's new reading, if there is one: the likeliest window around it, or else the rate."""
    holder, strongest = None, 0.0
    for entry in ended:
        row = entry.row
        if track.readings == entry.readings:
            continue
        if row.kind is RATE:
            holder = holder or entry
        elif abs(_lateness(row, track.last_heard)) < WINDOW_REACH and row.chance / row.spread_s > strongest:
            holder, strongest = entry, row.chance / row.spread_s
    return holder


def _window(entry: _Open, track: Track, holds: bool, now: float) -> _Label | None:
    row, log = entry.row, track.traffic.log
    until = track.last_heard + row.airtime_s if holds else now
    covered = max(
        [log.covered(row.centre + delay_s, row.spread_s, row.airtime_s, until) for delay_s in (0, *row.copies_s)]
    )
    if holds:
        # Having heard it we leave, but would otherwise have stayed.
        covered += 1.0 - share_before((track.last_heard - row.centre) / row.spread_s)
    elif track.readings > entry.readings and abs(_lateness(row, track.last_heard)) < WINDOW_REACH:
        return None  # it sounded, but a rival window has the reading
    return _Label(entry, min(covered, 1.0), holds) if covered >= LEAST_COVERED else None


def _rate(entry: _Open, track: Track, holds: bool, now: float) -> _Label | None:
    end = max(track.last_heard, entry.opened) if track.readings > entry.readings else now
    listened_s = max(track.traffic.log.total_at(end) - entry.listened_s, 0.0)
    if holds:
        return _Label(entry, max(listened_s, LEAST_LISTENED_S), track.readings - entry.readings)
    return _Label(entry, listened_s, 0) if listened_s >= LEAST_LISTENED_S else None


def _interval_s(track: Track, now: float) -> float:
    """The mean time between all of a sender's readings, which is what one of them is worth."""
    heard = [sibling for sibling in track.siblings if sibling.readings]
    span_s, readings = now - min(it.first_heard for it in heard), sum(it.readings for it in heard)
    if sum(it.counted_heard for it in heard) > readings / 2:
        return min(span_s / (sum(it.counted_sent for it in heard) + 1), MOST_READING_S)
    rhythm = track.settled
    return min(rhythm.period_s if rhythm else track.interval_s, span_s / readings)
