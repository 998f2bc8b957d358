"""What a known sender is worth to listen for: a window for each rhythm, and a rate for the chance that none holds."""

from math import inf

from .rhythm import REACH
from .rows import RATE, WINDOW, Row, readings_won
from .track import RANDOM_BELOW, Track

#: A rhythm that is confirmed now is taken to serve for this long.
LOCK_LIFE_S = 10_000.0
#: The part of the later readings that one window can claim: others could settle the same doubt.
CLAIM = 0.8
#: A sender that is off its rhythms less often than this gets no RATE row.
LEAST_LOOSE = 0.02
#: Waiting for a sender whose period is unknown is worth its reading, of which the search claims a part as well...
SEEKING_READING = 0.5
#: ...and the later ones, which a second reading makes predictable. A long silence says that those are few.
SEEKING_LATER = 1.7
SEEKING_HALVES_S = 200.0
#: A lull lowers a slow sender's worth only this far, since its next reading also starts a burst.
LEAST_BURST = 0.9
#: Rates are renewed this far ahead of the time that they are for.
LEAD_S = 0.3


def windows(track: Track, priority: float, now: float) -> list[Row]:
    """A row for the next slot of each rhythm. Rows that still hold are kept, with the gain that they were given."""
    traffic, airtime_s = track.traffic, track.airtime_s
    old = {row.rhythm: row for row in track.rows}
    delays_s = track.delays_s()
    tail_s = airtime_s + (delays_s[-1] if delays_s else 0.0)
    rows = []
    for rhythm in track.rhythms:
        period_s, weight = rhythm.period_s, rhythm.weight
        centre = rhythm.anchor + rhythm.slot * period_s
        row = old.get(rhythm)
        if row is None or row.centre != centre or row.end < now:
            row = Row(WINDOW, traffic.index, traffic, track, rhythm, airtime_s=airtime_s, copies_s=delays_s)
            row.centre, row.spread_s = centre, rhythm.spread_s(rhythm.slot)
            row.start = centre - min(REACH * row.spread_s, 0.5 * period_s)
            row.end = max(centre + min(REACH * row.spread_s + tail_s, 0.5 * period_s), now) + 1e-6
        row.chance = weight * rhythm.delivery
        # A window that settles a doubt is worth more than its own reading.
        later = CLAIM * readings_won(traffic.recent_share, period_s / LOCK_LIFE_S)
        row.worth = priority * period_s * weight * (1.0 - rhythm.stray_share) * (1.0 + later * (1.0 - weight))
        rows.append(row)
    return rows


def rate(track: Track, priority: float, now: float) -> tuple[Row, float] | None:
    """The row for readings off every rhythm, and when it is due to be renewed."""
    traffic, best = track.traffic, track.best
    chance = track.loose + (best.weight * best.stray_share if best and best.strays > 1.5 else 0.0)
    if chance <= LEAST_LOOSE or not track.readings:
        return None
    periodic = track.periodic_chance
    silence_s = now + LEAD_S - track.last_copy
    track.burst, until_s = track.bursts.factor(traffic.bursts, silence_s) if periodic < RANDOM_BELOW else (1.0, inf)
    reading = max(track.burst, LEAST_BURST * track.tempo) * traffic.habits.random_worth
    reading *= 1.0 - (1.0 - SEEKING_READING) * periodic
    later = SEEKING_LATER * periodic / (1.0 + track.silent_s(now) / SEEKING_HALVES_S)
    worth = priority * chance * track.presence(now) * (reading + later)
    due = now + min(max(30.0, 0.3 * silence_s), until_s - silence_s + 2 * LEAD_S + 0.01)
    return Row(RATE, traffic.index, traffic, track, None, worth, chance, track.airtime_s), due
