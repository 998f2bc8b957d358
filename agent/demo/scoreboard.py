"""What the demo has seen so far: which modes were on, which readings arrived, and what rotation would have heard."""

import time
from bisect import bisect_left
from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

from ..scheduling.trace import Packet, Trace
from ..simulation.emulated_site import EmulatedSite
from ..simulation.gateway_process import GatewayProcess
from ..simulation.schedules import Judge

RECENT_S = 20
#: A packet is not counted as missed until its reading has had this long to arrive.
GRACE_S = 0.7
KEPT_READINGS = 100


class Score(NamedTuple):
    modegate: float
    rotation: float


class Scoreboard:
    def __init__(self, site: EmulatedSite, daemon: GatewayProcess) -> None:
        self.daemon = daemon
        self.site = site
        self.policy = ""
        self.readings: deque[dict[str, Any]] = deque(maxlen=KEPT_READINGS)
        self.delivered = 0
        trace = site.trace
        self._firsts = sorted(set(trace.readings))
        self._starts = [trace.packets[index].start for index in self._firsts]
        self._heard: set[int] = set()
        self._rotation = {trace.readings[index] for index in Judge(trace).heard_by_best_rotation()}

    @property
    def now_s(self) -> float:
        return time.monotonic() - self.site.origin

    def mode_on(self) -> str:
        schedule = self.daemon.schedule()
        return schedule[-1][1] if schedule else ""

    def stays(self, since_s: float) -> list[tuple[float, float, str]]:
        """From when until when the gateway was in which mode."""
        schedule = self.daemon.schedule()
        changes = [*schedule[max(bisect_left(schedule, (since_s, "")) - 1, 0) :], (self.now_s, "")]
        return [(max(begin, since_s), end, mode) for (begin, mode), (end, _) in pairwise(changes)]

    def receive(self, reading: dict[str, Any]) -> None:
        self.delivered += 1
        self.readings.append(reading)
        if (index := self.site.packet_of(reading)) is not None:
            self._heard.add(self.site.trace.readings[index])

    def outcomes(self, since_s: float) -> list[tuple[Packet, bool]]:
        """Each reading whose fate is known, and whether it arrived."""
        packets, settled_s = self.site.trace.packets, self.now_s - GRACE_S
        return [
            (packets[index], index in self._heard)
            for index in self._between(since_s, self.now_s)
            if index in self._heard or packets[index].start < settled_s
        ]

    def score(self, since_s: float = 0.0) -> Score:
        sent = self._between(since_s, self.now_s - GRACE_S)
        part = Trace(self.site.trace.packets[index] for index in sent)
        modegate, rotation = (
            part.coverage(row for row, index in enumerate(sent) if index in heard).overall
            for heard in (self._heard, self._rotation)
        )
        return Score(modegate, rotation)

    def recent_score(self) -> Score:
        return self.score(self.now_s - RECENT_S)

    def _between(self, begin_s: float, end_s: float) -> list[int]:
        return self._firsts[bisect_left(self._starts, begin_s) : bisect_left(self._starts, end_s)]
