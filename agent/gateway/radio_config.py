"""Reads the `radios` section, and works out which radios cannot be on together."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from ...drivers.radio import Radio
from ...drivers.registry import DRIVERS
from ...drivers.settings import SettingError
from ..service.yaml_file import Entry
from .names import find_name, find_plugin
from .payload_config import PayloadCatalogue
from .settings import ModeSettings, RadioSettings, check_name

MAX_RADIOS = 32
MAX_MODES = 64
#: The mode of a radio that lists none, as readings name it.
DEFAULT_MODE = "default"


@dataclass(frozen=True)
class ModeConfig:
    name: str
    #: Unique in the gateway: `<radio>-<mode>`, or `<radio>` if it lists no modes.
    label: str
    radio: str
    #: The driver's own mode settings, or `None` for the module's present ones.
    settings: Any
    payloads: tuple[str, ...]
    power_mw: float
    send_power_mw: float


@dataclass(frozen=True)
class RadioConfig:
    name: str
    driver_name: str
    driver: type[Radio[Any, Any]]
    settings: Any
    modes: tuple[ModeConfig, ...]
    always_on: bool
    retry_window_s: float
    power_line: str | None
    reset_line: str | None
    select: Mapping[str, bool]
    shares_port: bool = False

    @property
    def port(self) -> str | None:
        return getattr(self.settings, "port", None)

    def excludes(self, other: "RadioConfig") -> bool:
        return any(other.select.get(line, level) != level for line, level in self.select.items())


def read_radios(
    entries: Mapping[str, Entry], payloads: PayloadCatalogue, lines: Collection[str]
) -> dict[str, RadioConfig]:
    if len(entries) > MAX_RADIOS:
        raise SettingError("radios", f"more than {MAX_RADIOS} radios", "Spread them over several gateways.")
    radios = {}
    for name, entry in entries.items():
        with entry.blamed():
            radios[name] = _read_radio(name, entry, payloads, lines)
    for first, second in combinations(list(radios.values()), 2):
        with entries[second.name].blamed():
            _check_pair(first, second)
        if first.port and first.port == second.port:
            radios |= {radio.name: replace(radio, shares_port=True) for radio in (first, second)}
    return radios


def _read_radio(name: str, entry: Entry, payloads: PayloadCatalogue, lines: Collection[str]) -> RadioConfig:
    check_name((), name)
    driver = find_plugin(("driver",), entry.peek(RadioSettings, "driver"), DRIVERS, "driver")
    common: RadioSettings
    common, own = entry.read_parts(RadioSettings, driver.settings_type)
    if len(common.modes) > MAX_MODES:
        raise SettingError("modes", f"more than {MAX_MODES} modes", "List only those that your sensors use.")
    radio_payloads = payloads.find(("payload",), driver.default_payloads if common.payload is None else common.payload)

    def mode(mode_name: str, label: str, settings: Any, formats: tuple[str, ...] | None) -> ModeConfig:
        power_mw = driver.power_mw(own, settings) if common.power_mw is None else common.power_mw
        send_power_mw = max(power_mw, driver.send_power_mw(own, settings))
        formats = radio_payloads or () if formats is None else formats
        return ModeConfig(mode_name, label, name, settings, formats, power_mw, send_power_mw)

    modes: list[ModeConfig] = []
    for mode_name, mode_entry in common.modes.items():
        check_name(("modes", mode_name), mode_name)
        extra, settings = mode_entry.read_parts(ModeSettings, driver.mode_type)
        if twin := next((other for other in modes if other.settings == settings), None):
            advice = "Remove one. A mode takes a list of payloads."
            raise SettingError(("modes", mode_name), f"has the same parameters as the mode {twin.name}", advice)
        formats = payloads.find(("modes", mode_name, "payload"), extra.payload)
        modes.append(mode(mode_name, f"{name}-{mode_name}", settings, formats))
    driver.check(own, {listed.name: listed.settings for listed in modes})

    def line(key: str, typed: str) -> str:
        return find_name((key,), typed, lines, "entry of `lines`")

    radio = RadioConfig(
        name=name,
        driver_name=common.driver.lower(),
        driver=driver,
        settings=own,
        modes=tuple(modes or [mode(DEFAULT_MODE, name, None, None)]),
        always_on=driver.always_on if common.always_on is None else common.always_on,
        retry_window_s=driver.retry_window_s if common.retry_window_s is None else common.retry_window_s,
        power_line=None if common.power_line is None else line("power_line", common.power_line),
        reset_line=None if common.reset_line is None else line("reset_line", common.reset_line),
        select={line("select", typed): level for typed, level in common.select.items()},
    )
    if radio.reset_line in radio.select or radio.power_line in {*radio.select, radio.reset_line} - {None}:
        raise SettingError((), "one line has two jobs here", "Give power, reset and `select` a line each.")
    return radio


def _check_pair(first: RadioConfig, second: RadioConfig) -> None:
    if first.port and first.port == second.port and not first.excludes(second):
        advice = "Give each its own port or, behind a multiplexer, opposite levels of a `select` line."
        raise SettingError("port", f"the radio {first.name} is on this port too", advice)
    if labels := {mode.label for mode in first.modes} & {mode.label for mode in second.modes}:
        raise SettingError((), f"this and the radio {first.name} both have a mode called {min(labels)}", "Rename one.")
    for one, other in ((first, second), (second, first)):
        if shared := {one.power_line, one.reset_line} & {other.power_line, other.reset_line, *other.select} - {None}:
            cause = f"the line {shared.pop()} also serves the radio {first.name}"
            raise SettingError((), cause, "Only `select` lines can be shared.")
    if first.excludes(second) and (first.always_on or second.always_on):
        name = first.name if first.always_on else second.name
        cause = f"this and the radio {first.name} take turns on a multiplexer, but {name} is always on"
        raise SettingError("select", cause, f"Give {name} its own connection, or set `always_on: false` on it.")
