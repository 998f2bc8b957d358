"""Works out who sent a packet and what it says. Foreign bytes never become a value."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ...drivers.packet import Packet
from ...drivers.payloads.format import Decoded, MisfitError, PayloadFormat
from .config import Config
from .radio_config import ModeConfig
from .sensor_config import SensorConfig

log = logging.getLogger(__name__)

MAX_ADDRESS = 128


@dataclass(slots=True)
class Interpretation:
    #: The sensor's name, or `<radio>-<address>`.
    sender: str
    address: str | None
    sensor: SensorConfig | None
    decoded: Decoded | None
    error: str | None
    #: Whether it is named, or speaks a format that only sensors do.
    is_sensor: bool


class Decoder:
    def __init__(self, config: Config) -> None:
        self._names = config.sensors
        self._by_address: dict[tuple[str, str], SensorConfig] = {}
        self._by_mode: dict[str, SensorConfig] = {}
        self._crashed: set[str] = set()
        of_sensors: dict[str, dict[str, None]] = defaultdict(dict)
        for sensor in config.sensors.values():
            self._by_address |= {(sensor.radio, address): sensor for address in sensor.addresses}
            if not sensor.addresses:
                self._by_mode |= {mode.label: sensor for mode in sensor.modes}
            of_sensors[sensor.radio] |= dict.fromkeys(sensor.payloads or ())
        formats = {name: payload.build() for name, payload in config.payloads.items()}
        self._candidates: dict[str, dict[str, PayloadFormat[Any]]] = {
            mode.label: {name: formats[name] for name in (*mode.payloads, *of_sensors[mode.radio])}
            for mode in config.modes.values()
        }

    def interpret(self, packet: Packet, mode: ModeConfig) -> Interpretation:
        fits: dict[str, Interpretation] = {}
        misfits: dict[str, str] = {}
        for name, candidate in self._candidates[mode.label].items():
            try:
                decoded = candidate.decode(packet)
            except MisfitError as misfit:
                misfits[name] = str(misfit)
                continue
            except Exception as error:  # a faulty plugin must not cost the packet
                misfits[name] = self._note_crash(name, error)
                continue
            found = self._identify(mode, packet.address if decoded.sender is None else decoded.sender)
            if name in _expected(found.sensor, mode):
                found.decoded, found.error = decoded, decoded.error
                found.is_sensor |= candidate.marks_sensor
                fits[name] = found
            else:
                misfits[name] = f"not the payload of {found.sender}"
        if len(fits) == 1:
            return fits.popitem()[1]
        found = self._identify(mode, packet.address)
        if fits:
            found.error = f"fits more than one payload: {', '.join(fits)}"
            found.is_sensor |= any(fit.is_sensor for fit in fits.values())
        else:
            reasons = (f"{name}: {misfits[name]}" for name in _expected(found.sensor, mode) or misfits)
            found.error = "; ".join(reasons) or "no payload is set for this radio"
        return found

    def _identify(self, mode: ModeConfig, address: str | None) -> Interpretation:
        sensor = self._by_mode.get(mode.label) if address is None else self._by_address.get((mode.radio, address))
        if sensor:
            return Interpretation(sensor.name, address, sensor, None, None, True)
        name = f"{mode.radio}-{'unknown' if address is None else address[:MAX_ADDRESS]}"
        while name in self._names:  # a stranger must not pass for a sensor that happens to have this name
            name += "~"
        return Interpretation(name, address, None, None, None, False)

    def _note_crash(self, name: str, error: Exception) -> str:
        if name not in self._crashed:
            self._crashed.add(name)
            log.exception("the payload %s has a fault", name)
        return f"the format failed ({type(error).__name__})"


def _expected(sensor: SensorConfig | None, mode: ModeConfig) -> tuple[str, ...]:
    return mode.payloads if sensor is None or sensor.payloads is None else sensor.payloads
