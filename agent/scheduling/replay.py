"""Plays a trace to schedulers, which learn of a packet only if they heard it, and only once it has ended."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from .rig import Sighting
from .scheduler import Scheduler
from .trace import Coverage, Trace

#: So that rounding never decides an exact tie.
SLACK_S = 1e-6


@dataclass(frozen=True)
class Replay:
    #: The time of each change, and the modes that were on from then.
    schedule: list[tuple[float, tuple[str, ...]]]
    #: Indices into the trace's packets.
    heard: list[int]
    coverage: Coverage
    decisions: int


class Receiver:
    """One gateway's radios during a replay, from time zero. `audible` holds the indices of the packets in its range."""

    def __init__(self, trace: Trace, scheduler: Scheduler, audible: Collection[int] | None = None) -> None:
        self.trace = trace
        self.scheduler = scheduler
        self._switch_s = {mode.name: mode.switch_s for mode in scheduler.rig.modes}
        packets = trace.packets
        in_range = np.array(range(len(packets)) if audible is None else sorted(audible), np.int64)
        ends = np.fromiter((packet.start + packet.airtime_s for packet in packets), float, len(packets))[in_range]
        order = np.argsort(ends, kind="stable")[::-1]
        #: The packets still to come and when each ends, the next one last.
        self._coming, self._ends = array("q", in_range[order].tobytes()), array("d", ends[order].tobytes())
        self.end_s = self._ends[0] if self._ends else 0.0
        self._modes: tuple[str, ...] = ()
        self._ready: dict[str, float] = {}
        self._waking: list[str] = []
        self._counters: dict[str, int | None] = {}
        self._due = 0.0
        self._schedule: list[tuple[float, tuple[str, ...]]] = []
        #: One object for each set of modes, which halves a long schedule.
        self._seen: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._heard: list[int] = []
        self._decisions = 0

    def run_until(self, time: float) -> None:
        ends, packets, ready = self._ends, self.trace.packets, self._ready
        while True:
            if ends and ends[-1] - SLACK_S <= self._due and ends[-1] <= time:
                end, index = ends.pop(), self._coming.pop()
                if ready.get(packets[index].mode, inf) - SLACK_S <= packets[index].start:
                    self._hear(index, end)
            elif self._due <= time:
                self._decide(self._due)
            else:
                self._report_listening(time)
                return

    def result(self) -> Replay:
        return Replay(self._schedule, self._heard, self.trace.coverage(self._heard), self._decisions)

    def decide_by(self, time: float) -> None:
        self._due = min(self._due, time)

    def _hear(self, index: int, end: float) -> None:
        start, sender, mode, airtime_s, rssi_dbm, priority, counter = self.trace.packets[index]
        self._heard.append(index)
        if self._waking:
            self._report_listening(end)
        repeat = counter is not None and self._counters.get(sender) == counter
        self._counters[sender] = counter
        if self.scheduler.heard(Sighting(sender, mode, start, airtime_s, rssi_dbm, counter, priority, repeat)):
            self.decide_by(end)

    def _decide(self, now: float) -> None:
        if self._waking:
            self._report_listening(now)
        modes, self._due = self.scheduler.decide(now)
        self._decisions += 1
        if modes == self._modes:
            return
        for mode in self._modes:
            if mode not in modes:
                del self._ready[mode]
                self.scheduler.deaf(mode, now)
        for mode in modes:
            if mode not in self._ready:
                self._ready[mode] = now + self._switch_s[mode]
                self._waking.append(mode)
        self._modes = modes
        self._schedule.append((now, self._seen.setdefault(modes, modes)))

    def _report_listening(self, now: float) -> None:
        waking, self._waking = self._waking, []
        for mode in waking:
            if self._ready.get(mode, inf) <= now:
                self.scheduler.listening(mode, self._ready[mode])
            elif mode in self._ready:
                self._waking.append(mode)


def replay(trace: Trace, scheduler: Scheduler, *, until: float | None = None) -> Replay:
    """Runs a new scheduler to the end of the last packet, or to `until`."""
    receiver = Receiver(trace, scheduler)
    receiver.run_until(receiver.end_s if until is None else until)
    return receiver.result()


def replay_together(receivers: Mapping[str, Receiver], exchange_s: float | None) -> Coverage:
    """Runs gateways on one trace, swapping reports every `exchange_s` (None: never). Scores what any of them heard."""
    everyone: Sequence[Receiver] = list(receivers.values())
    end_s = max(receiver.end_s for receiver in everyone)
    now = 0.0
    while now < end_s:
        now = min(now + (exchange_s or inf), end_s)
        for receiver in everyone:
            receiver.run_until(now)
        if exchange_s:
            reports = {name: receiver.scheduler.report(now) for name, receiver in receivers.items()}
            for name, receiver in receivers.items():
                for neighbour, report in reports.items():
                    if neighbour != name:
                        receiver.scheduler.neighbour_said(neighbour, report, now)
                receiver.decide_by(now)
    return everyone[0].trace.coverage(index for receiver in everyone for index in receiver.result().heard)
