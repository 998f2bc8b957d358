"""Follows every sender, and keeps the rows that say what listening to each mode is worth, and when."""

from collections import OrderedDict
from collections.abc import Iterable
from heapq import heapify, heappop, heappush
from itertools import count, islice
from random import Random

from . import evidence, rivals, worth
from .periods import SHORTEST_S
from .rig import Hint, Rig, Sighting
from .rows import RATE, Appraiser, Row
from .search import Search
from .track import RANDOM_BELOW, Track
from .traffic import Traffic

#: Room for every sensor that a configuration may name, and for others beside them.
MOST_SENDERS = 12_000
#: Longer than a night or a lost shift, after which a stranger's record would teach nothing.
FORGOTTEN_S = 2 * 86_400.0
#: A sender's packets that wait to be studied. Older ones teach nothing that these do not.
MOST_PENDING = 24
#: Senders brought up to date in one decision, so that a flood cannot make it late.
MOST_AT_ONCE = 24
#: The network may scale a worth by this much, either way.
MOST_GAIN = 100.0
#: Senders heard once that each mode plans for. Earlier ones are only remembered.
MOST_STRANGERS = 256
#: A sender heard once counts as a passer-by after this long, if we listened for enough of it.
PASSED_BY_S, PASSED_BY_LISTENED_S = 1900.0, 200.0
#: A first period with this weight is passed on to the sender's peers.
TIMED_WEIGHT = 0.5
#: Among many strangers that is done no more often than this, to save time.
PROBE_AGAIN_S = 1.0

NOTHING = (0.0, 0.0, 0.0)


