"""The last word on every decision: a bad policy can cost coverage, but never break the budget or silence a mode."""

from collections.abc import Sequence

from .listening import ListeningLog
from .turns import Lineup

LEAST_SHARE = 0.002
#: Any hour holds five whole rounds, and no usual reporting period is in step with them.
ROUND_S = 593.0
QUOTA_S = LEAST_SHARE * 3600 / 5 * 1.02
#: Allowed on top of each switch time, for a radio or a timer that is late.
MARGIN_S = 0.25
SHORTEST_S = 0.001


class Guard:
    """Watches one group. Only its lineups pass, and those all keep the budget, `always_on` and the exclusive sets."""

    def __init__(
        self, lineups: Sequence[Lineup], logs: Sequence[ListeningLog], switch_s: Sequence[float], origin: float
    ) -> None:
        self._allowed = frozenset(lineups)
        self._lineup_with = {mode: lineup for lineup in lineups for mode in lineup}
        self._logs = logs
        self._switch_s = switch_s
        self._current = lineups[0]
        self._round_end = origin
        self._goal_s: dict[int, float] = {}
        self._free_until = origin

    def review(self, now: float, lineup: Lineup, until: float) -> tuple[Lineup, float]:
        """The policy's choice if it is safe, and otherwise one that is."""
        if lineup not in self._allowed or not until > now:
            lineup, until = self._current, now + 1.0
        if now >= self._free_until - SHORTEST_S and (owed := self._most_pressing(now)):
            mode, until = owed
            if mode not in lineup:
                lineup = self._current if mode in self._current else self._lineup_with[mode]
        else:
            until = min(until, self._free_until)
        self._current = lineup
        return lineup, max(until, now + SHORTEST_S)

    def _most_pressing(self, now: float) -> tuple[int, float] | None:
        """A mode that must listen now to get its quota in this round, and until when."""
        logs = self._logs
        if now >= self._round_end - SHORTEST_S:
            self._round_end = max(self._round_end, now) + ROUND_S
            self._goal_s = {mode: logs[mode].total_s(now) + QUOTA_S for mode in self._lineup_with}
        owed_s = {mode: goal - logs[mode].total_s(now) for mode, goal in self._goal_s.items()}
        owed_s = {mode: seconds for mode, seconds in owed_s.items() if seconds > SHORTEST_S}
        needed_s = sum(seconds + self._switch_s[mode] + MARGIN_S for mode, seconds in owed_s.items())
        if not owed_s or now < self._round_end - needed_s - len(owed_s) * MARGIN_S - 1.0:
            self._free_until = self._round_end - needed_s
            return None
        self._free_until = now
        mode = min(owed_s, key=lambda mode: mode not in self._current)
        wait_s = self._switch_s[mode] if logs[mode].since > now else 0.0
        return mode, min(now + wait_s + owed_s[mode], self._round_end)
