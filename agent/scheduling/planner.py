"""Finds the listening plan with the most expected worth over the next few seconds, by dynamic programming."""

from collections.abc import Sequence
from functools import lru_cache
from operator import sub
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .rhythm import REACH
from .turns import Lineup

#: Switch times are chosen among this many instants at most.
MOST_INSTANTS = 64
GRAIN_S = 0.004
#: Beyond the time that it takes, a switch costs this much, so that none is made for nothing.
SWITCH_COST = 0.01
#: Gives a window more weight on its flanks than `listening.share_before` does: leaving too early is the dearer error.
TAIL = 0.3
_WIDENING = 2.0 * (1 + TAIL) ** 2

#: Mode, worth, centre, spread and airtime of one chance to hear a reading.
Chance = tuple[int, float, float, float, float]


class Outlook(NamedTuple):
    chances: list[Chance]
    #: By mode: the worth of a second at any time, the airtime of those packets, and the time it takes to switch in.
    rates: list[float]
    airtimes_s: list[float]
    switch_s: list[float]
    #: By mode: when it began listening, or can at the earliest.
    ready: list[float]


def best_plan(outlook: Outlook, lineups: Sequence[Lineup], now: float, horizon: float) -> list[tuple[float, Lineup]]:
    """Each lineup in turn, with the time to leave it.

    A stay is worth the packets that end before it does, less those that start before the radio is ready. So two
    running totals for each lineup, by end and by start, price every possible stay."""
    instants = _instants(outlook, now, horizon)
    by_start, by_end, lost = _totals(outlook, lineups, instants, now)
    last = len(instants) - 1
    # Packets that are still in the air at the horizon count, since the next plan can stay for them.
    value = by_start[last]
    leave_at = [last] * len(lineups)
    next_step: dict[int, tuple[int, int]] = {}
    for instant in range(last - 1, 0, -1):
        entering = list(map(sub, value, by_start[instant]))
        best = max(entering)
        chosen = entering.index(best)
        next_step[instant] = (chosen, leave_at[chosen])
        best -= SWITCH_COST
        for state, ended in enumerate(by_end[instant]):
            if ended + best > value[state]:
                value[state] = ended + best
                leave_at[state] = instant
    entering = list(map(sub, value, lost))
    state = entering.index(max(entering))
    instant = leave_at[state]
    plan = [(now + instants[instant], lineups[state])]
    while instant != last:
        state, instant = next_step[instant]
        plan.append((now + instants[instant], lineups[state]))
    return plan


def _instants(outlook: Outlook, now: float, horizon: float) -> list[float]:
    """The times worth switching at, from now: on the flanks of each chance, out to where idling pays as well."""
    idle = max(outlook.rates) + 0.05
    switch_s = outlook.switch_s
    ticks = set()
    for mode, worth, centre, spread_s, airtime_s in outlook.chances:
        widest = min((worth / (spread_s * idle)) ** (1 / 3), REACH)
        before = (centre - now - switch_s[mode]) / GRAIN_S
        after = (centre - now + airtime_s) / GRAIN_S + 1
        for deviations in (widest, 2.5, 0.9) if widest > 4.0 else (widest, 0.9) if widest > 1.5 else (1.0,):
            flank = deviations * spread_s / GRAIN_S
            ticks.add(int(before - flank))
            ticks.add(int(after + flank))
    end = (horizon - now) / GRAIN_S
    inside = sorted([tick for tick in ticks if 0 < tick < end])
    if len(inside) > MOST_INSTANTS:
        half = MOST_INSTANTS // 2
        inside = inside[:half] + inside[half :: len(inside) // half]
    return [0.0, *[tick * GRAIN_S for tick in inside], horizon - now]


def _totals(
    outlook: Outlook, lineups: Sequence[Lineup], instants: list[float], now: float
) -> tuple[list[list[float]], list[list[float]], list[float]]:
    """For each instant and lineup, the worth that starts before a switch then is done, and the worth that has ended.
    Also, for each lineup, the worth that is lost if it is chosen now."""
    chances, rates, airtimes_s, switch_s, ready = outlook
    modes, states = len(rates), len(lineups)
    # Each mode's rate and each chance is one term by start and one by end, so that one product gives every total.
    # A term is its shift in time, its offset for the present, its worth and its spread.
    terms: list[float] = []
    for rate, airtime_s, seconds, at in zip(rates, airtimes_s, switch_s, ready, strict=True):
        terms += -seconds, max(at - now, -airtime_s), rate, 0.0, airtime_s, -airtime_s, rate, 0.0
    places = list(range(2 * modes))
    for mode, worth, centre, spread_s, airtime_s in chances:
        end, half, width = centre - now + airtime_s, 0.5 * worth, _WIDENING * spread_s * spread_s
        present = max(ready[mode], now - airtime_s) - centre
        terms += centre - now - switch_s[mode], present, half, width, end, -end, half, width
        places += 2 * mode, 2 * mode + 1
    table = np.array(terms).reshape(-1, 4)
    offsets = np.array(instants)[:, None] - table[:, 0]
    offsets[0] = table[:, 1]
    offsets[-1, : 2 * modes : 2] = instants[-1]
    if chances:
        shares = offsets[:, 2 * modes :]
        shares = shares / np.sqrt(shares * shares + table[2 * modes :, 3])
        offsets[:, 2 * modes :] = shares * (1.0 + TAIL - TAIL * shares * shares)
    totals = offsets.dot(_members(modes, tuple(lineups)).take(places, axis=0) * table[:, 2:3])
    by_start = totals[:, :states].tolist()
    fresh = {mode for mode in range(modes) if ready[mode] >= now + switch_s[mode]}
    lost = [
        worth if fresh.isdisjoint(lineup) else worth + SWITCH_COST
        for worth, lineup in zip(by_start[0], lineups, strict=True)
    ]
    return by_start, totals[:, states:].tolist(), lost


@lru_cache(maxsize=256)
def _members(modes: int, lineups: tuple[Lineup, ...]) -> NDArray[np.float64]:
    """Sends each mode's term by start, and its term by end, to those totals of the lineups that hold the mode."""
    members = np.zeros((modes, 2, 2, len(lineups)))
    for state, lineup in enumerate(lineups):
        members[list(lineup), :, :, state] = np.eye(2)
    return members.reshape(2 * modes, -1)
