"""What is known of one sender on one mode: rival rhythms, and a random rate for the chance that none of them holds."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from .bursts import Bursts
from .copies import Copies
from .periods import LOG_RANGE, SHORTEST_S
from .rhythm import OUTLIER, Rhythm
from .rig import Hint, Sighting
from .rows import Row
from .traffic import Traffic
from .tuning import T

MOST_RHYTHMS = 6
LEAST_WEIGHT = 0.004
#: A counter that moves further than this has restarted or wrapped.
LONGEST_COUNT = 2000
#: The assumed time between the readings of a sender that was heard once.
USUAL_INTERVAL_S = 100.0
LOCKED_HITS = 4


class Track:
    def __init__(self, sender: str, traffic: Traffic, hint: Hint | None, siblings: list[Track]) -> None:
        self.sender = sender
        self.traffic = traffic
        self.hint = hint
        #: The sender's tracks on all modes, this one included.
        self.siblings = siblings
        self.pending: deque[Sighting] = deque(maxlen=24)
        self.rhythms: list[Rhythm] = []
        #: The chance that no rhythm holds. With the rhythms' weights it sums to one.
        self.loose = 1.0
        #: The latest rhythm that was established. If the sender comes back out of step, it keeps this period.
        self.remembered: Rhythm | None = None
        #: Windows listened to in vain since the latest reading.
        self.vain = 0.0
        self.copies = Copies()
        self.bursts = Bursts()
        #: The present rate as a multiple of the long-run one, by the time since the latest reading.
        self.burst = 1.0
        self.readings = 0
        self.first_heard = 0.0
        #: When the latest reading was first heard, and last heard.
        self.last_heard = 0.0
        self.last_copy = 0.0
        self.counter: int | None = None
        #: Readings sent and heard, over the gaps that the counter could measure.
        self.counted_sent = 0
        self.counted_heard = 0
        self.airtime_s = traffic.airtime_s
        self.rssi_dbm: float | None = None
        self.priority = 1.0
        #: Listening time per reading heard: the interval of a sender that speaks at random.
        self.interval_s = T.UIR if traffic.mode.kind == "rfid" else T.UI
        #: The mode's listening total when the latest reading was heard.
        self.listened_s = 0.0
        #: Readings in a row that no rhythm foresaw.
        self.surprises = 0
        #: "periodic" or "random", once the mode has counted the sender as one.
        self.verdict = ""
        #: The chance that the sender came after the start; None once the search has been told its period.
        self.newcomer: float | None = None
        #: Below one while a neighbouring gateway listens for this sender.
        self.duty = 1.0
        self.timed = False
        self.rows: list[Row] = []
        #: What the track's RATE row has added to the mode's sums.
        self.summed = (0.0, 0.0, 0.0)
        self.review_at = 0.0

    @property
    def best(self) -> Rhythm | None:
        return self.rhythms[0] if self.rhythms else None

    @property
    def settled(self) -> Rhythm | None:
        """The best rhythm, if it is likely to be the true one."""
        best = self.best
        return best if best and best.hits and best.weight > 0.6 else None

    @property
    def latest(self) -> Track:
        """The sender's track on the mode that it was last heard on."""
        return max(self.siblings, key=lambda track: (track.readings > 0, track.last_heard))

    @property
    def periodic_chance(self) -> float:
        """That a rhythm is there to be found, if none of the present ones holds."""
        share = 0.9 if self.verdict == "periodic" else self.traffic.periodic_share
        odds = share / (1.0 - share) * 0.4 ** min(self.surprises, 20)
        return odds / (1.0 + odds)

    @property
    def tempo(self) -> float:
        """How much one reading counts towards the mode's activity, so that a chatty sender does not speak for all."""
        return min(self.interval_s / 30.0, 1.0)

    def silent_s(self, now: float) -> float:
        """How long we have listened on the mode since the latest reading."""
        return max(self.traffic.log.total_s(now) - self.listened_s, 0.0)

    def presence(self, now: float) -> float:
        """Falls from one as the silence grows long for a sender of this rate."""
        patience_s = T.ALIVE * max(self.interval_s, 5.0) * (1.0 + T.FEW / (self.readings + 1))
        return 1.0 / (1.0 + (self.silent_s(now) / patience_s) ** T.PRES)

    def share(self, now: float) -> float:
        """The part of the sender's readings that comes on this mode."""
        if len(self.siblings) == 1:
            return 1.0
        return self.rate_per_s(now) / sum(track.rate_per_s(now) for track in self.siblings)

    def caught(self, now: float) -> float:
        """The share of its recent readings that we heard."""
        if rhythm := self.settled:
            return rhythm.caught
        log = self.traffic.log
        return min((log.total_s(now) - log.total_at(now - 120.0)) / 120.0, 1.0) * self.presence(now)

    def adopt(self, rhythm: Rhythm, weight: float, now: float) -> None:
        """Takes a rhythm that was learned before a restart, or by a neighbour."""
        slot = max(int((now - rhythm.anchor) / rhythm.period_s) + 1, 1)
        self.rhythms = [replace(rhythm, weight=weight, slot=slot)]
        self.loose = 1.0 - weight
        self._normalise()

    def judge_periodic(self, rhythm: Rhythm) -> None:
        if self.verdict != "periodic":
            self.traffic.periodic += 1
            self.traffic.random -= self.verdict == "random"
            self.traffic.periods.learn_jitter(rhythm.jitter_s)
            self.verdict = "periodic"

    def absorb(self, sighting: Sighting, now: float) -> None:
        time = sighting.start
        if self.readings and (sighting.repeat or time <= self.last_heard):
            if 0.0 < time - self.last_copy < 5.0:
                self.copies.saw_gap(time - self.last_copy)
                self.traffic.copies.saw_gap(time - self.last_copy)
                self.last_copy = time
            return
        self.priority = sighting.priority
        self.rssi_dbm = sighting.rssi_dbm
        latest = self.latest if len(self.siblings) > 1 else self
        if steps := _counted(latest.counter, sighting.counter):
            self.counted_sent += steps
            self.counted_heard += 1
        if self.readings:
            self.airtime_s += 0.3 * (sighting.airtime_s - self.airtime_s)
            self._close_reading(now)
            self._follow(time, sighting.counter, now)
        else:
            self.airtime_s = sighting.airtime_s
            self.first_heard = time
            self._guess(time)
        self.readings += 1
        self.vain = 0.0
        self.last_heard = self.last_copy = time
        self.counter = sighting.counter
        self.listened_s = self.traffic.log.total_at(time)

    def pass_slots(self, now: float) -> None:
        """Counts the windows that ended in silence against their rhythms."""
        log = self.traffic.log
        delays_s = self.delays_s()
        tail_s = self.airtime_s + (delays_s[-1] if delays_s else 0.0)
        for rhythm in self.rhythms:
            rhythm.slot = max(rhythm.slot, int((now - rhythm.anchor) / rhythm.period_s) - 16)
            while True:
                centre = rhythm.anchor + rhythm.slot * rhythm.period_s
                if centre > now:
                    break
                spread_s = rhythm.spread_s(rhythm.slot)
                if centre + min(T.REACH * spread_s + tail_s, 0.5 * rhythm.period_s) > now:
                    break
                covered = log.covered(centre, spread_s, self.airtime_s, now)
                for delay_s in delays_s:
                    covered = max(covered, log.covered(centre + delay_s, spread_s, self.airtime_s, now))
                rhythm.miss(covered)
                self.vain += covered * (rhythm is self.rhythms[0])
        self._normalise()

    def delays_s(self) -> tuple[float, ...]:
        return (self.copies if self.copies.watched > 1.5 else self.traffic.copies).delays_s()

    def rate_per_s(self, now: float) -> float:
        best = self.best
        on_rhythm = (1.0 - self.loose) * best.delivery / best.period_s if best else 0.0
        return on_rhythm + (self.readings > 0) * self.loose * self.presence(now) / max(self.interval_s, 1.0) + 1e-9

    def guess_again(self) -> None:
        """For a sender heard once, when a peer's period has become known."""
        self.rhythms = []
        self._guess(self.last_heard)

    def _guess(self, time: float) -> None:
        """Starts from the sender's rhythm on another mode, if it has one, and from the usual periods."""
        if told := self.best:
            self.rhythms, self.loose = [told.shifted(0.9, time, 1.0)], 0.1
            return
        periods = self.traffic.periods
        for peak in periods.likeliest(self.hint.period_s if self.hint else None):
            jitter_s = periods.jitter_s(peak.period_s)
            variance = (peak.width * peak.period_s / jitter_s) ** 2
            weight = peak.mass * self.periodic_chance
            self.rhythms.append(Rhythm(weight, time, peak.period_s, jitter_s, 0.5, 0.0, variance))
        self.loose = 1.0 - sum(rhythm.weight for rhythm in self.rhythms)
        known = [track.best for track in self.siblings if track is not self and track.best and track.best.hits > 1]
        if known:
            moved = max(known, key=lambda rhythm: rhythm.anchor).shifted(1.0, time, 1.0)
            self.rhythms.append(replace(moved, tried=2.0, delivered=1.4, hits=2, counter=None))
        self._normalise()

    def _close_reading(self, now: float) -> None:
        """Learns from the copies of the previous reading, now that no more can come."""
        gap_s = self.copies.gap_s or self.traffic.copies.gap_s
        if gap_s:
            log = self.traffic.log
            whole = all(
                log.covered(time, 0.02 * gap_s, self.airtime_s, now) > 0.8
                for time in (self.last_copy + gap_s, self.last_heard - gap_s)
            )
            # Without a counter, every packet is a reading of its own.
            whole |= self.counter is None
            self.copies.gap_s = gap_s
            self.copies.saw_reading(self.last_copy - self.last_heard, whole)
            self.traffic.copies.saw_reading(self.last_copy - self.last_heard, whole)

    def _follow(self, time: float, counter: int | None, now: float) -> None:
        """Weighs every rhythm against chance on a new reading, and tries new rhythms if it was a surprise."""
        self.pass_slots(time)
        steps = _counted(self.counter, counter)
        exposure_s = max(self.traffic.log.total_at(time) - self.listened_s, 0.05)
        known = min(self.readings - 1, 8)
        by_chance = 1.0 / (LOG_RANGE * exposure_s)
        if known:
            prior_s = known * self.interval_s
            by_chance = 0.3 * by_chance + 0.7 * (prior_s / (prior_s + exposure_s)) ** (known + 1) / self.interval_s
        self.interval_s += (exposure_s - self.interval_s) / min(self.readings + 1, 200)

        rivals = [rhythm for rhythm in self.rhythms if rhythm.hits]
        self.loose = (1.0 - sum(rhythm.weight for rhythm in rivals)) * by_chance
        self.rhythms = [after for rhythm in rivals for after in self._explain(rhythm, time, counter, by_chance)]
        total = self.loose + sum(rhythm.weight for rhythm in self.rhythms)
        foreseen = sum(rhythm.weight for rhythm in self.rhythms if rhythm.last_fit == time) / total
        if foreseen < 0.7:
            if self.periodic_chance < 0.3:
                traffic = self.traffic
                traffic.random_reading(self.tempo)
                self.bursts.learn(traffic.bursts, traffic.log, self.last_copy, time, self.interval_s, self.tempo)
            if self.surprises < 8 or self.surprises % 4 == 0:
                self._propose(time, counter, steps, exposure_s, max(self.loose, 0.1 * total * (1.0 - foreseen)))
            old = self.remembered
            if old and all(
                abs(rhythm.period_s / old.period_s - 1.0) > 0.01
                for rhythm in self.rhythms
                if rhythm.weight > 0.2 * total
            ):
                self.rhythms.append(
                    replace(
                        old.shifted(total * self.periodic_chance, time, 1.0), counter=counter, tried=2.0, delivered=1.7
                    )
                )
            self.surprises += self.readings > 1
        elif self.rhythms[0].hits > 2:
            self.surprises = 0
        self._merge()
        self._normalise()
        self._judge()

    def _explain(self, rhythm: Rhythm, time: float, counter: int | None, by_chance: float) -> list[Rhythm]:
        """What becomes of a rhythm: it fits, or the reading is a stray and perhaps the start of a new phase."""
        time_heard = time
        slot = max(round((time - rhythm.anchor) / rhythm.period_s), 1)
        spread_s = rhythm.spread_s(slot)
        expected = rhythm.anchor + slot * rhythm.period_s
        time -= self._copy_delay_s(time, time - expected, spread_s)
        error_s = time - expected
        deviations = error_s / spread_s
        fit = rhythm.delivery * (2.0 + deviations * deviations) ** -1.5 / spread_s
        steps = _counted(rhythm.counter, counter)
        miscounted = steps and rhythm.counter_step and steps != slot * rhythm.counter_step
        if miscounted:
            fit *= 0.3 if steps > slot * rhythm.counter_step else 0.02
        stray = rhythm.stray_share * by_chance
        deviations *= T.SCALE
        if abs(deviations) < OUTLIER or (
            rhythm.hits < LOCKED_HITS and fit > stray and abs(error_s) < 0.1 * rhythm.period_s
        ):
            rhythm.weight *= fit + stray
            rhythm.hit(slot, error_s)
            if miscounted:
                rhythm.counter_step = 0
            rhythm.counter, rhythm.last_fit = counter, time_heard
            return [rhythm]
        jump = T.JUMP * by_chance
        moved = rhythm.shifted(
            rhythm.weight * (0.5 * fit + jump), time, min(abs(deviations), 8.0) if fit > jump else 1.0
        )
        moved.counter = counter
        if fit > jump:
            moved.last_fit = time_heard
        else:
            moved.hits = min(rhythm.hits, LOCKED_HITS)
            moved.strays += 0.3
        rhythm.weight *= 0.5 * fit + stray
        if fit > stray:
            rhythm.slot = max(rhythm.slot, slot + 1)
            rhythm.last_fit = time_heard
        else:
            rhythm.strays += 1.0
        return [rhythm, moved]

    def _copy_delay_s(self, time: float, late_s: float, spread_s: float) -> float:
        """How long after a reading's first copy the one that we heard is likely to have come."""
        delays_s = self.delays_s()
        if not delays_s:
            return 0.0
        gap_s = self.copies.gap_s or self.traffic.copies.gap_s
        unheard = 1.0
        total = mean_s = 0.0
        for copy in range(min(round(delays_s[-1] / gap_s), 24) + 1):
            delay_s = copy * gap_s
            if copy:
                unheard *= 1.0 - 0.95 * self.traffic.log.covered(time - delay_s, 0.002, self.airtime_s, time)
            chance = unheard * (4.0 + ((late_s - delay_s) / spread_s) ** 2) ** -2.5
            total += chance
            mean_s += chance * delay_s
        return mean_s / total

    def _propose(self, time: float, counter: int | None, steps: int, exposure_s: float, weight: float) -> None:
        """Shares `weight` between chance and the periods that divide the latest gap."""
        periods = self.traffic.periods
        gap_s = time - self.last_heard
        hinted_s = self.hint.period_s if self.hint else None
        if len(self.siblings) > 1:
            steps = 0
        scored = periods.divisions(self.last_heard, time, steps, self.traffic.log, self.airtime_s, hinted_s)
        periodic = max(self.periodic_chance, T.FMIN)
        total = periodic * sum(score for score, _ in scored) + (1.0 - periodic) * (1.0 if steps else gap_s / exposure_s)
        for score, parts in scored[:MOST_RHYTHMS]:
            share = 0.95 * weight * periodic * score / total
            rhythm = Rhythm.from_gap(share, time, gap_s, parts, periods.jitter_s(gap_s / parts))
            rhythm.counter, rhythm.counter_step = counter, int(steps == parts)
            self.rhythms.append(rhythm)
            self.loose = max(self.loose - share, 0.05 * self.loose)

    def _merge(self) -> None:
        if len(self.rhythms) < 2:
            return
        kept: list[Rhythm] = []
        for rhythm in sorted(self.rhythms, key=lambda rhythm: -rhythm.weight):
            for other in kept:
                near_s = 1.5 * other.spread_s(1)
                if abs(rhythm.period_s - other.period_s) < near_s and abs(rhythm.anchor - other.anchor) < near_s:
                    other.weight += rhythm.weight
                    break
            else:
                kept.append(rhythm)
        self.rhythms = kept

    def _normalise(self) -> None:
        rhythms = self.rhythms
        total = self.loose + sum([rhythm.weight for rhythm in rhythms])
        if len(rhythms) > 1:
            rhythms.sort(key=lambda rhythm: -rhythm.weight)
        self.rhythms = []
        self.loose = 1.0
        for rhythm in rhythms[: MOST_RHYTHMS if self.readings > 1 else 10]:
            rhythm.weight = min(rhythm.weight / total, 1.0 - T.FLOOR)
            if not self.rhythms and rhythm.hits > LOCKED_HITS and rhythm.misses > 1.0:
                # A sender that went out of range may come back in step.
                rhythm.weight = max(rhythm.weight, 0.3 / rhythm.misses)
            if (
                rhythm.weight > (LEAST_WEIGHT if rhythm.hits else T.PFLOOR / max(rhythm.period_s, 50.0))
                and rhythm.spread_s(rhythm.slot) < 0.2 * rhythm.period_s
            ):
                self.rhythms.append(rhythm)
                self.loose -= rhythm.weight
        self.loose = max(self.loose, T.FLOOR)

    def _judge(self) -> None:
        """Tells the mode what kind of sender this is, and checks that a period is not a multiple of the true one."""
        best, traffic = self.best, self.traffic
        if best and best.hits >= LOCKED_HITS and best.weight > 0.6:
            self.judge_periodic(best)
            self.remembered = best
            if not best.counter_step and best.hits in (4, 12, 40, 120):
                parts = [part for part in (2, 3, 5) if best.period_s / part > SHORTEST_S]
                self.rhythms += [best.divided(T.DIVW / part, part) for part in parts]
                self._normalise()
        elif self.surprises > 4 and not self.verdict:
            traffic.random += 1
            self.verdict = "random"


def _counted(earlier: int | None, later: int | None) -> int:
    """How many readings a counter says were sent; zero if it cannot tell."""
    if earlier is None or later is None or not 0 < later - earlier <= LONGEST_COUNT:
        return 0
    return later - earlier
