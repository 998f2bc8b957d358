"""Sharing the work with nearby gateways.

Each gateway reports how long it has listened on each mode, and the senders that it has just heard. So one's search
counts for the other, a rhythm is learned once for both, and neither waits on a mode that the other is on. Each mode has
one owner, by a rule that all work out alike, which settles who gives way."""

from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import Any

from .evidence import adopt
from .memory import MOST_MODES
from .records import LONGEST_NAME, SenderRecord, items, mapping, name, number, read_sender, versioned, write_sender
from .rhythm import Rhythm
from .track import Track
from .tracker import MOST_SENDERS, Tracker
from .traffic import Traffic

VERSION = 1
REPORT_EVERY_S = 10.0
#: A neighbour that is silent for this long has its work taken back.
SILENT_S = 45.0
MOST_REPORTED = 256
#: The packets studied for one report, which bounds the time that it takes.
MOST_STUDIED = 512
MOST_NEIGHBOURS = 16
#: The assumed error in a report's times, from its way through the broker.
TRANSIT_S = 0.02
#: A window that the owner covers keeps this much of its worth: it is still taken when nothing else is on.
LEAST_DUTY = 0.04
#: How far an owner gives way to a neighbour that is on its mode. Were it as far as the others do, both would leave.
OWNER_YIELDS = 0.3
#: A sender is taken back when the owner has not heard it for this many periods.
TAKEN_BACK_PERIODS = 2.5


@dataclass(frozen=True)
class Report:
    identity: str
    #: By mode: all the listening since the neighbour started.
    listened_s: dict[str, float]
    #: By mode: its share of the time since the report before.
    shares: dict[str, float]
    received: float


