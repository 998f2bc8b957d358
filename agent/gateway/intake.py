"""Turns packets into readings: decodes them, drops repeats and passers-by, and gives each reading its id."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ...drivers.packet import Packet
from .config import Config
from .decoder import Decoder, Interpretation
from .radio_config import ModeConfig, RadioConfig
from .reading import Reading, iso_time, to_json
from .repeats import RepeatFilter
from .wall_clock import WallClock


@dataclass(slots=True)
class Heard:
    """A packet and what became of it."""

    packet: Packet
    mode: ModeConfig
    found: Interpretation
    priority: float
    #: `None` for a repeat.
    reading: Reading | None

    @property
    def counter(self) -> int | None:
        return self.found.decoded.counter if self.found.decoded else None


class Intake:
    def __init__(self, config: Config, token: str, clock: WallClock, drops: Counter[str]) -> None:
        self.readings = 0
        self.repeats = 0
        self._token = token
        self._clock = clock
        self._drops = drops
        self._repeat_filter = RepeatFilter(drops)
        self.decoder = Decoder(config)
        self._gateway = config.name

    def take(self, packet: Packet, radio: RadioConfig, mode: ModeConfig, listened_s: float) -> Heard | None:
        """`listened_s` is how long this radio has listened in all. `None` for a passer-by, of whom nothing is kept."""
        found = self.decoder.interpret(packet, mode)
        if radio.driver.hears_passers_by and not found.is_sensor:
            self._drops["passer_by"] += 1
            return None
        heard = Heard(packet, mode, found, found.sensor.settings.priority if found.sensor else 1.0, None)
        if self._is_repeat(heard, radio, listened_s):
            self.repeats += 1
            return heard
        self.readings += 1
        time_ms = self._clock.time_ms(packet.at)
        fields: dict[str, Any] = {
            "id": f"{self._gateway}-{self._token}-{self.readings}",
            "time": iso_time(time_ms),
            "gateway": self._gateway,
        }
        if self._clock.uncertain:
            fields["time_uncertain"] = True
        heard.reading = Reading(found.sender, time_ms, heard.priority, _body(fields | describe(heard)), packet.at)
        return heard

    def _is_repeat(self, heard: Heard, radio: RadioConfig, listened_s: float) -> bool:
        sender, sensor, counter = heard.found.sender, heard.found.sensor, heard.counter
        if counter is not None:
            return self._repeat_filter.is_counted_repeat(sender, counter, heard.packet)
        # A sender that is due again is not retrying or lingering, however steady its bytes.
        due_s = sensor.settings.period_s / 2 if sensor and sensor.settings.period_s else math.inf
        window_s = min(radio.retry_window_s, due_s)
        if radio.driver.repeats_extend_window:
            return self._repeat_filter.is_same_visit(sender, heard.packet, window_s, listened_s, due_s)
        return self._repeat_filter.is_retry(sender, heard.packet, window_s)


def describe(heard: Heard) -> dict[str, Any]:
    """The fields of a reading that come from its packet."""
    packet, found = heard.packet, heard.found
    fields: dict[str, Any] = {"sensor": found.sender, "radio": heard.mode.radio, "mode": heard.mode.name}
    if packet.rssi_dbm is not None:
        fields["rssi_dbm"] = packet.rssi_dbm
    if packet.snr_db is not None:
        fields["snr_db"] = packet.snr_db
    if decoded := found.decoded:
        if decoded.counter is not None:
            fields["counter"] = decoded.counter
        fields["values"] = decoded.values
        if decoded.units:
            fields["units"] = decoded.units
    fields["raw"] = packet.data.hex()
    if found.error:
        fields["error"] = found.error
    return fields


def _body(fields: dict[str, Any]) -> bytes:
    try:
        return to_json(fields)
    except (ValueError, TypeError):  # a plugin gave NaN, or something that JSON lacks
        plain = {key: value for key, value in fields.items() if isinstance(value, str)}
        return to_json(plain | {"error": "the payload gave a value that is not a number or text"})