class Tracker:
    def __init__(self, rig: Rig, hints: Iterable[Hint], random: Random, now: float) -> None:
        self.started = now
        self.appraiser: Appraiser | None = None
        self.evictions = 0
        # A little chance, so that gateways that start together do not search in step.
        self.traffic = [Traffic(index, mode, now, random.uniform(0.9, 1.1)) for index, mode in enumerate(rig.modes)]
        self.by_name = {traffic.mode.name: traffic for traffic in self.traffic}
        self.hints = {hint.sender: hint for hint in hints}
        self.search = Search(self.traffic, self.hints.values(), now)
        #: Each sender's tracks, the sender heard longest ago first.
        self.senders: OrderedDict[str, list[Track]] = OrderedDict()
        #: When the modes' discovery rows are next due.
        self.survey_at = now
        self._random = random
        #: Tracks with packets to study, and each mode's tracks with one reading. Dictionaries are sets with an order.
        self._behind: dict[Track, None] = {}
        self._strangers: list[dict[Track, None]] = [{} for _ in self.traffic]
        self._probed_at = [now] * len(self.traffic)
        #: Heaps of windows by their start and of tracks by their next review. Stale entries are skipped.
        self._coming: list[tuple[float, int, Row]] = []
        self._reviews: list[tuple[float, int, Track]] = []
        self._order = count()
        self._sweep_above = 4096
        self._open: list[Row] = []
        self._unpriced: list[Row] = []

    def heard(self, sighting: Sighting) -> Track:
        """Only queues the packet. It is studied when a decision or a summary needs it."""
        if sighting.sender not in self.senders:
            self._forget_gone(sighting.start)
        track = self.track(sighting.sender, self.by_name[sighting.mode])
        if len(track.pending) == MOST_PENDING:
            del track.pending[0]
        track.pending.append(sighting)
        self._behind[track] = None
        return track

    def track(self, sender: str, traffic: Traffic) -> Track:
        tracks = self.senders.get(sender)
        if tracks is None:
            if len(self.senders) >= MOST_SENDERS:
                self._evict()
            tracks = self.senders[sender] = []
        else:
            self.senders.move_to_end(sender)
            for track in tracks:
                if track.traffic is traffic:
                    return track
        tracks.append(Track(sender, traffic, self.hints.get(sender), tracks))
        return tracks[-1]

    def tracks(self, now: float) -> list[Track]:
        return [track for sender in list(self.senders) for track in self.studied(sender, now)]

    def studied(self, sender: str, now: float) -> list[Track]:
        """The sender's tracks that were heard, with all their packets studied."""
        tracks = self.senders.get(sender, ())
        for track in tracks:
            if track.pending:
                self._study(track, now)
        return [track for track in tracks if track.readings]

    def windows(self, now: float, horizon: float) -> list[Row]:
        """Brings every row up to date, and returns the windows that open before `horizon`."""
        self.catch_up(now)
        for row in self._open:
            if row.end < now and row.live and row.track:
                self.review(row.track, now)
        reviews, coming = self._reviews, self._coming
        for _ in range(MOST_AT_ONCE):
            if not reviews or reviews[0][0] > now + worth.LEAD_S:
                break
            due, _, track = heappop(reviews)
            if due == track.review_at:
                track.review_at = 0.0
                self.review(track, now)
        if now >= self.survey_at:
            self._survey(now)
        self._open = rows = [row for row in self._open if row.live]
        while coming and coming[0][0] < horizon:
            row = heappop(coming)[2]
            if row.live:
                rows.append(row)
                self._unpriced.append(row)
        if self._unpriced:
            self._appraise(now)
        return rows

    @property
    def steady_until(self) -> float:
        """When a RATE or DISCOVERY row is next due to change."""
        return min(self.survey_at, self._reviews[0][0]) if self._reviews else self.survey_at

    def catch_up(self, now: float) -> None:
        """Studies the packets of a few senders, the latest first."""
        most = MOST_AT_ONCE
        while self._behind and most:
            track = self._behind.popitem()[0]
            if track.pending:
                self._study(track, now)
                most -= 1

    def review(self, track: Track, now: float) -> None:
        """Counts a track's silence and renews its rows."""
        if track.pending:
            self._study(track, now)
        else:
            evidence.pass_slots(track, now)
            self._renew(track, now)

    def learn_period(self, track: Track, period_s: float, weight: float, now: float) -> None:
        """A sender's period has been measured, and its peers may share it: those not found, and those heard once."""
        track.timed = True
        traffic = track.traffic
        if track.newcomer is not None:
            self.search.period_found(traffic.index, period_s, track.newcomer)
        traffic.periods.learn(period_s, weight)
        if now >= self._probed_at[traffic.index] + PROBE_AGAIN_S or len(self._strangers[traffic.index]) <= MOST_AT_ONCE:
            self._probed_at[traffic.index] = now
            for peer in list(islice(reversed(self._strangers[traffic.index]), MOST_AT_ONCE)):
                if not peer.timed and not peer.pending:
                    peer.rhythms = []
                    rivals.guess(peer, peer.last_heard)
                    self.review(peer, now)

    def _study(self, track: Track, now: float) -> None:
        before, traffic = track.readings, track.traffic
        pending, track.pending = track.pending, []
        for sighting in pending:
            evidence.absorb(track, sighting, now)
        if not before:
            self._welcome(track)
        if before < 2 <= track.readings:
            self._strangers[traffic.index].pop(track, None)
            traffic.stranger_settled(returned=True)
        if not track.timed and (best := track.best) and best.hits and best.weight > TIMED_WEIGHT:
            self.learn_period(track, best.period_s, best.weight, now)
        if track.rhythms and now - track.last_heard > 0.4 * SHORTEST_S:
            evidence.pass_slots(track, now)
        self._renew(track, now)

    def _welcome(self, track: Track) -> None:
        traffic, strangers = track.traffic, self._strangers[track.traffic.index]
        traffic.sender_found(track.airtime_s, track.priority)
        track.newcomer = self.search.sender_found(traffic.index, track.sender)
        strangers[track] = None
        if len(strangers) > MOST_STRANGERS:
            oldest = next(iter(strangers))
            del strangers[oldest]
            if not oldest.hint:
                traffic.stranger_settled(returned=False)
                self._shelve(oldest)

    def _renew(self, track: Track, now: float) -> None:
        priority = track.priority * track.share(now) * track.duty
        if track.readings == 1 and not track.hint:
            self._judge_stranger(track, now)
            priority *= track.traffic.loyalty
        old, rows = track.rows, worth.windows(track, priority, now)
        self._retire(track)
        track.rows = rows
        for row in rows:
            row.live = True
            if row not in old:
                heappush(self._coming, (row.start, next(self._order), row))
        if rate := worth.rate(track, priority, now):
            row, due = rate
            rows.append(row)
            self._unpriced.append(row)
            if not now < track.review_at <= due:
                track.review_at = due
                heappush(self._reviews, (due, next(self._order), track))
        if len(self._coming) + len(self._reviews) + len(self._unpriced) > self._sweep_above:
            self._sweep()

    def _judge_stranger(self, track: Track, now: float) -> None:
        strangers = self._strangers[track.traffic.index]
        if now - track.last_heard > PASSED_BY_S and track in strangers and track.silent_s(now) > PASSED_BY_LISTENED_S:
            del strangers[track]
            track.traffic.stranger_settled(returned=False)

    def _retire(self, track: Track) -> None:
        for row in track.rows:
            row.live = False
        track.rows = []
        self._sum(track, NOTHING)

    def _shelve(self, track: Track) -> None:
        """Plans nothing more for a track until it is heard again."""
        self._retire(track)
        track.rhythms, track.loose, track.review_at = [], 1.0, 0.0

    def _sum(self, track: Track, parts: tuple[float, float, float]) -> None:
        if parts != track.summed:
            traffic = track.traffic
            traffic.seeking_worth += parts[0] - track.summed[0]
            traffic.random_worth += parts[1] - track.summed[1]
            traffic.random_per_s += parts[2] - track.summed[2]
            track.summed = parts

    def _appraise(self, now: float) -> None:
        rows, self._unpriced = [row for row in self._unpriced if row.live], []
        if self.appraiser and rows:
            for row, gain in zip(rows, self.appraiser.gains(now, rows), strict=False):
                row.gain = min(max(float(gain), 1.0 / MOST_GAIN), MOST_GAIN) if gain == gain else 1.0
        for row in rows:
            if row.kind is RATE and (track := row.track):
                if track.periodic_chance < RANDOM_BELOW:
                    per_s = row.chance * track.burst * track.presence(now) * track.tempo / track.interval_s
                    self._sum(track, (0.0, row.worth * row.gain, per_s))
                else:
                    self._sum(track, (row.worth * row.gain, 0.0, 0.0))

    def _survey(self, now: float) -> None:
        # Uneven steps keep the search from falling in step with any sender. They lengthen as it learns less from each.
        ahead_s = min(3.0 + (now - self.started) / 100.0, 15.0) * self._random.uniform(0.7, 1.3)
        self.survey_at = now + ahead_s
        self.search.update(now, ahead_s)
        for traffic in self.traffic:
            traffic.update(now)
            self._unpriced.append(traffic.discovery)

    def _evict(self) -> None:
        """Drops a sender not heard for long, sparing the named and those with a rhythm: a flood has neither."""
        for _ in range(8):
            name = next(iter(self.senders))
            if not self._is_spared(name):
                break
            self.senders.move_to_end(name)
        self._drop(name)
        self.evictions += 1

    def _forget_gone(self, now: float) -> None:
        """Two go for each that comes, so that the table shrinks again after a crowd has passed."""
        for name, tracks in list(islice(self.senders.items(), 2)):
            heard = (track.pending[-1].start if track.pending else track.last_heard for track in tracks)
            if now - max(heard) < FORGOTTEN_S:
                return
            if self._is_spared(name):
                self.senders.move_to_end(name)
            else:
                self._drop(name)

    def _is_spared(self, name: str) -> bool:
        return name in self.hints or any(track.verdict == "periodic" and track.rhythms for track in self.senders[name])

    def _drop(self, name: str) -> None:
        tracks = self.senders.pop(name)
        while tracks:  # emptied, since each track refers to the list
            track = tracks.pop()
            self._shelve(track)
            self._behind.pop(track, None)
            self._strangers[track.traffic.index].pop(track, None)

    def _sweep(self) -> None:
        self._coming[:] = [entry for entry in self._coming if entry[2].live]
        self._reviews[:] = [entry for entry in self._reviews if entry[0] == entry[2].review_at]
        self._unpriced = [row for row in self._unpriced if row.live]
        heapify(self._coming)
        heapify(self._reviews)
        self._sweep_above = 4096 + 2 * (len(self._coming) + len(self._reviews) + len(self._unpriced))
