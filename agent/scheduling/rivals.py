"""A track's rival rhythms: where they come from, and how a reading moves weight among them by Bayes' rule."""

from dataclasses import replace

from .rhythm import LOCKED_HITS, Rhythm, counted
from .track import Track

MOST_RHYTHMS = 6
MOST_PROBES = 10
LEAST_WEIGHT = 0.004
#: A probe is dropped once its weight times its period is below this: a long period is worth trying at longer odds.
LEAST_PROBE_S = 0.2
#: No rhythm is ever certain, and no sender is certainly random.
DOUBT = 0.005
LEAST_PERIODIC = 0.02
#: The chance that a sender starts a new phase, as after a restart.
JUMP = 0.03
#: Errors past this many spreads are a shift of phase or a stray packet, not jitter.
OUTLIER = 5.0


def guess(track: Track, time: float) -> None:
    """For a first reading: a neighbour's rhythm, or else the likely periods and the sender's own on another mode."""
    if told := track.best:
        track.rhythms, track.loose = [told.shifted(0.9, time, 0.0)], 0.1
        return
    periods = track.traffic.periods
    for period_s, chance, width in periods.likeliest(track.hint.period_s if track.hint else None):
        jitter_s = periods.jitter_s(period_s)
        variance = (width * period_s / jitter_s) ** 2
        track.rhythms.append(Rhythm(chance * track.periodic_chance, time, period_s, jitter_s, 0.5, 0.0, variance))
    track.loose = 1.0 - sum(rhythm.weight for rhythm in track.rhythms)
    known = [other.best for other in track.siblings if other is not track and other.best and other.best.hits > 1]
    if known:
        moved = max(known, key=lambda rhythm: rhythm.anchor).shifted(1.0, time, 0.0)
        track.rhythms.append(replace(moved, tried=2.0, delivered=1.4, hits=2, counter=None))
    normalise(track)


def weigh(track: Track, time: float, counter: int | None, by_chance: float) -> tuple[float, float]:
    """Multiplies each weight by how likely it made this reading. Returns their sum, and the share that foresaw it.
    Probes have done their work: `propose` starts from the gap itself."""
    tested = [rhythm for rhythm in track.rhythms if rhythm.hits]
    track.loose = (1.0 - sum(rhythm.weight for rhythm in tested)) * by_chance
    track.rhythms = [after for rhythm in tested for after in _explain(track, rhythm, time, counter, by_chance)]
    total = track.loose + sum(rhythm.weight for rhythm in track.rhythms)
    return total, sum(rhythm.weight for rhythm in track.rhythms if rhythm.last_fit == time) / total


def propose(track: Track, time: float, counter: int | None, exposure_s: float, weight: float) -> None:
    """Shares `weight` between chance and the periods that divide the latest gap."""
    periods, gap_s = track.traffic.periods, time - track.last_heard
    hinted_s = track.hint.period_s if track.hint else None
    # The counter of a sender that uses several modes does not count this mode's periods.
    steps = counted(track.counter, counter) if len(track.siblings) == 1 else 0
    scored = periods.divisions(track.last_heard, time, steps, track.traffic.log, track.airtime_s, hinted_s)
    periodic = max(track.periodic_chance, LEAST_PERIODIC)
    total = periodic * sum(score for score, _ in scored) + (1.0 - periodic) * (1.0 if steps else gap_s / exposure_s)
    for score, parts in scored[:MOST_RHYTHMS]:
        share = 0.95 * weight * periodic * score / total
        rhythm = Rhythm.from_gap(share, time, gap_s, parts, periods.jitter_s(gap_s / parts))
        rhythm.counter, rhythm.counter_step = counter, int(steps == parts)
        track.rhythms.append(rhythm)
        track.loose = max(track.loose - share, 0.05 * track.loose)


def recall(track: Track, time: float, counter: int | None, total: float) -> None:
    """Tries the remembered period again from this reading, unless a strong rival has it already."""
    old = track.remembered
    strong = (rhythm for rhythm in track.rhythms if rhythm.weight > 0.2 * total)
    if old and all(abs(rhythm.period_s / old.period_s - 1.0) > 0.01 for rhythm in strong):
        again = old.shifted(total * track.periodic_chance, time, 0.0)
        track.rhythms.append(replace(again, counter=counter, tried=2.0, delivered=1.7))


