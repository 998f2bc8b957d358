"""A gateway's YAML, read and checked as a whole. Nothing here touches hardware."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path

from ...drivers.settings import SettingError
from ..scheduling.rig import Hint, Mode, Rig, lora_airtime_s
from ..scheduling.turns import budget_problem, taking_turns
from ..service.yaml_file import open_document
from .fleet.settings import FleetSettings
from .learn.settings import LearnSettings
from .payload_config import PayloadCatalogue, PayloadConfig
from .radio_config import ModeConfig, RadioConfig, read_radios
from .sensor_config import SensorConfig, read_sensors
from .settings import GatewaySettings, StorageSettings
from .watch.settings import WatchSettings

TOP_LEVEL = (GatewaySettings, StorageSettings, WatchSettings, LearnSettings, FleetSettings)


@dataclass(frozen=True)
class Config:
    path: Path
    sha256: str
    name: str
    #: The top-level keys. Radios, payloads and sensors are below, with their names followed.
    settings: GatewaySettings
    storage: StorageSettings
    watch: WatchSettings
    learn: LearnSettings
    fleet: FleetSettings
    radios: Mapping[str, RadioConfig]
    payloads: Mapping[str, PayloadConfig]
    sensors: Mapping[str, SensorConfig]

    @cached_property
    def modes(self) -> dict[str, ModeConfig]:
        return {mode.label: mode for radio in self.radios.values() for mode in radio.modes}

    @cached_property
    def rig(self) -> Rig:
        radios = self.radios.values()
        return Rig(
            modes=tuple(
                Mode(mode.label, radio.name, radio.driver.kind, mode.power_mw, radio.driver.switch_s, _airtime_s(mode))
                for radio in radios
                for mode in radio.modes
            ),
            max_radios_on=self.settings.schedule.max_radios_on,
            power_budget_mw=self.settings.schedule.power_budget_mw,
            always_on=frozenset(radio.name for radio in radios if radio.always_on),
            exclusive=tuple(frozenset((a.name, b.name)) for a, b in combinations(radios, 2) if a.excludes(b)),
            position_m=self.settings.position_m,
        )

    @property
    def hints(self) -> list[Hint]:
        return [
            Hint(
                sender=sensor.name,
                modes=tuple(mode.label for mode in sensor.modes),
                period_s=sensor.settings.period_s,
                priority=sensor.settings.priority,
                kind=sensor.settings.kind,
                position_m=sensor.settings.position_m,
            )
            for sensor in self.sensors.values()
        ]


def load_config(path: Path) -> Config:
    """Raises `InputError` with file, line, key, cause and a suggestion."""
    document = open_document(path)
    settings: GatewaySettings
    settings, storage, watch, learn, fleet = document.read_parts(*TOP_LEVEL)
    with document.blamed():
        payloads = PayloadCatalogue(settings.payloads)
        radios = read_radios(settings.radios, payloads, settings.lines)
        sensors = read_sensors(settings.sensors, radios, payloads)
        config = Config(
            path=path,
            sha256=hashlib.sha256(path.read_bytes()).hexdigest(),
            name=settings.name,
            settings=replace(settings, payloads={}, sensors={}),
            storage=storage,
            watch=watch,
            learn=learn,
            fleet=fleet,
            radios=radios,
            payloads=payloads.configs,
            sensors=sensors,
        )
        _check_budget(config)
        _check_downlinks(config)
        for part in (watch, learn, fleet):
            part.check(config)
    if settings.mqtt and (entry := document.child("mqtt")):
        with entry.blamed():
            settings.mqtt.credentials()
    if settings.schedule.model and (entry := document.child("schedule")):
        with entry.blamed():
            _check_model(settings.schedule.model)
    return config


def _airtime_s(mode: ModeConfig) -> float | None:
    factor = getattr(mode.settings, "spreading_factor", None)
    return lora_airtime_s(factor) if factor else None


def _check_budget(config: Config) -> None:
    for radio in config.radios.values() if config.rig.power_budget_mw is not None else ():
        if radio.driver.rests_powered and not radio.always_on and not radio.power_line:
            raise SettingError(
                ("radios", radio.name, "always_on"),
                "this module draws its full power even when it is not listened to, which would break `power_budget_mw`",
                "Give it a `power_line`, or remove `always_on: false`.",
            )
    if problem := budget_problem(config.rig):
        cause, _, ways_out = problem.partition("; ")
        key = "max_radios_on" if "max_radios_on" in problem else "power_budget_mw"
        raise SettingError(("schedule", key), cause, f"{ways_out[0].upper()}{ways_out[1:]}.")
    in_turn = set(taking_turns(config.rig))
    for sensor in config.sensors.values():
        if sensor.settings.critical and (labels := [mode.label for mode in sensor.modes if mode.label in in_turn]):
            raise SettingError(
                ("sensors", sensor.name, "critical"),
                f"its mode {labels[0]} takes turns, so readings would be missed",
                "Give it a radio with one mode and `always_on: true`, raise the budget, or remove `critical`.",
            )


def _check_downlinks(config: Config) -> None:
    downlinks = config.settings.downlinks
    if downlinks.enabled and not downlinks.region and any(it.driver.kind == "lora" for it in config.radios.values()):
        advice = "Add `region:`, such as eu868."
        raise SettingError(("downlinks", "region"), "missing, and the law on LoRa transmissions depends on it", advice)


def _check_model(path: Path) -> None:
    # The daemon survives a damaged model, so only a wrong path is the file's fault.
    if not path.exists():
        raise SettingError("model", f"{path} does not exist", "Correct the path, or remove it for the shipped model.")
