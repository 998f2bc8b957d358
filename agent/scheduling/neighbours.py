"""Sharing the work with nearby gateways.

Each mode has one owner among the gateways that have it, by a rule that all work out alike. The others value a sender on
that mode only by the chance that the owner misses it, as the owner itself reports."""

from dataclasses import dataclass
from math import inf
from typing import Any

from .evidence import adopt
from .memory import MOST_MODES
from .records import LONGEST_NAME, SenderRecord, items, name, read_sender, versioned, write_sender
from .tracker import Tracker

VERSION = 1
REPORT_EVERY_S = 10.0
#: A neighbour that is silent for this long has its work taken back.
SILENT_S = 45.0
MOST_REPORTED = 256
MOST_NEIGHBOURS = 16
#: The assumed error in a report's times, from its way through the broker.
TRANSIT_S = 0.02


@dataclass(frozen=True)
class Report:
    identity: str
    modes: frozenset[str]
    senders: dict[tuple[str, str], SenderRecord]
    received: float


class Neighbours:
    def __init__(self, tracker: Tracker, identity: str) -> None:
        self._tracker = tracker
        self._identity = identity
        self._reports: dict[str, Report] = {}
        #: The modes of our radios that work.
        self.modes: frozenset[str] = frozenset()
        self.next_expiry = inf

    def report(self, now: float) -> dict[str, Any]:
        tracks = [
            track
            for track in self._tracker.tracks(now)
            if track.traffic.mode.name in self.modes and len(track.sender) <= LONGEST_NAME
        ]
        tracks.sort(key=lambda track: (track.settled is None, -track.last_heard))
        return {
            "version": VERSION,
            "identity": self._identity,
            "modes": sorted(self.modes),
            "senders": [write_sender(track, now) for track in tracks[:MOST_REPORTED]],
        }

    def said(self, neighbour: str, message: object, now: float) -> None:
        data = versioned(message, "the report", VERSION)
        records = [read_sender(sender, now, TRANSIT_S) for sender in items(data, "senders", MOST_REPORTED)]
        report = Report(
            name(data.get("identity"), "identity"),
            frozenset(name(mode, "a mode") for mode in items(data, "modes", MOST_MODES)),
            {(record.sender, record.mode): record for record in records if record.mode in self._tracker.by_name},
            now,
        )
        if neighbour not in self._reports and len(self._reports) >= MOST_NEIGHBOURS:
            raise ValueError(f"a gateway follows at most {MOST_NEIGHBOURS} neighbours")
        self._reports[neighbour] = report
        for record in report.senders.values():
            self._expect(record, now)
        self.share_out(now)

    def share_out(self, now: float) -> None:
        """Forgets silent neighbours, and sets how much of each mode and sender is our duty."""
        self._reports = {key: report for key, report in self._reports.items() if now < report.received + SILENT_S}
        self.next_expiry = min((report.received + SILENT_S for report in self._reports.values()), default=inf)
        owners = {mode: self._owner(mode) for mode in self._tracker.by_name}
        heard = dict.fromkeys(owners, 0)
        shared = dict.fromkeys(owners, 0)
        for track in [track for tracks in self._tracker.senders.values() for track in tracks]:
            mode = track.traffic.mode.name
            owner = owners[mode]
            record = owner.senders.get((track.sender, mode)) if owner else None
            if track.readings > 2:
                heard[mode] += 1
                shared[mode] += record is not None
            duty = max(1.0 - record.caught, 0.1) if record else 1.0
            if abs(duty - track.duty) > 0.1 * duty:
                track.duty = duty
                self._tracker.review(track, now)
        for mode, traffic in self._tracker.by_name.items():
            # A tag reader reaches a few metres; other radios are taken to overlap until the senders say otherwise.
            overlap = (shared[mode] + 2.0 * traffic.habits.far_reaching) / (heard[mode] + 2.0)
            traffic.duty = max(1.0 - overlap, 0.15) if owners[mode] else 1.0

    def _owner(self, mode: str) -> Report | None:
        """The neighbour that owns a mode; None if it is ours. The modes that all have are dealt out like cards."""
        rivals = {report.identity: report for report in self._reports.values() if mode in report.modes}
        rivals.pop(self._identity, None)
        if not rivals or mode not in self.modes:
            return None
        common = sorted(self.modes.intersection(*(report.modes for report in rivals.values())))
        identities = sorted([self._identity, *rivals])
        return rivals.get(identities[common.index(mode) % len(identities)])

    def _expect(self, record: SenderRecord, now: float) -> None:
        """Listens for a neighbour's sender on its rhythm: often at first, and now and then while it is out of range."""
        tracker = self._tracker
        traffic = tracker.by_name[record.mode]
        known = any(track.traffic is traffic for track in tracker.senders.get(record.sender, ()))
        if not record.rhythm:
            if not known:
                tracker.track(record.sender, traffic)
                tracker.search.expect(traffic.index, 0.5)
            return
        if now - record.last_heard > 4 * record.rhythm.period_s + REPORT_EVERY_S:
            return
        track = tracker.track(record.sender, traffic)
        ours = track.best
        if (
            ours
            and ours.hits
            and ours.anchor > record.rhythm.anchor - 2.5 * record.rhythm.period_s * (ours.weight > 0.7) - 0.5
        ):
            return
        if not track.readings:
            track.priority = track.hint.priority if track.hint else min(record.priority, 10 * traffic.priority)
            track.airtime_s, track.copies = record.airtime_s, record.copies
        adopt(track, record.rhythm, max(0.9 / (1.0 + track.vain), 0.05), now)
        tracker.review(track, now)