def merge(track: Track) -> None:
    """Rhythms that predict alike become one."""
    if len(track.rhythms) < 2:
        return
    kept: list[Rhythm] = []
    for rhythm in sorted(track.rhythms, key=lambda rhythm: -rhythm.weight):
        for other in kept:
            near_s = 1.5 * other.spread_s(1)
            if abs(rhythm.period_s - other.period_s) < near_s and abs(rhythm.anchor - other.anchor) < near_s:
                other.weight += rhythm.weight
                break
        else:
            kept.append(rhythm)
    track.rhythms = kept


def normalise(track: Track) -> None:
    """Makes the weights sum to one, and drops the rhythms that are too unlikely or too vague to plan for."""
    rhythms = track.rhythms
    total = track.loose + sum([rhythm.weight for rhythm in rhythms])
    if len(rhythms) > 1:
        rhythms.sort(key=lambda rhythm: -rhythm.weight)
    kept: list[Rhythm] = []
    loose = 1.0
    for rhythm in rhythms[: MOST_RHYTHMS if track.readings > 1 else MOST_PROBES]:
        rhythm.weight = min(rhythm.weight / total, 1.0 - DOUBT)
        if not kept and rhythm.hits > LOCKED_HITS and rhythm.misses > 1.0:
            # A sender that went out of range may come back in step.
            rhythm.weight = max(rhythm.weight, 0.3 / rhythm.misses)
        least = LEAST_WEIGHT if rhythm.hits else LEAST_PROBE_S / max(rhythm.period_s, 50.0)
        if rhythm.weight > least and rhythm.spread_s(rhythm.slot) < 0.2 * rhythm.period_s:
            kept.append(rhythm)
            loose -= rhythm.weight
    track.rhythms, track.loose = kept, max(loose, DOUBT)


def _explain(track: Track, rhythm: Rhythm, heard: float, counter: int | None, by_chance: float) -> list[Rhythm]:
    """What becomes of a rhythm: it fits, or the reading is a stray and perhaps the start of a new phase."""
    slot = max(round((heard - rhythm.anchor) / rhythm.period_s), 1)
    spread_s = rhythm.spread_s(slot)
    expected = rhythm.anchor + slot * rhythm.period_s
    time = heard - _copy_delay_s(track, heard, heard - expected, spread_s)
    error_s = time - expected
    spreads = abs(error_s / spread_s)
    fit = rhythm.delivery * (2.0 + spreads * spreads) ** -1.5 / spread_s
    steps = counted(rhythm.counter, counter)
    miscounted = steps and rhythm.counter_step and steps != slot * rhythm.counter_step
    if miscounted:  # events may add to the count, but little takes from it
        fit *= 0.3 if steps > slot * rhythm.counter_step else 0.02
    stray = rhythm.stray_share * by_chance
    young_and_near = rhythm.hits < LOCKED_HITS and fit > stray and abs(error_s) < 0.1 * rhythm.period_s
    if spreads < OUTLIER or young_and_near:
        rhythm.weight *= fit + stray
        rhythm.hit(slot, error_s)
        if miscounted:
            rhythm.counter_step = 0
        rhythm.counter, rhythm.last_fit = counter, heard
        return [rhythm]

    # Far out in the tail, half of the fit goes to a clock that slipped for good, and half to one late packet.
    jump = JUMP * by_chance
    slipped = fit > jump
    moved = rhythm.shifted(rhythm.weight * (0.5 * fit + jump), time, spreads if slipped else 0.0)
    moved.counter = counter
    if slipped:
        moved.last_fit = heard
    else:
        moved.hits = min(rhythm.hits, LOCKED_HITS)
        moved.strays += 0.3
    rhythm.weight *= 0.5 * fit + stray
    if fit > stray:
        rhythm.slot = max(rhythm.slot, slot + 1)
        rhythm.last_fit = heard
    else:
        rhythm.strays += 1.0
    return [rhythm, moved]


def _copy_delay_s(track: Track, time: float, late_s: float, spread_s: float) -> float:
    """How long after a reading's first copy the one that we heard is likely to have come."""
    delays_s = track.delays_s()
    if not delays_s:
        return 0.0
    gap_s = track.copies.gap_s or track.traffic.copies.gap_s
    unheard = 1.0
    total = mean_s = 0.0
    for copy in range(min(round(delays_s[-1] / gap_s), 24) + 1):
        delay_s = copy * gap_s
        if copy:
            unheard *= 1.0 - 0.95 * track.traffic.log.covered(time - delay_s, 0.002, track.airtime_s, time)
        chance = unheard * (4.0 + ((late_s - delay_s) / spread_s) ** 2) ** -2.5
        total += chance
        mean_s += chance * delay_s
    return mean_s / total
