"""What was last heard from each sender. All times are monotonic."""

import time
from array import array
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from ....drivers.payloads.format import Value
from ..config import Config
from ..context import Context
from ..intake import Heard
from ..sensor_config import SensorConfig

MAX_STRANGERS = 500
MAX_VALUES = 64
RECENT = 24
#: A counter that moves further than this has restarted or wrapped.
LONGEST_GAP = 2000
#: Two readings in a row were missed.
OLD_AFTER_PERIODS = 2.5
LEAST_OLD_AFTER_S = 2.0
OLD_WITHOUT_PERIOD_S = 300.0


def old_after_s(period_s: float | None) -> float:
    return max(OLD_AFTER_PERIODS * period_s, LEAST_OLD_AFTER_S) if period_s else OLD_WITHOUT_PERIOD_S


@dataclass(slots=True)
class Series:
    """One value of one sender. It has its own age, as some sensors send each value in a packet of its own."""

    unit: str | None
    value: Value = None
    at: float = 0.0
    recent: "array[float]" = field(default_factory=lambda: array("d"))


@dataclass(slots=True)
class Sender:
    name: str
    sensor: SensorConfig | None
    #: Its latest packet or, before the first, when the gateway began to wait for one.
    at: float
    last: Heard | None = None
    readings: int = 0
    reading_started: float = 0.0
    values: dict[str, Series] = field(default_factory=dict)
    modes: tuple[str, ...] = ()
    counter: int | None = None
    counted_sent: int = 0
    counted_heard: int = 0
    #: The latest period and jitter that the tracker was sure of.
    rhythm: tuple[float, float] | None = None
    #: How many readings it had sent when the tracker was last asked.
    studied: int = -1
    #: `silent`, `never_heard` or `overdue`, from when that is reported until the sensor is back.
    alarm: str | None = None

    @property
    def period_s(self) -> float | None:
        return (self.sensor and self.sensor.settings.period_s) or (self.rhythm and self.rhythm[0])

    def state(self, now: float) -> str:
        if self.alarm or not self.last:
            return self.alarm or "waiting"
        if (period_s := self.period_s) and now - self.at > old_after_s(period_s):
            return "overdue"
        return "undecoded" if self.last.found.decoded is None else "ok"

    def describe(self, now: float, *, recent: bool = False) -> dict[str, Any]:
        last, sensor, period_s = self.last, self.sensor, self.period_s
        values: dict[str, dict[str, Any]] = {}
        # A learned period would not do: each of a sensor's values may have a longer one.
        max_age_s = old_after_s(sensor.settings.period_s if sensor else None)
        for name, series in self.values.items():
            age_s = now - series.at
            values[name] = {
                "value": series.value,
                "unit": series.unit,
                "age_s": round(age_s, 1),
                "old": age_s > max_age_s,
            }
            if recent:
                values[name]["recent"] = series.recent.tolist()
        return {
            "name": self.name,
            "named": sensor is not None,
            "state": self.state(now),
            "radio": last.mode.radio if last else sensor and sensor.radio,
            "mode": last and last.mode.name,
            "address": last.found.address if last else sensor and sensor.settings.address,
            "age_s": last and round(now - self.at, 1),
            "period_s": period_s and round(period_s, 2),
            "rssi_dbm": last and last.packet.rssi_dbm,
            "readings": self.readings,
            "coverage": round(self.counted_heard / self.counted_sent, 3) if self.counted_sent else None,
            "values": values,
            "error": last and last.found.error,
        }


class Senders:
    """Every named sensor, and the strangers heard most lately. Get it with `context.shared`: it outlives a reload."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._config: Config | None = None
        self._named: dict[str, Sender] = {}
        self._strangers: OrderedDict[str, Sender] = OrderedDict()
        context.observers.append(self._note)

    @property
    def named(self) -> dict[str, Sender]:
        if self._config is not self._context.config:
            self._follow(self._context.config)
        return self._named

    def everyone(self) -> list[Sender]:
        return [*self.named.values(), *reversed(self._strangers.values())]

    def _follow(self, config: Config) -> None:
        """A name that now stands for another device starts afresh."""
        self._config, earlier, self._named, now = config, self._named, {}, time.monotonic()
        for name, sensor in config.sensors.items():
            sender = earlier.get(name)
            if not (sender and sender.sensor and _device(sender.sensor) == _device(sensor)):
                sender = Sender(name, sensor, now)
            sender.sensor = sensor
            self._named[name] = sender
            for address in sensor.addresses or ("unknown",):
                self._strangers.pop(f"{sensor.radio}-{address}", None)

    def _stranger(self, name: str) -> Sender:
        if sender := self._strangers.get(name):
            self._strangers.move_to_end(name)
            return sender
        if len(self._strangers) >= MAX_STRANGERS:
            self._strangers.popitem(last=False)
            self._context.drops["stranger_unlisted"] += 1
        sender = self._strangers[name] = Sender(name, None, 0.0)
        return sender

    def _note(self, heard: Heard) -> None:
        found, packet = heard.found, heard.packet
        sender = self.named[found.sender] if found.sensor else self._stranger(found.sender)
        sender.last = heard
        sender.at = at = packet.at
        if heard.reading is None:  # a repeat is a sign of life, but makes no value newer
            return
        sender.readings += 1
        sender.reading_started = at - packet.airtime_s
        if heard.mode.label not in sender.modes:
            sender.modes += (heard.mode.label,)
        if (decoded := found.decoded) is None:
            return
        if (counter := decoded.counter) is not None:
            if sender.counter is not None and 0 < (gap := counter - sender.counter) <= LONGEST_GAP:
                sender.counted_sent += gap
                sender.counted_heard += 1
            sender.counter = counter
        values = sender.values
        for name, value in decoded.values.items():
            if (series := values.get(name)) is None:
                if len(values) >= MAX_VALUES:
                    del values[min(values, key=lambda name: values[name].at)]
                    self._context.drops["value_unlisted"] += 1
                series = values[name] = Series(decoded.units.get(name))
            if isinstance(value, (int, float)):
                if -1e300 < value < 1e300:
                    series.recent.append(value)
                    del series.recent[:-RECENT]
                else:  # a plugin's NaN, or a whole number that no float holds
                    value = None
            elif not isinstance(value, str):
                value = None
            series.value, series.at = value, at


def _device(sensor: SensorConfig) -> object:
    return sensor.radio, sensor.addresses or [mode.label for mode in sensor.modes]
