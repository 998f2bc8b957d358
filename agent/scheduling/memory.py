"""What the tracker knows, as a snapshot for the next start."""

from collections.abc import Iterator
from typing import Any

from .evidence import adopt, judge_periodic
from .records import LONGEST_NAME, items, mapping, name, number, read_sender, versioned, write_sender
from .tracker import MOST_SENDERS, MOST_STRANGERS, Tracker

VERSION = 1
MOST_MODES = 1024
MOST_SAVED = 2 * MOST_SENDERS
#: Senders written and packets studied in one step.
STEP = 100
#: How far a wall clock may be out across a restart: a step, and a rate.
CLOCK_STEP_S = 0.1
CLOCK_RATE = 2e-5


def snapshot_in_steps(tracker: Tracker, now: float) -> Iterator[dict[str, Any]]:
    """Yields the same snapshot as it grows, a few milliseconds' work at a time. The tracker may go on meanwhile."""
    senders: list[dict[str, Any]] = []
    modes = [{"mode": mode.mode.name, "undiscovered": round(mode.undiscovered, 3)} for mode in tracker.traffic]
    snapshot = {"version": VERSION, "modes": modes, "senders": senders}
    work = 0
    for place, sender in enumerate(list(tracker.senders), -len(tracker.senders)):
        tracks = tracker.senders.get(sender, ())
        pending = [sighting.start for track in tracks for sighting in track.pending]
        heard_once = len(pending) + sum(track.readings for track in tracks) < 2
        if heard_once and place < -MOST_STRANGERS and sender not in tracker.hints:
            continue  # nothing is planned for it, and thousands such would stall a reload
        for track in tracker.studied(sender, max([now, *pending])):
            if len(sender) <= LONGEST_NAME and len(senders) < MOST_SAVED:
                senders.append(write_sender(track, now))
        work += 1 + len(pending)
        if work > STEP:
            work = 0
            yield snapshot
    yield snapshot


def restore(tracker: Tracker, data: object, now: float, elapsed_s: float | None) -> None:
    """All of the snapshot is checked before any is used. Modes that the rig no longer has are skipped."""
    saved = versioned(data, "the snapshot", VERSION)
    modes = [mapping(mode, "a mode") for mode in items(saved, "modes", MOST_MODES)]
    undiscovered = {name(mode.get("mode"), "mode"): number(mode, "undiscovered", 0.0) for mode in modes}
    timed = elapsed_s is not None and 0.0 <= elapsed_s < 1e8
    away_s = elapsed_s if timed and elapsed_s else 0.0
    records = [
        read_sender(sender, now - away_s, CLOCK_STEP_S + CLOCK_RATE * away_s)
        for sender in items(saved, "senders", MOST_SAVED)
    ]
    for traffic in tracker.traffic:
        # Sensors are often added while a gateway is off, so the search does not stop altogether.
        traffic.expected = min(traffic.expected, undiscovered.get(traffic.mode.name, traffic.expected) + 0.5)
    for record in records:
        if record.mode not in tracker.by_name:
            continue
        track = tracker.track(record.sender, tracker.by_name[record.mode])
        if track.readings or track.pending:
            continue
        track.priority, track.airtime_s, track.interval_s = record.priority, record.airtime_s, record.interval_s
        track.readings, track.surprises, track.copies = record.readings, record.surprises, record.copies
        track.first_heard = track.last_heard = track.last_copy = record.last_heard
        track.listened_s = track.traffic.log.total_s(now)
        track.traffic.sender_found(record.airtime_s, record.priority)
        tracker.search.strike_off(record.sender)
        if record.readings > 1:
            track.traffic.stranger_settled(returned=True)
        if record.rhythm:
            judge_periodic(track, record.rhythm)
            track.timed = True
            track.traffic.periods.learn(record.rhythm.period_s, 1.0)
            if timed:
                adopt(track, record.rhythm, 0.95, now)
        if record.readings > 1 or track.hint:  # a stranger is only remembered
            tracker.review(track, now)
