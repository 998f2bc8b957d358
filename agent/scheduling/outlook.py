"""Turns the tracker's rows into what the planner weighs: chances at given times, and a worth a second on each mode."""

from collections.abc import Collection, Sequence

from .planner import Chance
from .rows import Row
from .traffic import Traffic

#: Passing up a copy costs little while another is to come: the worth of each but the last, and of the last.
EARLY_COPY, LAST_COPY = 0.3, 0.9
#: A window at least this likely is waited out, rather than left when the plan said.
AWAITED = 0.3
#: A search stays put until another is this much better: one long stay meets every phase, and many short ones do not.
STICKINESS = 1.1
#: Short looks are taken where copies last this many times as long as a look and its switch.
LOOKS_IN_A_SPAN = 3.0
#: They come every such share of the span. One that can still be put off is worth less, as is the time between them.
LOOK_EVERY, LOOK_IN_TIME, BETWEEN_LOOKS = 0.65, 0.3, 0.15


def is_awaited(row: Row) -> bool:
    return row.chance > AWAITED and not row.copies_s


def chances_in(row: Row, now: float) -> list[Chance]:
    """One chance for each copy of the window's reading."""
    worth = row.worth * row.gain
    if row.copies_s:
        last_s = row.copies_s[-1]
        return [
            (row.mode, worth * share, row.centre + delay_s, row.spread_s, row.airtime_s)
            for delay_s in (0.0, *row.copies_s)
            for share in [LAST_COPY if delay_s == last_s else EARLY_COPY]
        ]
    if row.start < now and row.chance > AWAITED:
        # It has not come yet, so the rest of its window is all the likelier.
        worth /= 1.0 - 0.9 * row.chance * row.traffic.log.covered(row.centre, row.spread_s, row.airtime_s, now)
    return [(row.mode, worth, row.centre, row.spread_s, row.airtime_s)]


def rates_of(modes: Sequence[Traffic], favourites: Collection[int]) -> list[float]:
    """The worth of a second on each mode. `favourites` had the highest in the previous plan."""
    return [
        traffic.duty
        * (
            (traffic.discovery.worth * traffic.discovery.gain + traffic.seeking_worth)
            * (STICKINESS if traffic.index in favourites else 1.0)
            + traffic.random_worth * traffic.activity
        )
        for traffic in modes
    ]


def next_look(traffic: Traffic, rate: float, switch_s: float, now: float) -> tuple[Chance, float] | None:
    """Where readings are repeated for seconds, as by a tag passing a reader, a short look now and then gets them all.
    Returns the look, and the time by which the one after it must be planned."""
    copies, log = traffic.copies, traffic.log
    look_s = 1.2 * copies.gap_s + traffic.airtime_s
    if copies.span_s <= 1.0 or not copies.dependable or copies.span_s < LOOKS_IN_A_SPAN * (look_s + switch_s):
        return None
    every_s, spread_s = LOOK_EVERY * copies.span_s, 0.02 * look_s
    away_s = now - log.last_stay(look_s, now)
    wait_s = max(every_s - away_s, switch_s + 4 * spread_s)
    under_way = log.since < now and away_s > 0.5 * every_s
    centre = log.since + 4 * spread_s if under_way else now + wait_s
    worth = rate * min(away_s + wait_s, copies.span_s) * (LOOK_IN_TIME if away_s < copies.span_s else 1.0)
    return (traffic.index, worth, centre, spread_s, look_s), centre + look_s + 0.5 * every_s
