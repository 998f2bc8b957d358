"""Reads the `sensors` section."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...drivers.settings import SettingError
from ..service.text import quoted
from .names import find_name
from .payload_config import PayloadCatalogue
from .radio_config import ModeConfig, RadioConfig
from .settings import SensorSettings

MAX_SENSORS = 10_000
MAX_NAME = 128


@dataclass(frozen=True)
class SensorConfig:
    name: str
    settings: SensorSettings
    radio: str
    #: Where it may be heard: the mode that the YAML names, or all of its radio's.
    modes: tuple[ModeConfig, ...]
    #: Its address in the form of the driver and of each format. Empty if its packets do not say who sent them.
    addresses: tuple[str, ...]
    payloads: tuple[str, ...] | None


def read_sensors(
    listed: Mapping[str, SensorSettings], radios: Mapping[str, RadioConfig], payloads: PayloadCatalogue
) -> dict[str, SensorConfig]:
    if len(listed) > MAX_SENSORS:
        raise SettingError("sensors", f"more than {MAX_SENSORS:,} sensors", "Senders need no name to be delivered.")
    sensors = {}
    owners: dict[tuple[str, ...], str] = {}
    for name, settings in listed.items():
        sensor = sensors[name] = _read_sensor(name, settings, radios, payloads)
        claims: list[tuple[str, ...]] = [(sensor.radio, address) for address in sensor.addresses]
        for claim in claims or [(mode.label,) for mode in sensor.modes]:
            if owners.setdefault(claim, name) != name:
                cause = f"nothing tells this sensor from {quoted(owners[claim])}"
                advice = "Give each its own address." if claims else "Give each its own mode, or a `sender` field."
                raise SettingError(("sensors", name, "address"), cause, advice)
    return sensors


def _read_sensor(
    name: str, settings: SensorSettings, radios: Mapping[str, RadioConfig], payloads: PayloadCatalogue
) -> SensorConfig:
    key = ("sensors", name)
    if not 0 < len(name) <= MAX_NAME:
        raise SettingError(key, "not a usable name", f"Use 1 to {MAX_NAME} characters.")
    radio = radios[find_name((*key, "radio"), settings.radio, radios, "radio")]
    modes = radio.modes
    if settings.mode is not None:
        by_name = {mode.name: mode for mode in modes}
        modes = (by_name[find_name((*key, "mode"), settings.mode, by_name, f"mode of {radio.name}")],)
    own = payloads.find((*key, "payload"), settings.payload)
    tried = own if own is not None else {payload: None for mode in radio.modes for payload in mode.payloads}
    parsers: list[Callable[[str], str | None]] = [payloads.formats[payload].parse_sender for payload in tried]
    if radio.driver.names_senders:
        parsers.insert(0, radio.driver.parse_address)
    return SensorConfig(
        name, settings, radio.name, modes, _addresses((*key, "address"), settings.address, parsers), own
    )


def _addresses(key: tuple[str, ...], typed: str | None, parsers: list[Callable[[str], str | None]]) -> tuple[str, ...]:
    forms, problems = [], []
    for parse in parsers:
        try:
            if (form := parse((typed or "0").strip())) is not None:
                forms.append(form)
        except ValueError as error:
            problems.append(str(error))
    if typed is None:
        if forms or problems:
            raise SettingError(key, "missing", "Add `address:`. `modegate listen` shows who is sending.")
        return ()
    if problems and not forms:
        raise SettingError(key, f"{quoted(typed)} is no address on this radio: {problems[0]}", "Correct it.")
    if not forms:
        advice = "Give the payload a field named `sender`, or remove the address if it is the only sensor of its mode."
        raise SettingError(key, "neither this radio nor its payload says who sent a packet", advice)
    return tuple(dict.fromkeys(forms))