class Neighbours:
    def __init__(self, tracker: Tracker, identity: str) -> None:
        self._tracker = tracker
        self._identity = identity
        self._reports: dict[str, Report] = {}
        self._reported_at = -inf
        #: The tracks that are left to a neighbour: to which, and until when.
        self._left: dict[Track, tuple[str, float]] = {}
        #: The modes of our radios that work.
        self.modes: frozenset[str] = frozenset()
        self.next_expiry = inf

    def report(self, now: float) -> dict[str, Any]:
        modes = [traffic for traffic in self._tracker.traffic if traffic.mode.name in self.modes]
        return {
            "version": VERSION,
            "identity": self._identity,
            "modes": [{"mode": mode.mode.name, "listened_s": round(mode.log.total_s(now), 2)} for mode in modes],
            "senders": [write_sender(track, now) for track in self._news(now)],
        }

    def said(self, neighbour: str, message: object, now: float) -> None:
        data = versioned(message, "the report", VERSION)
        identity = name(data.get("identity"), "identity")
        modes = [mapping(mode, "a mode") for mode in items(data, "modes", MOST_MODES)]
        listened_s = {name(mode.get("mode"), "mode"): number(mode, "listened_s", 0.0) for mode in modes}
        records = [read_sender(sender, now, TRANSIT_S) for sender in items(data, "senders", MOST_REPORTED)]
        earlier = self._reports.get(neighbour)
        if not earlier and len(self._reports) >= MOST_NEIGHBOURS:
            raise ValueError(f"a gateway follows at most {MOST_NEIGHBOURS} neighbours")
        report = self._reports[neighbour] = Report(identity, listened_s, {}, now)
        if earlier and now > earlier.received:
            self._count_listening(earlier, report)
        owned = {mode for mode in listened_s if self._owner(mode) is report}
        for record in records:
            if traffic := self._tracker.by_name.get(record.mode):
                self._take_in(record, traffic, neighbour if record.mode in owned else None, now)
        self.share_out(now)

    def share_out(self, now: float) -> None:
        """Takes work back from neighbours that no longer do it, and gives way on the modes that they are on."""
        self._reports = {key: report for key, report in self._reports.items() if now < report.received + SILENT_S}
        self.next_expiry = min((report.received + SILENT_S for report in self._reports.values()), default=inf)
        lapsed = [track for track, (to, until) in self._left.items() if until < now or to not in self._reports]
        for track in lapsed:
            del self._left[track]
            track.duty = 1.0
        for track in lapsed[:MOST_REPORTED]:  # any others are renewed after their next window
            if track.siblings:
                self._tracker.review(track, now)
        for mode, traffic in self._tracker.by_name.items():
            share = max((report.shares.get(mode, 0.0) for report in self._reports.values()), default=0.0)
            traffic.duty = 1.0 - traffic.overlap * share * (1.0 if self._owner(mode) else OWNER_YIELDS)

    def _news(self, now: float) -> list[Track]:
        """The tracks heard since the last report, the latest first."""
        since, self._reported_at = self._reported_at - 1.0, now
        news: list[Track] = []
        studied = 0
        for sender, tracks in list(islice(reversed(self._tracker.senders.items()), 4 * MOST_REPORTED)):
            studied += sum(len(track.pending) for track in tracks)
            if studied > MOST_STUDIED and news:
                break
            if len(sender) <= LONGEST_NAME:
                heard = self._tracker.studied(sender, now)
                news += [track for track in heard if track.last_heard + track.airtime_s > since]
        return news[:MOST_REPORTED]

    def _count_listening(self, earlier: Report, report: Report) -> None:
        elapsed_s = report.received - earlier.received
        for mode, total_s in report.listened_s.items():
            if traffic := self._tracker.by_name.get(mode):
                listened_s = min(max(total_s - earlier.listened_s.get(mode, total_s), 0.0), elapsed_s)
                report.shares[mode] = listened_s / elapsed_s
                traffic.listened_nearby_s += listened_s

    def _owner(self, mode: str) -> Report | None:
        """The neighbour that owns a mode; None if it is ours. The modes that all have are dealt out like cards."""
        rivals = {report.identity: report for report in self._reports.values() if mode in report.listened_s}
        rivals.pop(self._identity, None)
        if not rivals or mode not in self.modes:
            return None
        common = sorted(self.modes.intersection(*(report.listened_s for report in rivals.values())))
        identities = sorted([self._identity, *rivals])
        return rivals.get(identities[common.index(mode) % len(identities)])

    def _take_in(self, record: SenderRecord, traffic: Traffic, owner: str | None, now: float) -> None:
        tracker = self._tracker
        known = any(track.traffic is traffic for track in tracker.senders.get(record.sender, ()))
        track = tracker.track(record.sender, traffic)
        if track.readings > 1 and not track.shared:
            track.shared = True
            traffic.shared += 1
        if not (rhythm := record.rhythm):
            if not known and not traffic.habits.far_reaching:  # a tag that passed the neighbour may pass us next
                tracker.search.expect(traffic.index, 0.5)
            return
        if not track.timed:
            tracker.learn_period(track, rhythm.period_s, 0.8, now)
        duty = 1.0
        if owner and len(self._left) < MOST_SENDERS:
            # What the sender never sent is lost to both, so only a link that is worse than ours leaves us work.
            ours = track.best.delivery if track.best else 1.0
            duty = max(1.0 - rhythm.attended * min(rhythm.delivery / ours, 1.0), LEAST_DUTY)
            self._left[track] = owner, record.last_heard + TAKEN_BACK_PERIODS * rhythm.period_s + REPORT_EVERY_S
        changed = bool(owner) and abs(duty - track.duty) > 0.1 * duty
        if changed:
            track.duty = duty
        if _knows_better(rhythm, track):
            if not track.readings:
                track.priority = track.hint.priority if track.hint else min(record.priority, 10 * traffic.priority)
                track.airtime_s, track.copies = record.airtime_s, record.copies
            # Listened for often at first, and now and then while it stays out of range.
            adopt(track, rhythm, max(0.9 / (1.0 + track.vain), 0.05), now)
        elif not changed:
            return
        tracker.review(track, now)


def _knows_better(theirs: Rhythm, track: Track) -> bool:
    """Whether a neighbour's rhythm rests on a later reading than ours. A sure one of ours may lag a little."""
    ours = track.best
    if not ours or not ours.hits:
        return True
    return theirs.anchor > ours.anchor + 0.5 + (TAKEN_BACK_PERIODS * theirs.period_s if ours.weight > 0.7 else 0.0)
