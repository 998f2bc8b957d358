"""Ways to choose a lineup for each group of radios."""

from collections.abc import Sequence
from math import inf
from typing import Protocol

from .planner import Chance, Outlook, best_plan
from .rows import Row
from .tracker import Tracker
from .traffic import Traffic
from .tuning import T
from .turns import Lineup

#: Not in step with any usual period, and long enough for the slowest LoRa packet.
ROTATION_DWELL_S = 4.7
MOST_LINEUPS_PLANNED = 16
MOST_CHANCES = 64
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
        self._awaited: list[Row] = []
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
        self._good_until = now + 0.7 * self._horizon_s
        chances = self._chances(tracker.windows(now, horizon), now, horizon)
        self._good_until = min(self._good_until, max(tracker.steady_until, now + 0.3))
        rates = self._rates()
        for traffic in tracker.traffic:
            if traffic.copies.span_s > 1.0:
                self._poll(traffic, rates, chances, now)
        self._favourites = {mode for lineups in groups for mode in _richest(lineups, rates)}
        self._good_until = max(self._good_until, now + 0.01)
        airtimes_s = [traffic.airtime_s for traffic in tracker.traffic]
        earliest = [ready.get(mode, now + seconds) for mode, seconds in enumerate(switch_s)]
        outlook = Outlook(chances, rates, airtimes_s, switch_s, earliest)
        self._plans = [best_plan(outlook, _shortlist(lineups, outlook, ready), now, horizon) for lineups in groups]
        for plan in self._plans:
            self._think_before_giving_up(plan, now)

    def _think_before_giving_up(self, plan: list[tuple[float, Lineup]], now: float) -> None:
        """Plans again before leaving a window that has stayed empty so far."""
        enter = now
        for leave, lineup in plan:
            if enter > self._good_until:
                return
            for row in self._awaited:
                if (
                    row.mode in lineup
                    and enter < row.centre + 2 * row.spread_s
                    and row.centre - row.spread_s < leave < row.end
                ):
                    self._good_until = min(self._good_until, max(leave, now + 0.3 * row.spread_s))
            enter = leave

    def _chances(self, rows: list[Row], now: float, horizon: float) -> list[Chance]:
        chances: list[Chance] = []
        self._awaited = []
        due = 0
        for row in rows:
            if row.start > horizon:
                continue
            worth, centre = row.worth * row.gain, row.centre
            due += now < centre < horizon
            if row.rhythm:
                # The plan knows nothing of the window after this one.
                following = row.start + row.rhythm.period_s - self._switch_s[row.mode]
                if following < self._good_until:
                    self._good_until = min(self._good_until, max(following, row.end + 1e-3))
            if row.copies_s:
                # Passing up a copy costs little while another is to come.
                chances.append((row.mode, T.EARLY * worth, centre, row.spread_s, row.airtime_s))
                for delay_s in row.copies_s:
                    share = T.LAST if delay_s == row.copies_s[-1] else T.EARLY
                    chances.append((row.mode, share * worth, centre + delay_s, row.spread_s, row.airtime_s))
            else:
                if row.chance > 0.3 and T.HAZ:
                    self._awaited.append(row)
                    if row.start < now:
                        # It has not come yet, so the rest of its window is all the likelier.
                        covered = row.traffic.log.covered(centre, row.spread_s, row.airtime_s, now)
                        worth /= 1.0 - T.HAZ * row.chance * covered
                chances.append((row.mode, worth, centre, row.spread_s, row.airtime_s))
        if due > T.NROWS:
            self._horizon_s = max(0.85 * self._horizon_s, SHORTEST_HORIZON_S)
        elif due < 0.6 * T.NROWS:
            self._horizon_s = min(1.1 * self._horizon_s, LONGEST_HORIZON_S)
        if len(chances) > MOST_CHANCES:
            chances.sort(key=lambda chance: -chance[1] / (chance[3] + abs(chance[2] - now)))
            del chances[MOST_CHANCES:]
        return chances

    def _rates(self) -> list[float]:
        """The worth of a second on each mode. A search stays put until another is clearly better, since one long stay
        meets every phase of a period and many short ones do not."""
        rates = []
        for mode, traffic in enumerate(self._tracker.traffic):
            search = traffic.discovery.worth * traffic.discovery.gain + traffic.seeking_worth
            rates.append(
                search * (T.STICK if mode in self._favourites else 1.0) + traffic.random_worth * traffic.activity
            )
        return rates

    def _poll(self, traffic: Traffic, rates: list[float], chances: list[Chance], now: float) -> None:
        """Where readings are repeated for seconds, as by a tag passing a reader, a short look now and then gets all."""
        copies, mode = traffic.copies, traffic.index
        look_s = 1.2 * copies.gap_s + traffic.airtime_s
        if not copies.dependable or copies.span_s < T.POLLMIN * (look_s + self._switch_s[mode]):
            return
        away_s = now - traffic.log.last_stay(look_s, now)
        spread_s = 0.02 * look_s
        wait_s = max(T.POLL * copies.span_s - away_s, self._switch_s[mode] + 4 * spread_s)
        since = traffic.log.since
        centre = now + wait_s
        if since < now and away_s > 0.0 and away_s > 0.5 * T.POLL * copies.span_s:
            centre = since + 4 * spread_s
        worth = rates[mode] * min(away_s + wait_s, copies.span_s) * (T.POLLW if away_s < copies.span_s else 1.0)
        chances.append((mode, worth, centre, spread_s, look_s))
        rates[mode] *= T.POLLREST
        self._good_until = min(self._good_until, centre + look_s + 0.5 * T.POLL * copies.span_s)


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
