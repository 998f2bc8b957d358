"""Ways to choose a lineup for each group of radios."""

from collections.abc import Sequence
from math import inf
from typing import Protocol

from .outlook import BETWEEN_LOOKS, chances_in, is_awaited, next_look, rates_of
from .planner import Chance, Outlook, best_plan
from .rows import Row
from .tracker import Tracker
from .turns import Lineup
from .worth import LEAD_S

#: Not in step with any usual period, and long enough for the slowest LoRa packet.
ROTATION_DWELL_S = 4.7
MOST_LINEUPS_PLANNED = 16
MOST_CHANCES = 64
#: The horizon is stretched or shrunk to hold about this many windows.
WINDOWS_IN_A_PLAN = 8
SHORTEST_HORIZON_S = 0.6
LONGEST_HORIZON_S = 20.0

Groups = Sequence[Sequence[Lineup]]


class Policy(Protocol):
    def choose(self, now: float, groups: Groups, ready: dict[int, float], afresh: bool) -> list[tuple[float, Lineup]]:
        """For each group, until when to be in which lineup. `ready` says when each mode that is on began to listen,
        or will; `afresh` that something has happened which an earlier plan did not know of."""


class Rotation:
    def __init__(self, origin: float) -> None:
        self._origin = origin

    def choose(self, now: float, groups: Groups, ready: dict[int, float], afresh: bool) -> list[tuple[float, Lineup]]:
        turn = int((now - self._origin) / ROTATION_DWELL_S + 1e-6)
        return [(self._origin + (turn + 1) * ROTATION_DWELL_S, lineups[turn % len(lineups)]) for lineups in groups]


class Planned:
    """Follows the best plan for the tracker's rows, and plans again before it runs out or when there is news."""

    def __init__(self, tracker: Tracker, switch_s: list[float]) -> None:
        self._tracker = tracker
        self._switch_s = switch_s
        self._horizon_s = 4.0
        self._plans: list[list[tuple[float, Lineup]]] = []
        self._good_until = -inf
        self._favourites: set[int] = set()

    def choose(self, now: float, groups: Groups, ready: dict[int, float], afresh: bool) -> list[tuple[float, Lineup]]:
        if afresh or now >= self._good_until - 1e-4:
            self._plan(now, groups, ready)
        steps = []
        for plan in self._plans:
            while plan[0][0] <= now + 1e-4 and len(plan) > 1:
                del plan[0]
            steps.append((min(plan[0][0], self._good_until), plan[0][1]))
        return steps

    def _plan(self, now: float, groups: Groups, ready: dict[int, float]) -> None:
        tracker, switch_s = self._tracker, self._switch_s
        horizon = now + self._horizon_s + 2 * max(switch_s)
        # The end of a plan is blind to what follows it, so it is never carried out.
        self._good_until = now + 0.7 * self._horizon_s
        rows = [row for row in tracker.windows(now, horizon) if row.start <= horizon]
        chances = self._chances(rows, now, horizon)
        self._good_until = min(self._good_until, max(tracker.steady_until, now + LEAD_S))
        rates = rates_of(tracker.traffic, self._favourites)
        for mode, traffic in enumerate(tracker.traffic):
            if look := next_look(traffic, rates[mode], switch_s[mode], now):
                chances.append(look[0])
                rates[mode] *= BETWEEN_LOOKS
                self._good_until = min(self._good_until, look[1])
        self._favourites = {mode for lineups in groups for mode in _richest(lineups, rates)}
        self._good_until = max(self._good_until, now + 0.01)
        airtimes_s = [traffic.airtime_s for traffic in tracker.traffic]
        earliest = [ready.get(mode, now + seconds) for mode, seconds in enumerate(switch_s)]
        outlook = Outlook(chances, rates, airtimes_s, switch_s, earliest)
        self._plans = [best_plan(outlook, _shortlist(lineups, outlook, ready), now, horizon) for lineups in groups]
        awaited = [row for row in rows if is_awaited(row)]
        for plan in self._plans:
            self._think_before_giving_up(plan, awaited, now)

    def _chances(self, rows: list[Row], now: float, horizon: float) -> list[Chance]:
        """Also fits the next horizon to the traffic, which bounds the work of a plan."""
        chances: list[Chance] = []
        due = 0
        for row in rows:
            chances += chances_in(row, now)
            due += now < row.centre < horizon
            if row.rhythm:
                # The plan knows nothing of the window after this one.
                following = row.start + row.rhythm.period_s - self._switch_s[row.mode]
                if following < self._good_until:
                    self._good_until = min(self._good_until, max(following, row.end + 1e-3))
        if due > WINDOWS_IN_A_PLAN:
            self._horizon_s = max(0.85 * self._horizon_s, SHORTEST_HORIZON_S)
        elif due < 0.6 * WINDOWS_IN_A_PLAN:
            self._horizon_s = min(1.1 * self._horizon_s, LONGEST_HORIZON_S)
        if len(chances) > MOST_CHANCES:
            chances.sort(key=lambda chance: -chance[1] / (chance[3] + abs(chance[2] - now)))
            del chances[MOST_CHANCES:]
        return chances

    def _think_before_giving_up(self, plan: list[tuple[float, Lineup]], awaited: list[Row], now: float) -> None:
        """Plans again before leaving a window that has stayed empty so far."""
        enter = now
        for leave, lineup in plan:
            if enter > self._good_until:
                return
            for row in awaited:
                if (
                    row.mode in lineup
                    and enter < row.centre + 2 * row.spread_s
                    and row.centre - row.spread_s < leave < row.end
                ):
                    self._good_until = min(self._good_until, max(leave, now + 0.3 * row.spread_s))
            enter = leave


def _shortlist(lineups: Sequence[Lineup], outlook: Outlook, on: dict[int, float]) -> Sequence[Lineup]:
    """Of many lineups: the present one, the best few, and the best for each mode."""
    if len(lineups[0]) == 1 == len(lineups[-1]):
        idle = _richest(lineups, outlook.rates)
        busy = {chance[0] for chance in outlook.chances}.union(on)
        lineups = [lineup for lineup in lineups if lineup is idle or not busy.isdisjoint(lineup)]
    if len(lineups) <= MOST_LINEUPS_PLANNED:
        return lineups
    worths = list(outlook.rates)
    for chance in outlook.chances:
        worths[chance[0]] += chance[1]
    ranked = sorted(lineups, key=lambda lineup: -sum([worths[mode] for mode in lineup]))
    best_with = {mode: lineup for lineup in reversed(ranked) for mode in lineup}
    present = [lineup for lineup in ranked if all(mode in on for mode in lineup)]
    return list(dict.fromkeys([*present, *ranked[: MOST_LINEUPS_PLANNED // 2], *best_with.values()]))


def _richest(lineups: Sequence[Lineup], rates: list[float]) -> Lineup:
    return max(lineups, key=lambda lineup: sum([rates[mode] for mode in lineup]))
