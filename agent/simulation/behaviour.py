"""When, where and in which mode the senders of one group transmit."""

from typing import NamedTuple

import numpy as np

from .columns import Floats, Integers
from .site import Senders, Site, Span

RETURN_GAP_S = 45.0
SHARED_EVENT_SHARE = 0.8
LONGEST_STOP_S = 300.0


class Sent(NamedTuple):
    """One sender's packets, in order of time."""

    start: Floats
    #: Index into the group's `all_modes`.
    mode: Integers
    reading: Integers
    counter: Integers


class Group:
    def __init__(self, settings: Senders, site: Site, tunnel_m: float, rng: np.random.Generator) -> None:
        self.settings = settings
        self._site = site
        self._rng = rng
        self._stretch_m = settings.along_m or (0.0, tunnel_m)
        self._shared_phase = rng.random()
        self._shared_clock = self._clock()
        self._shared_events = self._event_starts() if settings.shared_events else None
        self._shared_journey = self._journey() if settings.crew and settings.speed_m_s else None

    def send(self) -> Sent:
        """Draw the packets of one more sender."""
        settings, rng = self.settings, self._rng
        restarts = self._at_random(settings.restarts_per_hour)
        times = np.sort(np.concatenate([self._reports(restarts), self._events()]))
        times = times[self._awake(times)]
        reading = np.arange(len(times))
        boots = np.concatenate([[-rng.integers(1 << settings.counter_bits)], np.searchsorted(times, restarts)])
        counter = (reading - boots[np.searchsorted(restarts, times, side="right")]) % (1 << settings.counter_bits)
        mode = self._modes(times)

        copies = settings.copies + rng.geometric(1 - settings.retry_chance, len(times)) - 1
        reading, nth = _spread(copies)
        start = times[reading] + nth * settings.copy_gap_s * rng.uniform(1.0, 1.1, len(reading))
        if settings.relay_delay_s:
            start += rng.exponential(settings.relay_delay_s, len(times))[reading]
        if settings.slot_s:
            start = (np.ceil(start / settings.slot_s) + rng.random()) * settings.slot_s
        kept = np.flatnonzero((rng.random(len(start)) >= settings.loss) & (start < self._site.duration_s))
        kept = kept[np.argsort(start[kept], kind="stable")]
        start, reading = start[kept], reading[kept]
        if settings.mode_order == "all":
            row, each_mode = _spread(np.full(len(start), len(settings.modes)))
            changed = mode[reading[row]] == len(settings.modes)
            mode = np.where(changed, len(settings.modes), each_mode)
            return Sent(start[row], mode, reading[row], counter[reading[row]])
        return Sent(start, mode[reading], reading, counter[reading])

    def place(self, times: Floats) -> Floats:
        """Draw where one more sender is at `times`, along its tunnel. One number if it stands still."""
        if not self.settings.speed_m_s:
            return self._rng.uniform(*self._stretch_m, 1)
        lag_s = self._rng.uniform(0, 8)
        return np.interp(times - lag_s, *(self._shared_journey or self._journey()))

    def _clock(self) -> float:
        return 1 + self._rng.uniform(-1, 1) * self.settings.clock_error

    def _reports(self, restarts: Floats) -> Floats:
        settings, rng = self.settings, self._rng
        if not settings.period_s:
            return np.empty(0)
        together = settings.in_phase_s is not None
        periods = np.array(settings.period_s) * (self._shared_clock if together else self._clock())
        count = int(self._site.duration_s / periods.min() * 1.05) + 4
        if len(periods) > 1:
            spell = np.cumsum(rng.random(count) < 1 / settings.period_hold)
            intervals = rng.choice(periods, spell[-1] + 1)[spell]
        else:
            intervals = np.full(count, periods[0])
        if settings.in_phase_s is None:
            first = -rng.random() * intervals[0]
        else:
            first = -self._shared_phase * periods[0] + rng.uniform(0, settings.in_phase_s)
        if settings.wander_s:
            intervals = np.maximum(intervals + rng.normal(0, settings.wander_s, count), intervals / 10)
        times: Floats = first + np.cumsum(intervals)
        if settings.drift_ppm:
            swing_s = rng.uniform(1, 24) * 3600 / (2 * np.pi)
            angle = rng.uniform(0, 2 * np.pi)
            times += settings.drift_ppm * 1e-6 * swing_s * (np.sin(times / swing_s + angle) - np.sin(angle))
        for restart in () if together else restarts:  # a network that keeps time puts a sender back in its place
            times[times >= restart] += rng.random() * periods[0]
        return times + rng.normal(0, settings.jitter_s, count)

    def _at_random(self, per_hour: float) -> Floats:
        duration_s = self._site.duration_s
        return np.sort(self._rng.uniform(0, duration_s, self._rng.poisson(per_hour * duration_s / 3600)))

    def _event_starts(self) -> Floats:
        first = self._at_random(self.settings.events_per_hour)
        events = self._rng.geometric(1 - self.settings.event_returns, len(first))
        return _chains(first, events, self._rng.lognormal(np.log(RETURN_GAP_S), 1.0, events.sum()))

    def _events(self) -> Floats:
        settings, rng = self.settings, self._rng
        if not settings.events_per_hour:
            return np.empty(0)
        if self._shared_events is None:
            starts = self._event_starts()
        else:
            starts = self._shared_events[rng.random(len(self._shared_events)) < SHARED_EVENT_SHARE]
            starts = starts + rng.exponential(2.0, len(starts))
        packets = rng.geometric(1 / settings.event_packets, len(starts))
        return _chains(starts, packets, rng.gamma(4.0, settings.event_gap_s / 4, packets.sum()))

    def _moment(self, span: Span | None, otherwise: float) -> float:
        return self._rng.uniform(*span) if span else otherwise

    def _awake(self, times: Floats) -> Integers:
        settings = self.settings
        awake = (times >= self._moment(settings.appear_s, 0.0)) & (times < self._moment(settings.die_s, np.inf))
        if settings.active_hours:
            begin, end = settings.active_hours
            awake &= (self._site.start_hour + times / 3600 - begin) % 24 < ((end - begin) % 24 or 24)
        return np.flatnonzero(awake)

    def _modes(self, times: Floats) -> Integers:
        settings, choices = self.settings, len(self.settings.modes)
        if settings.mode_order == "hop":
            mode = self._rng.integers(choices, size=len(times))
        else:
            mode = (np.arange(len(times)) + self._rng.integers(choices)) % choices
        return np.where(times >= self._moment(settings.change_mode_s, np.inf), choices, mode)

    def _journey(self) -> tuple[Floats, Floats]:
        """Times and places of trips between the two ends of the stretch, with a stop at each."""
        near, far = self._stretch_m
        trip_s = (far - near) / self.settings.speed_m_s
        trips = 2 * int(self._site.duration_s / (trip_s + LONGEST_STOP_S / 2)) + 8
        legs = np.column_stack(
            [self._rng.uniform(0, LONGEST_STOP_S, trips), trip_s * self._rng.uniform(0.85, 1.15, trips)]
        )
        times = np.cumsum(legs.ravel())
        return times - self._rng.uniform(times[0], times[4]), np.resize([near, far, far, near], 2 * trips)


def _spread(counts: Integers) -> tuple[Integers, Integers]:
    """For `counts[i]` children of each parent `i`: each child's parent, and its rank in the family."""
    parent = np.repeat(np.arange(len(counts)), counts.astype(np.intp))  # a 32-bit numpy refuses int64
    return parent, np.arange(len(parent)) - (np.cumsum(counts) - counts)[parent]


def _chains(first: Floats, lengths: Integers, gaps: Floats) -> Floats:
    """Runs of times that begin at `first` and go on by `gaps`."""
    chain, nth = _spread(lengths)
    elapsed = np.cumsum(gaps)
    times: Floats = first[chain] + elapsed - elapsed[np.arange(len(chain)) - nth]
    return times
