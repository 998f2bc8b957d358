"""What a packet, or a window that stayed empty, teaches about a sender. `rivals` weighs its rhythms."""

from dataclasses import replace

from . import rivals
from .periods import LOG_RANGE, SHORTEST_S
from .rhythm import LOCKED_HITS, REACH, Rhythm, counted
from .rig import Sighting
from .track import RANDOM_BELOW, Track

#: A repeat that comes later than this is no part of a train of copies.
LONGEST_COPY_GAP_S = 5.0
#: After a long absence only the latest windows are looked at.
MOST_SLOTS_PASSED = 16
#: A reading that the rhythms foresaw less surely than this is a surprise.
FORESEEN = 0.7
#: Without a counter, a period may be a multiple of the true one. After this many hits its parts are tried.
DIVIDE_AT_HITS = (4, 12, 40, 120)


def absorb(track: Track, sighting: Sighting, now: float) -> None:
    time, traffic = sighting.start, track.traffic
    if track.readings and (sighting.repeat or time <= track.last_heard):
        if 0.0 < time - track.last_copy < LONGEST_COPY_GAP_S:
            track.copies.saw_gap(time - track.last_copy)
            traffic.copies.saw_gap(time - track.last_copy)
            track.last_copy = time
        return
    track.priority = sighting.priority
    track.rssi_dbm = sighting.rssi_dbm
    if steps := counted(track.latest.counter, sighting.counter):
        track.counted_sent += steps
        track.counted_heard += 1
    if track.readings:
        track.airtime_s += 0.3 * (sighting.airtime_s - track.airtime_s)
        _count_copies(track, now)
        _follow(track, time, sighting.counter)
    else:
        track.airtime_s = sighting.airtime_s
        track.first_heard = time
        rivals.guess(track, time)
    track.readings += 1
    track.vain = 0.0
    track.last_heard = track.last_copy = time
    track.counter = sighting.counter
    track.listened_s = traffic.log.total_at(time)


def pass_slots(track: Track, now: float) -> None:
    """Counts the windows that ended in silence against their rhythms, as far as we listened to them."""
    log, airtime_s = track.traffic.log, track.airtime_s
    delays_s = track.delays_s()
    tail_s = airtime_s + (delays_s[-1] if delays_s else 0.0)
    for rhythm in track.rhythms:
        rhythm.slot = max(rhythm.slot, int((now - rhythm.anchor) / rhythm.period_s) - MOST_SLOTS_PASSED)
        while (centre := rhythm.anchor + rhythm.slot * rhythm.period_s) <= now:
            spread_s = rhythm.spread_s(rhythm.slot)
            if centre + min(REACH * spread_s + tail_s, 0.5 * rhythm.period_s) > now:
                break
            covered = log.covered(centre, spread_s, airtime_s, now)
            for delay_s in delays_s:
                covered = max(covered, log.covered(centre + delay_s, spread_s, airtime_s, now))
            rhythm.miss(covered)
            track.vain += covered * (rhythm is track.rhythms[0])
    rivals.normalise(track)


def adopt(track: Track, rhythm: Rhythm, weight: float, now: float) -> None:
    """Takes a rhythm that was learned before a restart, or by a neighbour."""
    slot = max(int((now - rhythm.anchor) / rhythm.period_s) + 1, 1)
    track.rhythms = [replace(rhythm, weight=weight, slot=slot)]
    track.loose = 1.0 - weight
    rivals.normalise(track)


def judge_periodic(track: Track, rhythm: Rhythm) -> None:
    track.remembered = rhythm
    if track.verdict != "periodic":
        track.traffic.periodic += 1
        track.traffic.random -= track.verdict == "random"
        track.traffic.periods.learn_jitter(rhythm.jitter_s)
        track.verdict = "periodic"


def _count_copies(track: Track, now: float) -> None:
    """Learns from the copies of the previous reading, now that no more can come."""
    traffic = track.traffic
    if gap_s := track.copies.gap_s or traffic.copies.gap_s:
        # Without a counter, every packet is a reading of its own.
        whole = track.counter is None or all(
            traffic.log.covered(time, 0.02 * gap_s, track.airtime_s, now) > 0.8
            for time in (track.last_copy + gap_s, track.last_heard - gap_s)
        )
        track.copies.gap_s = gap_s
        track.copies.saw_reading(track.last_copy - track.last_heard, whole)
        traffic.copies.saw_reading(track.last_copy - track.last_heard, whole)


def _follow(track: Track, time: float, counter: int | None) -> None:
    """Weighs every rhythm against chance on a new reading, and tries new rhythms if it was a surprise."""
    traffic = track.traffic
    pass_slots(track, time)
    exposure_s = max(traffic.log.total_at(time) - track.listened_s, 0.05)
    by_chance = _density_by_chance(track, exposure_s)
    track.interval_s += (exposure_s - track.interval_s) / min(track.readings + 1, 200)

    total, foreseen = rivals.weigh(track, time, counter, by_chance)
    if foreseen < FORESEEN:
        if track.periodic_chance < RANDOM_BELOW:
            traffic.random_reading(track.tempo)
            track.bursts.learn(traffic.bursts, traffic.log, track.last_copy, time, track.interval_s, track.tempo)
        # A sender that has long been random is tried only now and then, to save time.
        if track.surprises < 8 or track.surprises % 4 == 0:
            rivals.propose(track, time, counter, exposure_s, max(track.loose, 0.1 * total * (1.0 - foreseen)))
        rivals.recall(track, time, counter, total)
        track.surprises += track.readings > 1
    elif track.rhythms[0].hits > 2:
        track.surprises = 0
    rivals.merge(track)
    rivals.normalise(track)
    _judge(track)


def _density_by_chance(track: Track, exposure_s: float) -> float:
    """How likely a sender with no rhythm is to speak after this much listening: at any rate, or at its own so far."""
    any_rate = 1.0 / (LOG_RANGE * exposure_s)
    gaps = min(track.readings - 1, 8)
    if not gaps:
        return any_rate
    prior_s = gaps * track.interval_s
    return 0.3 * any_rate + 0.7 * (prior_s / (prior_s + exposure_s)) ** (gaps + 1) / track.interval_s


def _judge(track: Track) -> None:
    """Tells the mode what kind of sender this is, and checks that a period is not a multiple of the true one."""
    best = track.settled
    if best and best.hits >= LOCKED_HITS:
        judge_periodic(track, best)
        if not best.counter_step and best.hits in DIVIDE_AT_HITS:
            parts = [part for part in (2, 3, 5) if best.period_s / part > SHORTEST_S]
            track.rhythms += [best.divided(0.25 / part, part) for part in parts]
            rivals.normalise(track)
    elif track.surprises > 4 and not track.verdict:
        track.traffic.random += 1
        track.verdict = "random"
