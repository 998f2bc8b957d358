"""Follows every sender, and keeps the rows that say what listening to each mode is worth, and when."""

from collections import OrderedDict
from collections.abc import Iterable
from heapq import heapify, heappop, heappush
from itertools import count
from math import inf
from random import Random

from .periods import SHORTEST_S
from .rig import Hint, Rig, Sighting
from .rows import RATE, WINDOW, Appraiser, Row
from .search import Search
from .track import Track
from .traffic import Traffic
from .tuning import T

MOST_SENDERS = 4096
#: Senders brought up to date in one decision, so that a flood cannot make it late.
MOST_AT_ONCE = 24
#: The network may scale a worth by this much, either way.
MOST_GAIN = 100.0


class Tracker:
    def __init__(self, rig: Rig, hints: Iterable[Hint], random: Random, now: float) -> None:
        self.started = now
        self.appraiser: Appraiser | None = None
        self.evictions = 0
        self.traffic = [Traffic(i, mode, now, T.N0 * random.uniform(0.9, 1.1)) for i, mode in enumerate(rig.modes)]
        self.by_name = {traffic.mode.name: traffic for traffic in self.traffic}
        self.hints = {hint.sender: hint for hint in hints}
        self.search = Search(self.traffic, self.hints.values(), now)
        #: Each sender's tracks, the sender heard longest ago first.
        self.senders: OrderedDict[str, list[Track]] = OrderedDict()
        #: When the modes' discovery rows are next due.
        self.survey_at = now
        self._random = random
        self._behind: dict[Track, None] = {}
        self._order = count()
        self._coming: list[tuple[float, int, Row]] = []
        self._reviews: list[tuple[float, int, Track]] = []
        self._open: list[Row] = []
        self._unpriced: list[Row] = []

    def heard(self, sighting: Sighting) -> Track:
        """Only queues the packet. It is studied when a decision or a summary needs it."""
        track = self.track(sighting.sender, self.by_name[sighting.mode])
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

    def tracks(self, now: float, heard_only: bool = True) -> list[Track]:
        """The tracks, with all their packets studied. Those never heard are known from a neighbour."""
        self._catch_up(now, len(self._behind))
        return [track for tracks in self.senders.values() for track in tracks if track.readings or not heard_only]

    def windows(self, now: float, horizon: float) -> list[Row]:
        """Brings every row up to date, and returns the windows that open before `horizon`."""
        if self._behind:
            self._catch_up(now, MOST_AT_ONCE)
        for row in self._open:
            if row.end < now and row.live and row.track:
                self.review(row.track, now)
        reviews, coming = self._reviews, self._coming
        for _ in range(MOST_AT_ONCE):
            if not reviews or reviews[0][0] > now + 0.3:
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

    def review(self, track: Track, now: float) -> None:
        """Counts a track's silence and renews its rows."""
        if track.pending:
            self._study(track, now)
        else:
            track.pass_slots(now)
            self._renew(track, now)

    def _catch_up(self, now: float, most: int) -> None:
        while self._behind and most:
            track = self._behind.popitem()[0]
            if track.pending:
                self._study(track, now)
                most -= 1

    def _study(self, track: Track, now: float) -> None:
        before = track.readings
        while track.pending:
            track.absorb(track.pending.popleft(), now)
        if not before:
            track.traffic.sender_found(now, track.airtime_s, track.priority)
            track.newcomer = self.search.sender_found(track.traffic.index, track.sender)
            track.traffic.strangers.append(track)
        if not track.timed and (best := track.best) and best.hits and best.weight > T.LEARNW:
            track.timed = True
            if track.newcomer is not None:
                self.search.period_found(track.traffic.index, best.period_s, track.newcomer)
            track.traffic.periods.learn(best.period_s, best.weight)
            for peer in track.traffic.strangers:
                if peer.readings == 1 and not peer.timed and not peer.pending and peer.sender in self.senders:
                    peer.guess_again()
                    self.review(peer, now)
        if track.rhythms and now - track.last_heard > 0.4 * SHORTEST_S:
            track.pass_slots(now)
        self._renew(track, now)

    def _renew(self, track: Track, now: float) -> None:
        old = {row.rhythm: row for row in track.rows}
        self._retire(track)
        traffic = track.traffic
        priority = track.priority * track.share(now) * track.duty
        delays_s = track.delays_s()
        tail_s = track.airtime_s + (delays_s[-1] if delays_s else 0.0)
        for rhythm in track.rhythms:
            period_s, weight = rhythm.period_s, rhythm.weight
            centre = rhythm.anchor + rhythm.slot * period_s
            row = old.get(rhythm)
            if row is None or row.centre != centre or row.end < now:
                spread_s = rhythm.spread_s(rhythm.slot)
                start = centre - min(T.REACH * spread_s, 0.5 * period_s)
                end = max(centre + min(T.REACH * spread_s + tail_s, 0.5 * period_s), now) + 1e-6
                row = Row(
                    WINDOW,
                    traffic.index,
                    traffic,
                    track,
                    rhythm,
                    0.0,
                    0.0,
                    track.airtime_s,
                    centre,
                    spread_s,
                    start,
                    end,
                    delays_s,
                )
                heappush(self._coming, (start, next(self._order), row))
            row.live = True
            row.chance = weight * rhythm.delivery
            # A window that settles a doubt is worth more than its own reading.
            later = T.KW / (T.SW * traffic.recent_share + 1.0 / T.DISC_K + period_s / T.HS)
            row.worth = priority * period_s * weight * (1.0 - rhythm.stray_share) * (1.0 + later * (1.0 - weight))
            track.rows.append(row)
        best = track.best
        chance = track.loose + (best.weight * best.stray_share if best and best.strays > 1.5 else 0.0)
        if chance > 0.02 and track.readings:
            periodic = track.periodic_chance
            silence_s = now + 0.3 - track.last_copy
            burst, until_s = track.bursts.factor(traffic.bursts, silence_s) if periodic < 0.3 else (1.0, inf)
            worth = (
                priority
                * chance
                * track.presence(now)
                * (
                    max(burst, T.BFLOOR * track.tempo) * (T.RANDW if traffic.mode.kind == "rfid" else 1.0)
                    + T.K_SEEK * periodic / (1.0 + track.silent_s(now) / T.SEEK_T)
                )
            )
            track.burst = burst
            row = Row(RATE, traffic.index, traffic, track, None, worth, chance, track.airtime_s)
            track.rows.append(row)
            self._unpriced.append(row)
            due = now + min(max(30.0, 0.3 * silence_s), until_s - silence_s + 0.61)
            if not now < track.review_at <= due:
                track.review_at = due
                heappush(self._reviews, (track.review_at, next(self._order), track))
        if len(self._coming) + len(self._reviews) + len(self._unpriced) > 32 * MOST_SENDERS:
            self._sweep()

    def _retire(self, track: Track) -> None:
        for row in track.rows:
            row.live = False
        track.rows = []
        self._sum(track, (0.0, 0.0, 0.0))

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
                worth = row.worth * row.gain
                per_s = row.chance * track.burst * track.presence(now) * track.tempo / track.interval_s
                random = track.periodic_chance < 0.3
                self._sum(track, (0.0, worth, per_s) if random else (worth, 0.0, 0.0))

    def _survey(self, now: float) -> None:
        # Uneven steps keep the search from falling in step with any sender.
        ahead_s = T.SURV * min(3.0 + (now - self.started) / 100.0, 15.0) * self._random.uniform(0.7, 1.3)
        self.survey_at = now + ahead_s
        self.search.update(now, ahead_s)
        for traffic in self.traffic:
            traffic.update(now)
            self._unpriced.append(traffic.discovery)

    def _evict(self) -> None:
        """Drops a sender not heard for long, sparing those with a rhythm: a flood of new addresses has none."""
        for _ in range(8):
            name, tracks = next(iter(self.senders.items()))
            if name not in self.hints and not any(track.verdict == "periodic" and track.rhythms for track in tracks):
                break
            self.senders.move_to_end(name)
        for track in self.senders.pop(name):
            self._retire(track)
            self._behind.pop(track, None)
            track.review_at = 0.0
        self.evictions += 1

    def _sweep(self) -> None:
        self._coming[:] = [entry for entry in self._coming if entry[2].live]
        self._reviews[:] = [entry for entry in self._reviews if entry[0] == entry[2].review_at]
        self._unpriced = [row for row in self._unpriced if row.live]
        heapify(self._coming)
        heapify(self._reviews)
