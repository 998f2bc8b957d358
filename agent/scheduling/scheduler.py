"""Decides which modes are on. It does no I/O and reads no clock: the daemon, replay and training all drive it."""

from collections.abc import Iterable, Iterator
from math import inf
from random import Random
from typing import Any, NamedTuple

from .guard import Guard
from .memory import restore, snapshot_in_steps
from .neighbours import Neighbours
from .periods import SHORTEST_S
from .policies import Planned, Policy, Rotation
from .rig import Hint, Rig, Sighting
from .rows import Appraiser
from .tracker import Tracker
from .turns import budget_problem, turns

POLICIES = ("pnn", "tracker", "rotation")
#: Packets call for a new plan no more often than this.
CALM_S = 0.02


class Decision(NamedTuple):
    modes: tuple[str, ...]
    #: When to decide again; infinite if no modes take turns.
    until: float


class Scheduler:
    def __init__(
        self,
        rig: Rig,
        policy: str = "pnn",
        *,
        hints: Iterable[Hint] = (),
        seed: int = 0,
        now: float = 0.0,
        appraiser: Appraiser | None = None,
        name: str = "",
    ) -> None:
        """`name` tells this gateway from its neighbours when they share out the modes; the seed stands in for it."""
        if policy not in POLICIES:
            raise ValueError(f"there is no policy {policy!r}; choose one of {', '.join(POLICIES)}")
        if problem := budget_problem(rig):
            raise ValueError(problem)
        self.rig = rig
        #: The policy that is running, and why, if it is not the one asked for.
        self.policy = policy
        self.fallback_reason: str | None = None
        self.tracker = Tracker(rig, hints, Random(seed), now)
        self._neighbours = Neighbours(self.tracker, name or str(seed))
        self._switch_s = [mode.switch_s for mode in rig.modes]
        self._chooser: Policy = Rotation(now) if policy == "rotation" else Planned(self.tracker, self._switch_s)
        self._failed: set[str] = set()
        self._ready: dict[int, float] = {}
        self._lineups: list[tuple[int, ...]] | None = None
        self._modes: tuple[str, ...] = ()
        self._planned_at = -inf
        self._regroup()
        if appraiser:
            self.set_appraiser(appraiser)
        elif policy == "pnn":
            self._load_shipped_model()

    @property
    def evictions(self) -> int:
        """Senders forgotten to make room for new ones."""
        return self.tracker.evictions

    def heard(self, sighting: Sighting) -> bool:
        """Call once the packet has ended. True means that the plan is out of date: decide now."""
        track = self.tracker.heard(sighting)
        if sighting.repeat or sighting.mode not in self._taking_turns or self.policy == "rotation":
            return False
        if track.readings > 8 and track.interval_s < SHORTEST_S and not track.rhythms:
            return False
        self._news = True
        return sighting.start + sighting.airtime_s - self._planned_at > CALM_S

    def listening(self, mode: str, now: float) -> None:
        traffic = self.tracker.by_name[mode]
        traffic.log.open(now)
        if traffic.index in self._ready:
            self._ready[traffic.index] = traffic.log.since

    def deaf(self, mode: str, now: float) -> None:
        self.tracker.by_name[mode].log.close(now)

    def set_available(self, radio: str, available: bool) -> None:
        """A failed radio gets no turns, and leaves its part of the budget to the others. Decide again afterwards."""
        if available == (radio in self._failed):
            self._failed ^= {radio}
            self._regroup()

    def set_switch_s(self, mode: str, seconds: float) -> None:
        self._switch_s[self.tracker.by_name[mode].index] = seconds

    def set_appraiser(self, appraiser: Appraiser | None) -> None:
        """Changes the model, or with None goes on without one. Rotation has no use for either."""
        if self.policy != "rotation":
            self.tracker.appraiser = appraiser
            self.policy = "pnn" if appraiser else "tracker"
            self.fallback_reason = None

    def decide(self, now: float) -> Decision:
        until = inf
        lineups = []
        if self._guards:
            if now >= self._neighbours.next_expiry:
                self._neighbours.share_out(now)
                self._news = True
            if self._news:
                self._planned_at = now
            steps = self._chooser.choose(now, self._turns.groups, self._ready, self._news)
            self._news = False
            for guard, (leave, wanted) in zip(self._guards, steps, strict=True):
                lineup, leave = guard.review(now, wanted, leave)
                self._news |= lineup != wanted
                lineups.append(lineup)
                until = min(until, leave)
        if lineups != self._lineups:
            self._lineups = lineups
            on = sorted(sum(lineups, self._turns.steady))
            self._ready = {mode: self._ready.get(mode, now + self._switch_s[mode]) for mode in on}
            self._modes = tuple([self.rig.modes[mode].name for mode in on])
        return Decision(self._modes, until)

    def snapshot(self, now: float) -> dict[str, Any]:
        *_, whole = self.snapshot_in_steps(now)
        return whole

    def snapshot_in_steps(self, now: float) -> Iterator[dict[str, Any]]:
        """For a caller that has other work to do between the steps. The last one is the whole snapshot."""
        return snapshot_in_steps(self.tracker, now)

    def restore(self, data: object, now: float, elapsed_s: float | None) -> None:
        """Takes back a snapshot made `elapsed_s` ago. If that is unknown, periods are kept and phases are found again.
        Raises ValueError, and changes nothing, if the snapshot is not valid."""
        restore(self.tracker, data, now, elapsed_s)
        self._news = True

    def report(self, now: float) -> dict[str, Any]:
        """What to tell the neighbours, every `neighbours.REPORT_EVERY_S`."""
        return self._neighbours.report(now)

    def neighbour_said(self, name: str, message: object, now: float) -> None:
        """Takes a neighbour's report as it arrives. Raises ValueError, and changes nothing, if it is not valid."""
        self._neighbours.said(name, message, now)
        self._news = True

    def _regroup(self) -> None:
        self._turns = turns(self.rig, self._failed)
        logs = [traffic.log for traffic in self.tracker.traffic]
        self._guards = [Guard(lineups, logs, self._switch_s, -inf) for lineups in self._turns.groups]
        self._taking_turns = {
            self.rig.modes[mode].name for lineups in self._turns.groups for lineup in lineups for mode in lineup
        }
        self._neighbours.modes = frozenset(mode.name for mode in self.rig.modes if mode.radio not in self._failed)
        self._lineups = None
        self._news = True

    def _load_shipped_model(self) -> None:
        try:
            from ...models.errors import ModelError
            from .network_policy import default_appraiser
        except ImportError as error:
            self.policy, self.fallback_reason = "tracker", str(error)
            return
        try:
            self.set_appraiser(default_appraiser(self.rig, tuple(self.tracker.hints.values())))
        except ModelError as error:
            self.policy, self.fallback_reason = "tracker", str(error)
