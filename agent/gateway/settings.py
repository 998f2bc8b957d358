"""The keys of a gateway's YAML. Drivers and payload formats declare their own."""

import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from ...drivers.settings import About, SettingError
from ..scheduling.rig import Position
from ..service.mqtt_settings import BrokerSettings
from ..service.yaml_file import Entry

HOSTNAME = "{hostname}"
_NAME = re.compile(r"\w[\w .-]{0,63}")
_MAX_DISTANCE_M = 1e8

Payloads = Annotated[
    tuple[str, ...] | None, About("The formats to try: built-in ones, or names from `payloads`. Exactly one must fit.")
]
Place = Annotated[Position | None, About("[x, y, z] in metres, on the site's grid.", -_MAX_DISTANCE_M, _MAX_DISTANCE_M)]


def check_name(key: str | tuple[str, ...], name: str) -> None:
    """For names that become part of a topic, an ACL or a path."""
    if not _NAME.fullmatch(name):
        advice = "Use up to 64 letters, digits, spaces, `-`, `_` and `.`, starting with a letter or a digit."
        raise SettingError(key, "not a usable name", advice)


@dataclass(frozen=True, kw_only=True)
class MqttSettings(BrokerSettings):
    drain_per_s: Annotated[float, About("How many backlog readings go out a second, behind live ones.", 1, 1e6)] = 200


@dataclass(frozen=True, kw_only=True)
class ScheduleSettings:
    policy: Annotated[Literal["pnn", "tracker", "rotation"], About("What decides where to listen.")] = "pnn"
    model: Annotated[Path | None, About("A model from `modegate train`, in place of the shipped one.")] = None
    max_radios_on: Annotated[int | None, About("How many radios may be on at once. Default: all.", 1)] = None
    power_budget_mw: Annotated[float | None, About("What the radios may draw together, at any instant.", 0)] = None


@dataclass(frozen=True, kw_only=True)
class StorageSettings:
    outbox_readings: Annotated[
        int, About("Undelivered readings to keep. Past that, the oldest of the lowest priority are shed.", 1)
    ] = 2_000_000
    history_days: Annotated[float, About("How long delivered readings are kept. 0 keeps none.", 0, 36_500)] = 7
    history_mib: Annotated[int, About("The most disk that they may take, compressed.", 1, 2**30)] = 256


@dataclass(frozen=True, kw_only=True)
class DownlinkSettings:
    enabled: Annotated[bool, About("Whether messages on `send/<sensor>` are transmitted.")] = False
    region: Annotated[
        Literal["eu868", "eu433", "us915", "au915"] | None, About("Whose rules LoRa transmissions follow.")
    ] = None
    max_age_s: Annotated[
        float, About("A command that cannot go out within this of its `time` is dropped.", 1, 3600)
    ] = 30


@dataclass(frozen=True, kw_only=True)
class LineSettings:
    chip: Annotated[str | None, About("A GPIO chip, such as gpiochip0. Needs the `gpio` extra.")] = None
    offset: Annotated[int | None, About("The line's number on that chip.", 0, 65535)] = None
    port: Annotated[str | None, About("Or a serial port, whose RTS or DTR is the line.")] = None
    signal: Annotated[Literal["rts", "dtr"] | None, About("Which of that port's signals.")] = None
    active_low: Annotated[bool, About("Whether a low level means on.")] = False

    def __post_init__(self) -> None:
        given = {key for key in ("chip", "offset", "port", "signal") if getattr(self, key) is not None}
        if given not in ({"chip", "offset"}, {"port", "signal"}):
            raise SettingError((), "not one line", "Give `chip` and `offset`, or else `port` and `signal`.")


@dataclass(frozen=True, kw_only=True)
class ModeSettings:
    payload: Payloads = None


@dataclass(frozen=True, kw_only=True)
class RadioSettings:
    driver: Annotated[str, About("The kind of module, such as rak3172, xbee, m100 or bluetooth.")]
    payload: Payloads = None
    modes: Annotated[
        dict[str, Entry], About("Named sets of parameters, which take turns. Default: the module's present ones.")
    ] = field(default_factory=dict)
    always_on: Annotated[bool | None, About("Never switch it off. Default: true for ZigBee, else false.")] = None
    power_mw: Annotated[float | None, About("What it draws while listening. Default: the driver's figure.", 0)] = None
    retry_window_s: Annotated[
        float | None, About("Identical packets with no counter within this time are one reading. Default: about 3.", 0)
    ] = None
    power_line: Annotated[str | None, About("The line that powers it. It is cut whenever the radio is off.")] = None
    reset_line: Annotated[str | None, About("The line that resets it when it stops answering.")] = None
    select: Annotated[
        dict[str, bool], About("The level of each multiplexer line that connects it to a shared UART or antenna.")
    ] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PayloadSettings:
    format: Annotated[str, About("Such as binary, text or lorawan. The other keys are that format's.")]


@dataclass(frozen=True, kw_only=True)
class SensorSettings:
    radio: Annotated[str, About("The radio that hears it.")]
    address: Annotated[str | None, About("As the radio or the payload's `sender` field gives it.")] = None
    mode: Annotated[str | None, About("The mode it uses. A hint that speeds discovery.")] = None
    payload: Payloads = None
    period_s: Annotated[
        float | None, About("How often it reports. A hint, which also lets silence be reported.", 0.01, 1e7)
    ] = None
    priority: Annotated[float, About("Its weight in coverage, and in what a full outbox keeps.", 0.01, 1000)] = 1
    critical: Annotated[bool, About("Refuse any set-up in which its mode takes turns.")] = False
    kind: Annotated[str | None, About("What it measures, such as gas or temperature.")] = None
    position_m: Place = None


@dataclass(frozen=True, kw_only=True)
class GatewaySettings:
    gateway: Annotated[str, About('Its name in topics. "{hostname}", in quotes, stands for the host\'s name.')]
    state_dir: Annotated[Path, About("Where the outbox and what was learned are kept.")] = Path("/var/lib/modegate")
    position_m: Place = None
    mqtt: Annotated[MqttSettings | None, About("The broker. Leave out to keep readings on the gateway.")] = None
    schedule: Annotated[ScheduleSettings, About("The policy and the budget.")] = ScheduleSettings()
    radios: Annotated[dict[str, Entry], About("The modules, each under a name of your choice.")]
    payloads: Annotated[dict[str, Entry], About("Named packet layouts.")] = field(default_factory=dict)
    sensors: Annotated[dict[str, SensorSettings], About("Senders that get a name.")] = field(default_factory=dict)
    lines: Annotated[dict[str, LineSettings], About("Power, reset and multiplexer lines.")] = field(
        default_factory=dict
    )
    downlinks: Annotated[DownlinkSettings, About("Sending to sensors.")] = DownlinkSettings()
    neighbours: Annotated[tuple[str, ...], About("The gateways to share listening with.")] = ()

    @property
    def name(self) -> str:
        return self.gateway.replace(HOSTNAME, socket.gethostname().partition(".")[0])

    def __post_init__(self) -> None:
        check_name("gateway", self.name)
        for neighbour in self.neighbours:
            check_name("neighbours", neighbour)
        if not self.radios:
            raise SettingError("radios", "is empty", "Add one, such as `beacons: {driver: bluetooth}`.")
        for key, wanted in (("downlinks", self.downlinks.enabled), ("neighbours", self.neighbours)):
            if wanted and not self.mqtt:
                raise SettingError(key, "this travels over MQTT, but no broker is set", "Add `mqtt:`, or remove this.")
