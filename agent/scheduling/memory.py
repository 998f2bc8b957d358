"""What the tracker knows, for people (a summary of each sender) and for the next start (a snapshot)."""

from typing import Any, NamedTuple

from .evidence import adopt, judge_periodic
from .records import LONGEST_NAME, items, mapping, name, number, read_sender, versioned, write_sender
from .tracker import MOST_SENDERS, Tracker

VERSION = 1
MOST_MODES = 1024
#: How far a wall clock may be out across a restart: a step, and a rate.
CLOCK_STEP_S = 0.1
CLOCK_RATE = 2e-5


class SenderSummary(NamedTuple):
    sender: str
    #: The mode it was last heard on.
    mode: str
    readings_heard: int
    heard_ago_s: float
    #: None until a period is established.
    period_s: float | None
    jitter_s: float | None
    #: Readings that it sends, heard or not.
    readings_per_hour: float
    #: Readings heard over readings sent, by its counter; None if it has none.
    coverage: float | None
    rssi_dbm: float | None


def summarise(tracker: Tracker, now: float) -> list[SenderSummary]:
    summaries = []
    for track in tracker.tracks(now):
        if track is not track.latest:
            continue
        rhythm = track.settled
        sent = sum(sibling.counted_sent for sibling in track.siblings)
        summaries.append(
            SenderSummary(
                sender=track.sender,
                mode=track.traffic.mode.name,
                readings_heard=sum(sibling.readings for sibling in track.siblings),
                heard_ago_s=now - track.last_copy,
                period_s=rhythm.period_s if rhythm else None,
                jitter_s=rhythm.jitter_s if rhythm else None,
                readings_per_hour=3600 * sum(sibling.rate_per_s(now) for sibling in track.siblings),
                coverage=sum(sibling.counted_heard for sibling in track.siblings) / sent if sent else None,
                rssi_dbm=track.rssi_dbm,
            )
        )
    return summaries


def snapshot(tracker: Tracker, now: float) -> dict[str, Any]:
    tracks = [track for track in tracker.tracks(now) if len(track.sender) <= LONGEST_NAME]
    return {
        "version": VERSION,
        "modes": [
            {"mode": traffic.mode.name, "undiscovered": round(traffic.undiscovered, 3)} for traffic in tracker.traffic
        ],
        "senders": [write_sender(track, now) for track in tracks[-2 * MOST_SENDERS :]],
    }


def restore(tracker: Tracker, data: object, now: float, elapsed_s: float | None) -> None:
    """All of the snapshot is checked before any is used. Modes that the rig no longer has are skipped."""
    saved = versioned(data, "the snapshot", VERSION)
    modes = [mapping(mode, "a mode") for mode in items(saved, "modes", MOST_MODES)]
    undiscovered = {name(mode.get("mode"), "mode"): number(mode, "undiscovered", 0.0) for mode in modes}
    timed = elapsed_s is not None and 0.0 <= elapsed_s < 1e8
    away_s = elapsed_s if timed and elapsed_s else 0.0
    records = [
        read_sender(sender, now - away_s, CLOCK_STEP_S + CLOCK_RATE * away_s)
        for sender in items(saved, "senders", 2 * MOST_SENDERS)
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
        tracker.review(track, now)
