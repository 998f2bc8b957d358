"""Raises an event when a named sensor falls silent, was never heard, or is back."""

import asyncio
import logging
import time
from collections import Counter, deque
from typing import Any

from ...service.mqtt_connection import Message
from ..context import Context, joined
from ..reading import iso_time, to_json
from .senders import Sender, Senders
from .silence import LEAST_CYCLE_S, Search, missed_its_windows

log = logging.getLogger(__name__)

EVERY_S = 1.0
KEPT = 20
#: For a sensor of which nothing is known: it is reported after about an hour of listening.
ASSUMED_PERIOD_S = 1200.0
SILENT_AFTER_PERIODS = 3.5
#: A sensor that the gateway has had no time to settle is reported all the same, as `overdue`.
UNSETTLED_AFTER_PERIODS = 30
#: A radio that is back within this was a hiccup.
RADIO_DOWN_S = 10.0
#: Fewer readings can fit a period by chance.
READINGS_FOR_A_PERIOD = 8
_LONGEST_TURN_S = 0.002


class Events:
    def __init__(self, context: Context) -> None:
        self.latest: deque[dict[str, Any]] = deque(maxlen=KEPT)
        self._context = context
        self._count = 0
        #: When each sensor in alarm had last been heard.
        self._quiet_since: dict[str, float] = {}
        self._searches: dict[str, tuple[object, Search]] = {}
        self._down_since: dict[str, float] = {}

    async def review(self) -> None:
        named, now = self._context.shared(Senders).named, time.monotonic()
        supervisors = self._context.director.supervisors
        self._down_since = {name: self._down_since.get(name, now) for name, it in supervisors.items() if it.error}
        self._quiet_since = {name: at for name, at in self._quiet_since.items() if name in named}
        self._searches = {name: search for name, search in self._searches.items() if name in named}
        for sender in named.values():
            if sender.studied != sender.readings and now - sender.at > EVERY_S:
                self._study(sender)
            self._review(sender, now)
            if time.monotonic() - now > _LONGEST_TURN_S:
                await asyncio.sleep(0)
                now = time.monotonic()

    def _study(self, sender: Sender) -> None:
        """One sensor at a time, and once it pauses. Asking the scheduler for all would stall the radios."""
        sender.studied, tracker = sender.readings, self._context.director.scheduler.tracker
        tracks = tracker.senders.get(sender.name, [])
        for track in tracks:
            if track.pending:
                tracker.review(track, time.monotonic())
        if sum(track.readings for track in tracks) >= READINGS_FOR_A_PERIOD and (rhythm := tracks[0].latest.settled):
            sender.rhythm = rhythm.period_s, rhythm.jitter_s

    def _review(self, sender: Sender, now: float) -> None:
        if sender.alarm and sender.at > (since := self._quiet_since[sender.name]):
            sender.alarm = None
            self._raise("back", sender, sender.at - since, None)
        period_s, quiet_s = sender.period_s or (None if sender.last else ASSUMED_PERIOD_S), now - sender.at
        if sender.alarm not in (None, "overdue") or not period_s:
            return
        periods = quiet_s / max(period_s, LEAST_CYCLE_S)
        if periods < SILENT_AFTER_PERIODS:
            return
        if cause := self._cause(sender, period_s, now):
            sender.alarm = "silent" if sender.last or sender.rhythm else "never_heard"
            self._searches.pop(sender.name, None)
        elif periods > UNSETTLED_AFTER_PERIODS and not sender.alarm:
            sender.alarm, cause = "overdue", "listened_too_little"
        else:
            return
        self._quiet_since[sender.name] = sender.at
        self._raise(sender.alarm, sender, quiet_s, cause)

    def _cause(self, sender: Sender, period_s: float, now: float) -> str | None:
        """`None` while the sensor may only have been missed."""
        assert sender.sensor
        if now - self._down_since.get(sender.sensor.radio, now) > RADIO_DOWN_S:
            return "radio_failed"
        traffic = self._context.director.scheduler.tracker.by_name
        heard_on = [label for label in sender.modes if label in traffic]
        modes = [traffic[label] for label in heard_on or [mode.label for mode in sender.sensor.modes]]
        logs = [mode.log for mode in modes]
        airtime_s = sender.last.packet.airtime_s if sender.last else max(mode.airtime_s for mode in modes)
        rhythm = sender.rhythm if len(heard_on) == 1 else None
        if rhythm and missed_its_windows(logs[0], sender.reading_started, *rhythm, airtime_s, now):
            return "not_heard"
        # A learned period wavers in its last digits, which must not start the search again.
        premise = sender.at, sender.sensor.settings.period_s, sender.rhythm is None, len(logs)
        if sender.name not in self._searches or self._searches[sender.name][0] != premise:
            self._searches[sender.name] = (
                premise,
                Search(sender.at, period_s, airtime_s, len(logs), hops=bool(heard_on)),
            )
        return "not_heard" if self._searches[sender.name][1].is_exhausted(logs, now) else None

    def _raise(self, kind: str, sender: Sender, quiet_s: float, cause: str | None) -> None:
        context = self._context
        self._count += 1
        event = {
            "id": f"{context.config.name}-{context.token}-event-{self._count}",
            "time": iso_time(context.outbox.clock.time_ms(time.monotonic())),
            "gateway": context.config.name,
            "event": kind,
            "sensor": sender.name,
            "quiet_s": round(quiet_s),
        } | ({"cause": cause} if cause else {})
        self.latest.appendleft(event)
        context.notify(Message(context.topic("events"), to_json(event)))
        level = logging.WARNING if cause else logging.INFO
        log.log(level, "sensor %s: %s after %d s", sender.name, kind.replace("_", " "), quiet_s)


async def report_silence(context: Context) -> None:
    senders, events = context.shared(Senders), context.shared(Events)

    def tally() -> dict[str, Any]:
        now = time.monotonic()
        return {"sensor_states": dict(Counter(sender.state(now) for sender in senders.named.values()))}

    with joined(context.status_parts, tally):
        while senders.named:
            await asyncio.sleep(EVERY_S)
            await events.review()
        await asyncio.Future()
